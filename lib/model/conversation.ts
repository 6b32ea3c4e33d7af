/** Turns a request's messages into a conversation that providers accept. */
import type { ToolSet, UIMessage } from "ai";
import type { ContentPart } from "../graph/calls.ts";
import type { Message } from "../graph/state.ts";
import { answersTo, contentParts, isChatMessage, isOwnCall, messageText } from "./messages.ts";
import { isMapping } from "../base/mapping.ts";
import type { Sdk } from "./sdk.ts";

const ROLES: readonly string[] = ["system", "user", "assistant", "tool"];

/** `tools` are by their names in the graph. Only a system message of the result has text as its `content`. */
export async function toConversation(sdk: Sdk, given: readonly Message[], tools: ToolSet): Promise<Message[]> {
  if (!given.every(({ role }) => ROLES.includes(role))) {
    throw new TypeError("Each of messages needs content and a role: system, user, assistant or tool");
  }
  const messages: Message[] = [];
  for (const message of given) {
    if (!isChatMessage(message)) messages.push(message);
    else {
      const options = { tools, ignoreIncompleteToolCalls: true };
      messages.push(...await sdk.convertToModelMessages([message as UIMessage], options) as Message[]);
    }
  }
  // One with options for the provider is meant for the place where it stands.
  const firstTurn = messages.findIndex(({ role }) => role !== "system");
  const opens = (message: Message, index: number): boolean =>
    message.role === "system" && (index < firstTurn || !message.providerOptions);
  return [...joined(messages.filter(opens)), ...completeTurns(messages.filter((it, index) => !opens(it, index)))];
}

/** Many servers take only one system message, and only at the start. */
function joined(system: readonly Message[]): Message[] {
  const kept: Message[] = [];
  for (const message of system) {
    const content = messageText(message);
    const last = kept.at(-1);
    if (content === "") continue;
    if (!last || last.providerOptions || message.providerOptions) kept.push({ ...message, content });
    else kept[kept.length - 1] = { role: "system", content: `${last.content}\n\n${content}` };
  }
  return kept;
}

/** Providers refuse an empty turn, a call with no result and a result with no call. */
function completeTurns(messages: readonly Message[]): Message[] {
  const results = new Set<ContentPart>();
  return messages.flatMap((message, index) => {
    if (message.role === "system") return { ...message, content: messageText(message) };
    const parts = contentParts(message);
    const answers = parts.some(isOwnCall) ? answersTo(messages, index) : undefined;
    const content = parts.flatMap((part) => {
      if (message.role === "tool") return results.has(part) || part.providerExecuted ? part : [];
      if (!isOwnCall(part)) return part;
      const answer = answers!.get(part.toolCallId!);
      if (!answer) return [];
      results.add(answer);
      return isMapping(part.input) || part.providerOptions ? part : { ...part, input: {} };
    });
    return content.some(saysSomething) ? { ...message, content } : [];
  });
}

function saysSomething({ type, text, providerOptions }: ContentPart): boolean {
  return type === "text"
    ? text !== "" || providerOptions !== undefined
    : !/^(reasoning|tool-approval-request)/.test(type);
}

/** The messages with their tools' names passed through `rename`. */
export function withToolNames(messages: readonly Message[], names: ReadonlyMap<string, string>): Message[] {
  return messages.map((message) =>
    Array.isArray(message.content) ? { ...message, content: renamed(message.content, names) } : message
  );
}

export function renamed(parts: readonly ContentPart[], names: ReadonlyMap<string, string>): ContentPart[] {
  return parts.map((part) => names.has(part.toolName!) ? { ...part, toolName: names.get(part.toolName!)! } : part);
}
