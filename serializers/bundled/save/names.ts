/** Knows the values that travel by name: globals, and the exports of built-in, registered and npm modules. */
import { createRequire, isBuiltin } from "node:module";
import { fileURLToPath } from "node:url";
import { types } from "node:util";
import globals from "globals";
import type { Modules } from "../../../lib/codec/serializer.ts";
import { homeOf, packageFolder } from "../../inspector/homes.ts";
import type { ScriptInfo } from "../../inspector/session.ts";
import { isObject } from "../format.ts";
import { builtinModule, UNNAMED_GLOBALS } from "../named.ts";
import { type Name, origins } from "../origins.ts";
import { manifestIn } from "../packages/resolve.ts";
import type { Program } from "./program.ts";

type Index = Map<unknown, Name>;

const STANDARD_GLOBALS = new Set([globals.builtin, globals.nodeBuiltin, globals.denoBuiltin].flatMap(Object.keys));
/** Deno loads many globals on first use. These are needed to recognise plain objects; the rest can wait. */
const EAGER_GLOBALS = new Set(["process", "crypto", "Buffer", "navigator"]);
/** Reading one of these opens a file. */
const STORAGE_GLOBALS = new Set(["localStorage", "sessionStorage", "caches"]);

let eagerGlobals: Index | undefined;

/** Whether the program, rather than the runtime, defined this global. */
export function isAddedGlobal(name: string): boolean {
  return !STANDARD_GLOBALS.has(name) && Object.hasOwn(globalThis, name);
}

/** The exports of a CommonJS file that has been loaded. */
export function loadedCommonJs(url: string): { exports: unknown } | undefined {
  const module = createRequire(url).cache[fileURLToPath(url)];
  return module && !types.isModuleNamespaceObject(module.exports) ? module : undefined;
}

/** Own data properties, without running a getter or a trap. Lists are data, not a place for exports. */
export function membersOf(object: unknown): [string, unknown][] {
  if (!isObject(object) || types.isProxy(object) || ArrayBuffer.isView(object)) return [];
  if (Array.isArray(object) && object !== Array.prototype) return [];
  return Object.getOwnPropertyNames(object).flatMap((key): [string, unknown][] => {
    try {
      return [[key, Object.getOwnPropertyDescriptor(object, key)!.value]];
    } catch {
      // An export that is not initialised yet.
      return [];
    }
  });
}

/** Names values breadth first, so that each gets its shortest path. `descend` picks the members to look into. */
function addAll(index: Index, roots: [unknown, Name][], descend: (value: object, path: string[]) => boolean): void {
  for (const [value, name] of roots) {
    const isLocalSymbol = typeof value === "symbol" && Symbol.keyFor(value) === undefined;
    if (!(isObject(value) || isLocalSymbol) || index.has(value)) continue;
    index.set(value, name);
    if (!isObject(value) || !descend(value, name.path)) continue;
    for (const [key, member] of membersOf(value)) roots.push([member, { ...name, path: [...name.path, key] }]);
  }
}

/** A module, its exports, their members, and the methods of classes. */
const toMethods = (_: object, path: string[]) => path.length < 2 || (path.length < 4 && path.at(-1) === "prototype");

function indexGlobals(index: Index, lazyToo: boolean): Index {
  const roots = Object.entries(UNNAMED_GLOBALS).map((
    [key, value],
  ): [unknown, Name] => [value, { kind: "global", path: [key] }]);
  index.set(globalThis, { kind: "global", path: [] });
  for (const key of Object.getOwnPropertyNames(globalThis)) {
    if (!STANDARD_GLOBALS.has(key) || STORAGE_GLOBALS.has(key)) continue;
    if (!lazyToo && !EAGER_GLOBALS.has(key) && Object.getOwnPropertyDescriptor(globalThis, key)!.get) continue;
    roots.push([Reflect.get(globalThis, key), { kind: "global", path: [key] }]);
  }
  if (lazyToo) roots.push([crypto.subtle, { kind: "global", path: ["crypto", "subtle"] }]);
  addAll(
    index,
    roots,
    (value, path) => toMethods(value, path) || (path.length === 2 && /^(Deno,e|Intl|Temporal)/.test(`${path}`)),
  );
  return index;
}

export class Names {
  readonly #program: Program;
  readonly #registered: Index = new Map();
  readonly #found: Index = new Map();
  readonly #indexed = new Set<string>();
  /** The files through which the project imports packages. */
  readonly entryPoints: Set<string> = new Set();
  #searches = 0;

