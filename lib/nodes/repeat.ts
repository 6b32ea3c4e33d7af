import { z } from "zod";
import { defineNodeType, type NodeType } from "../graph/node.ts";
import { setting } from "../graph/setting.ts";
import type { LoopSettings, RetrySettings } from "./settings.gen.ts";
import type { StopCondition } from "./signatures.ts";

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
});
