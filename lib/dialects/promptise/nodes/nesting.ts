/** The types that run other nodes, or a graph. */
import { z } from "zod";
import { isEmpty, mappingOf } from "../../../base/mapping.ts";
import { END, type State } from "../../../base/types.ts";
import type { NestedOutcome, NodeContext } from "../../../graph/context.ts";
import { hasFlag } from "../../../graph/flags.ts";
import type { Graph } from "../../../graph/graph.ts";
import { type BrokenRule, defineNodeType, GraphNode, type NodeType } from "../../../graph/node.ts";
import { setting } from "../../../graph/setting.ts";
import { Wiring } from "../../../graph/wiring.ts";
import { asText, exchangesIn } from "../../../model/messages.ts";
import { combinedDenial } from "../../../nodes/approval/denial.ts";
import { watch } from "../../../nodes/approval/watch.ts";
import { failureOf, runNestedGraph, runTurn } from "../../../nodes/nested.ts";
import { backoff, withRetries } from "../../../nodes/retry.ts";
import { findSettings } from "../../../settings/find.ts";
import { addObservations, conversationOf } from "./conversation.ts";
import type {
  FanOutSettings,
  LoopSettings,
  ParallelSettings,
  RetrySettings,
  SubgraphSettings,
} from "./settings.gen.ts";
import type { MergeOutputs, StopCondition } from "./signatures.ts";

/** Runs a whole graph as one step. */
export const subgraphNode: NodeType<SubgraphSettings, "subgraph"> = defineNodeType({
  type: "subgraph",
  summary: "Runs a whole graph as one step",
  routesByOutput: true,
  settings: {
    inheritState: z.boolean().default(true).describe(
      "Starts the graph from this one's messages, and the fields that both declare",
    ),
    subgraph: setting.graph().describe("The graph to run"),
  },
  async run(context) {
    const { subgraph, inheritState } = context.settings;
    const [outer, inner] = [context.graph.settings.state, subgraph.settings.state];
    const shared = Object.keys(inner).filter((name) => name !== "messages" && Object.hasOwn(outer, name));
    const { messages, opening } = inheritState ? conversationOf(context) : { messages: [], opening: [] };
    const inputs: State = {
      ...mappingOf(inheritState ? shared.filter((name) => name in context.state) : [], (name) => context.state[name]),
      ...messages.length > 0 && { messages },
    };
    const { deltasFor } = await runNestedGraph(context, subgraph, { inputs });
    const added = deltasFor("messages").flatMap(({ messages }) => messages);
    const delta = [{ messages: [...opening, ...added] }, ...shared.flatMap((name) => deltasFor(name))];
    return { output: { messages: added }, delta };
  },
});

/** Repeats a nested node until a condition holds. */
export const loopNode: NodeType<LoopSettings> = defineNodeType({
  type: "loop",
  summary: "Repeats a nested node until a condition holds",
  routesByOutput: true,
  settings: {
    bodyNode: setting.node().nullable().default(null).describe("The node to repeat"),
    condition: setting.fn<StopCondition>("StopCondition").nullable().default(null)
      .describe("Asked before each pass. True stops the loop"),
    maxLoopIterations: z.int().min(0).default(5).describe("The most passes"),
  },
  caption: ({ settings }) => ({ repeats: settings.maxLoopIterations }),
  async run(context) {
    const { bodyNode, condition, maxLoopIterations } = context.settings;
    if (!bodyNode) throw new Error("The node has nothing to repeat. Add body_node");
    const delta: State[] = [];
    let { state } = context;
    let last: NestedOutcome | undefined;
    for (let pass = 0; pass < maxLoopIterations; pass++) {
      // Only a condition that looks at a no can ask for another pass after it.
      const watched = last?.denial && watch(state, last.denialFields ?? []);
      if (await condition?.(watched?.view ?? state) || (watched && !watched.wasRead())) break;
      last = await runTurn(context, bodyNode, state);
      delta.push(...last.delta);
      if (last.error !== undefined) return { delta, ...failureOf(bodyNode, last) };
      state = last.state;
    }
    return { output: state.loop_result ?? null, delta, denial: combinedDenial([last?.denial]) ?? null };
  },
});

