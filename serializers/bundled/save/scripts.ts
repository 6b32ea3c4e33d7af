/** The scripts of the running program: their text, their syntax, and where their imports lead. */
import { readFileSync, statSync } from "node:fs";
import { isAbsolute } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import { getOrCreate } from "../../collections.ts";
import { authorOf } from "../../inspector/authors.ts";
import { importWithin } from "../../inspector/importing.ts";
import { type Internals, locationOf, peek, scopeOf, scopesOf, type ScriptInfo } from "../../inspector/internals.ts";
import { IS_DENO, isGranted } from "../../inspector/runtime.ts";
import type { Inspector } from "../../inspector/session.ts";
import { resolveImport } from "../packages/resolve.ts";
import { isObject } from "../reflect.ts";
import { type Outline, readOutline } from "../syntax/outline.ts";
import { type Import, ScriptSyntax } from "../syntax/scripts.ts";
import type { ImportRequest } from "../syntax/uses.ts";
import { compiledScript } from "./compiled.ts";

/** A top-level variable, in the module that declares it. */
export interface ModuleVariable {
  readonly script: ScriptInfo;
  readonly local: string;
}

/** What a search of a script's text finds, without parsing it. It may find too much, but never too little. */
export interface ScriptHints {
  /** The names of function expressions. */
  readonly innerFunctions: ReadonlySet<string>;
  readonly imports: readonly { readonly specifier: string; readonly how: "import" | "require" }[];
}

/** The names that a variable may have in its script's file. Deno's compiler numbers one that hides another. */
export function namesInFile({ url }: ScriptInfo, name: string): string[] {
  const digits = /\.[cm]?js$/.test(url) ? 0 : /\d*$/.exec(name)![0].length;
  return Array.from({ length: digits + 1 }, (_, cut) => name.slice(0, name.length - cut));
}

