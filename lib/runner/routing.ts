/** Chooses where a branch goes after a step. */
import { isDeepStrictEqual } from "node:util";
import { isThenable } from "../base/async.ts";
import { frozen, NONE } from "../base/frozen.ts";
import { messageOf, suggest } from "../base/issues.ts";
import { isMapping, type Mapping, ownValue, setKey } from "../base/mapping.ts";
import { END, type State } from "../base/types.ts";
import { booleanIn, isNumeric, spells } from "../base/verdict.ts";
import type { NodeOutcome, NodeResult } from "../graph/context.ts";
import { type Condition, type Edge, listOf, type Route, ROUTE_KEYS, type StateFilter } from "../graph/edge.ts";
import { hasFlag } from "../graph/flags.ts";
import type { Snapshot } from "../graph/snapshot.ts";
import type { FilteredState, TakenRoute } from "../graph/step.ts";
import type { WiredNode } from "../graph/wiring.ts";
import type { Waiting } from "./eager.ts";
import type { Plan } from "./plan.ts";
import { skipsPerson } from "./topology.ts";

export const TO_END: readonly TakenRoute[] = frozen([{ to: END }]);

/** What routing goes by. */
export interface Finished {
  readonly result: NodeResult;
  readonly chosen: NodeOutcome["next"];

  /** The branch's state after the step. */
  readonly state: Snapshot;
}

/** Gives no route for a failure that nothing handles. Throws if a condition, router or filter does. */
export function* routesFrom(plan: Plan, place: WiredNode, finished: Finished): Waiting<readonly TakenRoute[]> {
  const { node, edges } = place;
  const { state, chosen } = finished;
  let { result } = finished;
  const blocked = result.denial?.blocks;
  const failed = result.error !== undefined;
  // Whether anything has taken the failure into account so far.
  let heeded = false;
  if (failed) {
    const { error } = result;
    result = Object.defineProperty({ ...result }, "error", { get: () => (heeded = true, error) });
  }
  const byOutput = node.type.routesByOutput && plan.graph.settings.routeByOutput;
  const output = byOutput && !failed && isMapping(result.output) ? result.output : undefined;
  if (output?._graph_action != null) {
    throw new Error("The output has a _graph_action, and a run never changes its graph. Name the next node in route");
  }
  const routes = ownRoutes(plan, chosen ?? (output && namedByOutput(plan, place, output)));
  if (chosen?.length === 0) return failed ? NONE : TO_END;
  let matched = routes.length > 0;
  let view: State | undefined;

  for (let at = 0; at < edges.length; at++) {
    const edge = edges[at]!;
    if (matched && !edge.parallel) continue;
    const { condition, router } = edge;
    if (blocked && !condition && !router && listOf(edge.to).includes(blocked)) continue;
    let part = "condition";
    try {
      let holds: unknown = typeof condition === "function"
        ? condition(result, view ??= state.view())
        : condition === null || meets(condition, result, state);
      if (isThenable(holds)) holds = yield holds;
      if (!holds) continue;
      part = "router";
      let picked: unknown = router ? router(view ??= state.view(), result) : edge.to;
      if (isThenable(picked)) picked = yield picked;
      const choices = (Array.isArray(picked) ? picked : [picked]) as readonly Route[];
      if (router) { for (const choice of choices) checkDeclared(choice, edge); }
      if (failed && !heeded && !choices.every((choice) => skipsOnError(plan, targetOf(choice)))) continue;
      part = "filter";
      for (const choice of choices) {
        const filter = (typeof choice === "string" ? undefined : choice.filter) ?? edge.filter;
        const route = { to: targetOf(choice), edge: place.edgeIndexes[at]! };
        routes.push(filter ? { ...route, sees: (yield seenThrough(filter, state)) as FilteredState } : route);
      }
    } catch (cause) {
      // A function that trips over a failed node's missing output says less than the failure does.
      if (failed) continue;
      throw new Error(`The ${part} of the edge to ${listOf(edge.to).join(", ")} failed: ${messageOf(cause)}`, {
        cause,
      });
    }
    matched ||= !edge.parallel;
  }

  const fallback = matched ? null : (output && firstTransition(place, output)) ?? node.settings.defaultNext;
  if (fallback !== null && fallback !== blocked && (!failed || heeded || skipsOnError(plan, fallback))) {
    routes.push({ to: fallback });
  }
  if (failed) return routes.some(({ to }) => to !== END) ? routes : NONE;
  return routes.length > 0 ? routes : TO_END;
}

