/** Running and resuming graphs in this process. The public calls, and their docs, are in mod.ts. */
import { refusal } from "../base/issues.ts";
import type { Graph } from "../graph/graph.ts";
import type { Run } from "../graph/step.ts";
import { drive, scopeOf } from "./drive.ts";
import { Host } from "./host.ts";
import type { ExecutionOptions, ResumeOptions, RunOptions, RunResult } from "./options.ts";
import { checkUnchanged } from "./outline.ts";
import { type Program, programOf, resultOf, runOf, schedulerFor } from "./program.ts";
import { answered } from "./questions.ts";
import { since } from "./recorder.ts";
import { Replay } from "./replay.ts";

export async function runGraph(graph: Graph, options: RunOptions): Promise<RunResult> {
  const program = programOf(graph, options);
  const recorded = options.replay && runOf(program, options.replay, "replay");
  const start = { inputs: options.inputs ?? recorded?.inputs ?? {}, replay: recorded && new Replay(recorded) };
  return await execute(program, options, start);
}

export async function resumeGraph(
  graph: Graph,
  result: RunResult<unknown>,
  options: ResumeOptions,
): Promise<RunResult> {
  const program = programOf(graph, options);
  const earlier = resumable(program, result, options);
  return await execute(program, options, { inputs: earlier.inputs, earlier, before: result });
}

/** The run to restore a scheduler from, with its secrets and the new answers in place. */
export function resumable(program: Program, result: RunResult<unknown>, options: ResumeOptions): Run {
  const { outline, ...run } = runOf(program, result, "resume");
  if (!outline) throw refusal("invalid_value", ["status"], "The run is done, so there is nothing to resume");
  checkUnchanged(outline, program.source, run.status === "failed");
  return answered(run, options);
}

interface Start {
  readonly inputs: Run["inputs"];
  readonly replay?: Replay | undefined;
  readonly earlier?: Run;
  readonly before?: RunResult<unknown>;
}

async function execute(program: Program, options: ExecutionOptions, start: Start): Promise<RunResult> {
  const { plan, secrets } = program;
  const startedAt = start.before?.startedAt ?? Date.now();
  const clock = performance.now() - (start.before?.durationMs ?? 0);
  const scheduler = await schedulerFor(program, start.inputs, options.maxSteps);
  const earlier = start.earlier && scheduler.restore(start.earlier);
  const timeout = options.timeout ?? plan.graph.settings.timeout ?? undefined;
  const host = new Host({ ...options, timeout }, secrets, start.replay);
  let run = await drive(scopeOf(host, plan, scheduler), scheduler, earlier).finally(() => host.stop.release());
  const error = run.status === "done" && start.replay?.leftOver();
  if (error) run = { ...run, status: "failed", error };
  return resultOf(program, run, { startedAt, durationMs: since(clock) });
}
