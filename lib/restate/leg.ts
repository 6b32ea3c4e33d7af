/**
 * A leg is a run from its start, or from an answer, to its end or next pause. Its scheduler takes in only the
 * journal's entries, so it is the same on the worker that executed a step and on one that reads it later.
 *
 * @module
 */
import { Buffer } from "node:buffer";
import { after } from "../base/async.ts";
import { frozen } from "../base/frozen.ts";
import { byOption, messageOf, type Reason, refusal } from "../base/issues.ts";
import { cached } from "../base/mapping.ts";
import { redact } from "../base/secrets/redact.ts";
import { scannerOf } from "../base/secrets/scanner.ts";
import { mapAllTexts } from "../base/secrets/walk.ts";
import type { Failure, Step } from "../graph/step.ts";
import { executeTask } from "../runner/execute.ts";
import { Host } from "../runner/host.ts";
import type { RunResult } from "../runner/options.ts";
import { checkLimits, createScheduler, prepareResume, resultOf, unredact } from "../runner/program.ts";
import type { Task } from "../runner/queue.ts";
import { scopeOf } from "../runner/run.ts";
import { timeoutReason } from "../runner/stop.ts";
import { unwritten } from "../runner/unwritten.ts";
import type { Executor } from "./executor.ts";
import { Entries, type Entry, MAX_MESSAGE_BYTES, MIB, oversize, type Share, type Submission } from "./protocol.ts";
import { Shares } from "./shares.ts";

/** A result holds the steps and the state that they made, and has to fit in one message. */
const MAX_LEG_BYTES = 12 * MIB;
const MAX_STEP_BYTES = 8 * MIB;

const TOO_LARGE = `The run holds over ${MAX_LEG_BYTES / MIB} MiB, which is the limit on Restate. ` +
  "Run or resume it without an engine, or keep bulky data in a store";
const FULL: Failure = { code: "step_limit", message: TOO_LARGE };

export interface LegTask extends Task {
  /** Set if other tasks run beside it, under a limit. */
  readonly share: Share | undefined;
}

export interface Leg {
  /** How many steps come from earlier legs. */
  readonly restored: number;
  /** What a new run's submission lacks, if its first state is not simply its inputs. */
  readonly converted: Submission["converted"];
  /** Starts no more tasks. The first reason counts. */
  stop(reason: Failure): void;
  /** The tasks that may start while this many are running. */
  take(running: number): LegTask[];
  /** Executes a task, and returns its entry for the journal. */
  execute(id: number, signal: AbortSignal, share?: Share): Promise<string>;
  /** Takes in an entry of the journal. */
  record(text: string): void;
  /** The run as it stands. */
  result(): RunResult;
}

