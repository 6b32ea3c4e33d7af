/** What it takes to load the native files that Promptise wrote. */
import { z } from "zod";
import type { Cursor } from "../../../base/cursor.ts";
import { isMapping } from "../../../base/mapping.ts";
import { textOf } from "../../../codec/bare.ts";
import type { Modules } from "../../../codec/serializer.ts";
import type { Migration } from "../../../codec/version.ts";
import { subgraphNode } from "../nodes/nesting.ts";

/** Each reference needs an object of its own, to be saved under its own name. */
function verdict(): z.ZodType {
  return z.object({ passes: z.boolean(), issues: z.array(z.string()) });
}

/** Our equivalents of the schemas that Promptise's own graphs refer to. */
export const PREBUILT_MODULES: Modules = {
  "promptise.engine.prebuilts": {
    PeoatrPlan: z.object({ subgoals: z.array(z.string()), active_subgoal: z.string(), quality_score: z.number() }),
    PeoatrThought: z.object({
      analysis: z.string(),
      subgoal_complete: z.boolean(),
      route: z.enum(["continue", "reflect"]),
    }),
    PeoatrReflection: z.object({
      progress: z.string(),
      mistake: z.string(),
      correction: z.string(),
      confidence: z.number(),
      route: z.enum(["answer", "replan", "continue"]),
    }),
    ResearchVerdict: verdict(),
    DebateCritique: z.object({
      weaknesses: z.array(z.string()),
      improvements: z.array(z.string()),
      severity: z.number().describe("From 0, for no fault, to 1, for a wrong answer"),
    }),
    DebateVerdict: verdict(),
  },
};

/** Version 1 of the native format, which only Promptise wrote. */
export const VERSION_1: Migration = {
  version: 1,
  renamedTypes: { fanout: "fan_out" },
  checkGraph({ edges }, holder, cursor) {
    // No other type held a graph then, so a graph in any other has lost nothing.
    if (Array.isArray(edges) && (!holder || holder === subgraphNode)) refuseLostConditions(edges, cursor);
  },
};

/**
 * Version 1 wrote a conditional edge as its label alone. Read as it stands, such an edge is always taken
 * and hides the node's other edges.
 */
function refuseLostConditions(edges: readonly unknown[], cursor: Cursor): void {
  const labelled = new Map<string | undefined, number>();
  const counts = new Map<string | undefined, number>();
  edges.forEach((edge, index) => {
    if (!isMapping(edge) || edge.condition || edge.router || edge.parallel) return;
    const from = textOf(edge.from);
    counts.set(from, (counts.get(from) ?? 0) + 1);
    if (edge.label && !labelled.has(from)) labelled.set(from, index);
  });
  for (const [from, index] of labelled) {
    if (counts.get(from) === 1) continue;
    const problem = `Version 1 kept an edge's label but not its condition, so ${from} would always take the same edge`;
    cursor.fail("missing_key", [problem, "Add the condition"], "edges", index);
  }
}
