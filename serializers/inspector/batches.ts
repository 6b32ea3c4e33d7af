/**
 * Inspects any number of values. V8 copies all the variables around each function that it shows, so thousands of
 * functions in one large scope would take quadratic time and memory.
 */
import { types } from "node:util";
import { getOrCreate } from "../collections.ts";
import type { Heap } from "./heap.ts";
import { type Internals, locationOf, type Scope, scopesOf } from "./internals.ts";
import type { Inspector } from "./session.ts";

const BATCH_SIZE = 100;
const LARGE_SCOPE = 500;
/** Copying this many variables takes about as long as a snapshot of a small heap. */
const MAX_VARIABLES_COPIED = 1_000_000;

export class BatchInspector {
  readonly #inspector: Inspector;
  readonly #heap: () => Promise<Heap>;
  /** One copy of each module's variables serves all of its functions. */
  readonly #modules = new Map<string, Scope>();
  /** One inspected function for each script and innermost scope. */
  readonly #neighbours = new Map<string, Internals>();
  #copied = 0;

  constructor(inspector: Inspector, heap: () => Promise<Heap>) {
    this.#inspector = inspector;
    this.#heap = heap;
  }

  async inspect(values: readonly object[]): Promise<Internals[]> {
    const all: Internals[] = [];
    for (let start = 0; start < values.length; start += BATCH_SIZE) {
      const batch = values.slice(start, start + BATCH_SIZE);
      const before = this.#copied;
      all.push(...await (before > MAX_VARIABLES_COPIED ? this.#byNeighbour(batch) : this.#directly(batch)));
      // If the rest will pass the limit anyway, copying up to it would be wasted.
      const expected = this.#copied + (this.#copied - before) * (values.length - all.length) / batch.length;
      if (expected > MAX_VARIABLES_COPIED) this.#copied = expected;
    }
    return all;
  }

  async #directly(values: readonly object[]): Promise<Internals[]> {
    const found = await this.#inspector.inspect(values);
    // Counting is as slow as copying, so one function stands for the rest.
    const sample = found.flatMap((internals) => locationOf(internals) ? [scopesOf(internals)] : []).at(-1) ?? [];
    const size = sample.slice(0, -1).reduce((sum, { object }) => sum + Object.getOwnPropertyNames(object).length, 0);
    if (size >= LARGE_SCOPE) this.#copied += size * values.length;
    for (const internals of found.filter(locationOf)) {
      const { scriptId } = locationOf(internals)!;
      const once = (scope: Scope) =>
        scope.description === "Module" ? getOrCreate(this.#modules, scriptId, () => scope) : scope;
      internals.slots.set("[[Scopes]]", scopesOf(internals).map(once));
    }
    return found;
  }

  /** Functions that were made in one scope see the same variables, so only the first of them is inspected. */
  async #byNeighbour(values: readonly object[]): Promise<Internals[]> {
    const definitions = await (await this.#heap()).definitions(values);
    const firsts = new Map<string | object, object>();
    const keys = values.map((value, index) => {
      const definition = isPlainFunction(value) ? definitions[index] : undefined;
      const key = definition && `${definition.location.scriptId} ${definition.scope}`;
      if (key === undefined || !this.#neighbours.has(key)) getOrCreate(firsts, key ?? value, () => value);
      return key;
    });
    const found = await this.#directly([...firsts.values()]);
    const byKey = new Map([...firsts.keys()].map((key, index) => [key, found[index]!]));
    return keys.map((key, index) => {
      if (key === undefined) return byKey.get(values[index]!)!;
      const neighbour = getOrCreate(this.#neighbours, key, () => byKey.get(key)!);
      return {
        ...neighbour,
        slots: new Map(neighbour.slots).set("[[FunctionLocation]]", definitions[index]!.location),
      };
    });
  }
}

/** A class may have private fields of its own. */
function isPlainFunction(value: object): boolean {
  return typeof value === "function" && !types.isProxy(value) &&
    !Function.prototype.toString.call(value).startsWith("class");
}
