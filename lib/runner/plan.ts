/** A graph indexed for running. It holds nothing of any one run, so many runs can share it. */
import { refusal } from "../base/issues.ts";
import { bypassTest, type Links, postOrder, stronglyConnected } from "../base/reach.ts";
import { END } from "../base/types.ts";
import { poolNodeOf, SHARED_LISTS } from "../dialects/all.ts";
import { Graph, origins } from "../graph/graph.ts";
import { ERROR_NODE, type WiredNode, Wiring } from "../graph/wiring.ts";
import { StateRules } from "./state/updates.ts";

const DEFAULT_CONCURRENCY = 100;

/** A strongly connected component: nodes that can all reach each other, or one node that is in no loop. */
export interface Region {
  readonly next: Set<Region>;
  isLoop: boolean;
}

export interface Topology {
  /** The nodes that each node's wiring leads to. */
  readonly targets: Links;
  readonly regions: ReadonlyMap<string, Region>;
  /** Each node's place in topological order, ignoring edges that go back. */
  readonly ranks: ReadonlyMap<string, number>;
}

export class Plan {
  readonly graph: Graph;
  /** The file that the graph was loaded from. */
  readonly file: URL | undefined;
  readonly rules: StateRules;
  readonly nodes: ReadonlyMap<string, WiredNode>;
  readonly entries: readonly string[];
  #topology: Topology | undefined;
  #bypasses: ReturnType<typeof bypassTest> | undefined;

  /** The graph's placeholders must be filled. */
  constructor(graph: Graph) {
    let wiring = new Wiring(graph);
    const pool = wiring.isPool ? poolNodeOf(graph) : undefined;
    if (pool) wiring = new Wiring(new Graph(graph.name).addNode(pool).setEntry(pool.name));
    this.graph = graph;
    this.file = origins.get(graph);
    this.rules = new StateRules(graph.settings.state, SHARED_LISTS);
    this.nodes = wiring.nodes;
    this.entries = wiring.graph.entries;
    if (this.entries.length > 0) return;
    const problem = `The graph "${graph.name}" has no entry`;
    throw refusal("missing_key", ["entry"], [problem, "Name the node where a run starts"]);
  }

  /** The most tasks that may run at once. The caller's limit wins at the top, and a nested graph's own below it. */
  concurrency(given: number | undefined, isNested = false): number {
    const own = this.graph.settings.maxConcurrency;
    return (isNested ? own ?? given : given ?? own) ?? DEFAULT_CONCURRENCY;
  }

  /** Where a branch goes when the node's budget is spent. */
  exitOf({ exit }: WiredNode): string | undefined {
    return exit ?? (this.nodes.has(ERROR_NODE) ? ERROR_NODE : undefined);
  }

  /** Computed on first use, in linear time. A run with no join, failure or loop never needs it. */
  get topology(): Topology {
    if (this.#topology) return this.#topology;
    const targets = new Map<string, string[]>();
    for (const [name, wired] of this.nodes) {
      const exit = wired.budget < Infinity ? this.exitOf(wired) : undefined;
      targets.set(name, [...wired.successors, exit ?? END].filter((to) => this.nodes.has(to)));
    }
    const order = postOrder([...this.entries, ...targets.keys()], targets).reverse();
    const ranks = new Map(order.map((name, rank) => [name, rank]));
    return this.#topology = { targets, ranks, regions: regionsOf(order, targets) };
  }

  /** Whether the wiring reaches `to` only through a node that asks a person, which `from` has not passed. */
  skipsPerson(from: string, to: string): boolean {
    if (!this.#bypasses) {
      const asking = new Set([...this.nodes.values()].filter(({ type }) => type.asksPerson).map(({ name }) => name));
      this.#bypasses = asking.size === 0 ? () => false : bypassTest(this.entries, this.topology.targets, asking);
    }
    return this.#bypasses(from, to);
  }
}

function regionsOf(order: readonly string[], targets: Links): Map<string, Region> {
  const regions = new Map<string, Region>();
  for (const names of stronglyConnected(order, targets)) {
    const region: Region = { next: new Set(), isLoop: false };
    for (const name of names) regions.set(name, region);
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
