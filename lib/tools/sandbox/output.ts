/** The first `most` UTF-16 units of `text`, without half of a character at the end. */
export function clip(text: string, most: number): string {
  return text.length <= most ? text : text.slice(0, most).replace(/[\uD800-\uDBFF]$/, "");
}

/** Keeps the start of a stream of text and drops the rest. */
export class CappedText {
  text = "";
  truncated = false;
  readonly #most: number;

  constructor(most: number) {
    this.#most = most;
  }

  add(more: string): void {
    if (this.truncated) return;
    const room = this.#most - this.text.length;
    this.truncated = more.length > room;
    this.text += clip(more, room);
  }
}

/** Separates what the code printed from its tool calls, each of which runs from `marker` to the end of the line. */
export class CallSplitter {
  readonly #marker: string;
  readonly #onText: (text: string) => void;
  readonly #onCall: (call: string) => void;
  /** Printed text that may be the start of a marker. */
  #held = "";
  #call: string | undefined;

  constructor(marker: string, onText: (text: string) => void, onCall: (call: string) => void) {
    this.#marker = marker;
    this.#onText = onText;
    this.#onCall = onCall;
  }

  /** How much of an unfinished call is in memory. */
  get callLength(): number {
    return this.#call?.length ?? 0;
  }

  add(chunk: string): void {
    let rest = this.#held + chunk;
    this.#held = "";
    while (rest !== "") rest = this.#call === undefined ? this.#readText(rest) : this.#readCall(rest);
  }

  end(): void {
    this.#onText(this.#held);
  }

  #readText(text: string): string {
    const start = text.indexOf(this.#marker);
    if (start >= 0) {
      this.#onText(text.slice(0, start));
      this.#call = "";
      return text.slice(start + this.#marker.length);
    }
    const safe = clip(text, Math.max(0, text.length - this.#marker.length));
    this.#onText(safe);
    this.#held = text.slice(safe.length);
    return "";
  }

  #readCall(text: string): string {
    const end = text.indexOf("\n");
    if (end < 0) {
      this.#call += text;
      return "";
    }
    this.#onCall(this.#call + text.slice(0, end));
    this.#call = undefined;
    return text.slice(end + 1);
  }
}
