/** The contract between the runner and the dialect that acts on a node's flags. */
import type { State } from "../base/types.ts";
import type { ModelReply, ModelRequest } from "../graph/calls.ts";
import type { NodeOutcome } from "../graph/context.ts";
import type { GraphNode } from "../graph/node.ts";
import type { Snapshot } from "../graph/snapshot.ts";
import type { Step } from "../graph/step.ts";

/** The most rounds of tool calls in one turn of a node that has no `max_iterations`. */
export const MAX_ROUNDS = 50;

/** What the earlier rounds of a node's turn did. */
export interface Turn {
  readonly toolCalled: boolean;
  /** How many messages they added. */
  readonly messages: number;
}

/** One step of a node that has flags. */
export interface FlaggedCall {
  readonly node: GraphNode;
  /** What the node would see. */
  readonly state: Snapshot;
  /** Set from the second round of a turn on. */
  readonly turn: Turn | undefined;
  /** For a `cacheable` node: its latest steps that led to this one. Those of other branches would depend on timing. */
  readonly steps: readonly Step[];
  /** Runs the node on this state, with `notes` added. The first call asks a person if the node needs approval. */
  readonly run: (state: Snapshot, notes?: State) => Promise<NodeOutcome>;
  /** Throws if the step is paused or stopped. */
  readonly sleep: (milliseconds: number) => Promise<void>;
  readonly askLightweightModel: (request: ModelRequest) => Promise<ModelReply>;
}

export interface FlaggedOutcome extends NodeOutcome {
  /** Kept on the step, for a later one to find it by. */
  readonly cacheKey?: readonly unknown[];
}
