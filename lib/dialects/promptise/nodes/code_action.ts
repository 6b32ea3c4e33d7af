import { z } from "zod";
import { defineNodeType, type NodeType } from "../../../graph/node.ts";
import { setting } from "../../../graph/setting.ts";
import type { CodeActionSettings } from "../../../nodes/settings.gen.ts";
import type { SandboxFactory } from "../../../nodes/signatures.ts";
import { runCodeAction } from "./program.ts";
import { modelOverride, toolList } from "./shared_settings.ts";

/** Has the model write one JavaScript program over the tools, and runs it in a sandbox. */
export const codeActionNode: NodeType<CodeActionSettings> = defineNodeType({
  type: "code_action",
  summary: "Has the model write one JavaScript program over the tools, and runs it in a sandbox",
  routesByOutput: true,
  settings: {
    systemPrompt: z.string().default("").describe("Put before the built-in instructions"),
    tools: toolList("The tools that the program may call. Empty means the run's tools"),
    sandboxFactory: setting.fn<SandboxFactory>("SandboxFactory").nullable().default(null)
      .describe("Gives another sandbox than the built-in one"),
    modelOverride,
    maxRepairs: z.int().min(0).default(1).describe("How often the model may mend a failing program"),
    resultMarker: z.string().default("RESULT:").describe("What the line with the answer starts with"),
    execTimeout: z.number().positive().default(120).describe("Seconds that the program may run"),
    maxToolCalls: z.int().min(0).default(50).describe("The most tool calls in one program. 0 sets no limit"),
  },
  run: runCodeAction,
});
