/** A run record: the graph, its inputs, the result and the runtime's versions, in one file. */
import { type FilePath, urlOf } from "../base/files/paths.ts";
import { mapIssues } from "../base/issues.ts";
import { isMapping, type Mapping, mappingOf } from "../base/mapping.ts";
import type { State } from "../base/types.ts";
import { textOf } from "../codec/bare.ts";
import { RELEASE } from "../codec/version.ts";
import type { Graph } from "../graph/graph.ts";
import { graphFromConfig } from "../io/load.ts";
import type { GraphIoOptions } from "../io/options.ts";
import { graphToConfig } from "../io/save.ts";
import type { RunResult } from "../runner/options.ts";
import { checkHeader, fromFile, resultFromData } from "./read.ts";
import { resultDocument, type ResultOptions, toFile } from "./write.ts";

/** All that it takes to look into a run, resume it or replay it, apart from secrets and the user's code. */
export interface RunRecord {
  /** The graph that ran. */
  readonly graph: Graph;
  /** What it started from. */
  readonly inputs: State;
  /** What it did. */
  readonly result: RunResult;
  /** What saved the record: the versions of `graphkeep`, `deno` or `node`, and `v8`, with `platform` and `arch`. */
  readonly runtime: Readonly<Record<string, string>>;
}

function runtime(): RunRecord["runtime"] {
  const { versions: { deno, node, v8 }, platform, arch } = globalThis.process;
  return { graphkeep: RELEASE, ...deno ? { deno } : { node }, v8, platform, arch };
}

/** Saves a graph with one of its runs. The options are those of `saveGraph` and `saveResult`. */
export async function saveRunRecord(
  { graph, result }: { readonly graph: Graph; readonly result: RunResult<unknown> },
  path: FilePath,
  options: GraphIoOptions & ResultOptions = {},
): Promise<void> {
  const make = async (): Promise<Mapping> => {
    const config = await graphToConfig(graph, { ...options, base: urlOf(path) });
    return resultDocument(result, options, { graphkeep: "run_record", runtime: runtime(), graph: config });
  };
  await toFile(make, path, options);
}

/** Loads a run record. The options are those of `loadGraph`; `loadResult` reads the result alone, and needs none. */
export function loadRunRecord(path: FilePath, options: GraphIoOptions = {}): Promise<RunRecord> {
  return fromFile(path, async (data) => {
    checkHeader(data, "run_record");
    const document = data as Mapping;
    const result = await resultFromData(document);
    const written = isMapping(document.runtime) ? document.runtime : {};
    const runtime = mappingOf(Object.keys(written), (key) => textOf(written[key])) as RunRecord["runtime"];
    const graph = await graphFromConfig(document.graph, { ...options, base: urlOf(path) }).catch((error) => {
      throw mapIssues(error, (issues) => issues.map((issue) => ({ ...issue, path: ["graph", ...issue.path] })));
    });
    return { graph, inputs: result.inputs, result, runtime };
  });
}
