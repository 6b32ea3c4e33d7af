import type { Mapping } from "../../base/mapping.ts";

export interface Watched<T> {
  /** A copy of the object, to give to a user's function. */
  readonly view: T;
  /** Whether the function asked for one of the keys. Logging or copying the whole object does not count. */
  wasRead(): boolean;
}

/** Finds out whether a function looks at some keys of an object. */
export function watch<T extends object>(source: T, keys: readonly string[]): Watched<T> {
  const reads = new Map(Object.keys(source).map((key) => [key, 0]));
  const view = Object.defineProperty({}, Symbol.for("nodejs.util.inspect.custom"), { value: () => source });
  for (const key of reads.keys()) {
    const get = (): unknown => (reads.set(key, reads.get(key)! + 1), (source as Mapping)[key]);
    Object.defineProperty(view, key, { enumerable: true, get });
  }
  return {
    view: view as T,
    wasRead() {
      const wholeReads = [...reads.values()].reduce((a, b) => Math.min(a, b), Infinity);
      return keys.some((key) => reads.get(key)! > wholeReads);
    },
  };
}
