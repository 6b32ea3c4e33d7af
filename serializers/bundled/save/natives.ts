/** The built-in types whose whole state can be read and given to a constructor. Any other is refused. */
import { EventEmitter } from "node:events";
import { isDeepStrictEqual } from "node:util";
import { getOrCreate } from "../../collections.ts";
import type { Internals } from "../../inspector/internals.ts";
import { builtinModule, builtinType } from "../named.ts";
import { constructorOf, isObject, ownValue } from "../reflect.ts";
import { PROTOTYPE, publicSlots, readSlot } from "../slots.ts";

/** How to make a copy: `new type(...args)`, or `type[method](...args)`. */
export interface Recipe {
  readonly module?: string;
  readonly type?: string;
  readonly method?: string;
  readonly args: readonly unknown[];
}

/** A built-in type that can be copied. */
export interface NativeType {
  readonly module?: string;
  readonly type: string;
  readonly read: Arguments;
  /** Makes one, where `new` does not. */
  readonly maker?: Omit<Recipe, "args">;
  /** Makes an instance, where a new one has properties or the module does not export the class. */
  readonly sample?: () => object;
  readonly needsInspector?: boolean;
  /** Picks the own keys that hold its state, which the arguments already cover. */
  readonly isStateKey?: (key: string | symbol, object: object) => boolean;
}

/** Reads a getter, or calls a method, of the built-in prototype, so that no override in a subclass runs. */
type Read = (key: string | symbol, ...args: unknown[]) => unknown;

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
// Node keeps its handle after a stream has ended, and has one from the start for some encodings.
const decoder: Arguments = (read, internals, object) => {
  const mayBeMidStream = internals!.privateFields.some(([name, value]) => name === "#handle" && value !== null) ||
    ["handle", "chunk", "BOM seen"].some((symbol) => readSlot(object, { symbol }));
  return mayBeMidStream ? undefined : [read("encoding"), { fatal: read("fatal"), ignoreBOM: read("ignoreBOM") }];
};
// Its listeners are in ordinary properties.
const emitter: Arguments = (_read, _internals, object) => {
  const flag = Object.getOwnPropertySymbols(object).find(({ description }) => description === "kCapture");
  return [{ captureRejections: flag !== undefined && ownValue(object, flag) === true }];
};
// A store belongs to the call that is under way, and not to the object.
const storage: Arguments = (read) => read("getStore") === undefined ? [] : undefined;
const channel: Arguments = (read, _internals, object) =>
  read("hasSubscribers") ? undefined : [ownValue(object, "name")];
const tracingChannel: Arguments = (read, _internals, object) => {
  const [, name] = /^tracing:(.*):start$/.exec(Reflect.get(object, "start").name) ?? [];
  return name === undefined || read("hasSubscribers") ? undefined : [name];
};
// No standard method lists an event target's listeners, so only one that holds no function is copied.
const eventTarget: Arguments = (_read, _internals, object) => {
  const state = Object.getOwnPropertySymbols(object).filter((key) => isTargetState(key, object)).map((key) =>
    ownValue(object, key)
  );
  const held = new Set(state.filter(isObject));
  for (const value of held) {
    if (typeof value === "function") return undefined;
    for (const [slot, part] of publicSlots(value)) {
      if (slot !== PROTOTYPE && isObject(part) && part !== object) held.add(part);
    }
  }
  return [];
};
// The tag is that of the array's real type, whatever its prototype is.
const typedArray = (type: string): Arguments => (read, ...rest) =>
  read(Symbol.toStringTag) === (type === "Buffer" ? "Uint8Array" : type) ? view("length")(read, ...rest) : undefined;

function each(names: string, rest: (type: string) => Omit<NativeType, "type">, prefix = ""): NativeType[] {
  return names.split(" ").map((name) => ({ type: prefix + name, ...rest(prefix + name) }));
}

const TYPED_ARRAYS = "Int8Array Uint8Array Uint8ClampedArray Int16Array Uint16Array Int32Array Uint32Array " +
  "Float16Array Float32Array Float64Array BigInt64Array BigUint64Array";
const FORMATTERS =
  "Collator DisplayNames DurationFormat ListFormat NumberFormat PluralRules RelativeTimeFormat Segmenter";
