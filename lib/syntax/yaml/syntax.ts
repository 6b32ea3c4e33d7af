/** Where each part of a YAML text starts and ends, for editing it in place. */
import { COLLECTION_STYLE, EVENT_ID, SCALAR_STYLE, type ScalarEvent } from "./library.ts";
import { eventsOf, type NodeEvent, startOf } from "./parse.ts";
import { scalarText } from "./text.ts";

export interface Span {
  readonly start: number;
  readonly end: number;
}

/** A value. Its span leaves out any anchor or tag before it. */
export interface Syntax extends Span {
  /** A `token` is an alias, or a plain or quoted scalar. */
  readonly kind: "token" | "empty" | "block_text" | "mapping" | "list";
  readonly flow: boolean;
  readonly anchor: string | undefined;
  /** A scalar's text. */
  readonly text?: string;
  readonly entries: readonly Entry[];
}

/** A key and its value, or a list's item. In a block it runs from the key or dash to the end of its last line. */
export interface Entry extends Span {
  /** Empty for an item. */
  readonly key: string;
  readonly value: Syntax;
}

export class SyntaxTree {
  readonly text: string;
  readonly root: Syntax | undefined;
  /** In order. */
  readonly comments: Span[] = [];
  readonly #events: readonly NodeEvent[];
  #next = 1;
  /** Everything before this has been searched for comments. */
  #searched = 0;

  constructor(text: string) {
    this.text = text;
    this.#events = eventsOf(text) as NodeEvent[];
    this.root = this.#events.length > 0 ? this.#value(0) : undefined;
    this.#findComments(text.length, text.length);
  }

  commentsIn({ start, end }: Span): Span[] {
    let [low, high] = [0, this.comments.length];
    while (low < high) {
      const middle = (low + high) >> 1;
      if (this.comments[middle]!.start < start) low = middle + 1;
      else high = middle;
    }
    while (high < this.comments.length && this.comments[high]!.start < end) high++;
    return this.comments.slice(low, high);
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

  #value(after: number): Syntax {
    const event = this.#events[this.#next++]!;
    const isAlias = event.type === EVENT_ID.ALIAS;
    const anchor = isAlias || event.anchorStart === -1
      ? undefined
      : this.text.slice(event.anchorStart, event.anchorEnd);
    const start = startOf(event);
    if (isAlias) return { kind: "token", start, end: event.anchorEnd, flow: false, anchor, entries: [] };
    if (event.type === EVENT_ID.SCALAR) return { ...this.#scalar(event, after), flow: false, anchor, entries: [] };

    const flow = event.style === COLLECTION_STYLE.FLOW;
    const kind = event.type === EVENT_ID.MAPPING ? "mapping" : "list";
    const entries: Entry[] = [];
    let end = flow ? start + 1 : start;
    while (this.#events[this.#next]!.type as number !== EVENT_ID.POP) {
      const entry = this.#entry(kind, flow, this.#skip(flow ? /(?:[\s,]+|#.*)*/y : /(?:\s+|#.*)*/y, end));
      end = entry.end;
      entries.push(entry);
    }
    this.#next++;
    return { kind, start, end: flow ? this.#skip(/(?:[\s,]+|#.*)*[\]}]?/y, end) : end, flow, anchor, entries };
  }

  #entry(kind: "mapping" | "list", flow: boolean, start: number): Entry {
    const key = kind === "mapping" ? this.#value(start) : undefined;
    const afterKey = key ? this.#skip(/(?:\s*:)?/y, key.end) : flow ? start : start + 1;
    const value = this.#value(afterKey);
    return { key: key?.text ?? "", start, value, end: flow ? value.end : this.endOfLine(value.end) };
  }

  #scalar(event: ScalarEvent, after: number): Pick<Syntax, "kind" | "start" | "end" | "text"> {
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

  /** A `#` is a comment only between scalars. */
  #findComments(until: number, resume: number): void {
    const gap = this.text.slice(this.#searched, until);
    for (const { index, 0: comment } of gap.includes("#") ? gap.matchAll(/#[^\r\n]*/g) : []) {
      this.comments.push({ start: this.#searched + index, end: this.#searched + index + comment.length });
    }
    this.#searched = resume;
  }

  #skip(pattern: RegExp, offset: number): number {
    pattern.lastIndex = offset;
    return pattern.test(this.text) ? pattern.lastIndex : offset;
  }
}
