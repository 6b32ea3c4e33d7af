import { z } from "zod";
import { mappingOf } from "../../../base/mapping.ts";
import type { NestedOutcome, NodeContext, NodeOutcome } from "../../../graph/context.ts";
import { type BrokenRule, defineNodeType, GraphNode, type NodeType } from "../../../graph/node.ts";
import { setting } from "../../../graph/setting.ts";
import { asText, exchangesIn } from "../../../model/messages.ts";
import { failureOf, runTurn } from "../../../nodes/nested.ts";
import { observed } from "./conversation.ts";
import type { FanOutSettings, ParallelSettings } from "./settings.gen.ts";
import type { MergeOutputs } from "./signatures.ts";

const merging = {
  mergeStrategy: z.enum(["dict", "concatenate", "custom"]).default("dict")
    .describe("Gives the outputs by name, as one text, or through merge_fn"),
  mergeFn: setting.fn<MergeOutputs>("MergeOutputs").nullable().default(null).describe("Merges the outputs, by name"),
};

function checkMerging(
  { mergeStrategy, mergeFn }: Pick<ParallelSettings, keyof typeof merging>,
): BrokenRule | undefined {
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
    const failed = outcomes.findIndex(({ error }) => error !== undefined);
    if (failed >= 0) return failureOf(nodes[failed]!, outcomes[failed]!);
    const { output, delta } = await merge(context, nodes, outcomes.map(({ output }) => output));
    const results = outcomes.flatMap(({ delta }) => exchangesIn(delta.flatMap(({ messages }) => messages ?? [])))
      .filter(({ failed }) => !failed);
    return { output, delta: { ...delta, ...observed(results) } };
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
    const outputs = outcomes.map(({ output, error }) => error === undefined ? output : { error });
    return await merge(context, branches.map(({ node }) => node), outputs);
  },
});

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

async function merge(
  { name, settings: { mergeStrategy, mergeFn } }: NodeContext<Pick<ParallelSettings, keyof typeof merging>>,
  nodes: readonly GraphNode[],
  outputs: readonly unknown[],
): Promise<Pick<NodeOutcome, "output"> & { delta: object }> {
  const names = distinctNames(nodes);
  const byName = mappingOf(names, (_, index) => outputs[index] ?? null);
  let output: unknown = byName;
  if (mergeStrategy === "custom") output = await mergeFn!(byName);
  if (mergeStrategy === "concatenate") output = names.map((key) => `[${key}]\n${asText(byName[key])}`).join("\n\n");
  return { output, delta: { [`${name}_output`]: output } };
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
