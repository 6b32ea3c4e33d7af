/** Runs and resumes graphs in this process. The public calls, and their docs, are in mod.ts. */
import { since } from "../base/async.ts";
import type { Awaitable, State } from "../base/types.ts";
import type { Graph } from "../graph/graph.ts";
import type { Run } from "../graph/step.ts";
import { type Executed, executeTask } from "./execute.ts";
import { Host, type Place, type RunScope } from "./host.ts";
import { Replay } from "./journal.ts";
import { Limits, spendingOf } from "./limits.ts";
import type { ExecutionOptions, ResumeOptions, RunOptions, RunResult } from "./options.ts";
import { Plan } from "./plan.ts";
import { createScheduler, prepareProgram, prepareResume, type Program, resultOf, runOf } from "./program.ts";
import type { Task } from "./queue.ts";
import { Scheduler } from "./scheduler.ts";
import { Slots } from "./slots.ts";
import { Stop } from "./stop.ts";

export async function runGraph(graph: Graph, options: RunOptions): Promise<RunResult> {
  const program = prepareProgram(graph, options);
  const recorded = options.replay && runOf(program, options.replay, "replay");
  const inputs = options.inputs ?? recorded?.inputs ?? {};
  // A schema may have made something new of the recorded inputs, such as a default that is a fresh id.
  const carried = !options.inputs && recorded?.initial ? { initial: recorded.initial } : undefined;
  return await runProgram(program, options, { inputs, carried, replay: recorded && new Replay(recorded) });
}

export async function resumeGraph(
  graph: Graph,
  result: RunResult<unknown>,
  options: ResumeOptions,
): Promise<RunResult> {
  const program = prepareProgram(graph, options);
  const earlier = prepareResume(program, result, options);
  return await runProgram(program, options, { inputs: earlier.inputs, earlier });
}

async function runProgram(program: Program, options: ExecutionOptions, start: Start): Promise<RunResult> {
  const { inputs, earlier, carried, replay } = start;
  const startedAt = earlier?.startedAt ?? Date.now();
  const clock = performance.now() - (earlier?.durationMs ?? 0);
  const scheduler = await createScheduler(program, { inputs, maxSteps: options.maxSteps, earlier, carried });
  const timeout = options.timeout ?? program.plan.graph.settings.timeout ?? undefined;
  const host = new Host({ ...options, timeout }, program, replay);
  const limits = new Limits(options, program.plan.concurrency(options.maxConcurrency), spendingOf(earlier));
  const work = (): Promise<Run> => drive(scopeOf(host, scheduler, limits), scheduler);
  let run = await (host.tracing?.run(program.plan.graph.name, work) ?? work());
  const error = run.status === "done" && replay?.unusedCall();
  if (error) run = { ...run, status: "failed", error };
  const result = resultOf(program, run, { startedAt, durationMs: since(clock) });
  return host.causes.attach(result, run.error?.message, host.stop);
}

interface Start {
  readonly inputs: State;
  readonly carried?: Partial<Run> | undefined;
  readonly replay?: Replay | undefined;
  readonly earlier?: RunResult;
}

/** The scope in which a scheduler's tasks are executed. */
export function scopeOf(
  host: Host,
  scheduler: Scheduler,
  limits: Limits,
  stop: Stop = host.stop,
  place: Place = { path: [], idPrefix: "" },
): RunScope {
  const runNested: RunScope["runNested"] = async (graph, start, place) => {
    const plan = new Plan(graph);
    const state = await plan.rules.initialState({ ...start.inputs, ...start.carried?.initial });
    const nested = new Scheduler(plan, {
      ...start,
      state,
      maxSteps: host.options.maxSteps,
      nested: { maxSteps: start.maxSteps },
    });
    return await drive(
      scopeOf(host, nested, limits, new Stop({ parent: stop, timeout: graph.settings.timeout }), place),
      nested,
    );
  };
  const { plan, inputs, history } = scheduler;
  return { host, limits, stop, ...place, runNested, plan, inputs, history };
}

/** The embedded loop: executes tasks as they become due, until none is due or running. */
async function drive(scope: RunScope, scheduler: Scheduler): Promise<Run> {
  const { host, limits, plan, stop, path } = scope;
  const limit = plan.concurrency(host.options.maxConcurrency, path.length > 0);
  const slots = new Slots(limits.pool);
  let running = 0;
  await new Promise<void>((resolve, reject) => {
    function startDue(): void {
      for (let task; running < limit && !stop.failure && !limits.failure && (task = scheduler.take()); running++) {
        const slot = slots.take();
        (slot ? slot.then(start.bind(undefined, task)) : start(task)).then(finish).catch(reject);
      }
      if (running === 0) resolve();
    }
    function start(task: Task): Promise<Executed | void> {
      const mayStart = !stop.failure && !limits.failure && (task.earlier !== undefined || limits.startStep());
      return mayStart ? executeTask(scope, task) : Promise.resolve();
    }
    function finish(executed: Executed | void): Awaitable<void> {
      if (executed) scheduler.finish(executed.step, executed.state);
      return limits.yieldIfDue()?.then(goOn) ?? goOn();
    }
    function goOn(): void {
      slots.release();
      running--;
      startDue();
    }
    startDue();
  }).finally(() => stop.release());
  return scheduler.outcome(stop.failure ?? limits.failure);
}
