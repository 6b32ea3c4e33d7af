/**
 * Shows what Node has compiled as its author wrote it. tsx renames variables, and in a CommonJS project it turns a
 * module into a function, its exports into getters and its imports into properties.
 */
import { Buffer } from "node:buffer";
import { SourceMap } from "node:module";
import { getOrCreate } from "../../collections.ts";
import { authorOf } from "../../inspector/authors.ts";
import { type Internals, peek, type Scope, scopeOf, scopesOf, type ScriptInfo } from "../../inspector/internals.ts";
import type { Inspector } from "../../inspector/session.ts";
import { isFunction, isObject, textOf } from "../reflect.ts";
import { restore, type Restored } from "../syntax/esbuild.ts";
import { formatSource } from "../syntax/format.ts";
import type { Program } from "./program.ts";
import type { ModuleVariable } from "./scripts.ts";

const TYPESCRIPT = /\.(?:[cm]?ts|[jt]sx)(?:\?|$)/;
const TSX_COMMONJS = /^__filename=".*";\(\(\)=>\{/;
const INLINE_MAP = /\/\/# sourceMappingURL=data:application\/json;base64,(\S+)\s*$/;
const EXPORT_GETTER = /^\(\)=>([\w$]+)(?:\.([\w$]+)|\[(key)\])?$/;

// A script never changes.
const compiledScripts = new Map<string, CompiledScript | undefined>();
const restoredFunctions = new WeakMap<object, Restored>();

/** The script, if Node compiled it. It is known once one of its functions has been inspected. */
export function compiledScript(script: ScriptInfo | undefined): CompiledScript | undefined {
  return script && compiledScripts.get(script.id);
}

/** Whether the script is an ES module, or was one before tsx compiled it. */
export function isInModule(script: ScriptInfo): boolean {
  return script.isModule || compiledScript(script)?.isCommonJs === true;
}

export function restoredOf(fn: object): Restored | undefined {
  return restoredFunctions.get(fn);
}

/** What the author calls one of a function's outside variables. */
export function authorsName(fn: object, name: string): string {
  return restoredOf(fn)?.names.get(name) ?? name;
}

/** Restores a function's text, and gives it the scopes that it would have in an ES module. */
export async function decompile(
  inspector: Inspector,
  script: ScriptInfo,
  fn: object,
  internals: Internals,
): Promise<void> {
  if (!compiledScripts.has(script.id)) {
    const isTypeScript = TYPESCRIPT.test(script.url);
    const mayBeCompiled = script.url.startsWith("file:") && (isTypeScript || !script.isModule);
    const source = mayBeCompiled ? await inspector.source(script.id) : "";
    compiledScripts.set(script.id, isTypeScript || TSX_COMMONJS.test(source) ? new CompiledScript(source) : undefined);
  }
  const compiled = compiledScripts.get(script.id);
  const restored = authorOf(script.url) === "project" ? compiled?.restore(textOf(fn)) : undefined;
  if (restored) restoredFunctions.set(fn, restored);
  if (compiled?.isCommonJs) internals.slots.set("[[Scopes]]", compiled.moduleScopes(internals, restored));
}

export class CompiledScript {
  readonly isCommonJs: boolean;
  /** The module and the export behind each import that a restored function names. */
  readonly imports: Map<string, readonly [module: object, member: string]> = new Map();
  readonly #source: string;
  readonly #restored = new Map<string, Restored | undefined>();
  readonly #formatted = new Map<string, string>();
  #map: SourceMap | undefined;

  constructor(source: string) {
    this.#source = source;
    this.isCommonJs = TSX_COMMONJS.test(source);
  }

  /** Type stripping needs no source map, as it moves nothing. */
  get #isMinified(): boolean {
    return INLINE_MAP.test(this.#source.slice(this.#source.lastIndexOf("//# ")));
  }

  restore(text: string): Restored | undefined {
    return getOrCreate(this.#restored, text, () => {
      const start = this.#source.indexOf(text);
      return start < 0 || !this.#isMinified ? undefined : restore(text, {
        nameAt: (offset) => this.#nameAt(start + offset),
        isImport: (name) =>
          this.isCommonJs && name.startsWith("import_") &&
          ["require(", "__toESM(require("].some((call) => this.#source.includes(`var ${name}=${call}`)),
      });
    });
  }

  format(source: string, kind: string): string {
    return getOrCreate(this.#formatted, source, () => formatSource(source, kind, this.#isMinified));
  }

  moduleScopes(internals: Internals, restored: Restored | undefined): Scope[] {
    const object = {};
    for (const [name, { variable, member }] of restored?.imports ?? []) {
      const module = Object(peek(scopeOf(internals, variable), variable));
      this.imports.set(name, [module, member]);
      Object.defineProperty(object, name, { get: () => module[member] });
    }
    // A module that exports anything has this helper.
    const own = scopesOf(internals).map((scope) =>
      Object.hasOwn(scope.object, "__defProp") ? { ...scope, description: "Module" } : scope
    );
    return restored?.imports.size ? [{ description: "Module", object }, ...own] : own;
  }

  #nameAt(offset: number): string | undefined {
    this.#map ??= new SourceMap(JSON.parse(Buffer.from(INLINE_MAP.exec(this.#source)![1]!, "base64").toString()));
    const lines = this.#source.slice(0, offset).split(/\r\n?|[\n\u2028\u2029]/);
    const [line, column] = [lines.length - 1, lines.at(-1)!.length];
    const entry: { generatedLine?: number; generatedColumn?: number; name?: string } = this.#map.findEntry(
      line,
      column,
    );
    return entry.generatedLine === line && entry.generatedColumn === column ? entry.name : undefined;
  }
}

/** The variable behind an export of a module that tsx compiled. It follows the getters, through any re-exports. */
export async function exportedVariable(
  program: Program,
  module: unknown,
  member: string,
): Promise<ModuleVariable | undefined> {
  const getter = isObject(module) ? Object.getOwnPropertyDescriptor(module, member)?.get : undefined;
  const [, local, property, key] = isFunction(getter) && EXPORT_GETTER.exec(textOf(getter)) || [];
  if (local === undefined) return undefined;
  const internals = await program.internals(getter!);
  const valueOf = (name: string) => peek(scopeOf(internals, name), name);
  return property === undefined && key === undefined
    ? { script: program.scripts.of(internals)!, local }
    : await exportedVariable(program, valueOf(local), property ?? String(valueOf(key!)));
}

/** The variable that a top-level name in such a module is. */
export async function variableNamed(
  program: Program,
  script: ScriptInfo,
  name: string,
): Promise<ModuleVariable | undefined> {
  const imported = compiledScript(script)!.imports.get(name);
  return imported ? await exportedVariable(program, ...imported) : { script, local: name };
}
