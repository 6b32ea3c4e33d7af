import { z } from "zod";
import { defineNodeType, type NodeType } from "../graph/node.ts";
import { setting } from "../graph/setting.ts";
import type { ToolSettings } from "./settings.gen.ts";
import { toolList } from "./shared_settings.ts";
import type { ToolSelector } from "./signatures.ts";

/** Runs tool calls without asking the model. */
export const toolNode: NodeType<ToolSettings> = defineNodeType({
  type: "tool",
  summary: "Runs the call that its selector gives, or the calls that the model left unanswered",
  routesByOutput: true,
  settings: {
    tools: toolList("The tools that may be called"),
    validateInputs: z.boolean().default(true).describe("Checks arguments against each tool's schema"),
    deduplicate: z.boolean().default(true).describe("Runs a call that is repeated in one turn only once"),
    maxResultChars: z.int().min(0).default(4000).describe("Where a result is cut"),
    toolSelector: setting.fn<ToolSelector>("ToolSelector").nullable().default(null).describe("Gives the call to make"),
  },
});
