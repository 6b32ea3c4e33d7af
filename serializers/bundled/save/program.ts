/** The running program as one save sees it. Everything is looked up once, and only when asked for. */
import { getOrCreate } from "../../collections.ts";
import { type Author, authorOf } from "../../inspector/authors.ts";
import { BatchInspector } from "../../inspector/batches.ts";
import { Heap } from "../../inspector/heap.ts";
import { type Internals, locationOf, type ScriptInfo } from "../../inspector/internals.ts";
import { IS_DENO } from "../../inspector/runtime.ts";
import type { Inspector } from "../../inspector/session.ts";
import { textOf } from "../reflect.ts";
import { type Effect, readEffects } from "../syntax/effects.ts";
import { withoutImportInterop } from "../syntax/esbuild.ts";
import { type FunctionSyntax, readFunction, SHARED } from "../syntax/functions.ts";
import type { ScriptSyntax } from "../syntax/scripts.ts";
import type { Place } from "../syntax/tree.ts";
import { decompile, restoredOf } from "./compiled.ts";
import { Scripts } from "./scripts.ts";

const MAX_SYNTAX_KEPT = 100;

const recentSyntax = new Map<string, FunctionSyntax>();
const scriptUrls = new WeakMap<object, string>();

export class Program {
  readonly inspector: Inspector;
  readonly scripts: Scripts;
  readonly #syntax = new Map(recentSyntax);
  readonly #effects = new Map<string, ReadonlyMap<string, readonly Effect[]>>();
  #internals = new Map<object, Internals>();
  #batches: BatchInspector;
  #heap: Promise<Heap> | undefined;
  /** Set while a pass is under way. */
  #pass: { wantsHeap: boolean } | undefined;

  constructor(inspector: Inspector) {
    this.inspector = inspector;
    this.scripts = new Scripts(inspector);
    this.#batches = new BatchInspector(inspector, () => this.heap());
  }

  /** Drops all that was read of live values, because the program may have changed them since. The heap's snapshot
   * stays, as it is used only for what cannot change. */
  forgetValues(): void {
    this.#internals = new Map();
    this.#batches = new BatchInspector(this.inspector, () => this.heap());
  }

  /** Inspects many values together, which is far quicker than one by one. */
  async inspect(values: readonly object[]): Promise<Internals[]> {
    const known = this.#internals;
    const missing = values.filter((value) => !known.has(value));
    if (missing.length > 0) {
      const found = await this.#batches.inspect(missing);
      found.forEach((internals, index) => known.set(missing[index]!, internals));
      await this.scripts.identify(found);
      for (const [index, internals] of IS_DENO ? [] : found.entries()) {
        const script = this.scripts.of(internals);
        if (script) await decompile(this.inspector, script, missing[index]!, internals);
      }
    }
    return values.map((value) => known.get(value)!);
  }

  async internals(value: object): Promise<Internals> {
    return this.#internals.get(value) ?? (await this.inspect([value]))[0]!;
  }

  /** The script that defines a function. Native and bound functions have none. */
  async scriptOf(fn: object): Promise<ScriptInfo | undefined> {
    return this.scripts.of(await this.internals(fn));
  }

  /** The URL of each function's script. It is remembered, as the same registered functions come with every save. */
  async urlsOf(functions: readonly object[]): Promise<string[]> {
    const unknown = functions.filter((fn) => !scriptUrls.has(fn));
    (await this.inspect(unknown)).forEach((found, index) =>
      scriptUrls.set(unknown[index]!, this.scripts.of(found)?.url ?? "node:")
    );
    return functions.map((fn) => scriptUrls.get(fn)!);
  }

  async authorOf(fn: object): Promise<Author> {
    return authorOf((await this.urlsOf([fn]))[0]!);
  }

  /** A function's text, without what tsx has added. Inspect the function first. */
  textOf(fn: object): string {
    return restoredOf(fn)?.text ?? withoutImportInterop(textOf(fn));
  }

  syntaxOf(fn: object): FunctionSyntax {
    return getOrCreate(this.#syntax, this.textOf(fn), (text) => {
      const syntax = readFunction(text);
      recentSyntax.set(text, syntax);
      if (recentSyntax.size > MAX_SYNTAX_KEPT) recentSyntax.delete(recentSyntax.keys().next().value!);
      return syntax;
    });
  }

  /** What a function may do to one of its outside variables, or to `this`. */
  effectsOn(fn: object, name: string): readonly Effect[] {
    if (name !== "this" && !this.syntaxOf(fn).uses.has(name)) return [];
    return getOrCreate(this.#effects, this.textOf(fn).replaceAll(SHARED, ""), readEffects).get(name) ?? [];
  }

  /** A function's script, and its place there. It parses the whole script. */
  async locate(fn: object): Promise<{ script: ScriptInfo; syntax: ScriptSyntax; place: Place }> {
    const internals = await this.internals(fn);
    const script = this.scripts.of(internals)!;
    const syntax = await this.scripts.syntax(script);
    return { script, syntax, place: syntax.place(textOf(fn), locationOf(internals)!) };
  }

  get hasHeap(): boolean {
    return this.#heap !== undefined;
  }

  /** A snapshot of the heap. It is slow, so ask only when nothing else can tell. */
  heap(): Promise<Heap> {
    if (this.#heap) return this.#heap;
    this.scripts.restarts++;
    if (this.#pass) {
      this.#pass.wantsHeap = true;
      throw new Error("The pass must wait for a snapshot");
    }
    // The copies of scopes would be most of the snapshot.
    this.forgetValues();
    return this.#heap = Heap.take(this.inspector);
  }

  /**
   * Runs a pass, or ends it with no result where it first needs a snapshot. It would have to start again anyway, and
   * all that it has found would swell the snapshot.
   */
  async attempt<T>(run: () => Promise<T>): Promise<T | undefined> {
    const pass = this.#pass = { wantsHeap: false };
    try {
      const result = await run();
      if (!pass.wantsHeap) return result;
    } catch (error) {
      if (!pass.wantsHeap) throw error;
    } finally {
      this.#pass = undefined;
    }
    await this.heap();
    return undefined;
  }
}
