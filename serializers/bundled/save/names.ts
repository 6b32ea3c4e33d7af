/** Knows the values that travel by name: globals, and what Graphkeep and built-in, registered and imported modules hold. */
import { isBuiltin } from "node:module";
import { types } from "node:util";
import globals from "globals";
import type { LoadContext, Modules } from "../../../lib/codec/serializer.ts";
import { builtinModule, UNNAMED_GLOBALS } from "../named.ts";
import type { NamedEntry } from "../format.ts";
import { importGraphkeep } from "../graphkeep.ts";
import { origins } from "../origins.ts";
import { hasIdentity, isObject, membersOf } from "../reflect.ts";
import { type LiveSlot, pathText, PROTOTYPE, publicSlots } from "../slots.ts";
import type { ImportedPackages } from "./imported_packages.ts";
import type { ScriptHints } from "./scripts.ts";

export type Name = NamedEntry<WeakKey>;
export type NameIndex = Map<unknown, Name>;

const STANDARD_GLOBALS = new Set([globals.builtin, globals.nodeBuiltin, globals.denoBuiltin].flatMap(Object.keys));
/** Deno loads many globals on first use. These are needed to recognise plain objects; the rest can wait. */
const EAGER_GLOBALS = new Set(["process", "crypto", "Buffer", "navigator"]);
/** Reading one of these opens a file. */
export const STORAGE_GLOBALS: ReadonlySet<string> = new Set(["localStorage", "sessionStorage", "caches"]);
/** Built-ins that a getter makes on first use. */
const MADE_ON_USE = ["crypto.subtle", "process.stdout", "process.stderr", "process.stdin"];
const RUNTIME_DATA = /^(Deno|Temporal|navigator)\.|^process\.(env|argv|execArgv|versions|release|features|config)$/;
/** Getters of `node:` modules that read files or warn. */
const COSTLY_EXPORT = /^(rootCertificates|_.*)$/;

let commonGlobals: NameIndex | undefined;
let allGlobals: NameIndex | undefined;
const builtins: NameIndex = new Map();
const graphkeep: NameIndex = new Map();
const indexedBuiltins = new Set<string>();
const searchedScripts = new WeakSet<ScriptHints>();

export function isStandardGlobal(name: string): boolean {
  return STANDARD_GLOBALS.has(name);
}

/** Names values breadth first, so that each gets its shortest path. `slotsOf` gives what to look at inside one. */
export function indexValues(
  index: NameIndex,
  roots: [unknown, Name][],
  slotsOf: (value: object, path: readonly LiveSlot[]) => readonly [LiveSlot, unknown][],
): NameIndex {
  for (const [value, name] of roots) {
    if (!hasIdentity(value) || index.has(value)) continue;
    index.set(value, name);
    for (const [slot, held] of isObject(value) ? slotsOf(value, name.path) : []) {
      if (hasIdentity(held)) roots.push([held, { ...name, path: [...name.path, slot] }]);
    }
  }
  return index;
}

/** A module or global, its members, and the methods of classes. Those that start with `_` hold the runtime's caches. */
function downToMethods(value: object, path: readonly LiveSlot[]): [string, unknown][] {
  const isNested = path.length === 2 && /^(Deno,e|Intl|Temporal|promises|types|posix|win32)/.test(`${path}`);
  const isOpen = path.length < 2 || isNested || (path.length < 4 && path.at(-1) === "prototype");
  return isOpen ? membersOf(value).filter(([key, held]) => key[0] !== "_" || typeof held === "function") : [];
}

/** The same with accessors, symbol keys and parents, as libraries that keep their own references to built-ins need. */
function everySlot(value: object, path: readonly LiveSlot[]): [LiveSlot, unknown][] {
  const isPrototype = !types.isProxy(value) && (path.at(-1) === "prototype" || path.at(-1) === PROTOTYPE);
  const isOpen = path.length < 2 || (path.length < 5 && isPrototype);
  return isOpen ? publicSlots(value) : [];
}

