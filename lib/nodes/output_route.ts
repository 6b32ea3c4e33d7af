/** The two ways in which a node's output picks among the node's own routes. */
import { type Mapping, ownValue } from "../base/mapping.ts";
import { END } from "../base/types.ts";
import { type Edge, listOf } from "../graph/edge.ts";
import type { BaseSettings } from "../graph/node.ts";

type Transitions = BaseSettings["transitions"];

export const ROUTE_KEYS: readonly string[] = ["_next", "route", "next_step", "goto"];

/** Whether an edge is taken without a test, when its turn comes. */
export function isPlain({ condition, router, parallel }: Edge): boolean {
  return condition === null && router === null && !parallel;
}

/**
 * What a key such as `route` names: a transition, by its key or its node, or the node of a plain edge. Any other value
 * is data.
 */
export function namedRoute(output: Mapping, transitions: Transitions): string | undefined;
export function namedRoute(
  output: Mapping,
  transitions: Transitions,
  edges: readonly Edge[],
): string | Edge | undefined;
export function namedRoute(output: Mapping, transitions: Transitions, edges: readonly Edge[] = []): unknown {
  for (const key of ROUTE_KEYS) {
    const name = output[key];
    if (typeof name !== "string" || (name === END && !Object.hasOwn(transitions, END))) continue;
    const route = ownValue(transitions, name) ?? edges.find((edge) =>
      isPlain(edge) && listOf(edge.to).includes(name)
    ) ??
      Object.values(transitions).find((to) => to === name);
    if (route !== undefined) return route;
  }
  return undefined;
}

/** The target of the first transition whose key is marked in the output, as in `{ approved: true }`. */
export function markedRoute(
  output: Mapping,
  transitions: Transitions,
  isMark: (value: unknown, key: string) => boolean,
): string | undefined {
  return Object.entries(transitions).find(([key]) => isMark(ownValue(output, key), key))?.[1];
}
