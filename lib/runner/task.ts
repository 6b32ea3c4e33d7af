/** One due execution of a node: all that executing it takes, besides the graph and the options. */
import type { State } from "../graph/types.ts";
import { frozen } from "./state/frozen.ts";
import { Snapshot } from "./state/snapshot.ts";

/** What the earlier rounds of a node's turn did. */
export interface Turn {
  readonly toolCalled: boolean;
  /** How many messages they added. */
  readonly messages: number;
}

export interface Task<S = Snapshot> {
  /** Becomes the step's id. */
  readonly id: number;
  readonly node: string;
  readonly wave: number;
  /** The branch's state. */
  readonly state: S;
  /** What the node sees instead, behind a filter. */
  readonly sees: S | undefined;
  /** For a join with a merge function: its group, and what each branch shows it. */
  readonly merging: { readonly group: string; readonly states: readonly S[] } | undefined;
  /** Whether the step before it failed. */
  readonly afterFailure: boolean;
  /** Set from the second round of a turn on. */
  readonly turn: Turn | undefined;
}

/** A task as plain data, to execute on another machine. */
export function taskToData(task: Task): Task<State> {
  return withStates(task, (state) => state.toObject());
}

export function taskFromData(task: Task<State>): Task {
  return withStates(task, snapshotOf);
}

export function snapshotOf(state: State): Snapshot {
  return new Snapshot().withAll(frozen(state));
}

function withStates<From, To>(task: Task<From>, convert: (state: From) => To): Task<To> {
  const { state, sees, merging } = task;
  return {
    ...task,
    state: convert(state),
    sees: sees === undefined ? undefined : convert(sees),
    merging: merging && { group: merging.group, states: merging.states.map(convert) },
  };
}
