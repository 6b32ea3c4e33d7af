/** The steps that call a tool. An MCP connection is a service that `./mcp` provides, so this file needs no SDK. */
import { z } from "zod";
import { isTimeout, withTimeout } from "../../../base/async.ts";
import { ExplainedError } from "../../../base/issues.ts";
import type { Mapping } from "../../../base/mapping.ts";
import { credentialIn } from "../../../base/secrets/server.ts";
import { parseNumber } from "../../../base/words.ts";
import { defineNodeType, type NodeType } from "../../../graph/node.ts";
import { setting } from "../../../graph/setting.ts";
import { runCalls, toolboxOf, type ToolOutcome } from "../../../model/tool_loop.ts";
import { DenialError } from "../../../nodes/approval/denial.ts";
import { withRetries } from "../../../nodes/retry.ts";
import { addressOf, type McpReply, mcpService, notAllowed } from "../../../nodes/services.ts";
import { orNull } from "../../../nodes/settings.ts";
import type { ToolBinding } from "../../../settings/tool.ts";
import { INERT } from "../settings.ts";
import { parseIfJson, resultText, truthy, valueAt } from "./python.ts";
import type { StepContext, StepScope } from "./scope.ts";
import type { ChainMcpSettings, ChainToolSettings } from "./settings.gen.ts";
import { CHAIN_STEP, referenceMap, runStep, stepCaption, type StepResult } from "./step.ts";

const STEP_TIMEOUT = orNull(z.number().positive(), "Caps timeout. In chain JSON it is the timeout on the step itself");

/** A chain's step that calls a tool, with arguments read from references. */
export const chainToolNode: NodeType<ChainToolSettings, "toolName"> = defineNodeType({
  type: "chain.tool",
  summary: "Calls a tool with arguments read from references",
  extends: CHAIN_STEP,
  settings: {
    toolName: setting.tool().describe("The tool to call"),
    toolDescription: z.string().default("").describe(INERT),
    parameters: z.array(z.object({
      name: z.string().describe("The argument's name"),
      type: z.string().toLowerCase().default("string").describe(
        "What to convert it to: string, int, float, bool, list or dict",
      ),
      description: z.string().default("").describe(INERT),
      required: z.boolean().default(true).describe("Whether the step fails without a value for it"),
      default: z.unknown().default(null).describe("Its value when it has no other"),
    })).default([]).describe("The types of the arguments"),
    inputMapping: referenceMap("A reference for each argument"),
    outputKey: z.string().default("result").describe(INERT),
    timeout: z.number().positive().default(30).describe("The most seconds for one call"),
    stepTimeout: STEP_TIMEOUT,
    retryOnError: z.boolean().default(true).describe(INERT),
    errorRecovery: orNull(
      z.object({
        retryMax: z.int().min(0).default(0).describe("Further attempts after a failure that is no timeout"),
        retryDelay: z.number().min(0).default(0).describe("The seconds between attempts"),
        onTimeout: orNull(setting.tool(), "The tool to call instead after a timeout"),
        onException: orNull(setting.tool(), "The tool to call instead when the attempts are spent"),
      }),
      "What to do when the call fails",
    ),
    allowedToolTags: orNull(z.array(z.string()), "A tool is called only if its tags property has one of these"),
  },
  family: "tool",
  run: (context) => runStep(context, useTool),
});

type Context = StepContext<ChainToolSettings>;

async function useTool(context: Context, scope: StepScope): Promise<StepResult> {
  const { toolName, errorRecovery } = context.settings;
  const args = argumentsOf(context.settings, scope);
  let { result: answer } = await withRetries(() => attempt(context, toolName, args), {
    retries: errorRecovery?.retryMax ?? 0,
    delayAfter: ({ failed, thrown }) => failed && !isTimeout(thrown) ? errorRecovery!.retryDelay * 1000 : undefined,
    sleep: context.sleep,
  });
  const fallback = answer.failed && errorRecovery?.[isTimeout(answer.thrown) ? "onTimeout" : "onException"];
  if (fallback) answer = await attempt(context, fallback, args);
  const tool = answer.call.name;
  if (answer.failed) throw new ExplainedError({ message: `The tool ${tool} failed: ${answer.text}` });
  return { ...toolResult(answer.result), tool, tag: `TOOL: ${tool}` };
}

function timeoutOf({ timeout, stepTimeout }: ChainToolSettings | ChainMcpSettings): number {
  return Math.min(timeout, stepTimeout ?? Infinity);
}

