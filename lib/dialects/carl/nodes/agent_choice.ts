/** Which agent a supervisor's reply picks. */
import { labelIn } from "../../../model/parse.ts";
import type { ChainSupervisorSettings } from "./settings.gen.ts";

type MatchTier = "exact" | "whole_word" | "substring";

export interface AgentChoice {
  /** In CARL's keys, which later steps may read. */
  readonly data: {
    readonly agent_selected: string;
    readonly routing_reply: string;
    readonly routing_match_tier: MatchTier | "fallback_agent";
    readonly routing_ambiguous: boolean;
    readonly routing_candidates: readonly string[];
  };
  readonly warning: string | undefined;
}

/** Throws if the reply picks none, and there is no fallback. */
export function chooseAgent(reply: string, names: readonly string[], settings: ChainSupervisorSettings): AgentChoice {
  const [tier, candidates] = agentsIn(reply, names, settings.allowSubstringMatch);
  const isAmbiguous = candidates.length > 1;
  const isDoubted = isAmbiguous && settings.warnOnAmbiguousRoute;
  const named = isDoubted ? undefined : candidates[0];
  const agent = named ?? settings.fallbackAgent;
  if (agent === null) throw new Error(`The model named no single one of ${names.join(", ")}. Set fallback_agent`);
  return {
    data: {
      agent_selected: agent,
      routing_reply: reply,
      routing_match_tier: named === undefined ? "fallback_agent" : tier,
      routing_ambiguous: isAmbiguous,
      routing_candidates: candidates,
    },
    warning: isDoubted ? `The reply is ambiguous between ${candidates.join(" and ")}, so ${agent} ran` : undefined,
  };
}

/** The agents that a reply names, in its order, by the strictest rule that finds any. */
function agentsIn(reply: string, names: readonly string[], allowSubstring: boolean): [MatchTier, string[]] {
  const only = labelIn(reply, names, { inSentence: true });
  if (only !== undefined) return [labelIn(reply, names) === only ? "exact" : "whole_word", [only]];
  const lower = reply.toLowerCase();
  const placeOf = (name: string): number => lower.indexOf(name.toLowerCase());
  const inOrder = names.toSorted((a, b) => placeOf(a) - placeOf(b) || b.length - a.length);
  const words = inOrder.filter((name) => labelIn(reply, [name], { inSentence: true }) !== undefined);
  if (words.length > 0 || !allowSubstring) return ["whole_word", words];
  return ["substring", inOrder.filter((name) => placeOf(name) >= 0)];
}
