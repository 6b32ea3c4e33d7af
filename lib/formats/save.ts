/** Saving graphs as files, text and plain data. */
import { differences } from "../codec/compare.ts";
import { portable } from "../codec/markers.ts";
import { saveDocument } from "../codec/save.ts";
import type { Json } from "../codec/serializer.ts";
import { header } from "../codec/version.ts";
import { Graph } from "../graph/graph.ts";
import { refusal, throwIfAny } from "../graph/issues.ts";
import { type Mapping, sameData } from "../graph/mapping.ts";
import { type FilePath, pathOf, urlOf, writeTextFile } from "./file.ts";
import { printJson } from "./json.ts";
import { BUILT_IN_CATALOG, codecOptions, type GraphIoOptions } from "./options.ts";
import { readSource } from "./read.ts";
import { checkSize, parseText } from "./text.ts";
import { printYaml } from "./yaml/print.ts";

/** The formats that a graph can be written in. */
export type Format = "yaml" | "json";

/** A document as plain, JSON-safe data. */
export type Config = { [key: string]: Json };

/** The options of calls that write text. */
export interface SaveOptions extends GraphIoOptions {
  /** Default: `"json"` for a path that ends in `.json`, and otherwise `"yaml"`. */
  readonly format?: Format | undefined;
}

function documentOf(graph: Graph, options: GraphIoOptions): Promise<Mapping> {
  if (!(graph instanceof Graph)) throw refusal("invalid_value", [], "Expected a Graph to save");
  return saveDocument((saver) => saver.graph(graph, header()), codecOptions(options));
}

export function printDocument(document: Mapping, format: Format = "yaml"): string {
  if (format !== "yaml" && format !== "json") {
    throw refusal("invalid_value", [], `Unknown format ${format}. Use yaml or json`);
  }
  const text = format === "json" ? printJson(document) : printYaml(document);
  checkSize(text);
  return text;
}

/** Gives a graph as plain, JSON-safe data. */
export async function graphToConfig(graph: Graph, options: GraphIoOptions = {}): Promise<Config> {
  return portable(await documentOf(graph, options)) as Config;
}

/**
 * Gives a graph as YAML or JSON text.
 *
 * ```ts
 * import { Graph, promptNode, stringifyGraph } from "@graphkeep/graphkeep";
 * import assert from "node:assert/strict";
 *
 * const graph = new Graph("hello").addNode(promptNode("answer", { temperature: 0.2 }));
 * assert.match(await stringifyGraph(graph), /temperature: 0.2/);
 * ```
 */
export async function stringifyGraph(graph: Graph, options: SaveOptions = {}): Promise<string> {
  return printDocument(await documentOf(graph, options), options.format);
}

/**
 * Saves a graph to a file. The text is read back and compared before it replaces the file in one step, so a
 * refused or interrupted save leaves the old file whole.
 *
 * @throws {GraphSerializationError} With every node and setting that cannot be saved exactly.
 */
export async function saveGraph(graph: Graph, path: FilePath, options: SaveOptions = {}): Promise<void> {
  const document = await documentOf(graph, { ...options, base: urlOf(path) });
  const text = printDocument(document, options.format ?? (/\.json$/i.test(pathOf(path)) ? "json" : "yaml"));
  await checkReadsBack(text, document);
  await writeTextFile(path, text);
}

/** Only the built-in types are known here, so none of the user's checks run. */
async function checkReadsBack(text: string, document: Mapping): Promise<void> {
  const reading = await readSource(parseText(text), BUILT_IN_CATALOG);
  throwIfAny(reading.issues);
  if (sameData(reading.document, document)) return;
  const path = differences(document, reading.document)[0]?.path ?? [];
  throw refusal("unsavable", path, "The text would not load back as this value, so nothing was written");
}
