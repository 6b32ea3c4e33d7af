/** Finds what the program did to globals and built-ins that a function relies on. Another process has none of it. */
import { types } from "node:util";
import globals from "globals";
import { type Internals, peek, scopeOf } from "../../inspector/session.ts";
import { type FunctionEntry, isObject, SYMBOL_PREFIX } from "../format.ts";
import type { FunctionSyntax } from "../syntax/functions.ts";
import type { Use } from "../syntax/uses.ts";
import type { Pass } from "./context.ts";
import type { Node } from "./graph.ts";
import { isAddedGlobal } from "./names.ts";
import { isNativeCode, ownValue } from "./program.ts";

/** A function that is a member of one of the language's built-ins, and is not native. */
export interface Patch {
  readonly path: readonly string[];
  readonly descriptor: PropertyDescriptor;
}

/** The language's built-in classes and namespaces, and their prototypes. */
const HOLDERS = Object.keys(globals.builtin).flatMap((name): [object, string[]][] => {
  const value = ownValue(globalThis, name);
  if (!isObject(value) || value === globalThis) return [];
  const prototype = ownValue(value, "prototype");
  return isObject(prototype) ? [[value, [name]], [prototype, [name, "prototype"]]] : [[value, [name]]];
});

let untouchedGlobal: Promise<object> | undefined;

/** The properties of the global object that a function may reach through one undeclared name. */
export function globalKeys(
  { syntax, internals }: { syntax: FunctionSyntax; internals: Internals },
  name: string,
  use: Use,
): Iterable<string | symbol> {
  if (!/^(globalThis|self|global)$/.test(name)) return [name];
  if (!use.whole) return use.members;
  // A computed key comes from the function's text or from one of its variables.
  const captured = syntax.uses.keys().map((variable) => peek(scopeOf(internals, variable), variable));
  const keys = new Set([...syntax.mentions, ...captured]);
  return Reflect.ownKeys(globalThis)
    .filter((key) => keys.has(key) || (typeof key === "symbol" && keys.has(Symbol.keyFor(key) ?? key)));
}

export function captureGlobal({ graph }: Pass, node: Node, key: string | symbol): void {
  if (typeof key === "string" && !isAddedGlobal(key)) return;
  const step = { kind: "variable", name: `globalThis.${String(key)}` } as const;
  const descriptor = Object.getOwnPropertyDescriptor(globalThis, key)!;
  if (!("value" in descriptor) || (typeof key === "symbol" ? Symbol.keyFor(key) === undefined : key.includes("."))) {
    return node.refuse("is a global that this program added and that cannot be defined again. Import it", { step });
  }
  const name = typeof key === "symbol" ? SYMBOL_PREFIX + Symbol.keyFor(key) : key;
  ((node.entry as FunctionEntry<Node>).globals ??= {})[name] = graph.link(node, descriptor.value, step);
}

/** The patches whose names the function mentions. */
export function patchesUsed({ patches }: Pass, syntax: FunctionSyntax): readonly Patch[] {
  return patches.getOrInsertComputed(syntax, ({ mentions, uses }) => {
    const keys = mentions.has("stringify") ? [...mentions, "toJSON"] : [...mentions];
    return keys.flatMap(patchesNamed).filter(({ path }) => path[1] === "prototype" || uses.has(path[0]!));
  });
}

function patchesNamed(key: string): Patch[] {
  return HOLDERS.filter(([holder]) => Object.hasOwn(holder, key)).flatMap(([holder, path]) => {
    const descriptor = Object.getOwnPropertyDescriptor(holder, key)!;
    const fn = descriptor.value ?? descriptor.get;
    const isPatch = typeof fn === "function" && !types.isProxy(fn) && !isNativeCode(fn);
    return isPatch ? [{ path: [...path, key], descriptor }] : [];
  });
}

/** An added method travels with the function. A replaced one would change the loading process for all its code. */
export async function capturePatch({ graph, program }: Pass, node: Node, { path, descriptor }: Patch): Promise<void> {
  const home = await program.homeOf(descriptor.value ?? descriptor.get);
  if (home === "runtime") return;
  const untouched = await (untouchedGlobal ??= import("node:vm").then((vm) => vm.runInNewContext("globalThis")));
  const holder = path.slice(0, -1).reduce<unknown>((parent, key) => Reflect.get(Object(parent), key), untouched);
  const isReplaced = Object.hasOwn(Object(holder), path.at(-1)!);
  // A package that replaces a standard method is a polyfill, and keeps its meaning.
  if (isReplaced && home === "package") return;
  const step = { kind: "variable", name: path.join(".") } as const;
  if (isReplaced || descriptor.get) {
    return node.refuse("is a built-in that this program has changed. Call your own function by name instead", { step });
  }
  ((node.entry as FunctionEntry<Node>).globals ??= {})[step.name] = graph.link(node, descriptor.value, step);
}
