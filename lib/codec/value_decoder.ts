import type { Cursor } from "../base/cursor.ts";
import { isMapping, type Mapping, mappingOf } from "../base/mapping.ts";
import { givenFor, type PlaceholderOptions, RuntimeOnly, Secret } from "../base/secrets/placeholder.ts";
import { Bare, textOf } from "./bare.ts";
import { fromBinary } from "./binary.ts";
import { isEscaped, markerOf } from "./markers.ts";

const INVALID = Symbol("invalid");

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
  $set: ["a list without repeats", (content) => Array.isArray(content) ? whole(new Set(content), content) : INVALID],
  $map: [
    "a list of [key, value] without repeats",
    (content) => isPairs(content) ? whole(new Map(content), content) : INVALID,
  ],
  $entries: ["a list of [key, value] without repeats", (content) => mappingFromEntries(content) ?? INVALID],
  $dictionary: ["a mapping", (content) => isMapping(content) ? Object.setPrototypeOf(content, null) : INVALID],
  $secret: ["a name", (content) => isText(content, /./) ? new Secret(String(content), undefined) : INVALID],
  $runtime: ["a name", (content) => isText(content, /./) ? new RuntimeOnly(String(content), undefined) : INVALID],
};

/** Rebuilds a value from its stored form. A malformed marker is reported on the cursor. */
export function decodeValue(stored: unknown, cursor: Cursor, options: PlaceholderOptions = {}): unknown {
  if (typeof stored !== "object" || stored === null) return stored;
  if (stored instanceof Bare) return stored.value ?? cursor.fail("invalid_value", stored.ambiguity);
  cursor.checkDepth();
  const at = (key: string | number, value: unknown): unknown => {
    if (typeof value !== "object") return value;
    cursor.path.push(key);
    const decoded = decodeValue(value, cursor, options);
    cursor.path.pop();
    return decoded;
  };
  if (Array.isArray(stored)) return stored.map((item, index) => at(index, item));
  if (!isMapping(stored)) return stored;
  const marker = markerOf(stored);
  if (marker === undefined) return mappingOf(Object.keys(stored), (key) => at(key, stored[key]));
  if (isEscaped(marker)) return { [marker.slice(1)]: at(marker, stored[marker]) };

  const [wanted, revive] = MARKERS[marker] ?? [];
  const value = revive ? revive(at(marker, stored[marker])) : INVALID;
  if (value instanceof Secret) return new Secret(value.name, givenFor(value, options) as string | undefined);
  if (value instanceof RuntimeOnly) return new RuntimeOnly(value.name, givenFor(value, options));
  if (value !== INVALID) return value;
  const problem = wanted ? `${marker} must hold ${wanted}` : `${marker} cannot stand in data`;
  return cursor.fail("invalid_value", [problem, `If this is plain data, write the key as $${marker}`], marker);
}

/** The mapping that the content of `$entries` stands for. */
export function mappingFromEntries(content: unknown): Mapping | undefined {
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

function whole(collection: { size: number }, items: unknown[]): unknown {
  return collection.size === items.length ? collection : INVALID;
}

function reviveDate(content: unknown): unknown {
  if (content === null) return new Date(NaN);
  const day = /^((?:[+-]\d\d)?\d{4}-\d\d-\d\d)(T[\d:.]+(Z|[+-]\d\d:\d\d))?$/.exec(textOf(content) ?? "")?.[1];
  const date = new Date(textOf(content) ?? "");
  // The engine reads 31 February as a day in March.
  return day && !Number.isNaN(date.getTime()) && new Date(day).toJSON()?.startsWith(day) ? date : INVALID;
}
