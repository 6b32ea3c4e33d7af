/** Turns a step of the AI SDK into a reply, as plain data. */
import type { LanguageModelUsage, ToolSet, Warning } from "ai";
import { isDeepStrictEqual } from "node:util";
import type { ContentPart, ModelReply, ModelRequest, TokenUse, ToolCall } from "../graph/calls.ts";
import type { Message } from "../graph/state.ts";
import { asData, mayHaveEscapedKey, quoteLongIntegers, readJson } from "./json.ts";
import { answerIn, awaitsReply, contentParts, isOwnCall, plainTurn } from "./messages.ts";
import type { StepReply } from "./step.ts";

/** `restore` undoes what was done to the request for the provider's sake. */
export function toReply(
  { step, inputs }: StepReply,
  tools: ToolSet,
  restore: (turn: readonly ContentPart[]) => ContentPart[],
): ModelReply {
  const given = step.response.messages.find(({ role }) => role === "assistant")?.content ?? [];
  const toolCalls: ToolCall[] = [];
  const turn = restore(asData(given)).map((part) => {
    if (!isOwnCall(part)) return part;
    const written = inputs.get(part.toolCallId!)!;
    const args = readArguments(written);
    toolCalls.push({ id: part.toolCallId!, name: part.toolName!, args });
    // Shown a rounded id as its own, the model would repeat it. The SDK may also have misread a key with an escape.
    if (args === written) return { ...part, input: {} };
    return mayHaveEscapedKey(written) ? { ...part, input: args } : part;
  });
  const said = { text: answerIn(turn), toolCalls };
  const isPaused = toolCalls.length === 0 &&
    (step.rawFinishReason === "pause_turn" || waitsForUs(given as ContentPart[], tools));
  return {
    model: step.model.modelId,
    ...said,
    ...!isDeepStrictEqual(turn, plainTurn(said)) && { turn },
    usage: toUsage(step.usage),
    finishReason: isPaused && step.finishReason !== "length" ? "paused" : step.finishReason,
  };
}

/**
 * Gives the text itself if it is not JSON, or holds an integer past 2^53. That integer cannot be trusted even as text,
 * since some providers parse the arguments, and so round it, before we see them.
 */
function readArguments(written: string): unknown {
  if (written.trim() === "") return {};
  return quoteLongIntegers(written) === written ? readJson(written) ?? written : written;
}

/** Whether a tool that the provider runs needs an approval, or another request, to give its result. */
function waitsForUs(turn: readonly ContentPart[], tools: ToolSet): boolean {
  const answered = new Set(turn.filter(({ type }) => type === "tool-result").map(({ toolCallId }) => toolCallId));
  return turn.some(({ type, toolName, toolCallId }) =>
    type === "tool-approval-request" ||
    (type === "tool-call" && !answered.has(toolCallId) && tools[toolName!]?.supportsDeferredResults)
  );
}

function toUsage(
  { inputTokens = 0, outputTokens = 0, inputTokenDetails, outputTokenDetails }: LanguageModelUsage,
): TokenUse {
  const { cacheReadTokens: cached, cacheWriteTokens: cacheWrite } = inputTokenDetails;
  const { reasoningTokens: reasoning } = outputTokenDetails;
  return {
    input: inputTokens,
    output: outputTokens,
    ...cached ? { cached } : {},
    ...cacheWrite ? { cacheWrite } : {},
    ...reasoning ? { reasoning } : {},
  };
}

export function describeWarning(warning: Warning): string {
  // Version 2 of the interface has `setting` and `tool` where later ones have `feature`.
  const { type, feature, setting, tool, details, message } = warning as Record<string, string> & {
    tool?: { name: string };
  };
  const subject = feature ?? setting ?? tool?.name;
  const state = type!.startsWith("unsupported")
    ? "not supported"
    : type === "deprecated"
    ? type
    : "only partly supported";
  return [subject && `${subject} is ${state}`, details ?? message].filter(Boolean).join(". ");
}

/** A warning, if a call was required and not made. Local servers often take `tool_choice` and do not enforce it. */
export function ignoredChoice({ toolChoice = "none" }: ModelRequest, reply: ModelReply): string[] {
  const isWanted = ({ type, toolName }: ContentPart): boolean =>
    type === "tool-call" && (typeof toolChoice === "string" || toolName === toolChoice.name);
  if (toolChoice === "none" || (reply.turn ?? plainTurn(reply)).some(isWanted)) return [];
  return ["The model did not make the call that tool_choice requires"];
}

/** Why a reply to these messages cannot be used, if it cannot. */
export function replyProblem(reply: ModelReply, messages: readonly Message[]): string | undefined {
  const { finishReason, text, toolCalls, turn = [] } = reply;
  if (finishReason === "length") {
    return "was cut off at its token limit. Raise max_tokens, or send or ask for less if its context is full";
  }
  if (finishReason === "content-filter") return "was withheld by the provider's content filter";
  if (finishReason === "error" || finishReason === "interrupted") return "broke off before its end";
  if (text.trim() !== "" || toolCalls.length > 0 || finishReason === "paused") return undefined;
  // A model may have nothing to add to what its tool has done.
  const last = messages.findLast(({ role }) => role === "assistant");
  const followsCall = last !== undefined && (awaitsReply(last) || contentParts(last).some(isOwnCall));
  if (followsCall || turn.some(({ type }) => type === "tool-result" || type === "file")) return undefined;
  return turn.some((part) => part.text?.trim()) ? "held reasoning, but no answer" : "was empty";
}
