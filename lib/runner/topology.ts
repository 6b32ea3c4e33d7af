/** The shape of a graph, as joins need to know it: what can lead to what, and where the branches of each join part. */
import { NONE } from "../base/frozen.ts";
import { appendTo, cached } from "../base/mapping.ts";
import { immediateDominators, type Links, postOrder, reversed, stronglyConnected } from "../base/reach.ts";
import { END } from "../base/types.ts";
import { DEFAULT_GROUP, listOf } from "../graph/edge.ts";
import { ERROR_NODE, type WiredNode, type Wiring } from "../graph/wiring.ts";
import { isForFailure } from "../nodes/approval/denial.ts";

/** One edge group of one join. */
export interface Barrier {
  readonly node: string;
  readonly group: string;
  /** Each source's position in edge order. */
  readonly sources: Map<string, number>;
}

/** A node, by its name, or a barrier in front of one. */
export type Vertex = string | Barrier;

/** A strongly connected component: vertices that can all reach each other, or one vertex that is in no loop. */
export interface Region {
  readonly next: Set<Region>;
  isLoop: boolean;
}

/** Some of a graph's vertices, with the links among them. */
export class Area {
  readonly links: Links<Vertex>;
  /** In topological order, ignoring links that go back. */
  readonly order: readonly Vertex[];
  readonly regions: Map<Vertex, Region> = new Map();
  readonly #barriersAfter = new Map<string, Barrier[]>();
  #ranks: Map<Vertex, number> | undefined;

  constructor(starts: readonly Vertex[], links: Links<Vertex>) {
    this.links = links;
    this.order = postOrder([...starts, ...links.keys()], links).reverse();
    for (const vertices of stronglyConnected(this.order, links)) {
      const region: Region = { next: new Set(), isLoop: false };
      for (const vertex of vertices) this.regions.set(vertex, region);
    }
    for (const [from, targets] of links) {
      const region = this.regions.get(from)!;
      for (const to of targets) {
        if (this.regions.get(to) === region) region.isLoop = true;
        else region.next.add(this.regions.get(to)!);
      }
    }
  }

  rankOf(vertex: Vertex): number {
    return (this.#ranks ??= new Map(this.order.map((vertex, rank) => [vertex, rank]))).get(vertex)!;
  }

  /** The barriers that these nodes lead to, and `other` does not. */
  barriersOnlyAfter(nodes: readonly string[], other: string): readonly Barrier[] {
    return cached(this.#barriersAfter, JSON.stringify([other, ...new Set(nodes)]), () => {
      const seen = new Set(postOrder<Vertex>([other], this.links));
      return postOrder<Vertex>(nodes, this.links, seen).filter((vertex) => typeof vertex !== "string");
    });
  }
}

/** A barrier that a fan-out's items would come to, and the source that would bring them. */
export interface Collector {
  readonly barrier: Barrier;
  readonly from: string;
}

export class Topology {
  /** The nodes that each node's wiring leads to. */
  readonly targets: Links;
  /** Every node and barrier. */
  readonly whole: Area;
  readonly #wiring: Wiring;
  /** By node, and then by group. */
  readonly #barriers = new Map<string, Map<string, Barrier>>();
  readonly #collectors = new Map<number, Collector[]>();
  readonly #areas = new Map<string, Area>();
  #sources: Links<Vertex> | undefined;
  #dominators: Map<Vertex, Vertex | undefined> | undefined;
  #forks: Map<Vertex, Barrier[]> | undefined;

