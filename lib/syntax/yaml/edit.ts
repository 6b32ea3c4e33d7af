/** Changes a YAML text from one document to another, touching only what differs. Every comment stays. */
import type { Mapping } from "../../base/mapping.ts";
import { type EditStep, planEdit } from "./edit_plan.ts";
import { printInline, printYaml } from "./print.ts";
import type { EntrySpan, SpanTree, ValueSpan } from "./spans.ts";

const MAX_INLINE = 100;

/** The edited text, or `undefined` when there is no such edit. The caller checks that it reads back. */
export function editYaml(tree: SpanTree, before: Mapping, after: Mapping): string | undefined {
  const graph = tree.root?.entries.find((entry) => entry.key === "graph")?.value ?? tree.root;
  const edited = graph && new Editor(tree).collection(graph, before, after);
  return edited && tree.text.slice(0, graph!.start) + edited + tree.text.slice(graph!.end);
}

class Editor {
  readonly #tree: SpanTree;
  readonly #newline: string;

  constructor(tree: SpanTree) {
    this.#tree = tree;
    this.#newline = tree.text.includes("\r\n") ? "\r\n" : "\n";
  }

  /** The new text of a list's or mapping's span, if it can be edited entry by entry. */
  collection(span: ValueSpan, before: unknown, after: unknown): string | undefined {
    const steps = span.entries.length > 0 ? planEdit(span, before, after) : undefined;
    return steps && (span.flow ? this.#flow(span, steps) : this.#block(span, steps));
  }

  #block(span: ValueSpan, steps: readonly EditStep[]): string {
    const lineBreak = this.#newline + " ".repeat(this.#tree.columnOf(span.entries[0]!.start));
    const gaps = this.#gaps(span, lineBreak);
    const pieces = steps.map((step) => {
      if (step.action === "add") return lineBreak + this.#lines(blockEntry(span, step.key, step.after), lineBreak);
      const gap = gaps.get(step.entry)!;
      if (step.action === "change") return gap + this.#blockChange(span, step, lineBreak);
      if (step.action === "keep") return gap + this.#tree.slice(step.entry);
      const comments = this.#tree.commentsIn(step.entry);
      // Without a marker, the comments of a removed node or edge would seem to be about the next one.
      const isAnnotated = comments.length > 0 || this.#tree.hasCommentAbove(step.entry.start);
      if (isAnnotated && step.entry.value.kind === "mapping") comments.push("# (removed)");
      return comments.length > 0 ? gap + comments.join(lineBreak) : gap.trimEnd();
    });
    return pieces.join("").trimStart();
  }

  #blockChange(
    parent: ValueSpan,
    { entry, before, after }: EditStep & { action: "change" },
    lineBreak: string,
  ): string {
    const { value } = entry;
    const edited = this.collection(value, before, after);
    if (edited !== undefined) return this.#withValue(entry, edited);

    const [first, ...rest] = this.#keepIndentation(entry, blockEntry(parent, entry.key, after));
    const isScalar = typeof after !== "object" || after === null;
    const inline = isScalar && rest.length === 0 ? printYaml(after).trimEnd() : printInline(after);
    const fitsInPlace = value.flow
      ? inline.length <= MAX_INLINE
      : value.kind === "token" && isScalar && rest.length === 0;
    if (fitsInPlace && this.#tree.commentsIn(value).length === 0) return this.#withValue(entry, inline);

    const firstLineEnd = this.#tree.endOfLine(entry.start);
    const [beside] = this.#tree.commentsIn({ start: entry.start, end: firstLineEnd });
    const above = this.#tree.commentsIn({ start: firstLineEnd, end: entry.end });
    const anchored = value.anchor && parent.kind === "mapping"
      ? first!.replace(/:( |$)/, `: &${value.anchor}$1`)
      : first!;
    return this.#lines([...above, beside ? `${anchored} ${beside}` : anchored, ...rest], lineBreak);
  }

  /** A block of text keeps its indentation, so that its unchanged lines stay as they are. */
  #keepIndentation({ start, value }: EntrySpan, lines: string[]): string[] {
    if (value.kind !== "block_text" || !/\|-?$/.test(lines[0]!)) return lines;
    const indent = /^( +)\S/m.exec(this.#tree.slice(value))?.[1]?.slice(this.#tree.columnOf(start));
    return indent ? lines.map((line, index) => index === 0 || line === "" ? line : indent + line.slice(2)) : lines;
  }

  #flow(span: ValueSpan, steps: readonly EditStep[]): string | undefined {
    const { text } = this.#tree;
    const [first, second] = span.entries as [EntrySpan, EntrySpan?];
    const separator = second ? text.slice(first.end, second.start).replace(/[ \t]*#[^\r\n]*/g, "") : ", ";
    const gaps = this.#gaps(span, separator);
    const pieces: string[] = [];
    for (const step of steps) {
      const gap = step.action === "add" ? separator : gaps.get(step.entry)!;
      const dropped = step.action === "remove" || pieces.length === 0;
      // Between brackets, a comment cannot be moved to a line of its own.
      if (dropped && gap.includes("#")) return undefined;
      if (step.action === "remove" && this.#tree.commentsIn(step.entry).length > 0) return undefined;
      if (step.action === "remove") continue;
      pieces.push((dropped ? "" : gap) + this.#flowEntry(span, step));
    }
    return text.slice(span.start, first.start) + pieces.join("") +
      text.slice(span.entries.at(-1)!.end, span.end);
  }

  #flowEntry(parent: ValueSpan, step: EditStep): string {
    const fresh = (key: string, value: unknown): string =>
      printInline(parent.kind === "list" ? [value] : { [key]: value }).slice(1, -1);
    if (step.action === "add") return fresh(step.key, step.after);
    if (step.action !== "change") return this.#tree.slice(step.entry);
    const { entry, before, after } = step;
    if (entry.value.kind === "empty") return fresh(entry.key, after);
    return this.#withValue(entry, this.collection(entry.value, before, after) ?? printInline(after));
  }

  /** The text before each entry: line breaks, commas and comments. */
  #gaps({ entries }: ValueSpan, first: string): Map<EntrySpan, string> {
    const gapBefore = (index: number): string => this.#tree.text.slice(entries[index - 1]!.end, entries[index]!.start);
    return new Map(entries.map((entry, index) => [entry, index === 0 ? first : gapBefore(index)]));
  }

  #withValue({ start, end, value }: EntrySpan, text: string): string {
    return this.#tree.text.slice(start, value.start) + text + this.#tree.text.slice(value.end, end);
  }

  #lines(lines: readonly string[], lineBreak: string): string {
    return lines.map((line, index) => index === 0 ? line : line === "" ? this.#newline : lineBreak + line).join("");
  }
}

/** The lines of one entry, as saving would write them at the left margin. */
function blockEntry(parent: ValueSpan, key: string, value: unknown): string[] {
  return printYaml(parent.kind === "list" ? [value] : { [key]: value }).slice(0, -1).split("\n");
}
