/** A run holds frozen copies of its values, so that branches and step records can share them safely. */
import { inOrder, isMapping, isReordered, type Mapping, setKey } from "./mapping.ts";

/** How to copy a value. Of class instances, only bytes, `URL`, `Date`, `Map` and `Set` are copied. */
interface CopyOptions {
  /** Whether this object can stand in for its copy. */
  readonly shares: (value: object) => boolean;
  readonly text?: ((text: string) => string) | undefined;
  readonly list?: ((list: unknown[]) => unknown[]) | undefined;
  readonly finish?: (copy: object) => void;
}

/** `copies` has each object that was copied already, so that shared and cyclic references stay so. */
function copyOf(value: unknown, how: CopyOptions, copies: Map<object, object>): unknown {
  if (typeof value === "string") return how.text?.(value) ?? value;
  if (typeof value !== "object" || value === null || how.shares(value)) return value;
  const known = copies.get(value);
  if (known) return known;
  let copy = shallowCopy(value, how);
  if (copy === value) return value;
  copies.set(value, copy);
  if (isUnfreezable(copy)) return how.finish?.(copy), copy;
  const inner = (item: unknown): unknown => copyOf(item, how, copies);

  if (Array.isArray(copy) && isDense(value as unknown[])) {
    for (let index = 0; index < copy.length; index++) copy[index] = inner(copy[index]);
  } else if (Array.isArray(copy)) {
    for (const [key, item] of Object.entries(value)) setKey(copy as never, key, inner(item));
  } else if (copy instanceof Map) { for (const [key, item] of value as typeof copy) copy.set(inner(key), inner(item)); }
  else if (copy instanceof Set) { for (const item of value as typeof copy) copy.add(inner(item)); }
  else {
    for (const key in copy) (copy as Mapping)[key] = inner((copy as Mapping)[key]);
    if (isReordered(value)) copy = inOrder(copy as Mapping, Object.keys(value).map((key) => how.text?.(key) ?? key));
  }
  how.finish?.(copy);
  return how.list && Array.isArray(copy) ? how.list(copy) : copy;
}

function shallowCopy(value: object, { text }: CopyOptions): object {
  const prototype = Object.getPrototypeOf(value);
  if (prototype === Object.prototype || prototype === null) {
    const copy = text && Object.keys(value).some((key) => text(key) !== key)
      ? Object.fromEntries(Object.entries(value).map(([key, item]) => [text(key), item]))
      : { ...value };
    return prototype ? copy : Object.setPrototypeOf(copy, null);
  }
  if (prototype === Array.prototype) return (value as unknown[]).slice();
  if (prototype === Map.prototype) return new Map();
  if (prototype === Set.prototype) return new Set();
  if (prototype === Date.prototype) return new Date(value as Date);
  if (prototype === URL.prototype) return new URL(value as URL);
  return isBytes(value) ? copyBytes(value) : value;
}

/** Whether an array has items alone: no holes, and no extra properties, such as the `groups` of a match. */
function isDense(list: readonly unknown[]): boolean {
  return Object.values(list).length === list.length;
}

export function isBytes(value: unknown): value is ArrayBuffer | ArrayBufferView {
  return ArrayBuffer.isView(value) || value instanceof ArrayBuffer;
}

/** Freezing has no effect on bytes and URLs, so a run's own copy has to do. */
function isUnfreezable(value: object): boolean {
  return isBytes(value) || Object.getPrototypeOf(value) === URL.prototype;
}

// A Buffer's own `slice` shares its memory.
const { slice: sliceTypedArray } = Uint8Array.prototype;

function copyBytes(bytes: ArrayBuffer | ArrayBufferView): object {
  if (bytes instanceof ArrayBuffer) return bytes.slice(0);
  if (!(bytes instanceof DataView)) return sliceTypedArray.call(bytes);
  return new DataView(bytes.buffer.slice(bytes.byteOffset, bytes.byteOffset + bytes.byteLength));
}

const THROWING_METHOD: PropertyDescriptor = {
  value() {
    throw new TypeError("Cannot change a read only Date, Map or Set");
  },
};

function throwing(methods: readonly string[]): PropertyDescriptorMap {
  return Object.fromEntries(methods.map((name) => [name, THROWING_METHOD]));
}

/** By prototype, the methods that would change an object although it is frozen. */
const MUTATORS = new Map<unknown, PropertyDescriptorMap>([
  [Map.prototype, throwing(["set", "delete", "clear"])],
  [Set.prototype, throwing(["add", "delete", "clear"])],
  [Date.prototype, throwing(Object.getOwnPropertyNames(Date.prototype).filter((name) => name.startsWith("set")))],
]);

/** The objects that are known to be deeply frozen, so that a large value is checked only once. */
const deepFrozen = new WeakSet<object>();

/** A caller's `Object.freeze` is shallow, so an object that is frozen may still hold some that are not. */
function isDeepFrozen(value: unknown): boolean {
  if (typeof value !== "object" || value === null) return true;
  const prototype = Object.getPrototypeOf(value);
  const isPlain = prototype === Object.prototype || prototype === Array.prototype || prototype === null;
  if (!isPlain && isUnfreezable(value)) return deepFrozen.has(value);
  // Our frozen copy of a Date, Map or Set is known by its own mutators. Other instances are never copied.
  if (!isPlain) return !MUTATORS.has(prototype) || Object.hasOwn(value, value instanceof Date ? "setTime" : "clear");
  if (!Object.isFrozen(value)) return false;
  if (deepFrozen.has(value)) return true;
  // Added first, so that a cycle ends.
  deepFrozen.add(value);
  return Object.values(value).every(isDeepFrozen) ||
    !deepFrozen.delete(value);
}

const FREEZING: CopyOptions = {
  shares: isDeepFrozen,
  finish(copy) {
    if (isUnfreezable(copy)) return void deepFrozen.add(copy);
    const mutators = MUTATORS.get(Object.getPrototypeOf(copy));
    Object.freeze(mutators ? Object.defineProperties(copy, mutators) : copy);
  },
};

/** A deeply frozen copy. What is frozen already is shared, so the cost is that of the new parts. */
export function frozen<T>(value: T): T {
  return typeof value === "object" ? copyOf(value, FREEZING, new Map()) as T : value;
}

/** Freezes a new list or mapping of values that are deeply frozen, which spares `frozen` from checking them. */
export function frozenInPlace<T>(value: T): T {
  if (Array.isArray(value) || isMapping(value)) deepFrozen.add(Object.freeze(value));
  return value;
}

/** A deep copy that is the caller's to change, with each text and key passed through `text`, and each list through `list`. */
export function deepClone<T>(value: T, text?: CopyOptions["text"], list?: CopyOptions["list"]): T {
  return copyOf(value, { shares: () => false, text, list }, new Map()) as T;
}

/** Whether an error is the engine's refusal to change a frozen value. */
export function isFrozenError(error: unknown): boolean {
  return error instanceof TypeError && /read only|not extensible|Cannot delete property/.test(error.message);
}

export const NONE: readonly never[] = Object.freeze([]);
