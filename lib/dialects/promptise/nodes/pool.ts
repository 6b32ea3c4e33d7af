/** The work of an `autonomous` node: the model picks each next node from a pool. */
import { isMapping } from "../../../base/mapping.ts";
import { END, type State } from "../../../base/types.ts";
import type { NodeContext, NodeOutcome } from "../../../graph/context.ts";
import type { BaseSettings, GraphNode } from "../../../graph/node.ts";
import { askModel, askUntil, valueOf } from "../../../model/ask.ts";
import { jsonIn } from "../../../model/json.ts";
import { asText, shorten } from "../../../model/messages.ts";
import { failureOf, runTurn } from "../../../nodes/nested.ts";
import type { AutonomousSettings } from "../../../nodes/settings.gen.ts";
import { conversationOf, said, section, withSystem } from "./conversation.ts";
import { SYNTHESIZE } from "./roles.ts";

type Context = NodeContext<AutonomousSettings & BaseSettings>;

interface Choice {
  readonly node: GraphNode;
  readonly reason: string;
}

/** One node's turn, as the output lists it. */
interface Taken {
  readonly node: string;
  readonly reason: string;
  readonly output?: unknown;
  readonly error?: string;
}

const DONE = "__done__";
const STOP_WORDS = [DONE, END, "done", "finish", "end"];
const MOST_OUTPUT_CHARS = 1000;

export async function runPool(context: Context): Promise<NodeOutcome> {
  const { nodePool, entryNode, terminalNodes, answerNode, maxSteps } = context.settings;
  if (nodePool.length === 0) throw new Error("The node has nothing to choose from. Add node_pool");
  const named = (wanted: string | null | undefined): GraphNode | undefined =>
    nodePool.find(({ name }) => name === wanted);
  const flagged = (flag: "entry" | "terminal"): GraphNode[] =>
    nodePool.filter((it) => it.settings.flags.includes(flag));
  const entry = named(entryNode) ?? flagged("entry")[0];
  const terminals = terminalNodes.length > 0 ? terminalNodes.map(named) : flagged("terminal");
  const steps: Taken[] = [];
  const delta: State[] = [];
  const outcome = ({ error, errorParts }: NodeOutcome = {}): NodeOutcome => ({
    output: { steps, total: steps.length },
    delta,
    error,
    errorParts,
  });
  let { state } = context;

  /** Runs a node's turn, and gives its failure if it had one. */
  async function take({ node, reason }: Choice): Promise<NodeOutcome | undefined> {
    const turn = await runTurn(context, node, state);
    const { error, output = null } = turn;
    steps.push({ node: node.name, reason, ...(error === undefined ? { output } : { error }) });
    delta.push(...turn.delta);
    state = turn.state;
    return error === undefined ? undefined : failureOf(node, turn);
  }

  while (steps.length < maxSteps) {
    const choice = entry && steps.length === 0
      ? { node: entry, reason: "It is the entry" }
      : await choose({ ...context, state }, steps);
    if (!choice) break;
    const failure = await take(choice);
    if (failure === undefined ? terminals.includes(choice.node) : choice.node.settings.flags.includes("critical")) {
      return outcome(failure);
    }
  }

  const answerer = named(answerNode) ?? terminals[0];
  if (answerer) {
    const answered = steps.at(-1)?.node === answerer.name && steps.at(-1)?.error === undefined;
    return outcome(answered ? undefined : await take({ node: answerer, reason: "It gives the answer" }));
  }
  const { messages, opening } = conversationOf({ ...context, state });
  const system = [context.settings.instructions, SYNTHESIZE.instructions, progress(steps)];
  const { text } = await askModel(context, { messages: withSystem(system, messages) });
  delta.push({
    ...said(context.name, opening, [{ role: "assistant", content: text }]),
    [`${context.name}_output`]: text,
  });
  return outcome();
}

function progress(steps: readonly Taken[]): string {
  return section(
    "The steps so far",
    steps.map(({ node, output, error }) =>
      `${node} ${error === undefined ? "gave" : "failed"}: ${shorten(error ?? asText(output), MOST_OUTPUT_CHARS)}`
    ),
  );
}

/** The model's choice, or `undefined` when it has finished. A reply in prose is the model's way to say so too. */
async function choose(context: Context, steps: readonly Taken[]): Promise<Choice | undefined> {
  const { nodePool, allowRepeat, instructions, plannerInstructions } = context.settings;
  const open = nodePool.filter(({ name }) => allowRepeat || !steps.some(({ node }) => node === name));
  if (open.length === 0) return undefined;
  const system = [
    "You direct the work on the user's request. Choose the one step that should run next.",
    instructions,
    plannerInstructions,
    section("The steps on offer", open.map(({ name, description }) => `${name}: ${description}`)),
    progress(steps),
    `Reply with JSON alone: {"next_node": the step's name, or "${DONE}" if no more are needed, "reason": why}`,
  ];
  const messages = withSystem(system, conversationOf(context).messages);
  return valueOf(
    await askUntil<Choice | undefined>(context, { messages }, (text) => {
      const reply = jsonIn(text);
      if (!isMapping(reply) && !text.includes("next_node")) return { value: undefined };
      const { next_node: wanted, reason = "" } = isMapping(reply) ? reply : {};
      const node = open.find(({ name }) => name === wanted);
      if (node) return { value: { node, reason: asText(reason) } };
      if (STOP_WORDS.includes(String(wanted).toLowerCase())) return { value: undefined };
      return {
        problem: `It must be JSON with "next_node" as one of ${[...open.map(({ name }) => name), DONE].join(", ")}`,
      };
    }),
  );
}
