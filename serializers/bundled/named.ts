/** Finds the values that travel by name: globals, and the exports of `node:` modules and registered ones. */
import { EventEmitter } from "node:events";
import { createRequire } from "node:module";
import type { Modules } from "../../lib/codec/serializer.ts";
import type { Slot } from "./format.ts";
import { type LiveSlot, pathText, readSlot } from "./slots.ts";

const prototypeOf = Object.getPrototypeOf;

/** Built-ins that no global holds. They are named as if one did. */
export const UNNAMED_GLOBALS: Readonly<Record<string, unknown>> = {
  AsyncFunction: (async () => {}).constructor,
  GeneratorFunction: function* () {}.constructor,
  AsyncGeneratorFunction: async function* () {}.constructor,
  TypedArray: prototypeOf(Uint8Array),
  EventEmitter,
  ArrayIteratorPrototype: prototypeOf([].values()),
  MapIteratorPrototype: prototypeOf(new Map().values()),
  SetIteratorPrototype: prototypeOf(new Set().values()),
  ErrorStack: Object.getOwnPropertyDescriptor(new Error(), "stack"),
  StringIteratorPrototype: prototypeOf(""[Symbol.iterator]()),
};

/** The exports of a `node:` module. */
export function builtinModule(specifier: string): object {
  return createRequire("file:///")(specifier.startsWith("node:") ? specifier : `node:${specifier}`);
}

export function missingError(path: readonly LiveSlot[], where: string): Error {
  return new Error(`The saved code needs ${pathText(path)}, which ${where} does not have`);
}

/** Follows slots from `root`, and names the first that is missing. */
export function follow(root: unknown, path: readonly LiveSlot[], where: string): unknown {
  return path.reduce((holder, slot, index) => {
    const value = readSlot(holder, slot);
    if (value !== undefined || (typeof slot === "string" && slot in Object(holder))) return value;
    throw missingError(path.slice(0, index + 1), where);
  }, root);
}

export function registeredValue(
  modules: Modules,
  { module, path }: { module: string; path: readonly Slot[] },
): unknown {
  if (Object.hasOwn(modules, module)) return follow(modules[module], path as LiveSlot[], `the module ${module}`);
  throw new Error(`The saved code needs the module ${module}. Pass it in \`modules\``);
}

export function globalAt(path: readonly LiveSlot[]): unknown {
  const isUnnamed = typeof path[0] === "string" && Object.hasOwn(UNNAMED_GLOBALS, path[0]);
  return follow(isUnnamed ? UNNAMED_GLOBALS : globalThis, path, "this runtime");
}

/** A built-in type by its dotted name, among the globals or in a `node:` module. With no name it is the module. */
export function builtinType({ module, type }: { module?: string; type?: string }): object {
  const path = type?.split(".") ?? [];
  return (module === undefined ? globalAt(path) : follow(builtinModule(module), path, module)) as object;
}
