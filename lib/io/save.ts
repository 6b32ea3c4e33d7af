/** Saving graphs as files, text and plain data. */
import { MAX_BYTES, tooLarge } from "../base/cursor.ts";
import { type FilePath, pathOf, urlOf } from "../base/files/paths.ts";
import { describeChoices, refusal, warn } from "../base/issues.ts";
import { isDeepEqual, type Mapping } from "../base/mapping.ts";
import type { Scanner } from "../base/secrets/scanner.ts";
import type { Catalog } from "../codec/catalog.ts";
import { differences } from "../codec/compare.ts";
import type { GraphDocument } from "../codec/document.ts";
import { toPlainData } from "../codec/markers.ts";
import { type Saved, saveDocument } from "../codec/save.ts";
import type { FunctionSerializer, Json } from "../codec/serializer.ts";
import { header } from "../codec/version.ts";
import { BUILT_IN_CATALOG, FILE_FORMATS, type Format, formatsWith } from "../dialects/all.ts";
import type { FileFormat } from "../dialects/dialect.ts";
import { Graph } from "../graph/graph.ts";
import { printJson } from "../syntax/json.ts";
import { checkSize } from "../syntax/size.ts";
import { parseText } from "../syntax/text.ts";
import { printYaml } from "../syntax/yaml/print.ts";
import { realPathOf } from "./file.ts";
import { loadedFiles } from "./load.ts";
import { codecOptions, type GraphIoOptions } from "./options.ts";
import { readSource, validDocument } from "./read.ts";
import { saveFile, type Writing } from "./replace.ts";

/** A document as plain, JSON-safe data. */
export type Config = { [key: string]: Json };

/** The options of calls that write text. */
export interface SaveOptions extends GraphIoOptions {
  /** Default: `"json"` for a path that ends in `.json`, and otherwise `"yaml"`. */
  readonly format?: Format | undefined;
  /** Lets `saveGraph` write the file afresh, whatever it holds. */
  readonly replace?: boolean | undefined;
}

/** A dialect's format holds no code, so none is looked at, and none is refused. */
const LEAVES_CODE_OUT: FunctionSerializer = {
  name: "none",
  save: (values) => ({ values: values.map(() => ({ reference: "runtime:only" })) }),
};

async function savedGraph(graph: Graph, options: SaveOptions): Promise<Saved> {
  if (!(graph instanceof Graph)) throw refusal("invalid_value", [], "Expected a Graph to save");
  const codec = codecOptions(writerOf(options.format) ? { ...options, serializer: LEAVES_CODE_OUT } : options);
  const saved = await saveDocument((saver) => saver.graph(graph, header()), codec);
  const { signWith } = codec.serializer;
  if (!signWith || !saved.document.code) return saved;
  const { signGraphDocument } = await import("./signing.ts");
  return { ...saved, document: (await signGraphDocument(saved.document, signWith)).document };
}

function writerOf(format: Format | undefined): FileFormat["write"] {
  return FILE_FORMATS.get(format!)?.write;
}

export function printDocument(document: Mapping, format: Format = "yaml"): string {
  if (format !== "yaml" && format !== "json") {
    const fix = `Use ${describeChoices(["yaml", "json", ...formatsWith("write")])}`;
    throw refusal("invalid_value", [], [`Unknown format ${format}`, fix]);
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

/** A graph as text in any format, given its canonical document. Only a dialect's format has warnings. */
export async function documentText(
  document: GraphDocument,
  graph: Graph,
  options: Pick<SaveOptions, "format" | "onWarning">,
): Promise<string> {
  const write = await writerOf(options.format)?.();
  if (!write) return printDocument(document, options.format);
  const { text, warnings } = write(document, graph);
  checkSize(text);
  warn(warnings, options);
  return text;
}

/** Gives a graph as plain, JSON-safe data. */
export async function graphToConfig(graph: Graph, options: GraphIoOptions = {}): Promise<Config> {
  return toPlainData((await savedGraph(graph, { ...options, format: "json" })).document) as Config;
}

/**
 * Gives a graph as YAML, as JSON, or in the format of a dialect.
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
  return await documentText((await savedGraph(graph, options)).document, graph, options);
}

/**
 * Saves a graph to a file. The text is read back and compared before it replaces the file in one step, so a
 * refused or interrupted save leaves the old file whole. Over a hand-written YAML file, only the lines of changed
 * settings change, and comments stay. It refuses to undo an edit made since the graph was loaded from that file.
 *
 * @throws {GraphSerializationError} With every node and setting that cannot be saved exactly.
 */
export async function saveGraph(graph: Graph, path: FilePath, options: SaveOptions = {}): Promise<void> {
  const origin = loadedFiles.get(graph);
  let isOrigin = false;
  const written = await saveFile(path, async () => {
    const { document, scanner, catalog } = await savedGraph(graph, { ...options, base: urlOf(path) });
    isOrigin = origin !== undefined && await realPathOf(origin.file) === await realPathOf(path);
    const format = options.format ?? formatOfPath(path);
    const loaded = isOrigin ? origin : undefined;
    return await graphWriting(document, graph, { ...options, format, scanner, loaded, catalog: catalog() });
  });
  if (isOrigin && written !== undefined) origin!.text = written;
}

export function formatOfPath(path: FilePath): Format {
  return /\.json$/i.test(pathOf(path)) ? "json" : "yaml";
}

interface WritingOptions extends Pick<SaveOptions, "replace" | "onWarning"> {
  readonly format: Format;
  /** The types that an old file is read with. */
  readonly catalog: Catalog;
  readonly scanner?: Scanner;
  /** Holds the file's text as this graph last saw it. */
  readonly loaded?: { readonly text: string } | undefined;
  readonly isConversion?: boolean;
}

/** How a canonical document is written, to a new file and over an old one. */
export async function graphWriting(document: GraphDocument, graph: Graph, options: WritingOptions): Promise<Writing> {
  const { format, catalog, isConversion } = options;
  const text = await documentText(document, graph, options);
  await checkReadsBack(text, document, format);
  return {
    text,
    force: options.replace,
    option: isConversion ? "overwrite" : "replace",
    async over(old, isOverlapped) {
      const { overwrite } = await import("./overwrite.ts");
      const loaded = isOverlapped ? undefined : options.loaded?.text;
      const outcome = await overwrite(old, { document, text, format, catalog, loaded, isConversion });
      const leaked = "text" in outcome && outcome.text !== text ? options.scanner?.find(outcome.text) : undefined;
      if (leaked) {
        throw refusal("unsavable", [], [`A comment in the file holds the secret ${leaked.name}`, "Remove it"]);
      }
      return outcome;
    },
  };
}

/**
 * Throws unless the text loads as the same document. Only built-in types are known here, so none of the user's checks
 * run. A dialect's format renames nodes and drops code, so there the loaded copy must save as the same text.
 */
async function checkReadsBack(text: string, document: GraphDocument, format: Format): Promise<void> {
  const reading = await readSource(parseText(text), BUILT_IN_CATALOG);
  const copy = validDocument(reading);
  const isNative = !writerOf(format);
  const options = { format, onWarning(): void {} };
  if (isNative ? isDeepEqual(copy, document) : text === await documentText(copy, reading.value, options)) return;
  const path = isNative && differences(document, copy, BUILT_IN_CATALOG)[0]?.path || [];
  throw refusal("unsavable", path, "The text would not load back as this value, so nothing was written");
}
