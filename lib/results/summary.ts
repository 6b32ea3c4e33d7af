/** A result cut down for reading. */
import { deepClone } from "../base/frozen.ts";
import type { Step } from "../graph/step.ts";
import { shorten } from "../model/messages.ts";
import { type Rewrite, rewriteRun, rewriteStep } from "../runner/history.ts";
import type { RunResult } from "../runner/options.ts";

const MAX_CHARACTERS = 1000;
const MAX_ITEMS = 100;

function summarizer(maxChars: number): Required<Rewrite> {
  const clipList = (list: unknown[]): unknown[] =>
    list.length <= MAX_ITEMS ? list : [...list.slice(0, MAX_ITEMS), `[${list.length - MAX_ITEMS} more items]`];
  const clip = <T>(value: T): T => deepClone(value, (text) => shorten(text, maxChars), clipList);
  return {
    run: (run) => ({
      ...run,
      inputs: clip(run.inputs),
      ...run.initial && { initial: clip(run.initial) },
      state: clip(run.state),
    }),
    step: ({ output, questions, merged: _merged, cacheKey: _cacheKey, ...step }) => ({
      ...step,
      ...output !== undefined && { output: clip(output) },
      ...questions && { questions: questions.map(clip) },
      deltas: [],
      next: step.next.map(({ sees: _sees, ...route }) => route),
      modelCalls: [],
      toolCalls: step.toolCalls.map((it) => ({
        ...it,
        args: clip(it.args),
        ..."result" in it && { result: clip(it.result) },
      })),
    }),
  };
}

export function summarizeStep(step: Step, maxChars: number = MAX_CHARACTERS): Step {
  return rewriteStep(step, summarizer(maxChars));
}

/**
 * Gives a result for reading and logs. It has no deltas and no model requests, and each text longer than
 * `maxChars` or list longer than 100 is clipped, with a mark that says how much is gone.
 */
export function summarizeResult(result: RunResult<unknown>, maxChars: number = MAX_CHARACTERS): RunResult {
  const { outline: _outline, ...rest } = result as RunResult;
  const rewrite = summarizer(maxChars);
  return { ...rest, ...rewriteRun(rewrite.run(rest), rewrite), summary: true };
}
