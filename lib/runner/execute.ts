/** Executes one task: the join's merge, the node with its flags, and the routing after it. */
import { isThenable } from "../base/async.ts";
import { explanationOf, messageOf } from "../base/issues.ts";
import { isMapping } from "../base/mapping.ts";
import type { Awaitable, State } from "../base/types.ts";
import { runFlagged } from "../dialects/all.ts";
import type { NodeOutcome } from "../graph/context.ts";
import { hasFlag } from "../graph/flags.ts";
import type { Snapshot } from "../graph/snapshot.ts";
import type { Step } from "../graph/step.ts";
import type { WiredNode } from "../graph/wiring.ts";
import type { FlaggedCall, FlaggedOutcome } from "../nodes/flagged.ts";
import type { Task } from "./agenda.ts";
import { eagerly, type Waiting } from "./eager.ts";
import { type Draft, Execution, keepChoice, markFailed } from "./execution.ts";
import { calledTool } from "./history.ts";
import type { Scope } from "./host.ts";
import { changedFields, ownRoutes, routesFrom, TO_END } from "./routing.ts";
import { changed } from "./state/branch.ts";

export interface Executed {
  /** All that the scheduler needs, as plain data. */
  readonly step: Step;
  /** The branch's state after the step. It spares a scheduler in the same process from working that out again. */
  readonly state: Snapshot;
}

/** Never throws: a failure, a pause and a stop are all steps. `earlier` is this task's step in a run that is resumed. */
export function executeTask(scope: Scope, task: Task, earlier?: Step): Awaitable<Executed> {
  return eagerly(executing(scope, task, earlier));
}

function* executing(scope: Scope, task: Task, earlier: Step | undefined): Waiting<Executed> {
  const { plan } = scope;
  const place = plan.places.get(task.node)!;
  const { node } = place;
  const execution = new Execution(scope, node, { wave: task.wave, earlier });
  let { state } = task;
  let chosen: NodeOutcome["next"];

  let draft: Draft;
  try {
    let sees = task.sees ?? state;
    const merged = task.merging && (yield mergedFields(place, task.merging, sees)) as State;
    if (merged) sees = plan.rules.replace(sees, merged);
    const called = node.settings.flags.length > 0
      ? callWithFlags(execution, task, sees)
      : execution.call(sees, task.sees !== undefined);
    const outcome: FlaggedOutcome = execution.settled((isThenable(called) ? yield called : called) as NodeOutcome);
    draft = execution.drafted(task.id, outcome, sees);
    if (merged) draft.merged = merged;
    chosen = outcome.next;
    if (hasFlag(node, "cacheable")) keepChoice(draft, outcome);
    if (outcome.cacheKey) draft.cacheKey = outcome.cacheKey;
    const after = changed(plan.rules, state, draft);
    if (plan.rules.hasSchemas) yield plan.rules.checkSchemas(after, [merged ?? {}, ...draft.deltas]);
    state = after;
  } catch (error) {
    chosen = undefined;
    draft = (yield execution.failed(task.id, error)) as Draft;
  }

  try {
    if (draft.again) draft.next = [{ to: task.node }];
    else if (draft.status === "skipped" && !(task.afterFailure && hasFlag(node, "skip_on_error"))) {
      draft.next = chosen?.length ? ownRoutes(plan, chosen) : TO_END;
    } else if (isRouted(draft, place)) {
      const { output, error, denial, guardFailed = false } = draft;
      const toolCalled = task.turn?.toolCalled || calledTool(draft);
      const result = { node: task.node, output, error, denial, guardFailed, toolCalled };
      let routes: unknown = eagerly(routesFrom(plan, place, { result, chosen, state }));
      if (isThenable(routes)) routes = yield scope.stop.isArmed ? scope.stop.raceSoon(routes) : routes;
      draft.next = shared(routes as Step["next"], scope.history.of(task.node).at(-1));
    }
  } catch (error) {
    draft = scope.stop.failure
      ? (yield execution.failed(task.id, error)) as Draft
      : markFailed(draft, "routing", explanationOf(error));
  }
  return { step: execution.close(draft), state };
}

/** The flags that decide whether a node runs are the runner's. A dialect acts on those that change how it runs. */
function callWithFlags(execution: Execution, task: Task, state: Snapshot): Awaitable<FlaggedOutcome> {
  const { node } = execution;
  if (task.afterFailure && hasFlag(node, "skip_on_error")) return { skip: "The step before it failed" };
  let mustAsk = hasFlag(node, "requires_human") && !task.turn;
  const run: FlaggedCall["run"] = async (sees, notes) => {
    const denied = mustAsk ? await execution.unlessApproved() : undefined;
    mustAsk = false;
    return denied ?? await execution.call(notes ? sees.withAll(notes) : sees, sees !== task.state) ?? {};
  };
  return runFlagged({
    node,
    state,
    turn: task.turn,
    steps: execution.scope.history.of(node.name),
    run,
    isInterrupted: () => execution.isInterrupted,
    sleep: (milliseconds) => execution.sleep(milliseconds),
    askLightweightModel: (request) =>
      execution.recorder.track(() => execution.recorder.callModel(request, { lightweight: true })),
  });
}

/** A loop takes the same way step after step, so its records share one list. A copy has no spare room. */
function shared(routes: Step["next"], before: Step | undefined): Step["next"] {
  const [now, was] = [routes[0], before?.next[0]];
  const isSame = routes.length === 1 && before?.next.length === 1 && now!.to === was!.to && now!.edge === was!.edge;
  return isSame && !now!.sees && !was!.sees ? before.next : routes.slice();
}

function isRouted({ status }: Step, { node }: WiredNode): boolean {
  return status === "done" || status === "skipped" || (status === "failed" && !hasFlag(node, "critical"));
}

/** What the merge function gives that the default fold has not. */
async function mergedFields(place: WiredNode, merging: NonNullable<Task["merging"]>, folded: Snapshot): Promise<State> {
  const { merge, groupMerges } = place.join!;
  const chosen = Object.hasOwn(groupMerges, merging.group) ? groupMerges[merging.group]! : merge!;
  try {
    const fields = await chosen(merging.states.map((state) => state.view()));
    if (!isMapping(fields)) throw new TypeError("it must return an object of state fields");
    return changedFields(fields, folded);
  } catch (cause) {
    throw new Error(`The join's merge function failed: ${messageOf(cause)}`, { cause });
  }
}
