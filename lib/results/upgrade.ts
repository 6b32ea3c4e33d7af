/** Upgrades the steps in version 1 of results, and of Restate's messages. */
import { isMapping, type Mapping } from "../base/mapping.ts";
import type { Denial, Run, Step } from "../graph/step.ts";
import { rewriteRun, rewriteStep } from "../runner/history.ts";

export function upgradeStep(step: Step): Step {
  return rewriteStep(step, { step: fromVersion1 });
}

export function upgradeRun<R extends Run<unknown>>(run: R): R {
  return rewriteRun(run, { step: fromVersion1 });
}

/** Version 1 recorded a no in several ways, and a tool call's timeout only in its message. */
function fromVersion1({ chose, toolCalls, ...step }: Step): Step {
  const { barred: blocks, ...route } = (chose ?? {}) as { barred?: string };
  const by = whoSaidNo(step) ?? (blocks && "model");
  return {
    ...step,
    ...by && { denial: { by, ...blocks && { blocks } } },
    ...Object.keys(route).length > 0 && { chose: route },
    toolCalls: toolCalls.map((it) => /^Timed out after [\d.]+ s$/.test(it.error!) ? { ...it, timedOut: true } : it),
  };
}

function whoSaidNo({ errorCode, guardFailed, output }: Omit<Step, "toolCalls">): Denial["by"] | undefined {
  // Three built-in types showed a person's no only in their output.
  const { approved, denied, timed_out: timedOut, fields } = isMapping(output) ? output : {} as Mapping;
  const isBuiltIn = timedOut !== undefined || fields !== undefined;
  if (errorCode === "denied" || (isBuiltIn && (approved === false || denied === true))) return "person";
  return guardFailed ? "guard" : undefined;
}
