/** Reads and compares the words and numbers that people and models write. */
import { isDeepStrictEqual } from "node:util";
import { isRecord } from "./mapping.ts";

/** The same text for words that differ only in case, spacing or Unicode composition. */
export function normalizeWords(text: string): string {
  return text.normalize("NFC").trim().replace(/\s+/g, " ").toLowerCase();
}

/** The boolean that a word spells, if it spells one. */
export function parseBoolean(text: string): boolean | undefined {
  if (/^\s*(true|yes|on)\s*$/i.test(text)) return true;
  return /^\s*(false|no|off)\s*$/i.test(text) ? false : undefined;
}

/** The integer that a text spells, if it is past 2^53, where a number would round it. */
export function parseLongInteger(text: unknown): bigint | undefined {
  const isLong = typeof text === "string" && /^\s*[-+]?\d{16,400}\s*$/.test(text) &&
    !Number.isSafeInteger(Number(text));
  return isLong ? BigInt(text) : undefined;
}

/**
 * The finite decimal number that a value is or spells, but for an integer that it would round. With `allowSuffix`, other
 * text may follow it, as in `4/5`.
 */
export function parseNumber(value: unknown, { allowSuffix = false } = {}): number | undefined {
  const isDecimal = typeof value === "string" &&
    (allowSuffix || /^\s*[-+]?(\d+(\.\d*)?|\.\d+)(e[-+]?\d+)?\s*$/i.test(value));
  const number = isDecimal && !parseLongInteger(value) ? parseFloat(value) : value;
  return Number.isFinite(number) ? number as number : undefined;
}

/** Whether `text` spells the value: `Needs Work` spells "needs work", `yes` spells true and `404` spells 404. */
export function spells(text: string, value: unknown): boolean {
  if (typeof value === "string") {
    if (text === value || normalizeWords(text) === normalizeWords(value)) return true;
    // A text field holds a boolean as "true" or "false".
    return (value === "true" || value === "false") && parseBoolean(text) === (value === "true");
  }
  if (typeof value === "boolean") return parseBoolean(text) === value;
  if (typeof value === "number") return text.trim() !== "" && (parseLongInteger(text) ?? Number(text)) == value;
  return typeof value === "bigint" && text.trim() === String(value);
}

/** Whether the value compares as a number, as Python's `True` does. */
export function isNumeric(value: unknown): boolean {
  return typeof value === "number" || typeof value === "boolean" || typeof value === "bigint";
}

/** Deep equality as in Python: `true` equals 1, and the order of keys does not count. `undefined` equals `null`. */
export function looselyEqual(a: unknown, b: unknown): boolean {
  if (isNumeric(a) && isNumeric(b)) return a == b;
  if (Array.isArray(a) && Array.isArray(b)) {
    return a.length === b.length && a.every((it, at) => looselyEqual(it, b[at]));
  }
  if (!isRecord(a) || !isRecord(b)) return (a ?? null) === (b ?? null) || isDeepStrictEqual(a, b);
  const keys = Object.keys(a);
  return keys.length === Object.keys(b).length &&
    keys.every((key) => Object.hasOwn(b, key) && looselyEqual(a[key], b[key]));
}

/** The one among `names` that is `typed`, or else the only one that differs from it in letter case alone. */
export function inAnyCase<Name>(typed: string, names: Iterable<Name>): Name | undefined {
  const wanted = typed.toLowerCase();
  const alike = [...names].filter((name) => typeof name === "string" && name.toLowerCase() === wanted);
  return alike.length === 1 ? alike[0] : alike.find((name) => name === typed);
}
