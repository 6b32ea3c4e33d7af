/** Plain objects used as ordered maps with any keys, and helpers for maps. */

export type Mapping = Record<string, unknown>;

export function isMapping(value: unknown): value is Mapping {
  return typeof value === "object" && value !== null && Object.getPrototypeOf(value) === Object.prototype;
}

/** A mapping among a run's values, where one without a prototype is common: a database row, or `Object.groupBy`. */
export function isRecord(value: unknown): value is Mapping {
  if (typeof value !== "object" || value === null) return false;
  const prototype = Object.getPrototypeOf(value);
  return prototype === Object.prototype || prototype === null;
}

/** The same fields in an ordinary object, which is how results hold inputs and deltas. */
export function asMapping(record: Mapping): Mapping {
  return Object.getPrototypeOf(record) === null ? { ...record } : record;
}

/** A copy with the keys of every mapping in order, at any depth. */
export function withSortedKeys<T>(value: T): T {
  if (!isRecord(value)) return Array.isArray(value) ? value.map(withSortedKeys) as T : value;
  return mappingOf(Object.keys(value).sort(), (key) => withSortedKeys(value[key])) as T;
}

/** The value under a key. Names such as `constructor` are keys like any other. */
export function ownValue<T>(mapping: Readonly<Record<string, T>>, key: string): T | undefined {
  return Object.hasOwn(mapping, key) ? mapping[key] : undefined;
}

/** Plain assignment to `__proto__` would change the prototype and lose the entry. */
export function setKey(mapping: Mapping, key: string, value: unknown): void {
  if (key !== "__proto__") mapping[key] = value;
  else Object.defineProperty(mapping, key, { value, enumerable: true, writable: true, configurable: true });
}

/** Whether JavaScript might move this key ahead of the others, as it does `2` and `404`. */
export function mayReorder(key: string): boolean {
  const first = key.charCodeAt(0);
  return first >= 48 && first <= 57;
}

/** The order of keys, by the mapping behind each proxy. */
const orders = new WeakMap<object, readonly string[]>();
/** The proxies. Asking an object whether it is one could run a trap of the user's. */
const reordered = new WeakSet<object>();

const IN_ORDER: ProxyHandler<Mapping> = {
  ownKeys: (
    mapping,
  ) => [
    ...new Set([...orders.get(mapping)!.filter((key) => Object.hasOwn(mapping, key)), ...Reflect.ownKeys(mapping)]),
  ],
};

/** Gives the mapping its keys in this order. Only where a plain object cannot hold the order is the result a proxy. */
export function inOrder(mapping: Mapping, keys: readonly string[]): Mapping {
  if (Object.keys(mapping).every((key, index) => key === keys[index])) return mapping;
  orders.set(mapping, keys.slice());
  const proxy = new Proxy(mapping, IN_ORDER);
  reordered.add(proxy);
  return proxy;
}

/** Whether this mapping has an order that a copy into a plain object would lose. */
export function isReordered(mapping: object): boolean {
  return reordered.has(mapping);
}

/** A mapping with these keys, in this order. */
export function mappingOf(keys: readonly string[], valueOf: (key: string, index: number) => unknown): Mapping {
  const mapping: Mapping = {};
  let numbered = false;
  for (let index = 0; index < keys.length; index++) {
    const key = keys[index]!;
    numbered ||= mayReorder(key);
    setKey(mapping, key, valueOf(key, index));
  }
  return numbered ? inOrder(mapping, keys) : mapping;
}

/** Deep equality of plain data, key order included. Anything else is the same only as itself. */
export function isDeepEqual(a: unknown, b: unknown): boolean {
  if (Object.is(a, b)) return true;
  if (typeof a !== "object" || typeof b !== "object") return false;
  if (Array.isArray(a)) {
    return Array.isArray(b) && a.length === b.length && a.every((item, index) => isDeepEqual(item, b[index]));
  }
  if (!isMapping(a) || !isMapping(b)) return false;
  const keys = Object.keys(a);
  const others = Object.keys(b);
  return keys.length === others.length &&
    keys.every((key, index) => key === others[index] && isDeepEqual(a[key], b[key]));
}

/** Whether a value is absent, null, empty text, or a list or mapping with nothing in it. */
export function isEmpty(value: unknown): boolean {
  if (Array.isArray(value) || isMapping(value)) return Object.keys(value).length === 0;
  return value === undefined || value === null || value === "";
}

/** A setting's key in files. */
export function snakeCase(name: string): string {
  return name.replace(/([a-z0-9])([A-Z])/g, "$1_$2").toLowerCase();
}

/** Adds an item to the list under a key, and starts the list if there is none. */
export function appendTo<Key, Item>(lists: Map<Key, Item[]>, key: Key, item: Item): void {
  const list = lists.get(key);
  if (list) list.push(item);
  else lists.set(key, [item]);
}

/** The value under a key, which is made and kept if there is none. */
export function cached<Key, Value>(
  cache: { get(key: Key): Value | undefined; set(key: Key, value: Value): unknown },
  key: Key,
  make: (key: Key) => Value,
): Value {
  let value = cache.get(key);
  if (value === undefined) cache.set(key, value = make(key));
  return value;
}
