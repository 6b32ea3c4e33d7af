/** Makes a run of what a scheduler holds. */
import { messageOf } from "../base/issues.ts";
import { postOrder } from "../base/reach.ts";
import type { State } from "../base/types.ts";
import type { Failure, Run, SkippedNode, Step } from "../graph/step.ts";
import { type History, totalUsage } from "./history.ts";
import { type Lane, lanesOf } from "./lanes.ts";
import type { Plan } from "./plan.ts";
import type { Task } from "./queue.ts";
import { fold, stepsOf } from "./state/branch.ts";

/** Something that happened to a branch. Without a lane, it happened to the whole run. */
export interface InLane<T> {
  readonly value: T;
  readonly lane: Lane | undefined;
}

export interface Failed extends InLane<Failure> {
  /** Absent if the branch failed between steps. */
  readonly step?: Step;
}

export interface Standing {
  readonly plan: Plan;
  readonly inputs: State;
  readonly history: History;
  readonly root: Lane;
  readonly unfinished: readonly InLane<Step>[];
  readonly failures: readonly Failed[];
  /** The tasks that have no step. */
  readonly pending: readonly Task[];
  /** Whether a failure has kept other steps from starting. */
  readonly isHalted: boolean;
  /** Whether a run that is done lists its steps in the order of its fold, so that timing cannot reach its outer node. */
  readonly inFoldOrder: boolean;
  readonly stopped: Failure | undefined;
}

export function outcomeOf(standing: Standing): Run {
  const { plan, inputs, history, pending, stopped } = standing;
  const lanes = lanesOf(standing.root);
  const unfinished = inOrderOf(lanes, standing.unfinished).map(({ value }) => value);
  const failed = inOrderOf(lanes, standing.failures);
  const failures = failed.map(({ value }) => value);
  const cut = unfinished.find(({ status }) => status === "stopped")?.node ?? pending[0]?.node;
  let error = stopped && cut !== undefined ? { node: cut, ...stopped } : failures[0];
  const branches = lanes.map(({ branch }) => branch!);
  let branch = branches[0]!;
  try {
    branch = fold(plan.rules, branches);
  } catch (cause) {
    error ??= { code: "node", message: `The branches' last states could not be folded. ${messageOf(cause)}` };
  }
  const status = error ? "failed" : unfinished.length > 0 ? "paused" : "done";
  const steps = standing.inFoldOrder && status === "done" ? stepsOf(branch) : withFailedInOrder(history.steps, failed);
  // A task that a resumed run never reached keeps the work that it had done.
  const begun = [...unfinished, ...pending.flatMap(({ earlier }) => earlier ?? [])];
  return {
    graph: plan.graph.name,
    status,
    ...error && { error },
    inputs,
    state: { ...branch.state.toObject() },
    steps,
    unfinished: begun,
    skipped: skippedNodes(standing, status === "done" ? undefined : { unfinished, failures }),
    usage: totalUsage([...steps, ...begun]),
  };
}

function inOrderOf<T extends InLane<unknown>>(lanes: readonly Lane[], items: readonly T[]): T[] {
  const places = new Map<Lane | undefined, number>(items.length > 1 ? lanes.map((lane, index) => [lane, index]) : []);
  const placeOf = ({ lane }: T): number => places.get(lane) ?? lanes.length;
  return items.toSorted((a, b) => placeOf(a) - placeOf(b));
}

/** Failed steps may hold open questions in what they nest, and the first of those must not depend on timing. */
function withFailedInOrder(steps: readonly Step[], failed: readonly Failed[]): readonly Step[] {
  const nesting = new Set(failed.flatMap(({ step }) => step?.nested || step?.runs ? step : []));
  const inOrder = nesting.values();
  return nesting.size > 1 ? steps.map((step) => nesting.has(step) ? inOrder.next().value! : step) : steps;
}

/** The nodes that never ran, less those that a resumed run may still reach. */
function skippedNodes(
  { plan, history, pending, isHalted }: Standing,
  open: { readonly unfinished: readonly Step[]; readonly failures: readonly Failure[] } | undefined,
): SkippedNode[] {
  const ran = new Set(open?.unfinished.map(({ node }) => node));
  const idle = [...plan.nodes.keys()].filter((node) => !ran.has(node) && history.of(node).length === 0);
  if (!open || idle.length === 0) return idle.map((node) => ({ node }));
  const { targets } = plan.topology;
  const seen = new Set<string>();
  const after = new Map<string, string>();
  for (const { node } of open.failures) {
    for (const name of postOrder([node!], targets, seen)) after.set(name, node!);
  }
  const stillToRun = new Set(postOrder([...ran, ...pending.map(({ node }) => node)], targets, seen));
  return idle.flatMap((node) => {
    const blocker = after.get(node) ?? (isHalted && stillToRun.has(node) ? open.failures[0]!.node : undefined);
    if (blocker === node || (blocker === undefined && stillToRun.has(node))) return [];
    return [blocker === undefined ? { node } : { node, after: blocker }];
  });
}
