/** A graph indexed for running. It holds nothing of any one run, so many runs can share it. */
import { refusal } from "../base/issues.ts";
import { poolNodeOf, SHARED_LISTS } from "../dialects/all.ts";
import { Graph, origins } from "../graph/graph.ts";
import { type WiredNode, Wiring } from "../graph/wiring.ts";
import { StateRules } from "./state/updates.ts";
import { Topology } from "./topology.ts";

const DEFAULT_CONCURRENCY = 100;

export class Plan {
  readonly graph: Graph;
  /** The file that the graph was loaded from. */
  readonly file: URL | undefined;
  readonly rules: StateRules;
  readonly wiring: Wiring;
  readonly nodes: ReadonlyMap<string, WiredNode>;
  readonly entries: readonly string[];
  #topology: Topology | undefined;

  /** The graph's placeholders must be filled. */
  constructor(graph: Graph) {
    let wiring = new Wiring(graph);
    const pool = wiring.isPool ? poolNodeOf(graph) : undefined;
    if (pool) wiring = new Wiring(new Graph(graph.name).addNode(pool).setEntry(pool.name));
    this.graph = graph;
    this.file = origins.get(graph);
    this.rules = new StateRules(graph.settings.state, SHARED_LISTS);
    this.wiring = wiring;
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

  /** Computed on first use, in linear time. A run with no fork, join or failure never needs it. */
  get topology(): Topology {
    return this.#topology ??= new Topology(this.wiring);
  }
}
