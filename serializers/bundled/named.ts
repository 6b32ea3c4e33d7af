/** Finds the values that travel by name. */
import { EventEmitter } from "node:events";
import { createRequire } from "node:module";
import type { Modules } from "../../lib/codec/serializer.ts";
import { BUNDLE_URL } from "../inspector/homes.ts";
import { bundleKey, isObject, type NamedEntry, SYMBOL_PREFIX } from "./format.ts";
import { origins } from "./origins.ts";

/** Built-in classes that no global holds. They are named as if one did. */
export const UNNAMED_GLOBALS: Readonly<Record<string, unknown>> = {
  AsyncFunction: (async () => {}).constructor,
  GeneratorFunction: function* () {}.constructor,
  AsyncGeneratorFunction: async function* () {}.constructor,
  TypedArray: Object.getPrototypeOf(Uint8Array),
  EventEmitter,
};

/** The exports of a `node:` module. */
export function builtinModule(specifier: string): object {
  return createRequire("file:///")(specifier.startsWith("node:") ? specifier : `node:${specifier}`);
}

/** Follows property names from `root`, and names the first that is missing. */
function follow(root: unknown, path: readonly string[], where: string): unknown {
  return path.reduce((holder, key, index) => {
    if (isObject(holder) && key in holder) return Reflect.get(holder, key);
    throw new Error(`The saved code needs ${path.slice(0, index + 1).join(".")}, which ${where} does not have`);
  }, root);
}

export function globalAt(path: readonly string[]): unknown {
  return follow(Object.hasOwn(UNNAMED_GLOBALS, path[0]!) ? UNNAMED_GLOBALS : globalThis, path, "this runtime");
}

/** Defines a global, or with a dotted name a member of one. */
export function defineIfMissing(name: string, value: unknown): void {
  const isSymbol = name.startsWith(SYMBOL_PREFIX);
  const path = isSymbol ? [] : name.split(".");
  const key = isSymbol ? Symbol.for(name.slice(SYMBOL_PREFIX.length)) : path.pop()!;
  const holder = globalAt(path) as object;
  if (Object.hasOwn(holder, key)) return;
  Object.defineProperty(holder, key, { value, writable: true, configurable: true, enumerable: holder === globalThis });
}

/** Looks names up for one load. Each bundle runs once, when it is first needed. */
export class NameResolver {
  readonly #modules: Modules;
  readonly #bundles: readonly string[];
  readonly #exports: object[] = [];

  constructor(modules: Modules, bundles: readonly string[]) {
    this.#modules = modules;
    this.#bundles = bundles;
  }

  resolve(entry: NamedEntry): unknown {
    switch (entry.kind) {
      case "global":
        return globalAt(entry.path);
      case "registered":
        return follow(this.registered(entry.module), entry.path, `the module ${entry.module}`);
      case "builtin": {
        const value = follow(builtinModule(entry.module), entry.path, entry.module);
        origins.names.set(value as WeakKey, { kind: "builtin", module: entry.module, path: entry.path });
        return value;
      }
      case "package": {
        const bundle = this.#bundles[entry.bundle] ?? "";
        const exports = this.#exports[entry.bundle] ??= this.#run(bundle);
        const value = follow(exports, [bundleKey(entry)], "the bundle of packages");
        origins.names.set(value as WeakKey, { kind: "bundled", bundle, module: entry.module, path: entry.path });
        return value;
      }
    }
  }

  registered(specifier: string): object {
    if (Object.hasOwn(this.#modules, specifier)) return this.#modules[specifier]!;
    throw new Error(`The saved code needs the module ${specifier}. Pass it in \`modules\``);
  }

  #run(bundle: string): object {
    const module = { exports: {} };
    const require = (specifier: string) => {
      if (specifier.startsWith("node:")) return builtinModule(specifier);
      throw Object.assign(new Error(`Cannot find module '${specifier}'`), { code: "MODULE_NOT_FOUND" });
    };
    new Function("module", "require", `"use strict";${bundle}\n//# sourceURL=${BUNDLE_URL}`)(module, require);
    return module.exports;
  }
}
