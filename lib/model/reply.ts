/** Reads what a language model returns, whole or streamed, into a reply. */
import type { LanguageModelV4Content, LanguageModelV4StreamPart } from "@ai-sdk/provider";
import type { FinishReason, ModelReply, ProviderData, ToolCall } from "../graph/calls.ts";

/** A result in any version of the interface: v2 has plain values where later ones have groups. */
export interface RawReply {
  readonly content: readonly LanguageModelV4Content[];
  readonly finishReason: string | { readonly unified: string };
  readonly usage?: { readonly inputTokens?: Count; readonly outputTokens?: Count };
}

type Count = number | undefined | { readonly total: number | undefined };

/** Collects a stream, and passes on its text as it comes. */
export async function readStream(
  stream: ReadableStream<LanguageModelV4StreamPart>,
  onToken: (text: string) => void,
): Promise<RawReply> {
  const content: LanguageModelV4Content[] = [];
  const thoughts = new Map<string, Extract<LanguageModelV4Content, { type: "reasoning" }>>();
  let ending: Omit<RawReply, "content"> = { finishReason: "interrupted" };
  let text = "";
  for await (const part of stream) {
    if (part.type === "error") throw part.error;
    if (part.type === "finish") ending = part;
    else if (part.type === "tool-call") content.push(part);
    else if (part.type === "text-delta" && part.delta) {
      text += part.delta;
      onToken(part.delta);
    } else if (part.type === "reasoning-start" || part.type === "reasoning-delta" || part.type === "reasoning-end") {
      if (part.type === "reasoning-start" || !thoughts.has(part.id)) {
        thoughts.set(part.id, { type: "reasoning", text: "" });
        content.push(thoughts.get(part.id)!);
      }
      const thought = thoughts.get(part.id)!;
      if (part.type === "reasoning-delta") thought.text += part.delta;
      if (part.providerMetadata) thought.providerMetadata = part.providerMetadata;
    }
  }
  return { ...ending, content: [...content, { type: "text", text }] };
}

export function toReply(raw: RawReply, model: string, toolNames: ReadonlyMap<string, string>): ModelReply {
  const count = (tokens: Count): number => (typeof tokens === "object" ? tokens.total : tokens) ?? 0;
  const kept = (data: unknown): { providerData?: ProviderData } =>
    data ? { providerData: JSON.parse(JSON.stringify(data)) } : {};
  const toolCalls: ToolCall[] = [];
  const reasoning: NonNullable<ModelReply["reasoning"]>[number][] = [];
  let text = "";
  for (const part of raw.content) {
    if (part.type === "text") text += part.text;
    else if (part.type === "reasoning") reasoning.push({ text: part.text, ...kept(part.providerMetadata) });
    else if (part.type === "tool-call" && !part.providerExecuted) {
      // Some servers give every call of a turn the same id.
      const repeated = toolCalls.some(({ id }) => id === part.toolCallId);
      toolCalls.push({
        id: repeated ? `${part.toolCallId}_${toolCalls.length}` : part.toolCallId,
        name: toolNames.get(part.toolName) ?? part.toolName,
        args: parseArguments(part.input),
        ...kept(part.providerMetadata),
      });
    }
  }
  const reason = typeof raw.finishReason === "string" ? raw.finishReason : raw.finishReason.unified;
  return {
    model,
    text,
    toolCalls,
    ...(toolCalls.length > 0 && reasoning.length > 0 && { reasoning }),
    usage: { input: count(raw.usage?.inputTokens), output: count(raw.usage?.outputTokens) },
    finishReason: reason === "unknown" ? "other" : reason as FinishReason,
  };
}

function parseArguments(input: string): unknown {
  try {
    return input.trim() === "" ? {} : JSON.parse(input);
  } catch {
    return input;
  }
}

/** Why a reply cannot be used, if it cannot. */
export function replyProblem({ finishReason, text, toolCalls }: ModelReply): string | undefined {
  if (finishReason === "length") return "was cut off at its token limit. Raise max_tokens, or ask for less";
  if (finishReason === "content-filter") return "was withheld by the provider's content filter";
  if (finishReason === "error" || finishReason === "interrupted") return "broke off before its end";
  return text.trim() === "" && toolCalls.length === 0 ? "was empty" : undefined;
}
