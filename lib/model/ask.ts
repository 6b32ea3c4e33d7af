/** How a node asks the model: for text, for a reply that must be readable, or for data in a given shape. */
import { cached } from "../base/mapping.ts";
import type { Awaitable, ModelChoice, Schema } from "../base/types.ts";
import type { ModelReply, ModelRequest } from "../graph/calls.ts";
import type { NodeContext } from "../graph/context.ts";
import type { Message } from "../graph/state.ts";
import type { Tool } from "../settings/tool.ts";
import { asText, quoteLongIntegers } from "./json.ts";
import { answerIn, isChatMessage, replyMessage } from "./messages.ts";
import { jsonIn } from "./parse.ts";
import { type Checked, checkSchema, jsonSchemaOf } from "./schema.ts";

export type ModelCaller = Pick<NodeContext<unknown>, "callModel">;

const SAMPLING = ["maxTokens", "temperature", "topP", "seed", "stopSequences", "providerOptions"] as const;

/** The settings that go to the model as they are. */
type Sampling = { readonly [Key in typeof SAMPLING[number]]?: ModelRequest[Key] | null | undefined };

/** Those of a node's settings that are set. */
export function samplingOf(settings: Sampling): Pick<ModelRequest, keyof Sampling> {
  const isSet = (value: unknown): boolean => typeof value === "number" || Object.keys(value ?? {}).length > 0;
  return Object.fromEntries(SAMPLING.filter((key) => isSet(settings[key])).map((key) => [key, settings[key]]));
}

/** What a node with `MODEL_SETTINGS` has. */
export type ModelSettings = Sampling & { readonly modelOverride: ModelChoice | null };

export function callSettingsOf(settings: ModelSettings): Omit<Prompt, "messages"> {
  return { model: settings.modelOverride, ...samplingOf(settings) };
}

/** A request as a node's settings give it. `null` and `undefined` both leave a choice to the provider. */
export interface Prompt extends Sampling {
  /** The conversation, system prompt first. */
  readonly messages: readonly Message[];
  /** A `model_override`. */
  readonly model?: ModelChoice | null | undefined;
  /** The shape of the reply. The model is shown it. */
  readonly schema?: Schema | null | undefined;
  readonly tools?: ModelRequest["tools"] | undefined;
  /** The live tools that `tools` describes. */
  readonly toolbox?: ReadonlyMap<string, Tool> | undefined;
  readonly toolChoice?: ModelRequest["toolChoice"] | undefined;
  /** Stops these calls alone, as a step's time limit does. */
  readonly signal?: AbortSignal | undefined;
  /** How often to ask again after a reply that cannot be used. Default 2. */
  readonly repairs?: number | undefined;
}

/** Gives the value in a reply's text, or the problem, in words that the model can act on. */
export type ReplyParser<T> = (text: string) => Awaitable<Checked<T>>;

/** The last reply, with what was read from it. */
export type ParsedReply<T> = Checked<T> & Pick<ModelReply, "text" | "turn">;

const sentForms = new WeakMap<Message, Message>();

/** A message without its `id` and `node`. Requests share one copy of each, which keeps a long run small. */
function asSent(message: Message): Message {
  const copy = (): Message => {
    const { role, content, parts, turn, providerOptions } = message;
    if (isChatMessage(message)) return Object.freeze({ role, parts: parts! });
    // If code has changed an answer, the model is not sent what it replaced.
    const said = turn && answerIn(turn) === content ? turn : content;
    return Object.freeze({ role, content: said, ...providerOptions && { providerOptions } });
  };
  return Object.isFrozen(message) ? cached(sentForms, message, copy) : copy();
}

/** Makes one call. */
export async function askModel(context: ModelCaller, prompt: Prompt): Promise<ModelReply> {
  const { model, tools = [], toolbox, toolChoice, signal } = prompt;
  const schema = prompt.schema ? await jsonSchemaOf(prompt.schema) : undefined;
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
    ...samplingOf(prompt),
  };
  const live = typeof model === "string" ? undefined : model ?? undefined;
  return await context.callModel(request, { live, tools: toolbox, signal });
}

/** Asks until `read` accepts the reply or the repairs are spent. `first` is a reply that is already in hand. */
export async function askUntil<T>(
  context: ModelCaller,
  prompt: Prompt & { readonly first?: ModelReply },
  read: ReplyParser<T>,
): Promise<ParsedReply<T>> {
  let { messages } = prompt;
  let reply = prompt.first ?? await askModel(context, prompt);
  for (let repairs = prompt.repairs ?? 2;; repairs--) {
    // Calls that nobody is to answer cannot be sent back.
    const said = { text: reply.text, ...reply.toolCalls.length === 0 && reply.turn && { turn: reply.turn } };
    const checked = await read(said.text);
    if (checked.problem === undefined || repairs <= 0) return { ...checked, ...said };
    const complaint = `That reply cannot be used. ${checked.problem}\nSend the whole reply again, corrected.`;
    messages = [...messages, replyMessage({ ...said, toolCalls: [] }), { role: "user", content: complaint }];
    reply = await askModel(context, { ...prompt, messages, toolChoice: "none" });
  }
}

const LONG_INTEGER = "An integer past 2^53 can only be given as a string";

/** Reads a reply as JSON that fits a schema. */
export function schemaParser(schema: Schema): ReplyParser<unknown> {
  return async (text) => {
    const type = (await jsonSchemaOf(schema))?.type;
    const value = jsonIn(text, type === "array" || type === "object" ? type : "any");
    if (type === "string" && typeof value !== "string") return await checkSchema(schema, text.trim());
    if (value === undefined) return { problem: "It holds no valid JSON" };
    const checked = await checkSchema(schema, value);
    if (!/\d{16}/.test(text)) return checked;
    if (checked.problem !== undefined) return { problem: `${checked.problem}. ${LONG_INTEGER}` };
    // A schema that converts text to a number would round it after all.
    const converted = asText([checked.value]);
    return quoteLongIntegers(converted) === converted ? checked : { problem: LONG_INTEGER };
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
