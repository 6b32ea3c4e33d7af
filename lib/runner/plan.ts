/** A prepared graph, indexed for running. */
import { refusal } from "../base/issues.ts";
import { addTo } from "../base/lists.ts";
import { END } from "../base/types.ts";
import { autonomousNode } from "../dialects/promptise/nodes/autonomous.ts";
import { type Edge, type Join, listOf } from "../graph/edge.ts";
import type { Flag } from "../graph/flags.ts";
import type { Graph } from "../graph/graph.ts";
import type { GraphNode } from "../graph/node.ts";
import { ERROR_NODE, formsPool, namedTargets } from "../graph/targets.ts";
import { StateRules } from "./state/updates.ts";

/** A node with its wiring. */
export interface Place {
  readonly name: string;
  readonly node: GraphNode;
  /** The edges that leave it, in the order in which they are tried. */
  readonly edges: readonly Edge[];
  /** The index of each in the graph's edges. */
  readonly edgeIndexes: readonly number[];
  /** How often it may run. */
  readonly budget: number;
  /** Where to go when the budget is spent. */
  readonly exit: string | undefined;
  /** Its join, if that is of mode `all`. */
  readonly join: Join | undefined;
}

/** Holds nothing of any one run, so it serves many. */
export interface Plan {
  readonly graph: Graph;
  readonly rules: StateRules;
  readonly places: ReadonlyMap<string, Place>;
  readonly entries: readonly string[];
}

/** The graph's placeholders must be filled. */
export function planOf(graph: Graph): Plan {
  const pool = pooled(graph);
  const entries = pool ? [pool.name] : graph.entries;
  if (entries.length === 0) {
    throw refusal("missing_key", ["entry"], [
      `The graph "${graph.name}" has no entry`,
      "Name the node where a run starts",
    ]);
  }
  const leaving = new Map<string, number[]>();
  graph.edges.forEach(({ from }, index) => addTo(leaving, from, index));
  const places = new Map<string, Place>();
  for (const node of pool ? [pool] : graph.nodes.values()) {
    places.set(node.name, placeOf(node, graph, leaving.get(node.name) ?? []));
  }
  return { graph, rules: new StateRules(graph.settings.state), places, entries };
}

function placeOf(node: GraphNode, graph: Graph, edgeIndexes: number[]): Place {
  edgeIndexes.sort((a, b) => graph.edges[b]!.priority - graph.edges[a]!.priority);
  const { name, settings } = node;
  const loop = graph.loops.get(name);
  const join = graph.joins.get(name);
  return {
    name,
    node,
    edges: edgeIndexes.map((index) => graph.edges[index]!),
    edgeIndexes,
    budget: Math.min(settings.maxIterations ?? Infinity, loop?.maxIterations ?? Infinity),
    exit: loop?.exitTo ?? settings.transitions.error ?? (graph.nodes.has(ERROR_NODE) ? ERROR_NODE : undefined),
    join: join?.mode === "all" ? join : undefined,
  };
}

/** In autonomous mode, nodes that nothing wires together become the pool of one autonomous node. */
function pooled(graph: Graph): GraphNode | undefined {
  const { mode, nodes, edges, loops, entries } = graph;
  const counts = { nodes: nodes.size, edges: edges.length, loops: loops.size, entries: entries.length };
  if (!formsPool(mode, counts, () => [...nodes.values()].some((node) => namedTargets(node).length > 0))) return;
  const nodePool = [...nodes.values()];
  const flagged = (flag: Flag): string[] => nodePool.filter((node) => hasFlag(node, flag)).map(({ name }) => name);
  return autonomousNode(graph.name || "graph", {
    nodePool,
    entryNode: graph.entries[0] ?? flagged("entry")[0] ?? null,
    terminalNodes: flagged("terminal"),
  });
}

export function hasFlag(node: GraphNode, flag: Flag): boolean {
  return node.settings.flags.includes(flag);
}

/** Every node that the wiring or the settings name as a way on. An output may still name any other. */
export function targetsOf(place: Place): string[] {
  const targets = namedTargets(place.node);
  for (const edge of place.edges) for (const to of listOf(edge.to)) if (to !== END) targets.push(to);
  if (place.exit !== undefined && place.exit !== END && place.budget < Infinity) targets.push(place.exit);
  return targets;
}
