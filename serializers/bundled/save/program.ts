/** The running program as one save sees it. Everything is looked up once, and only when asked for. */
import { isAbsolute } from "node:path";
import { pathToFileURL } from "node:url";
import { Heap } from "../../inspector/heap.ts";
import { type Home, homeOf } from "../../inspector/homes.ts";
import { type Inspector, type Internals, locationOf, scopesOf, type ScriptInfo } from "../../inspector/session.ts";
import { resolveImport } from "../packages/resolve.ts";
import { type FunctionSyntax, readFunction } from "../syntax/functions.ts";
import { type Import, type Place, ScriptSyntax } from "../syntax/scripts.ts";

/** A top-level variable, in the module that declares it. */
export interface ModuleVariable {
  readonly script: ScriptInfo;
  readonly local: string;
}

export function textOf(fn: object): string {
  return Function.prototype.toString.call(fn);
}

/** An own data property. It runs no getter. */
export function ownValue(object: object, key: PropertyKey): unknown {
  return Object.getOwnPropertyDescriptor(object, key)?.value;
}

const MOST_SCRIPTS_KEPT = 16;

// A script never changes, so what one save learns spares later ones from starting the debugger.
let scriptsById = new Map<string, ScriptInfo>();
let scriptsByUrl: ReadonlyMap<string, ScriptInfo> = new Map();
const recentSyntax = new Map<string, ScriptSyntax>();

export class Program {
  readonly inspector: Inspector;
  readonly #internals = new Map<object, Internals>();
  readonly #functions = new Map<string, FunctionSyntax>();
  readonly #syntax = new Map(recentSyntax);
  readonly #resolved = new Map<string, ScriptInfo | undefined>();
  #isListed = false;
  #urls: Promise<ReadonlyMap<string, string>> | undefined;
  #heap: Promise<Heap> | undefined;

  constructor(inspector: Inspector) {
    this.inspector = inspector;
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

  /** Inspects many values together, which is far quicker than one by one. */
  async prefetch(values: readonly object[]): Promise<void> {
    const missing = values.filter((value) => !this.#internals.has(value));
    if (missing.length === 0) return;
    const found = await this.inspector.inspect(missing);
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
    return this.#functions.getOrInsertComputed(textOf(fn), readFunction);
  }

  async scriptSyntax({ id, isModule }: ScriptInfo): Promise<ScriptSyntax> {
    if (!this.#syntax.has(id)) {
      // Its imports can be resolved only among listed scripts.
      await this.scripts();
      this.#syntax.set(id, new ScriptSyntax(await this.inspector.source(id), isModule));
      recentSyntax.set(id, this.#syntax.get(id)!);
      if (recentSyntax.size > MOST_SCRIPTS_KEPT) recentSyntax.delete(recentSyntax.keys().next().value!);
    }
    return this.#syntax.get(id)!;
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

  /** The one heap snapshot of this save. It is slow, so ask only when nothing else can tell. */
  heap(): Promise<Heap> {
    return this.#heap ??= Heap.take(this.inspector);
  }
}