/** Runs a nested node again when it fails. */
export const retryNode: NodeType<RetrySettings, "wrappedNode"> = defineNodeType({
  type: "retry",
  summary: "Runs a nested node again when it fails",
  routesByOutput: true,
  settings: {
    wrappedNode: setting.node().describe("The node to run"),
    maxRetries: z.int().min(0).default(3).describe("How many more attempts follow the first"),
    backoffFactor: z.number().min(0).default(0.5).describe("Seconds before the first retry. It doubles, up to 8"),
  },
  retries: true,
  // It passes on the route of the node that it wraps.
  routing({ nested: [wrapped] }, { choices }) {
    const { choices: inner = [], otherwise = "end" } = wrapped?.routing ?? {};
    return { choices: [...choices, ...inner], otherwise: otherwise === "end" ? "end" : "edges" };
  },
  async run(context) {
    const { wrappedNode, maxRetries, backoffFactor } = context.settings;
    const delta: State[] = [];
    const { result, attempts } = await withRetries<NestedOutcome>(async (retry, failed) => {
      const notes = failed
        ? [{ _retry_attempt: retry, _retry_error: failed.error, _retry_node: wrappedNode.name }]
        : [];
      // An attempt goes on from the last good round, so a failed model call repeats no tool call.
      const turn = await runTurn(context, wrappedNode, failed ? context.apply(failed.state, notes) : context.state);
      delta.push(...notes, ...turn.delta);
      return turn;
    }, {
      retries: maxRetries,
      delayAfter: ({ error, denial }, retry) =>
        error === undefined || denial ? undefined : backoff(retry, backoffFactor * 1000),
      sleep: context.sleep,
    });
    if (result.error === undefined) return { ...result, ...leavesYesOpen(context, result) && { next: null }, delta };
    return { delta, ...failureOf(wrappedNode, result, result.denial ? "" : ` on attempt ${attempts}, its last`) };
  },
});

/**
 * A gate's yes ends its branch by default. Inside a retry it goes on by the retry's routes instead, unless those lead
 * back to a check, and so are meant for its no.
 */
function leavesYesOpen(
  { name, graph, settings }: NodeContext<RetrySettings>,
  { next, denial }: NestedOutcome,
): boolean {
  const { gate, asksPerson } = settings.wrappedNode.type;
  if (!gate || next !== END || denial) return false;
  if (asksPerson) return true;
  const wiring = new Wiring(graph);
  return !wiring.nodes.get(name)?.successors.some((to) => wiring.leadsTo(to, name));
}

const merging = {
  mergeStrategy: z.enum(["dict", "concatenate", "custom"]).default("dict")
    .describe("Gives the outputs by name, as one text, or through merge_fn"),
  mergeFn: setting.fn<MergeOutputs>("MergeOutputs").nullable().default(null).describe("Merges the outputs, by name"),
};

type Merging = Pick<ParallelSettings, keyof typeof merging>;

function checkMerging({ mergeStrategy, mergeFn }: Merging): BrokenRule | undefined {
  if (mergeStrategy !== "custom" || mergeFn !== null) return undefined;
  return ["mergeStrategy", "The custom strategy needs a function", "Add merge_fn"];
}

/** Runs nested nodes side by side, and merges their outputs. */
export const parallelNode: NodeType<ParallelSettings> = defineNodeType({
  type: "parallel",
  summary: "Runs nested nodes side by side, and merges their outputs",
  routesByOutput: true,
  settings: { nodes: z.array(setting.node()).default([]).describe("The nodes to run"), ...merging },
  check: checkMerging,
  async run(context) {
    const { nodes } = context.settings;
    const outcomes = await runBranches(context, nodes.map((node) => ({ node, overrides: {} })));
    const failed = outcomes.find(({ error, denial }) => error !== undefined && denial) ??
      outcomes.find(({ error }) => error !== undefined);
    if (failed) return failureOf(nodes[outcomes.indexOf(failed)]!, failed);
    const { output, delta } = await mergeBranches(context, nodes, outcomes);
    const results = outcomes.flatMap(({ delta }) => exchangesIn(delta.flatMap(({ messages }) => messages ?? [])))
      .filter(({ failed }) => !failed);
    return { output, delta: [...delta, addObservations(results)] };
  },
});

