/** Describes and calls a live tool: an AI SDK tool or a plain function. */
import type { Schema as SdkSchemaType, Tool as SdkTool } from "ai";
import { frozen } from "../base/frozen.ts";
import { messageOf } from "../base/issues.ts";
import { type Mapping, mappingOf } from "../base/mapping.ts";
import type { Awaitable, JsonSchema, Schema } from "../base/types.ts";
import { storageIssue } from "../codec/packed/encoder.ts";
import type { ToolCall, ToolOutput, ToolSpec } from "../graph/calls.ts";
import type { ToolCallOptions } from "../graph/context.ts";
import type { ToolCallRecord } from "../graph/step.ts";
import { isJsonSchema } from "../settings/build.ts";
import type { Tool } from "../settings/tool.ts";
import { asData, asText } from "./json.ts";
import { type Checked, checkSchema, jsonSchemaOf } from "./schema.ts";
import type { Sdk } from "./sdk.ts";
import type { ToolOptions } from "./tool_options.ts";

/** What the AI SDK's `jsonSchema()` and `zodSchema()` give. */
interface SdkSchema {
  readonly jsonSchema: Awaitable<JsonSchema>;
  readonly validate?: (value: unknown) => Awaitable<{ success: boolean; value?: unknown; error?: unknown }>;
}

/** What we read of a tool. A plain function may carry these too. */
interface ToolParts {
  readonly description?: string | ((options: object) => string);
  readonly inputSchema?: Schema | SdkSchema | (() => SdkSchema);
  readonly needsApproval?: boolean | ((args: unknown, options: object) => Awaitable<boolean>);
  readonly execute?: (args: unknown, options: object) => unknown;
  readonly toModelOutput?: (call: { toolCallId: string; input: unknown; output: unknown }) => Awaitable<ToolOutput>;
}

const ANY_ARGUMENTS: JsonSchema = { type: "object", properties: {}, additionalProperties: true };

function schemaOf({ inputSchema }: ToolParts): Schema | SdkSchema | undefined {
  return typeof inputSchema === "function" && !("~standard" in inputSchema) ? inputSchema() : inputSchema as Schema;
}

function isSdkSchema(schema: object): schema is SdkSchema {
  return Symbol.for("vercel.ai.schema") in schema;
}

/** What the model is told about a tool. */
export async function describeTool(name: string, tool: Tool, context: unknown): Promise<ToolSpec> {
  const parts = tool as ToolParts;
  const description = typeof parts.description === "function" ? parts.description({ context }) : parts.description;
  const schema = schemaOf(parts);
  const inputSchema = schema && (isSdkSchema(schema) ? await schema.jsonSchema : await jsonSchemaOf(schema));
  return { name, ...(description ? { description } : {}), inputSchema: inputSchema ?? ANY_ARGUMENTS };
}

/** What the SDK reads of a tool to offer it and to read its calls. It gets nothing with which to run one. */
const OFFERED = [
  "id",
  "args",
  "strict",
  "inputExamples",
  "providerOptions",
  "isProviderExecuted",
  "supportsDeferredResults",
];

const sdkSchemas = new WeakMap<object, SdkSchemaType | undefined>();

/** Whether this is a provider's own tool from version 2 of the interface, whose type the SDK no longer knows. */
export function isOlderProviderTool(tool: Tool | undefined): boolean {
  return (tool as Mapping | undefined)?.type === "provider-defined";
}

/** A tool as the SDK is given it. The live tool has what a result must not hold, such as an MCP server's headers. */
export async function offerTool(sdk: Sdk, { description, inputSchema }: ToolSpec, tool: Tool = {}): Promise<SdkTool> {
  const parts = tool as ToolParts & Mapping;
  const schema = schemaOf(parts);
  if (schema && !sdkSchemas.has(schema)) sdkSchemas.set(schema, await toSdkSchema(sdk, schema));
  return {
    ...mappingOf(OFFERED, (key) => parts[key]),
    type: parts.type === "provider" || isOlderProviderTool(tool) ? "provider" : "function",
    description,
    inputSchema: (schema && sdkSchemas.get(schema)) ?? sdk.jsonSchema(inputSchema),
    toModelOutput: parts.toModelOutput?.bind(tool),
  } as SdkTool;
}

/** The SDK takes no plain JSON Schema, and refuses one that JSON Schema cannot fully say, as of a date. */
async function toSdkSchema(sdk: Sdk, schema: Schema | SdkSchema): Promise<SdkSchemaType | undefined> {
  if (!isSdkSchema(schema) && isJsonSchema(schema)) return undefined;
  try {
    const converted = sdk.asSchema(schema as SdkSchemaType);
    await converted.jsonSchema;
    return converted;
  } catch {
    return undefined;
  }
}

