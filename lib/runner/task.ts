/** One due execution of a node: all that executing it takes, besides the graph and the options. */
import { frozen } from "../base/frozen.ts";
import type { State } from "../base/types.ts";
import { Snapshot } from "../graph/snapshot.ts";

/** What the earlier rounds of a node's turn did. */
export interface Turn {
  readonly toolCalled: boolean;
  /** How many messages they added. */
  readonly messages: number;
}

export interface Task {
  /** Becomes the step's id. */
  readonly id: number;
  readonly node: string;
  readonly wave: number;
  /** The branch's state. */
  readonly state: Snapshot;
  /** What the node sees instead, behind a filter. */
  readonly sees: Snapshot | undefined;
  /** For a join with a merge function: its group, and what each branch shows it. */
  readonly merging: { readonly group: string; readonly states: readonly Snapshot[] } | undefined;
  /** Whether the step before it failed. */
  readonly afterFailure: boolean;
  /** Set from the second round of a turn on. */
  readonly turn: Turn | undefined;
}

export function snapshotOf(state: State): Snapshot {
  return new Snapshot().withAll(frozen(state));
}
