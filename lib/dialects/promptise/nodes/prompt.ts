import { z } from "zod";
import { defineNodeType, type NodeType } from "../../../graph/node.ts";
import { setting } from "../../../graph/setting.ts";
import { modelOverride } from "../../../nodes/settings.ts";
import { COMPACTION } from "./compaction.ts";
import { runPrompt } from "./prompt_run.ts";
import { reviewPrompt } from "./review.ts";
import type { PromptSettings } from "./settings.gen.ts";
import { guards, promptPart, toolList } from "./shared_settings.ts";
import type { Postprocessor, Preprocessor } from "./signatures.ts";

/** Calls the model, with tools if it has any. The reasoning types extend it. */
export const promptNode: NodeType<PromptSettings> = defineNodeType({
  type: "prompt",
  summary: "Calls the model, and runs the tools that it asks for",
  routesByOutput: true,
  settings: {
    blocks: z.array(promptPart).default([]).describe("Further parts of the system prompt"),
    strategy: promptPart.nullable().default(null).describe("How the model should reason"),
    perspective: promptPart.nullable().default(null).describe("Whose view the model should take"),
    tools: toolList("The tools that the model may call"),
    toolChoice: z.string().default("auto").describe("auto, none, required, or the tool that must be called"),
    toolSummary: z.enum(["off", "names", "full"]).nullable().default(null).describe("How the prompt lists the tools"),
    outputSchema: setting.schema().nullable().default(null).describe("The shape that the reply must have"),
    guards,
    modelOverride,
    maxTokens: z.int().min(1).nullable().default(null).describe("The longest reply"),
    temperature: z.number().min(0).nullable().default(null).describe("The sampling temperature"),
    inputKeys: z.array(z.string()).default([]).describe("State fields to show in the prompt"),
    contextLayers: z.record(z.string(), z.int()).default({}).describe(
      "More fields to show. The numbers have no effect",
    ),
    inheritContextFrom: z.string().nullable().default(null).describe("A node whose output to show in the prompt"),
    outputKey: z.string().nullable().default(null).describe("The state field that receives the output"),
    contextScope: z.enum(["full", "ledger", "scoped", "auto"]).default("full")
      .describe("How much of the conversation the model sees"),
    autoLedgerAfter: z.int().min(1).default(6).describe("Stands in for compaction.after_tool_results"),
    compaction: COMPACTION.nullable().default(null)
      .describe("How a long conversation is shortened. Also true, false, or a number for after_tool_results"),
    preprocessor: setting.fn<Preprocessor>("Preprocessor").nullable().default(null).describe("Runs before the model"),
    postprocessor: setting.fn<Postprocessor>("Postprocessor").nullable().default(null).describe("Replaces the output"),
    includeObservations: z.boolean().default(true).describe("Shows the last tool results to a node without tools"),
    includePlan: z.boolean().default(true).describe("Shows the plan"),
    includeReflections: z.boolean().default(true).describe("Shows the last reflections"),
  },
  // With two transitions or more, the model is asked until it names one.
  routing: (node, { choices }) => choices.length >= 2 && !node.type.gate ? { otherwise: "edges" } : {},
  review: reviewPrompt,
  run: (context) => runPrompt(context, { instructions: "" }),
});
