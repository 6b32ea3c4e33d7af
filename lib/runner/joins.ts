/**
 * Holds branches at joins of mode `all`. A join opens when every source of a group has arrived, or when
 * nothing more can arrive. To know that at once, each region counts the live regions that lead to it.
 *
 * @module
 */
import { addTo } from "../base/mapping.ts";
import { postOrder } from "../base/reach.ts";
import type { Step } from "../graph/step.ts";
import type { Plan } from "./plan.ts";
import { type Region, type Topology, topologyOf } from "./topology.ts";

/** What the joins need to know of a branch that arrives. */
export interface Arriving {
  readonly from: string | undefined;
  /** The group of the edge that it came by. */
  readonly group: string | undefined;
  /** Its place among branches that a router sent to one node several times over. Empty for any other. */
  readonly copy: readonly number[];
}

/** A join that opens, with its branches in edge order. */
export interface Opening<Arrival> {
  readonly node: string;
  readonly group: string;
  readonly arrivals: readonly Arrival[];
}

interface Gate<Arrival> {
  readonly node: string;
  readonly group: string;
  /** The arrivals by the source's place in edge order. */
  readonly held: Map<number, Arrival[]>;
  /** One arrival from a source is not all when it runs in copies. */
  hasCopies: boolean;
}

interface Activity<Arrival> {
  readonly region: Region;
  /** The steps here that are due, running, paused or failed. */
  steps: number;
  /** The live regions that lead here. */
  upstream: number;
  /** Whether the regions after it count it as live. */
  live: boolean;
  readonly gates: Map<object, Gate<Arrival>>;
}

export class Joins<Arrival extends Arriving> {
  readonly #topology: Topology;
  readonly #activities = new Map<Region, Activity<Arrival>>();
  readonly #stalled: Activity<Arrival>[] = [];

  constructor(topology: Topology) {
    this.#topology = topology;
  }

  /** Counts a step of this node as begun (1) or over (-1). Count its successors first. */
  count(node: string, change: 1 | -1): void {
    const activity = this.#activityAt(node);
    activity.steps += change;
    this.#spread(activity);
  }

  /**
   * Gives the opening, if this arrival completes one, or `"held"`. A branch that no group expects passes by.
   * `size` is how many sources complete it, if not all.
   */
  arrive(node: string, arrival: Arrival, size?: number): Opening<Arrival> | "held" | undefined {
    const groups = this.#topology.sources.get(node);
    if (!groups || arrival.from === undefined) return undefined;
    const group = arrival.group ?? this.#topology.firstGroups.get(node)!.get(arrival.from);
    if (group === undefined) return undefined;
    const sources = groups.get(group)!;
    const activity = this.#activityAt(node);
    const gate: Gate<Arrival> = activity.gates.get(sources) ?? { node, group, held: new Map(), hasCopies: false };
    activity.gates.set(sources, gate);
    const place = sources.get(arrival.from)!;
    addTo(gate.held, place, arrival);
    gate.hasCopies ||= arrival.copy.length > 0;
    this.#spread(activity);
    if (gate.hasCopies || gate.held.size < (size ?? sources.size)) return "held";

    const arrivals = [...sources.values()].filter((place) => gate.held.has(place)).map((place) => {
      const queue = gate.held.get(place)!;
      if (queue.length === 1) gate.held.delete(place);
      return queue.shift()!;
    });
    if (gate.held.size === 0) activity.gates.delete(sources);
    return { node, group, arrivals };
  }

  /** Opens each join that nothing more can reach. Within a loop, the earliest goes first, since it may feed the rest. */
  release(open: (opening: Opening<Arrival>) => void): void {
    const { ranks, sources } = this.#topology;
    for (let activity = this.#stalled.pop(); activity; activity = this.#stalled.pop()) {
      if (!isStalled(activity)) continue;
      const { node, group, held } = [...activity.gates.values()]
        .reduce((first, gate) => ranks.get(gate.node)! < ranks.get(first.node)! ? gate : first);
      activity.gates.delete(sources.get(node)!.get(group)!);
      const arrivals = [...held].sort(([a], [b]) => a - b).flatMap(([, queue]) => queue.sort(byCopy));
      open({ node, group, arrivals });
      this.#spread(activity);
    }
  }

  #activityAt(node: string): Activity<Arrival> {
    return this.#activityOf(this.#topology.regions.get(node)!);
  }

  #activityOf(region: Region): Activity<Arrival> {
    let activity = this.#activities.get(region);
    if (!activity) {
      this.#activities.set(region, activity = { region, steps: 0, upstream: 0, live: false, gates: new Map() });
    }
    return activity;
  }

  #spread(start: Activity<Arrival>): void {
    const changed = [start];
    for (let activity = changed.pop(); activity; activity = changed.pop()) {
      if (isStalled(activity)) this.#stalled.push(activity);
      const live = activity.steps + activity.upstream + activity.gates.size > 0;
      if (live === activity.live) continue;
      activity.live = live;
      for (const region of activity.region.next) {
        const next = this.#activityOf(region);
        next.upstream += live ? 1 : -1;
        changed.push(next);
      }
    }
  }
}

/**
 * Whether a join lacks a branch because of this step's no, although a yes would have led here. Opening it would do
 * what was refused. It is otherwise if the way that the no took has come here too.
 */
export function isBlockedBy(plan: Plan, { node, group, arrivals }: Opening<Arriving>, no: Step): boolean {
  const { targets, sources } = topologyOf(plan);
  const reachableFrom = (starts: readonly string[]) => new Set(postOrder(starts, targets, new Set([no.node])));
  if (!reachableFrom([no.denial!.blocks!]).has(node)) return false;
  const elsewhere = reachableFrom(plan.entries);
  const ways = no.next.filter(({ edge }) => edge === undefined || !plan.graph.edges[edge]!.parallel);
  const afterNo = reachableFrom(ways.map(({ to }) => to));
  const came = new Set(arrivals.map(({ from }) => from!));
  if ([...came].some((from) => afterNo.has(from) && !elsewhere.has(from))) return false;
  return [...sources.get(node)!.get(group)!.keys()].some((from) => !came.has(from) && !elsewhere.has(from));
}

function isStalled({ steps, upstream, gates }: Activity<unknown>): boolean {
  return gates.size > 0 && steps + upstream === 0;
}

function byCopy(a: Arriving, b: Arriving): number {
  const at = a.copy.findIndex((place, index) => place !== b.copy[index]);
  return at < 0 ? a.copy.length - b.copy.length : a.copy[at]! - (b.copy[at] ?? -1);
}
