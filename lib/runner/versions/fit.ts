/** Fits a run to the graph that it is resumed on, or refuses. */
import {
  byOption,
  formatPath,
  type GraphSerializationError,
  issueOf,
  messageOf,
  type Path,
  refusal,
  throwIfAny,
} from "../../base/issues.ts";
import { setKey } from "../../base/mapping.ts";
import { END, type State } from "../../base/types.ts";
import { type EdgeDocument, valueAtPath } from "../../codec/document.ts";
import { DEFAULT_GROUP, listOf } from "../../graph/edge.ts";
import type { Run, Step, TakenRoute } from "../../graph/step.ts";
import type { RunResult, Upgrade } from "../options.ts";
import type { Outline } from "../outline.ts";
import type { Program } from "../program.ts";
import { hasOpenQuestion } from "../questions.ts";
import { type Change, changesSince } from "./changes.ts";
import { isSameValue, replayed } from "./replayed.ts";
import { mapOpenRuns, type RunPlace } from "./walk.ts";

const VERBS = { added: "was added", removed: "was removed", changed: "has changed", reordered: "has moved" };

/**
 * Gives the run as it is to go on with this graph. Without `upgradeAt`, the time of an upgrade, it throws with each
 * change since `before`, except that the code of a failed run which asks nothing may be mended.
 */
export function fitToGraph(run: RunResult, before: Outline, { source, plan }: Program, upgradeAt?: number): RunResult {
  const changes = changesSince(before, source);
  if (!changes) return run;
  if (upgradeAt === undefined) {
    const mayMend = run.status === "failed" && !hasOpenQuestion(run);
    throwIfAny(
      changes.filter(({ isCode }) => !(isCode && mayMend)).map(({ kind, path, subject }) => {
        const problem = `This setting${subject ? ` (${subject})` : ""} ${VERBS[kind]} since the run began`;
        const fix = "Resume on the graph as it was, or pass upgrade: true";
        return issueOf("invalid_value", path, [problem, fix, byOption("upgrade")]);
      }),
    );
  }
  const fitted = mapOpenRuns(run, { plan, path: [] }, (run, place) => {
    const routed = withRoutesFitted(run, place, before, changes);
    return changes.length > 0 ? withStateFitted(routed, place, changes) : routed;
  }, ({ graph }, path) => {
    if (changes.length > 0) throw misfit(path, `This node has begun the graph ${graph}, which it no longer holds`);
  });
  if (upgradeAt === undefined || changes.length === 0) return fitted;
  const upgrade: Upgrade = {
    at: upgradeAt,
    after: run.steps.filter(({ next }) => next.length > 0).length,
    changes: [...new Set(changes.map(({ kind, path }) => `${formatPath(path)} ${VERBS[kind]}`))],
  };
  return { ...fitted, upgrades: [...run.upgrades ?? [], upgrade] };
}

function misfit(path: Path, problem: string): GraphSerializationError {
  return refusal("conflict", path, [problem, "Leave that part of the graph as it was, or start a new run"]);
}

function changesBelow(changes: readonly Change[], path: Path): Change[] {
  return changes.filter((change) => path.every((key, at) => change.path[at] === key));
}

/** Steps name edges by index, so each gets the index that its edge has now. Throws if a route that was taken is gone. */
function withRoutesFitted(run: Run, { plan, path }: RunPlace, before: Outline, changes: readonly Change[]): Run {
  const oldEdges = valueAtPath(before, [...path, "edges"]) as readonly EdgeDocument[] | undefined;
  const fit = ({ node }: Step, route: TakenRoute): TakenRoute => {
    const wired = plan.nodes.get(node)!;
    const gone = (): Error =>
      misfit([...path, "nodes", node], `The run went from here to ${route.to}, a route that is gone`);
    if (route.edge === undefined) {
      const wasNamed = ({ before }: Change): boolean => before === route.to;
      const isGone = changesBelow(changes, [...path, "nodes", node]).some(wasNamed);
      if (isGone && route.to !== END && !wired.successors.includes(route.to)) throw gone();
      return route;
    }
    const old = oldEdges?.[route.edge];
    const leading = wired.edgeIndexes.filter((index) => {
      const { to, router } = plan.graph.edges[index]!;
      return route.empty ? router !== null : listOf(to).includes(route.to);
    });
    // These are all that the scheduler reads of an edge.
    const alike = leading.filter((index) => {
      const { group, parallel, router } = plan.graph.edges[index]!;
      return group === (old?.group ?? DEFAULT_GROUP) && parallel === (old?.parallel ?? false) &&
        !router === !old?.router;
    });
    const candidates = alike.length > 0 ? alike : leading;
    if (candidates.length === 0) throw gone();
    return candidates.includes(route.edge) ? route : { ...route, edge: candidates[0]! };
  };
  const steps = run.steps.map((step) => {
    if (!plan.nodes.has(step.node)) throw misfit([...path, "nodes", step.node], "This node has run, and is gone");
    const next = step.next.map((route) => fit(step, route));
    return next.every((route, at) => route === step.next[at]) ? step : { ...step, next };
  });
  return { ...run, steps };
}

/** Throws unless the graph leads to the same steps, and from them to the state that the run has. */
function withStateFitted(run: Run, { plan, path }: RunPlace, changes: readonly Change[]): Run {
  let rebuilt: State;
  try {
    const scheduler = replayed(plan, run);
    const lost = [...run.steps, ...run.unfinished].find(({ id, node, next }) =>
      next.length === 0 && scheduler.due(id)?.node !== node
    );
    if (lost) throw new Error(`The graph no longer leads to the step of ${lost.node} that has begun`);
    rebuilt = scheduler.outcome().state;
  } catch (error) {
    throw misfit(path, `The run so far does not fit the changed graph. ${messageOf(error)}`);
  }
  const state = { ...run.state };
  const at = path.length + 1;
  for (const change of changesBelow(changes, [...path, "state"])) {
    const [name, setting] = change.path.slice(at) as string[];
    const isNew = setting === undefined && change.kind !== "changed";
    const hasNewUpdate = setting === "update" && typeof plan.graph.settings.state[name!]?.update === "function";
    if (!isNew && !hasNewUpdate && Object.hasOwn(state, name!) && !isSameValue(state[name!], rebuilt[name!])) {
      throw misfit(change.path, `With this change, the finished steps would give ${name} another value`);
    }
    if (Object.hasOwn(rebuilt, name!)) setKey(state, name!, rebuilt[name!]);
    else delete state[name!];
  }
  return { ...run, state };
}
