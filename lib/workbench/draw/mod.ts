import type { GraphSource } from "../source.ts";
import type { DrawOptions } from "./types.ts";

export type { DrawOptions } from "./types.ts";

/**
 * Draws a graph as a Mermaid flowchart or a self-contained SVG. It runs no code that a file names, and a live graph
 * need not be savable.
 *
 * ```ts
 * import { drawGraph, Graph, promptNode } from "@graphkeep/graphkeep";
 * import assert from "node:assert/strict";
 *
 * const graph = new Graph("hello").addNode(promptNode("answer")).setEntry("answer");
 * assert.match(await drawGraph(graph), /^flowchart TD/);
 * assert.match(await drawGraph(graph, { format: "svg" }), /^<svg /);
 * ```
 *
 * @throws {GraphSerializationError} If the file has errors, or the graph is too large for an SVG.
 */
export async function drawGraph(source: GraphSource, options: DrawOptions = {}): Promise<string> {
  return await (await import("./draw.ts")).draw(source, options);
}
