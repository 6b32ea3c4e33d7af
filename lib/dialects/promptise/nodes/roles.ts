/** The instructions and rules of the reasoning types. */
import type { Mapping } from "../../../base/mapping.ts";
import { numberIn } from "../../../base/verdict.ts";
import type { BaseSettings } from "../../../graph/node.ts";
import { readApproval } from "../../../nodes/approval/answer.ts";
import { listIn, noted } from "./conversation.ts";
import type { Role } from "./prompt_run.ts";
import type { CritiqueSettings, PlanSettings, ValidateSettings } from "./settings.gen.ts";

/** Models also write a score as text, such as "4/5". */
function scoreIn(value: unknown): number | undefined {
  return numberIn(value, { allowSuffix: true });
}

export const THINK: Role = {
  instructions: "Take stock before the work goes on. Say what is established, what is still unknown, and which " +
    "one step would close the largest gap. Do not answer the request yet.",
};

export const SYNTHESIZE: Role = {
  instructions: "Write the final answer to the user's request from what has been found. Lead with the answer, " +
    "claim only what the findings support, and say what remains uncertain. Leave out how the work was organised.",
};

export const OBSERVE: Role = {
  instructions: "Read the tool results and draw out what bears on the request. Report only what they state.",
  closing: {
    summary: "what the results show, in a sentence or two",
    entities: "a list of the people, things and places that they name",
    facts: "a list of the facts that they establish",
  },
  rule: (output) => ({
    delta: {
      ...noted("extracted_entities", listIn(output, "entities")),
      ...noted("extracted_facts", listIn(output, "facts")),
    },
  }),
};

export function plan(name: string, settings: PlanSettings & BaseSettings): Role {
  return {
    instructions: "Split the request into subgoals, in the order in which to tackle them. Each must be one concrete " +
      "piece of work whose end can be recognised. Then rate the plan honestly. Do not carry it out.",
    closing: {
      subgoals: `a list of at most ${settings.maxSubgoals} subgoals, as text`,
      quality_score: "from 1 (unlikely to work) to 5 (complete and specific)",
    },
    rule(output) {
      const subgoals = listIn(output, "subgoals").slice(0, settings.maxSubgoals);
      const weak = (scoreIn(output.quality_score ?? output.quality) ?? 3) < settings.qualityThreshold;
      return {
        delta: subgoals.length > 0 ? { plan: subgoals } : {},
        next: weak ? settings.transitions.replan ?? name : undefined,
      };
    },
  };
}

export const REFLECT: Role = {
  instructions: "Review the work so far against the request. Say how far it has come. If something went wrong, " +
    "name the mistake that matters most and what to do instead.",
  closing: {
    progress: "how far the work has come",
    mistake: 'the mistake, or "" if there was none',
    correction: "what to do instead",
    confidence: "from 0 to 1, that the work is on course",
    route: '"continue" to carry on, "replan" to make a new plan, or "answer" if enough is known',
  },
  rule({ mistake, correction = "", confidence = null }) {
    if (typeof mistake !== "string" || mistake.trim() === "") return {};
    return { delta: noted("reflections", [{ mistake, correction, confidence }]) };
  },
};

export function critique({ severityThreshold, transitions }: CritiqueSettings & BaseSettings): Role {
  return {
    instructions: "Argue against the current answer as a careful opponent would. Look for errors, unsupported " +
      "claims and parts of the request that it misses. Do not invent faults.",
    closing: {
      weaknesses: "a list of the faults",
      improvements: "a list of changes that would mend them",
      severity: "from 0 (nothing of substance) to 1 (the answer is wrong)",
    },
    lacks: ({ severity }) => scoreIn(severity) === undefined ? '"severity" as a number from 0 to 1' : undefined,
    rule({ severity }) {
      const { revise, improve, retry, replan } = transitions;
      return (scoreIn(severity) ?? 0) > severityThreshold ? { next: revise ?? improve ?? retry ?? replan } : {};
    },
  };
}

export const JUSTIFY: Role = {
  instructions: "Explain the last action for someone who will audit it: what was known, and how that led to it.",
  closing: {
    reasoning_chain: "a list of the steps of the reasoning",
    conclusion: "what they led to",
    confidence: "from 0 to 1, that the action was right",
  },
  rule({ reasoning_chain = [], conclusion = "", confidence = null }) {
    return { delta: noted("justifications", [{ reasoning_chain, conclusion, confidence }]) };
  },
};

export function validate({ onPass, onFail }: ValidateSettings): Role {
  const failing = { next: onFail, denial: { by: "model", blocks: onPass === onFail ? null : onPass } } as const;
  const verdict = (output: Mapping): boolean | undefined => {
    const said = output.passes ?? output.pass;
    return said === 1 || said === 0 ? said === 1 : readApproval(said);
  };
  return {
    instructions: "Check the latest answer against the request. It passes only if it is correct, is supported by " +
      "what was found, and covers everything that was asked.",
    closing: { issues: "a list of what must change, empty if nothing", passes: "true or false" },
    lacks: (output) => verdict(output) === undefined ? '"passes" as true or false' : undefined,
    rule: (output) => verdict(output) ? { next: onPass } : failing,
    onFailedCheck: failing,
  };
}
