/** `--engine`: hands the run to a Restate server. This process needs only the graph's file. */
import { type Issue, mapIssues, prefixed } from "../../base/issues.ts";
import { RestateEngine } from "../../restate/engine.ts";
import { readSavedGraph } from "../../restate/saved_graph.ts";
import { EngineError } from "../../restate/server.ts";
import type { RunResult } from "../../runner/options.ts";
import { printIssues } from "../report.ts";
import { flagArguments } from "../shell.ts";
import { paint, type Terminal } from "../terminal.ts";
import { listed } from "../user_code.ts";
import { asUsage, RunLost, UsageError } from "../verb.ts";
import { HOST_FLAGS, type Setup, type SetupFlags } from "./options.ts";

const NOTICE_AFTER_MS = 3000;

export async function engineSetup(file: string, flags: SetupFlags, terminal: Terminal): Promise<Omit<Setup, "limits">> {
  const [misplaced] = flagArguments(HOST_FLAGS, flags);
  if (misplaced) {
    const flag = misplaced.split("=")[0];
    throw new UsageError(`With --engine, the workers have the code, models and keys. Give ${flag} to graphkeep worker`);
  }
  const engine = asUsage(() => new RestateEngine(flags.engine!));
  const { text, warnings, place } = await readSavedGraph(file, listed(flags["allow-include"]));
  await printIssues(terminal, warnings, "warning");
  const attribute = (issue: Issue): Issue => issue.option ? prefixed("The worker says: ", issue) : issue;
  const refused = (error: unknown): Promise<never> =>
    Promise.reject(mapIssues(error, (issues) => place(issues).map(attribute)));

  const notice = setTimeout(() => terminal.log("Waiting for a worker"), NOTICE_AFTER_MS);
  const declared = await engine.check(text).finally(() => clearTimeout(notice))
    .catch((error) => refused(error instanceof EngineError ? new UsageError(error.message) : error));

  const id = flags["run-id"] ?? crypto.randomUUID();
  let isAnnounced = flags.quiet;
  /** Only Ctrl-C stops the run. When this process is ended or loses its terminal, the run goes on without it. */
  function follow(ending: AbortSignal, start: (signal: AbortSignal) => Promise<RunResult>, name = id) {
    if (!isAnnounced) terminal.log(paint("dim", `Run ${name}`));
    isAnnounced = true;
    const stop = new AbortController();
    const again = `To follow the run, repeat this command${flags["run-id"] ? "" : ` with --run-id ${id}`}`;
    return new Promise<RunResult>((resolve, reject) => {
      ending.addEventListener("abort", () => {
        if (ending.reason.message === "SIGINT") stop.abort();
        else reject(new RunLost(`The run goes on without this process. ${again}`));
      });
      start(stop.signal).then(resolve, reject);
    }).catch((error) => refused(error instanceof EngineError ? new RunLost(`${error.message}\n${again}`) : error));
  }
  return {
    declared,
    run: (options) => follow(options.signal!, (signal) => engine.run(text, { ...options, signal, id })),
    resume: (result, options) =>
      follow(options.signal!, (signal) => engine.resume(text, result, { ...options, signal, id }), result.pauseId),
  };
}