const MAX_SYNTAX_KEPT = 16;
const IMPORT_TIMEOUT_MS = 10_000;
// One that starts its line is a declaration.
const INNER_FUNCTION = /\bfunction(?<!^(?:export )?(?:default )?(?:async )?function)[\s*]+([\p{ID_Continue}$]+)/gmu;
const IMPORT = /(from|import|require|getBuiltinModule)\s*(?:\?\.)?\(?\s*["'`]([^"'`\s]+)["'`]/g;

// A script never changes, so what one save learns spares later ones from starting the debugger.
let scriptsById = new Map<string, ScriptInfo>();
let scriptsByUrl: ReadonlyMap<string, ScriptInfo> = new Map();
const recentSyntax = new Map<string, ScriptSyntax>();
const hints = new WeakMap<ScriptInfo, ScriptHints>();
const outlines = new WeakMap<ScriptInfo, Outline | undefined>();

export class Scripts {
  /** Raised when a pass must start again, mostly because it has waited, and the program may have run on. */
  restarts = 0;
  readonly #inspector: Inspector;
  readonly #syntax = new Map(recentSyntax);
  readonly #texts = new Map<string, string>();
  readonly #resolved = new Map<string, ScriptInfo | undefined>();
  readonly #imported = new Map<string, object | Error>();
  #isListed = false;
  #urls: ReadonlyMap<string, string> | undefined;

  constructor(inspector: Inspector) {
    this.#inspector = inspector;
  }

  /** Every script that is loaded now. */
  async all(): Promise<ScriptInfo[]> {
    if (!this.#isListed) {
      // CommonJS files are reported by path.
      const all = Array.from(
        (await this.#inspector.scripts()).values(),
        (script) => isAbsolute(script.url) ? { ...script, url: pathToFileURL(script.url).href } : script,
      );
      scriptsById = new Map(all.map((script) => [script.id, script]));
      scriptsByUrl = new Map(all.map((script) => [script.url, script]));
      this.#isListed = true;
    }
    return [...scriptsById.values()];
  }

  /** The scripts of this save's functions, and all others as of the last time that they were listed. */
  async known(): Promise<ScriptInfo[]> {
    const scripts = [...scriptsById.values()];
    return scriptsByUrl.size === 0 || scripts.some(({ url }) => !scriptsByUrl.has(url)) ? await this.all() : scripts;
  }

  /** Call it after loading a module. */
  refresh(): void {
    this.#isListed = false;
    this.#resolved.clear();
  }

  /** The script that defines a function, once {@linkcode identify} has seen it. Native and bound functions have none. */
  of(internals: Internals): ScriptInfo | undefined {
    return scriptsById.get(locationOf(internals)?.scriptId ?? "");
  }

  /** ES modules and the runtime's scripts are mostly recognised without the debugger, which is slow to start. */
  async identify(values: readonly Internals[]): Promise<void> {
    for (const internals of values) {
      const id = locationOf(internals)?.scriptId;
      if (id === undefined || scriptsById.has(id)) continue;
      if (await this.#isDenos(internals)) {
        scriptsById.set(id, { id, url: "ext:deno", isModule: false });
        continue;
      }
      // Deno loads some of its own scripts on first use, which may be during this save.
      if (!this.#isListed && !this.#urls?.has(id)) this.#urls = await this.#inspector.scriptUrls();
      const url = this.#isListed ? undefined : this.#urls!.get(id);
      const isModule = scopesOf(internals).some(({ description }) => description === "Module");
      if (url && (isModule || authorOf(url) === "runtime")) scriptsById.set(id, { id, url, isModule });
      else {
        this.#isListed = false;
        await this.all();
      }
    }
  }

  /** Only the debugger lists a script that has not run. Deno's own are known by a private object that they share. */
  async #isDenos(internals: Internals): Promise<boolean> {
    const bootstrapOf = (found: Internals) => peek(scopeOf(found, "__bootstrap"), "__bootstrap");
    if (!IS_DENO || !isObject(bootstrapOf(internals))) return false;
    const [sample] = await this.#inspector.inspect([URL]);
    const url = (this.#urls ??= await this.#inspector.scriptUrls()).get(locationOf(sample!)?.scriptId ?? "");
    return authorOf(url ?? "") === "runtime" && bootstrapOf(sample!) === bootstrapOf(internals);
  }

  /** A script's text, with or without its types. Reading the file spares starting the debugger. */
  async text({ id, url, isModule }: ScriptInfo): Promise<string> {
    if (!this.#texts.has(id)) {
      // On Node, a file's imports may have been compiled to `require`.
      const file = isModule || IS_DENO ? fileText(url) : undefined;
      // A script that has been collected since it was listed has no source.
      this.#texts.set(id, file ?? await this.#inspector.source(id).catch(() => ""));
    }
    return this.#texts.get(id)!;
  }

  async hints(script: ScriptInfo): Promise<ScriptHints> {
    if (!hints.has(script)) {
      const text = await this.text(script);
      hints.set(script, {
        innerFunctions: new Set(Array.from(text.matchAll(INNER_FUNCTION), (match) => match[1]!)),
        imports: Array.from(text.matchAll(IMPORT), ([, word, specifier]) => ({
          specifier: specifier!,
          how: word === "require" ? "require" : "import",
        })),
      });
    }
    return hints.get(script)!;
  }

  /** Whether the script may have a function expression of this name. */
  async mayNameExpression(script: ScriptInfo, name: string): Promise<boolean> {
    const { innerFunctions } = await this.hints(script);
    return namesInFile(script, name).some((written) => innerFunctions.has(written)) &&
      await this.mayBeAmong("functionExpressions", script, name);
  }

  /** False only if the script's tokens rule it out. Ask before parsing the script. */
  async mayBeAmong(kind: keyof Outline, script: ScriptInfo, name: string): Promise<boolean> {
    if (!outlines.has(script)) {
      const isReadable = !/\.[jt]sx\b/.test(script.url) && !compiledScript(script);
      outlines.set(script, isReadable ? readOutline(await this.text(script)) : undefined);
    }
    const outline = outlines.get(script);
    return !outline || namesInFile(script, name).some((written) => outline[kind].has(written));
  }

  async syntax({ id, isModule }: ScriptInfo): Promise<ScriptSyntax> {
    if (!this.#syntax.has(id)) {
      // Its imports can be resolved only among listed scripts.
      await this.all();
      const syntax = new ScriptSyntax(await this.#inspector.source(id), isModule);
      this.#syntax.set(id, syntax);
      recentSyntax.set(id, syntax);
      if (recentSyntax.size > MAX_SYNTAX_KEPT) recentSyntax.delete(recentSyntax.keys().next().value!);
    }
    return this.#syntax.get(id)!;
  }

  /** What an `import()` in a script gives, or nothing if it is not found. A module that was not loaded is loaded now. */
  async importModule({ specifier, type }: ImportRequest, from: ScriptInfo): Promise<object | undefined> {
    const [url] = resolveImport(specifier, from.url);
    if (url === undefined) return undefined;
    if (!this.#imported.has(url)) {
      const module = await importWithin(IMPORT_TIMEOUT_MS, url, type).catch((error) => new Error(error?.message));
      this.#imported.set(url, module ?? new Error("it may be waiting for this save"));
      this.restarts++;
      this.refresh();
    }
    const module = this.#imported.get(url);
    if (module instanceof Error) throw module;
    return module;
  }

  /** The loaded script that an import leads to. Call {@linkcode all} first. */
  resolve(
    specifier: string,
    from: Pick<ScriptInfo, "url">,
    how: "import" | "require" = "import",
  ): ScriptInfo | undefined {
    return getOrCreate(
      this.#resolved,
      `${how} ${specifier} ${from.url}`,
      () => resolveImport(specifier, from.url, how).map((url) => scriptsByUrl.get(url)).find(Boolean),
    );
  }

  /** Follows an import, through any re-exports, to the variable behind it. */
  async declarationOf(
    { specifier, name }: Import,
    from: ScriptInfo,
    seen: Set<string> = new Set(),
  ): Promise<ModuleVariable | undefined> {
    await this.all();
    const script = this.resolve(specifier, from);
    if (!script?.isModule || authorOf(script.url) === "runtime" || seen.has(`${script.id} ${name}`)) return undefined;
    seen.add(`${script.id} ${name}`);
    const syntax = await this.syntax(script);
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
    const names = Object.getOwnPropertyNames(namespace);
    const found = [];
    for (const script of await this.all()) {
      if (!script.isModule || authorOf(script.url) === "runtime") continue;
      const text = await this.text(script);
      if (!/\bexport\s*\*/.test(text) && !names.every((key) => text.includes(key))) continue;
      const exported = await this.#exportNames(script);
      if (exported.size !== names.length || !names.every((key) => exported.has(key))) continue;
      found.push(await this.declarationOf({ specifier: script.url, name }, script));
    }
    return found;
  }

  async #exportNames(script: ScriptInfo, seen: Set<ScriptInfo> = new Set([script])): Promise<Set<string>> {
    const { exports, stars } = await this.syntax(script);
    const names = new Set(exports.keys());
    for (const specifier of stars) {
      const next = this.resolve(specifier, script);
      if (!next?.isModule || seen.has(next)) continue;
      for (const name of await this.#exportNames(next, seen.add(next))) if (name !== "default") names.add(name);
    }
    return names;
  }
}

function fileText(url: string): string | undefined {
  try {
    const path = fileURLToPath(url);
    // A file that has changed since the process started may not be what was loaded.
    const isUsable = isGranted({ name: "read", path }) && statSync(path).ctimeMs < performance.timeOrigin;
    return isUsable ? readFileSync(path, "utf8") : undefined;
  } catch {
    // It is not a file, or no longer one.
    return undefined;
  }
}
