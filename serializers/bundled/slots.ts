/** Lists and reads the places in which an object holds other values. */
import { Buffer } from "node:buffer";
import { types } from "node:util";
import { getOrCreate } from "../collections.ts";
import { type Internals, peek, scopeOf } from "../inspector/internals.ts";
import type { Slot, SlotKey } from "./format.ts";
import { descriptorsOf, entriesOf, isFunction, isObject, ownValue, textOf } from "./reflect.ts";

/** A slot whose key, if it is an object, is the live one. */
export type LiveSlot = Slot<WeakKey>;

export const PROTOTYPE: LiveSlot = { internal: "[[Prototype]]" };

/** What compilers write for each export of a CommonJS module: a getter that only reads a variable. */
const EXPORT_GETTER = /^(\(\) ?=> ?[\w$.[\]]+|(function \w*|function|get ?\w*)\(\)\s*\{\s*return [\w$.[\]]+;?\s*\})$/;

/** The slots that JavaScript can read. */
export function publicSlots(object: object): [LiveSlot, unknown][] {
  if (types.isProxy(object) || ArrayBuffer.isView(object)) return [];
  const slots: [LiveSlot, unknown][] = [];
  const isCompiledModule = Object.hasOwn(object, "__esModule");
  for (const [ownKey, { value, get, set }] of descriptorsOf(object)) {
    const key = typeof ownKey === "string" ? ownKey : { symbol: ownKey.description ?? "" };
    if (!get && !set) slots.push([key, value]);
    else if (isCompiledModule && isFunction(get) && EXPORT_GETTER.test(textOf(get))) slots.push([key, tryCall(get)]);
    else {
      if (get) slots.push([{ getter: key }, get]);
      if (set) slots.push([{ setter: key }, set]);
    }
  }
  let item = 0;
  for (const [key, value] of entriesOf(object)) {
    if (typeof key === "string") slots.push([{ entry: key }, value]);
    else slots.push([{ item: item++ }, key], [{ item: item++ }, value]);
  }
  slots.push([PROTOTYPE, Object.getPrototypeOf(object)]);
  return slots;
}

function tryCall(getter: () => unknown): unknown {
  try {
    return getter();
  } catch {
    return undefined;
  }
}

/** Whether only the inspector can read the slot. */
export function isHidden<R>(slot: Slot<R>): boolean {
  if (typeof slot === "string") return false;
  return "variable" in slot || "private" in slot || ("internal" in slot && slot.internal !== "[[Prototype]]");
}

/** The object's own key that a slot's key stands for. */
export function ownKeyOf(object: object, key: SlotKey): string | symbol | undefined {
  if (typeof key === "string") return key;
  return Object.getOwnPropertySymbols(object).find(({ description = "" }) => description === key.symbol);
}

/** The key of the property that a slot is, or is an accessor of. */
export function propertyKeyOf<R>(slot: Slot<R>): SlotKey | undefined {
  if (typeof slot === "string" || "symbol" in slot) return slot;
  return "getter" in slot ? slot.getter : "setter" in slot ? slot.setter : undefined;
}

/** What a collection holds under a key. A set holds the key itself. No override in a subclass runs. */
export function readEntry(collection: object, key: unknown): { value: unknown } | undefined {
  const { has, get } = collectionType(collection).prototype as { has: Method; get?: Method };
  return has.call(collection, key) ? { value: get ? get.call(collection, key) : key } : undefined;
}

export function writeEntry(collection: object, key: unknown, value: unknown): void {
  const { set, add } = collectionType(collection).prototype as { set?: Method; add?: Method };
  (set ?? add)!.call(collection, key, value);
}

export function deleteEntry(collection: object, key: unknown): void {
  (collectionType(collection).prototype.delete as Method).call(collection, key);
}

type Method = (...args: unknown[]) => unknown;

