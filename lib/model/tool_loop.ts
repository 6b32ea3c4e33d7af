/** The tool loop: the model asks for calls, they run, and it reads their results. */
import { withTimeout } from "../base/async.ts";
import { byOption, ExplainedError, messageOf, suggest } from "../base/issues.ts";
import { isMapping } from "../base/mapping.ts";
import type { ModelReply, ToolCall, ToolSpec } from "../graph/calls.ts";
import type { NodeContext, ToolCallOptions } from "../graph/context.ts";
import type { Message } from "../graph/state.ts";
import type { Denial } from "../graph/step.ts";
import type { Tool, ToolBinding } from "../settings/tool.ts";
import { askModel, type Prompt } from "./ask.ts";
import { asText, callKey, type Exchange, replyMessage, resultsMessage } from "./messages.ts";
import { approveCall } from "./tool_approval.ts";
import { describeTool, withoutApproval } from "./tools.ts";

/** The tools that a node may call, by name. */
export type Toolbox = ReadonlyMap<string, Tool>;

/** An exchange, with the value that the tool gave or threw. A call that was not made has neither key. */
export type ToolOutcome = Exchange & {
  readonly result?: unknown;
  readonly thrown?: unknown;
  /** Set if a person said no to the call. */
  readonly denial?: Denial;
};

/**
 * A node's own tools, then those that its `inject_tools` flag adds. The run's tool of a name comes before the graph's,
 * so that a graph which serves many users acts for the one who runs it.
 */
export function toolboxOf(context: NodeContext<unknown>, bindings: readonly ToolBinding[]): Toolbox {
  const toolbox = new Map<string, Tool>();
  for (const { name, tool: own } of bindings) {
    const tool = context.tools.get(name) ?? own;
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
  return await Promise.all(calls.map(async (call, index) => {
    const outcome = await running.get(keys[index]!)!;
    return { ...outcome, call: { ...call, args: outcome.call.args } };
  }));
}

/** Asks for approval if the call needs it, and gives the function that makes the call. */
async function prepare(
  context: NodeContext<unknown>,
  asked: ToolCall,
  { toolbox, earlier, validate, timeout }: CallsOptions,
): Promise<() => Promise<ToolOutcome>> {
  const settled = (outcome: ToolOutcome) => () => Promise.resolve(outcome);
  const known = earlier?.(asked);
  if (known) return settled(known);
  const tool = toolbox.get(asked.name);
  if (!tool) {
    const text = `There is no tool named ${asked.name}${suggest(asked.name, toolbox)}`;
    return settled({ call: asked, text, failed: true });
  }
  const { approved, call, note } = await approveCall(context, tool, asked);
  if (!approved) return settled({ call, text: note, failed: true, denial: { by: "person" } });
  const allowed = withoutApproval(tool);
  const noted = (text: string): string => note ? `${note}\n\n${text}` : text;
  return async () => {
    try {
      const result = await withTimeout(timeout, (signal) => context.callTool(allowed, call, { validate, signal }));
      return { call, result, text: noted(asText(result)), failed: false };
    } catch (error) {
      context.signal.throwIfAborted();
      return { call, text: noted(messageOf(error)), failed: true, thrown: error };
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
