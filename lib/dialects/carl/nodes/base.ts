/** The settings that every step of a chain has. Its dependencies are edges, and its title is its description. */
import { z } from "zod";
import { messageOf } from "../../../base/issues.ts";
import { type BrokenRule, defineNodeType, type NodeType } from "../../../graph/node.ts";
import { setting } from "../../../graph/setting.ts";
import type { ChainStepSettings } from "../../../nodes/settings.gen.ts";
import type { CacheKey, Metric } from "../../../nodes/signatures.ts";
import { EXTRA, INERT, orNull } from "../settings.ts";
import { layoutOf } from "./layout.ts";
import { joinSize } from "./loops.ts";

export const CHAIN_STEP: NodeType<ChainStepSettings> = defineNodeType({
  type: "chain.step",
  settings: {
    loopBackTo: orNull(setting.target(), "Repeats the steps numbered from that one to this one"),
    loopConfig: orNull(
      z.object({
        conditionKey: z.string().default("").describe("A reference. The loop repeats while it is truthy, or empty"),
        maxIterations: z.int().min(1).default(10).describe("The most repeats after the first pass"),
        negateCondition: z.boolean().default(false).describe("Repeats until the condition holds"),
      }),
      "When the loop repeats",
    ),
    metrics: z.record(z.string(), setting.fn<Metric>("Metric")).default({}).describe("Functions that score the result"),
    cache: orNull(
      z.object({
        ttl: orNull(z.number().positive(), "The seconds for which a result is good"),
        keyFn: orNull(setting.fn<CacheKey>("CacheKey"), "Gives the key. Without it, the first result serves for all"),
      }),
      "Reuses the step's result when a loop comes back to it",
    ),
    checkpoint: z.boolean().default(false).describe(INERT),
    checkpointName: orNull(z.string(), INERT),
    replanEnabled: orNull(z.boolean(), INERT),
    frozen: z.boolean().default(false).describe(INERT),
    listedDependencies: orNull(z.array(z.int()), "How chain JSON lists the dependencies, where edges cannot tell"),
    extra: EXTRA,
  },
  // A loop has its own budget.
  defaults: { maxIterations: null },
  check: ({ loopBackTo, loopConfig }) =>
    loopBackTo !== null && loopConfig === null ? ["loopBackTo", "Add loop_config, even if it is empty"] : undefined,
  waitsForEarlier: (node, graph) => layoutOf(graph).readsBeyondDependencies(node),
  joinSize: (name, { graph, stepsOf }, isFirst) => joinSize(layoutOf(graph).at(name), stepsOf, isFirst),
});

export function referenceTo(what: string, otherwise = "$history[-1]"): z.ZodDefault<z.ZodString> {
  return z.string().default(otherwise).describe(`A reference to ${what}`);
}

export function referenceMap(description: string): z.ZodDefault<z.ZodType<Record<string, string>>> {
  return z.record(z.string(), z.string()).default({}).describe(description);
}

/** The rule that a setting's text breaks by not compiling. A placeholder is compiled once it is filled. */
export function unlessCompiles(key: string, text: unknown, compile: (text: string) => unknown): BrokenRule | undefined {
  try {
    if (typeof text === "string") compile(text);
  } catch (error) {
    return [key, messageOf(error)];
  }
}
