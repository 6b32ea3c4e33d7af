/** Imports the packages that a file names, and finds in them what its entries need. */
import { createRequire } from "node:module";
import process from "node:process";
import { fileURLToPath, pathToFileURL } from "node:url";
import { messageOf } from "../../../lib/base/issues.ts";
import type { LoadContext } from "../../../lib/codec/serializer.ts";
import { locationOf } from "../../inspector/internals.ts";
import { IS_DENO, isGranted } from "../../inspector/runtime.ts";
import type { Inspector } from "../../inspector/session.ts";
import { missingError, registeredValue } from "../named.ts";
import { type Entry, GLOBALS_MODULE, type ImportOptions, type Ref, type Slot } from "../format.ts";
import { origins, type Variable } from "../origins.ts";
import { openClass } from "../packages/private_fields.ts";
import { packageAt, parseId, resolveImport } from "../packages/resolve.ts";
import { isFunction, membersOf } from "../reflect.ts";
import { isHidden, type LiveSlot, readSlot } from "../slots.ts";
import type { PrivateAccess } from "./evaluate.ts";

/** What was found in the imported packages, by the id of the entry that needs it. */
export interface Imported {
  readonly values: ReadonlyMap<string, unknown>;
  readonly classes: ReadonlyMap<string, PrivateAccess>;
  /** The packages that came from `modules`, as `name@version`. */
  readonly registered: ReadonlySet<string>;
}

/** Calls `use` with what the entries need. It is valid only during that call. */
export async function withImported<T>(
  imports: Readonly<Record<string, ImportOptions>>,
  { entries, context }: { entries: ReadonlyMap<string, Entry>; context: LoadContext },
  use: (imported: Imported) => T,
): Promise<T> {
  const importer = new Importer(entries, context);
  try {
    for (const [id, options] of Object.entries(imports)) await importer.importModule(id, options);
    for (const [id, entry] of entries) {
      await importer.valueOf({ $ref: id });
      for (const part of entry.private ?? []) await importer.open(part.class, Object.keys(part.fields));
    }
    for (const owner of [...entries.values()].flatMap(classesEnteredBy)) await importer.open(owner, []);
    return use(importer);
  } finally {
    importer.close();
  }
}

/** The classes whose private names an entry uses, without making an instance. */
function classesEnteredBy(entry: Entry): Ref[] {
  if (entry.kind === "setup") return entry.steps.flatMap(({ at }) => at && "class" in at ? [at.class] : []);
  return "inside" in entry && entry.inside ? [entry.inside] : [];
}

/** The rule of npm's `^`: no older, and the same up to the first part that is not zero. */
function isCompatible(found: string, saved: string): boolean {
  if (found === saved || found.includes("-") || saved.includes("-")) return found === saved;
  const [have, want] = [found, saved].map((version) => version.split(".").map(Number)) as [number[], number[]];
  const differs = want.findIndex((part, index) => part !== have[index]);
  return differs > want.findIndex((part) => part !== 0) && have[differs]! > want[differs]!;
}

class Importer implements Imported {
  readonly values = new Map<string, unknown>();
  readonly classes = new Map<string, PrivateAccess>();
  readonly registered = new Set<string>();
  readonly #entries: ReadonlyMap<string, Entry>;
  readonly #context: LoadContext;
  readonly #modules = new Map<string, object>([[GLOBALS_MODULE, globalThis]]);
  #inspector: Inspector | undefined;

  constructor(entries: ReadonlyMap<string, Entry>, context: LoadContext) {
    this.#entries = entries;
    this.#context = context;
  }

  close(): void {
    this.#inspector?.close();
  }