  constructor(wiring: Wiring) {
    const { nodes, graph } = this.#wiring = wiring;
    const targets = this.targets = new Map<string, string[]>();
    const links = new Map<Vertex, Vertex[]>();
    for (const [name, wired] of nodes) {
      const exit = wired.loop || wired.settings.maxIterations !== null ? exitOf(wired) : undefined;
      targets.set(name, [...wired.successors, exit ?? END].filter((to) => nodes.has(to)));
      links.set(name, targets.get(name)!.filter((to) => !nodes.get(to)!.join));
    }
    const expect = (from: string, node: string, group: string): void => {
      if (!nodes.get(node)?.join) return;
      const groups = cached(this.#barriers, node, () => new Map<string, Barrier>());
      const barrier = cached(groups, group, (): Barrier => ({ node, group, sources: new Map() }));
      if (barrier.sources.has(from)) return;
      if (barrier.sources.size === 0) links.set(barrier, [node]);
      barrier.sources.set(from, barrier.sources.size);
      links.get(from)!.push(barrier);
    };
    for (const { from, to, group } of graph.edges) for (const node of listOf(to)) expect(from, node, group);
    // A source that leads to a join only by a setting, such as `defaultNext`, is in the default group.
    for (const [from, names] of this.#barriers.size > 0 ? targets : []) {
      const byEdge = new Set(nodes.get(from)!.edges.flatMap(({ to }) => to));
      for (const to of names.filter((to) => !byEdge.has(to) && nodes.get(to)!.join)) {
        if (to === from) links.get(from)!.push(to);
        else expect(from, to, DEFAULT_GROUP);
      }
    }
    this.whole = new Area(graph.entries, links);
  }

  /** The barrier at which a branch waits on its way to a node, if a join expects it. */
  barrierOf(node: string, from: string | undefined, group: string | undefined): Barrier | undefined {
    const groups = this.#barriers.get(node);
    return groups && (groups.get(group!) ?? [...groups.values()].find(({ sources }) => sources.has(from!)));
  }

  /** The first of these barriers that the entries lead to by a source that these nodes do not lead to. */
  sharedBarrier(nodes: readonly string[], barriers: readonly Barrier[]): Barrier | undefined {
    const own = new Set(postOrder<Vertex>(nodes, this.whole.links));
    const others = new Set(postOrder<Vertex>(this.#wiring.graph.entries, this.whole.links, own));
    return barriers.find(({ sources }) => [...sources.keys()].some((source) => others.has(source)));
  }

  /** The vertices that link to each vertex. */
  get sources(): Links<Vertex> {
    return this.#sources ??= reversed(this.whole.order, this.whole.links);
  }

  /** The last vertex that every path to this one goes through. For a barrier, that is the node where its branches part. */
  dominatorOf(vertex: Vertex): Vertex | undefined {
    if (!this.#dominators) {
      const { order, links } = this.whole;
      const { entries } = this.#wiring.graph;
      const wired = new Set(postOrder<Vertex>(entries, links));
      // A node's own choice may lead to what no wiring does.
      const starts = new Set([...entries, ...order.filter((vertex) => !wired.has(vertex))]);
      this.#dominators = immediateDominators(starts, order, this.sources);
    }
    return this.#dominators.get(vertex);
  }

  /** If the branches of some joins part at this node, and it may run more than once: what lies between it and them. */
  areaAfter(fork: string): Area | undefined {
    const barriers = (this.#forks ??= this.#repeatingForks()).get(fork);
    return barriers && cached(this.#areas, fork, () => {
      const inside = new Set(postOrder<Vertex>(barriers, this.sources, new Set([fork])));
      const within = (from: Vertex): Vertex[] => this.whole.links.get(from)!.filter((to) => inside.has(to));
      return new Area(within(fork), new Map([...inside].map((vertex) => [vertex, within(vertex)])));
    });
  }

  #repeatingForks(): Map<Vertex, Barrier[]> {
    const { order, regions, links } = this.whole;
    const entries = new Set<Vertex>(this.#wiring.graph.entries);
    const isReachedTwice = (vertex: Vertex): boolean =>
      typeof vertex === "string" && this.sources.get(vertex)!.length + Number(entries.has(vertex)) > 1;
    const repeating = new Set(postOrder(order.filter((it) => regions.get(it)!.isLoop || isReachedTwice(it)), links));
    const forks = new Map<Vertex, Barrier[]>();
    for (const vertex of repeating) {
      const fork = typeof vertex === "string" ? undefined : this.dominatorOf(vertex);
      if (repeating.has(fork!)) appendTo(forks, fork!, vertex as Barrier);
    }
    return forks;
  }

  /**
   * The joins that would take the items of the router on this edge: the first on each way on from its targets. One
   * behind a gate counts only if every target leads to it, so that no items are not taken for a yes on another way.
   */
  collectorsOf(edge: number): readonly Collector[] {
    return cached(this.#collectors, edge, () => {
      const { from, to, group } = this.#wiring.graph.edges[edge]!;
      const before = new Set<Vertex>();
      for (let at: Vertex | undefined = from; at !== undefined; at = this.dominatorOf(at)) before.add(at);
      const starts = listOf(to).filter((name) => name !== END).map((name) => this.barrierOf(name, from, group) ?? name);
      const ungated = this.#firstBarriers(from, starts, before, false);
      const isCommon = (barrier: Barrier): boolean =>
        starts.every((start) => this.#firstBarriers(from, [start], before, true).has(barrier));
      return [...this.#firstBarriers(from, starts, before, true)]
        .filter(([barrier]) => ungated.has(barrier) || isCommon(barrier))
        .map(([barrier, from]) => ({ barrier, from }));
    });
  }

  /** Each with the source that leads to it. The search takes no way back, and none that is meant for a failure. */
  #firstBarriers(
    router: string,
    starts: readonly Vertex[],
    before: ReadonlySet<Vertex>,
    passesGates: boolean,
  ): Map<Barrier, string> {
    const reached = new Map(starts.map((start) => [start, router]));
    const barriers = new Map<Barrier, string>();
    for (const [vertex, from] of reached) {
      if (typeof vertex !== "string") barriers.set(vertex, from);
      if (typeof vertex !== "string" || before.has(vertex)) continue;
      const wired = this.#wiring.nodes.get(vertex)!;
      if (!passesGates && (wired.type.gate || wired.type.asksPerson)) continue;
      const avoided = failureTargets(wired);
      for (const next of this.whole.links.get(vertex)!) {
        if (!reached.has(next) && !avoided.has(nodeOf(next))) reached.set(next, vertex);
      }
    }
    return barriers;
  }
}

export function nodeOf(vertex: Vertex): string {
  return typeof vertex === "string" ? vertex : vertex.node;
}

/** Where a branch goes when the node's budget is spent. */
export function exitOf({ exit, wiring }: WiredNode): string | undefined {
  return exit ?? (wiring.nodes.has(ERROR_NODE) ? ERROR_NODE : undefined);
}

/** The nodes that a node leads to only after a failure, a no or a spent budget. */
function failureTargets(wired: WiredNode): Set<unknown> {
  const { edges, settings, type: { gate } } = wired;
  const targets = new Set<unknown>([
    settings.transitions.error,
    ERROR_NODE,
    ...edges.filter(isForFailure).flatMap(({ to }) => to),
  ]);
  for (const key of gate ? [gate.no, gate.timeout ?? gate.no] : NONE) targets.add(settings[key]);
  for (const edge of edges) if (!isForFailure(edge)) { for (const to of listOf(edge.to)) targets.delete(to); }
  targets.delete(settings.defaultNext);
  if (gate) targets.delete(settings[gate.yes]);
  return targets;
}
