/** The prompt types that come with instructions of their own. Each is a `prompt` with another `Role`. */
import { z } from "zod";
import type { Mapping } from "../../../base/mapping.ts";
import { END } from "../../../base/types.ts";
import { parseNumber } from "../../../base/words.ts";
import type { NodeContext, NodeOutcome } from "../../../graph/context.ts";
import { type BaseSettings, defineNodeType, type NodeType } from "../../../graph/node.ts";
import { setting } from "../../../graph/setting.ts";
import { readApproval } from "../../../nodes/approval/answer.ts";
import { orNull, targetOrEnd } from "../../../nodes/settings.ts";
import { addNotes, asList } from "./conversation.ts";
import { promptNode, type Role, runPrompt } from "./prompt.ts";
import type {
  CritiqueSettings,
  PlanSettings,
  PromptSettings,
  ReflectSettings,
  ValidateSettings,
} from "./settings.gen.ts";

/** Models also write a score as text, such as "4/5". */
function scoreIn(value: unknown): number | undefined {
  return parseNumber(value, { allowSuffix: true });
}

const OBSERVATIONS_ONLY = { includePlan: false, includeReflections: false };

const THINK: Role = {
  instructions: "Take stock before the work goes on. Say what is established, what is still unknown, and which " +
    "one step would close the largest gap. Do not answer the request yet.",
};

/** Looks for what is still unknown, and suggests the next step. */
export const thinkNode: NodeType<PromptSettings> = defineNodeType({
  type: "think",
  summary: "Looks for what is still unknown, and suggests the next step",
  extends: promptNode,
  defaults: { outputKey: "think_output", includeReflections: false, flags: ["lightweight", "readonly"] },
  run: (context) => runPrompt(context, THINK),
});

const OBSERVE: Role = {
  instructions: "Read the tool results and draw out what bears on the request. Report only what they state.",
  closing: {
    summary: "what the results show, in a sentence or two",
    entities: "a list of the people, things and places that they name",
    facts: "a list of the facts that they establish",
  },
  interpret: (output) => ({
    delta: {
      ...addNotes("extracted_entities", asList(output.entities)),
      ...addNotes("extracted_facts", asList(output.facts)),
    },
  }),
};

/** Draws entities and facts out of the tool results. */
export const observeNode: NodeType<PromptSettings> = defineNodeType({
  type: "observe",
  summary: "Draws entities and facts out of the tool results",
  extends: promptNode,
  defaults: { outputKey: "observation", ...OBSERVATIONS_ONLY, flags: ["stateful"] },
  run: (context) => runPrompt(context, OBSERVE),
});

function planRole(name: string, settings: PlanSettings & BaseSettings): Role {
  return {
    instructions: "Split the request into subgoals, in the order in which to tackle them. Each must be one concrete " +
      "piece of work whose end can be recognised. Then rate the plan honestly. Do not carry it out.",
    closing: {
      subgoals: `a list of at most ${settings.maxSubgoals} subgoals, as text`,
      quality_score: "from 1 (unlikely to work) to 5 (complete and specific)",
    },
    interpret(output) {
      const subgoals = asList(output.subgoals).slice(0, settings.maxSubgoals);
      const weak = (scoreIn(output.quality_score ?? output.quality) ?? 3) < settings.qualityThreshold;
      return {
        delta: subgoals.length > 0 ? { plan: subgoals } : {},
        prefers: weak ? settings.transitions.replan ?? name : undefined,
      };
    },
  };
}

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
  run: runPlan,
});

/** The loop in which a node plans again is not one that its author drew, so it has a limit of its own. */
const MAX_WEAK_PLANS = 10;

async function runPlan(context: NodeContext<PlanSettings & BaseSettings>): Promise<NodeOutcome> {
  const { name, settings, state, wave } = context;
  const outcome = await runPrompt(context, planRole(name, settings));
  if (outcome.again || settings.maxIterations !== undefined || context.graph.loops.has(name)) return outcome;
  const key = `_${name}_weak_plans`;
  const isRepeat = context.stepsOf(name).findLast((step) => step.wave === wave - 1) !== undefined;
  const count = outcome.prefers === name ? (isRepeat ? state[key] ?? 0 : 0) + 1 : 0;
  if (count >= MAX_WEAK_PLANS) {
    throw new Error(`${count} plans in a row were below quality_threshold. Lower it, or set max_iterations`);
  }
  return count === (state[key] ?? 0) ? outcome : { ...outcome, delta: [outcome.delta ?? [], { [key]: count }].flat() };
}

const REFLECT: Role = {
  instructions: "Review the work so far against the request. Say how far it has come. If something went wrong, " +
    "name the mistake that matters most and what to do instead.",
  closing: {
    progress: "how far the work has come",
    mistake: 'the mistake, or "" if there was none',
    correction: "what to do instead",
    confidence: "from 0 to 1, that the work is on course",
    route: '"continue" to carry on, "replan" to make a new plan, or "answer" if enough is known',
  },
  interpret({ mistake, correction = "", confidence = null }) {
    if (typeof mistake !== "string" || mistake.trim() === "") return {};
    return { delta: addNotes("reflections", [{ mistake, correction, confidence }]) };
  },
};

