/** The limits on a text, checked before a parser can spend memory on it. */
import { Buffer } from "node:buffer";
import { MAX_BYTES, MAX_DEPTH, MAX_VALUES, TOO_DEEP, tooLarge, tooManyValues } from "../base/cursor.ts";
import { refusal } from "../base/issues.ts";
import { endOfString } from "./json.ts";

/** A larger `maxBytes` allows more values in proportion. */
export function checkSize(text: string, maxBytes: number = MAX_BYTES): void {
  // A character takes at most three bytes for each of its code units.
  if (text.length * 3 > maxBytes && Buffer.byteLength(text) > maxBytes) throw refusal("limit", [], tooLarge(maxBytes));
  if (text.length > 2 * MAX_VALUES) checkValueCount(text, Math.floor(MAX_VALUES * maxBytes / MAX_BYTES));
}

/** Estimates the values in YAML or JSON, never too high: one for each line, and one for each item in brackets. */
function checkValueCount(text: string, limit: number): void {
  let values = 0;
  // A line's indentation, its dashes and plain key, and the first character of its value.
  const line = /^( *)(?:- +){0,100}(?:[^\s"[{#][^\n:]{0,1000}:[ \t]+|"[^"\n]{0,1000}":[ \t]+)?(\S)/gm;
  const token = /[[\]{},"]|(?<=[\s,[{])'[^']*'/g;
  /** Lines that are indented further than this belong to a block of text. */
  let blockIndent = Infinity;
  for (let match; values <= limit && (match = line.exec(text));) {
    const [, { length: indent }, first] = match as unknown as [string, string, string];
    if (indent > blockIndent || first === "#") continue;
    blockIndent = first === "|" || first === ">" ? indent : Infinity;
    values++;
    token.lastIndex = line.lastIndex;
    for (let depth = Number(first === "[" || first === "{"); depth > 0 && values <= limit;) {
      if (!token.test(text)) return;
      const last = text[token.lastIndex - 1];
      if (last === ",") values++;
      else if (last === '"') token.lastIndex = endOfString(text, token.lastIndex - 1);
      else if (last === "]" || last === "}") depth--;
      else if (last === "[" || last === "{") {
        if (++depth > MAX_DEPTH) throw refusal("limit", [], TOO_DEEP);
        if (/[^\s\]}]/.test(text[token.lastIndex] ?? "")) values++;
      }
    }
    line.lastIndex = token.lastIndex;
  }
  if (values > limit) throw refusal("limit", [], tooManyValues(limit));
}
