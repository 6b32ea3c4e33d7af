/** The limits on a text, checked before a parser can spend memory on it. */
import { Buffer } from "node:buffer";
import { MAX_BYTES, MAX_DEPTH, MAX_VALUES, TOO_DEEP, tooLarge, tooManyValues } from "../base/cursor.ts";
import { refusal } from "../base/issues.ts";
import { endOfString } from "./json.ts";

/** A larger `maxBytes` allows more values in proportion. */
export function checkSize(text: string, maxBytes: number = MAX_BYTES): void {
  // A character takes at most three bytes for each of its code units.
  if (text.length * 3 > maxBytes && Buffer.byteLength(text) > maxBytes) throw refusal("limit", [], tooLarge(maxBytes));
  if (text.length > 2 * MAX_VALUES) new Tally(text, Math.floor(MAX_VALUES * maxBytes / MAX_BYTES)).lines();
}

/** Counts, roughly and never too high, the values in YAML or JSON: one for each line, and one for each comma in brackets. */
class Tally {
  readonly #text: string;
  readonly #limit: number;
  #values = 0;

  constructor(text: string, limit: number) {
    this.#text = text;
    this.#limit = limit;
  }

  lines(): void {
    // A line's indentation, its dashes and plain key, and the first character of its value.
    const opening = /^( *)(?:- +){0,100}(?:[^\s"[{#][^\n:]{0,1000}:[ \t]+|"[^"\n]{0,1000}":[ \t]+)?(\S)/gm;
    let textBelow = Infinity;
    for (let match; (match = opening.exec(this.#text));) {
      const [, { length: indent }, first] = match as unknown as [string, string, string];
      if (indent > textBelow || first === "#") continue;
      textBelow = first === "|" || first === ">" ? indent : Infinity;
      if (first === "[" || first === "{") opening.lastIndex = this.#brackets(opening.lastIndex);
      this.#count();
    }
  }

  #brackets(from: number): number {
    const token = /[[\]{},"]|(?<=[\s,[{])'[^']*'/g;
    token.lastIndex = from;
    for (let depth = 1; depth > 0;) {
      if (!token.test(this.#text)) return this.#text.length;
      const last = this.#text[token.lastIndex - 1];
      if (last === ",") this.#count();
      else if (last === '"') token.lastIndex = endOfString(this.#text, token.lastIndex - 1);
      else if (last === "]" || last === "}") depth--;
      else if ((last === "[" || last === "{") && ++depth > MAX_DEPTH) throw refusal("limit", [], TOO_DEEP);
    }
    return token.lastIndex;
  }

  #count(): void {
    if (++this.#values > this.#limit) throw refusal("limit", [], tooManyValues(this.#limit));
  }
}
