/** Makes a graph ready to run. */
import { Component } from "./component.ts";
import type { Edge } from "./edge.ts";
import { Filler } from "./fill.ts";
import { type Graph, graphOf, partsOf } from "./graph.ts";
import { GRAPH_FIELDS } from "./graph_settings.ts";
import { throwIfAny } from "../base/issues.ts";
import { sameData } from "./mapping.ts";
import { buildNodeSettings, GraphNode } from "./node.ts";
import { origins, withOrigin } from "./origin.ts";
import type { PlaceholderOptions } from "./placeholder.ts";
import { reachTest } from "./reach.ts";
import { namedTargets } from "./targets.ts";
import type { LeafShape } from "./walker.ts";
import { checkWiring } from "./wiring.ts";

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
