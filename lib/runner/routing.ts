/** Chooses where a branch goes after a step. */
import { isThenable } from "../base/async.ts";
import { frozen, NONE } from "../base/frozen.ts";
import { messageOf, suggest } from "../base/issues.ts";
import { cached, isMapping, type Mapping, ownValue, setKey } from "../base/mapping.ts";
import { type Awaitable, END, type State } from "../base/types.ts";
import { looselyEqual, parseBoolean, spells } from "../base/words.ts";
import type { NodeOutcome, NodeResult } from "../graph/context.ts";
import {
  type Condition,
  type ConditionFunction,
  type Edge,
  listOf,
  type Route,
  type StateFilter,
} from "../graph/edge.ts";
import { hasFlag } from "../graph/flags.ts";
import type { Snapshot } from "../graph/snapshot.ts";
import type { FilteredState, Step, TakenRoute } from "../graph/step.ts";
import { markedRoute, namedRoute } from "../nodes/output_route.ts";
import { calledTool, isUnfinished } from "./history.ts";
import type { RunScope } from "./host.ts";
import type { Plan } from "./plan.ts";
import type { Task } from "./queue.ts";

const TO_END: readonly TakenRoute[] = frozen([{ to: END }]);

/** What routing goes by. */
interface Finished {
  readonly step: Step;
  /** The node's own choice. */
  readonly chosen: NodeOutcome["next"];
  /** The branch's state after the step. */
  readonly state: Snapshot;
}

/** Gives no route for an unfinished step, or a failure that nothing handles. Throws if user code here does. */
export function routesAfter(scope: RunScope, task: Task, finished: Finished): Awaitable<readonly TakenRoute[]> {
  const { step, chosen } = finished;
  const wired = scope.plan.nodes.get(task.node)!;
  if (step.again) return [{ to: task.node }];
  if (isUnfinished(step) || (step.status === "failed" && hasFlag(wired, "critical"))) return NONE;
  // A node that skips itself takes no edge. One that is skipped after a failure does.
  const skipsEdges = step.status === "skipped" && !(task.afterFailure && hasFlag(wired, "skip_on_error"));
  if (skipsEdges) return chosen?.length ? chosenRoutes(scope.plan, chosen) : TO_END;
  const { output, error, denial, guardFailed = false } = step;
  const toolCalled = task.turn?.toolCalled || calledTool(step);
  return followWiring(scope, { node: task.node, output, error, denial, guardFailed, toolCalled }, finished);
}

/** The node's own choice, or else its output's, or its first edge that holds, or a transition, or `default_next`. */
async function followWiring(
  { plan, stop }: RunScope,
  result: NodeResult,
  { chosen, state }: Finished,
): Promise<readonly TakenRoute[]> {
  const { name, type, settings, edges, edgeIndexes } = plan.nodes.get(result.node)!;
  const { error } = result;
  const failed = error !== undefined;
  const blocked = result.denial?.blocks;
  // A condition or router that reads the error has handled it.
  let isHandled = !failed;
  if (failed) Object.defineProperty(result, "error", { get: () => (isHandled = true, error) });
  const mayGoTo = (to: string): boolean => isHandled || (to !== END && hasFlag(plan.nodes.get(to)!, "skip_on_error"));

  const byOutput = type.routesByOutput && plan.graph.settings.routeByOutput;
  const output = byOutput && !failed && isMapping(result.output) ? result.output : undefined;
  if (output?._graph_action != null) {
    throw new Error("The output has a _graph_action, and a run never changes its graph. Name the next node in route");
  }
  // A model writes this name, and text that it has read may have told it to.
  const anyNode = (to: string) => plan.nodes.has(to) && !plan.skipsPerson(name, to) ? to : undefined;
  const routes = chosenRoutes(plan, chosen ?? (output && namedRoute(output, settings.transitions, anyNode)));
  if (chosen?.length === 0) return failed ? NONE : TO_END;
  let matched = routes.length > 0;
  let fields: State | undefined;

  for (let index = 0; index < edges.length; index++) {
    const edge = edges[index]!;
    const { condition, router } = edge;
    if (matched && !edge.parallel) continue;
    if (blocked && !condition && !router && listOf(edge.to).includes(blocked)) continue;
    let part = "condition";
    try {
      const holds = typeof condition === "function"
        ? condition(result, fields ??= state.toObject())
        : condition === null || meets(condition, result, state);
      if (!(isThenable(holds) ? await stop.raceUnlessReady(holds) : holds)) continue;
      part = "router";
      let picked: unknown = router ? router(fields ??= state.toObject(), result) : edge.to;
      if (isThenable(picked)) picked = await stop.raceUnlessReady(picked);
      const choices = (Array.isArray(picked) ? picked : [picked]) as readonly Route[];
      if (router) { for (const choice of choices) checkDeclared(choice, edge); }
      if (!isHandled && !choices.map(targetOf).every(mayGoTo)) continue;
      part = "filter";
      for (const choice of choices) {
        const filter = (typeof choice === "string" ? undefined : choice.filter) ?? edge.filter;
        const route = { to: targetOf(choice), edge: edgeIndexes[index]! };
        routes.push(filter ? { ...route, sees: await stop.raceUnlessReady(applyFilter(filter, state)) } : route);
      }
    } catch (cause) {
      stop.signal.throwIfAborted();
      // It most likely threw on the failed node's missing output, and the failure itself says more.
      if (failed) continue;
      throw new Error(`The ${part} of the edge to ${listOf(edge.to).join(", ")} failed: ${messageOf(cause)}`, {
        cause,
      });
    }
    matched ||= !edge.parallel;
  }

  const fallback = matched
    ? null
    : (output && markedRoute(output, settings.transitions, isSet)) ?? settings.defaultNext;
  if (fallback !== null && fallback !== blocked && mayGoTo(fallback)) routes.push({ to: fallback });
  if (failed && routes.every(({ to }) => to === END)) return NONE;
  return routes.length > 0 ? routes : TO_END;
}

