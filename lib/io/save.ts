/** Saving graphs as files, text and plain data. */
import { refusal, throwIfAny } from "../base/issues.ts";
import { type Mapping, sameData } from "../base/mapping.ts";
import { secretIn } from "../base/secrets/scan.ts";
import type { Catalog } from "../codec/catalog.ts";
import { differences } from "../codec/compare.ts";
import { MAX_BYTES, tooLarge } from "../codec/limits.ts";
import { portable } from "../codec/markers.ts";
import { saveDocument } from "../codec/save.ts";
import type { Saver } from "../codec/saver.ts";
import type { FunctionSerializer, Json } from "../codec/serializer.ts";
import { header } from "../codec/version.ts";
import { Graph } from "../graph/graph.ts";
import { origins } from "../graph/origin.ts";
import { printJson } from "../syntax/json.ts";
import { checkSize } from "../syntax/size.ts";
import { parseText } from "../syntax/text.ts";
import { printYaml } from "../syntax/yaml/print.ts";
import { fileError, type FilePath, pathOf, readIfPresent, urlOf, writeTextFile } from "./file.ts";
import { BUILT_IN_CATALOG, codecOptions, type GraphIoOptions, warn } from "./options.ts";
import { readSource } from "./read.ts";
import { moveStores } from "./store_paths.ts";

/** The formats that a graph can be written in. `chain` is CARL's JSON, which holds reasoning chains only. */
export type Format = "yaml" | "json" | "chain";

/** A document as plain, JSON-safe data. */
export type Config = { [key: string]: Json };

/** The options of calls that write text. */
export interface SaveOptions extends GraphIoOptions {
  /** Default: `"json"` for a path that ends in `.json`, and otherwise `"yaml"`. */
  readonly format?: Format | undefined;
  /** Lets `saveGraph` write the file afresh, whatever comments or other format it holds. */
  readonly replace?: boolean | undefined;
}

/** Chain JSON holds no code, so none is looked at, and none is refused. */
const LEAVES_CODE_OUT: FunctionSerializer = {
  name: "none",
  save: (values) => ({ values: values.map(() => ({ reference: "runtime:only" })) }),
};

/** The graph's document, and the walk that made it, which met its types and secrets. */
async function savedGraph(graph: Graph, options: SaveOptions): Promise<{ document: Mapping; saver: Saver }> {
  if (!(graph instanceof Graph)) throw refusal("invalid_value", [], "Expected a Graph to save");
  let used: Saver | undefined;
  const codec = codecOptions(options.format === "chain" ? { ...options, serializer: LEAVES_CODE_OUT } : options);
  const document = await saveDocument((saver) => (used = saver).graph(graph, header()), codec);
  if (origins.has(graph) && options.base?.protocol === "file:") moveStores(document, origins.get(graph)!, options.base);
  return { document, saver: used! };
}

export function printDocument(document: Mapping, format: Format = "yaml"): string {
  if (format !== "yaml" && format !== "json") {
    throw refusal("invalid_value", [], [`Unknown format ${format}`, "Use yaml, json or chain"]);
  }
  try {
    const text = format === "json" ? printJson(document) : printYaml(document);
    checkSize(text);
    return text;
  } catch (error) {
    // The engine's own limit on a string's length.
    throw error instanceof RangeError ? refusal("limit", [], tooLarge(MAX_BYTES)) : error;
  }
}

/** A canonical document as text in any format. Only chain JSON has warnings. */
export async function documentText(
  document: Mapping,
  options: Pick<SaveOptions, "format" | "onWarning">,
): Promise<string> {
  if (options.format !== "chain") return printDocument(document, options.format);
  const { text, warnings } = (await import("../dialects/carl/format/write.ts")).writeChain(document);
  checkSize(text);
  warn(warnings, options);
  return text;
}

/** Gives a graph as plain, JSON-safe data. */
export async function graphToConfig(graph: Graph, options: GraphIoOptions = {}): Promise<Config> {
  return portable((await savedGraph(graph, { ...options, format: "json" })).document) as Config;
}

/**
 * Gives a graph as YAML, JSON or chain JSON text.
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
  return await documentText((await savedGraph(graph, options)).document, options);
}

/**
 * Saves a graph to a file. The text is read back and compared before it replaces the file in one step, so a
 * refused or interrupted save leaves the old file whole. Over a hand-written YAML file, only the lines of changed
 * settings change, and comments stay.
 *
 * @throws {GraphSerializationError} With every node and setting that cannot be saved exactly.
 */
export async function saveGraph(graph: Graph, path: FilePath, options: SaveOptions = {}): Promise<void> {
  const { document, saver } = await savedGraph(graph, { ...options, base: urlOf(path) });
  const secrets = { ...Object.fromEntries(saver.secrets), ...options.secrets };
  await writeDocument(document, path, { ...options, secrets, catalog: saver.catalog() });
}

/** Writes a canonical document as `saveGraph` does. `catalog` has the types that an old file is read with. */
export async function writeDocument(
  document: Mapping,
  path: FilePath,
  options: Pick<SaveOptions, "format" | "replace" | "secrets" | "onWarning"> & { readonly catalog?: Catalog },
): Promise<void> {
  const { format = /\.json$/i.test(pathOf(path)) ? "json" : "yaml", catalog = BUILT_IN_CATALOG } = options;
  const text = await documentText(document, { ...options, format });
  await checkReadsBack(text, format === "chain" ? undefined : document);
  const old = options.replace ? undefined : await readIfPresent(path);
  const outcome = old === undefined
    ? { text }
    : await (await import("./overwrite.ts")).overwrite(old, { document, text, format, catalog });
  if ("loss" in outcome) {
    throw fileError(pathOf(path), "file", [outcome.loss, "Save to another path, or pass replace: true"]);
  }
  const leaked = outcome.text === text ? undefined : secretIn(outcome.text, options.secrets);
  if (leaked !== undefined) {
    throw refusal("unsavable", [], [`A comment in the file holds the secret ${leaked}`, "Remove it"]);
  }
  if (outcome.text !== old) await writeTextFile(path, outcome.text);
}

/**
 * Only the built-in types are known here, so none of the user's checks run. Chain JSON loads as a document with
 * other names and no code, so it has only to be written again as the same text.
 */
async function checkReadsBack(text: string, document: Mapping | undefined): Promise<void> {
  const reading = await readSource(parseText(text), BUILT_IN_CATALOG);
  throwIfAny(reading.issues);
  const isSame = document
    ? sameData(reading.document, document)
    : text === await documentText(reading.document, { format: "chain", onWarning() {} });
  if (isSame) return;
  const path = document && differences(document, reading.document)[0]?.path || [];
  throw refusal("unsavable", path, "The text would not load back as this value, so nothing was written");
}
