/** Where each branch is in the run's tree of forks. Whatever needs an order of branches takes this one, not timing. */
import { NONE } from "../base/frozen.ts";
import type { Branch } from "./state/branch.ts";

/** Holds a branch, or the lanes that it forked into. */
export interface Lane {
  branch: Branch | undefined;
  forks: readonly Lane[];
  readonly parent: Lane | undefined;
  /** Its place among its parent's forks. */
  readonly index: number;
  readonly depth: number;
}

export function rootLane(): Lane {
  return { branch: undefined, forks: NONE, parent: undefined, index: 0, depth: 0 };
}

export function forkLane(parent: Lane, count: number, branch: Branch): readonly Lane[] {
  const depth = parent.depth + 1;
  parent.branch = undefined;
  return parent.forks = Array.from({ length: count }, (_, index) => ({ branch, forks: NONE, parent, index, depth }));
}

/** Compares two lanes, of which neither has forked from the other. */
export function byLane(a: Lane, b: Lane): number {
  while (a.parent !== b.parent) a.depth > b.depth ? a = a.parent! : b = b.parent!;
  return a.index - b.index;
}

/** The lanes that hold a branch, in order. */
export function lanesOf(root: Lane): Lane[] {
  const lanes: Lane[] = [];
  const stack = [root];
  for (let lane = stack.pop(); lane; lane = stack.pop()) {
    if (lane.branch) lanes.push(lane);
    for (let index = lane.forks.length - 1; index >= 0; index--) stack.push(lane.forks[index]!);
  }
  return lanes;
}