/** Throws what `runGraph` or `resumeGraph` would, before any step. `bytes` is the size of the submission. */
export async function openLeg(executor: Executor, key: string, submission: Submission, bytes: number): Promise<Leg> {
  const { graph, inputs = {}, answer = {}, converted, limits, sentAt } = submission;
  if (bytes > MAX_LEG_BYTES) throw refusal("limit", [], TOO_LARGE);
  checkLimits(limits);
  const { program, options } = await executor.load(graph);
  const earlier = submission.earlier && prepareResume(program, submission.earlier, answer, sentAt);
  // Idempotency keys come from these, so they are the same on every worker and in every leg.
  const names = { id: earlier?.id ?? key.split(".")[0]!, startedAt: earlier?.startedAt ?? sentAt };
  const isUpgraded = earlier?.upgrades !== undefined;
  const { maxSteps } = limits;
  const carried = converted && unredact(program, converted, converted.redacted);
  const scheduler = await createScheduler(program, { inputs: earlier?.inputs ?? inputs, maxSteps, earlier, carried });
  const mayConvert = !earlier && !converted && program.plan.rules.hasSchemas;
  const first = mayConvert ? resultOf(program, scheduler.outcome(), { ...names, durationMs: 0 }) : undefined;
  const timeout = limits.timeout ?? scheduler.plan.graph.settings.timeout;
  const entries = new Entries();
  // The steps of one attempt share a host, since whatever stops one of them stops them all.
  const hosts = new WeakMap<AbortSignal, Host>();
  const shares = new Shares(limits, program.plan, earlier);
  /** By id, the steps whose shares ran out. */
  const deferred = new Map<number, Step>();
  // These come from the entries, because a handler that read the clock would need a journal entry to do it.
  let [firstBegan, lastEnded] = [Infinity, -Infinity];
  let stopped: Failure | undefined;

  /** The milliseconds left for a step that begins now, and what to say when they run out. */
  function timeLeft(now: number): [number, Reason] {
    const { stepTimeout } = executor;
    const forRun = (timeout ?? Infinity) * 1000 - (firstBegan === Infinity ? 0 : now - firstBegan);
    if (forRun < stepTimeout * 1000) return [forRun, timeoutReason(timeout!)];
    const problem = `The step took more than ${stepTimeout} s`;
    return [stepTimeout * 1000, [problem, "Raise the workers' stepTimeout", byOption("stepTimeout")]];
  }

  function due(id: number): Task | undefined {
    const task = scheduler.due(id);
    return task && { ...task, earlier: deferred.get(id) ?? task.earlier };
  }

  function encodeStep(entry: Entry, step: Step): string {
    const { keys } = executor;
    const { value, names } = redact(step, scannerOf(program.secrets));
    const safe = keys.hasGiven ? mapAllTexts(value, keys.hideGiven) : value;
    const text = entries.draft({ ...entry, step: safe, ...names && { redacted: names } });
    const problem = oversize(text, MAX_STEP_BYTES);
    if (problem) throw new Error(`It takes ${problem}. Keep bulky data in a store, and pass its key`);
    return text;
  }

  return {
    restored: scheduler.history.steps.length,
    converted: first?.initial && { initial: first.initial, ...first.redacted && { redacted: first.redacted } },
    stop: (reason) => stopped ??= reason,
    take(running) {
      if (stopped || (deferred.size > 0 && running > 0)) return [];
      const tasks = [...deferred.keys()].slice(0, 1).map((id) => due(id)!);
      const room = tasks.length || shares.room(running);
      for (let task; tasks.length < room && (task = scheduler.take());) tasks.push(task);
      if (tasks.length > 0 && bytes > MAX_LEG_BYTES) return (stopped = FULL, []);
      const share = running + tasks.length > 1 ? shares.divide(tasks.map(({ id }) => id)) : undefined;
      return tasks.map((task) => ({ ...task, share }));
    },
    async execute(id, signal, share) {
      const began = Date.now();
      const task = due(id);
      const host = cached(
        hosts,
        signal,
        () => new Host({ ...options, ...limits, ...names, isUpgraded, timeout: undefined, signal }, program),
      );
      const scope = scopeOf(host, scheduler, shares.limitsFor(share));
      const { stop } = scope;
      const [milliseconds, tooLong] = timeLeft(began);
      if (milliseconds <= 0) stop.timeUp(tooLong);
      const cancel = after(milliseconds, () => stop.timeUp(tooLong));
      const executed = task && !stop.failure && (task.earlier || scope.limits.startStep())
        ? await executeTask(scope, task)
        : undefined;
      cancel();
      const failure = stop.failure ?? (share ? undefined : scope.limits.failure);
      const isDeferred = !failure && executed?.step.status === "stopped";
      const entry = { began, ended: Date.now(), ...failure && { stopped: failure } };
      try {
        return executed
          ? encodeStep(isDeferred ? { ...entry, deferred: true } : entry, executed.step)
          : entries.draft(entry);
      } catch (error) {
        return encodeStep(entry, unwritten(executed!.step, `The step cannot be journaled. ${messageOf(error)}`));
      }
    },
    record(text) {
      const entry = entries.read(text);
      const { began, ended, step, redacted, stopped: reason } = entry;
      [firstBegan, lastEnded] = [Math.min(began, firstBegan), Math.max(ended, lastEnded)];
      bytes += Buffer.byteLength(text);
      stopped ??= reason;
      // Parallel steps can together be so large that no result could be returned. Those are left unfinished.
      if (bytes > MAX_MESSAGE_BYTES / 2) stopped ??= FULL;
      else if (step) {
        const restored = frozen(unredact(program, step, redacted));
        shares.record(restored, due(restored.id)?.earlier);
        deferred.delete(restored.id);
        if (entry.deferred) deferred.set(restored.id, restored);
        else scheduler.finish(restored);
      }
    },
    result() {
      for (const step of deferred.values()) scheduler.finish(step);
      deferred.clear();
      const durationMs = (earlier?.durationMs ?? 0) + Math.max(0, lastEnded - firstBegan);
      return resultOf(program, scheduler.outcome(stopped), { ...names, durationMs });
    },
  };
}
