/** Where a no leads. A node says it in its outcome's `denial`, and its step keeps that. */
import { ExplainedError } from "../../base/issues.ts";
import { END } from "../../base/types.ts";
import type { NodeOutcome } from "../../graph/context.ts";
import { conditionKind, type Edge } from "../../graph/edge.ts";
import { type BaseSettings, withGuardFailed } from "../../graph/node.ts";
import type { Denial } from "../../graph/step.ts";

/**
 * The route of a no: `next`, or else `default_next`, or else the edges, but never by default where a yes goes
 * (`denial.blocks`). If that is unknown, the branch ends unless an edge's condition can tell a no from a yes.
 */
export function routeDenial(
  { settings: { defaultNext }, edges }: { readonly settings: BaseSettings; readonly edges: readonly Edge[] },
  denial: Denial,
  next: NodeOutcome["next"],
): Pick<NodeOutcome, "next" | "denial"> {
  if (next) return { next, denial: next === denial.blocks ? { by: denial.by } : denial };
  if (denial.blocks) return { next: defaultNext === denial.blocks ? null : defaultNext, denial };
  return { next: edges.some(mayTellApart) ? null : END, denial };
}

/** Completes an outcome that says no: a guard's no gets both its forms, and a person's no gets its route. */
export function withDenialRouted(given: NodeOutcome, settings: BaseSettings, edges: readonly Edge[]): NodeOutcome {
  const outcome = withGuardFailed(given);
  if (!isDeniedByPerson(outcome) || outcome.error !== undefined) return outcome;
  return { ...outcome, ...routeDenial({ settings, edges }, outcome.denial!, outcome.next) };
}

/** Whether an edge's condition could tell a no from a yes. */
function mayTellApart({ condition, router }: Edge): boolean {
  if (router || typeof condition === "function") return true;
  if (condition?.kind === "output") return condition.key !== "timed_out";
  return condition?.kind === "state" || condition?.kind === "guard_failed" || condition?.kind === "denied";
}

/** Whether a step or an outcome holds a person's no, after which nothing may try again. */
export function isDeniedByPerson({ denial }: Pick<NodeOutcome, "denial">): boolean {
  return denial?.by === "person";
}

/** What `context.runGraph` throws for a graph that failed on a person's no, so that the node around it says no too. */
export class DenialError extends ExplainedError {
  readonly denial: Denial = { by: "person" };
}

/** Whether an edge's condition is one that only a failure or a no meets. */
export function isForFailure(edge: Edge): boolean {
  return /^(error|guard_failed|denied)$/.test(conditionKind(edge)!);
}
