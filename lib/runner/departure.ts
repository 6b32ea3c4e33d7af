/** What a finished step does to its branch, and the ways by which the branch goes on. */
import { NONE } from "../base/frozen.ts";
import { hasFlag } from "../graph/flags.ts";
import type { Step, TakenRoute } from "../graph/step.ts";
import type { WiredNode } from "../graph/wiring.ts";
import type { Arrival } from "./arrival.ts";
import { shareOf } from "./growth.ts";
import type { Lane } from "./lanes.ts";
import type { Plan } from "./plan.ts";
import { type Branch, type Change, extended, visitOf } from "./state/branch.ts";

export interface Way extends Pick<Arrival, "from" | "group" | "copy" | "isEmpty" | "sees"> {
  readonly to: string;
  /** Whether it is the route of the step's no. A `parallel` edge is not. */
  readonly followsDenial: boolean;
}

/** A branch remembers a node only for a budget, a cache or a no. The items of a fan-out may answer each other's no. */
export function changeOf(step: Step, wired: WiredNode, { branch, copy }: Arrival, keepsStep = false): Change {
  const { node, merged, deltas } = step;
  const known = visitOf(branch, node);
  const isCached = hasFlag(wired, "cacheable");
  const visit = known || wired.budget < Infinity || isCached || step.denial || copy
    ? { node, count: (known?.count ?? 0) + 1, passed: step.denial ? undefined : step, steps: isCached ? [step] : NONE }
    : undefined;
  return { merged, deltas, visit, step: keepsStep ? step : undefined };
}

/** The branch that takes the route of a step's no. A join that it comes to need not stay shut for that no. */
export function afterDenial(branch: Branch, step: Step): Branch {
  const visit = { node: step.node, count: 0, passed: step, steps: NONE };
  return extended(branch, { deltas: NONE, visit }, branch.state);
}

/** `isLegacy` marks copies as release 0.1.0 did: all the routes of a step that names some node twice, and no others. */
export function waysOf(
  plan: Plan,
  { node, wave, next, denial }: Step,
  { copy: outer }: Arrival,
  isLegacy: boolean,
): Way[] {
  const counts = next.length > 1 ? countsOf(next) : undefined;
  const ways: Way[] = [];
  for (let index = 0; index < next.length; index++) {
    const { to, edge: at, sees, empty } = next[index]!;
    const edge = at === undefined ? undefined : plan.graph.edges[at];
    if (at !== undefined && !edge) throw new Error(`There is no edge ${at}`);
    const isRepeated = counts !== undefined && (isLegacy ? counts.size < next.length : counts.get(to)! > 1);
    // A fan-out to one item or to none must join as one to many does.
    const isItem = isRepeated || empty || (sees && edge?.router && !isLegacy);
    const copy = isItem
      ? { outer, wave, index, isRepeated, ...shareOf(outer, edge && !edge.router ? 1 : next.length) }
      : outer;
    const followsDenial = denial !== undefined && !edge?.parallel;
    const collectors = empty ? plan.topology.collectorsOf(at!) : NONE;
    for (const { barrier: { node: to, group }, from } of collectors) {
      ways.push({ to, from, group, copy, isEmpty: true, sees, followsDenial: false });
    }
    if (collectors.length === 0) {
      ways.push({ to, from: node, group: edge?.group, copy, isEmpty: false, sees, followsDenial });
    }
  }
  return ways;
}

function countsOf(routes: readonly TakenRoute[]): Map<string, number> {
  const counts = new Map<string, number>();
  for (const { to } of routes) counts.set(to, (counts.get(to) ?? 0) + 1);
  return counts;
}

/**
 * Gives each way one of the lanes. They are in edge order, but those that leave a loop come before those
 * that stay in it, so that what an early pass set off is not folded over the work of a later one.
 */
export function lanesFor(
  { topology }: Plan,
  node: string,
  ways: readonly Way[],
  lanes: readonly Lane[],
): readonly Lane[] {
  const { regions } = topology.whole;
  const region = regions.get(node)!;
  if (!region.isLoop) return lanes;
  const stays = ways.map(({ to }) => regions.get(to) === region);
  let [leaving, staying] = [0, stays.filter((it) => !it).length];
  return stays.map((it) => lanes[it ? staying++ : leaving++]!);
}
