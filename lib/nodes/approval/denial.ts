/** Where a no leads. A node says it in its outcome's `denial`, and its step keeps that. */
import { ExplainedError } from "../../base/issues.ts";
import { END } from "../../base/types.ts";
import type { NodeOutcome } from "../../graph/context.ts";
import type { Edge } from "../../graph/edge.ts";
import type { BaseSettings } from "../../graph/node.ts";
import type { Denial } from "../../graph/step.ts";

/**
 * The route of a no: to `next`, or else to `default_next`, or else along the edges, but never by default to where a
 * yes goes. When nothing names that place, only a condition can tell the two apart, so without one the branch ends.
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

/** The no that a thrown value stands for, if it stands for one. */
export function denialIn(thrown: unknown): Denial | undefined {
  return thrown instanceof DenialError ? thrown.denial : undefined;
}
