/** Gives a live graph, a file and a text the same form: a read document. No code that a file names is run. */
import { refusal } from "../base/issues.ts";
import { isMapping, type Mapping } from "../base/mapping.ts";
import type { Catalog } from "../codec/catalog.ts";
import { withDeclarations } from "../codec/declarations.ts";
import { outlineOf, saveDocument } from "../codec/save.ts";
import { header } from "../codec/version.ts";
import { Graph } from "../graph/graph.ts";
import { GraphNode, type NodeTypeInfo } from "../graph/node.ts";
import type { FilePath } from "../io/file.ts";
import { codecOptions, type GraphIoOptions } from "../io/options.ts";
import { type GraphReading, readGraphFile, readSource, validDocument } from "../io/read.ts";
import { parseText, sourceOf } from "../syntax/text.ts";

/** A live graph, the path of a graph file, or a graph's YAML or JSON as `{ text }`. */
export type GraphSource = Graph | FilePath | { readonly text: string };

/** A reading, with the types that it knew. */
export interface Inspected extends GraphReading {
  readonly catalog: Catalog;
  /** Absent for a live graph. */
  readonly text?: string;
}

export function isFile(source: GraphSource): source is FilePath {
  return typeof source === "string" || source instanceof URL;
}

/** A live graph is saved first, so what cannot be saved is refused. */
export async function inspect(source: GraphSource, options: GraphIoOptions): Promise<Inspected> {
  const codec = codecOptions(options);
  if (source instanceof Graph) {
    const document = await saveDocument((saver) => saver.graph(source, header()), codec);
    const catalog = catalogOf(source, codec);
    return { ...await readSource(sourceOf(document), catalog), catalog };
  }
  if (typeof source === "string" && source.includes("\n")) {
    throw refusal("invalid_value", [], ["A string is taken as a path", "Pass a graph's text as { text }"]);
  }
  if (!isFile(source) && typeof source?.text !== "string") {
    throw refusal("invalid_value", [], "Expected a Graph, a path or { text }");
  }
  const read = async (catalog: typeof codec): Promise<Inspected> =>
    isFile(source)
      ? { ...await readGraphFile(source, catalog), catalog }
      : { ...await readSource(parseText(source.text), catalog), catalog, text: source.text };
  const reading = await read(codec);
  // Declarations come from registered modules alone, whatever the caller would allow a load to import.
  const declared = await withDeclarations(reading, { ...codec, allowImports: false });
  return declared ? await read(declared) : reading;
}

/** The document for a caller that does not look at functions. A live graph need not be savable. */
export async function outline(
  source: GraphSource,
  options: GraphIoOptions,
): Promise<{ document: Mapping; catalog: Catalog }> {
  if (source instanceof Graph) {
    const document = outlineOf(source, (live) => ({ name: typeof live === "function" ? live.name : "" }));
    return { document, catalog: catalogOf(source, codecOptions(options)) };
  }
  const reading = await inspect(source, options);
  return { document: validDocument(reading), catalog: reading.catalog };
}

/** A live graph brings its own node types, so the caller need not list them. */
export function catalogOf(graph: Graph, given: Catalog): Catalog {
  const nodeTypes = new Map<string, NodeTypeInfo>(given.nodeTypes);
  const seen = new Set<unknown>();
  // A set visits what is added to it while it is being iterated.
  const add = (values: Iterable<unknown>): void => {
    for (const value of values) {
      if (typeof value === "object" && value !== null) seen.add(value);
    }
  };
  for (const value of seen.add(graph)) {
    if (value instanceof Graph) add(value.nodes.values());
    else if (value instanceof GraphNode) {
      nodeTypes.set(value.type.type, value.type);
      add(Object.values(value.given));
    } else if (Array.isArray(value) || isMapping(value)) {
      add(Object.values(value));
    }
  }
  return { nodeTypes, components: given.components };
}