function indexGlobals(isThorough: boolean): NameIndex {
  const named = (value: unknown, ...path: string[]): [unknown, Name] => [value, { kind: "global", path }];
  const roots = Object.entries(UNNAMED_GLOBALS).map(([key, value]) => named(value, key));
  for (const key of Object.getOwnPropertyNames(globalThis)) {
    if (!STANDARD_GLOBALS.has(key) || STORAGE_GLOBALS.has(key)) continue;
    if (!isThorough && !EAGER_GLOBALS.has(key) && Object.getOwnPropertyDescriptor(globalThis, key)!.get) continue;
    roots.push(named(Reflect.get(globalThis, key), key));
  }
  for (const [holder, key] of isThorough ? MADE_ON_USE.map((path) => path.split(".") as [string, string]) : []) {
    roots.push(named(Reflect.get(globalThis, holder)?.[key], holder, key));
  }
  const slotsOf = (value: object, path: readonly LiveSlot[]) => {
    const slots = [...downToMethods(value, path), ...isThorough ? everySlot(value, path) : []];
    // A program may have hung data of its own on a global. Its functions are told apart by their scripts.
    const isOwn = ([slot, held]: [LiveSlot, unknown]) =>
      typeof held !== "object" || slot === "prototype" || slot === PROTOTYPE ||
      RUNTIME_DATA.test(pathText([...path, slot]));
    return MADE_ON_USE.includes(pathText(path)) ? [] : slots.filter(isOwn);
  };
  return indexValues(new Map([named(globalThis)]), roots, slotsOf);
}

/** What a plain exported object holds may differ in the next process, so only code is looked into. */
function indexRegistered(modules: Modules): NameIndex {
  const roots = Object.entries(modules)
    .map(([module, exports]): [unknown, Name] => [exports, { kind: "registered", module, path: [] }]);
  return indexValues(new Map(), roots, (value, path) => {
    if (path.length === 0 || types.isModuleNamespaceObject(value)) return membersOf(value);
    const isCode = path.at(-1) === "prototype" || path.at(-1) === "default" ||
      (typeof value === "function" && !path.includes("prototype"));
    const staysPut = ([key, held]: [string, unknown]) =>
      typeof held !== "object" || key === "prototype" || types.isModuleNamespaceObject(held);
    return isCode ? membersOf(value).filter(staysPut) : [];
  });
}

/** Learns the exports of these modules of Graphkeep, and the members of its classes and of objects such as `setting`. */
export async function addGraphkeep(modules: readonly string[], context: Pick<LoadContext, "builders">): Promise<void> {
  for (const module of modules) {
    indexValues(
      graphkeep,
      [[await importGraphkeep(module, context), { kind: "graphkeep", module, path: [] }]],
      (value, path) => {
        const isOpen = path.length === 0 || (path.length === 1 && !Object.hasOwn(value, "fields")) ||
          (path.length === 2 && path[1] === "prototype");
        return isOpen ? membersOf(value) : [];
      },
    );
  }
}

export class Names {
  readonly registered: NameIndex;
  readonly #imported: () => ImportedPackages;
  readonly #unsearched = new Set<ScriptHints>();
  #isThorough = false;

  constructor(modules: Modules, imported: () => ImportedPackages) {
    this.registered = indexRegistered(modules);
    this.#imported = imported;
    for (const module of origins.builtins) this.#addBuiltin(module);
  }

  /** Grows as more modules are looked at. */
  get size(): number {
    return builtins.size + graphkeep.size + this.#imported().size;
  }

  of(value: unknown): Name | undefined {
    return (commonGlobals ??= indexGlobals(false)).get(value) ?? graphkeep.get(value) ?? this.registered.get(value) ??
      this.builtin(value) ?? this.#imported().nameOf(value);
  }

  /** The name of one of the runtime's own values. */
  builtin(value: unknown): Name | undefined {
    return commonGlobals?.get(value) ?? builtins.get(value) ?? (this.#isThorough ? allGlobals!.get(value) : undefined);
  }

  /** Notes a script whose built-in modules may have to be looked into. */
  noteImports(hints: ScriptHints): void {
    if (!searchedScripts.has(hints)) this.#unsearched.add(hints);
  }

  /** Learns the exports of the built-in modules that the noted scripts import. */
  addBuiltins(): void {
    for (const hints of this.#unsearched) {
      searchedScripts.add(hints);
      for (const { specifier } of hints.imports) this.#addBuiltin(specifier);
    }
    this.#unsearched.clear();
  }

  #addBuiltin(specifier: string): void {
    const module = specifier.replace(/^(node:)?/, "node:");
    if (indexedBuiltins.has(module) || !isBuiltin(specifier)) return;
    indexedBuiltins.add(module);
    const exports = builtinModule(module) as Record<string, unknown>;
    const named = (value: unknown, ...path: string[]): [unknown, Name] => [value, { kind: "builtin", module, path }];
    // Some are getters, such as `fs.promises`. Deprecated ones are not enumerable.
    const keys = module === "node:process" ? [] : Object.keys(exports).filter((key) => !COSTLY_EXPORT.test(key));
    indexValues(builtins, [named(exports), ...keys.map((key) => named(exports[key], key))], downToMethods);
  }

  /** Learns the globals that are slow to list. False if they were known already. */
  addAllGlobals(): boolean {
    if (this.#isThorough) return false;
    allGlobals ??= indexGlobals(true);
    return this.#isThorough = true;
  }
}
