/** Chooses where a branch goes after a step. */
import { isThenable } from "../base/async.ts";
import { frozen, NONE } from "../base/frozen.ts";
import { suggest } from "../base/issues.ts";
import { cached, isRecord, type Mapping, ownValue, setKey } from "../base/mapping.ts";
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
import { isPlain, markedRoute, namedRoute } from "../nodes/output_route.ts";
import { wrapped } from "./causes.ts";
import { calledTool, isUnfinished } from "./history.ts";
import type { RunScope } from "./host.ts";
import type { Plan } from "./plan.ts";
import type { Task } from "./queue.ts";
import { Setback } from "./setback.ts";
import { convertValues } from "./state/schemas.ts";
import { checkStorable } from "./storable.ts";

const TO_END: readonly TakenRoute[] = frozen([{ to: END }]);

/** What routing goes by. */
interface Finished {
  readonly step: Step;
  /** What the node said of its own route. */
  readonly chose: Pick<NodeOutcome, "next" | "prefers">;
  /** The branch's state after the step. */
  readonly state: Snapshot;
}

/** Gives no route for an unfinished step, or a failure that nothing handles. Throws if user code here does. */
export function routesAfter(scope: RunScope, task: Task, finished: Finished): Awaitable<readonly TakenRoute[]> {
  const { step, chose: { next: chosen } } = finished;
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

/** The node's own choice, or else its first edge that holds, its output's pick, a marked transition or `default_next`. */
async function followWiring(
  { plan, stop, host }: RunScope,
  result: NodeResult,
  { step, chose, state }: Finished,
): Promise<readonly TakenRoute[]> {
  const wired = plan.nodes.get(result.node)!;
  const { type, settings, edges, edgeIndexes } = wired;
  const failed = result.error !== undefined;
  const setback = failed || result.denial ? new Setback(wired, step, result) : undefined;
  const byOutput = type.routesByOutput && plan.graph.settings.routeByOutput;
  const output = byOutput && !failed && isRecord(result.output) ? result.output : undefined;
  if (output?._graph_action != null) {
    throw new Error("The output has a _graph_action, and a run never changes its graph. Give the node transitions");
  }
  const picked = chose.prefers ?? (output && namedRoute(output, settings.transitions, edges));
  // A pick stands in for the plain edges, and so comes after every condition and router.
  const tried = picked && !setback
    ? edges.filter((edge) => !isPlain(edge)).concat(typeof picked === "object" ? picked : [])
    : edges;
  const routes = chosenRoutes(plan, chose.next);
  if (chose.next?.length === 0) return failed ? NONE : TO_END;
  let matched = routes.length > 0;
  let fields: State | undefined;

  for (let index = 0; index < tried.length; index++) {
    const edge = tried[index]!;
    if (matched && !edge.parallel) continue;
    const { condition, router } = edge;
    let part = "condition";
    try {
      let holds: unknown = condition === null;
      if (typeof condition === "function") {
        fields ??= state.toObject();
        holds = setback ? setback.ask(condition, fields, Boolean) : condition(result, fields);
      } else if (condition) {
        holds = meets(condition, result, state);
        setback?.tried(condition, holds as boolean);
      }
      if (!(isThenable(holds) ? await stop.raceUnlessReady(holds) : holds)) continue;
      part = "router";
      let answer: unknown = edge.to;
      if (router) {
        fields ??= state.toObject();
        answer = setback ? setback.ask((a, b) => router(b, a), fields, targetsOf) : router(fields, result);
        if (isThenable(answer)) answer = await stop.raceUnlessReady(answer);
      }
      const choices = (Array.isArray(answer) ? answer : [answer]) as readonly Route[];
      if (router) { for (const choice of choices) checkDeclared(choice, edge); }
      if (setback && !setback.allowsEdge(edge, choices.length > 0 ? targetsOf(choices) : edge.to)) continue;
      const at = edgeIndexes[tried === edges ? index : edges.indexOf(edge)]!;
      if (choices.length === 0) routes.push({ to: END, edge: at, empty: true });
      part = "filter";
      for (const choice of choices) {
        const filter = (typeof choice === "string" ? undefined : choice.filter) ?? edge.filter;
        const route = { to: targetOf(choice), edge: at };
        const sees = filter && await stop.raceUnlessReady(applyFilter(plan, filter, state));
        if (sees && host.mustStore) checkStorable(sees.set, "state");
        routes.push(sees ? { ...route, sees } : route);
      }
    } catch (cause) {
      stop.signal.throwIfAborted();
      // It most likely threw on the failed node's missing output, and the failure itself says more.
      if (failed) continue;
      throw wrapped(`The ${part} of the edge to ${listOf(edge.to).join(", ")} failed`, cause);
    }
    matched ||= !edge.parallel;
  }

  if (!matched) {
    const last = [picked, output && markedRoute(output, settings.transitions, isSet), settings.defaultNext];
    routes.push(
      ...chosenRoutes(plan, last.find((to): to is string => typeof to === "string" && (setback?.allows(to) ?? true))),
    );
  }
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

function targetsOf(answer: unknown): string[] {
  return ([answer].flat() as Route[]).map(targetOf);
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
      return isRecord(output) && matches(ownValue(output, condition.key ?? ""), condition.value);
    case "confidence":
      return isRecord(output) && Number(output.confidence ?? 0) >= (condition.minConfidence ?? 0);
  }
}

/** A file's bare `yes` is read as a boolean, so a boolean also matches the words for it. */
function matches(found: unknown, expected: unknown = true): boolean {
  if (typeof expected === "boolean" && typeof found === "string") return parseBoolean(found) === expected;
  return looselyEqual(found, expected);
}

async function applyFilter({ rules }: Plan, filter: StateFilter, state: Snapshot): Promise<FilteredState> {
  const seen = await filter(state.toObject());
  if (!isRecord(seen)) throw new TypeError("it must return an object of the fields that the target sees");
  let set = changedFields(seen, state);
  if (rules.hasSchemas) set = await convertValues(rules.declared, set, { isLenient: true });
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