/** Reviews the work so far, and records a mistake with its correction. */
export const reflectNode: NodeType<ReflectSettings> = defineNodeType({
  type: "reflect",
  summary: "Reviews the work so far, and records a mistake with its correction",
  extends: promptNode,
  settings: { reviewDepth: z.int().min(0).default(3).describe("Kept for Promptise's files. It has no effect") },
  defaults: { outputKey: "reflection", flags: ["observable", "stateful"] },
  run: (context) => runPrompt(context, REFLECT),
});

function critiqueRole({ severityThreshold, transitions }: CritiqueSettings & BaseSettings): Role {
  return {
    instructions: "Argue against the current answer as a careful opponent would. Look for errors, unsupported " +
      "claims and parts of the request that it misses. Do not invent faults.",
    closing: {
      weaknesses: "a list of the faults",
      improvements: "a list of changes that would mend them",
      severity: "from 0 (nothing of substance) to 1 (the answer is wrong)",
    },
    missing: ({ severity }) => scoreIn(severity) === undefined ? '"severity" as a number from 0 to 1' : undefined,
    interpret({ severity }) {
      const { revise, improve, retry, replan } = transitions;
      return (scoreIn(severity) ?? 0) > severityThreshold ? { prefers: revise ?? improve ?? retry ?? replan } : {};
    },
  };
}

/** Argues against the current answer, and sends it back when the faults are severe. */
export const critiqueNode: NodeType<CritiqueSettings> = defineNodeType({
  type: "critique",
  summary: "Argues against the current answer, and sends it back when the faults are severe",
  extends: promptNode,
  settings: {
    severityThreshold: z.number().default(0.5).describe("The severity, from 0 to 1, above which the answer goes back"),
  },
  defaults: { outputKey: "critique", flags: ["observable", "readonly"] },
  run: (context) => runPrompt(context, critiqueRole(context.settings)),
});

const JUSTIFY: Role = {
  instructions: "Explain the last action for someone who will audit it: what was known, and how that led to it.",
  closing: {
    reasoning_chain: "a list of the steps of the reasoning",
    conclusion: "what they led to",
    confidence: "from 0 to 1, that the action was right",
  },
  interpret({ reasoning_chain = [], conclusion = "", confidence = null }) {
    return { delta: addNotes("justifications", [{ reasoning_chain, conclusion, confidence }]) };
  },
};

/** Explains the last action, for the record. */
export const justifyNode: NodeType<PromptSettings> = defineNodeType({
  type: "justify",
  summary: "Explains the last action, for the record",
  extends: promptNode,
  defaults: { outputKey: "justification", ...OBSERVATIONS_ONLY, flags: ["observable", "readonly", "verbose"] },
  run: (context) => runPrompt(context, JUSTIFY),
});

function validateRole({ onPass, onFail }: ValidateSettings): Role {
  const failing = { next: onFail, denial: { by: "model", blocks: onPass === onFail ? null : onPass } } as const;
  const verdict = (output: Mapping): boolean | undefined => {
    const said = output.passes ?? output.pass;
    return said === 1 || said === 0 ? said === 1 : readApproval(said);
  };
  return {
    instructions: "Check the latest answer against the request. It passes only if it is correct, is supported by " +
      "what was found, and covers everything that was asked.",
    closing: { issues: "a list of what must change, empty if nothing", passes: "true or false" },
    missing: (output) => verdict(output) === undefined ? '"passes" as true or false' : undefined,
    interpret: (output) => verdict(output) ? { next: onPass } : failing,
    onFailedCheck: failing,
  };
}

/** Judges the answer, and routes on the verdict. */
export const validateNode: NodeType<ValidateSettings> = defineNodeType({
  type: "validate",
  summary: "Judges the answer, and routes on the verdict",
  extends: promptNode,
  settings: {
    onPass: targetOrEnd("Where a passing answer goes"),
    onFail: orNull(setting.target(), "Where a failing answer goes"),
  },
  defaults: { outputKey: "validation", ...OBSERVATIONS_ONLY, flags: ["readonly", "validate_output"] },
  gate: { yes: "onPass", no: "onFail", words: { yes: "a passing answer", no: "a failing answer" } },
  family: "decision",
  run: (context) => runPrompt(context, validateRole(context.settings)),
});

export const SYNTHESIZE: Role = {
  instructions: "Write the final answer to the user's request from what has been found. Lead with the answer, " +
    "claim only what the findings support, and say what remains uncertain. Leave out how the work was organised.",
};

/** Writes the final answer. */
export const synthesizeNode: NodeType<PromptSettings> = defineNodeType({
  type: "synthesize",
  summary: "Writes the final answer",
  extends: promptNode,
  defaults: { outputKey: "synthesis", defaultNext: END, flags: ["observable"] },
  run: (context) => runPrompt(context, SYNTHESIZE),
});
