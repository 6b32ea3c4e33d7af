/** The two ways in which a node's output picks its route. */
import { type Mapping, ownValue } from "../base/mapping.ts";
import { END } from "../base/types.ts";
import { ROUTE_KEYS } from "../graph/edge.ts";
import type { BaseSettings } from "../graph/node.ts";

type Transitions = BaseSettings["transitions"];

/**
 * The target that a key such as `route` names: a transition, or the end. `other` is asked about any other name, and
 * gives `undefined` to try the next such key.
 */
export function namedRoute(
  output: Mapping,
  transitions: Transitions,
  other: (name: string) => string | null | undefined,
): string | undefined {
  for (const key of ROUTE_KEYS) {
    const name = output[key];
    if (typeof name !== "string") continue;
    const target = ownValue(transitions, name) ?? (name === END ? END : other(name));
    if (target !== undefined) return target ?? undefined;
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
