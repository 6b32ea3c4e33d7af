/** The built-in types whose whole state can be read and given to a constructor. Any other is refused. */
import { isDeepStrictEqual, types } from "node:util";
import type { Internals } from "../../inspector/session.ts";
import { globalAt, UNNAMED_GLOBALS } from "../named.ts";

/** How to make a copy: `new type(...args)`, or `type[method](...args)`. */
export interface Recipe {
  readonly type: string;
  readonly method?: string;
  readonly args: readonly unknown[];
}

/** Reads a getter, or calls a method, of the built-in prototype, so that no override in a subclass runs. */
type Read = (key: string, ...args: unknown[]) => unknown;

/** Gives the arguments, or nothing when this object holds more than they can say. */
type Arguments = (read: Read, internals: Internals | undefined, object: object) => readonly unknown[] | undefined;

const boxed: Arguments = (read) => [read("valueOf")];
const pairs: Arguments = (read) => [[...read("entries") as Iterable<unknown>]];
const view = (length: string): Arguments => (read) => [read("buffer"), read("byteOffset"), read(length)];
const formatter: Arguments = (read) => {
  const { locale, ...options } = read("resolvedOptions") as { locale: string };
  return [locale, options];
};
const dateFormatter: Arguments = (read, ...rest) => {
  const [locale, { hour12: _, ...options }] = formatter(read, ...rest) as [string, Record<string, unknown>];
  // Resolved options do not always lead back to the same pattern.
  const copy = new Intl.DateTimeFormat(locale, options);
  const same = [0, 1_699_999_999_123].every((time) =>
    isDeepStrictEqual(copy.formatToParts(time), read("formatToParts", time))
  );
  return same ? [locale, options] : undefined;
};
const decoder: Arguments = (read, internals) => {
  const isMidStream = internals!.privateFields.some(([name, value]) => name === "#handle" && value !== null);
  return isMidStream ? undefined : [read("encoding"), { fatal: read("fatal"), ignoreBOM: read("ignoreBOM") }];
};
// Its listeners are in ordinary properties.
const emitter: Arguments = (_read, _internals, object) => {
  const flag = Object.getOwnPropertySymbols(object).find(({ description }) => description === "kCapture");
  return flag && [{ captureRejections: Reflect.get(object, flag) }];
};

const each = (names: string, how: Arguments, prefix = "") =>
  names.split(" ").map((name) => [prefix + name, how] as const);

const ARGUMENTS: ReadonlyMap<string, Arguments> = new Map([
  ...each("Date Number String Boolean", boxed),
  ["RegExp", (read) => [read("source"), read("flags")]],
  ["URL", (read) => [read("href")]],
  ...each("URLSearchParams Headers", pairs),
  ["TextEncoder", () => []],
  ["EventEmitter", emitter],
  ["TextDecoder", decoder],
  ["DataView", view("byteLength")],
  ...each("Int8Array Uint8Array Uint8ClampedArray Int16Array Uint16Array Int32Array Uint32Array", view("length")),
  ...each("Float16Array Float32Array Float64Array BigInt64Array BigUint64Array Buffer", view("length")),
  ...each("Collator DisplayNames DurationFormat ListFormat NumberFormat", formatter, "Intl."),
  ...each("PluralRules RelativeTimeFormat Segmenter", formatter, "Intl."),
  ["Intl.DateTimeFormat", dateFormatter],
  ["Intl.Locale", (read) => [read("toString")]],
  ...each(
    "Instant Duration PlainDate PlainTime PlainDateTime PlainMonthDay PlainYearMonth ZonedDateTime",
    (read) => [read("toString")],
    "Temporal.",
  ),
]);

let typeNames: Map<unknown, string> | undefined;

function constructorNamed(type: string): { prototype: object } {
  return globalAt(type.split(".")) as { prototype: object };
}

/** The name of the supported type that has this prototype. */
export function nativeType(prototype: object | null): string | undefined {
  typeNames ??= new Map(
    ARGUMENTS.keys().filter((type) => type in UNNAMED_GLOBALS || type.split(".")[0]! in globalThis)
      .map((type) => [constructorNamed(type).prototype, type]),
  );
  return typeNames.get(prototype);
}

export function recipeFor(object: object, type: string, internals: Internals | undefined): Recipe | undefined {
  const { prototype } = constructorNamed(type);
  const read: Read = (key, ...args) => {
    const member = Reflect.get(prototype, key, object);
    return typeof member === "function" ? member.apply(object, args) : member;
  };
  try {
    const args = ARGUMENTS.get(type)!(read, internals, object);
    return args && { type, ...type === "Buffer" || type.startsWith("Temporal.") ? { method: "from" } : {}, args };
  } catch {
    // It only inherits from the type.
    return undefined;
  }
}

/** The own keys that hold a built-in object's state, which the recipe already covers. */
export function isStateKey(object: object, type: string, key: string | symbol): boolean {
  if (typeof key === "symbol") {
    return type === "EventEmitter" ? /^(kCapture|shapeMode)$/.test(key.description!) : /^(URL|Headers|Text)/.test(type);
  }
  const isIndexed = ArrayBuffer.isView(object) || types.isStringObject(object);
  return isIndexed && (/^\d+$/.test(key) || (key === "length" && type === "String"));
}
