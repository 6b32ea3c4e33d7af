/** Steps as version 1 of results and of Restate's messages held them, in today's form. */
import { isMapping, type Mapping } from "../base/mapping.ts";
import type { Denial, Run, Step } from "../graph/step.ts";

/** Version 1 said no in several ways, and knew a tool call's timeout only by its message. */
export function upgradeStep(old: Step): Step {
  const { chose, toolCalls, nested, runs, ...step } = old;
  const { barred: blocks, ...route } = (chose ?? {}) as { barred?: string };
  const by = whoSaidNo(old) ?? (blocks && "model");
  return {
    ...step,
    ...by && { denial: { by, ...blocks && { blocks } } },
    ...Object.keys(route).length > 0 && { chose: route },
    toolCalls: toolCalls.map((call) =>
      /^Timed out after [\d.]+ s$/.test(call.error!) ? { ...call, timedOut: true } : call
    ),
    ...nested && { nested: nested.map(upgradeStep) },
    ...runs && { runs: runs.map(upgradeRun) },
  };
}

export function upgradeRun<R extends Run<unknown>>(run: R): R {
  return { ...run, steps: run.steps.map(upgradeStep), unfinished: run.unfinished.map(upgradeStep) };
}

function whoSaidNo({ errorCode, guardFailed, output }: Step): Denial["by"] | undefined {
  // The outputs of the three types that showed a person's no nowhere else.
  const { approved, denied, timed_out: timedOut, fields } = isMapping(output) ? output : {} as Mapping;
  const isOurs = timedOut !== undefined || fields !== undefined;
  if (errorCode === "denied" || (isOurs && (approved === false || denied === true))) return "person";
  return guardFailed ? "guard" : undefined;
}
