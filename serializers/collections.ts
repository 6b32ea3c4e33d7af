/** `Map.getOrInsertComputed` and `Map.groupBy`, which Node 20 lacks. */

interface MapLike<K, V> {
  get(key: K): V | undefined;
  has(key: K): boolean;
  set(key: K, value: V): unknown;
}

export function getOrCreate<K, V>(map: MapLike<K, V>, key: K, create: (key: K) => NoInfer<V>): V {
  if (!map.has(key)) map.set(key, create(key));
  return map.get(key)!;
}

export function groupBy<T, K>(items: Iterable<T>, keyOf: (item: T) => K): Map<K, T[]> {
  const groups = new Map<K, T[]>();
  for (const item of items) getOrCreate(groups, keyOf(item), () => []).push(item);
  return groups;
}
