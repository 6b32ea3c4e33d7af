/** The contract between the runner and a dialect that decides by itself when the steps of one of its graphs are due. */
import type { NodeContext } from "../graph/context.ts";
import type { Graph } from "../graph/graph.ts";
import type { Step } from "../graph/step.ts";

/** A step that has become due. */
export interface DueStep<Branch> {
  readonly node: string;
  readonly wave: number;
  /** The branches that it goes on from. */
  readonly after: readonly Branch[];
}

export interface StepOrder<Branch> {
  /** The nodes that are due at the start. */
  readonly first: readonly string[];
  /** Takes a step with its branch. The steps that become due over a run must not depend on the order of these calls. */
  finish(step: Step, branch: Branch): readonly DueStep<Branch>[];
}

export interface Ordering {
  /** The order for one run, if routes and joins are not to decide it. */
  readonly orderOf: <Branch>(graph: Graph) => StepOrder<Branch> | undefined;
  /** In a run that release 0.1.0 began: how many sources a node's join waits for this time, if not all. */
  readonly legacyJoinSize: (
    node: string,
    run: Pick<NodeContext<unknown>, "graph" | "stepsOf">,
    isFirst: boolean,
  ) => number | undefined;
}
