/** The state fields that built-in types share, and how a node's prompt is put together from them. */
import type { State } from "../../../base/types.ts";
import { Component } from "../../../graph/component.ts";
import type { NodeContext } from "../../../graph/context.ts";
import { hasFlag } from "../../../graph/flags.ts";
import type { BaseSettings } from "../../../graph/node.ts";
import { setting } from "../../../graph/setting.ts";
import { type Snapshot, stateField } from "../../../graph/snapshot.ts";
import type { Message } from "../../../graph/state.ts";
import { asText, awaitsReply, type Exchange, messageText, shorten } from "../../../model/messages.ts";
import type { PromptPart, RenderPart } from "./signatures.ts";
import { z } from "zod";

/** The lists that these types add to, each with its maximum length. Parallel branches keep each other's items. */
export const NOTES: Readonly<Record<string, number>> = {
  observations: 50,
  reflections: 5,
  justifications: 5,
  extracted_entities: Infinity,
  extracted_facts: Infinity,
};

const REQUEST_FIELDS = ["input", "query", "task", "request", "prompt", "message"];
const MAX_REMINDER_CHARS = 300;

export function asList<T = unknown>(value: unknown): readonly T[] {
  return Array.isArray(value) ? value : [];
}

function hasValue(context: NodeContext<unknown>, field: string): boolean {
  return (stateField(context, field) ?? "") !== "";
}

/** The conversation so far. `opening` is the part that the state's `messages` lack: the run's question. */
export function conversationOf(
  context: NodeContext<BaseSettings>,
): { messages: readonly Message[]; opening: Message[] } {
  const messages = asList<Message>(stateField(context, "messages"));
  const asked = messages.filter(({ role }) => role === "user");
  const field = ["question", ...asked.length > 0 ? [] : requestFields(context)].find((name) => hasValue(context, name));
  const content = field && asText(stateField(context, field));
  if (!content || hasFlag(context, "no_history") || asked.some((message) => messageText(message) === content)) {
    return { messages, opening: [] };
  }
  // The id keeps parallel branches from each adding the question.
  const opening: Message[] = [{ role: "user", content, id: `${field}-${messages.length}` }];
  return { messages: [...messages, ...opening], opening };
}

/**
 * `conversationOf` adds a question only if the conversation lacks it. So one that is asked anew, in the same words as
 * an earlier turn, is added when it is written. A caller may also give the current turn both ways.
 */
export function repeatedTurn(state: Snapshot, changes: readonly State[]): Message | undefined {
  let question: unknown;
  for (const change of changes) question = change.question ?? question;
  if (question === undefined || question === "") return undefined;
  const [content, messages] = [asText(question), asList<Message>(state.get("messages"))];
  const saysIt = (message: Message | undefined): boolean =>
    message?.role === "user" && messageText(message) === content;
  const last = messages.at(-1);
  if (!messages.some(saysIt) || (saysIt(last) && !String(last!.id).startsWith("question-"))) return undefined;
  if (changes.some(({ messages }) => [messages].flat().some(saysIt))) return undefined;
  const ids = new Set(messages.map(({ id }) => id));
  let count = messages.length;
  while (ids.has(`question-${count}`)) count++;
  return { role: "user", content, id: `question-${count}` };
}

/** The fields that may hold the request when there is no question. None does if the node has input of its own. */
function requestFields(context: NodeContext<BaseSettings & State>): readonly string[] {
  if (asList<string>(context.settings.inputKeys).some((key) => hasValue(context, key))) return [];
  const given = Object.keys(context.inputs);
  return given.length === 1 && typeof stateField(context, given[0]!) === "string" ? given : REQUEST_FIELDS;
}

/** The text of the last message that has any. */
export function lastText(messages: readonly Message[]): string | undefined {
  const last = messages.findLast((message) => messageText(message).trim() !== "");
  return last && messageText(last);
}

/**
 * A system prompt from its parts, then the conversation. It ends on the user's turn or a tool's, because
 * providers refuse anything else or take it for the start of their own reply. `material` is text from outside, such as
 * tool results. It gets a turn of its own, since a model obeys its system prompt.
 */
export function withSystem(
  parts: readonly (string | false | null | undefined)[],
  messages: readonly Message[],
  material: readonly (string | false)[] = [],
): Message[] {
  const system = parts.filter(Boolean).join("\n\n");
  const prompt: Message[] = system ? [{ role: "system", content: system }, ...messages] : [...messages];
  const turns = messages.filter(({ role }) => role !== "system");
  const begin: Message = { role: "user", content: "Carry out your instructions." };
  if (turns[0]?.role !== "user") prompt.splice(turns[0] ? prompt.indexOf(turns[0]) : prompt.length, 0, begin);
  const content = material.filter(Boolean).join("\n\n");
  if (content) prompt.splice(prompt.findIndex(({ role }) => role !== "system"), 0, { role: "user", content });
  if (turns.length === 0 || awaitsReply(turns.at(-1)!)) return prompt;
  const request = lastText(turns.filter(({ role }) => role === "user"));
  const reminder = request ? ` The request was: ${shorten(request, MAX_REMINDER_CHARS)}` : "";
  return [...prompt, { role: "user", content: `${begin.content}${reminder}` }];
}

/** A titled list for a prompt, or nothing when there are no items. */
export function section(title: string, items: readonly unknown[]): string {
  return items.length === 0 ? "" : [`${title}:`, ...items.map(asText)].join("\n- ");
}

export const promptPart: z.ZodType<string | RenderPart | Component<PromptPart>> = z.union([
  z.string(),
  setting.fn<RenderPart>("RenderPart"),
  setting.component<PromptPart>("prompt_part"),
]);

/** The text of blocks, strategies and the like, whichever way each was given. */
export async function renderParts(
  parts: readonly (string | RenderPart | Component<PromptPart> | null)[],
  state: State,
): Promise<string[]> {
  return await Promise.all(parts.map(async (part) => {
    if (part instanceof Component) return asText(await part.instance.render(state) ?? "");
    return asText((typeof part === "function" ? await part(state) : part) ?? "");
  }));
}

/** The delta that adds a node's messages, each marked with its name, after the conversation's `opening`. */
export function addMessages(node: string, opening: readonly Message[], messages: readonly Message[]): State {
  const added = [...opening, ...messages.map((message) => ({ ...message, node }))];
  return added.length === 0 ? {} : { messages: added };
}

/** The delta that adds to one of the lists in `NOTES`. */
export function addNotes(list: string, items: readonly unknown[]): State {
  return items.length === 0 ? {} : { [`+${list}`]: items };
}

export function addObservations(exchanges: readonly Exchange[]): State {
  const items = exchanges.map(({ call, text, failed }) => ({
    tool: call.name,
    args: call.args,
    result: text,
    success: !failed,
  }));
  return addNotes("observations", items);
}