  async importModule(id: string, options: ImportOptions): Promise<void> {
    const { name, version, subpath } = parseId(id);
    const { modules } = this.#context;
    const fits = (found: string) => options.exact ? found === version : isCompatible(found, version);
    const needs = `The saved code needs ${name} ${version}${options.exact ? " exactly" : " or a compatible version"}`;

    const label = [options.registered, name + subpath, `npm:${name}${subpath}`, `npm:${id}`]
      .find((key) => key !== undefined && Object.hasOwn(modules, key));
    if (label !== undefined) {
      const found = await this.#versionOf(modules[label]!, name);
      if (found !== undefined && !fits(found)) throw new Error(`${needs}, and \`modules\` has ${found}`);
      this.registered.add(`${name}@${version}`);
      this.#modules.set(id, modules[label]!);
      return;
    }

    const how = options.require ? "require" : "import";
    const from = this.#context.base?.protocol === "file:" ? this.#context.base.href : workingFolder();
    let [other, failure] = ["", ""];
    // Deno can fetch the very version, where the program has none or another.
    for (const specifier of [name + subpath, ...IS_DENO && !options.local ? [`npm:${id}`] : []]) {
      try {
        // Deno knows a package's files only once it has imported it.
        if (resolveImport(specifier, from)[0]?.startsWith("npm:")) await import(specifier);
        for (const url of resolveImport(specifier, from, how)) {
          const found = packageAt(url);
          if (found?.name !== name) continue;
          other = `, and ${found.version} is installed`;
          if (!fits(found.version)) continue;
          this.#modules.set(
            id,
            options.require ? { default: createRequire(url)(fileURLToPath(url)) } : await import(url),
          );
          origins.imports.set(id, { id, url, how });
          return;
        }
      } catch (error) {
        failure = ` (${messageOf(error).split("\n")[0]})`;
      }
    }
    throw new Error(`${needs}${other || ", which is not installed"}${failure}. Install it, or pass it in \`modules\``);
  }

  async valueOf({ $ref: id }: Ref): Promise<unknown> {
    if (!this.values.has(id)) {
      const entry = this.#entries.get(id);
      if (entry?.kind === "import") this.values.set(id, await this.#follow(entry.module, entry.path));
      else if (entry?.kind === "registered") this.values.set(id, registeredValue(this.#context.modules, entry));
      else if (entry?.kind === "imported variable") this.values.set(id, await this.#variable(entry.of, entry.name));
    }
    return this.values.get(id);
  }

  async open(owner: Ref, fields: readonly string[]): Promise<void> {
    const entry = this.#entries.get(owner.$ref);
    if ((entry?.kind !== "import" && entry?.kind !== "registered") || this.classes.has(owner.$ref)) return;
    const access = await openClass(await this.valueOf(owner) as object, fields, await this.#inspect(entry.module));
    if (!access) throw new Error(`The saved code cannot make an object of ${entry.module}. Save the graph again`);
    this.classes.set(owner.$ref, access);
  }

  async #follow(module: string, path: readonly Slot[]): Promise<unknown> {
    let value: unknown = this.#modules.get(module);
    // A CommonJS package may be registered as its exports, rather than as a namespace around them.
    const slots = path[0] === "default" && !("default" in Object(value)) ? path.slice(1) : path;
    for (const [index, slot] of slots.entries()) {
      const key = typeof slot === "object" && "entry" in slot && typeof slot.entry === "object"
        ? slot.entry
        : undefined;
      const live = (key ? { entry: await this.valueOf(key) } : slot) as LiveSlot;
      const [internals] = isHidden(slot) ? await (await this.#inspect(module)).inspect([value as object]) : [];
      value = readSlot(value, live, internals);
      if (value === undefined) throw missingError(slots.slice(0, index + 1) as LiveSlot[], module);
    }
    return value;
  }

  /** Saving chose a function that can see the variable, and that changes nothing else when called with no arguments. */
  async #variable(of: Ref, name: string): Promise<Variable> {
    const { module } = this.#entries.get(of.$ref) as Entry & { kind: "import" };
    const seenBy = await this.valueOf(of) as () => unknown;
    const enter = await (await this.#inspect(module)).watch(seenBy);
    const code = `({ get value() { return ${name}; }, set value($value) { ${name} = $value; } })`;
    const found = enter(seenBy, (evaluate) => {
      const variable = evaluate(code) as Variable;
      return { variable, before: variable.value };
    });
    if (!found) throw missingError([name], module);
    if (!Object.is(found.variable.value, found.before)) found.variable.value = found.before;
    return Object.assign(found.variable, { seenBy });
  }

  /** Without the inspector nothing tells which version a module is. */
  async #versionOf(module: object, name: string): Promise<string | undefined> {
    if (!isGranted({ name: "sys" })) return undefined;
    const inspector = await this.#inspect(name);
    const members = [module, ...membersOf(module).map(([, value]) => value)];
    const functions = members.flatMap((value) => [value, ...membersOf(value).map(([, member]) => member)]).filter(
      isFunction,
    );
    const scripts = await inspector.scripts();
    for (const fn of functions) {
      const url = scripts.get(locationOf((await inspector.inspect([fn]))[0]!)?.scriptId ?? "")?.url;
      const found = url === undefined ? undefined : packageAt(url);
      if (found?.name === name) return found.version;
    }
    return undefined;
  }

  async #inspect(module: string): Promise<Inspector> {
    if (!isGranted({ name: "sys" })) {
      throw new Error(`The saved code needs parts of ${module} that it does not export. Run with --allow-sys`);
    }
    return this.#inspector ??= new (await import("../../inspector/session.ts")).Inspector();
  }
}

/** A file in the working folder, from which packages are looked up. Naming the folder may need a permission. */
function workingFolder(): string {
  return isGranted({ name: "read", path: "." }) ? pathToFileURL(`${process.cwd()}/_`).href : "";
}
