/**
 * Rebuilds values from their entries. Each value is first created empty and then filled, so cycles need no care.
 * A step waits until the values that it uses exist, so nothing recurses however deep the values are.
 */
import { Buffer } from "node:buffer";
import type { AnyFunction, Modules } from "../../../lib/codec/serializer.ts";
import { getOrCreate } from "../../collections.ts";
import { assertSameGlobal, defineIfMissing, rememberGlobal } from "../added_globals.ts";
import { builtinModule, builtinType, follow, globalAt, registeredValue } from "../named.ts";
import type { Captures, Entry, FunctionEntry, Property, Ref, SetupStep, Value } from "../format.ts";
import { lazy } from "../lazy.ts";
import { type FunctionContext, origins, type Variable } from "../origins.ts";
import { isObject } from "../reflect.ts";
import { type LiveSlot, readEntry, writeEntry } from "../slots.ts";
import { bundleReader } from "./bundles.ts";
import {
  type Evaluated,
  Evaluator,
  exposeVariables,
  Placeholder,
  type PrivateAccess,
  privateAccessTo,
  setHome,
} from "./evaluate.ts";
import type { Imported } from "./imported.ts";
import { makeRequire } from "./require.ts";
import { applySetup } from "./setup.ts";

/** What the entries may name. */
export interface Outside {
  readonly modules: Modules;
  readonly bundles: readonly string[];
  /** The packages whose code the file holds. */
  readonly copied: ReadonlySet<string>;
  readonly imported: Imported | undefined;
  /** Those of Graphkeep's modules that the file names. */
  readonly graphkeep: ReadonlyMap<string, object>;
}

const COLLECTIONS = { Map, WeakMap, Set, WeakSet };
/** The most that one call of `getRandomValues` fills. */
const MAX_RANDOM_BYTES = 65_536;

export class Rebuild {
  readonly #entries: ReadonlyMap<string, Entry>;
  readonly #outside: Outside;
  readonly #fromBundle: ReturnType<typeof bundleReader>;
  readonly #evaluator: Evaluator;
  readonly #values = new Map<string, unknown>();
  /** `own` has the properties that a function and its prototype had before any change. */
  readonly #functions = new Map<string, Evaluated & { own: PropertyDescriptorMap[] }>();
  readonly #privateSetters = new Map<string, AnyFunction>();
  readonly #waiting = new Map<string, (() => void)[]>();
  readonly #ready: (() => void)[] = [];
  /** Branding changes a class's prototype for a moment, so classes are closed last. */
  readonly #classesToClose: object[] = [];
  /** The globals of the project's own, which are compared once they are filled. */
  readonly #addedGlobals = new Map<string, { value: unknown; isDefined: boolean }>();

  constructor(entries: ReadonlyMap<string, Entry>, outside: Outside) {
    this.#entries = entries;
    this.#outside = outside;
    this.#evaluator = new Evaluator(outside.copied);
    this.#fromBundle = bundleReader(outside.bundles);
  }

  run(reduced: readonly string[]): ReadonlyMap<string, unknown> {
    const setups: (Entry & { kind: "setup" })[] = [];
    for (const [id, entry] of this.#entries) {
      if (entry.kind === "setup") setups.push(entry);
      else if (entry.kind !== "reduced") this.#when(this.#needs(entry), () => this.#build(id, entry));
    }
    this.#drain();
    for (const setup of setups) {
      for (const step of setup.steps) this.#when(step, () => this.#setUp(step, setup.package));
      this.#defineGlobals(setup, new Map());
    }
    this.#drain();
    // Only these run saved code, so each waits until all that can be filled is.
    for (const id of reduced) {
      const entry = this.#entries.get(id);
      if (entry) this.#when(this.#needs(entry), () => this.#build(id, entry));
      this.#drain();
    }
    for (const id of this.#waiting.keys()) throw new Error(`The saved code cannot rebuild ${id}. Save the graph again`);
    this.#classesToClose.forEach(Object.preventExtensions);
    for (const [name, { value, isDefined }] of this.#addedGlobals) {
      if (isDefined) rememberGlobal(name);
      else assertSameGlobal(name, value);
    }
    return this.#values;
  }

  /** The parts of an entry that must exist before its value can. */
  #needs(entry: Entry): unknown {
    switch (entry.kind) {
      case "function":
      case "method":
      case "class":
        return [entry.this, entry.inside, entry.variables, entry.early?.map((name) => entry.captures?.[name])];
      case "namespace":
        return entry.variables;
      case "part":
      case "member":
        return [entry.of, entry.key];
      case "bound":
        return [entry.target, entry.this, entry.args];
      case "reduced":
        return [entry.rebuild, entry.args, entry.late];
      case "lazy":
        return entry.factory;
      default:
        return [entry.kind === "native" && entry.args, entry.private?.map((part) => part.class)];
    }
  }

