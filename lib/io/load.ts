/** Loading graphs from files, text and plain data. */
import { type FilePath, urlOf } from "../base/files/paths.ts";
import { deepClone } from "../base/frozen.ts";
import { mapIssues, warn } from "../base/issues.ts";
import { readWithDeclarations } from "../codec/declarations.ts";
import { Linker } from "../codec/link.ts";
import type { BatchSerializer } from "../codec/serializer.ts";
import type { Graph } from "../graph/graph.ts";
import { type Source, sourceOf } from "../syntax/text.ts";
import { codecOptions, type GraphIoOptions } from "./options.ts";
import { type GraphReading, readGraphFile, type ReadOptions, readSource, readText } from "./read.ts";

/** The file that each graph was loaded from, and its text as that graph last read or wrote it. */
export const loadedFiles: WeakMap<Graph, { readonly file: URL; text: string }> = new WeakMap();

interface Loading {
  readonly options: GraphIoOptions;
  /** The tools and paths that its settings name, at any depth. */
  readonly tools: readonly string[];
  readonly paths: readonly string[];
  /** Kept only if it holds code, which saving again would not give back as it is. */
  readonly source?: Source;
}

/** How each graph was loaded. */
export const loadings: WeakMap<Graph, Loading> = new WeakMap();

async function load(options: GraphIoOptions, read: (options: ReadOptions) => Promise<GraphReading>): Promise<Graph> {
  const codec = codecOptions(options);
  const linker = new Linker(codec);
  const reading = await readWithDeclarations(
    codec,
    async (declared) => await verified(await read({ ...declared, resolve: linker.resolve }), codec.serializer),
  );
  warn(reading.warnings, options);
  try {
    const graph = await linker.link(reading);
    const { code, source, needs, paths } = reading;
    const tools = needs.filter(({ kind }) => kind === "tool").map(({ name }) => name);
    loadings.set(graph, {
      options,
      tools,
      paths,
      ...code && { source: { ...source, value: deepClone(source.value) } },
    });
    return graph;
  } catch (error) {
    throw mapIssues(error, reading.place);
  }
}

/** Checks the signature of each reading at once, since even a second reading may take an import. */
async function verified(reading: GraphReading, { trust }: BatchSerializer): Promise<GraphReading> {
  if (!trust || !reading.code) return reading;
  const { signedGraph, trustedSigner } = await import("./signing.ts");
  try {
    return { ...reading, signedBy: await trustedSigner(await signedGraph(reading.source), trust, reading) };
  } catch (error) {
    throw mapIssues(error, reading.place);
  }
}

/**
 * Loads a graph from a file. The format and the dialect are detected. With the default options it imports
 * nothing and evaluates nothing.
 *
 * @throws {GraphSerializationError} With every problem in the file, each with its line and column.
 */
export async function loadGraph(path: FilePath, options: GraphIoOptions = {}): Promise<Graph> {
  const [file, loaded] = [urlOf(path), { text: "" }];
  const graph = await load({ ...options, base: file }, async (codec) => {
    const reading = await readGraphFile(path, codec);
    loaded.text = reading.text;
    return reading;
  });
  loadedFiles.set(graph, { file, ...loaded });
  return graph;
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
  return await load(options, (codec) => readText(text, codec));
}

/** As `parseGraph`, for text from another machine: it cannot include this one's files. */
export async function parseRemoteGraph(text: string, options: GraphIoOptions): Promise<Graph> {
  return await load(options, (codec) => readText(text, { ...codec, isRemote: true }));
}

/** Loads a graph from plain data, such as `graphToConfig` gives. The data is not changed or kept. */
export async function graphFromConfig(config: unknown, options: GraphIoOptions = {}): Promise<Graph> {
  return await load(options, (codec) => readSource(sourceOf(config), codec));
}
