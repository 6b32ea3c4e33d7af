/** Reads and writes the messages of a conversation, in the AI SDK's form. */
import { inspect } from "node:util";
import { isMapping, mappingOf } from "../base/mapping.ts";
import type { ModelReply, ProviderData, ToolCall } from "../graph/calls.ts";
import type { Message } from "../graph/state.ts";
import { clip } from "../tools/sandbox/output.ts";

/** The fields of the content parts that we read. */
export interface Part {
  readonly type: string;
  readonly text?: string;
  readonly toolCallId?: string;
  readonly toolName?: string;
  readonly input?: unknown;
  readonly output?: { readonly type: string; readonly value?: unknown };
  readonly providerOptions?: ProviderData;
}

/** A tool call with its answer, as the model reads it. */
export interface Exchange {
  readonly call: ToolCall;
  /** The result, or the error's message. */
  readonly text: string;
  readonly failed: boolean;
}

/** Any value as text for a prompt: a string as it is, and anything else as JSON. */
export function asText(value: unknown): string {
  if (typeof value === "string" || typeof value === "bigint") return String(value);
  try {
    return JSON.stringify(value, (_key, item) => {
      if (typeof item === "bigint" || item instanceof Error) return String(item);
      return item instanceof Map ? Object.fromEntries(item) : item instanceof Set ? [...item] : item;
    }) ?? "null";
  } catch {
    // It holds itself.
    return inspect(value, { depth: 8, breakLength: Infinity });
  }
}

/** The start of a text, with a mark where it was cut. */
export function shorten(text: string, most: number): string {
  if (text.length <= most) return text;
  const start = clip(text, most);
  return `${start}… [${text.length - start.length} more characters]`;
}

export function contentParts({ content }: Message): readonly Part[] {
  return Array.isArray(content) ? content : [{ type: "text", text: asText(content ?? "") }];
}

/** What a message says, without its tool calls and results. */
export function messageText(message: Message): string {
  return contentParts(message).map((part) => part.type === "text" ? part.text : "").join("");
}

export function callsIn(message: Message): ToolCall[] {
  return contentParts(message).filter((part) => part.type === "tool-call")
    .map((part) => ({ id: part.toolCallId!, name: part.toolName!, args: part.input }));
}

/** The same text for calls with the same tool and arguments, in whatever order the keys came. */
export function callKey({ name, args }: ToolCall): string {
  const sorted = (value: unknown): unknown => {
    if (!isMapping(value)) return Array.isArray(value) ? value.map(sorted) : value;
    return mappingOf(Object.keys(value).sort(), (key) => sorted(value[key]));
  };
  return asText([name, sorted(args)]);
}

/** The result parts that follow the message at `index`, by call id. Ids may repeat from one turn to the next. */
export function answersTo(messages: readonly Message[], index: number): Map<string, Part> {
  const answers = new Map<string, Part>();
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
      return output ? [{ call, text: asText(output.value), failed: /^(error|execution)-/.test(output.type) }] : [];
    });
  });
}

/** The assistant's turn that a reply amounts to. */
export function replyMessage(reply: Pick<ModelReply, "text" | "toolCalls" | "reasoning">): Message {
  if (reply.toolCalls.length === 0) return { role: "assistant", content: reply.text };
  const back = (data: ProviderData | undefined): object => data ? { providerOptions: data } : {};
  const content: Part[] = [
    ...(reply.reasoning ?? []).map(({ text, providerData }) => ({ type: "reasoning", text, ...back(providerData) })),
    ...(reply.text.trim() ? [{ type: "text", text: reply.text }] : []),
    ...reply.toolCalls.map(({ id, name, args, providerData }) => ({
      type: "tool-call",
      toolCallId: id,
      toolName: name,
      input: args,
      ...back(providerData),
    })),
  ];
  return { role: "assistant", content };
}

/** The turn that answers some tool calls. */
export function resultsMessage(exchanges: readonly Exchange[]): Message {
  const content: Part[] = exchanges.map(({ call, text, failed }) => ({
    type: "tool-result",
    toolCallId: call.id,
    toolName: call.name,
    output: { type: failed ? "error-text" : "text", value: text },
  }));
  return { role: "tool", content };
}
