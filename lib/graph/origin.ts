import type { Graph } from "./graph.ts";

/** The file that each loaded graph's relative paths start at. It is no part of the graph, so it is kept beside it. */
export const origins: WeakMap<Graph, URL> = new WeakMap();

export function withOrigin(graph: Graph, file: URL | undefined): Graph {
  if (file?.protocol === "file:") origins.set(graph, file);
  return graph;
}
