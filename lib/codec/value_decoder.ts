import type { Cursor } from "../base/cursor.ts";
import { isMapping, type Mapping, mappingOf } from "../base/mapping.ts";
import { type PlaceholderOptions, placeholderValue, RuntimeOnly, Secret } from "../base/secrets/placeholder.ts";
import { textOf, UnquotedScalar } from "./bare.ts";
import { fromBinary } from "./binary.ts";
import { isEscaped, markerOf } from "./markers.ts";
import type { ValueEncoder } from "./value_encoder.ts";

const INVALID = Symbol("invalid");
const PAIRS = "a list of [key, value] without repeats";

/** For each marker: what it must hold, and how its decoded content becomes the value. */
const MARKERS: Readonly<Record<string, readonly [wanted: string, revive: (content: unknown) => unknown]>> = {
  $undefined: ["true", (content) => content === true ? undefined : INVALID],
  $number: ["a number as text", (content) => isText(content, /^(NaN|-?Infinity|-?\d+)$/) ? Number(content) : INVALID],
  $bigint: ["an integer", (content) => isText(content, /^-?\d+$/) ? BigInt(String(content)) : INVALID],
  $date: ["an ISO date, with a zone if it has a time", reviveDate],
  $bytes: ["base64", (content) => fromBinary("Uint8Array", textOf(content)) ?? INVALID],
  $binary: ["a type and base64", (content) => {
    const { type, base64, ...rest } = isMapping(content) ? content : {} as Mapping;
    return (Object.keys(rest).length === 0 && fromBinary(textOf(type), textOf(base64))) || INVALID;
  }],
  $set: ["a list without repeats", (content) => Array.isArray(content) ? distinct(new Set(content), content) : INVALID],
  $map: [PAIRS, (content) => isPairs(content) ? distinct(new Map(content), content) : INVALID],
  $entries: [PAIRS, (content) => mappingFromEntries(content) ?? INVALID],
  $dictionary: ["a mapping", (content) => isMapping(content) ? toDictionary(content) : INVALID],
  $secret: ["a name", (content) => isText(content, /./) ? new Secret(String(content), undefined) : INVALID],
  $runtime: ["a name", (content) => isText(content, /./) ? new RuntimeOnly(String(content), undefined) : INVALID],
};

export interface DecodeOptions extends PlaceholderOptions {
  /** For input that may be any object: counts its values, and checks and copies those that are not plain data. */
  readonly encoder?: ValueEncoder;
  readonly onPlaceholder?: (placeholder: Secret | RuntimeOnly) => void;
}

/** Rebuilds a value from its stored form. A malformed marker is reported on the cursor. */
export function decodeValue(stored: unknown, cursor: Cursor, options: DecodeOptions = {}): unknown {
  const { encoder } = options;
  encoder?.count();
  if (stored === null || (typeof stored !== "object" && typeof stored !== "function" && typeof stored !== "symbol")) {
    return stored;
  }
  if (stored instanceof UnquotedScalar) return stored.value ?? cursor.fail("invalid_value", stored.ambiguity);
  if (!Array.isArray(stored) && !isMapping(stored)) {
    return encoder ? decodeValue(encoder.encode(stored), cursor, options) : stored;
  }
  const decoded = cursor.mapChildren(stored, (child) => decodeValue(child, cursor, options)) as Mapping;
  const marker = markerOf(stored);
  return marker === undefined ? decoded : reviveMarker(marker, decoded[marker], cursor, options);
}

/** The value that a marker stands for, given its decoded content. */
export function reviveMarker(marker: string, content: unknown, cursor: Cursor, options: DecodeOptions = {}): unknown {
  if (isEscaped(marker)) return { [marker.slice(1)]: content };
  const [wanted, revive] = MARKERS[marker] ?? [];
  const value = revive ? revive(content) : INVALID;
  if (value instanceof Secret || value instanceof RuntimeOnly) {
    options.onPlaceholder?.(value);
    const given = placeholderValue(value, options);
    return value instanceof Secret ? new Secret(value.name, given as string) : new RuntimeOnly(value.name, given);
  }
  if (value !== INVALID) return value;
  const problem = wanted ? `${marker} must hold ${wanted}` : `${marker} cannot stand in data`;
  return cursor.fail("invalid_value", [problem, `If this is plain data, write the key as $${marker}`], marker);
}

/** Undoes `$entries` and the escaping of a key, and leaves the values stored. Any other marker gives `undefined`. */
export function decodeKeys(stored: Mapping): Mapping | undefined {
  const marker = markerOf(stored);
  if (marker === undefined) return stored;
  if (isEscaped(marker)) return { [marker.slice(1)]: stored[marker] };
  return marker === "$entries" ? mappingFromEntries(stored[marker]) : undefined;
}

function toDictionary(mapping: Mapping): object {
  return Object.setPrototypeOf(mappingOf(Object.keys(mapping), (key) => mapping[key]), null);
}

function mappingFromEntries(content: unknown): Mapping | undefined {
  if (!isPairs(content) || !content.every(([key]) => typeof key === "string")) return undefined;
  const keys = content.map(([key]) => key as string);
  return new Set(keys).size === keys.length ? mappingOf(keys, (_, index) => content[index]![1]) : undefined;
}

function isText(content: unknown, pattern: RegExp): boolean {
  return pattern.test(textOf(content) ?? "");
}

function isPairs(content: unknown): content is [unknown, unknown][] {
  return Array.isArray(content) && content.every((pair) => Array.isArray(pair) && pair.length === 2);
}

function distinct(collection: { size: number }, items: unknown[]): unknown {
  return collection.size === items.length ? collection : INVALID;
}

function reviveDate(content: unknown): unknown {
  if (content === null) return new Date(NaN);
  const day = /^((?:[+-]\d\d)?\d{4}-\d\d-\d\d)(T[\d:.]+(Z|[+-]\d\d:\d\d))?$/.exec(textOf(content) ?? "")?.[1];
  const date = new Date(textOf(content) ?? "");
  // The engine reads 31 February as a day in March.
  return day && !Number.isNaN(date.getTime()) && new Date(day).toJSON()?.startsWith(day) ? date : INVALID;
}
