import { origins } from "./origins.ts";

/**
 * Gives a getter that calls `factory` on first use and keeps the result. Bundled source saves the getter as its
 * factory alone, even after it has been called, so each process makes its own client, logger or connection.
 *
 * ```ts
 * import { deserializeFunction, serializeFunction } from "@graphkeep/graphkeep";
 * import { bundledSource, lazy } from "@graphkeep/graphkeep/bundled-source";
 * import assert from "node:assert/strict";
 *
 * const controller = lazy(() => new AbortController());
 * controller().abort();
 *
 * const options = { serializer: bundledSource() };
 * const copy = await deserializeFunction(await serializeFunction(() => controller().signal.aborted, options), options);
 * assert.equal(copy(), false);
 * ```
 *
 * @param factory Makes the value. If it throws or its promise rejects, the next call tries again.
 * @returns The getter.
 */
export function lazy<T>(factory: () => T): () => T {
  if (typeof factory !== "function") throw new TypeError("lazy() needs a function, as in lazy(() => new Client())");
  let made: { value: T } | undefined;
  const get = (): T => {
    if (made) return made.value;
    const value = factory();
    made = { value };
    if (value instanceof Promise) value.catch(() => made = undefined);
    return value;
  };
  origins.factories.set(get, factory);
  return get;
}
