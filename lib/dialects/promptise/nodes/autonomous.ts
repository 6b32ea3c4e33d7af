import { z } from "zod";
import { hintFor } from "../../../base/issues.ts";
import { type BrokenRule, defineNodeType, type NodeType } from "../../../graph/node.ts";
import { setting } from "../../../graph/setting.ts";
import type { AutonomousSettings } from "../../../nodes/settings.gen.ts";
import { runPool } from "./pool.ts";

/** Lets the model choose the order of a pool of nodes. */
export const autonomousNode: NodeType<AutonomousSettings> = defineNodeType({
  type: "autonomous",
  summary: "Lets the model choose the order of a pool of nodes",
  routesByOutput: true,
  settings: {
    plannerInstructions: z.string().default("").describe("Guidance for choosing the next node"),
    allowRepeat: z.boolean().default(true).describe("Whether a node may be chosen twice"),
    maxSteps: z.int().min(1).default(15).describe("The most nodes to run"),
    entryNode: z.string().nullable().default(null).describe("The pool's node that runs first"),
    terminalNodes: z.array(z.string()).default([]).describe("The pool's nodes whose success ends the work"),
    answerNode: z.string().nullable().default(null).describe("The pool's node that answers if no terminal node did"),
    nodePool: z.array(setting.node()).default([]).describe("The nodes to choose from"),
  },
  check: checkPoolNames,
  run: runPool,
});

function checkPoolNames(settings: AutonomousSettings): BrokenRule | undefined {
  if (!Array.isArray(settings.nodePool)) return undefined;
  const pool = new Set(settings.nodePool.map((node) => node.name));
  for (const key of ["entryNode", "terminalNodes", "answerNode"] as const) {
    const missing = [settings[key]].flat().find((name) => typeof name === "string" && !pool.has(name));
    if (typeof missing === "string") return [key, `The pool has no node named ${missing}`, hintFor(missing, pool)];
  }
}
