/**
 * Checking, comparing, converting and drawing graphs, and their JSON Schemas. None of these runs code that a file names.
 * Each loads on first use, so saving and loading do not pay for them.
 *
 * @module
 */
import type { JsonSchema } from "../base/types.ts";
import type { GraphIoOptions } from "../io/options.ts";
import type { GraphSource } from "./source.ts";
import type { Change, CheckReport, ConvertOptions, DrawOptions, SchemaOptions } from "./types.ts";

/**
 * Finds every error in a graph, warns of doubtful wiring, and lists what the graph needs. A bad or missing file is
 * reported, not thrown. Types and modules in `options` are checked against too.
 *
 * ```ts
 * import { checkGraph } from "@graphkeep/graphkeep";
 * import assert from "node:assert/strict";
 *
 * const report = await checkGraph({ text: "{mode: static, entry: a, nodes: {a: {tools: [search]}, b: {}}}" });
 * assert.deepEqual(report.needs.tools, ["search"]);
 * assert.deepEqual(report.warnings.map(({ code, path }) => [code, path]), [["unreachable", ["nodes", "b"]]]);
 * ```
 */
export async function checkGraph(source: GraphSource, options: GraphIoOptions = {}): Promise<CheckReport> {
  return await (await import("./check.ts")).check(source, options);
}

/**
 * Gives what changed in meaning between two graphs, in any formats. Layout, comments and spelled-out defaults are no
 * change. A live graph is compared as `options` would save it.
 *
 * ```ts
 * import { diffGraphs } from "@graphkeep/graphkeep";
 * import assert from "node:assert/strict";
 *
 * const [change] = await diffGraphs({ text: "nodes: {a: {}}" }, { text: "nodes: {a: {max_iterations: 3}}" });
 * assert.equal(change?.text, "+ nodes.a.max_iterations: 3");
 * ```
 *
 * @throws {GraphSerializationError} If either graph has errors.
 */
export async function diffGraphs(
  before: GraphSource,
  after: GraphSource,
  options: GraphIoOptions = {},
): Promise<Change[]> {
  return await (await import("./diff.ts")).diff(before, after, options);
}

/**
 * Gives a graph's text in another format, at the newest version, and writes it to `options.to` if that is set.
 *
 * ```ts
 * import { convertGraph } from "@graphkeep/graphkeep";
 * import assert from "node:assert/strict";
 *
 * const json = await convertGraph({ text: "nodes: {a: {type: fanout}}" }, { format: "json" });
 * assert.deepEqual(JSON.parse(json).nodes, { a: { type: "fan_out" } });
 * ```
 *
 * @throws {GraphSerializationError} If the graph has errors, the format cannot hold it, or the file may not be replaced.
 */
export async function convertGraph(source: GraphSource, options: ConvertOptions = {}): Promise<string> {
  return await (await import("./convert.ts")).convert(source, options);
}

/**
 * Gives the JSON Schema (draft 7) of graph files, for completion and checks in editors. It is generated from the
 * declarations, those of your own `nodeTypes` and `components` included.
 */
export async function graphSchema(options: SchemaOptions = {}): Promise<JsonSchema> {
  return await (await import("./schema.ts")).schemaOf(options);
}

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
  return await (await import("./draw/draw.ts")).draw(source, options);
}