/** The routes that a node chose for itself. */
export function ownRoutes(plan: Plan, next: NodeOutcome["next"]): TakenRoute[] {
  if (next === undefined || next === null) return [];
  return listOf(next).map((to) => {
    if (to === END || plan.places.has(to)) return { to };
    throw new Error(`The node chose ${to}, and no node has that name${suggest(String(to), plan.places)}`);
  });
}

function targetOf(route: Route): string {
  return typeof route === "string" ? route : route?.to;
}

const declaredTargets = new WeakMap<Edge, Set<string>>();

function checkDeclared(route: Route, edge: Edge): void {
  let declared = declaredTargets.get(edge);
  if (!declared) declaredTargets.set(edge, declared = new Set(listOf(edge.to)));
  const target = targetOf(route);
  if (declared.has(target)) return;
  throw new Error(`it gave ${target ?? "nothing"}, which is not one of its targets. Return one, or add it to them`);
}

function skipsOnError(plan: Plan, target: string): boolean {
  return target !== END && hasFlag(plan.places.get(target)!.node, "skip_on_error");
}

function namedByOutput(plan: Plan, { node }: WiredNode, output: Mapping): string | undefined {
  for (const key of ROUTE_KEYS) {
    const name = output[key];
    if (typeof name !== "string") continue;
    const target = ownValue(node.settings.transitions, name) as string | undefined;
    if (target !== undefined || name === END) return target ?? name;
    // A model writes this name, and text that it has read may have told it to.
    if (plan.places.has(name) && !skipsPerson(plan, node.name, name)) return name;
  }
}

function firstTransition({ node }: WiredNode, output: Mapping): string | undefined {
  return Object.entries(node.settings.transitions).find(([key]) => {
    const value = ownValue(output, key);
    return value === true || (typeof value === "string" && value !== "" && booleanIn(value) !== false);
  })?.[1];
}

function meets(
  condition: Exclude<Condition, (...args: never) => unknown>,
  result: NodeResult,
  state: Snapshot,
): boolean {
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
  if (typeof expected === "boolean" && typeof found === "string") return booleanIn(found) === expected;
  return equals(found ?? null, expected);
}

/** Deep equality in which `true` is 1, and the order of keys is of no account. */
function equals(a: unknown, b: unknown): boolean {
  if (isNumeric(a) && isNumeric(b)) return a == b;
  if (Array.isArray(a) && Array.isArray(b)) return a.length === b.length && a.every((item, at) => equals(item, b[at]));
  if (!isMapping(a) || !isMapping(b)) return a === b || (typeof a === "object" && isDeepStrictEqual(a, b));
  const keys = Object.keys(a);
  return keys.length === Object.keys(b).length && keys.every((key) => Object.hasOwn(b, key) && equals(a[key], b[key]));
}

async function seenThrough(filter: StateFilter, state: Snapshot): Promise<FilteredState> {
  const seen = await filter(state.view());
  if (!isMapping(seen)) throw new TypeError("it must return an object of the fields that the target sees");
  const set = changedFields(seen, state);
  const keep = Object.keys(seen).filter((key) => seen[key] !== undefined && !Object.hasOwn(set, key));
  return frozen({ keep, set });
}

/** The fields that are not simply the state's own. Leaving those out keeps step records small. */
export function changedFields(fields: Mapping, state: Snapshot): State {
  const changed: State = {};
  for (const [key, value] of Object.entries(fields)) {
    if (value !== undefined && !Object.is(value, state.get(key))) setKey(changed, key, value);
  }
  return frozen(changed);
}
