/** Takes a run to its end or to a pause that nobody can answer, then saves and reports it. */
import { GraphSerializationError, messageOf } from "../../base/issues.ts";
import { BLOT } from "../../base/secrets/guess.ts";
import { hintsAtCredential } from "../../base/secrets/names.ts";
import { hideInAddresses } from "../../base/secrets/server.ts";
import type { State } from "../../base/types.ts";
import type { FailureCode } from "../../graph/step.ts";
import type { Answer } from "../../restate/protocol.ts";
import type { RunResult } from "../../runner/options.ts";
import { printIssues } from "../report.ts";
import { commandLine, flagArguments, pathArgument } from "../shell.ts";
import type { Terminal } from "../terminal.ts";
import { EXIT } from "../verb.ts";
import { ask, type Stopping } from "./ask.ts";
import { RUN_FLAGS, type RunFlags, type Setup } from "./options.ts";
import { printResult, printSummary } from "./outcome.ts";
import { Progress } from "./progress.ts";
import { checkDestination, saveRun } from "./saving.ts";

/** A run that failed for one of these would fail again if it were resumed. */
const FINAL_FAILURES: readonly FailureCode[] = ["denied", "budget"];

/** The exit code after each signal. As in a shell, it is 128 plus the signal's number. */
const SIGNALS = { SIGINT: EXIT.interrupted, SIGTERM: 143, SIGHUP: 129 };

interface Session extends Setup {
  readonly graphFile: string;
  /** Set if the graph is the store's copy, which the file may no longer match. */
  readonly isKept?: boolean;
  readonly flags: RunFlags;
  readonly terminal: Terminal;
  /** Where to save the result, however the run ends. */
  readonly out: string | undefined;
}

/** `id` is set if the run was named by it, and not by a result's file. */
type Start = { readonly inputs: State } | {
  readonly earlier: RunResult;
  readonly id?: string;
  readonly answer: Answer;
};

/** Returns the exit code. */
export async function runSession(session: Session, start: Start): Promise<number> {
  const { graphFile, flags, terminal, out } = session;
  if (out !== undefined) await checkDestination(out);
  session.checkModels?.("earlier" in start ? start.earlier : undefined);
  // Whatever would end the process in mid-run stops the run instead, so that its finished steps are saved.
  const stop = new AbortController();
  const stopFor = (reason: string): void => stop.abort(new Error(reason));
  const onUncaught = (error: unknown): void => stopFor(`Code outside any step threw: ${messageOf(error)}`);
  let signalCode: number | undefined;
  // A second signal changes nothing, because a task runner passes the same Ctrl-C on again.
  const onSignal = (name: keyof typeof SIGNALS) => (): void => {
    signalCode ??= SIGNALS[name];
    stopFor(name);
  };
  const listeners = {
    SIGINT: onSignal("SIGINT"),
    SIGTERM: onSignal("SIGTERM"),
    SIGHUP: onSignal("SIGHUP"),
    uncaughtException: onUncaught,
    unhandledRejection: onUncaught,
    beforeExit: () => stopFor("A step waits for a promise that nothing is left to settle"),
  };
  for (const [event, listener] of Object.entries(listeners)) terminal.process.on?.(event, listener);
  try {
    const result = await advance(session, start, { signal: stop.signal, interrupt: listeners.SIGINT });
    const { status, error } = result;
    const interrupted = status !== "done" && signalCode !== undefined;
    const canResume = status !== "done" && !(error && FINAL_FAILURES.includes(error.code));
    const mustSave = out !== undefined || (canResume && (interrupted || status === "paused" || hasWork(result)));
    const saved = mustSave ? await saveRun(result, session) : undefined;
    const args = saved &&
      [
        "resume",
        ...(session.isKept ? [saved] : [graphFile, saved]).map(pathArgument),
        ...flagArguments(RUN_FLAGS, flags).map((word) => withoutCredentials(word, terminal)),
      ];
    const resume = args && canResume ? commandLine(terminal.process, args) : undefined;
    const outcome = { result, interrupted, asked: isInteractive(session), saved, resume };
    await printResult(terminal, outcome, flags);
    printSummary(terminal, outcome, flags);
    if (mustSave && (saved === undefined || (status === "done" && saved !== out))) return EXIT.failed;
    return interrupted ? signalCode! : EXIT[status];
  } finally {
    for (const [event, listener] of Object.entries(listeners)) terminal.process.off?.(event, listener);
    await session.close?.();
  }
}

/** A flag's value may be a URL or a command line with a key in it. */
function withoutCredentials(argument: string, { scanner }: Terminal): string {
  return hideInAddresses(scanner.hide(argument), BLOT, hintsAtCredential);
}

function isInteractive({ terminal: { process }, flags }: Session): boolean {
  return process.stdin.isTTY === true && process.stderr.isTTY === true && !flags["non-interactive"];
}

/** Whether starting again would repeat anything. */
function hasWork({ steps, unfinished }: RunResult): boolean {
  return [...steps, ...unfinished].some(({ status, modelCalls, toolCalls, questions, nested, runs }) =>
    status === "done" || questions || nested || runs ||
    modelCalls.some(({ reply }) => reply) || toolCalls.some(({ error }) => !error)
  );
}

async function advance(session: Session, start: Start, stopping: Stopping): Promise<RunResult> {
  const { flags, terminal } = session;
  const progress = flags.quiet ? undefined : new Progress(terminal);
  const options = { ...session.limits, signal: stopping.signal, onEvent: progress?.onEvent, stream: progress?.isLive };
  const shown = (running: Promise<RunResult>): Promise<RunResult> => running.finally(() => progress?.clear());

  let result = await shown(
    "inputs" in start
      ? session.run({ ...options, inputs: start.inputs })
      : start.id !== undefined
      ? session.resumeStored!(start.id, { ...options, ...start.answer })
      : session.resume(start.earlier, { ...options, ...start.answer }),
  );
  // The run is paused while the person is asked, so it can be saved as it is if they leave.
  while (result.status === "paused" && isInteractive(session) && !stopping.signal.aborted) {
    const answer = await ask(terminal, result.questions[0]!, stopping);
    if (answer === undefined) break;
    try {
      result = await shown(session.resume(result, { ...options, ...answer }));
    } catch (error) {
      if (!(error instanceof GraphSerializationError)) throw error;
      await printIssues(terminal, error.issues);
      break;
    }
  }
  return result;
}
