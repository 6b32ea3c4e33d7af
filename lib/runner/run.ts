/** Runs and resumes graphs in this process. The public calls, and their docs, are in mod.ts. */
import { isThenable, since } from "../base/async.ts";
import { refusal } from "../base/issues.ts";
import type { Awaitable } from "../base/types.ts";
import { toolsForRun } from "../codec/carried.ts";
import type { Graph } from "../graph/graph.ts";
import type { Run } from "../graph/step.ts";
import type { GraphIoOptions } from "../io/options.ts";
import { type Executed, executeTask } from "./execute.ts";
import type { RunLog, RunSnapshot } from "./frame.ts";
import { isUnfinished } from "./history.ts";
import { Host, type Place, type RunScope } from "./host.ts";
import { Replay } from "./journal.ts";
import { Limits, spendingOf } from "./limits.ts";
import type { ExecutionOptions, ResumeOptions, RunOptions, RunResult } from "./options.ts";
import { prepareOutline } from "./outline.ts";
import { Plan } from "./plan.ts";
import {
  createScheduler,
  prepareProgram,
  prepareResume,
  type Program,
  type ProgramStart,
  resultOf,
  runOf,
} from "./program.ts";
import type { Task } from "./queue.ts";
import { Scheduler } from "./scheduler.ts";
import { Slots } from "./slots.ts";
import { Stop } from "./stop.ts";
import { failedIfUnstorable, mayPause, storageProblem } from "./storable.ts";
import { checkName, driverOf } from "./store.ts";

export async function runGraph(graph: Graph, options: RunOptions): Promise<RunResult> {
  const program = prepareProgram(graph, options);
  for (const key of ["id", "thread"] as const) if (options[key] !== undefined) checkName(key, options[key]);
  if (options.store !== undefined || options.thread !== undefined) {
    await prepareOutline(graph);
    return await driverOf(options.store).run(program, options);
  }
  return await (await prepareRun(program, options, startOf(program, options))).execute();
}

export async function resumeGraph(
  graph: Graph,
  result: RunResult<unknown> | string,
  options: ResumeOptions,
): Promise<RunResult> {
  const program = prepareProgram(graph, options);
  await prepareOutline(graph);
  if (options.store !== undefined || typeof result === "string") {
    return await driverOf(options.store).resume(program, result, options);
  }
  const earlier = prepareResume(program, result, options);
  return await (await prepareRun(program, options, continuing(earlier))).execute();
}

export async function resumeRun(id: string, options: ResumeOptions & GraphIoOptions): Promise<RunResult> {
  return await resumeGraph(await driverOf(options?.store).graphOf(id, options), id, options);
}

export interface Start extends Pick<ProgramStart, "inputs" | "carried" | "remembered" | "trustsSteps"> {
  readonly id?: string | undefined;
  readonly thread?: string | undefined;
  readonly replay?: Replay | undefined;
  readonly earlier?: RunResult;
}

export function startOf(program: Program, options: RunOptions): Start {
  const recorded = options.replay && runOf(program, options.replay, "replay");
  const inputs = options.inputs ?? recorded?.inputs ?? {};
  // A schema may have made something new of the recorded inputs, such as a default that is a fresh id.
  const carried = !options.inputs && recorded?.initial ? { initial: recorded.initial } : undefined;
  return { id: options.id, thread: options.thread, inputs, carried, replay: recorded && new Replay(recorded) };
}

export function continuing(earlier: RunResult): Start {
  return { id: earlier.id, thread: earlier.thread, inputs: earlier.inputs, earlier };
}

/** A run that has passed every check, and has not yet started a step. */
export interface PreparedRun {
  /** What it starts from. */
  snapshot(): RunSnapshot;
  execute(log?: RunLog): Promise<RunResult>;
}

export async function prepareRun(program: Program, options: ExecutionOptions, start: Start): Promise<PreparedRun> {
  const { inputs, earlier, carried, remembered, trustsSteps, replay, id = crypto.randomUUID(), thread } = start;
  const names = { id, ...thread !== undefined && { thread }, startedAt: earlier?.startedAt ?? Date.now() };
  const clock = performance.now() - (earlier?.durationMs ?? 0);
  const { maxSteps } = options;
  const scheduler = await createScheduler(program, { inputs, maxSteps, earlier, carried, remembered, trustsSteps });
  const { store, onQuestion, tools } = options as RunOptions;
  const mustStore = store !== undefined || (!onQuestion && mayPause(program.plan, toolsForRun(program.source, tools)));
  const problem = mustStore && !earlier && storageProblem({ ...scheduler.inputs, ...scheduler.initial }, "inputs");
  if (problem) throw refusal("unsavable", ["inputs"], problem);
  // A graph that is nested too deeply to have an outline is refused now, and not at its pause.
  if (mustStore && !earlier && !store) await prepareOutline(program.source);

  async function execute(log?: RunLog): Promise<RunResult> {
    const timeout = options.timeout ?? program.plan.graph.settings.timeout ?? undefined;
    const host = new Host(
      { ...options, ...names, timeout, mustStore, isUpgraded: earlier?.upgrades !== undefined },
      program,
      replay,
    );
    (host.log = log)?.attach(host.stop);
    const limits = new Limits(options, program.plan.concurrency(options.maxConcurrency), spendingOf(earlier));
    const work = (): Promise<Run> => drive(scopeOf(host, scheduler, limits), scheduler);
    let run = await (host.tracing?.run(program.plan.graph.name, work) ?? work());
    if (run.status === "paused" && !mustStore) run = failedIfUnstorable(run);
    const error = run.status === "done" && replay?.unusedCall();
    if (error) run = { ...run, status: "failed", error };
    if (run.status !== "done") await prepareOutline(program.source);
    const facts = { ...names, durationMs: since(clock) };
    await log?.end({ ...run, ...facts });
    return host.causes.attach(resultOf(program, run, facts), run.error?.message, host.stop);
  }
  return { execute, snapshot: () => ({ ...earlier ?? { ...scheduler.outcome(), durationMs: 0 }, ...names }) };
}

/** The scope in which a scheduler's tasks are executed. */
export function scopeOf(
  host: Host,
  scheduler: Scheduler,
  limits: Limits,
  stop: Stop = host.stop,
  place: Place = { path: [], idPrefix: "", frame: host.frame },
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
  const { host, limits, plan, stop, path, frame } = scope;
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
      if (task.earlier && host.log?.hasFailed(frame, task)) {
        return Promise.resolve({ step: task.earlier, state: task.state });
      }
      const mayStart = !stop.failure && !limits.failure && (task.earlier !== undefined || limits.startStep());
      return mayStart ? executeTask(scope, task) : Promise.resolve();
    }
    function finish(executed: Executed | void): Awaitable<void> {
      if (!executed) return yieldAndGoOn();
      const { step, state } = executed;
      // The scheduler numbers tasks by the order in which steps finish, so it takes them in the order of the log.
      const kept = host.log && !isUnfinished(step) ? host.log.writeStep(frame, step) : step;
      if (isThenable(kept)) return kept.then((step) => (scheduler.finish(step, state), yieldAndGoOn()));
      scheduler.finish(kept, state);
      return yieldAndGoOn();
    }
    function yieldAndGoOn(): Awaitable<void> {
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
