/** JSON as people save it, with comments and trailing commas, and read without loss. */
import { MAX_DEPTH } from "../base/cursor.ts";
import { messageOf } from "../base/issues.ts";
import { type Mapping, mayReorder } from "../base/mapping.ts";
import { errorAt } from "./position.ts";
import { type Parsed, parseYaml } from "./yaml/parse.ts";

export function printJson(document: unknown): string {
  return `${JSON.stringify(document, null, 2)}\n`;
}

/** Whether the text opens like a JSON object, rather than like a YAML mapping on one line. */
export function looksLikeJson(text: string): boolean {
  return /^\s*(?:\{\s*["}/]|\/[/*])/.test(text);
}

/** The text with spaces in place of its comments. */
export function withoutJsonComments(text: string): string {
  return blankOut(text, /"|\/\/[^\r\n]*|\/\*[^]*?(?:\*\/|$)/g);
}

/** Replaces matches outside strings with spaces, so that no position moves. The pattern must also match a quote. */
function blankOut(text: string, pattern: RegExp): string {
  let [kept, from] = ["", 0];
  for (let match; (match = pattern.exec(text));) {
    if (match[0] === '"') pattern.lastIndex = endOfString(text, match.index);
    else [kept, from] = [kept + text.slice(from, match.index) + match[0].replace(/[^\r\n]/g, " "), pattern.lastIndex];
  }
  return kept + text.slice(from);
}

/**
 * `JSON.parse` hides a duplicate key, rounds a large integer and moves a numbered key. A text that may have one of them
 * goes through the YAML parser, which reads JSON too. The `text` that is returned has no comments or trailing commas.
 */
export function parseJson(text: string, checkSize?: (text: string) => void): Parsed & { readonly text: string } {
  const { exact, plain } = parseIfExact(text, checkSize);
  return { ...exact ?? parseYaml(plain), text: plain };
}

/** A function of its own, so that a value that is not exact is freed before the text is parsed again. */
function parseIfExact(text: string, checkSize?: (text: string) => void): { exact: Parsed | undefined; plain: string } {
  let value: unknown;
  try {
    value = JSON.parse(text);
  } catch {
    text = blankOut(withoutJsonComments(text), /"|,(?=\s*[\]}])/g);
    // Comments can hide values from the first count.
    checkSize?.(text);
    value = parseOrExplain(text);
  }
  return { exact: isExact(value, text) ? { value, issues: [] } : undefined, plain: text };
}

function parseOrExplain(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch (error) {
    // The engine's message can quote the text, which could hold a secret.
    const [, reason = "unexpected character"] =
      /^([^"]*?)(?: in JSON|, (?:\.\.\.)?"| at position|$)/.exec(messageOf(error)) ?? [];
    const stated = /at position (\d+)/.exec(messageOf(error))?.[1];
    throw errorAt(text, stated ? Number(stated) : endOfValidTokens(text), "syntax", `Not valid JSON: ${reason}`);
  }
}

function endOfValidTokens(text: string): number {
  const token = /[\s"{}[\]]|[:,](?!\s*[,:}\]])|-?[\d.eE+-]+|true|false|null/y;
  let offset = 0;
  while (token.test(text)) {
    token.lastIndex = offset = text[offset] === '"' ? endOfString(text, offset) : token.lastIndex;
  }
  return offset;
}

/** The offset just past the string that opens at `quote`. A pattern would overflow the stack on a long one. */
export function endOfString(text: string, quote: number): number {
  for (let end = quote; (end = text.indexOf('"', end + 1)) !== -1;) if (!isEscaped(text, end)) return end + 1;
  return text.length;
}

const [QUOTE, BACKSLASH, SPACE] = [34, 92, 32];

function isEscaped(text: string, at: number): boolean {
  let before = at - 1;
  while (text.charCodeAt(before) === BACKSLASH) before--;
  return (at - before) % 2 === 0;
}

/** Whether a parsed value surely has all of the text's keys, in order, and all of its digits. */
function isExact(root: unknown, text: string): boolean {
  let colon = -1;
  function matches(value: unknown, depth: number): boolean {
    if (typeof value === "number") return Math.abs(value) <= Number.MAX_SAFE_INTEGER;
    if (typeof value !== "object" || value === null) return true;
    if (depth >= MAX_DEPTH) return false;
    if (Array.isArray(value)) return value.every((item) => matches(item, depth + 1));
    for (const key in value) {
      colon = nextKeyColon(text, colon);
      // V8 can take a key with an escape for one with a backslash that it has seen before: "\n" for "\\".
      if (key.includes("\\") || (mayReorder(key) && !text.endsWith(JSON.stringify(key), colon))) return false;
      if (!matches((value as Mapping)[key], depth + 1)) return false;
    }
    return true;
  }
  return matches(root, 0) && nextKeyColon(text, colon) === -1;
}

/** The next colon that follows an unescaped quote: that of a key, or of the rare string that starts with one. */
function nextKeyColon(text: string, colon: number): number {
  while ((colon = text.indexOf(":", colon + 1)) !== -1) {
    let quote = colon - 1;
    while (text.charCodeAt(quote) <= SPACE) quote--;
    if (text.charCodeAt(quote) === QUOTE && !isEscaped(text, quote)) break;
  }
  return colon;
}
