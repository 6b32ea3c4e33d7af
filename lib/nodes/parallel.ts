import { z } from "zod";
import { type BrokenRule, defineNodeType, type NodeType } from "../graph/node.ts";
import { setting } from "../graph/setting.ts";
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
  return ["mergeStrategy", "The custom strategy needs a function. Add merge_fn"];
}

/** Runs nested nodes side by side, and merges their outputs. */
export const parallelNode: NodeType<ParallelSettings> = defineNodeType({
  type: "parallel",
  summary: "Runs nested nodes side by side, and merges their outputs",
  routesByOutput: true,
  settings: { nodes: z.array(setting.node()).default([]).describe("The nodes to run"), ...merging },
  check: checkMerging,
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
});
