/** Gives a live graph, a file and a text the same form: a reading. No code that a file names is run. */
import type { FilePath } from "../base/files/paths.ts";
import { refusal } from "../base/issues.ts";
import { cached } from "../base/mapping.ts";
import type { CodecOptions } from "../codec/catalog.ts";
import { readWithDeclarations } from "../codec/declarations.ts";
import { readGraph } from "../codec/read_parts.ts";
import { Reader } from "../codec/reader.ts";
import { outlineOf, saveDocument } from "../codec/save.ts";
import { header } from "../codec/version.ts";
import { Graph } from "../graph/graph.ts";
import { Wiring } from "../graph/wiring.ts";
import { codecOptions, type GraphIoOptions } from "../io/options.ts";
import { type GraphReading, readGraphFile, readSource, readText, validSketch } from "../io/read.ts";
import { sourceOf } from "../syntax/text.ts";

/** A live graph, the path of a graph file, or a graph's YAML or JSON as `{ text }`. */
export type GraphSource = Graph | FilePath | { readonly text: string };

/** A reading, with the options and types that it was made with. */
export interface Inspected extends GraphReading {
  readonly catalog: CodecOptions;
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
    const { document, catalog: typesMet } = await saveDocument((saver) => saver.graph(source, header()), codec);
    // It brings its own node types, so the caller need not list them.
    const catalog = { ...codec, nodeTypes: typesMet().nodeTypes };
    return { ...await readSource(sourceOf(document), catalog), catalog };
  }
  if (typeof source === "string" && source.includes("\n")) {
    throw refusal("invalid_value", [], ["A string is taken as a path", "Pass a graph's text as { text }"]);
  }
  if (!isFile(source) && typeof source?.text !== "string") {
    throw refusal("invalid_value", [], "Expected a Graph, a path or { text }");
  }
  // Declarations come from registered modules alone, whatever the caller would allow a load to import.
  return await readWithDeclarations(
    { ...codec, allowImports: false },
    async (catalog) =>
      isFile(source)
        ? { ...await readGraphFile(source, catalog), catalog }
        : { ...await readText(source.text, catalog), catalog, text: source.text },
  );
}

/** The wiring, for a caller that does not look inside functions. A live graph need not be savable. */
export async function wiringOf(source: GraphSource, options: GraphIoOptions): Promise<Wiring> {
  if (!(source instanceof Graph)) return new Wiring(validSketch(await inspect(source, options)));
  // Reading the graph's outline back holds it to the limits on size and nesting.
  const ids = new Map<object, number>();
  const describe = (live: object): unknown => ({
    name: typeof live === "function" ? live.name : "",
    id: cached(ids, live, () => ids.size),
  });
  const { document, catalog } = outlineOf(source, describe);
  return new Wiring(readGraph(new Reader(catalog), document));
}
