import { z } from "zod";
import { isTimeout } from "../../../base/async.ts";
import { numberIn } from "../../../base/verdict.ts";
import { defineNodeType, type NodeType } from "../../../graph/node.ts";
import { setting } from "../../../graph/setting.ts";
import { type Answered, runCalls, toolboxOf } from "../../../model/tool_loop.ts";
import { withRetries } from "../../../nodes/retry.ts";
import { orNull } from "../../../nodes/settings.ts";
import type { ToolBinding } from "../../../settings/tool.ts";
import { INERT } from "../settings.ts";
import { parsedOrSame, resultText, truthy } from "./python.ts";
import type { Scope, StepContext } from "./scope.ts";
import type { ChainToolSettings } from "./settings.gen.ts";
import { CHAIN_STEP, referenceMap, runStep, type Work } from "./step.ts";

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
      type: z.string().default("string").describe("What to convert it to: string, int, float, bool, list or dict"),
      description: z.string().default("").describe(INERT),
      required: z.boolean().default(true).describe("Whether the step fails without a value for it"),
      default: z.unknown().default(null).describe("Its value when it has no other"),
    })).default([]).describe("The types of the arguments"),
    inputMapping: referenceMap("A reference for each argument"),
    outputKey: z.string().default("result").describe(INERT),
    timeout: z.number().positive().default(30).describe("The most seconds for one call"),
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

async function useTool(context: Context, scope: Scope): Promise<Work> {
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
  if (answer.failed) throw new Error(`The tool ${tool} failed: ${answer.text}`);
  return { ...resultOf(answer.result), tool, tag: `TOOL: ${tool}` };
}

/** Text that is a JSON object or list is also given as data. */
export function resultOf(value: unknown): Pick<Work, "result" | "data"> {
  const data = typeof value === "string" && /^\s*[{[]/.test(value) ? parsedOrSame(value) : value ?? null;
  return { result: resultText(value), data };
}

/** Throws when the call was not allowed, so that no retry or fallback works around a refusal. */
async function attempt(context: Context, binding: ToolBinding, args: unknown): Promise<Answered> {
  const { name } = binding;
  const { allowedToolTags, timeout } = context.settings;
  const toolbox = toolboxOf(context, [binding]);
  const tags = new Set((toolbox.get(name) as { tags?: Iterable<string> }).tags);
  if (allowedToolTags?.length && !allowedToolTags.some((tag) => tags.has(tag))) {
    throw new Error(
      `The tool ${name} has none of the tags ${allowedToolTags.join(", ")}. List one in its tags property`,
    );
  }
  const [answer] = await runCalls(context, [{ id: context.name, name, args }], { toolbox, timeout });
  if (answer!.failed && !("thrown" in answer!)) throw new Error(answer!.text);
  return answer!;
}

function argumentsOf({ inputMapping, parameters }: ChainToolSettings, scope: Scope): Record<string, unknown> {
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
  if (type === "int") return Number.isSafeInteger(numberIn(value)) ? Number(value) : value;
  if (type === "float") return numberIn(value) ?? value;
  return type === "list" || type === "dict" ? parsedOrSame(value) : value;
}
