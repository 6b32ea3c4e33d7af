import type { UIMessageChunk } from "ai";
import { hintFor, refusal } from "../base/issues.ts";
import type { Graph } from "../graph/graph.ts";
import { loadSdk } from "../model/sdk.ts";
import type { RunStream } from "../runner/stream.ts";
import type { ChatResponseOptions } from "./mod.ts";
import { partsHeld } from "./protocol.ts";
import { ChatWriter } from "./writer.ts";

export async function toChatResponse(run: RunStream<unknown>, options: ChatResponseOptions): Promise<Response> {
  checkNodes(run.graph, options?.nodes);
  const { onError = () => "Something went wrong", headers = {} } = options;
  const events = run[Symbol.asyncIterator]();
  const [sdk, first] = await Promise.all([loadSdk(), events.next()]);
  const chunks: UIMessageChunk[] = [{ type: "start" }];
  const writer = new ChatWriter((chunk) => chunks.push(chunk), { ...options, onError }, partsHeld.get(run));

  async function* written(): AsyncGenerator<UIMessageChunk> {
    try {
      for (let next = first; !next.done; next = await events.next()) {
        writer.write(next.value);
        yield* chunks.splice(0);
      }
      const result = await run.result;
      writer.end(result);
      if (result.error) chunks.push({ type: "error", errorText: onError(result.error) });
    } catch (error) {
      chunks.push({ type: "error", errorText: onError(error) });
    } finally {
      await events.return?.();
    }
    yield* chunks;
  }
  const source = written();
  const stream = new ReadableStream<UIMessageChunk>({
    async pull(controller) {
      const { done, value } = await source.next();
      if (done) controller.close();
      else controller.enqueue(value);
    },
    cancel: () => void source.return(undefined),
  });
  return sdk.createUIMessageStreamResponse({ stream, headers });
}

/** A misspelt name would give a chat that never says anything. */
function checkNodes({ nodes }: Graph, chosen: readonly string[]): void {
  if (!Array.isArray(chosen)) {
    throw refusal("missing_value", ["nodes"], ["Say whose words the user sees", 'Pass nodes: ["name"]']);
  }
  for (const [index, name] of chosen.entries()) {
    if (nodes.has(name) || nodes.has(String(name).split("/")[0]!)) continue;
    throw refusal("unknown_key", ["nodes", index], [`The graph has no node named ${name}`, hintFor(name, nodes)]);
  }
}
