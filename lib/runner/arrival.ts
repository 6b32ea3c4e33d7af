/** A branch on its way to a node, and what the scheduler asks of the joins. */
import type { FilteredState, Step, TakenRoute } from "../graph/step.ts";
import type { Round } from "./joins.ts";
import type { Lane } from "./lanes.ts";
import type { Branch } from "./state/branch.ts";
import type { Barrier } from "./topology.ts";

/** Marks one of the items that a step fanned out, until a join takes it. */
export interface Copy {
  /** The item of an earlier fan-out that this one is part of. */
  readonly outer: Copy | undefined;
  /** The wave of the step that fanned out. */
  readonly wave: number;
  /** Its place among that step's routes. */
  readonly index: number;
  /** Whether the step named this item's node more than once. */
  readonly isRepeated: boolean;
  /** How many fan-outs have multiplied it, and what part of the whole it is. See `Growth`. */
  readonly depth: number;
  readonly share: number;
}

export interface Arrival {
  readonly from: string | undefined;
  /** The group of the edge that it came by. */
  readonly group: string | undefined;
  readonly copy: Copy | undefined;
  /** Whether it only stands in, at a join, for the items of a fan-out that had none. */
  readonly isEmpty: boolean;
  readonly lane: Lane;
  readonly branch: Branch;
  readonly sees: FilteredState | undefined;
  readonly afterFailure: boolean;
  /** The wave of its next step. */
  readonly wave: number;
  /** How many steps it has taken since a person last answered it. */
  readonly unattended: number;
  /** How many steps its node has taken in this turn. */
  readonly turnSteps: number;
  /** The rounds that count it, outermost first. The joins keep this up to date. */
  rounds: readonly Round[];
}

/** A join that opens, with its branches in the order in which they are folded. */
export interface Opening {
  readonly barrier: Barrier;
  readonly arrivals: readonly Arrival[];
  /** The lowest wave that its step may have. */
  readonly wave: number;
}

export interface Joining {
  /** The rounds in which the entries start. */
  readonly start: readonly Round[];
  /** The rounds in which these routes leave a node. Throws if a route has no one meaning. */
  depart(from: string, arrival: Arrival, routes: readonly TakenRoute[], options: Departure): readonly Round[];
  /** Returns whether a join has taken the branch. If not, it goes straight to the node. */
  arrive(node: string, arrival: Arrival): boolean;
  /** Counts a branch as being at a node, until its step there finishes. */
  hold(node: string, arrival: Arrival): void;
  /** Takes a finished step, once its routes have arrived in `onward`, and opens each join that it was holding shut. */
  finish(step: Step, arrival: Arrival, onward: readonly Round[]): void;
}

export interface Departure {
  readonly hasCopies: boolean;
  /** Whether the run has no other branch, running or ended. */
  readonly isLone: boolean;
}

/** The fan-outs that an item is in, outermost first. */
export function copiesOf({ copy }: Arrival): Copy[] {
  const copies: Copy[] = [];
  for (let at = copy; at; at = at.outer) copies.push(at);
  return copies.reverse();
}

/** Compares lists of numbers as words are compared. */
export function byNumbers(a: readonly number[], b: readonly number[]): number {
  const at = a.findIndex((number, index) => number !== b[index]);
  return at < 0 || at >= b.length ? a.length - b.length : a[at]! - b[at]!;
}
