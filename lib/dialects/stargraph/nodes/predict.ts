/** The model call behind the `std.*` types: it takes named inputs, and gives typed outputs. */
import { isMapping, type Mapping, mappingOf, ownValue, setKey } from "../../../base/mapping.ts";
import type { JsonSchema } from "../../../base/types.ts";
import type { NodeContext } from "../../../graph/context.ts";
import { emptyValue, type FieldType, matchesType, type Message } from "../../../graph/state.ts";
import { askUntil, callSettingsOf, type ModelSettings, usableValue } from "../../../model/ask.ts";
import { asText, shorten } from "../../../model/messages.ts";
import { jsonIn, labelIn } from "../../../model/parse.ts";
import type { Checked } from "../../../model/schema.ts";
import { asType } from "./base.ts";

/** One value that the model is asked for. */
export interface Output {
  readonly type: FieldType;
  /** The type of a list's items. */
  readonly items?: FieldType | undefined;
  /** The only values allowed. The reply may spell one in another case. */
  readonly labels?: readonly string[] | undefined;
  /** What stands in when the reply leaves it out. Without this, it is required. */
  readonly absent?: "empty" | "null" | undefined;
  readonly description?: string | undefined;
}

export interface Prediction {
  /** The paragraphs of the system prompt. */
  readonly task: readonly string[];
  /** All that the model sees of the state. */
  readonly inputs: Mapping;
  /** In the order in which the model should write them. */
  readonly outputs: Readonly<Record<string, Output>>;
}

type ModelContext = NodeContext<ModelSettings>;

const JSON_TYPES: Readonly<Partial<Record<FieldType, string>>> = { list: "array", map: "object" };
const MAX_QUOTED_CHARS = 80;

/** Gives every output, each of its type. Throws if the model, asked again, still gives no such reply. */
export async function predict(context: ModelContext, { task, inputs, outputs }: Prediction): Promise<Mapping> {
  const prompt = {
    messages: messagesFor(task, inputs),
    ...callSettingsOf(context.settings),
    schema: schemaOf(outputs),
  };
  return usableValue(await askUntil(context, prompt, (reply) => readOutputs(reply, outputs)));
}

/** A single input is the user's message. Several go in one message, each under its name as a heading. */
export function messagesFor(task: readonly string[], inputs: Mapping): Message[] {
  // Some providers refuse a turn with no text.
  const entries = Object.entries(inputs).map(([name, value]) => [name, value === "" ? "(empty)" : asText(value)]);
  const content = entries.length === 1
    ? entries[0]![1]
    : entries.map(([name, text]) => `# ${name}\n${text}`).join("\n\n");
  return [{ role: "system", content: task.filter(Boolean).join("\n\n") }, { role: "user", content }];
}

function schemaOf(outputs: Prediction["outputs"]): JsonSchema {
  const typed = (type: FieldType): Mapping => type === "any" ? {} : { type: JSON_TYPES[type] ?? type };
  const names = Object.keys(outputs);
  const properties = mappingOf(names, (name) => {
    const { type, items = "any", labels, absent, description } = outputs[name]!;
    const schema = { ...typed(type), ...type === "list" && { items: typed(items) }, ...labels && { enum: labels } };
    return { ...absent === "null" ? { anyOf: [schema, { type: "null" }] } : schema, ...description && { description } };
  });
  return { type: "object", properties, required: names, additionalProperties: false };
}

function readOutputs(reply: string, outputs: Prediction["outputs"]): Checked<Mapping> {
  const given = objectIn(reply, outputs);
  if (!given) return { problem: `It is not a JSON object with ${Object.keys(outputs).join(", ")}` };
  const values: Mapping = {};
  for (const [name, output] of Object.entries(outputs)) {
    const read = readOutput(ownValue(given, name), output);
    if (read.problem !== undefined) return { problem: `${name} ${read.problem}` };
    setKey(values, name, read.value);
  }
  return { value: values };
}

/** Where one output is required, a reply that is that value alone will do. */
function objectIn(reply: string, outputs: Prediction["outputs"]): Mapping | undefined {
  const names = Object.keys(outputs);
  const json = jsonIn(reply);
  if (isMapping(json) && names.some((name) => Object.hasOwn(json, name))) return json;
  const [only, ...others] = names.filter((name) => !outputs[name]!.absent);
  if (only === undefined) return isMapping(json) && Object.keys(json).length === 0 ? json : undefined;
  if (others.length > 0 || /^\s*(```\w*\s*)?\{/.test(reply)) return undefined;
  if (outputs[only]!.type === "list") return { [only]: jsonIn(reply, "array") ?? reply };
  return { [only]: typeof json === "string" ? json : reply.trim() };
}

function readOutput(given: unknown, { type, items = "any", labels, absent }: Output): Checked {
  if (given === undefined || given === null) {
    return absent ? { value: absent === "null" ? null : emptyValue(type) } : { problem: "is missing" };
  }
  const wrong = (wanted: string): Checked => ({
    problem: `must be ${wanted}, but is ${shorten(asText(given), MAX_QUOTED_CHARS)}`,
  });
  if (labels) {
    const value = labelIn(given, labels);
    return value === undefined ? wrong(`one of ${labels.join(", ")}`) : { value };
  }
  const value = Array.isArray(given) && type === "list"
    ? given.map((item) => asType(items, item))
    : asType(type, given);
  if (matchesType({ type, items }, value)) return { value };
  return wrong(`of type ${type}${items === "any" ? "" : ` of ${items}`}`);
}