/** Runs nested nodes side by side, each with its own changes to the state. */
export const fanOutNode: NodeType<FanOutSettings> = defineNodeType({
  type: "fan_out",
  summary: "Runs nested nodes side by side, each with its own changes to the state",
  routesByOutput: true,
  settings: {
    branches: z.array(z.object({
      node: setting.node().describe("The node to run"),
      overrides: z.record(z.string(), z.unknown()).default({}).describe("State fields that this branch sees changed"),
    })).default([]).describe("The branches"),
    ...merging,
  },
  defaults: { flags: ["parallel_safe"] },
  check: checkMerging,
  async run(context) {
    const { branches } = context.settings;
    const outcomes = await runBranches(context, branches);
    const nodes = branches.map(({ node }) => node);
    // A failed branch is tolerated, unless it is critical, may have lost a no, or none has anything to give.
    const allFailed = outcomes.every(({ error }) => error !== undefined);
    const fatal = outcomes.findIndex(({ error }, at) =>
      error !== undefined && (allFailed || hasFlag(nodes[at]!, "critical") || holdsGate(nodes[at]!))
    );
    return fatal >= 0 ? failureOf(nodes[fatal]!, outcomes[fatal]!) : await mergeBranches(context, nodes, outcomes);
  },
});

/** Whether a node says yes or no, or holds one that does. A check that could not be made has not passed. */
function holdsGate({ type, settings }: GraphNode): boolean {
  return Boolean(type.gate || type.asksPerson) ||
    findSettings(type.fields, settings, ["node", "graph"])
      .flatMap(({ value }) => value instanceof GraphNode ? [value] : [...(value as Graph).nodes.values()])
      .some(holdsGate);
}

/** When one branch pauses, the others still finish, so that resuming repeats none of their work. */
async function runBranches(
  context: NodeContext<unknown>,
  branches: FanOutSettings["branches"],
): Promise<NestedOutcome[]> {
  // Records are found again by name, so no two branches may run under the same one.
  const names = distinctNames(branches.map(({ node }) => node));
  const running = branches.map(({ node: { type, given }, overrides }, index) =>
    runTurn(context, new GraphNode(names[index]!, type, given), { ...context.state, ...overrides })
  );
  await Promise.allSettled(running);
  return await Promise.all(running);
}

/** The branches' outputs as one, and their changes to declared fields and to an `output_key` that the author set. */
async function mergeBranches(
  { name, graph, settings: { mergeStrategy, mergeFn } }: NodeContext<Merging>,
  nodes: readonly GraphNode[],
  outcomes: readonly NestedOutcome[],
): Promise<{ output: unknown; delta: State[] }> {
  const outputs = outcomes.map(({ output, error }) => error === undefined ? output : { error });
  const names = distinctNames(nodes);
  const byName = mappingOf(names, (_, index) => outputs[index] ?? null);
  let output: unknown = byName;
  if (mergeStrategy === "custom") output = await mergeFn!(byName);
  if (mergeStrategy === "concatenate") output = names.map((key) => `[${key}]\n${asText(byName[key])}`).join("\n\n");
  const changes = outcomes.flatMap(({ delta, error }, index) => {
    const comesBack = ([key]: [string, unknown]): boolean =>
      key !== "messages" && (Object.hasOwn(graph.settings.state, key) || key === nodes[index]!.given.outputKey);
    return error === undefined ? delta.map((it) => Object.fromEntries(Object.entries(it).filter(comesBack))) : [];
  });
  return { output, delta: [...changes.filter((it) => !isEmpty(it)), { [`${name}_output`]: output }] };
}

/** Branches often share a node. The second of that name is `name_2`. */
function distinctNames(nodes: readonly GraphNode[]): string[] {
  const given = new Set(nodes.map(({ name }) => name));
  const counts = new Map<string, number>();
  return nodes.map(({ name }) => {
    let count = (counts.get(name) ?? 0) + 1;
    while (count > 1 && given.has(`${name}_${count}`)) count++;
    counts.set(name, count);
    return count === 1 ? name : `${name}_${count}`;
  });
}
