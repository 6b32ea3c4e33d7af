/** The tool loop: the model asks for calls, they run, and it reads their results. */
import { withTimeout } from "../base/async.ts";
import { byOption, ExplainedError, messageOf, suggest } from "../base/issues.ts";
import { isMapping } from "../base/mapping.ts";
import type { ModelReply, ToolCall, ToolOutput, ToolSpec } from "../graph/calls.ts";
import type { NodeContext, ToolCallOptions } from "../graph/context.ts";
import type { Message } from "../graph/state.ts";
import type { Denial } from "../graph/step.ts";
import type { Tool, ToolBinding } from "../settings/tool.ts";
import { askModel, type Prompt } from "./ask.ts";
import { readJson } from "./json.ts";
import {
  asText,
  callKey,
  callsIn,
  defaultOutput,
  type Exchange,
  outputText,
  replyMessage,
  resultsMessage,
} from "./messages.ts";
import { answerProvider, approveCall } from "./tool_approval.ts";
import { describeTool } from "./tools.ts";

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

export function describeTools(toolbox: Toolbox, context?: unknown): Promise<ToolSpec[]> {
  return Promise.all([...toolbox].map(([name, tool]) => describeTool(name, tool, context)));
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
  /** Whether a model asked for the calls, and is to be sent their results as the AI SDK would send them. */
  readonly forModel?: boolean;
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
  { toolbox, earlier, validate, timeout, forModel }: CallsOptions,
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
  return async () => {
    let output: ToolOutput | undefined;
    const onModelOutput = forModel ? (own: ToolOutput): unknown => output = own : undefined;
    try {
      const options = { validate, approved, onModelOutput, caller: context };
      const result = await withTimeout(timeout, (signal) => context.callTool(tool, call, { ...options, signal }));
      const text = output ? outputText(output) : asText(result);
      if (forModel) output ??= defaultOutput(result);
      return withNote(note, { call, result, text, output, failed: false });
    } catch (error) {
      context.signal.throwIfAborted();
      return withNote(note, { call, text: messageOf(error), output, failed: true, thrown: error });
    }
  };
}

/** Puts what the person said of a call before its result. */
function withNote(note: string, outcome: ToolOutcome): ToolOutcome {
  if (!note) return outcome;
  const output = outcome.output?.type === "content"
    ? { ...outcome.output, value: [{ type: "text", text: note }, ...outcome.output.value as unknown[]] }
    : undefined;
  return { ...outcome, text: `${note}\n\n${outcome.text}`, output };
}

/** The model's next turn, and the tool calls that it asked for. */
interface Round {
  readonly reply: ModelReply;
  /** Empty when the model answered instead. */
  readonly exchanges: readonly ToolOutcome[];
  /** What to add to the conversation, other than an answer: the calls and their results. */
  readonly messages: readonly Message[];
}

const MAX_PAUSES = 10;

/** Asks the model with the tools on offer, and runs its calls side by side. */
export async function toolRound(context: NodeContext<unknown>, prompt: Prompt, options: CallsOptions): Promise<Round> {
  const { toolbox } = options;
  const tools = await describeTools(toolbox, context.context);
  const messages: Message[] = [];
  let reply = await askModel(context, { ...prompt, tools, toolbox });
  for (let pauses = 0; reply.finishReason === "paused"; pauses++) {
    if (pauses === MAX_PAUSES) throw new Error(`The provider's own tools had not finished after ${pauses} requests`);
    messages.push({ role: "assistant", content: reply.turn ?? reply.text }, ...await answerProvider(context, reply));
    reply = await askModel(context, { ...prompt, messages: [...prompt.messages, ...messages], tools, toolbox });
  }
  if (reply.toolCalls.length === 0) return { reply, exchanges: [], messages };

  const asking = replyMessage(reply);
  // The conversation holds each call as its schema read it, with defaults, so an earlier one is found in that form.
  const asRead = new Map(callsIn(asking).map((call) => [call.id, call]));
  const earlier = (call: ToolCall): Exchange | undefined => {
    const text = prompt.toolChoice === "none" ? "No tool may be called now. Answer" : argumentsProblem(call, tools);
    const known = text ? { text, failed: true } : options.earlier?.(asRead.get(call.id) ?? call);
    return known && { ...known, call };
  };
  const approvals = await answerProvider(context, reply);
  const exchanges = await runCalls(context, reply.toolCalls, { ...options, earlier, forModel: true });
  return { reply, exchanges, messages: [...messages, asking, ...approvals, resultsMessage(exchanges, reply.turn)] };
}

function argumentsProblem({ name, args }: ToolCall, tools: readonly ToolSpec[]): string | undefined {
  if (isMapping(args) || tools.some((tool) => tool.name === name && tool.inputSchema.type === "string")) {
    return undefined;
  }
  return typeof args === "string" && /\d{15}/.test(args) && isMapping(readJson(args))
    ? "An integer past 2^53 would be rounded. Give it as a string"
    : "The arguments must be one JSON object";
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