function chosenRoutes(plan: Plan, next: NodeOutcome["next"]): TakenRoute[] {
  if (next === undefined || next === null) return [];
  return listOf(next).map((to) => {
    if (to === END || plan.nodes.has(to)) return { to };
    throw new Error(`The node chose ${to}, and no node has that name${suggest(String(to), plan.nodes)}`);
  });
}

function isSet(value: unknown): boolean {
  return value === true || (typeof value === "string" && value !== "" && parseBoolean(value) !== false);
}

function targetOf(route: Route): string {
  return typeof route === "string" ? route : route?.to;
}

const declaredTargets = new WeakMap<Edge, Set<string>>();

function checkDeclared(route: Route, edge: Edge): void {
  const target = targetOf(route);
  if (cached(declaredTargets, edge, ({ to }) => new Set(listOf(to))).has(target)) return;
  throw new Error(`it gave ${target ?? "nothing"}, which is not one of its targets. Return one, or add it to them`);
}

function meets(condition: Exclude<Condition, ConditionFunction>, result: NodeResult, state: Snapshot): boolean {
  const { output } = result;
  switch (condition.kind) {
    case "tool_called":
      return result.toolCalled;
    case "no_tool_call":
      return !result.toolCalled;
    case "error":
      return result.error !== undefined;
    case "guard_failed":
      return result.guardFailed;
    case "denied":
      return result.denial !== undefined;
    case "state":
      return Object.entries(condition.fields).every(([name, word]) => spells(word, state.get(name)));
    case "output":
      return isMapping(output) && matches(ownValue(output, condition.key ?? ""), condition.value);
    case "confidence":
      return isMapping(output) && Number(output.confidence ?? 0) >= (condition.minConfidence ?? 0);
  }
}

/** A file's bare `yes` is read as a boolean, so a boolean also matches the words for it. */
function matches(found: unknown, expected: unknown = true): boolean {
  if (typeof expected === "boolean" && typeof found === "string") return parseBoolean(found) === expected;
  return looselyEqual(found, expected);
}

async function applyFilter(filter: StateFilter, state: Snapshot): Promise<FilteredState> {
  const seen = await filter(state.toObject());
  if (!isMapping(seen)) throw new TypeError("it must return an object of the fields that the target sees");
  const set = changedFields(seen, state);
  const keep = Object.keys(seen).filter((key) => seen[key] !== undefined && !Object.hasOwn(set, key));
  return frozen({ keep, set });
}

/** The fields that differ from the state's. Recording only these keeps steps small. */
export function changedFields(fields: Mapping, state: Snapshot): State {
  const changed: State = {};
  for (const [key, value] of Object.entries(fields)) {
    if (value !== undefined && !Object.is(value, state.get(key))) setKey(changed, key, value);
  }
  return frozen(changed);
}
