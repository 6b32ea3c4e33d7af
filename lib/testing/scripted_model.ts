/** A model for tests, which answers from a function and needs no server. */
import type {
  LanguageModelV4,
  LanguageModelV4GenerateResult,
  LanguageModelV4Message,
  LanguageModelV4Prompt,
  LanguageModelV4StreamPart,
} from "@ai-sdk/provider";
import type { Awaitable, ModelObject } from "../base/types.ts";

/** A message that a scripted model is sent. A tool's result is given as text or JSON. */
export interface ScriptedMessage {
  /** Whose turn it is. */
  readonly role: "system" | "user" | "assistant" | "tool";
  /** What it says. */
  readonly text: string;
}

/** Text, or the tools to call. */
export type ScriptedReply = string | readonly { readonly tool: string; readonly args?: unknown }[];

/**
 * A model that answers each request with what `reply` makes of its last message and of all of them. It streams word by
 * word, and counts each word as a token.
 *
 * ```ts
 * import { Graph, promptNode, runGraph } from "@graphkeep/graphkeep";
 * import { scriptedModel } from "@graphkeep/graphkeep/testing";
 * import assert from "node:assert/strict";
 *
 * const model = scriptedModel(({ text }) => `You said: ${text}`);
 * const graph = new Graph().addNode(promptNode("echo")).setEntry("echo");
 * const { state } = await runGraph(graph, { model, inputs: { question: "Hello" } });
 * assert.equal(state.echo_output, "You said: Hello");
 * ```
 */
export function scriptedModel(
  reply: (last: ScriptedMessage, all: readonly ScriptedMessage[]) => Awaitable<ScriptedReply>,
): ModelObject {
  async function doGenerate({ prompt }: { prompt: LanguageModelV4Prompt }): Promise<LanguageModelV4GenerateResult> {
    const messages = prompt.map((message) => ({ role: message.role, text: textOf(message) }));
    const said = await reply(messages.at(-1)!, messages);
    const isText = typeof said === "string";
    const input = messages.reduce((sum, { text }) => sum + wordsOf(text).length, 0);
    const output = wordsOf(isText ? said : JSON.stringify(said)).length;
    return {
      content: isText ? [{ type: "text", text: said }] : said.map(({ tool, args = {} }, index) => (
        { type: "tool-call", toolCallId: `call_${prompt.length}_${index}`, toolName: tool, input: JSON.stringify(args) }
      )),
      finishReason: { unified: isText ? "stop" : "tool-calls", raw: undefined },
      usage: {
        inputTokens: { total: input, noCache: undefined, cacheRead: undefined, cacheWrite: undefined },
        outputTokens: { total: output, text: undefined, reasoning: undefined },
      },
      warnings: [],
    };
  }
  const model: LanguageModelV4 = {
    specificationVersion: "v4",
    provider: "scripted",
    modelId: "scripted",
    // It takes every URL, so that no file is downloaded for it.
    supportedUrls: { "*/*": [/^/] },
    doGenerate,
    doStream: async (options) => ({ stream: streamOf(await doGenerate(options)) }),
  };
  return model;
}

function textOf({ content }: LanguageModelV4Message): string {
  if (typeof content === "string") return content;
  return content.flatMap((part) => {
    if (part.type !== "tool-result") return part.type === "text" ? part.text : [];
    const value = "value" in part.output ? part.output.value : part.output.reason ?? "";
    return typeof value === "string" ? value : JSON.stringify(value);
  }).join("\n");
}

/** Each word keeps the space after it, so that they join up to the text. */
function wordsOf(text: string): string[] {
  return text.match(/\S+\s*|\s+/g) ?? [];
}

function streamOf(result: LanguageModelV4GenerateResult): ReadableStream<LanguageModelV4StreamPart> {
  const { content, finishReason, usage } = result;
  const id = "text";
  return new ReadableStream({
    start(stream): void {
      for (const part of content) {
        if (part.type === "tool-call") stream.enqueue(part);
        if (part.type !== "text") continue;
        stream.enqueue({ type: "text-start", id });
        for (const delta of wordsOf(part.text)) stream.enqueue({ type: "text-delta", id, delta });
        stream.enqueue({ type: "text-end", id });
      }
      stream.enqueue({ type: "finish", finishReason, usage });
      stream.close();
    },
  });
}
