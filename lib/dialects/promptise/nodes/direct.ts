/** The types that call a function or a tool directly, without a model. */
import { z } from "zod";
import type { ToolCall } from "../../../graph/calls.ts";
import type { NodeContext } from "../../../graph/context.ts";
import { defineNodeType, type NodeType } from "../../../graph/node.ts";
import { setting } from "../../../graph/setting.ts";
import type { Message } from "../../../graph/state.ts";
import { answersTo, callsIn, outputText, replyMessage, resultsMessage } from "../../../model/messages.ts";
import { runCalls, toolboxOf } from "../../../model/tool_loop.ts";
import { ownOutput } from "../../../model/tools.ts";
import { toolList } from "../../../nodes/settings.ts";
import { cutResult } from "./compaction.ts";
import { addMessages, addObservations, asList, conversationOf } from "./conversation.ts";
import type { ToolSettings, TransformSettings } from "./settings.gen.ts";
import type { ToolSelector, Transform } from "./signatures.ts";

/** Computes a value from the state, without a model. */
export const transformNode: NodeType<TransformSettings> = defineNodeType({
  type: "transform",
  summary: "Computes a value from the state, without a model",
  routesByOutput: true,
  settings: {
    transform: setting.fn<Transform>("Transform").nullable().default(null).describe("Gives the value"),
    outputKey: z.string().nullable().default("transform_result").describe("The state field that receives the value"),
  },
  run: async ({ settings: { transform, outputKey }, state }) => {
    if (!transform) throw new Error("The node has no function. Add transform");
    const output = await transform(state);
    return { output, delta: outputKey === null ? undefined : { [outputKey]: output } };
  },
});

/** Runs tool calls without asking the model. */
export const toolNode: NodeType<ToolSettings> = defineNodeType({
  type: "tool",
  summary: "Runs the call that its selector gives, or the calls that the model left unanswered",
  routesByOutput: true,
  settings: {
    tools: toolList("The tools that may be called"),
    validateInputs: z.boolean().default(true).describe("Checks arguments against each tool's schema"),
    deduplicate: z.boolean().default(true).describe("Runs a call that is repeated in one turn only once"),
    maxResultChars: z.int().min(0).nullable().default(4000).describe("Where a result is cut"),
    toolSelector: setting.fn<ToolSelector>("ToolSelector").nullable().default(null).describe("Gives the call to make"),
  },
  family: "tool",
  async run(context) {
    const { name, settings, state } = context;
    const history = asList<Message>(state.messages);
    const { calls, atEnd } = settings.toolSelector
      ? { calls: [await selectCall(context, `call_${history.length}`)], atEnd: false }
      : openCalls(history);
    if (calls.length === 0) return { output: [] };
    const toolbox = toolboxOf(context, settings.tools);
    const answered = await runCalls(context, calls, {
      toolbox,
      validate: settings.validateInputs,
      deduplicate: settings.deduplicate,
      inOrder: true,
    });
    const exchanges = await Promise.all(answered.map(async ({ call, result, text, failed }) => {
      const own = failed ? undefined : await ownOutput(toolbox.get(call.name)!, call, result);
      return cutResult({ call, failed, output: own, text: own ? outputText(own) : text }, settings.maxResultChars);
    }));
    // A list, so that no key in a tool's result can choose the next node.
    const output = answered.map(({ call, result, text, failed }) => ({
      tool: call.name,
      ...(failed ? { error: text } : { result }),
    }));
    // A result must come straight after its call.
    const asking = atEnd ? [] : [replyMessage({ text: "", toolCalls: calls })];
    const delta = {
      ...addMessages(name, atEnd ? [] : conversationOf(context).opening, [...asking, resultsMessage(exchanges)]),
      ...addObservations(exchanges),
      [`${name}_output`]: exchanges.map(({ text }) => text).join("\n"),
    };
    // A selected call that fails has no model to read its error, so it fails the step.
    const { failed, text, denial } = answered[0]!;
    return { output, delta, ...settings.toolSelector && failed && { error: text, denial } };
  },
});

async function selectCall({ settings, state }: NodeContext<ToolSettings>, id: string): Promise<ToolCall> {
  const selected = await settings.toolSelector!(state);
  if (typeof selected?.name !== "string") throw new TypeError("The tool_selector must return { name, args }");
  return { id, name: selected.name, args: selected.args ?? {} };
}

/** The unanswered calls of the last message that made any, and whether only results follow it. */
function openCalls(messages: readonly Message[]): { calls: ToolCall[]; atEnd: boolean } {
  const index = messages.findLastIndex((message) => callsIn(message).length > 0);
  const answers = answersTo(messages, index);
  return {
    calls: index < 0 ? [] : callsIn(messages[index]!).filter(({ id }) => !answers.has(id)),
    atEnd: messages.slice(index + 1).every(({ role }) => role === "tool"),
  };
}
