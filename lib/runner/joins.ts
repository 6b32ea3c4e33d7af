/**
 * Holds branches at joins of mode `all`. A join opens when every source of an edge group has arrived, or when
 * nothing more can arrive. To know that without a search, each region counts the active regions that lead to it.
 *
 * @module
 */
import { appendTo, cached } from "../base/mapping.ts";
import { postOrder } from "../base/reach.ts";
import { END } from "../base/types.ts";
import { DEFAULT_GROUP, listOf } from "../graph/edge.ts";
import type { Step } from "../graph/step.ts";
import type { Plan, Region } from "./plan.ts";

/** What the joins need to know of a branch that arrives. */
export interface Arriving {
  readonly from: string | undefined;
  /** The group of the edge that it came by. */
  readonly group: string | undefined;
  /** When a router names one node several times: which copy this is, at each such fork. Otherwise empty. */
  readonly copy: readonly number[];
}

/** A join that opens, with its branches in edge order. */
export interface Opening<Arrival> {
  readonly node: string;
  readonly group: string;
  readonly arrivals: readonly Arrival[];
}

/** One edge group of one join. */
interface Barrier<Arrival> {
  readonly node: string;
  readonly group: string;
  /** Each source's position in edge order. */
  readonly sources: Map<string, number>;
  /** The branches that wait, by their source's position. */
  readonly waiting: Map<number, Arrival[]>;
  /** Whether a source runs in copies, so that one arrival from it may not be all. */
  hasCopies: boolean;
}

interface Activity<Arrival> {
  readonly region: Region;
  /** How many steps in the region are due, running, paused or failed. */
  steps: number;
  /** How many active regions lead here. */
  upstream: number;
  isActive: boolean;
  /** The barriers here at which branches wait. */
  readonly barriers: Set<Barrier<Arrival>>;
}

export class Joins<Arrival extends Arriving> {
  readonly #plan: Plan;
  /** By node, and then by group. */
  readonly #barriers = new Map<string, Map<string, Barrier<Arrival>>>();
  readonly #activities = new Map<Region, Activity<Arrival>>();
  readonly #stalled: Activity<Arrival>[] = [];
  /** By node, its last step, if that was a no which blocks a way. */
  readonly #denials = new Map<string, Step>();

  constructor(plan: Plan) {
    this.#plan = plan;
    for (const { from, to, group } of plan.graph.edges) for (const node of listOf(to)) this.#expect(from, node, group);
    // A source that leads to a join only by a setting, such as `defaultNext`, is in the default group.
    for (const [from, targets] of plan.topology.targets) {
      const byEdge = new Set(plan.nodes.get(from)!.edges.flatMap(({ to }) => to));
      for (const to of targets) if (to !== from && !byEdge.has(to)) this.#expect(from, to, DEFAULT_GROUP);
    }
  }

