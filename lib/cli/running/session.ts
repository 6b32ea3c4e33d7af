/** Takes a run to its end or to a pause that nobody can answer, then saves and reports it. */
import { GraphSerializationError } from "../../base/issues.ts";
import type { State } from "../../base/types.ts";
import type { FailureCode } from "../../graph/step.ts";
import type { ResumeOptions, RunResult } from "../../runner/options.ts";
import { printIssues } from "../report.ts";
import { commandLine, flagArguments, operand } from "../shell.ts";
import type { Terminal } from "../terminal.ts";
import { EXIT } from "../verb.ts";
import { ask, canAsk } from "./ask.ts";
import { keep } from "./keeping.ts";
import { RUN_FLAGS, type RunFlags, type Setup } from "./options.ts";
import { printEnding, printProduct } from "./outcome.ts";
import { Progress } from "./progress.ts";
import { Stopping } from "./stopping.ts";

/** Resuming would only meet these again. */
const FINAL_FAILURES: readonly FailureCode[] = ["denied", "budget"];

export type Answer = Pick<ResumeOptions, "answer" | "answers" | "timedOut">;

export interface Session extends Setup {
  readonly graphFile: string;
  readonly flags: RunFlags;
  readonly terminal: Terminal;
  /** Where to save the result, however the run ends. */
  readonly out: string | undefined;
  readonly start: { readonly inputs: State } | { readonly earlier: RunResult; readonly answer: Answer };
}

/** Gives the exit code. */
export async function runSession(session: Session): Promise<number> {
  const { graphFile, flags, terminal, out } = session;
  const stopping = new Stopping(terminal.host);
  try {
    const result = await advance(session, stopping);
    const { status, error } = result;
    const interrupted = status !== "done" && stopping.exitCode !== undefined;
    const canGoOn = status !== "done" && !(error && FINAL_FAILURES.includes(error.code));
    const mustSave = out !== undefined || (canGoOn && (interrupted || status === "paused" || hasWork(result)));
    const saved = mustSave ? await keep(result, session) : undefined;
    const resume = saved === undefined || !canGoOn ? undefined : commandLine(terminal.host, [
      "resume",
      operand(graphFile),
      operand(saved),
      ...flagArguments(RUN_FLAGS, flags),
    ]);
    const outcome = { result, interrupted, asked: asks(session), saved, resume };
    await printProduct(terminal, outcome, flags.json);
    printEnding(terminal, outcome, flags.quiet);
    if (mustSave && (saved === undefined || (status === "done" && saved !== out))) return EXIT.failed;
    return interrupted ? stopping.exitCode! : EXIT[status];
  } finally {
    stopping.release();
  }
}

function asks({ terminal, flags }: Session): boolean {
  return canAsk(terminal) && !flags["non-interactive"];
}

/** Whether starting again would repeat anything. */
function hasWork({ steps, unfinished }: RunResult): boolean {
  return [...steps, ...unfinished].some((step) =>
    step.status === "done" || step.modelCalls.some(({ reply }) => reply) || step.toolCalls.some(({ error }) =>
      !error
    ) ||
    step.questions || step.nested || step.runs
  );
}

async function advance(session: Session, stopping: Stopping): Promise<RunResult> {
  const { engine, flags, terminal, start } = session;
  const progress = flags.quiet ? undefined : new Progress(terminal);
  const options = { ...session.limits, signal: stopping.signal, onEvent: progress?.onEvent, stream: progress?.isLive };
  const shown = (running: Promise<RunResult>): Promise<RunResult> => running.finally(() => progress?.clear());

  let result = await shown(
    "inputs" in start
      ? engine.run({ ...options, inputs: start.inputs })
      : engine.resume(start.earlier, { ...options, ...start.answer }),
  );
  // Asking between two calls, and not from inside one, leaves a whole paused run to save if the person walks away.
  while (result.status === "paused" && asks(session) && !stopping.signal.aborted) {
    const answer = await ask(terminal, result.questions[0]!, stopping);
    if (answer === undefined) break;
    try {
      result = await shown(engine.resume(result, { ...options, ...answer }));
    } catch (error) {
      if (!(error instanceof GraphSerializationError)) throw error;
      await printIssues(terminal, error.issues);
      break;
    }
  }
  return result;
}
