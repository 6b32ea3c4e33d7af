/** A model call, as OpenTelemetry's GenAI conventions name its parts. */
import type { ModelObject } from "../base/types.ts";
import type { ContentPart, ModelReply, ModelRequest } from "../graph/calls.ts";
import { contentParts, outputText, plainTurn } from "./messages.ts";

type Attributes = Record<string, string | number | readonly string[] | undefined>;

/** How an AI SDK provider's id begins, where the conventions have another name for that provider. */
const PROVIDERS = Object.entries({
  "amazon-bedrock": "aws.bedrock",
  bedrock: "aws.bedrock",
  azure: "azure.ai.openai",
  "google.vertex": "gcp.vertex_ai",
  vertex: "gcp.vertex_ai",
  google: "gcp.gemini",
  mistral: "mistral_ai",
  xai: "x_ai",
});

const FINISH_REASONS: Readonly<Record<string, string>> = {
  "tool-calls": "tool_call",
  "content-filter": "content_filter",
};

export function requestAttributes(request: ModelRequest, model: ModelObject): Attributes {
  const { provider = "" } = model as { provider?: string };
  return {
    "gen_ai.operation.name": "chat",
    "gen_ai.provider.name": PROVIDERS.find(([id]) => `${provider}.`.startsWith(`${id}.`))?.[1] ??
      provider.split(".")[0],
    "gen_ai.request.model": model.modelId,
    "gen_ai.request.max_tokens": request.maxTokens,
    "gen_ai.request.temperature": request.temperature,
    "gen_ai.request.top_p": request.topP,
    "gen_ai.request.seed": request.seed,
    "gen_ai.request.stop_sequences": request.stopSequences,
    "gen_ai.output.type": request.schema && "json",
  };
}

export function replyAttributes(reply: ModelReply): Attributes {
  const { model, usage } = reply;
  return {
    "gen_ai.response.model": model,
    "gen_ai.response.finish_reasons": [finishReasonOf(reply)],
    "gen_ai.usage.input_tokens": usage.input,
    "gen_ai.usage.output_tokens": usage.output,
    "gen_ai.usage.cache_read.input_tokens": usage.cached,
    "gen_ai.usage.cache_creation.input_tokens": usage.cacheWrite,
    "gen_ai.usage.reasoning.output_tokens": usage.reasoning,
  };
}

export function inputContent({ messages, tools }: ModelRequest): Record<string, unknown> {
  return {
    "gen_ai.input.messages": messages.map((message) => ({
      role: message.role,
      parts: contentParts(message).map(toPart),
    })),
    "gen_ai.tool.definitions": tools?.map(({ name, description, inputSchema }) => ({
      type: "function",
      name,
      description,
      parameters: inputSchema,
    })),
  };
}

export function outputContent(reply: ModelReply): Record<string, unknown> {
  const parts = (reply.turn ?? plainTurn(reply)).map(toPart);
  return { "gen_ai.output.messages": [{ role: "assistant", parts, finish_reason: finishReasonOf(reply) }] };
}

function finishReasonOf({ finishReason }: ModelReply): string {
  return FINISH_REASONS[finishReason] ?? finishReason;
}

/** A file is named by its type alone, since its bytes would swamp a span. */
function toPart({ type, text, toolCallId: id, toolName, input, output, mediaType }: ContentPart): object {
  if (type === "tool-call") return { type: "tool_call", id, name: toolName, arguments: input };
  if (type === "tool-result") return { type: "tool_call_response", id, response: output && outputText(output) };
  return { type, content: text, mime_type: mediaType };
}
