/** Loads a saved graph, saves it again and runs it. All that goes in and out is text, so any process can do it. */
import { Cursor } from "../base/cursor.ts";
import { type Mapping, setKey } from "../base/mapping.ts";
import { encodeValue } from "../codec/value_encoder.ts";
import type { Format } from "../dialects/all.ts";
import type { Graph } from "../graph/graph.ts";
import { parseGraph } from "../io/load.ts";
import type { GraphIoOptions } from "../io/options.ts";
import { stringifyGraph } from "../io/save.ts";
import { parseResult } from "../results/read.ts";
import type { RunOptions, RunResult } from "../runner/options.ts";
import { runGraph } from "../runner/run.ts";

export interface Original {
  readonly text: string;
  readonly format: Format;
  /** The original's run, if the copy is to repeat it. */
  readonly replay: string | undefined;
  readonly maxSteps: number | undefined;
}

export interface Copy {
  /** Saved again in the original's format. */
  readonly text: string;
  /** Saved as JSON, for comparing. */
  readonly document: string;
  readonly course: string | undefined;
}

export async function makeCopy(
  { text, format, replay, maxSteps }: Original,
  io: GraphIoOptions,
  run: RunOptions = {},
): Promise<Copy & { readonly graph: Graph }> {
  const graph = await parseGraph(text, io);
  const saved = {
    text: await stringifyGraph(graph, { ...io, format }),
    document: await stringifyGraph(graph, { ...io, format: "json" }),
  };
  if (replay === undefined) return { graph, ...saved, course: undefined };
  const { tools, secrets, attach } = io;
  const result = await runGraph(graph, { tools, secrets, attach, maxSteps, ...run, replay: await parseResult(replay) });
  return { graph, ...saved, course: courseOf(result) };
}

/** What a run did, as JSON. Steps are listed by node, since branches may finish in any order. */
export function courseOf({ status, error, steps, state }: RunResult): string {
  const nodes: Mapping = {};
  for (const { node, status, output, deltas, next } of steps) {
    if (!Object.hasOwn(nodes, node)) setKey(nodes, node, []);
    (nodes[node] as unknown[]).push({ status, output, deltas, next: next.map(({ to }) => to) });
  }
  return JSON.stringify(encodeValue({ status, ...error && { error: error.message }, nodes, state }, new Cursor()));
}
