/** Reads live values without running any getter or proxy trap. */
import { types } from "node:util";

export function isObject(value: unknown): value is object {
  return typeof value === "function" || (typeof value === "object" && value !== null);
}

/** Whether an equal copy would still be a different value. */
export function hasIdentity(value: unknown): value is WeakKey {
  return isObject(value) || (typeof value === "symbol" && Symbol.keyFor(value) === undefined);
}

/** A function that is not a proxy, so that its text and properties can be read. */
export function isFunction(value: unknown): value is object {
  return typeof value === "function" && !types.isProxy(value);
}

export function textOf(fn: object): string {
  return Function.prototype.toString.call(fn);
}

/** True of bound and WebAssembly functions too. */
export function isNativeCode(fn: object): boolean {
  return /^function [^(]*\(\) \{ \[native code\] \}$/.test(textOf(fn));
}

/** The value of an own data property. */
export function ownValue(object: object, key: PropertyKey): unknown {
  return Object.getOwnPropertyDescriptor(object, key)?.value;
}

/** Leaves out a module's exports that are not initialised yet. */
export function descriptorsOf(
  object: object,
  keys: readonly (string | symbol)[] = Reflect.ownKeys(object),
): Map<string | symbol, PropertyDescriptor> {
  const descriptors = new Map<string | symbol, PropertyDescriptor>();
  for (const key of keys) {
    try {
      descriptors.set(key, Object.getOwnPropertyDescriptor(object, key)!);
    } catch {
      continue;
    }
  }
  return descriptors;
}

/** Whether the object is what tsx makes of an ES module's exports, or of `import *`, in a CommonJS project. */
export function isCompiledModule(object: object): boolean {
  if (typeof object === "function" || types.isProxy(object) || types.isModuleNamespaceObject(object)) return false;
  if (Array.isArray(object) || ArrayBuffer.isView(object)) return false;
  const first = Object.keys(object).find((key, _, keys) => key !== "default" || keys.length === 1);
  const getter = first === undefined ? undefined : Object.getOwnPropertyDescriptor(object, first)!.get;
  return getter !== undefined && textOf(getter) === "()=>from[key]";
}

function readExport(module: object, key: string): unknown {
  try {
    return Reflect.get(module, key);
  } catch {
    return undefined;
  }
}

/** Own data properties with string keys, or the exports of a module. Lists have none. */
export function membersOf(object: unknown): [string, unknown][] {
  if (!isObject(object) || types.isProxy(object) || ArrayBuffer.isView(object)) return [];
  if (Array.isArray(object) && object !== Array.prototype) return [];
  const keys = Object.getOwnPropertyNames(object);
  if (isCompiledModule(object)) return Object.keys(object).map((key) => [key, readExport(object, key)]);
  if (!types.isModuleNamespaceObject(object)) return keys.map((key) => [key, ownValue(object, key)]);
  return [...descriptorsOf(object, keys)].map(([key, { value }]) => [String(key), value]);
}

/** The function whose `prototype` this is. */
export function constructorOf(prototype: object): object | undefined {
  const owner = ownValue(prototype, "constructor");
  if (!isFunction(owner)) return undefined;
  // An arrow or a method has a prototype only if one was assigned, and that one can be deleted.
  const { value, configurable } = Object.getOwnPropertyDescriptor(owner, "prototype") ?? {};
  return value === prototype && !configurable && isOrdinary(prototype) ? owner : undefined;
}

/** The class of which the value is a direct instance. */
export function classOf(value: unknown): object | undefined {
  const prototype = isObject(value) && !types.isProxy(value) ? Object.getPrototypeOf(value) : null;
  return prototype === null || types.isProxy(prototype) ? undefined : constructorOf(prototype);
}

/** The keys and values of a `Map` or `Set`. Any other object has none. */
export function entriesOf(object: object): [unknown, unknown][] {
  if (types.isMap(object)) return [...Map.prototype.entries.call(object)];
  return types.isSet(object) ? [...Set.prototype.entries.call(object)] : [];
}

const EXOTIC_CHECKS: readonly ((value: unknown) => boolean)[] = [
  ArrayBuffer.isView,
  types.isAnyArrayBuffer,
  types.isArgumentsObject,
  types.isBoxedPrimitive,
  types.isDate,
  types.isGeneratorObject,
  types.isMap,
  types.isMapIterator,
  types.isNativeError,
  types.isPromise,
  types.isRegExp,
  types.isSet,
  types.isSetIterator,
  types.isWeakMap,
  types.isWeakSet,
];

/** Whether the object is of a built-in kind with state outside its properties, whatever its prototype says. */
export function isExotic(object: object): boolean {
  return EXOTIC_CHECKS.some((check) => check(object));
}

/** Built-in prototypes are exempt: `Array.prototype` is an array, and `Number.prototype` a number. */
function isOrdinary(prototype: object): boolean {
  const isSpecial = typeof prototype === "function" || Array.isArray(prototype) || isExotic(prototype);
  return !isSpecial || isNativeCode(ownValue(prototype, "constructor") as object);
}
