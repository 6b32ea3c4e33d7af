/** How a node asks the model: for text, for a reply that must be readable, or for data in a given shape. */
import { cached } from "../base/mapping.ts";
import type { Awaitable, ModelChoice, Schema } from "../base/types.ts";
import type { ModelReply, ModelRequest } from "../graph/calls.ts";
import type { NodeContext } from "../graph/context.ts";
import type { Message } from "../graph/state.ts";
import { replyMessage } from "./messages.ts";
import { jsonIn } from "./parse.ts";
import { type Checked, checkSchema, jsonSchemaOf } from "./schema.ts";

export type ModelCaller = Pick<NodeContext<unknown>, "callModel">;

/** A request as a node's settings give it. `null` and `undefined` both leave a choice to the provider. */
export interface Prompt {
  /** The conversation, system prompt first. */
  readonly messages: readonly Message[];
  /** A `model_override`. */
  readonly model?: ModelChoice | null | undefined;
  /** The shape of the reply. The model is shown it. */
  readonly schema?: Schema | null | undefined;
  readonly tools?: ModelRequest["tools"] | undefined;
  readonly toolChoice?: ModelRequest["toolChoice"] | undefined;
  readonly maxTokens?: number | null | undefined;
  readonly temperature?: number | null | undefined;
  /** Stops these calls alone, as a step's time limit does. */
  readonly signal?: AbortSignal | undefined;
  /** How often to ask again after a reply that cannot be used. Default 2. */
  readonly repairs?: number | undefined;
}

/** Gives the value in a reply's text, or the problem, in words that the model can act on. */
export type ReplyParser<T> = (text: string) => Awaitable<Checked<T>>;

/** The last reply's text, with what was read from it. */
export type ParsedReply<T> = Checked<T> & { readonly text: string };

const sentForms = new WeakMap<Message, Message>();

/** A message without its `id` and `node`. Requests share one copy of each, which keeps a long run small. */
function asSent(message: Message): Message {
  const { role, content } = message;
  return Object.isFrozen(message)
    ? cached(sentForms, message, () => Object.freeze({ role, content }))
    : { role, content };
}

/** Makes one call. */
export function askModel(context: ModelCaller, prompt: Prompt): Promise<ModelReply> {
  const { model, tools = [], toolChoice, maxTokens, temperature, signal } = prompt;
  const schema = prompt.schema ? jsonSchemaOf(prompt.schema) : undefined;
  const messages = prompt.messages.map(asSent);
  if (prompt.schema) {
    // Many servers take no schema beside the prompt, or ignore it.
    const form = schema
      ? `JSON that fits this JSON Schema, and nothing else:\n${JSON.stringify(schema)}`
      : "JSON alone.";
    const place = messages.findIndex(({ role }) => role !== "system");
    messages.splice(place < 0 ? messages.length : place, 0, { role: "system", content: `Give your answer as ${form}` });
  }
  const id = typeof model === "string" ? model : model?.modelId;
  const request: ModelRequest = {
    ...(id !== undefined && { model: id }),
    messages,
    ...(tools.length > 0 && { tools, ...(toolChoice && { toolChoice }) }),
    ...(schema && { schema }),
    ...(typeof maxTokens === "number" && { maxTokens }),
    ...(typeof temperature === "number" && { temperature }),
  };
  return context.callModel(request, { live: typeof model === "string" ? undefined : model ?? undefined, signal });
}

/** Asks until `read` accepts the reply or the repairs are spent. `first` is a reply that is already in hand. */
export async function askUntil<T>(
  context: ModelCaller,
  prompt: Prompt & { readonly first?: ModelReply },
  read: ReplyParser<T>,
): Promise<ParsedReply<T>> {
  let { messages } = prompt;
  let { text } = prompt.first ?? await askModel(context, prompt);
  for (let repairs = prompt.repairs ?? 2;; repairs--) {
    const checked = await read(text);
    if (checked.problem === undefined || repairs <= 0) return { ...checked, text };
    const complaint = `That reply cannot be used. ${checked.problem}\nSend the whole reply again, corrected.`;
    messages = [...messages, replyMessage({ text, toolCalls: [] }), { role: "user", content: complaint }];
    ({ text } = await askModel(context, { ...prompt, messages, toolChoice: "none" }));
  }
}

/** Reads a reply as JSON that fits a schema. */
export function schemaParser(schema: Schema): ReplyParser<unknown> {
  return (text) => {
    const type = jsonSchemaOf(schema)?.type;
    const value = jsonIn(text, type === "array" ? "array" : "object");
    if (type === "string" && typeof value !== "string") return checkSchema(schema, text.trim());
    return value === undefined ? { problem: "It holds no valid JSON" } : checkSchema(schema, value);
  };
}

/** The value that was read. Throws if there is none. */
export function usableValue<T>(reading: Checked<T>): T {
  if (reading.problem === undefined) return reading.value;
  throw new Error(`The model gave no usable reply. ${reading.problem}`);
}

/** Asks for data that fits a schema, again on a mismatch. Throws when the repairs are spent. */
export async function askStructured<T>(context: ModelCaller, prompt: Prompt & { readonly schema: Schema }): Promise<T> {
  return usableValue(await askUntil(context, prompt, schemaParser(prompt.schema))) as T;
}