/** What the tool's `toModelOutput` makes of a result, if it has one. */
export async function ownOutput(tool: Tool, call: ToolCall, output: unknown): Promise<ToolOutput | undefined> {
  const parts = tool as ToolParts;
  if (!parts.toModelOutput) return undefined;
  const checked = await checkArguments(tool, call.args);
  const input = checked.problem === undefined ? checked.value : call.args;
  try {
    return asData(await parts.toModelOutput({ toolCallId: call.id, input, output }));
  } catch (cause) {
    // Told only of an error, a model would make the call again.
    throw new Error(`The tool ${call.name} ran, but its toModelOutput failed: ${messageOf(cause)}`, { cause });
  }
}

/** What is recorded of a result that a model asked for. The model reads only JSON, so any result can be kept. */
export async function forModel(
  tool: Tool,
  call: ToolCall,
  result: unknown,
): Promise<Pick<ToolCallRecord, "result" | "modelOutput">> {
  const modelOutput = await ownOutput(tool, call, result);
  return { result: storableResult(result), ...modelOutput && { modelOutput } };
}

/** A tool's result as it is, or as its JSON if it could not be stored. */
export function storableResult(result: unknown): unknown {
  const copy = frozen(result);
  return storageIssue(copy) ? asData(result) : copy;
}

class ArgumentsError extends TypeError {}

/** What a model is sent for a tool that threw, as the SDK words it. Our own complaint needs no class name before it. */
export function errorOutput(thrown: unknown): ToolOutput | undefined {
  if (thrown instanceof ArgumentsError) return undefined;
  return Object.freeze({ type: "error-text", value: thrown instanceof Error ? String(thrown) : asText(thrown) });
}

export async function checkArguments(tool: Tool, args: unknown): Promise<Checked> {
  const schema = schemaOf(tool as ToolParts);
  if (!schema) return { value: args };
  if (!isSdkSchema(schema)) return await checkSchema(schema, args);
  if (!schema.validate) return await checkSchema(await schema.jsonSchema, args);
  const { success, value, error } = await schema.validate(args);
  return success ? { value } : { problem: messageOf(error) };
}

/** Whether the tool wants a person to agree to this call. */
export async function needsApproval(
  tool: Tool,
  call: ToolCall,
  options: () => Awaitable<ToolOptions>,
): Promise<boolean> {
  const { needsApproval } = tool as ToolParts;
  if (typeof needsApproval !== "function") return Boolean(needsApproval);
  const checked = await checkArguments(tool, call.args);
  return checked.problem !== undefined || await needsApproval(checked.value, await options());
}

function executeOf(tool: Tool): ToolParts["execute"] {
  return typeof tool === "function" ? tool : (tool as ToolParts).execute?.bind(tool);
}

/** Checks the arguments and runs the tool. Any failure throws. */
export async function invokeTool(
  tool: Tool,
  call: ToolCall,
  options: ToolOptions,
  { validate = true, approved }: ToolCallOptions,
): Promise<unknown> {
  const { abortSignal: signal } = options;
  const execute = executeOf(tool);
  if (!execute) throw new TypeError(`The tool ${call.name} cannot run. Give it an execute function`);
  const checked = validate ? await checkArguments(tool, call.args) : { value: call.args };
  if (checked.problem !== undefined) throw new ArgumentsError(`Invalid arguments for ${call.name}: ${checked.problem}`);

  if (!approved && await needsApproval(tool, call, () => options)) {
    throw new Error(`The tool ${call.name} needs a person's approval. Call it from a prompt or tool node, which asks`);
  }
  signal.throwIfAborted();
  const result = await execute(checked.value, options);
  if (typeof result !== "object" || result === null || !(Symbol.asyncIterator in result)) return result;
  // A tool that streams its progress ends with its result.
  let last: unknown;
  for await (last of result as AsyncIterable<unknown>) signal.throwIfAborted();
  return last;
}

const MAX_NAME = 64;

/** A different spelling for each name, within what providers accept: `std.web_search` is `std_web_search`. */
export function providerNames(names: readonly string[]): Map<string, string> {
  const safe = (name: string): string => name.replace(/[^\w-]/g, "_").replace(/^(?![A-Za-z_])/, "_").slice(0, MAX_NAME);
  const taken = new Set(names.filter((name) => safe(name) === name));
  return new Map([...new Set(names)].map((name) => {
    let spelling = safe(name);
    for (let count = 2; spelling !== name && taken.has(spelling); count++) {
      spelling = `${safe(name).slice(0, MAX_NAME - 1 - String(count).length)}_${count}`;
    }
    taken.add(spelling);
    return [name, spelling];
  }));
}
