/** Describes and calls a live tool: an AI SDK tool or a plain function. */
import { messageOf } from "../base/issues.ts";
import type { Awaitable, JsonSchema, Schema } from "../base/types.ts";
import type { ToolCall, ToolSpec } from "../graph/calls.ts";
import type { ToolCallOptions } from "../graph/context.ts";
import type { Tool } from "../settings/tool.ts";
import { type Checked, checkSchema, jsonSchemaOf } from "./schema.ts";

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
}

const ANY_ARGUMENTS: JsonSchema = { type: "object", properties: {}, additionalProperties: true };

function schemaOf({ inputSchema }: ToolParts): Schema | SdkSchema | undefined {
  return typeof inputSchema === "function" && !("~standard" in inputSchema) ? inputSchema() : inputSchema as Schema;
}

function isSdkSchema(schema: object): schema is SdkSchema {
  return Symbol.for("vercel.ai.schema") in schema;
}

/** What the model is told about a tool. */
export async function describeTool(name: string, tool: Tool): Promise<ToolSpec> {
  const parts = tool as ToolParts;
  const description = typeof parts.description === "function" ? parts.description({}) : parts.description;
  const schema = schemaOf(parts);
  const inputSchema = schema && (isSdkSchema(schema) ? await schema.jsonSchema : jsonSchemaOf(schema));
  return { name, ...(description ? { description } : {}), inputSchema: inputSchema ?? ANY_ARGUMENTS };
}

async function checkArguments(tool: ToolParts, args: unknown): Promise<Checked> {
  const schema = schemaOf(tool);
  if (!schema) return { value: args };
  if (!isSdkSchema(schema)) return await checkSchema(schema, args);
  if (!schema.validate) return await checkSchema(await schema.jsonSchema, args);
  const { success, value, error } = await schema.validate(args);
  return success ? { value } : { problem: messageOf(error) };
}

/** Whether the tool wants a person to agree to this call. */
export async function needsApproval(tool: Tool, call: ToolCall): Promise<boolean> {
  const { needsApproval } = tool as ToolParts;
  if (typeof needsApproval !== "function") return Boolean(needsApproval);
  const checked = await checkArguments(tool as ToolParts, call.args);
  return checked.problem !== undefined || await needsApproval(checked.value, { toolCallId: call.id, messages: [] });
}

function executeOf(tool: Tool): ToolParts["execute"] {
  return typeof tool === "function" ? tool : (tool as ToolParts).execute?.bind(tool);
}

/** The tool as it is for a call that a person has approved. */
export function withoutApproval(tool: Tool): Tool {
  return { ...tool, execute: executeOf(tool), needsApproval: false } as Tool;
}

/** Checks the arguments and runs the tool. Any failure throws. */
export async function invokeTool(tool: Tool, call: ToolCall, options: ToolCallOptions): Promise<unknown> {
  const { signal, validate = true } = options;
  const execute = executeOf(tool);
  if (!execute) throw new TypeError(`The tool ${call.name} cannot run. Give it an execute function`);
  const checked = validate ? await checkArguments(tool as ToolParts, call.args) : { value: call.args };
  if (checked.problem !== undefined) throw new TypeError(`Invalid arguments for ${call.name}: ${checked.problem}`);

  if (await needsApproval(tool, call)) {
    throw new Error(`The tool ${call.name} needs a person's approval. Call it from a prompt or tool node, which asks`);
  }
  signal?.throwIfAborted();
  const result = await execute(checked.value, { toolCallId: call.id, messages: [], abortSignal: signal });
  if (typeof result !== "object" || result === null || !(Symbol.asyncIterator in result)) return result;
  // A tool that streams its progress ends with its result.
  let last: unknown;
  for await (last of result as AsyncIterable<unknown>) signal?.throwIfAborted();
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
