/** A run's state as an immutable value. Setting a field or appending to a list takes constant time. */
import { deepClone, frozen, isBytes } from "../base/frozen.ts";
import { ownValue, setKey } from "../base/mapping.ts";
import type { State } from "../base/types.ts";

/** An immutable list that is appended to without being copied. Its parts are joined when it is read. */
export class AppendList<T = unknown> {
  readonly length: number;
  #before: AppendList<T> | undefined;
  #items: readonly T[];

  /** `items` must be frozen. */
  constructor(items: readonly T[], before?: AppendList<T>) {
    this.length = items.length + (before?.length ?? 0);
    this.#before = before;
    this.#items = items;
  }

  /** Whether `toArray` returned this very array. */
  owns(array: unknown): boolean {
    return this.#before === undefined && this.#items === array;
  }

  toArray(): readonly T[] {
    if (this.#before === undefined) return this.#items;
    const parts = [this.#items];
    for (let part: AppendList<T> | undefined = this.#before; part; part = part.#before) parts.push(part.#items);
    const all = [...parts.pop()!];
    for (const part of parts.reverse()) for (const item of part) all.push(item);
    this.#before = undefined;
    return this.#items = Object.freeze(all);
  }
}

/** Values by index, three levels deep, so that setting one copies three short arrays. */
type Trie = readonly (readonly (readonly unknown[] | undefined)[] | undefined)[];

/** A longer list is joined only if a node reads it. Otherwise a loop that appends would take quadratic time. */
const MAX_EAGER_ITEMS = 256;

export class Snapshot {
  /** Each field's index in the trie. All snapshots that derive from one empty snapshot share it. */
  readonly #indexes: Map<string, number>;
  readonly #keys: AppendList<string>;
  readonly #trie: Trie;

  constructor(
    indexes: Map<string, number> = new Map(),
    keys: AppendList<string> = new AppendList([]),
    trie: Trie = [],
  ) {
    this.#indexes = indexes;
    this.#keys = keys;
    this.#trie = trie;
  }

  static of(state: State): Snapshot {
    return new Snapshot().withAll(frozen(state));
  }

  get size(): number {
    return this.#keys.length;
  }

  get keys(): readonly string[] {
    return this.#keys.toArray();
  }

  /** As `get`, but a list that was appended to stays an `AppendList`. */
  raw(key: string): unknown {
    const index = this.#indexes.get(key);
    return index === undefined ? undefined : this.#trie[index >> 10]?.[(index >> 5) & 31]?.[index & 31];
  }

  get(key: string): unknown {
    const value = this.raw(key);
    return value instanceof AppendList ? value.toArray() : value;
  }

  /** `value` must be frozen, and not `undefined`. */
  with(key: string, value: unknown): Snapshot {
    let index = this.#indexes.get(key);
    if (index === undefined) this.#indexes.set(key, index = this.#indexes.size);
    const trie = this.#trie.slice();
    const branch = trie[index >> 10] = trie[index >> 10]?.slice() ?? [];
    const leaf = branch[(index >> 5) & 31] = branch[(index >> 5) & 31]?.slice() ?? [];
    const keys = leaf[index & 31] === undefined ? new AppendList([key], this.#keys) : this.#keys;
    leaf[index & 31] = value;
    return new Snapshot(this.#indexes, keys, trie);
  }

  /** Sets several frozen values, and skips any that is `undefined`. */
  withAll(fields: State): Snapshot {
    return Object.keys(fields).reduce<Snapshot>(
      (snapshot, key) => fields[key] === undefined ? snapshot : snapshot.with(key, fields[key]),
      this,
    );
  }

  /** A snapshot with only these fields. */
  pick(keys: Iterable<string>): Snapshot {
    let picked = new Snapshot();
    for (const key of keys) if (this.raw(key) !== undefined) picked = picked.with(key, this.raw(key));
    return picked;
  }

  /** A new plain object with every field. */
  toObject(): State {
    const { keys } = this;
    // Without a prototype it starts as a hash table, which is several times faster to fill with many keys.
    const isWide = keys.length > 128;
    const state: State = isWide ? Object.create(null) : {};
    for (let index = 0; index < keys.length; index++) {
      const key = keys[index]!;
      const value = this.raw(key);
      if (!(value instanceof AppendList)) {
        // Bytes cannot be frozen, so each reader gets its own.
        if (typeof value === "object" && isBytes(value)) defineLazy(state, key, () => deepClone(value));
        else setKey(state, key, value);
      } else if (value.length <= MAX_EAGER_ITEMS) setKey(state, key, value.toArray());
      else defineLazy(state, key, () => value.toArray());
    }
    return isWide ? Object.setPrototypeOf(state, Object.prototype) : state;
  }
}

/** The state of each node's context that has not built its `state` object yet. */
const unread = new WeakMap<object, Snapshot>();

/** Makes a context build its `state` only when that is read. */
export function deferState(context: { readonly state: State }, state: Snapshot): void {
  unread.set(context, state);
  defineLazy(context, "state", () => (unread.delete(context), state.toObject()));
}

/** One field of `context.state`, without building a deferred one. */
export function stateField(context: { readonly state: State }, name: string): unknown {
  const state = unread.get(context);
  return state ? state.get(name) : ownValue(context.state, name);
}

const PRINT_VALUES: PropertyDescriptor = {
  value(this: object): object {
    return { ...this };
  },
};

/** Adds a property that is computed when it is first read. It is copied, assigned and printed like any other. */
function defineLazy(object: object, key: string, compute: () => unknown): void {
  let value: unknown;
  const set = (value: unknown): unknown => Object.defineProperty(object, key, { value, writable: true });
  Object.defineProperty(object, key, { enumerable: true, configurable: true, get: () => value ??= compute(), set });
  Object.defineProperty(object, Symbol.for("nodejs.util.inspect.custom"), PRINT_VALUES);
}
