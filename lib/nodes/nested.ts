import { errorFields, prefixed } from "../base/issues.ts";
import type { State } from "../base/types.ts";
import type { NestedOutcome, NodeContext, NodeOutcome } from "../graph/context.ts";
import type { GraphNode } from "../graph/node.ts";
import { isDeniedByPerson } from "./approval/denial.ts";

const MAX_ROUNDS = 50;

/** A nested node's whole turn. After a failure, `delta` and `state` hold only the rounds that succeeded. */
export async function runTurn(context: NodeContext<unknown>, node: GraphNode, from: State): Promise<NestedOutcome> {
  const most = node.settings.maxIterations ?? MAX_ROUNDS;
  const delta: State[] = [];
  let state = from;
  for (let round = 0; round < most; round++) {
    const outcome = await context.runNode(node, state);
    const { output, error, errorParts } = outcome;
    const denial = isDeniedByPerson(outcome) ? outcome.denial : undefined;
    if (error !== undefined) return { output, error, errorParts, denial, delta, state };
    delta.push(...outcome.delta);
    state = outcome.state;
    if (!outcome.again) return { ...outcome, delta };
  }
  return { error: `It still called tools after ${most} rounds. Raise its max_iterations`, delta, state };
}

/** The outer node's failure for a nested node's. `when` says on which attempt. */
export function failureOf(node: GraphNode, { error, errorParts, denial }: NestedOutcome, when = ""): NodeOutcome {
  const cause = { ...errorParts, message: error! };
  return { ...errorFields(prefixed(`The nested node ${node.name} failed${when}. `, cause)), denial };
}

/** The messages that some changes add. */
export function messagesIn(deltas: readonly State[]): State["messages"][] {
  return deltas.flatMap(({ messages }) => messages ?? []);
}
