/** The embedded loop: executes the scheduler's tasks in this process, as they become due. */
import { setTimeout as sleep } from "node:timers/promises";
import { isThenable } from "../base/async.ts";
import type { Awaitable } from "../base/types.ts";
import type { Graph } from "../graph/graph.ts";
import type { Failure, Run, Step } from "../graph/step.ts";
import { type Executed, executeTask } from "./execute.ts";
import type { Host, NestedStart, Scope } from "./host.ts";
import { type Plan, planOf } from "./plan.ts";
import { Scheduler } from "./scheduler.ts";
import { Stop } from "./stop.ts";

const DEFAULT_CONCURRENCY = 100;
// Steps that never wait would otherwise keep timers and Ctrl-C from being noticed.
const BREATHE_EVERY_MS = 50;

/** The scope in which a graph's tasks are executed. */
export function scopeOf(
  host: Host,
  plan: Plan,
  { inputs, history }: Pick<Scope, "inputs" | "history">,
  { stop, path }: Pick<Scope, "stop" | "path"> = { stop: host.stop, path: [] },
): Scope {
  return { host, plan, stop, inputs, history, path, runNested: (graph, start) => runNested(host, stop, graph, start) };
}

async function runNested(host: Host, parent: Stop, graph: Graph, start: NestedStart): Promise<Run> {
  const plan = planOf(graph);
  await plan.rules.checkInputs(start.inputs);
  const scheduler = new Scheduler(plan, start.inputs, start.maxSteps);
  const stop = new Stop({ parent, timeout: graph.settings.timeout });
  try {
    const scope = scopeOf(host, plan, scheduler, { stop, path: start.path });
    return await drive(scope, scheduler, start.earlier && scheduler.restore(start.earlier));
  } finally {
    stop.release();
  }
}

/** The most tasks of a graph that may run at once. */
export function concurrencyOf(plan: Plan, given: number | undefined, isNested = false): number {
  const own = plan.graph.settings.maxConcurrency;
  return (isNested ? own ?? given : given ?? own) ?? DEFAULT_CONCURRENCY;
}

/** Runs until nothing is due or running. */
export async function drive(scope: Scope, scheduler: Scheduler, earlier?: ReadonlyMap<number, Step>): Promise<Run> {
  const { stop } = scope;
  const limit = concurrencyOf(scope.plan, scope.host.options.maxConcurrency, scope.path.length > 0);
  let running = 0;
  let breathedAt = Date.now();
  await new Promise<void>((resolve, reject) => {
    function startDue(): void {
      let executed: Awaitable<Executed> | undefined;
      for (;;) {
        const task = running < limit && !stop.failure ? scheduler.take() : undefined;
        // A step that runs alone and waited for nothing needs no promise. Beside others, it takes its turn.
        if (executed && !task && running === 1 && !isThenable(executed)) {
          if (!finish(executed)) return;
          executed = undefined;
          continue;
        }
        if (executed) Promise.resolve(executed).then((done) => finish(done) && startDue()).catch(reject);
        if (!task) break;
        running++;
        executed = executeTask(scope, task, earlier?.get(task.id));
      }
      if (running === 0) resolve();
    }
    /** Gives false if the run is to go on only after a breath. */
    function finish({ step, state }: Executed): boolean {
      scheduler.finish(step, state);
      const goesOn = !stop.isArmed || step.startedAt - breathedAt < BREATHE_EVERY_MS;
      if (goesOn) running--;
      else sleep(0).then(() => (breathedAt = Date.now(), running--, startDue())).catch(reject);
      return goesOn;
    }
    startDue();
  });
  return outcomeOf(scheduler, stop.failure, earlier);
}

/** The run as it stands. A task that a resumed run never came to keeps the work that it had done. */
export function outcomeOf(scheduler: Scheduler, stopped?: Failure, earlier?: ReadonlyMap<number, Step>): Run {
  const run = scheduler.outcome(stopped);
  const kept = [...earlier?.values() ?? []].filter(({ id }) => scheduler.due(id));
  return kept.length === 0 ? run : { ...run, unfinished: [...run.unfinished, ...kept] };
}