  #build(id: string, entry: Entry): void {
    let value = this.#create(id, entry);
    for (const { class: owner } of entry.kind === "class" ? [] : entry.private ?? []) {
      value = this.#accessTo(owner).brand(value as object);
    }
    this.#values.set(id, value);
    for (const resume of this.#waiting.get(id) ?? []) resume();
    this.#waiting.delete(id);
    if (isObject(value)) this.#applyChanges(value, entry);
  }

  #create(id: string, entry: Entry): unknown {
    switch (entry.kind) {
      case "function":
      case "method":
      case "class":
        return this.#createFunction(id, entry);
      case "global":
        return globalAt(entry.path as LiveSlot[]);
      case "builtin":
        origins.builtins.add(entry.module);
        return follow(builtinModule(entry.module), entry.path as LiveSlot[], entry.module);
      case "graphkeep":
        return follow(this.#outside.graphkeep.get(entry.module), entry.path as LiveSlot[], "this release of Graphkeep");
      case "registered":
        return registeredValue(this.#outside.modules, entry);
      case "import":
      case "imported variable":
        return this.#outside.imported!.values.get(id);
      case "package":
        return this.#fromBundle(entry);
      case "data": {
        const data = Array.isArray(entry.value) ? [] : {};
        this.#fill(entry.value, (value) => {
          Object.assign(data, value);
          if (entry.frozen) Object.freeze(data);
        });
        return data;
      }
      case "object":
        return {};
      case "array":
        return new Array(entry.length);
      case "error": {
        const error = new Error();
        delete error.stack;
        return error;
      }
      case "arguments":
        return (function () {
          return arguments;
        })();
      case "Map":
      case "WeakMap":
      case "Set":
      case "WeakSet":
        return this.#createCollection(entry.kind, entry.items);
      case "promise": {
        const promise = new Promise((resolve, reject) => this.#fill(entry.value, entry.rejected ? reject : resolve));
        promise.catch(() => {});
        return promise;
      }
      case "bytes":
        return new Uint8Array(Buffer.from(entry.base64, "base64")).buffer;
      case "random bytes":
        return randomBytes(entry.length);
      case "symbol":
        return entry.registered ? Symbol.for(entry.description!) : Symbol(entry.description);
      case "native": {
        const type = builtinType(entry) as AnyFunction;
        const args = this.#decode(entry.args) as unknown[];
        return entry.method
          ? Reflect.apply(Reflect.get(type, entry.method), type, args)
          : Reflect.construct(type, args);
      }
      case "bound":
        return Function.prototype.bind.call(
          this.#decode(entry.target) as AnyFunction,
          this.#decode(entry.this),
          ...this.#decode(entry.args) as unknown[],
        );
      case "part":
        return Reflect.get(this.#decode(entry.of) as object, entry.key);
      case "member":
        return this.#functions.get(entry.of.$ref)!.own[entry.static ? 0 : 1]![this.#decode(entry.key) as string]![
          entry.part
        ];
      case "reduced": {
        const rebuild = this.#decode(entry.rebuild) as AnyFunction;
        const [args, late] = this.#decode([entry.args, entry.late ?? []]) as [unknown[], object[]];
        const value = rebuild(...args);
        origins.reductions.set(value, { rebuild, args, late });
        return value;
      }
      case "lazy":
        return lazy(this.#decode(entry.factory) as AnyFunction);
      case "require": {
        const modules = new Map<string, unknown>();
        for (const [name, value] of Object.entries(entry.modules)) this.#fill(value, (real) => modules.set(name, real));
        return makeRequire(modules, entry);
      }
      case "namespace": {
        const members = this.#variablesOf(entry);
        for (const [name, value] of Object.entries(entry.captures ?? {})) members.set(name, this.#variable(value));
        const namespace = exposeVariables(new Map([...members].sort(([a], [b]) => a < b ? -1 : 1)), false);
        origins.namespaces.set(namespace, members);
        return Object.freeze(Object.defineProperty(namespace, Symbol.toStringTag, { value: "Module" }));
      }
      case "variable":
        return Object.assign(this.#variable(entry.value), { constant: entry.constant === true });
      case "export": {
        const { module, name } = entry;
        const read = () => registeredValue(this.#outside.modules, { module, path: [name] });
        read();
        return Object.defineProperty({ constant: true, export: { module, name } }, "value", { get: read });
      }
      default:
        throw new Error(`The saved code has an entry of unknown kind ${(entry as Entry).kind}. Save the graph again`);
    }
  }

  #createFunction(id: string, entry: FunctionEntry): AnyFunction {
    const evaluated = this.#evaluator.evaluate(entry, {
      variables: this.#variablesOf(entry),
      early: new Map(entry.early?.map((name) => [name, this.#decode(entry.captures![name]!)])),
      this: entry.this === undefined ? undefined : this.#decode(entry.this),
      inside: entry.inside && { ...this.#accessTo(entry.inside), fn: this.#decode(entry.inside) as object },
    });
    const { fn, setters, context } = evaluated;
    const own = (entry.kind === "class" ? [fn, fn.prototype] : [fn]).map(Object.getOwnPropertyDescriptors);
    this.#functions.set(id, { ...evaluated, own });
    Object.values(entry.captures ?? {}).forEach((value, index) => this.#fill(value, setters[index]!));
    if (entry.home) this.#fill(entry.home, (home) => setHome(context, home as object));
    if (entry.super !== undefined) {
      this.#fill(entry.super, (parent) => Object.setPrototypeOf(context.home, parent as object));
    }
    this.#defineGlobals(entry, context.globals);
    return fn;
  }

  #defineGlobals(
    entry: Pick<FunctionEntry, "globals" | "ownGlobals" | "package">,
    loaded: FunctionContext["globals"],
  ): void {
    for (const [name, saved] of Object.entries(entry.globals ?? {})) {
      this.#fill(saved, (value) => {
        const isDefined = defineIfMissing(name, value);
        loaded.set(name, { value, isDefined });
        if (!entry.package && !this.#isPackages(saved)) this.#addedGlobals.set(name, { value, isDefined });
        if (isDefined || !entry.ownGlobals?.includes(name)) return;
        throw new Error(
          `${entry.package} keeps what it knows of the saved classes in the global ${name}, and this process has its own. ` +
            "Load the file in a process of its own, or export those classes from a module in `modules`",
        );
      });
    }
  }

  #isPackages(saved: Value): boolean {
    const entry = isObject(saved) && "$ref" in saved ? this.#entries.get(saved.$ref as string) : undefined;
    return entry !== undefined && (entry.kind === "import" || "package" in entry);
  }

  #createCollection(kind: keyof typeof COLLECTIONS, items: Value[]): object {
    const collection = Reflect.construct(COLLECTIONS[kind], []);
    const isWeak = kind.startsWith("Weak");
    const add = (item: unknown) => {
      const [key, value] = kind.endsWith("Map") ? item as unknown[] : [item];
      // A reducer may have made the entry already.
      if (!isWeak || !readEntry(collection, key)) writeEntry(collection, key, value);
    };
    // A weak collection has no order, so no entry has to wait for another.
    if (isWeak) { for (const item of items) this.#fill(item, add); }
    else this.#fill(items, (all) => (all as unknown[]).forEach(add));
    return collection;
  }

  #accessTo({ $ref: id }: Ref): PrivateAccess {
    const evaluated = this.#functions.get(id);
    if (!evaluated) return this.#outside.imported!.classes.get(id)!;
    return privateAccessTo(evaluated, this.#entries.get(id)!.prototype !== undefined);
  }

  #setPrivate(owner: Ref, object: object, [name, value]: [string, unknown]): void {
    const compile = () =>
      this.#accessTo(owner).evaluate(`(object, value) => { object.${name} = value; }`) as AnyFunction;
    getOrCreate(this.#privateSetters, `${owner.$ref} ${name}`, compile)(object, value);
  }

  #setUp(step: SetupStep, id: string): void {
    applySetup(step, {
      decode: (value) => this.#decode(value),
      descriptor: step.now && this.#descriptor(step.now),
      accessTo: (owner) => this.#accessTo(owner),
      isRegistered: this.#outside.imported!.registered.has(id),
      package: id,
    });
  }

  #variable(value: Value): Variable {
    const variable: Variable = { value: Placeholder };
    this.#fill(value, (real) => variable.value = real);
    return variable;
  }

  #variablesOf({ variables = {} }: Captures): Map<string, Variable> {
    return new Map(Object.entries(variables).map(([name, ref]) => [name, this.#decode(ref) as Variable]));
  }

  #applyChanges(object: object, entry: Entry): void {
    const { prototype, without = [], properties = [], inextensible } = entry;
    for (const { class: owner, fields } of entry.private ?? []) {
      for (const [name, value] of Object.entries(fields)) {
        this.#fill(value, (real) => this.#setPrivate(owner, object, [name, real]));
      }
    }
    if (prototype === undefined && without.length + properties.length === 0 && !inextensible) return;
    this.#when([prototype, without, properties], () => {
      if (prototype !== undefined) Object.setPrototypeOf(object, this.#decode(prototype) as object | null);
      for (const key of without) Reflect.deleteProperty(object, this.#decode(key) as PropertyKey);
      for (const property of properties) {
        Object.defineProperty(object, this.#decode(property.key) as PropertyKey, this.#descriptor(property));
      }
      if (inextensible) entry.kind === "class" ? this.#classesToClose.push(object) : Object.preventExtensions(object);
    });
  }

  #descriptor({ value, get, set, not = [] }: Omit<Property, "key">): PropertyDescriptor {
    const flags = { enumerable: !not.includes("enumerable"), configurable: !not.includes("configurable") };
    if (value !== undefined) return { ...flags, value: this.#decode(value), writable: !not.includes("writable") };
    return { ...flags, get: get && this.#decode(get), set: set && this.#decode(set) } as PropertyDescriptor;
  }

  #fill(value: Value, use: (decoded: unknown) => unknown): void {
    this.#when(value, () => use(this.#decode(value)));
  }

  /** Queues `step` once every entry that `parts` refers to has its value. */
  #when(parts: unknown, step: () => void): void {
    let missing = 0;
    const resume = () => --missing === 0 && this.#ready.push(step);
    const scan = (part: unknown): void => {
      if (!isObject(part)) return;
      const id = (part as Partial<Ref>).$ref;
      if (typeof id !== "string") return (Array.isArray(part) ? part : Object.values(part)).forEach(scan);
      if (this.#values.has(id)) return;
      missing++;
      getOrCreate(this.#waiting, id, () => []).push(resume);
    };
    scan(parts);
    if (missing === 0) this.#ready.push(step);
  }

  #drain(): void {
    for (const step of this.#ready) step();
    this.#ready.length = 0;
  }

  #decode(value: Value): unknown {
    if (!isObject(value)) return value;
    if (Array.isArray(value)) return value.map((item) => this.#decode(item));
    if ("$ref" in value) return this.#values.get(value.$ref as string);
    if ("$js" in value) return primitiveOf(value.$js as string);
    const object: Record<string, unknown> = {};
    for (const key of Object.keys(value)) object[key] = this.#decode(value[key]!);
    return object;
  }
}

function randomBytes(length: number): ArrayBuffer {
  const bytes = new Uint8Array(length);
  for (let at = 0; at < length; at += MAX_RANDOM_BYTES) {
    crypto.getRandomValues(bytes.subarray(at, at + MAX_RANDOM_BYTES));
  }
  origins.randomBytes.add(bytes.buffer);
  return bytes.buffer;
}

function primitiveOf(text: string): unknown {
  if (text === "undefined") return undefined;
  return text.endsWith("n") ? BigInt(text.slice(0, -1)) : Number(text);
}
