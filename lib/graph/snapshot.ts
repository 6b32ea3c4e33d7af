/** A state that never changes. Making the next one costs the same however much it holds. */
import { setKey } from "../base/mapping.ts";
import type { State } from "../base/types.ts";

/** A list that is appended to without being copied, and joined up only when it is read. */
export class Sequence<T = unknown> {
  readonly length: number;
  #before: Sequence<T> | undefined;
  #items: readonly T[];

  /** `items` must be frozen. */
  constructor(items: readonly T[], before?: Sequence<T>) {
    this.length = items.length + (before?.length ?? 0);
    this.#before = before;
    this.#items = items;
  }

  /** Whether this very array came from `toArray`. */
  gave(array: unknown): boolean {
    return this.#before === undefined && this.#items === array;
  }

  toArray(): readonly T[] {
    if (this.#before === undefined) return this.#items;
    const parts = [this.#items];
    for (let part: Sequence<T> | undefined = this.#before; part; part = part.#before) parts.push(part.#items);
    const all = [...parts.pop()!];
    for (const part of parts.reverse()) for (const item of part) all.push(item);
    this.#before = undefined;
    return this.#items = Object.freeze(all);
  }
}

/** Values by slot number, three levels deep, so that a change copies three short arrays. */
type Tree = readonly (readonly (readonly unknown[] | undefined)[] | undefined)[];

// Up to these sizes, copying for each step is cheaper than being lazy.
const MAX_COPIED_FIELDS = 128;
const MAX_COPIED_ITEMS = 64;

export class Snapshot {
  /** The slot of each field. It is shared by all that descend from one empty snapshot. */
  readonly #slots: Map<string, number>;
  readonly #keys: Sequence<string>;
  readonly #tree: Tree;

  constructor(slots: Map<string, number> = new Map(), keys: Sequence<string> = new Sequence([]), tree: Tree = []) {
    this.#slots = slots;
    this.#keys = keys;
    this.#tree = tree;
  }

  get size(): number {
    return this.#keys.length;
  }

  get keys(): readonly string[] {
    return this.#keys.toArray();
  }

  /** The value as it is held: an appended list is a `Sequence`. A field that is absent is `undefined`. */
  held(key: string): unknown {
    const slot = this.#slots.get(key);
    return slot === undefined ? undefined : this.#tree[slot >> 10]?.[(slot >> 5) & 31]?.[slot & 31];
  }

  get(key: string): unknown {
    const value = this.held(key);
    return value instanceof Sequence ? value.toArray() : value;
  }

  /** `value` must be frozen, and not `undefined`. */
  with(key: string, value: unknown): Snapshot {
    let slot = this.#slots.get(key);
    if (slot === undefined) this.#slots.set(key, slot = this.#slots.size);
    const tree = this.#tree.slice();
    const branch = tree[slot >> 10] = tree[slot >> 10]?.slice() ?? [];
    const leaf = branch[(slot >> 5) & 31] = branch[(slot >> 5) & 31]?.slice() ?? [];
    const keys = leaf[slot & 31] === undefined ? new Sequence([key], this.#keys) : this.#keys;
    leaf[slot & 31] = value;
    return new Snapshot(this.#slots, keys, tree);
  }

  /** The same with these fields replaced. Their values must be frozen. */
  withAll(fields: State): Snapshot {
    return Object.keys(fields).reduce<Snapshot>(
      (snapshot, key) => fields[key] === undefined ? snapshot : snapshot.with(key, fields[key]),
      this,
    );
  }

  /** Only these fields. */
  pick(keys: Iterable<string>): Snapshot {
    let picked = new Snapshot();
    for (const key of keys) if (this.held(key) !== undefined) picked = picked.with(key, this.held(key));
    return picked;
  }

  /** A plain object with every field. */
  toObject(): State {
    const state: State = {};
    for (const key of this.keys) setKey(state, key, this.get(key));
    return state;
  }

  /** An object for users' code. It acts as `toObject()` does, but large parts cost nothing until they are read. */
  view(): State {
    if (this.#keys.length > MAX_COPIED_FIELDS) return lazyObject(this);
    const state: State = {};
    const keys = this.keys;
    for (let index = 0; index < keys.length; index++) {
      const key = keys[index]!;
      const value = this.held(key);
      if (!(value instanceof Sequence)) setKey(state, key, value);
      else if (value.length <= MAX_COPIED_ITEMS) setKey(state, key, value.toArray());
      else defineLazily(state, key, value);
    }
    return state;
  }
}

function dataProperty(value: unknown): PropertyDescriptor {
  return { value, enumerable: true, writable: true, configurable: true };
}

function defineLazily(state: State, key: string, list: Sequence): void {
  Object.defineProperty(state, key, {
    enumerable: true,
    configurable: true,
    get: () => list.toArray(),
    set: (value) => Object.defineProperty(state, key, dataProperty(value)),
  });
}

/** Fills an object field by field as it is used, and all at once when it is listed. */
function lazyObject(snapshot: Snapshot): State {
  const filled = new Set<string>();
  function fill(state: State, key: string | symbol): State {
    if (typeof key === "string" && !filled.has(key) && snapshot.held(key) !== undefined) {
      filled.add(key);
      setKey(state, key, snapshot.get(key));
    }
    return state;
  }
  return new Proxy<State>({}, {
    get: (state, key) => Reflect.get(fill(state, key), key),
    has: (state, key) => Reflect.has(fill(state, key), key),
    getOwnPropertyDescriptor: (state, key) => Reflect.getOwnPropertyDescriptor(fill(state, key), key),
    deleteProperty: (state, key) => Reflect.deleteProperty(fill(state, key), key),
    ownKeys: (state) => {
      const kept = snapshot.keys.filter((key) => Object.hasOwn(fill(state, key), key));
      return [...new Set([...kept, ...Reflect.ownKeys(state)])];
    },
  });
}
