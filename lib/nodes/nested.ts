/** Runs the nodes and graphs that a node holds. */
import { isDeepStrictEqual } from "node:util";
import { errorFields, ExplainedError, prefixed } from "../base/issues.ts";
import { appendTo, ownValue } from "../base/mapping.ts";
import type { State } from "../base/types.ts";
import type { NestedOutcome, NestedRun, NodeContext, NodeOutcome } from "../graph/context.ts";
import { type Graph, graphOf, partsOf } from "../graph/graph.ts";
import type { GraphNode } from "../graph/node.ts";
import { isDeniedByPerson } from "./approval/denial.ts";
import { MAX_ROUNDS } from "./flagged.ts";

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
  /** The deltas that carry the run's changes to a field out into the graph around it, there named `outer`. */
  readonly deltasFor: (field: string, outer?: string) => State[];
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
  const { state, steps, denial } = await context.runGraph(limited, inputs, maxSteps ? { maxSteps } : {});
  const merged = new Set(steps.flatMap(({ merged = {} }) => Object.keys(merged)));
  const changes = new Map<string, unknown[]>();
  for (const [key, change] of steps.flatMap(({ deltas }) => deltas).flatMap(Object.entries)) {
    if (change !== undefined) appendTo(changes, key, change);
  }

  function deltasFor(field: string, outer = field): State[] {
    const made = [...changes.get(field) ?? [], ...changes.get(`+${field}`) ?? []];
    if (made.length === 0 && !merged.has(field)) return [];
    const [inside, outside] = [updateOf(graph, field), updateOf(context.graph, outer)];
    const [start, end] = [inputs[field], state[field]];
    const asDeltas = (values: readonly unknown[]): State[] => values.map((value) => ({ [outer]: value }));
    if (outside === "overwrite") return asDeltas([end]);
    // An outer field that accumulates takes only what is new.
    const isReplayed = inside === "reducer" && (outside === "reducer" || field === "messages");
    if (isReplayed && !merged.has(field)) return asDeltas(made);
    const added = addedTo(start ?? (inside === "append" ? graph.settings.state[field]?.default : undefined), end);
    const isDeclared = Object.hasOwn(graph.settings.state, field) || field === "messages";
    // Where the inner graph does not declare the field, its nodes may mean their changes for the outer strategy.
    if (!isDeclared && !(added as unknown[] | undefined)?.length) return asDeltas(made);
    if (start === undefined || inside === "append" || outside === "append") {
      if (added !== undefined) return asDeltas([added]);
    }
    if (isDeepStrictEqual(start, end)) return [];
    // What an update function needs is unknown, so a change must be seen to give the inner graph's value.
    const gives = (change: unknown): boolean =>
      isDeepStrictEqual(context.apply({ [outer]: start }, { [outer]: change })[outer], end);
    const change = [added, end].find((change) => change !== undefined && gives(change));
    if (change !== undefined) return asDeltas([change]);
    if (!isDeclared) return asDeltas(made);
    throw new ExplainedError([
      `The graph ${graph.name} replaced ${field}, and the graph around it can only add to ${outer}`,
      "Give the field the same update in both",
    ]);
  }
  return { state, steps, denial, changes, deltasFor };
}

/** What a list or a text has gained at its end, if that is all that changed. */
function addedTo(start: unknown, end: unknown): unknown {
  if (start === undefined || start === null) return end;
  if (typeof start === "string" && typeof end === "string") {
    return end.startsWith(start) ? end.slice(start.length) : undefined;
  }
  if (!Array.isArray(start) || !Array.isArray(end) || end.length < start.length) return undefined;
  return start.every((item, index) => isDeepStrictEqual(item, end[index])) ? end.slice(start.length) : undefined;
}

/** A field's update strategy, or `reducer` for a function. */
export function updateOf({ settings }: Graph, field: string): "overwrite" | "append" | "reducer" {
  const update = ownValue(settings.state, field)?.update ?? "overwrite";
  return typeof update === "function" ? "reducer" : update === "overwrite" && field !== "messages" ? update : "append";
}
