import { z } from "zod";
import type { ToolCall } from "../../../graph/calls.ts";
import type { NodeContext, NodeOutcome } from "../../../graph/context.ts";
import { type BaseSettings, defineNodeType, type NodeType } from "../../../graph/node.ts";
import { setting } from "../../../graph/setting.ts";
import type { Message } from "../../../graph/state.ts";
import { answersTo, callsIn, replyMessage, resultsMessage, shorten } from "../../../model/messages.ts";
import { runCalls, toolboxOf } from "../../../model/tool_loop.ts";
import { conversationOf, listIn, observed, said } from "./conversation.ts";
import type { ToolSettings } from "./settings.gen.ts";
import { toolList } from "./shared_settings.ts";
import type { ToolSelector } from "./signatures.ts";

/** Runs tool calls without asking the model. */
export const toolNode: NodeType<ToolSettings> = defineNodeType({
  type: "tool",
  summary: "Runs the call that its selector gives, or the calls that the model left unanswered",
  routesByOutput: true,
  settings: {
    tools: toolList("The tools that may be called"),
    validateInputs: z.boolean().default(true).describe("Checks arguments against each tool's schema"),
    deduplicate: z.boolean().default(true).describe("Runs a call that is repeated in one turn only once"),
    maxResultChars: z.int().min(0).default(4000).describe("Where a result is cut"),
    toolSelector: setting.fn<ToolSelector>("ToolSelector").nullable().default(null).describe("Gives the call to make"),
  },
  family: "tool",
  run: runTools,
});

async function runTools(context: NodeContext<ToolSettings & BaseSettings>): Promise<NodeOutcome> {
  const { name, settings, state } = context;
  const history = listIn<Message>(state, "messages");
  const { calls, atEnd } = settings.toolSelector
    ? { calls: [await select(context, `call_${history.length}`)], atEnd: false }
    : openCalls(history);
  if (calls.length === 0) return { output: [] };
  const answered = await runCalls(context, calls, {
    toolbox: toolboxOf(context, settings.tools),
    validate: settings.validateInputs,
    deduplicate: settings.deduplicate,
    inOrder: true,
  });
  const exchanges = answered.map((exchange) => ({
    ...exchange,
    text: shorten(exchange.text, settings.maxResultChars),
  }));
  // A list, so that no key in a tool's result can choose the next node.
  const output = answered.map(({ call, result, text, failed }) => ({
    tool: call.name,
    ...(failed ? { error: text } : { result }),
  }));
  // A result must come straight after its call.
  const asking = atEnd ? [] : [replyMessage({ text: "", toolCalls: calls })];
  const delta = {
    ...said(name, atEnd ? [] : conversationOf(context).opening, [...asking, resultsMessage(exchanges)]),
    ...observed(exchanges),
    [`${name}_output`]: exchanges.map(({ text }) => text).join("\n"),
  };
  // A model reads the error of a call that it made. Nothing would read that of a selected call.
  return { output, delta, error: settings.toolSelector && answered[0]!.failed ? answered[0]!.text : undefined };
}

async function select({ settings, state }: NodeContext<ToolSettings>, id: string): Promise<ToolCall> {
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
