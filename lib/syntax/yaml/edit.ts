/** Changes a YAML text from one document to another, touching only what differs. Every comment stays. */
import type { Mapping } from "../../base/mapping.ts";
import { planEdit, type Step } from "./edit_plan.ts";
import { printInline, printYaml } from "./print.ts";
import type { Entry, Span, Syntax, SyntaxTree } from "./syntax.ts";

const MAX_INLINE = 100;

/** The edited text, or `undefined` when there is no such edit. The caller checks that it reads back. */
export function editYaml(tree: SyntaxTree, before: Mapping, after: Mapping): string | undefined {
  const graph = tree.root?.entries.find((entry) => entry.key === "graph")?.value ?? tree.root;
  const edited = graph && new Editor(tree).collection(graph, before, after);
  return edited && tree.text.slice(0, graph!.start) + edited + tree.text.slice(graph!.end);
}

class Editor {
  readonly #tree: SyntaxTree;
  readonly #newline: string;

  constructor(tree: SyntaxTree) {
    this.#tree = tree;
    this.#newline = tree.text.includes("\r\n") ? "\r\n" : "\n";
  }

  /** The new text of a list's or mapping's span, if it can be edited entry by entry. */
  collection(syntax: Syntax, before: unknown, after: unknown): string | undefined {
    const steps = syntax.entries.length > 0 ? planEdit(syntax, before, after) : undefined;
    return steps && (syntax.flow ? this.#flow(syntax, steps) : this.#block(syntax, steps));
  }

  #block(syntax: Syntax, steps: readonly Step[]): string {
    const lineBreak = this.#newline + " ".repeat(this.#tree.columnOf(syntax.entries[0]!.start));
    const gaps = this.#gaps(syntax, lineBreak);
    const pieces = steps.map((step) => {
      if (step.action === "add") return lineBreak + this.#lines(blockEntry(syntax, step.key, step.after), lineBreak);
      const gap = gaps.get(step.entry)!;
      if (step.action === "change") return gap + this.#blockChange(syntax, step, lineBreak);
      if (step.action === "keep") return gap + this.#tree.slice(step.entry);
      const comments = this.#comments(step.entry);
      // The comments of a node or an edge that is gone must not seem to be about the next one.
      const isAnnotated = comments.length > 0 || this.#tree.hasCommentAbove(step.entry.start);
      if (isAnnotated && step.entry.value.kind === "mapping") comments.push("# (removed)");
      return comments.length > 0 ? gap + comments.join(lineBreak) : gap.trimEnd();
    });
    return pieces.join("").trimStart();
  }

  #blockChange(parent: Syntax, { entry, before, after }: Step & { action: "change" }, lineBreak: string): string {
    const { value } = entry;
    const edited = this.collection(value, before, after);
    if (edited !== undefined) return this.#replacing(entry, edited);

    const [first, ...rest] = this.#indentedAs(entry, blockEntry(parent, entry.key, after));
    const isScalar = typeof after !== "object" || after === null;
    const inline = isScalar && rest.length === 0 ? printYaml(after).trimEnd() : printInline(after);
    const fitsInPlace = value.flow
      ? inline.length <= MAX_INLINE
      : value.kind === "token" && isScalar && rest.length === 0;
    if (fitsInPlace && this.#comments(value).length === 0) return this.#replacing(entry, inline);

    const firstLineEnd = this.#tree.endOfLine(entry.start);
    const [beside] = this.#comments({ start: entry.start, end: firstLineEnd });
    const above = this.#comments({ start: firstLineEnd, end: entry.end });
    const anchored = value.anchor && parent.kind === "mapping"
      ? first!.replace(/:( |$)/, `: &${value.anchor}$1`)
      : first!;
    return this.#lines([...above, beside ? `${anchored} ${beside}` : anchored, ...rest], lineBreak);
  }

  /** A block of text keeps its indentation, so that its unchanged lines stay as they are. */
  #indentedAs({ start, value }: Entry, lines: string[]): string[] {
    if (value.kind !== "block_text" || !/\|-?$/.test(lines[0]!)) return lines;
    const indent = /^( +)\S/m.exec(this.#tree.slice(value))?.[1]?.slice(this.#tree.columnOf(start));
    return indent ? lines.map((line, index) => index === 0 || line === "" ? line : indent + line.slice(2)) : lines;
  }

  #flow(syntax: Syntax, steps: readonly Step[]): string | undefined {
    const { text } = this.#tree;
    const [first, second] = syntax.entries as [Entry, Entry?];
    const separator = second ? text.slice(first.end, second.start).replace(/[ \t]*#[^\r\n]*/g, "") : ", ";
    const gaps = this.#gaps(syntax, separator);
    const pieces: string[] = [];
    for (const step of steps) {
      const gap = step.action === "add" ? separator : gaps.get(step.entry)!;
      const dropped = step.action === "remove" || pieces.length === 0;
      // Between brackets there is no line of its own to move a comment to.
      if (dropped && gap.includes("#")) return undefined;
      if (step.action === "remove" && this.#comments(step.entry).length > 0) return undefined;
      if (step.action === "remove") continue;
      pieces.push((dropped ? "" : gap) + this.#flowEntry(syntax, step));
    }
    return text.slice(syntax.start, first.start) + pieces.join("") +
      text.slice(syntax.entries.at(-1)!.end, syntax.end);
  }

  #flowEntry(parent: Syntax, step: Step): string {
    const fresh = (key: string, value: unknown): string =>
      printInline(parent.kind === "list" ? [value] : { [key]: value }).slice(1, -1);
    if (step.action === "add") return fresh(step.key, step.after);
    if (step.action !== "change") return this.#tree.slice(step.entry);
    const { entry, before, after } = step;
    if (entry.value.kind === "empty") return fresh(entry.key, after);
    return this.#replacing(entry, this.collection(entry.value, before, after) ?? printInline(after));
  }

  /** The text before each entry: line breaks, commas and comments. */
  #gaps({ entries }: Syntax, first: string): Map<Entry, string> {
    const gapBefore = (index: number): string => this.#tree.text.slice(entries[index - 1]!.end, entries[index]!.start);
    return new Map(entries.map((entry, index) => [entry, index === 0 ? first : gapBefore(index)]));
  }

  #replacing({ start, end, value }: Entry, text: string): string {
    return this.#tree.text.slice(start, value.start) + text + this.#tree.text.slice(value.end, end);
  }

  #comments(span: Span): string[] {
    return this.#tree.commentsIn(span).map((comment) => this.#tree.slice(comment));
  }

  #lines(lines: readonly string[], lineBreak: string): string {
    return lines.map((line, index) => index === 0 ? line : line === "" ? this.#newline : lineBreak + line).join("");
  }
}

/** The lines of one entry, as saving would write them at the left margin. */
function blockEntry(parent: Syntax, key: string, value: unknown): string[] {
  return printYaml(parent.kind === "list" ? [value] : { [key]: value }).slice(0, -1).split("\n");
}