  #expect(from: string, node: string, group: string): void {
    if (!this.#plan.nodes.get(node)?.join) return;
    const create = (): Barrier<Arrival> => ({ node, group, sources: new Map(), waiting: new Map(), hasCopies: false });
    const { sources } = cached(cached(this.#barriers, node, () => new Map<string, Barrier<Arrival>>()), group, create);
    if (!sources.has(from)) sources.set(from, sources.size);
  }

  /** Counts a step of this node as begun (1) or over (-1). */
  count(node: string, change: 1 | -1): void {
    const activity = this.#activityOf(this.#plan.topology.regions.get(node)!);
    activity.steps += change;
    this.#propagate(activity);
  }

  /**
   * Gives the opening if this arrival completes a join, `"waiting"` if it does not, and `undefined` if no join
   * expects the branch. `size` is how many sources complete the join, if not all.
   */
  arrive(node: string, arrival: Arrival, size?: number): Opening<Arrival> | "waiting" | undefined {
    const groups = this.#barriers.get(node);
    if (!groups) return undefined;
    const barrier = groups.get(arrival.group!) ??
      [...groups.values()].find(({ sources }) => sources.has(arrival.from!));
    if (!barrier) return undefined;
    const { group, sources, waiting } = barrier;
    const activity = this.#activityOf(this.#plan.topology.regions.get(node)!);
    activity.barriers.add(barrier);
    appendTo(waiting, sources.get(arrival.from!)!, arrival);
    barrier.hasCopies ||= arrival.copy.length > 0;
    this.#propagate(activity);
    if (barrier.hasCopies || waiting.size < (size ?? sources.size)) return "waiting";

    const arrivals = [...waiting].sort(([a], [b]) => a - b).map(([position, queue]) => {
      if (queue.length === 1) waiting.delete(position);
      return queue.shift()!;
    });
    if (waiting.size === 0) activity.barriers.delete(barrier);
    return { node, group, arrivals };
  }

  /** Takes a finished step, once its successors are counted, and opens each join that nothing more can reach. */
  finish(step: Step, open: (opening: Opening<Arrival>) => void): void {
    const { ranks } = this.#plan.topology;
    if (step.denial?.blocks && step.denial.blocks !== END) this.#denials.set(step.node, step);
    else this.#denials.delete(step.node);
    this.count(step.node, -1);
    for (let activity = this.#stalled.pop(); activity; activity = this.#stalled.pop()) {
      if (!isStalled(activity)) continue;
      // Within a loop the earliest join opens first, since it may feed the others.
      const barrier = [...activity.barriers].reduce((a, b) => ranks.get(b.node)! < ranks.get(a.node)! ? b : a);
      const arrivals = [...barrier.waiting].sort(([a], [b]) => a - b).flatMap(([, queue]) => queue.sort(byCopy));
      const isBlocked = [...this.#denials.values()].some((denied) => this.#isBlockedBy(denied, barrier));
      activity.barriers.delete(barrier);
      barrier.waiting.clear();
      barrier.hasCopies = false;
      if (!isBlocked) open({ node: barrier.node, group: barrier.group, arrivals });
      this.#propagate(activity);
    }
  }

  /**
   * Whether a branch is missing from a join because this step said no. Opening the join would then do what was
   * refused, unless the route that the no took has led to the join as well.
   */
  #isBlockedBy(denied: Step, { node, sources, waiting }: Barrier<Arrival>): boolean {
    const { graph, entries, topology } = this.#plan;
    const reach = (starts: readonly string[]) => new Set(postOrder(starts, topology.targets, new Set([denied.node])));
    if (!reach([denied.denial!.blocks!]).has(node)) return false;
    const independent = reach(entries);
    const routes = denied.next.filter(({ edge }) => edge === undefined || !graph.edges[edge]!.parallel);
    const afterNo = reach(routes.map(({ to }) => to));
    const dependent = [...sources].filter(([from]) => !independent.has(from));
    if (dependent.some(([from, position]) => waiting.has(position) && afterNo.has(from))) return false;
    return dependent.some(([, position]) => !waiting.has(position));
  }

  #activityOf(region: Region): Activity<Arrival> {
    return cached(this.#activities, region, idleActivity<Arrival>);
  }

  /** Passes a change in a region's activity on to the regions after it. */
  #propagate(start: Activity<Arrival>): void {
    const changed = [start];
    for (let activity = changed.pop(); activity; activity = changed.pop()) {
      if (isStalled(activity)) this.#stalled.push(activity);
      const isActive = activity.steps + activity.upstream + activity.barriers.size > 0;
      if (isActive === activity.isActive) continue;
      activity.isActive = isActive;
      for (const region of activity.region.next) {
        const next = this.#activityOf(region);
        next.upstream += isActive ? 1 : -1;
        changed.push(next);
      }
    }
  }
}

function idleActivity<Arrival>(region: Region): Activity<Arrival> {
  return { region, steps: 0, upstream: 0, isActive: false, barriers: new Set() };
}

/** Whether branches wait here, and nothing more can arrive. */
function isStalled({ steps, upstream, barriers }: Activity<unknown>): boolean {
  return barriers.size > 0 && steps + upstream === 0;
}

function byCopy(a: Arriving, b: Arriving): number {
  const at = a.copy.findIndex((place, index) => place !== b.copy[index]);
  return at < 0 ? a.copy.length - b.copy.length : a.copy[at]! - (b.copy[at] ?? -1);
}
