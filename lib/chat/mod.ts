/** Serves a graph to the AI SDK's `useChat`. The code loads on first use. */
import type { State } from "../base/types.ts";
import type { Graph } from "../graph/graph.ts";
import type { StateOf } from "../graph/state.ts";
import type { ResumeOptions, RunOptions, RunResult } from "../runner/options.ts";
import type { RunStream } from "../runner/stream.ts";

/** The options of `toChatResponse`. */
export interface ChatResponseOptions {
  /** The nodes whose words and tool calls the user sees, with all that they nest. Name a nested one as `outer/inner`. */
  readonly nodes: readonly string[];
  /** Whether those nodes' reasoning is sent too. Default: true. */
  readonly sendReasoning?: boolean | undefined;
  /** Gets a tool's error, the run's `error` or what it threw, and gives the user's text. By default it has no detail. */
  readonly onError?: ((error: unknown) => string) | undefined;
  /** More headers for the response. */
  readonly headers?: Readonly<Record<string, string>> | undefined;
}

/**
 * Turns a run into the response that `useChat` reads. If the client leaves, the run goes on.
 *
 * @throws {GraphSerializationError} What the run throws before its first event, so that the server picks the status.
 */
export async function toChatResponse(run: RunStream<unknown>, options: ChatResponseOptions): Promise<Response> {
  return await (await import("./response.ts")).toChatResponse(run, options);
}

/** The options of `streamChat`. */
export interface ChatOptions<S = State> extends Omit<RunOptions<S>, "id" | "replay">, Pick<ResumeOptions, "upgrade"> {
  /** The `messages` of the request that `useChat` sent. They are checked. */
  readonly messages: unknown;
  /** Without a store: the result of this chat's last request, whose questions the messages may answer. */
  readonly previous?: RunResult<unknown> | undefined;
}

/**
 * Does what a request of `useChat` asks: starts a turn, answers its questions, or goes on with one that was cut short.
 * The events start from the beginning of the turn.
 *
 * ```ts
 * import { Graph, streamChat, toChatResponse } from "@graphkeep/graphkeep";
 * import assert from "node:assert/strict";
 *
 * const graph = new Graph().addNode("greet", (_, { emitToken }) => emitToken("Hello")).setEntry("greet");
 * const messages = [{ id: "1", role: "user", parts: [{ type: "text", text: "Hi" }] }];
 *
 * const response = await toChatResponse(await streamChat(graph, { messages }), { nodes: ["greet"] });
 * assert.match(await response.text(), /"delta":"Hello"/);
 * ```
 *
 * @throws {GraphSerializationError} If the messages are not what `useChat` sends.
 */
export async function streamChat<Declared>(
  graph: Graph<Declared>,
  options: ChatOptions<NoInfer<StateOf<Declared>>>,
): Promise<RunStream<StateOf<Declared>>> {
  return await (await import("./turn.ts")).streamChat(graph as Graph, options) as RunStream<StateOf<Declared>>;
}
