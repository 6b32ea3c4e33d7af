/** The events of work that is already done, for a listener who was not there. They hold no tokens. */
import type { Run, Step } from "../graph/step.ts";
import type { RunEvent } from "./options.ts";
import { idPrefixWithin } from "./step_ids.ts";

type Steps = Pick<Run, "steps" | "unfinished">;

export function* eventsOfRun(
  run: Steps,
  runId: string,
  outer: readonly string[] = [],
  prefix = "",
): Generator<RunEvent> {
  for (const step of [...run.steps, ...run.unfinished]) yield* eventsOfStep(step, runId, outer, prefix);
}

/** `outer` and `prefix` are the path and the id prefix of a nested step. */
export function* eventsOfStep(
  step: Step,
  runId: string,
  outer: readonly string[] = [],
  prefix = "",
): Generator<RunEvent> {
  const [path, stepId] = [[...outer, step.node], prefix + step.id];
  const origin = { node: step.node, path, runId, stepId };
  let told = 0;
  function* toolCalls(isDue: (id: string) => boolean): Generator<RunEvent> {
    for (let record; (record = step.toolCalls[told]) && isDue(record.id); told++) {
      yield { type: "tool_call", ...origin, call: { id: record.id, name: record.name, args: record.args } };
      yield { type: "tool_result", ...origin, call: record };
    }
  }
  yield { type: "node_start", ...origin };
  for (const [callIndex, call] of step.modelCalls.entries()) {
    yield { type: "model_call", ...origin, callIndex, request: call.request };
    yield { type: "model_result", ...origin, callIndex, call };
    const asked = new Set(call.reply?.toolCalls.map(({ id }) => id));
    yield* toolCalls((id) => asked.delete(id));
  }
  yield* toolCalls(() => true);
  for (const inner of step.nested ?? []) yield* eventsOfStep(inner, runId, path, idPrefixWithin(stepId));
  for (const [index, run] of (step.runs ?? []).entries()) {
    yield* eventsOfRun(run, runId, path, idPrefixWithin(stepId, index));
  }
  yield { type: "node_end", ...origin, step };
}
