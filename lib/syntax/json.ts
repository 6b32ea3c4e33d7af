import { MAX_DEPTH } from "../base/cursor.ts";
import { GraphSerializationError, messageOf } from "../base/issues.ts";
import { mayReorder } from "../base/mapping.ts";
import { positionFinder } from "./position.ts";
import { type Parsed, parseYaml } from "./yaml/parse.ts";

export function printJson(document: unknown): string {
  return `${JSON.stringify(document, null, 2)}\n`;
}

/** Whether the text opens like a JSON object, rather than like a YAML mapping on one line. */
export function looksLikeJson(text: string): boolean {
  return /^\s*(?:\{\s*["}/]|\/[/*])/.test(text);
}

export function hasJsonComments(text: string): boolean {
  return withoutJsonExtras(text).split("/").length < text.split("/").length;
}

/** Blanks out comments and trailing commas, as editors allow them, leaving every position as it was. */
function withoutJsonExtras(text: string): string {
  const blanks: [start: number, end: number][] = [];
  const token = /\/\/[^\r\n]*|\/\*[^]*?(?:\*\/|$)|\S/g;
  let comma: number | undefined;
  for (let match; (match = token.exec(text));) {
    const { 0: found, index } = match;
    if (found.length > 1) blanks.push([index, token.lastIndex]);
    else {
      if (comma !== undefined && (found === "}" || found === "]")) blanks.push([comma, comma + 1]);
      comma = found === "," ? index : undefined;
      if (found === '"') token.lastIndex = endOfString(text, index);
    }
  }
  let [kept, from] = ["", 0];
  for (const [start, end] of blanks.sort(([a], [b]) => a - b)) {
    kept += text.slice(from, start) + text.slice(start, from = end).replace(/[^\r\n]/g, " ");
  }
  return kept + text.slice(from);
}

/**
 * `JSON.parse` hides a duplicate key, rounds a large integer and moves a numbered key. A text that may
 * have one of them goes through the YAML parser, which reads JSON too and does none of that.
 */
export function parseJson(text: string): Parsed & { readonly text: string } {
  let value: unknown;
  try {
    value = JSON.parse(text);
  } catch {
    value = parseOrExplain(text = withoutJsonExtras(text));
  }
  const survey = { keys: 0, isNumbered: false };
  const isExact = surveyed(value, survey, 0) && survey.keys === countKeysInText(text) &&
    (!survey.isNumbered || keepsOrder(value, text));
  return isExact ? { value, issues: [], text } : { ...parseYaml(text), text };
}

function parseOrExplain(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch (error) {
    // The engine's message can quote the text, which could hold a secret.
    const [, reason = "unexpected character"] =
      /^([^"]*?)(?: in JSON|, (?:\.\.\.)?"| at position|$)/.exec(messageOf(error)) ?? [];
    const position = positionFinder(text)(offsetOfError(text, error));
    throw new GraphSerializationError([{
      code: "syntax",
      path: [],
      message: `Not valid JSON: ${reason}`,
      ...position,
    }]);
  }
}

function offsetOfError(text: string, error: unknown): number {
  const stated = /at position (\d+)/.exec(messageOf(error));
  if (stated) return Number(stated[1]);
  const token = /[\s"{}[\]]|[:,](?!\s*[,:}\]])|-?[\d.eE+-]+|true|false|null/y;
  let offset = 0;
  while (token.test(text)) {
    token.lastIndex = offset = text[offset] === '"' ? endOfString(text, offset) : token.lastIndex;
  }
  return offset;
}

/** Just past the string that opens here. A pattern would overflow the stack on a long one. */
export function endOfString(text: string, quote: number): number {
  for (let end = quote; (end = text.indexOf('"', end + 1)) !== -1;) if (!isEscaped(text, end)) return end + 1;
  return text.length;
}

function isEscaped(text: string, at: number): boolean {
  let before = at - 1;
  while (text.charCodeAt(before) === BACKSLASH) before--;
  return (at - before) % 2 === 0;
}

/** Counts the value's keys. Gives false when the value may not be what the text says. */
function surveyed(value: unknown, survey: { keys: number; isNumbered: boolean }, depth: number): boolean {
  if (typeof value === "number") return Math.abs(value) <= Number.MAX_SAFE_INTEGER;
  if (typeof value !== "object" || value === null) return true;
  if (depth >= MAX_DEPTH) return false;
  if (Array.isArray(value)) {
    for (const item of value) if (typeof item !== "string" && !surveyed(item, survey, depth + 1)) return false;
    return true;
  }
  for (const key in value) {
    // V8 can take a key with an escape for one with a backslash that it has seen before: "\n" for "\\".
    if (key.includes("\\")) return false;
    survey.keys++;
    survey.isNumbered ||= mayReorder(key);
    const item = (value as Record<string, unknown>)[key];
    if (typeof item !== "string" && !surveyed(item, survey, depth + 1)) return false;
  }
  return true;
}

/** Whether the value's keys come in the order of the text's. */
function keepsOrder(root: unknown, text: string): boolean {
  let colon = -1;
  const matches = (value: unknown): boolean => {
    if (typeof value !== "object" || value === null) return true;
    if (Array.isArray(value)) return value.every(matches);
    return Object.entries(value).every(([key, item]) => {
      colon = nextKeyColon(text, colon);
      return text.endsWith(JSON.stringify(key), colon) && matches(item);
    });
  };
  return matches(root);
}

function countKeysInText(text: string): number {
  let count = 0;
  for (let colon = -1; (colon = nextKeyColon(text, colon)) !== -1;) count++;
  return count;
}

const [QUOTE, BACKSLASH, SPACE] = [34, 92, 32];

/** The next colon that follows an unescaped quote: that of a key, or of the rare string that starts with one. */
function nextKeyColon(text: string, colon: number): number {
  while ((colon = text.indexOf(":", colon + 1)) !== -1) {
    let quote = colon - 1;
    while (text.charCodeAt(quote) <= SPACE) quote--;
    if (text.charCodeAt(quote) === QUOTE && !isEscaped(text, quote)) break;
  }
  return colon;
}
