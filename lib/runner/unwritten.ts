/** What a store or a Restate journal keeps of a step that it cannot hold. */
import type { Step } from "../graph/step.ts";
import { discardedOf } from "./history.ts";

/** A failed step in its place, with none of its data, and the tokens that it spent. */
export function unwritten(step: Step, error: string): Step {
  const { id, node, wave, startedAt, durationMs, usage } = step;
  const nothing = { deltas: [], next: [], modelCalls: [], toolCalls: [] };
  const discarded = discardedOf(step);
  const failure = { error, errorCode: "node", ...discarded && { discarded } } as const;
  return { id, node, wave, status: "failed", ...nothing, startedAt, durationMs, usage, ...failure };
}
