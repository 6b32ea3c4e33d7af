/** The runner loads on first use, so saving and loading do not pay for it. */
import { once } from "../base/async.ts";
import type { State } from "../base/types.ts";
import type { Graph } from "../graph/graph.ts";
import type { StateOf } from "../graph/state.ts";
import type { GraphIoOptions } from "../io/options.ts";
import type { ResumeOptions, RunOptions, RunResult } from "./options.ts";
import type { Store } from "./store.ts";
import { type RunStream, streamOf } from "./stream.ts";

const runner = once(() => import("./run.ts"));

/**
 * Runs a graph. A node's failure is not thrown: it gives a result with status `failed`, the cause, and the steps
 * so far.
 *
 * ```ts
 * import { END, Graph, runGraph } from "@graphkeep/graphkeep";
 * import assert from "node:assert/strict";
 *
 * const graph = new Graph("countdown", { state: { left: "integer" } })
 *   .addNode("tick", (state) => ({ left: state.left - 1 }))
 *   .addRouter("tick", (state) => state.left > 0 ? "tick" : END, ["tick", END])
 *   .setEntry("tick");
 *
 * const result = await runGraph(graph, { inputs: { left: 3 } });
 * assert.equal(result.status, "done");
 * assert.equal(result.steps.length, 3);
 * ```
 *
 * @throws {GraphSerializationError} Before any step, for a missing target, entry or secret, or a wrong input.
 */
export async function runGraph<Declared>(
  graph: Graph<Declared>,
  options: RunOptions<NoInfer<StateOf<Declared>>> = {},
): Promise<RunResult<StateOf<Declared>>> {
  return await (await runner()).runGraph(graph as Graph, options) as RunResult<StateOf<Declared>>;
}

/**
 * Continues a paused or failed run, in any process. No finished step runs again. Pass the model, tools and
 * secrets anew, since a result holds none of them. With a `store`, give the run's id or its result.
 *
 * ```ts
 * import { Graph, humanNode, resumeGraph, runGraph } from "@graphkeep/graphkeep";
 * import assert from "node:assert/strict";
 *
 * const graph = new Graph("release").addNode(humanNode("approve", { promptTemplate: "Ship it?" })).setEntry("approve");
 *
 * const paused = await runGraph(graph);
 * assert.equal(paused.questions[0]?.prompt, "Ship it?");
 * assert.equal((await resumeGraph(graph, paused, { answer: "yes" })).status, "done");
 * ```
 *
 * @throws {GraphSerializationError} With each setting that has changed since the run began, unless `upgrade` is set.
 */
export async function resumeGraph<Declared>(
  graph: Graph<Declared>,
  result: RunResult<unknown> | string,
  options: ResumeOptions = {},
): Promise<RunResult<StateOf<Declared>>> {
  return await (await runner()).resumeGraph(graph as Graph, result, options) as RunResult<StateOf<Declared>>;
}

/**
 * Continues a stored run on the graph that it began with, which the store keeps if it was loaded from a file, text or
 * data. The options are those of `loadGraph` and `resumeGraph`.
 *
 * @throws {GraphSerializationError} If the store lacks the run or its graph, or the code that the graph names has changed.
 */
export async function resumeRun(
  id: string,
  options: ResumeOptions & GraphIoOptions & { readonly store: Store },
): Promise<RunResult> {
  return await (await runner()).resumeRun(id, options);
}

/** The options of `streamGraph`: those of `runGraph`, or `resume` with those of `resumeGraph`. */
export type StreamOptions<S = State> =
  | (RunOptions<S> & { readonly resume?: undefined })
  | (ResumeOptions & { readonly resume: Parameters<typeof resumeGraph>[1] });

/**
 * Starts a run, or resumes one, and gives its events to iterate.
 *
 * ```ts
 * import { Graph, streamGraph } from "@graphkeep/graphkeep";
 * import assert from "node:assert/strict";
 *
 * const graph = new Graph().addNode("greet", (_, { context }) => ({ said: `Hello, ${context.user}` })).setEntry("greet");
 *
 * const run = streamGraph(graph, { context: { user: "Ada" } });
 * for await (const { runId, stepId, type } of run) console.log(runId, stepId, type);
 * assert.equal((await run.result).state.said, "Hello, Ada");
 * ```
 */
export function streamGraph<Declared>(
  graph: Graph<Declared>,
  options: StreamOptions<NoInfer<StateOf<Declared>>> = {},
): RunStream<StateOf<Declared>> {
  return streamOf(
    graph as Graph,
    (onEvent) =>
      options.resume === undefined
        ? runGraph(graph, { ...options, onEvent })
        : resumeGraph(graph, options.resume, { ...options, onEvent }),
    options.onEvent,
  );
}
