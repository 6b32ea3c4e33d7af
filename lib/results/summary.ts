/** A result cut down for reading. */
import { deepClone } from "../base/frozen.ts";
import type { Run, Step } from "../graph/step.ts";
import { shorten } from "../model/messages.ts";
import type { RunResult } from "../runner/options.ts";

const MAX_CHARACTERS = 1000;
const MAX_ITEMS = 100;

function clipped<T>(value: T, maxChars: number): T {
  return deepClone(
    value,
    (text) => shorten(text, maxChars),
    (list) =>
      list.length <= MAX_ITEMS ? list : [...list.slice(0, MAX_ITEMS), `[${list.length - MAX_ITEMS} more items]`],
  );
}

export function summarizeStep(step: Step, maxChars: number = MAX_CHARACTERS): Step {
  const { output, questions, nested, runs, merged: _merged, cacheKey: _cacheKey, ...rest } = step;
  return {
    ...rest,
    ...output !== undefined && { output: clipped(output, maxChars) },
    deltas: [],
    next: step.next.map(({ sees: _sees, ...route }) => route),
    modelCalls: [],
    toolCalls: step.toolCalls.map((call) => ({
      ...call,
      args: clipped(call.args, maxChars),
      ..."result" in call && { result: clipped(call.result, maxChars) },
    })),
    ...questions && { questions: questions.map((question) => clipped(question, maxChars)) },
    ...nested && { nested: nested.map((step) => summarizeStep(step, maxChars)) },
    ...runs && { runs: runs.map((run) => summarizeRun(run, maxChars)) },
  };
}

function summarizeRun<R extends Run<unknown>>(run: R, maxChars: number): R {
  return {
    ...run,
    inputs: clipped(run.inputs, maxChars),
    state: clipped(run.state, maxChars),
    steps: run.steps.map((step) => summarizeStep(step, maxChars)),
    unfinished: run.unfinished.map((step) => summarizeStep(step, maxChars)),
  };
}

/**
 * Gives a result for reading and logs. It has no deltas and no model requests, and each text longer than
 * `maxChars` or list longer than 100 is clipped, with a mark that says how much is gone.
 */
export function summarizeResult(result: RunResult<unknown>, maxChars: number = MAX_CHARACTERS): RunResult {
  const { outline: _outline, ...rest } = result as RunResult;
  return { ...summarizeRun(rest, maxChars), summary: true };
}
