/** The tool loop: the model asks for calls, they run, and it reads their results. */
import { withTimeout } from "../base/async.ts";
import { byOption, ExplainedError, messageOf, suggest } from "../base/issues.ts";
import { isMapping } from "../base/mapping.ts";
import type { ModelReply, ToolCall, ToolSpec } from "../graph/calls.ts";
import type { NodeContext, ToolCallOptions } from "../graph/context.ts";
import type { Message } from "../graph/state.ts";
import { askPerson } from "../nodes/approval/answer.ts";
import type { Tool, ToolBinding } from "../settings/tool.ts";
import { askModel, type Prompt } from "./ask.ts";
import { asText, callKey, type Exchange, replyMessage, resultsMessage } from "./messages.ts";
import { describeTool, needsApproval, withoutApproval } from "./tools.ts";

/** The tools that a node may call, by name. */
export type Toolbox = ReadonlyMap<string, Tool>;

/** An exchange, with the value that the tool gave or threw. A call that was refused has neither key. */
export type ToolOutcome = Exchange & { readonly result?: unknown; readonly thrown?: unknown };

/** A node's own tools, then those that its `inject_tools` flag adds. */
export function toolboxOf(context: NodeContext<unknown>, bindings: readonly ToolBinding[]): Toolbox {
  const toolbox = new Map<string, Tool>();
  for (const { name, tool = context.tools.get(name) } of bindings) {
    if (!tool) {
      throw new ExplainedError([`Nothing gives the tool ${name}`, "Pass it in tools", byOption("tools", name)]);
    }
    toolbox.set(name, tool);
  }
  for (const [name, tool] of context.injectedTools) if (!toolbox.has(name)) toolbox.set(name, tool);
  return toolbox;
}

export function describeTools(toolbox: Toolbox): Promise<ToolSpec[]> {
  return Promise.all([...toolbox].map(([name, tool]) => describeTool(name, tool)));
}

/** How to run the calls of one turn. */
interface CallsOptions extends Pick<ToolCallOptions, "validate"> {
  readonly toolbox: Toolbox;
  /** Runs one call after another. Default: all at once. */
  readonly inOrder?: boolean;
  /** Runs a repeated call once. */
  readonly deduplicate?: boolean;
  /** The most seconds for each call, counted after any wait for approval. */
  readonly timeout?: number;
  /** Gives a result that is known already. */
  readonly earlier?: ((call: ToolCall) => Exchange | undefined) | undefined;
}

/** Runs calls. One that fails, or that a person refuses, gives an error for the model to read. */
export async function runCalls(
  context: NodeContext<unknown>,
  calls: readonly ToolCall[],
  options: CallsOptions,
): Promise<ToolOutcome[]> {
  const keys = calls.map((call, index) => options.deduplicate ? callKey(call) : index);
  // Every question comes before any call, so that a pause leaves nothing running.
  const ready = new Map<string | number, () => Promise<ToolOutcome>>();
  for (const [index, call] of calls.entries()) {
    if (!ready.has(keys[index]!)) ready.set(keys[index]!, await prepare(context, call, options));
  }
  const running = new Map<string | number, Promise<ToolOutcome>>();
  for (const [key, run] of ready) {
    running.set(key, run());
    if (options.inOrder) await running.get(key);
  }
  return await Promise.all(calls.map(async (call, index) => ({ ...await running.get(keys[index]!)!, call })));
}

/** Asks for approval if the call needs it, and gives the function that makes the call. */
async function prepare(
  context: NodeContext<unknown>,
  call: ToolCall,
  { toolbox, earlier, validate, timeout }: CallsOptions,
): Promise<() => Promise<ToolOutcome>> {
  const refuse = (text: string) => () => Promise.resolve({ call, text, failed: true });
  const known = earlier?.(call);
  if (known) return () => Promise.resolve(known);
  const tool = toolbox.get(call.name);
  if (!tool) return refuse(`There is no tool named ${call.name}${suggest(call.name, toolbox)}`);
  let allowed = tool;
  if (await needsApproval(tool, call)) {
    const prompt = `Allow this call of ${call.name}?\n${asText(call.args)}`;
    const answer = await askPerson(context, { prompt, payload: { tool: call.name, args: call.args } });
    if (!answer.approved) return refuse(`The user did not allow this call of ${call.name}`);
    allowed = withoutApproval(tool);
  }
  return async () => {
    try {
      const result = await withTimeout(timeout, (signal) => context.callTool(allowed, call, { validate, signal }));
      return { call, result, text: asText(result), failed: false };
    } catch (error) {
      context.signal.throwIfAborted();
      return { call, text: messageOf(error), failed: true, thrown: error };
    }
  };
}

/** One model call, and the tool calls that it asked for. */
interface Round {
  readonly reply: ModelReply;
  /** Empty when the model answered instead. */
  readonly exchanges: readonly ToolOutcome[];
  /** The calls and their results, to add to the conversation. */
  readonly messages: readonly Message[];
}

/** Asks the model once with the tools on offer, and runs its calls side by side. */
export async function toolRound(context: NodeContext<unknown>, prompt: Prompt, options: CallsOptions): Promise<Round> {
  const reply = await askModel(context, { ...prompt, tools: await describeTools(options.toolbox) });
  if (reply.toolCalls.length === 0) return { reply, exchanges: [], messages: [] };
  const refusal = (call: ToolCall): Exchange | undefined => {
    if (prompt.toolChoice === "none") return { call, text: "No tool may be called now. Answer", failed: true };
    return isMapping(call.args) ? undefined : { call, text: "The arguments must be one JSON object", failed: true };
  };
  const earlier = (call: ToolCall): Exchange | undefined => refusal(call) ?? options.earlier?.(call);
  const exchanges = await runCalls(context, reply.toolCalls, { ...options, earlier });
  return { reply, exchanges, messages: [replyMessage(reply), resultsMessage(exchanges)] };
}

/** Runs rounds within one step until the model answers. After `maxRounds` it must answer with what it has. */
export async function toolLoop(
  context: NodeContext<unknown>,
  { messages, ...prompt }: Prompt,
  options: CallsOptions & { readonly maxRounds: number },
): Promise<{ output: string; exchanges: ToolOutcome[] }> {
  const exchanges: ToolOutcome[] = [];
  for (let rounds = 0; rounds <= options.maxRounds; rounds++) {
    const toolChoice = rounds === options.maxRounds ? "none" : undefined;
    const round = await toolRound(context, { ...prompt, messages, toolChoice }, options);
    if (round.exchanges.length === 0) return { output: round.reply.text, exchanges };
    exchanges.push(...round.exchanges);
    messages = [...messages, ...round.messages];
  }
  throw new Error(`The model still called tools after ${options.maxRounds} rounds, and gave no answer`);
}
