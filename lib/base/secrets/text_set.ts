/** Finds any of many texts in one pass. One RegExp of them all would slow with their number, and fail on a long one. */

const START_LENGTH = 3;
const PREFIX_LENGTH = 8;

export class TextSet {
  readonly #texts: ReadonlySet<string>;
  /** Skips to where a text may start. */
  readonly #starts: RegExp;
  readonly #prefixLength: number;
  /** The lengths of the texts that begin with each prefix, longest first. */
  readonly #lengths = new Map<string, Set<number>>();

  /** No text may be empty. */
  constructor(texts: Iterable<string>) {
    const longestFirst = [...texts].sort((a, b) => b.length - a.length);
    this.#texts = new Set(longestFirst);
    this.#prefixLength = Math.min(PREFIX_LENGTH, longestFirst.at(-1)?.length ?? 0);
    for (const text of longestFirst) {
      const prefix = text.slice(0, this.#prefixLength);
      this.#lengths.set(prefix, (this.#lengths.get(prefix) ?? new Set<number>()).add(text.length));
    }
    const starts = [...new Set(longestFirst.map((text) => text.slice(0, START_LENGTH)))];
    const pattern = starts.map((start) => start.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&")).join("|");
    this.#starts = new RegExp(pattern || "(?!)", "g");
  }

  /** The first match at or after `from`. If several start at one index, the longest. */
  find(text: string, from = 0): { found: string; index: number } | undefined {
    const starts = this.#starts;
    starts.lastIndex = from;
    for (let start; (start = starts.exec(text)); starts.lastIndex = start.index + 1) {
      const { index } = start;
      for (const length of this.#lengths.get(text.slice(index, index + this.#prefixLength)) ?? []) {
        const found = text.slice(index, index + length);
        if (found.length === length && this.#texts.has(found)) return { found, index };
      }
    }
    return undefined;
  }

  /** The text with each occurrence replaced, from left to right. */
  replace(text: string, replacement: (found: string) => string): string {
    let [result, done] = ["", 0];
    for (let match; (match = this.find(text, done)); done = match.index + match.found.length) {
      result += text.slice(done, match.index) + replacement(match.found);
    }
    return result + text.slice(done);
  }
}
