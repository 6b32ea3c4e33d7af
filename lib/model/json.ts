/** JSON to and from a model, with nothing rounded or misread. */
import { Buffer } from "node:buffer";
import { inspect } from "node:util";
import { deepClone } from "../base/frozen.ts";
import { isMapping, type Mapping, withSortedKeys } from "../base/mapping.ts";

const STRING = /"[^"\\]*(?:\\.[^"\\]*)*"/.source;
const STRING_OR_NUMBER = new RegExp(`${STRING}|-?\\d[\\d.eE+-]*`, "g");
const STRING_OR_KEY = new RegExp(`(${STRING})(\\s*:)?`, "g");

/** Whether a key of this JSON text may have an escape. After `"\\"`, V8's parser can take `"\n"` for the same key. */
export function mayHaveEscapedKey(text: string): boolean {
  return /\\.[^"\\]*"\s*:/.test(text);
}

/** `JSON.parse`, which sees a stand-in for each key that it might misread. */
function parseKeysExactly(text: string): unknown {
  if (!mayHaveEscapedKey(text)) return JSON.parse(text);
  const [tag, keys] = [crypto.randomUUID(), new Map<string, string>()];
  const masked = text.replace(STRING_OR_KEY, (token, string: string, colon) => {
    if (!colon || !string.includes("\\")) return token;
    const standIn = tag + keys.size;
    keys.set(standIn, JSON.parse(string));
    return `"${standIn}":`;
  });
  return keys.size === 0 ? JSON.parse(text) : deepClone(JSON.parse(masked), (key) => keys.get(key) ?? key);
}

/** Whether a number as written has more digits than a double keeps. `6.02e23` has not. */
function isLongInteger(token: string): boolean {
  return Math.abs(Number(token)) > Number.MAX_SAFE_INTEGER && token.replace(/e.*|\D/gi, "").length > 15;
}

/** The JSON text with each integer past 2^53 in quotes. */
export function quoteLongIntegers(text: string): string {
  if (!/\d{15}/.test(text)) return text;
  return text.replace(STRING_OR_NUMBER, (token) => isLongInteger(token) ? `"${token}"` : token);
}

/** The value of a JSON text, or `undefined`. An integer past 2^53, such as an id, stays text. */
export function readJson(text: string): unknown {
  try {
    return parseKeysExactly(quoteLongIntegers(text));
  } catch {
    return undefined;
  }
}

function asJsonValue(value: unknown): unknown {
  if (typeof value === "bigint" || value instanceof Error) return String(value);
  return value instanceof Map ? Object.fromEntries(value) : value instanceof Set ? [...value] : value;
}

/** Any value as text for a prompt: a string as it is, and anything else as JSON. */
export function asText(value: unknown): string {
  if (typeof value === "string" || typeof value === "bigint") return String(value);
  try {
    return JSON.stringify(value, (_key, item) => asJsonValue(item)) ?? "null";
  } catch {
    // It holds itself.
    return inspect(value, { depth: 8, breakLength: Infinity });
  }
}

/** The same text for equal values, in whatever order their keys came. */
export function sortedText(value: unknown): string {
  return asText(withSortedKeys(value));
}

/** A value as the JSON data that a model is sent, which any result can hold. A file's bytes become base64. */
export function asData<T = unknown>(value: unknown): T {
  function replacer(this: Mapping, key: string, item: unknown): unknown {
    const given = this[key];
    if (key !== "data" && key !== "image") return asJsonValue(item);
    if (given instanceof Uint8Array || given instanceof ArrayBuffer) {
      return Buffer.from(given as Uint8Array).toString("base64");
    }
    // The SDK takes a bare URL as text, but not one inside its tagged form.
    return isMapping(given) && given.type === "url" && given.url instanceof URL ? given.url.href : asJsonValue(item);
  }
  try {
    return parseKeysExactly(JSON.stringify(value, replacer) ?? "null") as T;
  } catch {
    return asText(value) as T;
  }
}