  constructor(program: Program, modules: Modules) {
    this.#program = program;
    const roots = Object.entries(modules).map(([module, exports]): [unknown, Name] => [exports, {
      kind: "registered",
      module,
      path: [],
    }]);
    // What a plain exported object holds may differ in the next process, so only code is looked into.
    addAll(
      this.#registered,
      roots,
      (value, path) =>
        path.length === 0 || types.isModuleNamespaceObject(value) || path.at(-1) === "prototype" ||
        (typeof value === "function" && !path.includes("prototype")) || path.at(-1) === "default",
    );
    for (const [value, { path }] of this.#registered) {
      const isStaticData = typeof value === "object" && path.length > 1 && path.at(-1) !== "prototype";
      if (isStaticData && !types.isModuleNamespaceObject(value)) this.#registered.delete(value);
    }
  }

  /** Grows as more modules are looked at. */
  get size(): number {
    return this.#found.size;
  }

  of(value: unknown): Name | undefined {
    return (eagerGlobals ??= indexGlobals(new Map(), false)).get(value) ?? this.#registered.get(value) ??
      origins.names.get(value as WeakKey) ?? this.#found.get(value);
  }

  /** Learns the exports behind an import, if it leads to a built-in module or a package. */
  async addImport(specifier: string, from: Pick<ScriptInfo, "url">): Promise<void> {
    if (isBuiltin(specifier)) return this.#addBuiltin(specifier.replace(/^(node:)?/, "node:"));
    const url = this.#program.resolve(specifier, from)?.url;
    if (url === undefined || packageFolder(url) === undefined) return;
    if (homeOf(from.url) === "project") this.entryPoints.add(url);
    await this.#addPackageFile(url);
  }

  /** Learns the exports of a package's main file, and then those of one of its files. */
  async addPackageOf(script: ScriptInfo): Promise<void> {
    const folder = packageFolder(script.url);
    if (folder === undefined) return;
    const main = this.#program.resolve(manifestIn(folder).name, script)?.url;
    if (main !== undefined) this.entryPoints.add(main);
    // Exports come before members, so that the bundle holds a function rather than all of its namespace.
    await this.#addPackageFile(main);
    await this.#addPackageFile(script.url);
  }

  /** Looks in the next slower place for values that have no name yet. False when no place is left. */
  async searchWider(): Promise<boolean> {
    if (++this.#searches === 1) {
      const all = indexGlobals(new Map(), true);
      for (const [value, name] of all) if (!this.#found.has(value)) this.#found.set(value, name);
    } else if (this.#searches === 2) {
      const loaded = (await this.#program.scripts()).filter(({ url }) => url !== "");
      for (const script of loaded.sort((a, b) => a.url < b.url ? -1 : 1)) {
        if (homeOf(script.url) !== "project") continue;
        const source = await this.#program.inspector.source(script.id);
        // A wrong match costs nothing: only files that are already loaded are looked at.
        for (const match of source.matchAll(/\b(?:from|import|require)\s*\(?\s*["']([^"'\s]+)["']/g)) {
          await this.addImport(match[1]!, script);
        }
      }
    }
    return this.#searches <= 2;
  }

  #addBuiltin(module: string): void {
    if (this.#indexed.has(module)) return;
    this.#indexed.add(module);
    const exports = builtinModule(module);
    const name = (...path: string[]): Name => ({ kind: "builtin", module, path });
    // Some are getters, such as `fs.promises`. Deprecated ones are not enumerable.
    const members = Object.entries(exports).map(([key, value]): [unknown, Name] => [value, name(key)]);
    addAll(this.#found, [[exports, name()], ...members], toMethods);
  }

  async #addPackageFile(url: string | undefined): Promise<void> {
    if (url === undefined || this.#indexed.has(url)) return;
    this.#indexed.add(url);
    const commonJs = loadedCommonJs(url);
    const exports = commonJs ? commonJs.exports : await import(url);
    const name = (...path: string[]): Name => ({ kind: "package", url, path });
    // Compiled CommonJS often exports through getters.
    const members = commonJs && isObject(exports) ? Object.entries(exports) : [];
    const roots = members.map(([key, value]): [unknown, Name] => [value, name(key)]);
    addAll(
      this.#found,
      [[exports, name()], ...roots],
      (value, path) => toMethods(value, path) && (path.length === 0 || !types.isModuleNamespaceObject(value)),
    );
  }
}
