import type { NodeContext, NodeOutcome } from "../graph/context.ts";
import type { Edge } from "../graph/edge.ts";
import type { BaseSettings } from "../graph/node.ts";
import { END } from "../graph/types.ts";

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

/** An edge for a failed step says nothing of the answer. */
function mayTellApart({ condition, router }: Edge): boolean {
  return router !== null || typeof condition === "function" || (condition !== null && condition.kind !== "error");
}
