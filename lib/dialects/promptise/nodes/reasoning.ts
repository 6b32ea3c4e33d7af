/** The prompt types that come with instructions of their own. */
import { z } from "zod";
import { END } from "../../../base/types.ts";
import { defineNodeType, type NodeType } from "../../../graph/node.ts";
import { promptNode } from "./prompt.ts";
import { runPrompt } from "./prompt_run.ts";
import type {
  CritiqueSettings,
  PlanSettings,
  PromptSettings,
  ReflectSettings,
  ValidateSettings,
} from "./settings.gen.ts";
import { optionalTarget, targetOrEnd } from "./shared_settings.ts";
import * as roles from "./roles.ts";

const OBSERVATIONS_ONLY = { includePlan: false, includeReflections: false };

/** Looks for what is still unknown, and suggests the next step. */
export const thinkNode: NodeType<PromptSettings> = defineNodeType({
  type: "think",
  summary: "Looks for what is still unknown, and suggests the next step",
  extends: promptNode,
  defaults: { outputKey: "think_output", includeReflections: false, flags: ["lightweight", "readonly"] },
  run: (context) => runPrompt(context, roles.THINK),
});

/** Draws entities and facts out of the tool results. */
export const observeNode: NodeType<PromptSettings> = defineNodeType({
  type: "observe",
  summary: "Draws entities and facts out of the tool results",
  extends: promptNode,
  defaults: { outputKey: "observation", ...OBSERVATIONS_ONLY, flags: ["stateful"] },
  run: (context) => runPrompt(context, roles.OBSERVE),
});

/** Splits the task into subgoals, and plans again when the plan is weak. */
export const planNode: NodeType<PlanSettings> = defineNodeType({
  type: "plan",
  summary: "Splits the task into subgoals, and plans again when the plan is weak",
  extends: promptNode,
  settings: {
    maxSubgoals: z.int().min(1).default(4).describe("The most subgoals to keep"),
    qualityThreshold: z.number().default(3).describe("The lowest score, from 1 to 5, at which a plan stands"),
  },
  defaults: {
    outputKey: "plan_output",
    includeObservations: false,
    includePlan: false,
    flags: ["observable", "stateful"],
  },
  run: (context) => runPrompt(context, roles.plan(context.name, context.settings)),
});

/** Reviews the work so far, and records a mistake with its correction. */
export const reflectNode: NodeType<ReflectSettings> = defineNodeType({
  type: "reflect",
  summary: "Reviews the work so far, and records a mistake with its correction",
  extends: promptNode,
  settings: { reviewDepth: z.int().min(0).default(3).describe("Kept for Promptise's files. It has no effect") },
  defaults: { outputKey: "reflection", flags: ["observable", "stateful"] },
  run: (context) => runPrompt(context, roles.REFLECT),
});

/** Argues against the current answer, and sends it back when the faults are severe. */
export const critiqueNode: NodeType<CritiqueSettings> = defineNodeType({
  type: "critique",
  summary: "Argues against the current answer, and sends it back when the faults are severe",
  extends: promptNode,
  settings: {
    severityThreshold: z.number().default(0.5).describe("The severity, from 0 to 1, above which the answer goes back"),
  },
  defaults: { outputKey: "critique", flags: ["observable", "readonly"] },
  run: (context) => runPrompt(context, roles.critique(context.settings)),
});

/** Explains the last action, for the record. */
export const justifyNode: NodeType<PromptSettings> = defineNodeType({
  type: "justify",
  summary: "Explains the last action, for the record",
  extends: promptNode,
  defaults: { outputKey: "justification", ...OBSERVATIONS_ONLY, flags: ["observable", "readonly", "verbose"] },
  run: (context) => runPrompt(context, roles.JUSTIFY),
});

/** Judges the answer, and routes on the verdict. */
export const validateNode: NodeType<ValidateSettings> = defineNodeType({
  type: "validate",
  summary: "Judges the answer, and routes on the verdict",
  extends: promptNode,
  settings: {
    onPass: targetOrEnd("Where a passing answer goes"),
    onFail: optionalTarget("Where a failing answer goes"),
  },
  defaults: { outputKey: "validation", ...OBSERVATIONS_ONLY, flags: ["readonly", "validate_output"] },
  gate: { yes: "onPass", no: "onFail", words: { yes: "a passing answer", no: "a failing answer" } },
  family: "decision",
  run: (context) => runPrompt(context, roles.validate(context.settings)),
});

/** Writes the final answer. */
export const synthesizeNode: NodeType<PromptSettings> = defineNodeType({
  type: "synthesize",
  summary: "Writes the final answer",
  extends: promptNode,
  defaults: { outputKey: "synthesis", defaultNext: END, flags: ["observable"] },
  run: (context) => runPrompt(context, roles.SYNTHESIZE),
});
