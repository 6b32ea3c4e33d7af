/** Runs the nodes and graphs that a node holds. */
import { errorFields, prefixed } from "../base/issues.ts";
import { appendTo, ownValue } from "../base/mapping.ts";
import type { State } from "../base/types.ts";
import type { NestedOutcome, NestedRun, NodeContext, NodeOutcome } from "../graph/context.ts";
import { type Graph, graphOf, partsOf } from "../graph/graph.ts";
import type { GraphNode } from "../graph/node.ts";
import { isDeniedByPerson } from "./approval/denial.ts";

const MAX_ROUNDS = 50;

/** Runs all rounds of a nested node. After a failure, `delta` and `state` hold only the rounds that succeeded. */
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

/** Makes a nested node's failure the outer node's. `when` says on which attempt. */
export function failureOf(node: GraphNode, { error, errorParts, denial }: NestedOutcome, when = ""): NodeOutcome {
  const cause = { ...errorParts, message: error! };
  return { ...errorFields(prefixed(`The nested node ${node.name} failed${when}. `, cause)), denial };
}

export interface NestedGraphOptions {
  readonly inputs: State;
  readonly maxSteps?: number | null;
  /** In seconds. The graph's own limit applies if it is lower. */
  readonly timeout?: number | null;
}

export interface NestedGraphRun extends NestedRun {
  /** By the key in a delta, each change that the run's steps made. */
  readonly changes: ReadonlyMap<string, readonly unknown[]>;
  /** The deltas that carry the run's changes to a field out into the graph around it. */
  readonly deltasFor: (field: string) => State[];
}

/** Runs a graph that a setting holds. Throws if it fails. */
export async function runNestedGraph(
  context: NodeContext<unknown>,
  graph: Graph,
  { inputs, maxSteps, timeout }: NestedGraphOptions,
): Promise<NestedGraphRun> {
  const limited = timeout && timeout < (graph.settings.timeout ?? Infinity)
    ? graphOf({ ...partsOf(graph), timeout })
    : graph;
  const { state, steps } = await context.runGraph(limited, inputs, maxSteps ? { maxSteps } : {});
  const merged = new Set(steps.flatMap(({ merged = {} }) => Object.keys(merged)));
  const changes = new Map<string, unknown[]>();
  for (const [key, change] of steps.flatMap(({ deltas }) => deltas).flatMap(Object.entries)) {
    if (change !== undefined) appendTo(changes, key, change);
  }

  function deltasFor(field: string): State[] {
    let made = [...changes.get(field) ?? [], ...changes.get(`+${field}`) ?? []];
    if (made.length === 0 && !merged.has(field)) return [];
    if (updateOf(context.graph, field) === "overwrite") return [{ [field]: state[field] }];
    // An outer field that accumulates takes only what is new. The final value has that in edge order.
    if (updateOf(graph, field) === "append" && !merged.has(field)) {
      made = [state[field].slice((inputs[field] ?? graph.settings.state[field]?.default)?.length ?? 0)];
    }
    return made.map((change) => ({ [field]: change }));
  }
  return { state, steps, changes, deltasFor };
}

/** A field's update strategy, or `reducer` for a function. */
export function updateOf({ settings }: Graph, field: string): "overwrite" | "append" | "reducer" {
  const update = ownValue(settings.state, field)?.update ?? "overwrite";
  return typeof update === "function" ? "reducer" : update === "overwrite" && field !== "messages" ? update : "append";
}
