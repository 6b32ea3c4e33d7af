/**
 * Rebuilds values from their entries. Each value is first created empty and then filled, so cycles need no care.
 * A step waits until the values that it uses exist, so nothing recurses however deep the values are.
 */
import { Buffer } from "node:buffer";
import type { AnyFunction, LoadContext, StoredBatch } from "../../lib/codec/serializer.ts";
import { brand, type Evaluated, Evaluator, exposeVariables, Placeholder, setPrivate } from "./evaluate.ts";
import {
  type Captures,
  type Entry,
  FORMAT_VERSION,
  type FunctionEntry,
  isObject,
  type Property,
  type Ref,
  type RootEntry,
  type Shared,
  type Value,
} from "./format.ts";
import { defineIfMissing, globalAt, NameResolver } from "./named.ts";
import { origins, type Variable } from "./origins.ts";

const COLLECTIONS = { Map, WeakMap, Set, WeakSet };

export function load(batch: StoredBatch, context: LoadContext): unknown[] {
  const shared = (batch.shared ?? {}) as unknown as Shared;
  if (shared.version !== FORMAT_VERSION) {
    throw new Error(
      `The saved code has format version ${shared.version}, and this release reads version ${FORMAT_VERSION}. ` +
        "Upgrade Graphkeep to open it",
    );
  }
  const entries = new Map<string, Entry>(Object.entries(shared.entries ?? {}));
  for (const line of shared.packed?.split("\n") ?? []) entries.set(...JSON.parse(line) as [string, Entry]);
  const ids = (batch.values as unknown as RootEntry[]).map((root, index) => {
    if (typeof root?.id !== "string") throw new Error("The saved code has no id. Save the graph again");
    // A setting that was copied and then edited is a value of its own.
    const known = entries.get(root.id);
    const id = known && JSON.stringify(known) !== JSON.stringify(root) ? `${root.id} ${index}` : root.id;
    entries.set(id, root);
    return id;
  });
  const values = new Rebuild(entries, new NameResolver(context.modules, shared.bundles ?? [])).run(shared.rebuild);
  return ids.map((id) => values.get(id));
}

class Rebuild {
  readonly #entries: ReadonlyMap<string, Entry>;
  readonly #names: NameResolver;
  readonly #evaluator = new Evaluator();
  readonly #values = new Map<string, unknown>();
  readonly #functions = new Map<string, Evaluated & { own: PropertyDescriptorMap[] }>();
  readonly #waiting = new Map<string, (() => void)[]>();
  readonly #ready: (() => void)[] = [];
  /** Branding changes a class's prototype for a moment, so classes are closed last. */
  readonly #classesToClose: object[] = [];

  constructor(entries: ReadonlyMap<string, Entry>, names: NameResolver) {
    this.#entries = entries;
    this.#names = names;
  }

  run(reduced: readonly string[] = []): ReadonlyMap<string, unknown> {
    for (const [id, entry] of this.#entries) {
      if (entry.kind !== "reduced") this.#when(this.#needs(entry), () => this.#build(id, entry));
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
      default:
        return [entry.kind === "native" && entry.args, entry.private?.map((part) => part.class)];
    }
  }

  #build(id: string, entry: Entry): void {
    let value = this.#create(id, entry);
    for (const { class: owner } of entry.kind === "class" ? [] : entry.private ?? []) {
      const evaluated = this.#functions.get(owner.$ref)!;
      value = brand(evaluated, this.#entries.get(owner.$ref)!.prototype === undefined ? undefined : value as object);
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
      case "builtin":
      case "registered":
      case "package":
        return this.#names.resolve(entry);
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
      case "WeakSet": {
        // A subclass may override `set` or `add`, and that must not run.
        const { set, add } = COLLECTIONS[entry.kind].prototype as { set?: AnyFunction; add?: AnyFunction };
        const collection = Reflect.construct(COLLECTIONS[entry.kind], []);
        this.#fill(entry.items, (items) => {
          for (const item of items as unknown[][]) set ? set.apply(collection, item) : add!.call(collection, item);
        });
        return collection;
      }
      case "promise": {
        const promise = new Promise((resolve, reject) => this.#fill(entry.value, entry.rejected ? reject : resolve));
        promise.catch(() => {});
        return promise;
      }
      case "bytes":
        return new Uint8Array(Buffer.from(entry.base64, "base64")).buffer;
      case "symbol":
        return entry.registered ? Symbol.for(entry.description!) : Symbol(entry.description);
      case "native": {
        const type = globalAt(entry.type.split(".")) as AnyFunction;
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
        const read = () => this.#names.resolve({ kind: "registered", module, path: [name] });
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
      inside: entry.inside && this.#functions.get(entry.inside.$ref),
    });
    const { fn, setters, home } = evaluated;
    const own = (entry.kind === "class" ? [fn, fn.prototype] : [fn]).map(Object.getOwnPropertyDescriptors);
    this.#functions.set(id, { ...evaluated, own });
    Object.values(entry.captures ?? {}).forEach((value, index) => this.#fill(value, setters[index]!));
    if (entry.super !== undefined) this.#fill(entry.super, (parent) => Object.setPrototypeOf(home, parent as object));
    for (const [name, value] of Object.entries(entry.globals ?? {})) {
      this.#fill(value, (global) => defineIfMissing(name, global));
    }
    return fn;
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
        this.#fill(value, (real) => setPrivate(this.#functions.get(owner.$ref)!, object, [name, real]));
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

  #descriptor({ value, get, set, not = [] }: Property): PropertyDescriptor {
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
      if (!this.#waiting.get(id)?.push(resume)) this.#waiting.set(id, [resume]);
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

function primitiveOf(text: string): unknown {
  if (text === "undefined") return undefined;
  return text.endsWith("n") ? BigInt(text.slice(0, -1)) : Number(text);
}
