/** A prepared graph, indexed for running. */
import { refusal } from "../base/issues.ts";
import { poolNodeOf, SHARED_LISTS } from "../dialects/all.ts";
import { Graph, origins } from "../graph/graph.ts";
import { ERROR_NODE, type WiredNode, Wiring } from "../graph/wiring.ts";
import { StateRules } from "./state/updates.ts";

/** Holds nothing of any one run, so it serves many. */
export interface Plan {
  readonly graph: Graph;
  /** The file that the graph was loaded from. */
  readonly file: URL | undefined;
  readonly rules: StateRules;
  readonly places: ReadonlyMap<string, WiredNode>;
  readonly entries: readonly string[];
}

/** The graph's placeholders must be filled. */
export function planOf(graph: Graph): Plan {
  let wiring = new Wiring(graph);
  const pool = wiring.isPool ? poolNodeOf(graph) : undefined;
  if (pool) wiring = new Wiring(new Graph(graph.name).addNode(pool).setEntry(pool.name));
  const { entries } = wiring.graph;
  if (entries.length === 0) {
    const problem = `The graph "${graph.name}" has no entry`;
    throw refusal("missing_key", ["entry"], [problem, "Name the node where a run starts"]);
  }
  const rules = new StateRules(graph.settings.state, SHARED_LISTS);
  return { graph, file: origins.get(graph), rules, places: wiring.nodes, entries };
}

/** Where a branch goes when the node's budget is spent. */
export function exitOf({ exit, wiring }: WiredNode): string | undefined {
  return exit ?? (wiring.nodes.has(ERROR_NODE) ? ERROR_NODE : undefined);
}