/** Text that is a JSON object or list is also given as data. */
function toolResult(value: unknown): Pick<StepResult, "result" | "data"> {
  const data = typeof value === "string" && /^\s*[{[]/.test(value) ? parseIfJson(value) : value ?? null;
  return { result: resultText(value), data };
}

/** Throws when the call was not allowed, so that no retry or fallback works around a refusal. */
async function attempt(context: Context, binding: ToolBinding, args: unknown): Promise<ToolOutcome> {
  const { name } = binding;
  const { allowedToolTags } = context.settings;
  const timeout = timeoutOf(context.settings);
  const toolbox = toolboxOf(context, [binding]);
  const tags = new Set((toolbox.get(name) as { tags?: Iterable<string> }).tags);
  if (allowedToolTags?.length && !allowedToolTags.some((tag) => tags.has(tag))) {
    const problem = `The tool ${name} has none of the tags ${allowedToolTags.join(", ")}`;
    throw new Error(`${problem}. List one in its tags property`);
  }
  const [answer] = await runCalls(context, [{ id: context.name, name, args }], { toolbox, timeout });
  if (answer!.denial) throw new DenialError([answer!.text]);
  if (answer!.failed && !("thrown" in answer!)) throw new Error(answer!.text);
  return answer!;
}

function argumentsOf({ inputMapping, parameters }: ChainToolSettings, scope: StepScope): Record<string, unknown> {
  const args = new Map(Object.entries(scope.readAll(inputMapping)));
  for (const { name, type, required, default: otherwise } of parameters) {
    const value = args.get(name) ?? null;
    if (value !== null) args.set(name, converted(value, type));
    else if (otherwise !== null) args.set(name, type === "string" ? otherwise : converted(otherwise, type));
    else if (!required) args.delete(name);
    else {
      const cause = args.has(name) ? `${inputMapping[name]} has no value` : "input_mapping does not give it";
      throw new Error(`The argument ${name} is required, and ${cause}`);
    }
  }
  return Object.fromEntries(args);
}

/** A value that does not convert is passed as it is, for the tool's own schema to judge. */
function converted(value: unknown, type: string): unknown {
  if (type === "string") return resultText(value);
  if (type === "bool") return typeof value === "string" ? /^(true|1|yes)$/i.test(value.trim()) : truthy(value);
  if (type === "int" && typeof value === "number") return Math.trunc(value);
  if (typeof value !== "string") return value;
  if (type === "int") return Number.isSafeInteger(parseNumber(value)) ? Number(value) : value;
  if (type === "float") return parseNumber(value) ?? value;
  return type === "list" || type === "dict" ? parseIfJson(value) : value;
}

/** A chain's step that calls a tool of an MCP server. The run must allow the server, with `mcp()` from `./mcp`. */
export const chainMcpNode: NodeType<ChainMcpSettings, "server" | "toolName"> = defineNodeType({
  type: "chain.mcp",
  summary: "Calls a tool of an MCP server that the run allows",
  extends: CHAIN_STEP,
  settings: {
    server: z.object({
      serverName: z.string().describe("The server's label"),
      transport: z.enum(["stdio", "http", "sse"]).default("stdio").describe("How to reach it"),
      command: orNull(z.string(), "For stdio: the program to start"),
      args: z.array(z.string()).default([]).describe("The program's arguments"),
      url: orNull(z.string(), "For http and sse: the address"),
      headers: z.record(z.string(), z.string()).default({}).describe("HTTP headers. A credential must be a secret()"),
    }).describe("The server"),
    toolName: z.string().describe("The server's tool to call"),
    arguments: z.record(z.string(), z.unknown()).default({}).describe("Arguments, as they stand"),
    argumentMapping: referenceMap("A reference for each further argument"),
    timeout: z.number().positive().default(60).describe("The most seconds to connect and call"),
    stepTimeout: STEP_TIMEOUT,
  },
  check({ server, extra }, { filled }) {
    const problem = filled ? undefined : credentialIn(server, valueAt(extra, ["step_config", "server"]));
    return problem && ["server", ...problem];
  },
  needs({ server }) {
    const words = server.transport === "stdio" ? [server.command, server.args].flat() : [server.url];
    // An address with a secret in it is known only once that is filled.
    const isKnown = words.every((word) => typeof word === "string") && words[0] !== "";
    return { servers: [isKnown ? addressOf(server) : typeof server.serverName === "string" ? server.serverName : "?"] };
  },
  family: "tool",
  caption: (node) => ({ ...stepCaption(node), tool: node.settings.toolName }),
  run: (context) => runStep(context, callServer),
});

async function callServer(context: StepContext<ChainMcpSettings>, scope: StepScope): Promise<StepResult> {
  const { server, toolName, argumentMapping } = context.settings;
  const name = `${server.serverName}/${toolName}`;
  const call = { id: context.name, name, args: { ...context.settings.arguments, ...scope.readAll(argumentMapping) } };
  // As a tool, the call is recorded, and a replay needs no server.
  const tool = (args: Mapping, { abortSignal }: { abortSignal: AbortSignal }): Promise<McpReply> => {
    const callMcp = context.service(mcpService);
    if (!callMcp) throw notAllowed(server);
    return callMcp(server, toolName, args, abortSignal);
  };
  const { text, data, files } = await withTimeout(
    timeoutOf(context.settings),
    (signal) => context.callTool(tool, call, { signal }),
  ) as McpReply;
  return {
    result: text,
    data: data ?? toolResult(text).data,
    tool: toolName,
    ...files && { files },
    tag: `MCP: ${name}`,
  };
}
