/** Where each part of a YAML text starts and ends, for editing it in place. */
import { looksLikeJson, withoutJsonComments } from "../json.ts";
import { partitionPoint } from "../position.ts";
import {
  anchorOf,
  COLLECTION_STYLE,
  compose,
  EVENT_ID,
  SCALAR_STYLE,
  scalarText,
  startOf,
  type YamlNode,
  type YamlScalar,
} from "./library.ts";

export interface Span {
  readonly start: number;
  readonly end: number;
}

/** A value. Its span leaves out any anchor or tag before it. */
export interface ValueSpan extends Span {
  /** A `token` is an alias, or a plain or quoted scalar. */
  readonly kind: "token" | "empty" | "block_text" | "mapping" | "list";
  /** Whether it is a list or mapping between brackets. */
  readonly flow?: boolean;
  readonly anchor?: string | undefined;
  /** A scalar's text. */
  readonly text?: string;
  readonly entries: readonly EntrySpan[];
}

/** A key and its value, or a list's item. In a block it runs from the key or dash to the end of its last line. */
export interface EntrySpan extends Span {
  /** Empty for an item. */
  readonly key: string;
  readonly value: ValueSpan;
}

/** Whether a text that parses, as YAML or as JSON, has any comment. */
export function hasComments(text: string): boolean {
  if (looksLikeJson(text)) return /\/[/*]/.test(text) && withoutJsonComments(text) !== text;
  return text.includes("#") && new SpanTree(text).commentsIn().length > 0;
}

export class SpanTree {
  readonly text: string;
  readonly root: ValueSpan | undefined;
  readonly #comments: Span[] = [];
  /** Everything before this has been searched for comments. */
  #searched = 0;

  constructor(text: string) {
    this.text = text;
    const [root] = compose(text);
    this.root = root && this.#value(root, 0);
    this.#findComments(text.length, text.length);
  }

  /** The text of each comment that starts in a span. */
  commentsIn({ start, end }: Span = { start: 0, end: Infinity }): string[] {
    const countBefore = (offset: number): number => partitionPoint(this.#comments, (it) => it.start < offset);
    return this.#comments.slice(countBefore(start), countBefore(end)).map((comment) => this.slice(comment));
  }

  hasCommentAbove(offset: number): boolean {
    const lineBreak = offset - this.columnOf(offset) - 1;
    return lineBreak > 0 && /^\s*#/.test(this.text.slice(lineBreak - this.columnOf(lineBreak), lineBreak));
  }

  slice({ start, end }: Span): string {
    return this.text.slice(start, end);
  }

  columnOf(offset: number): number {
    return offset - (this.text.lastIndexOf("\n", offset - 1) + 1);
  }

  endOfLine(offset: number): number {
    return this.#skip(/[^\r\n]*/y, offset);
  }

  /** `after` is where the text before the node ends. */
  #value(node: YamlNode, after: number): ValueSpan {
    const start = startOf(node);
    if (node.type === EVENT_ID.ALIAS) return { kind: "token", start, end: node.anchorEnd, entries: [] };
    const anchor = anchorOf(this.text, node);
    if (node.type === EVENT_ID.SCALAR) return { ...this.#scalar(node, after), anchor, entries: [] };

    const flow = node.style === COLLECTION_STYLE.FLOW;
    const kind = node.type === EVENT_ID.MAPPING ? "mapping" : "list";
    const entries: EntrySpan[] = [];
    let end = flow ? start + 1 : start;
    for (let index = 0; index < node.children.length;) {
      const start = this.#skip(flow ? /(?:[\s,]+|#.*)*/y : /(?:\s+|#.*)*/y, end);
      const key = kind === "mapping" ? this.#value(node.children[index++]!, start) : undefined;
      const afterKey = key ? this.#skip(/(?:\s*:)?/y, key.end) : flow ? start : start + 1;
      const value = this.#value(node.children[index++]!, afterKey);
      end = flow ? value.end : this.endOfLine(value.end);
      entries.push({ key: key?.text ?? "", start, value, end });
    }
    return { kind, start, end: flow ? this.#skip(/(?:[\s,]+|#.*)*[\]}]?/y, end) : end, flow, anchor, entries };
  }

  #scalar(event: YamlScalar, after: number): Pick<ValueSpan, "kind" | "start" | "end" | "text"> {
    if (event.valueStart === -1) return { kind: "empty", start: after, end: Math.max(after, event.anchorEnd) };
    const text = scalarText(this.text, event);
    const start = startOf(event);
    this.#findComments(start, event.valueEnd);
    if (event.style === SCALAR_STYLE.PLAIN) return { kind: "token", start, end: event.valueEnd, text };
    if (start < event.valueStart) return { kind: "token", start, end: event.valueEnd + 1, text };
    let end = event.valueEnd;
    while (end > after && /\s/.test(this.text[end - 1]!)) end--;
    return { kind: "block_text", start, end, text };
  }

  /** Collects comments up to the start of a scalar, and skips to its end: a `#` inside it is no comment. */
  #findComments(until: number, resume: number): void {
    const gap = this.text.slice(this.#searched, until);
    for (const { index, 0: comment } of gap.includes("#") ? gap.matchAll(/#[^\r\n]*/g) : []) {
      this.#comments.push({ start: this.#searched + index, end: this.#searched + index + comment.length });
    }
    this.#searched = resume;
  }

  #skip(pattern: RegExp, offset: number): number {
    pattern.lastIndex = offset;
    return pattern.test(this.text) ? pattern.lastIndex : offset;
  }
}