const TEMPORAL = "Instant Duration PlainDate PlainTime PlainDateTime PlainMonthDay PlainYearMonth ZonedDateTime";
const CHANNELS = "node:diagnostics_channel";

const isSymbol = (key: string | symbol) => typeof key === "symbol";
const isIndex = (key: string | symbol) => /^\d+$/.test(String(key));
const isEmitterState = (key: string | symbol) => /^Symbol\((kCapture|shapeMode)\)$/.test(String(key));

/** Deno adds its table of listeners only when the first one comes. */
function isTargetState(key: string | symbol, target: object): boolean {
  return typeof key === "symbol" &&
    (Object.hasOwn(new EventTarget(), key) || Object.hasOwn(Object(ownValue(target, key)), "listeners"));
}

const NATIVE_TYPES: readonly NativeType[] = [
  ...each("Date Number Boolean", () => ({ read: boxed })),
  { type: "String", read: boxed, isStateKey: (key) => isIndex(key) || key === "length" },
  { type: "RegExp", read: (read) => [read("source"), read("flags")], sample: () => /a/ },
  { type: "URL", read: (read) => [read("href")], isStateKey: isSymbol },
  ...each("URLSearchParams Headers", () => ({ read: pairs, isStateKey: isSymbol })),
  { type: "TextEncoder", read: () => [], isStateKey: isSymbol },
  { type: "TextDecoder", read: decoder, needsInspector: true, isStateKey: isSymbol },
  { type: "EventEmitter", read: emitter, sample: () => new EventEmitter(), isStateKey: isEmitterState },
  { module: "node:stream", type: "Stream", read: emitter, isStateKey: isEmitterState },
  { type: "EventTarget", read: eventTarget, isStateKey: isTargetState },
  { type: "DataView", read: view("byteLength") },
  ...each(TYPED_ARRAYS, (type) => ({ read: typedArray(type), isStateKey: isIndex })),
  { type: "Buffer", read: typedArray("Buffer"), maker: { type: "Buffer", method: "from" }, isStateKey: isIndex },
  ...each(FORMATTERS, () => ({ read: formatter }), "Intl."),
  { type: "Intl.DateTimeFormat", read: dateFormatter },
  { type: "Intl.Locale", read: (read) => [read("toString")] },
  ...each(TEMPORAL, (type) => ({ read: (read) => [read("toString")], maker: { type, method: "from" } }), "Temporal."),
  { module: "node:async_hooks", type: "AsyncLocalStorage", read: storage, isStateKey: () => true },
  {
    module: CHANNELS,
    type: "Channel",
    read: channel,
    maker: { module: CHANNELS, method: "channel" },
    isStateKey: () => true,
  },
  {
    module: CHANNELS,
    type: "TracingChannel",
    read: tracingChannel,
    maker: { module: CHANNELS, method: "tracingChannel" },
    isStateKey: () => true,
    sample: () => Reflect.get(builtinModule(CHANNELS), "tracingChannel")("graphkeep"),
  },
];

const typesByPrototype = new WeakMap<object, NativeType | undefined>();

function prototypeOf(native: NativeType): object {
  return native.sample ? Object.getPrototypeOf(native.sample()) : ownValue(builtinType(native), "prototype") as object;
}

/** The supported type that has this prototype. Only a type of the same name is looked up, as that may load it. */
export function nativeType(prototype: object): NativeType | undefined {
  return getOrCreate(typesByPrototype, prototype, () => {
    const name = ownValue(constructorOf(prototype) ?? {}, "name");
    return NATIVE_TYPES.find((native) => native.type.split(".").at(-1) === name && prototypeOf(native) === prototype);
  });
}

export function recipeFor(
  object: object,
  native: NativeType,
  internals: Internals | undefined,
): Recipe | undefined {
  const { module, type, maker = module === undefined ? { type } : { module, type } } = native;
  const prototype = prototypeOf(native);
  const read: Read = (key, ...args) => {
    const member = Reflect.get(prototype, key, object);
    return typeof member === "function" ? member.apply(object, args) : member;
  };
  try {
    const args = native.read(read, internals, object);
    return args && { ...maker, args };
  } catch {
    // It only inherits from the type.
    return undefined;
  }
}
