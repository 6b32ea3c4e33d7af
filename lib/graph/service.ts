/** Something that the host of a run offers to node types, such as a connection or a permission. */
export interface Service<T> {
  /** Pairs the service with its value, for the `services` option of a run. */
  (value: T): ProvidedService;
}

/** A service with its value. */
export interface ProvidedService {
  /** The service. */
  readonly service: unknown;
  /** What `context.service` gives for it. */
  readonly value: unknown;
}

/**
 * Declares a service. Its value comes from the caller of a run, never from a file, and is not saved.
 *
 * ```ts
 * import { defineService, Graph, runGraph } from "@graphkeep/graphkeep";
 * import assert from "node:assert/strict";
 *
 * const region = defineService<string>();
 * const graph = new Graph().addNode("where", (_, { service }) => ({ region: service(region) })).setEntry("where");
 *
 * const { state } = await runGraph(graph, { services: [region("eu")] });
 * assert.equal(state.region, "eu");
 * ```
 */
export function defineService<T>(): Service<T> {
  const service: Service<T> = (value) => ({ service, value });
  return service;
}
