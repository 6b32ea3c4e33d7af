import { isDeepStrictEqual } from "node:util";
import { z } from "zod";
import type { NodeContext, NodeOutcome } from "../../../graph/context.ts";
import { type BaseSettings, defineNodeType, type NodeType } from "../../../graph/node.ts";
import { setting } from "../../../graph/setting.ts";
import { askUntil } from "../../../model/ask.ts";
import { asText, quoteLongIntegers } from "../../../model/json.ts";
import { shorten } from "../../../model/messages.ts";
import { programIn } from "../../../model/parse.ts";
import type { Checked } from "../../../model/schema.ts";
import { describeTools, toolboxOf } from "../../../model/tool_loop.ts";
import { modelOverride, toolList } from "../../../nodes/settings.ts";
import { type Tool, ToolBinding } from "../../../settings/tool.ts";
import type { SandboxResult, SandboxTool } from "../../../tools/sandbox/sandbox.ts";
import { addMessages, conversationOf, section, withSystem } from "./conversation.ts";
import type { CodeActionSettings } from "./settings.gen.ts";
import type { Sandbox, SandboxFactory } from "./signatures.ts";
import { toolLine } from "./system_prompt.ts";

/** Has the model write one JavaScript program over the tools, and runs it in a sandbox. */
export const codeActionNode: NodeType<CodeActionSettings> = defineNodeType({
  type: "code_action",
  summary: "Has the model write one JavaScript program over the tools, and runs it in a sandbox",
  routesByOutput: true,
  settings: {
    systemPrompt: z.string().default("").describe("Put before the built-in instructions"),
    tools: toolList("The tools that the program may call. Empty means the run's tools"),
    sandboxFactory: setting.fn<SandboxFactory>("SandboxFactory").nullable().default(null)
      .describe("Gives another sandbox than the built-in one"),
    modelOverride,
    maxRepairs: z.int().min(0).default(1).describe("How often the model may mend a failing program"),
    resultMarker: z.string().default("RESULT:").describe("What the line with the answer starts with"),
    execTimeout: z.number().positive().default(120).describe("Seconds that the program may run"),
    maxToolCalls: z.int().min(0).default(50).describe("The most tool calls in one program. 0 sets no limit"),
  },
  needs: ({ sandboxFactory }) => ({ sandbox: !sandboxFactory }),
  family: "tool",
  run: runCodeAction,
});

const MAX_ERROR_CHARS = 2000;

const BUILT_IN: Sandbox = {
  run: async (code, options) => await (await import("../../../tools/sandbox/sandbox.ts")).runInSandbox(code, options),
};

/** A program's numbers are doubles, so a long id that it wrote or parsed is already another id. */
function exact(args: unknown): unknown {
  const text = asText([args]);
  if (quoteLongIntegers(text) === text) return args;
  throw new RangeError("An integer past 2^53 has been rounded. Give it as a string");
}

async function runCodeAction(context: NodeContext<CodeActionSettings & BaseSettings>): Promise<NodeOutcome> {
  const { name, settings, signal } = context;
  const runTools = [...context.tools.keys()].map((name) => new ToolBinding(name));
  const toolbox = toolboxOf(context, settings.tools.length > 0 ? settings.tools : runTools);
  const marker = JSON.stringify(settings.resultMarker);
  const specs = await describeTools(toolbox, context.context);
  const system = [
    settings.systemPrompt,
    settings.instructions,
    "Answer the request by writing one JavaScript program, in a single fenced block. It runs as the body of an " +
    "async function, with no files, network or packages. It must end by printing the answer on one line: " +
    `console.log(${marker}, JSON.stringify(answer)), or the answer itself if it is text.`,
    section(
      "It may call these tools, each of which gives its result as data and throws if it fails",
      specs.map((spec) => toolLine(`await tools[${JSON.stringify(spec.name)}](arguments)`, spec)),
    ),
  ];
  const toolsForProgram = toolsWithoutRepeats(context, toolbox);
  const limits = { timeoutMs: settings.execTimeout * 1000, maxToolCalls: settings.maxToolCalls || Infinity };
  const { messages, opening } = conversationOf(context);
  const prompt = {
    messages: withSystem(system, messages),
    model: settings.modelOverride,
    repairs: settings.maxRepairs,
  };

  const sandbox = await settings.sandboxFactory?.() ?? BUILT_IN;
  try {
    const run = (reply: string) => sandbox.run(programIn(reply), { ...limits, signal, tools: toolsForProgram() });
    const ran = await askUntil(context, prompt, async (reply) => answerOf(await run(reply), settings));
    if (ran.problem !== undefined) throw new Error(ran.problem);
    const answer = addMessages(name, opening, [{ role: "assistant", content: ran.value }]);
    return { output: ran.value, delta: { ...answer, [`${name}_output`]: ran.value } };
  } finally {
    await sandbox.close?.();
  }
}

/** Gives each program its tools. A mended program starts anew, so a call that an earlier one made gives that result. */
function toolsWithoutRepeats(
  context: NodeContext<unknown>,
  toolbox: ReadonlyMap<string, Tool>,
): () => Record<string, SandboxTool> {
  const made: { readonly name: string; readonly args: unknown; readonly result: unknown }[] = [];
  let calls = 0;
  return () => {
    const unused = [...made];
    const call = (name: string, tool: Tool): SandboxTool => async (given, { signal }) => {
      const args = exact(given ?? {});
      const index = unused.findIndex((earlier) => earlier.name === name && isDeepStrictEqual(earlier.args, args));
      if (index >= 0) return unused.splice(index, 1)[0]!.result;
      const result = await context.callTool(tool, { id: `call_${calls++}`, name, args }, { signal });
      made.push({ name, args, result });
      return result;
    };
    return Object.fromEntries([...toolbox].map(([name, tool]) => [name, call(name, tool)]));
  };
}

function answerOf(result: SandboxResult, { resultMarker, execTimeout }: CodeActionSettings): Checked<string> {
  if (result.timedOut) return { problem: `The program was stopped after ${execTimeout} seconds` };
  if (result.exitCode !== 0) {
    return {
      problem: `The program failed with code ${result.exitCode}: ${shorten(result.stderr.trim(), MAX_ERROR_CHARS)}`,
    };
  }
  if (result.truncated) return { problem: "The program printed too much, so its answer may have been cut" };
  const lines = result.stdout.split("\n").map((line) => line.trim()).filter(Boolean);
  const marked = lines.findLast((line) => line.startsWith(resultMarker.trim()));
  const value = marked?.slice(resultMarker.trim().length).trim() ?? lines.at(-1);
  return value ? { value } : { problem: "The program printed no answer" };
}
