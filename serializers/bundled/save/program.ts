/** The running program as one save sees it. Everything is looked up once, and only when asked for. */
import { readFileSync } from "node:fs";
import { isAbsolute } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import { Heap } from "../../inspector/heap.ts";
import { type Home, homeOf } from "../../inspector/homes.ts";
import { importWithin } from "../../inspector/importing.ts";
import { isGranted } from "../../inspector/permissions.ts";
import { type Inspector, type Internals, locationOf, scopesOf, type ScriptInfo } from "../../inspector/session.ts";
import { Survey } from "../../inspector/survey.ts";
import { resolveImport } from "../packages/resolve.ts";
import { type FunctionSyntax, readFunction } from "../syntax/functions.ts";
import { type Import, type Place, ScriptSyntax } from "../syntax/scripts.ts";
import type { ImportRequest } from "../syntax/uses.ts";

/** A top-level variable, in the module that declares it. */
export interface ModuleVariable {
  readonly script: ScriptInfo;
  readonly local: string;
}

export function textOf(fn: object): string {
  return Function.prototype.toString.call(fn);
}

/** WebAssembly functions have a script, but no source either. */
export function isNativeCode(fn: object): boolean {
  return /^function [^(]*\(\) \{ \[native code\] \}$/.test(textOf(fn));
}

/** An own data property. It runs no getter. */
export function ownValue(object: object, key: PropertyKey): unknown {
  return Object.getOwnPropertyDescriptor(object, key)?.value;
}

const MOST_SCRIPTS_KEPT = 16;
const MOST_FUNCTIONS_KEPT = 100;
const IMPORT_PATIENCE_MS = 10_000;
// One that starts its line is a declaration.
const INNER_FUNCTION = /\bfunction(?<!^(?:export )?(?:default )?(?:async )?function)[\s*]+([\p{ID_Continue}$]+)/gmu;

// A script never changes, so what one save learns spares later ones from starting the debugger.
let scriptsById = new Map<string, ScriptInfo>();
let scriptsByUrl: ReadonlyMap<string, ScriptInfo> = new Map();
const recentSyntax = new Map<string, ScriptSyntax>();
const recentFunctions = new Map<string, FunctionSyntax>();
const innerFunctions = new WeakMap<ScriptInfo, ReadonlySet<string>>();

export class Program {
  readonly inspector: Inspector;
  readonly #survey: Survey;
  readonly #internals = new Map<object, Internals>();
  readonly #functions = new Map(recentFunctions);
  readonly #syntax = new Map(recentSyntax);
  readonly #resolved = new Map<string, ScriptInfo | undefined>();
  #isListed = false;
  #urls: Promise<ReadonlyMap<string, string>> | undefined;
  #heap: Promise<Heap> | undefined;

  constructor(inspector: Inspector) {
    this.inspector = inspector;
    this.#survey = new Survey(inspector, () => this.heap());
  }

  /** Every script that is loaded now. */
  async scripts(): Promise<ScriptInfo[]> {
    if (!this.#isListed) {
      // CommonJS files are reported by path.
      const all = (await this.inspector.scripts()).values()
        .map((script) => isAbsolute(script.url) ? { ...script, url: pathToFileURL(script.url).href } : script)
        .toArray();
      scriptsById = new Map(all.map((script) => [script.id, script]));
      scriptsByUrl = new Map(all.map((script) => [script.url, script]));
      this.#isListed = true;
    }
    return [...scriptsById.values()];
  }

  /** The scripts of this save's functions, and all others as of the last time that they were listed. */
  async knownScripts(): Promise<ScriptInfo[]> {
    const isOutdated = scriptsById.values().some(({ url }) => !scriptsByUrl.has(url));
    return isOutdated || scriptsByUrl.size === 0 ? await this.scripts() : [...scriptsById.values()];
  }

  /** Inspects many values together, which is far quicker than one by one. */
  async prefetch(values: readonly object[]): Promise<void> {
    const missing = values.filter((value) => !this.#internals.has(value));
    if (missing.length === 0) return;
    const found = await this.#survey.inspect(missing);
    found.forEach((internals, index) => this.#internals.set(missing[index]!, internals));
    const unknown = found.filter((internals) => locationOf(internals) && !this.scriptOf(internals));
    if (unknown.length > 0 && !this.#isListed && !await this.#findProjectModules(unknown)) await this.scripts();
  }

  /** Most functions come from the project's ES modules, and those are recognised without the debugger. */
  async #findProjectModules(functions: readonly Internals[]): Promise<boolean> {
    const isInModule = (internals: Internals) =>
      scopesOf(internals).some(({ description }) => description === "Module");
    if (!functions.every(isInModule)) return false;
    const urls = await (this.#urls ??= this.inspector.scriptUrls());
    return functions.every((internals) => {
      const id = locationOf(internals)!.scriptId;
      const url = urls.get(id);
      return url && homeOf(url) === "project" && scriptsById.set(id, { id, url, isModule: true });
    });
  }

  async internals(value: object): Promise<Internals> {
    if (!this.#internals.has(value)) await this.prefetch([value]);
    return this.#internals.get(value)!;
  }

  /** The script that defines a function. Native and bound functions have none. */
  scriptOf(internals: Internals): ScriptInfo | undefined {
    return scriptsById.get(locationOf(internals)?.scriptId ?? "");
  }

  async homeOf(fn: object): Promise<Home> {
    const script = this.scriptOf(await this.internals(fn));
    return script ? homeOf(script.url) : "runtime";
  }

  functionSyntax(fn: object): FunctionSyntax {
    return this.#functions.getOrInsertComputed(textOf(fn), (text) => {
      return keep(recentFunctions, [text, readFunction(text)], MOST_FUNCTIONS_KEPT);
    });
  }

  async scriptSyntax({ id, isModule }: ScriptInfo): Promise<ScriptSyntax> {
    if (!this.#syntax.has(id)) {
      // Its imports can be resolved only among listed scripts.
      await this.scripts();
      const syntax = new ScriptSyntax(await this.inspector.source(id), isModule);
      this.#syntax.set(id, keep(recentSyntax, [id, syntax], MOST_SCRIPTS_KEPT));
    }
    return this.#syntax.get(id)!;
  }

  /** The names that a script's function expressions may have. Its file tells as much as the debugger, and sooner. */
  async innerFunctionNames(script: ScriptInfo): Promise<ReadonlySet<string>> {
    if (!innerFunctions.has(script)) {
      const text = fileText(script.url) ?? await this.inspector.source(script.id);
      innerFunctions.set(script, new Set(text.matchAll(INNER_FUNCTION).map((match) => match[1]!)));
    }
    return innerFunctions.get(script)!;
  }

  /** The namespace that an `import()` in a script gives. A module that was not loaded yet is loaded now. */
  async importModule({ specifier, type }: ImportRequest, from: ScriptInfo): Promise<object> {
    const [url] = resolveImport(specifier, from.url);
    if (url === undefined) throw new Error("it is not found");
    const module = await importWithin(IMPORT_PATIENCE_MS, url, type);
    if (!module) throw new Error("it may be waiting for this save");
    this.#isListed = false;
    this.#resolved.clear();
    await this.scripts();
    return module;
  }

  /** A function's script, and its place there. */
  async locate(fn: object): Promise<{ script: ScriptInfo; syntax: ScriptSyntax; place: Place }> {
    const internals = await this.internals(fn);
    const script = this.scriptOf(internals)!;
    const syntax = await this.scriptSyntax(script);
    return { script, syntax, place: syntax.place(textOf(fn), locationOf(internals)!) };
  }

  /** The loaded script that an import leads to. */
  resolve(specifier: string, from: Pick<ScriptInfo, "url">): ScriptInfo | undefined {
    return this.#resolved.getOrInsertComputed(
      `${specifier} ${from.url}`,
      () => resolveImport(specifier, from.url).map((url) => scriptsByUrl.get(url)).find(Boolean),
    );
  }

  /** Follows an import, through any re-exports, to the variable behind it. */
  async declarationOf(
    { specifier, name }: Import,
    from: ScriptInfo,
    seen: Set<string> = new Set(),
  ): Promise<ModuleVariable | undefined> {
    const script = this.resolve(specifier, from);
    if (!script?.isModule || homeOf(script.url) === "runtime" || seen.has(`${script.id} ${name}`)) return undefined;
    seen.add(`${script.id} ${name}`);
    const syntax = await this.scriptSyntax(script);
    const exported = syntax.exports.get(name);
    const source = typeof exported === "string" ? syntax.imports.get(exported) : exported;
    if (typeof exported === "string" && !source) return { script, local: exported };
    for (const next of source ? [source] : syntax.stars.map((specifier) => ({ specifier, name }))) {
      const found = await this.declarationOf(next, script, seen);
      if (found) return found;
    }
    return undefined;
  }

  /** The same for a namespace that was passed around. It says nothing of its module, so its exports must tell. */
  async declarationsBehind(namespace: object, name: string): Promise<(ModuleVariable | undefined)[]> {
    const names = new Set(Object.getOwnPropertyNames(namespace));
    const found = [];
    for (const script of await this.scripts()) {
      if (!script.isModule || homeOf(script.url) !== "project") continue;
      const text = await this.inspector.source(script.id);
      if (!/\bexport\s*\*/.test(text) && !names.values().every((key) => text.includes(key))) continue;
      const exported = await this.#exportNames(script);
      if (exported.symmetricDifference(names).size > 0) continue;
      found.push(await this.declarationOf({ specifier: script.url, name }, script));
    }
    return found;
  }

  async #exportNames(script: ScriptInfo, seen: Set<ScriptInfo> = new Set([script])): Promise<Set<string>> {
    const { exports, stars } = await this.scriptSyntax(script);
    const names = new Set(exports.keys());
    for (const specifier of stars) {
      const next = this.resolve(specifier, script);
      if (!next?.isModule || seen.has(next)) continue;
      for (const name of await this.#exportNames(next, seen.add(next))) if (name !== "default") names.add(name);
    }
    return names;
  }

  /** The one heap snapshot of this save. It is slow, so ask only when nothing else can tell. */
  heap(): Promise<Heap> {
    return this.#heap ??= Heap.take(this.inspector);
  }
}

/** Adds to a cache, and drops its oldest entry when it is full. */
function keep<T>(cache: Map<string, T>, [key, value]: [string, T], most: number): T {
  cache.set(key, value);
  if (cache.size > most) cache.delete(cache.keys().next().value!);
  return value;
}

function fileText(url: string): string | undefined {
  try {
    const path = fileURLToPath(url);
    return isGranted({ name: "read", path }) ? readFileSync(path, "utf8") : undefined;
  } catch {
    // It is not a file, or no longer one.
    return undefined;
  }
}
