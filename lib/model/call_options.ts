/** Turns a request into what the AI SDK's language model interface takes. */
import type { LanguageModelV4CallOptions } from "@ai-sdk/provider";
import { isMapping, type Mapping, mappingOf } from "../base/mapping.ts";
import type { JsonSchema } from "../base/types.ts";
import type { ModelRequest } from "../graph/calls.ts";
import type { Message } from "../graph/state.ts";
import { answersTo, callsIn, contentParts, messageText, type Part } from "./messages.ts";
import { providerNames } from "./tools.ts";

/** The options for a model of this interface version, and the graph's name for each tool name that it is sent. */
export function callOptions(
  request: ModelRequest,
  version: string,
): { options: LanguageModelV4CallOptions; toolNames: Map<string, string> } {
  const { messages, tools = [], toolChoice, maxTokens, temperature } = request;
  const spelled = providerNames([...tools, ...messages.flatMap(callsIn)].map(({ name }) => name));
  const options = {
    prompt: promptOf(messages, (part) => convertPart(part, spelled, version)),
    maxOutputTokens: maxTokens,
    temperature,
    responseFormat: responseFormat(request),
    ...(tools.length > 0 && {
      tools: tools.map((tool) => ({ type: "function", ...tool, name: spelled.get(tool.name) })),
      toolChoice: typeof toolChoice === "object"
        ? { type: "tool", toolName: spelled.get(toolChoice.name) }
        : { type: toolChoice ?? "auto" },
    }),
  } as LanguageModelV4CallOptions;
  return { options, toolNames: new Map([...spelled].map(([name, spelling]) => [spelling, name])) };
}

/** Providers refuse a late system message, an empty turn, a call with no result and a result with no call. */
function promptOf(messages: readonly Message[], convert: (part: Part) => object): object[] {
  const system = messages.filter(({ role }) => role === "system").map(messageText).filter(Boolean).join("\n\n");
  const prompt: object[] = system ? [{ role: "system", content: system }] : [];
  messages.forEach((message, index) => {
    const { role } = message;
    if (role === "system" || role === "tool") return;
    if (role !== "user" && role !== "assistant") {
      throw new TypeError("Each of messages needs content and a role: system, user, assistant or tool");
    }
    const answers = answersTo(messages, index);
    const parts = contentParts(message)
      .filter((part) => part.type === "tool-call" ? answers.has(part.toolCallId!) : part.type !== "text" || part.text);
    const results = parts.filter(({ type }) => type === "tool-call").map((part) => answers.get(part.toolCallId!)!);
    if (parts.length > 0) prompt.push({ role, content: parts.map(convert) });
    if (results.length > 0) prompt.push({ role: "tool", content: results.map(convert) });
  });
  return prompt;
}

function convertPart(part: Part, spelled: ReadonlyMap<string, string>, version: string): object {
  if (part.type === "image" || part.type === "file") return convertFile(part as unknown as Mapping, version);
  if (part.toolName === undefined) return part;
  const named = { ...part, toolName: spelled.get(part.toolName) };
  // Arguments that were not a JSON object cannot be sent back as they came.
  return part.type === "tool-call" && !isMapping(part.input) ? { ...named, input: {} } : named;
}

function convertFile({ image, ...part }: Mapping, version: string): object {
  let data = image ?? part.data;
  let mediaType = part.mediaType ?? "image/*";
  if (data instanceof ArrayBuffer) data = new Uint8Array(data);
  if (data instanceof URL || typeof data === "string") {
    const inline = /^data:([^;,]+)[^,]*;base64,/.exec(String(data));
    if (inline) [mediaType, data] = [inline[1]!, inline.input.slice(inline[0].length)];
    else if (URL.canParse(data)) data = new URL(data);
  }
  if (version === "v4" && !isMapping(data)) {
    data = data instanceof URL ? { type: "url", url: data } : { type: "data", data };
  }
  return { ...part, type: "file", mediaType, data };
}

/**
 * A provider's JSON mode is an aid: the prompt holds the schema, and we check the reply. It is left off where
 * it would be refused or would keep the model from calling a tool.
 */
function responseFormat({ schema, tools = [] }: ModelRequest): object | undefined {
  if (schema?.type !== "object" || tools.length > 0) return undefined;
  return { type: "json", schema: strictForm(schema) };
}

const STRICT_KEYWORDS = ["type", "title", "description", "enum", "properties", "required", "additionalProperties"];

/** The schema as strict modes take it, with every object closed. One with optional or open parts has no such form. */
function strictForm(schema: unknown): JsonSchema | undefined {
  if (!isMapping(schema) || schema.type === undefined) return undefined;
  const { items, properties, required, additionalProperties } = schema;
  if (Object.keys(schema).some((key) => key !== "items" && !STRICT_KEYWORDS.includes(key))) return undefined;
  const types = [schema.type].flat();
  if (types.includes("array")) {
    const strictItems = strictForm(items);
    return strictItems && { ...schema, items: strictItems };
  }
  if (!types.includes("object")) return schema;
  if (!isMapping(properties) || !Array.isArray(required) || additionalProperties) return undefined;
  const keys = Object.keys(properties);
  const closed = mappingOf(keys, (key) => required.includes(key) ? strictForm(properties[key]) : undefined);
  if (keys.length !== required.length || Object.values(closed).includes(undefined)) return undefined;
  return { ...schema, properties: closed, additionalProperties: false };
}
