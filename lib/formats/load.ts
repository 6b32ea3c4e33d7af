/** Loading graphs from files, text and plain data. */
import { link } from "../codec/link.ts";
import type { Graph } from "../graph/graph.ts";
import { type FilePath, pathOf, readTextFile, urlOf } from "./file.ts";
import { codecOptions, type GraphIoOptions, warn } from "./options.ts";
import { inFile, readSource, reissued } from "./read.ts";
import { parseText, type Source, sourceOf } from "./text.ts";

async function load(source: Source, options: GraphIoOptions, file?: string): Promise<Graph> {
  const codec = codecOptions(options);
  const reading = await readSource(source, codec);
  warn(file === undefined ? reading.warnings : inFile(reading.warnings, file), options);
  try {
    return await link(reading, codec, (linker) => linker.graph(reading.document));
  } catch (error) {
    throw reissued(error, reading.place);
  }
}

/**
 * Loads a graph from a file. The format and the dialect are detected. With the default options it imports
 * nothing and evaluates nothing.
 *
 * @throws {GraphSerializationError} With every problem in the file, each with its line and column.
 */
export async function loadGraph(path: FilePath, options: GraphIoOptions = {}): Promise<Graph> {
  const text = await readTextFile(path);
  try {
    return await load(parseText(text), { ...options, base: urlOf(path) }, pathOf(path));
  } catch (error) {
    throw reissued(error, (issues) => inFile(issues, pathOf(path)));
  }
}

/**
 * Loads a graph from YAML or JSON text.
 *
 * ```ts
 * import { parseGraph } from "@graphkeep/graphkeep";
 * import assert from "node:assert/strict";
 *
 * const graph = await parseGraph("{version: 2, entry: answer, nodes: {answer: {temperature: 0.2}}}");
 * assert.equal(graph.node("answer").settings.temperature, 0.2);
 * ```
 */
export async function parseGraph(text: string, options: GraphIoOptions = {}): Promise<Graph> {
  return await load(parseText(text), options);
}

/** Loads a graph from plain data, such as `graphToConfig` gives. The data is not changed or kept. */
export async function graphFromConfig(config: unknown, options: GraphIoOptions = {}): Promise<Graph> {
  return await load(sourceOf(config), options);
}
