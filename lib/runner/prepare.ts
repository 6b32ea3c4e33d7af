/** Makes a graph ready to run. */
import { throwIfAny } from "../base/issues.ts";
import { sameData } from "../base/mapping.ts";
import { reachTest } from "../base/reach.ts";
import type { PlaceholderOptions } from "../base/secrets/placeholder.ts";
import { Component } from "../graph/component.ts";
import type { Edge } from "../graph/edge.ts";
import { type Graph, graphOf, partsOf } from "../graph/graph.ts";
import { GRAPH_FIELDS } from "../graph/graph_settings.ts";
import { buildNodeSettings, GraphNode } from "../graph/node.ts";
import { origins, withOrigin } from "../graph/origin.ts";
import { namedTargets } from "../graph/targets.ts";
import { checkWiring } from "../graph/wiring.ts";
import { Filler } from "../settings/fill.ts";
import type { LeafShape } from "../settings/walker.ts";

class GraphFiller extends Filler {
  graph(graph: Graph): Graph {
    const known = this.issues.length;
    const parts = this.within(graph.nodes, () => this.given(GRAPH_FIELDS, partsOf(graph)));
    checkWiring(parts, this);
    this.#checkRoutes(graph);
    return this.issues.length === known ? withOrigin(graphOf(parts), origins.get(graph)) : graph;
  }

  #checkRoutes({ nodes, edges }: Graph): void {
    const checked = [...nodes.values()].filter((node) => node.type.checkRoutes);
    if (checked.length === 0) return;
    const leaving = new Map([...nodes.keys()].map((name) => [name, [] as Edge[]]));
    for (const edge of edges) leaving.get(edge.from)?.push(edge);
    const next = (name: string): string[] =>
      nodes.has(name) ? [...leaving.get(name)!.flatMap(({ to }) => to), ...namedTargets(nodes.get(name)!)] : [];
    const leadsTo = reachTest(nodes, next);
    for (const node of checked) {
      const problem = node.type.checkRoutes!(node, leaving.get(node.name)!, (from) => leadsTo(from, node.name));
      if (problem) this.fail("unrouted", problem, "nodes", node.name);
    }
  }

  protected override leaf(shape: LeafShape, given: unknown): unknown {
    const value = super.leaf(shape, given);
    if (value === undefined) return value;
    if (shape.kind === "target") return this.target(value as string);
    if (shape.kind === "graph") return this.graph(value as Graph);
    if (shape.kind === "node") {
      const { name, type, given } = value as GraphNode;
      return new GraphNode(name, type, buildNodeSettings(this, type, given));
    }
    if (shape.kind !== "component") return value;
    const component = value as Component;
    const filled = this.given(component.type.fields, component.given);
    // An untouched component keeps its instance from run to run.
    return sameData(filled, component.given) ? component : new Component(component.type, filled);
  }
}

/**
 * A copy of the graph with every placeholder filled, and the secrets that went into it. Throws all at once
 * what would stop a run: an unfilled placeholder, a value of the wrong type, a missing target.
 */
export function prepareGraph(
  graph: Graph,
  options: PlaceholderOptions,
): { graph: Graph; secrets: Map<string, string> } {
  const filler = new GraphFiller(options);
  const prepared = filler.graph(graph);
  throwIfAny(filler.issues);
  return { graph: prepared, secrets: filler.secrets };
}
