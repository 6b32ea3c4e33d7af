/** Reads and writes the messages of a conversation, in the AI SDK's form. */
import type { ContentPart, ModelReply, ToolCall, ToolOutput } from "../graph/calls.ts";
import type { Message } from "../graph/state.ts";
import { clip } from "../tools/sandbox/output.ts";
import { asData, asText, sortedText } from "./json.ts";
import { withoutReasoning } from "./think_tags.ts";

export { asText };

/** A tool call with its answer, as the model reads it. */
export interface Exchange {
  readonly call: ToolCall;
  /** The result, or the error's message. */
  readonly text: string;
  readonly failed: boolean;
  /** What the model is sent, where that is not `text`. */
  readonly output?: ToolOutput | undefined;
}

/** The start of a text, with a mark where it was cut. */
export function shorten(text: string, most: number): string {
  if (text.length <= most) return text;
  const start = clip(text, most);
  return `${start}… [${text.length - start.length} more characters]`;
}

/** Whether the message is as `useChat` sends it. The SDK converts it when a request is built. */
export function isChatMessage(message: Message): boolean {
  return Array.isArray(message.parts) && !message.content;
}

export function contentParts(message: Message): readonly ContentPart[] {
  if (isChatMessage(message)) return message.parts!;
  return Array.isArray(message.content) ? message.content : [{ type: "text", text: asText(message.content ?? "") }];
}

function fromProvider({ providerOptions = {} }: ContentPart, key: string): unknown {
  return Object.values(providerOptions).find((options) => options?.[key] !== undefined)?.[key];
}

/** Whether a part is what OpenAI's models say of their progress. */
export function isCommentary(part: ContentPart): boolean {
  return fromProvider(part, "phase") === "commentary";
}

/** The answer in an assistant's turn: its text, without reasoning, commentary or an answer that it went on to replace. */
export function answerIn(turn: readonly ContentPart[]): string {
  const texts = turn.filter((part) => part.type === "text" && !isCommentary(part));
  const final = texts.findLast((part) => fromProvider(part, "phase") === "final_answer");
  const kept = final ? texts.filter((part) => fromProvider(part, "itemId") === fromProvider(final, "itemId")) : texts;
  return withoutReasoning(kept.map(({ text }) => text).join(""));
}

/** What a message says, without its tool calls and results. */
export function messageText(message: Message): string {
  const parts = contentParts(message);
  return message.role === "assistant"
    ? answerIn(parts)
    : parts.map((part) => part.type === "text" ? part.text : "").join("");
}

/** Whether a part is a call that is ours to run, and not the provider's. */
export function isOwnCall(part: ContentPart): boolean {
  return part.type === "tool-call" && !part.providerExecuted;
}

export function callsIn(message: Message): ToolCall[] {
  return contentParts(message).filter(isOwnCall)
    .map((part) => ({ id: part.toolCallId!, name: part.toolName!, args: part.input }));
}

/** Whether a model may answer this message: it is not an assistant's, or it ends on a tool's result. */
export function awaitsReply(message: Message): boolean {
  const { state = "" } = isChatMessage(message) && message.parts!.at(-1) || {};
  return message.role !== "assistant" || state.startsWith("output-");
}

/** The same text for calls with the same tool and arguments. */
export function callKey({ name, args }: ToolCall): string {
  return sortedText([name, args]);
}

/** The result parts that follow the message at `index`, by call id. Ids may repeat from one turn to the next. */
export function answersTo(messages: readonly Message[], index: number): Map<string, ContentPart> {
  const answers = new Map<string, ContentPart>();
  for (let next = index + 1; messages[next]?.role === "tool"; next++) {
    for (const part of contentParts(messages[next]!)) {
      if (part.type === "tool-result") answers.set(part.toolCallId!, part);
    }
  }
  return answers;
}

/** Every answered call, in order. */
export function exchangesIn(messages: readonly Message[]): Exchange[] {
  return messages.flatMap((message, index) => {
    if (message.role !== "assistant") return [];
    const answers = answersTo(messages, index);
    return callsIn(message).flatMap((call) => {
      const output = answers.get(call.id)?.output;
      return output
        ? [{ call, output, text: outputText(output), failed: /^(error|execution)-/.test(output.type) }]
        : [];
    });
  });
}

/** What a model is sent for a tool's result, unless the tool has a `toModelOutput`. */
export function defaultOutput(result: unknown): ToolOutput {
  return typeof result === "string" ? { type: "text", value: result } : { type: "json", value: asData(result) };
}

/** A tool's output where only text will do. A file is named by its type, since its bytes would mean nothing. */
export function outputText({ type, value, reason }: ToolOutput): string {
  if (type !== "content") return asText(value === undefined ? reason ?? "" : value);
  return (value as ContentPart[]).map((part) => part.text ?? `[${part.mediaType ?? part.type}]`).join("\n");
}

type Said = Pick<ModelReply, "text" | "toolCalls" | "turn">;

/** The turn of a reply that held nothing but its text and its calls. */
export function plainTurn({ text, toolCalls }: Said): ContentPart[] {
  return [
    ...text.trim() ? [{ type: "text", text }] : [],
    ...toolCalls.map(({ id, name, args }) => ({ type: "tool-call", toolCallId: id, toolName: name, input: args })),
  ];
}

/** The assistant's message for a reply. An answer's `content` is its text, which is what users read. */
export function replyMessage(reply: Said): Message {
  const { text, toolCalls, turn } = reply;
  if (toolCalls.length > 0) return { role: "assistant", content: turn ?? plainTurn(reply) };
  return { role: "assistant", content: text, ...turn && { turn } };
}

/** The turn that answers some tool calls. Providers want what they attached to a call, in `turn`, on its result too. */
export function resultsMessage(exchanges: readonly Exchange[], turn: readonly ContentPart[] = []): Message {
  const attached = new Map(turn.filter(isOwnCall).map((part) => [part.toolCallId, part.providerOptions]));
  const content: ContentPart[] = exchanges.map(({ call, text, failed, output }) => ({
    type: "tool-result",
    toolCallId: call.id,
    toolName: call.name,
    output: output ?? { type: failed ? "error-text" : "text", value: text },
    ...attached.get(call.id) && { providerOptions: attached.get(call.id)! },
  }));
  return { role: "tool", content };
}
