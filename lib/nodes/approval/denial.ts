import { END } from "../../base/types.ts";
import type { NodeContext, NodeOutcome } from "../../graph/context.ts";
import type { Edge } from "../../graph/edge.ts";
import type { BaseSettings } from "../../graph/node.ts";

/**
 * Routes a no: to `onNo`, or else to `default_next`, or else along the edges, but never by default to where a yes
 * goes. When `onYes` is `null` too, only a condition can tell the two apart, so without one the branch ends.
 */
export function afterRefusal(
  { settings: { defaultNext }, edges }: NodeContext<BaseSettings>,
  onNo: string | null,
  onYes: string | null,
): Pick<NodeOutcome, "next" | "barred"> {
  if (onNo !== null) return onYes === null || onYes === onNo ? { next: onNo } : { next: onNo, barred: onYes };
  if (onYes === null) return edges.some(mayTellApart) ? {} : { next: END };
  return { next: defaultNext === onYes ? null : defaultNext, barred: onYes };
}

function mayTellApart({ condition, router }: Edge): boolean {
  if (router || typeof condition === "function") return true;
  if (condition?.kind === "output") return condition.key !== "timed_out";
  return condition?.kind === "state" || condition?.kind === "guard_failed";
}
