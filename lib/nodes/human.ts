import { z } from "zod";
import { defineNodeType, type NodeType } from "../graph/node.ts";
import type { HumanSettings } from "./settings.gen.ts";
import { optionalTarget, targetOrEnd } from "./shared_settings.ts";

/** Asks a person for approval. */
export const humanNode: NodeType<HumanSettings> = defineNodeType({
  type: "human",
  summary: "Asks a person for approval",
  routesByOutput: true,
  settings: {
    promptTemplate: z.string().default("").describe("The question, with {field} filled from the state"),
    timeout: z.number().min(0).nullable().default(300).describe("Seconds to wait for the handler"),
    onApprove: targetOrEnd("Where to go on a yes"),
    onDeny: optionalTarget("Where to go on anything else"),
    onTimeout: targetOrEnd("Where to go when no answer comes in time"),
  },
});
