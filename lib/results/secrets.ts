/** Takes the secrets out of a run that is about to be written. */
import { redact } from "../base/secrets/redact.ts";
import { blotGuesses, type GuessOptions, Scanner, type Secrets } from "../base/secrets/scanner.ts";
import type { Run, Step } from "../graph/step.ts";
import type { RunResult } from "../runner/options.ts";

type Options = GuessOptions & { readonly secrets?: Secrets; readonly summary?: unknown };

/**
 * Given secrets become marks, which resuming undoes. A guess cannot be undone and may be wrong, so while the run can be
 * resumed, it stays in the parts that resuming reads.
 */
export function safeResult(original: RunResult, { secrets, notSecret, summary }: Options): RunResult {
  const { value, names } = redact(original, new Scanner(secrets), original.redacted);
  const result = names ? { ...value, redacted: names } : value;
  const { outline, ...run } = result;
  const blotted = blotGuesses(run, { notSecret });
  // A blotted setting still passes for the graph's own, but a blotted key or edge would not.
  const safeOutline = blotGuesses(outline, { notSecret: [...notSecret ?? [], "edges"], keepsKeys: true });
  if (blotted === run && safeOutline === outline) return result;
  if (!outline || summary) return { ...result, ...blotted };
  return { ...resumable(result, blotted), outline: safeOutline! };
}

export function safeStep(step: Step, { secrets, notSecret }: Options): Step {
  return blotGuesses(redact(step, new Scanner(secrets), []).value, { notSecret });
}

/** The run as it is, but with those parts of the blotted copy that resuming does not read. */
function resumable<R extends Run>(run: R, blotted: Run): R {
  const each = (key: "steps" | "unfinished"): Step[] =>
    run[key].map((step, at) => resumableStep(step, blotted[key][at]!));
  return { ...run, steps: each("steps"), unfinished: each("unfinished"), ...blotted.error && { error: blotted.error } };
}

function resumableStep(step: Step, blotted: Step): Step {
  // It goes on from its recorded work, which must match what it asks for again.
  if (step.status === "paused" || step.status === "stopped") return step;
  const from = (...keys: (keyof Step)[]): Partial<Step> =>
    Object.fromEntries(keys.filter((key) => key in step).map((key) => [key, blotted[key]]));
  const safe = { ...step, ...from("error", "errorParts") };
  if (step.status !== "failed") return { ...safe, ...from("modelCalls", "toolCalls", "questions", "nested", "runs") };
  if (step.errorCode === "routing") return safe;
  // A failed step keeps what was finished inside it, and its tool calls with what led to them.
  return {
    ...safe,
    ...!step.toolCalls.some(({ error }) => error === undefined) && from("modelCalls", "toolCalls", "questions"),
    ...step.nested && { nested: step.nested.map((inner, at) => resumableStep(inner, blotted.nested![at]!)) },
    ...step.runs && { runs: step.runs.map((run, at) => resumable(run, blotted.runs![at]!)) },
  };
}
