/** The shape of a graph's wiring: its loops, their order, and whom each join waits for. */
import { bypassTest, postOrder, stronglyConnected } from "../base/reach.ts";
import { END } from "../base/types.ts";
import { DEFAULT_GROUP, listOf } from "../graph/edge.ts";
import { exitOf, type Plan } from "./plan.ts";

/** Nodes that can all reach each other, or one node that is in no loop. Regions form no loop among themselves. */
export interface Region {
  readonly next: Set<Region>;
  isLoop: boolean;
}

export interface Topology {
  readonly targets: ReadonlyMap<string, readonly string[]>;
  readonly regions: ReadonlyMap<string, Region>;
  /** A node comes before those that it leads to, ways back aside. */
  readonly ranks: ReadonlyMap<string, number>;
  /** For each join of mode `all` and each of its groups, the sources with their places in edge order. */
  readonly sources: ReadonlyMap<string, ReadonlyMap<string, ReadonlyMap<string, number>>>;
  /** For each such join, the first of its groups that has each source. */
  readonly firstGroups: ReadonlyMap<string, ReadonlyMap<string, string>>;
}

const topologies = new WeakMap<Plan, Topology>();

/** Worked out on first use, in linear time. A run with no join, failure or long loop never needs it. */
export function topologyOf(plan: Plan): Topology {
  let topology = topologies.get(plan);
  if (!topology) {
    const targets = new Map<string, string[]>();
    for (const place of plan.places.values()) {
      const exit = place.budget < Infinity ? exitOf(place) : undefined;
      targets.set(place.name, [...place.successors, exit ?? END].filter((name) => plan.places.has(name)));
    }
    const order = postOrder([...plan.entries, ...targets.keys()], targets).reverse();
    const ranks = new Map(order.map((name, rank) => [name, rank]));
    topology = { targets, ranks, regions: regionsOf(order, targets), ...sourcesOf(plan, targets) };
    topologies.set(plan, topology);
  }
  return topology;
}

function regionsOf(order: readonly string[], targets: Topology["targets"]): Map<string, Region> {
  const regions = new Map<string, Region>();
  for (const group of stronglyConnected(order, targets)) {
    const region: Region = { next: new Set(), isLoop: false };
    for (const name of group) regions.set(name, region);
  }
  for (const [from, names] of targets) {
    const region = regions.get(from)!;
    for (const to of names) {
      if (regions.get(to) === region) region.isLoop = true;
      else region.next.add(regions.get(to)!);
    }
  }
  return regions;
}

function sourcesOf({ graph, places }: Plan, targets: Topology["targets"]): Pick<Topology, "sources" | "firstGroups"> {
  const joins = new Map<string, Map<string, Map<string, number>>>();
  for (const { name, join } of places.values()) if (join) joins.set(name, new Map());
  function add(from: string, to: string, group: string): void {
    const groups = joins.get(to);
    if (!groups) return;
    const sources = groups.get(group) ?? new Map<string, number>();
    groups.set(group, sources.has(from) ? sources : sources.set(from, sources.size));
  }
  for (const { from, to, group } of graph.edges) for (const target of listOf(to)) add(from, target, group);
  const firstGroups = new Map<string, Map<string, string>>();
  for (const [name, groups] of joins) {
    const first = new Map<string, string>();
    for (const [group, sources] of groups) for (const from of sources.keys()) first.set(from, first.get(from) ?? group);
    firstGroups.set(name, first);
  }
  // A source that leads here by a setting, such as `defaultNext`, is in the default group.
  for (const [from, names] of targets) {
    for (const to of names) {
      const first = firstGroups.get(to);
      if (!first || to === from || first.has(from)) continue;
      add(from, to, DEFAULT_GROUP);
      first.set(from, DEFAULT_GROUP);
    }
  }
  return { sources: joins, firstGroups };
}

const bypassTests = new WeakMap<Plan, ReturnType<typeof bypassTest>>();

/** Whether the wiring reaches `to` only by way of a node that asks a person, which `from` has not passed. */
export function skipsPerson(plan: Plan, from: string, to: string): boolean {
  let bypasses = bypassTests.get(plan);
  if (!bypasses) {
    const asking = new Set(
      [...plan.places.values()].filter(({ node }) => node.type.asksPerson).map(({ name }) => name),
    );
    bypasses = asking.size === 0 ? () => false : bypassTest(plan.entries, topologyOf(plan).targets, asking);
    bypassTests.set(plan, bypasses);
  }
  return bypasses(from, to);
}