function collectionType(object: object): typeof Map | typeof Set | typeof WeakMap | typeof WeakSet {
  return types.isMap(object) ? Map : types.isSet(object) ? Set : types.isWeakMap(object) ? WeakMap : WeakSet;
}

/** What the slot holds, or `undefined` if there is none. A hidden slot needs the holder's `internals`. */
export function readSlot(holder: unknown, slot: LiveSlot, internals?: Internals): unknown {
  if (!isObject(holder)) return undefined;
  if (typeof slot === "string") return Reflect.get(holder, slot);
  if ("entry" in slot) return readEntry(holder, slot.entry)?.value;
  if ("item" in slot) return entriesOf(holder).filter(([key]) => typeof key !== "string").flat()[slot.item];
  if ("variable" in slot) return peek(scopeOf(internals!, slot.variable), slot.variable);
  if ("private" in slot) return internals!.privateFields.find(([name]) => name === slot.private)?.[1];
  if ("internal" in slot) return isHidden(slot) ? internals!.slots.get(slot.internal) : Object.getPrototypeOf(holder);
  const key = ownKeyOf(holder, propertyKeyOf(slot)!);
  if (key === undefined) return undefined;
  const descriptor = Object.getOwnPropertyDescriptor(holder, key);
  return "getter" in slot ? descriptor?.get : "setter" in slot ? descriptor?.set : descriptor?.value;
}

/** A path as a message shows it. */
export function pathText<R>(path: readonly Slot<R>[]): string {
  const nameOf = (part: unknown): string => isObject(part) ? nameOf(Object.values(part)[0]) : String(part);
  return path.map(nameOf).join(".");
}

const MAX_SUMMARY = 40;
const functionKinds = new WeakMap<object, string>();

/**
 * A short text that is the same for values that look the same, in any process. Of an object it has the type, and the
 * primitives and functions in it. A package may hang objects on what it is given, so those do not count.
 */
export function summaryOf(value: unknown): string {
  if (!isObject(value) || typeof value === "function") return shortened(kindOf(value));
  const parts = publicSlots(value).filter(([, held]) => typeof held !== "object" && held !== undefined);
  return shortened(`${kindOf(value)} ${parts.map(([slot, held]) => `${pathText([slot])}: ${kindOf(held)}`)}`);
}

export function shortened(text: string): string {
  return text.length <= MAX_SUMMARY ? text : `#${hashOf(text)}`;
}

/** All of a primitive, date, pattern, typed array, URL or header list; a function's text; any other object's type. */
export function kindOf(value: unknown): string {
  if (!isObject(value)) return typeof value === "string" ? JSON.stringify(value) : String(value);
  if (types.isProxy(value)) return "proxy";
  if (typeof value === "function") return getOrCreate(functionKinds, value, () => `function ${hashOf(textOf(value))}`);
  if (types.isRegExp(value)) return RegExp.prototype.toString.call(value);
  if (ArrayBuffer.isView(value)) {
    return `bytes ${hashOf(Buffer.from(value.buffer, value.byteOffset, value.byteLength).toString("latin1"))}`;
  }
  if (types.isDate(value)) return `Date ${Date.prototype.getTime.call(value)}`;
  const prototype = Object.getPrototypeOf(value);
  const type = prototype && !types.isProxy(prototype) ? ownValue(prototype, "constructor") : undefined;
  const name = isFunction(type) ? `${ownValue(type, "name")}` : "object";
  const isWebData = /^(URL|URLSearchParams|Headers)$/.test(name) &&
    prototype === Reflect.get(globalThis, name).prototype;
  return isWebData ? `${name} ${hashOf(name === "Headers" ? `${[...value as Headers]}` : `${value}`)}` : name;
}

/** FNV-1a. It only has to tell apart the few values that one slot may hold. */
function hashOf(text: string): string {
  let hash = 0x811c9dc5;
  for (let index = 0; index < text.length; index++) hash = Math.imul(hash ^ text.charCodeAt(index), 0x01000193);
  return (hash >>> 0).toString(36);
}
