/**
 * A run from its start or an answer to its end or next pause: the scheduler, fed from the journal. It takes in only
 * what has been encoded, so it is the same on the worker that executed a step and on one that reads it later.
 *
 * @module
 */
import { Buffer } from "node:buffer";
import { after } from "../base/async.ts";
import { deepClone, frozen } from "../base/frozen.ts";
import { byOption, messageOf, type Reason, refusal } from "../base/issues.ts";
import type { Failure, Step } from "../graph/step.ts";
import { Repeats, unpackRun } from "../results/repeats.ts";
import { upgradeStep } from "../results/upgrade.ts";
import { executeTask } from "../runner/execute.ts";
import { Host, type RunScope } from "../runner/host.ts";
import type { RunResult } from "../runner/options.ts";
import { checkLimits, resultOf, resumable, schedulerFor, withSecrets } from "../runner/program.ts";
import type { Task } from "../runner/queue.ts";
import { scopeOf } from "../runner/run.ts";
import type { Scheduler } from "../runner/scheduler.ts";
import { outOfTime } from "../runner/stop.ts";
import type { Executor, Loaded } from "./executor.ts";
import {
  decode,
  encode,
  type Entry,
  MAX_LEG_BYTES,
  MAX_MESSAGE_BYTES,
  MAX_STEP_BYTES,
  oversize,
  type Submission,
  VERSION,
} from "./protocol.ts";

export class Leg {
  /** How many steps come from earlier legs. */
  readonly restored: number;
  /** Why no further task starts. */
  stopped: Failure | undefined;
  readonly #executor: Executor;
  readonly #loaded: Loaded;
  readonly #submission: Submission;
  readonly #scheduler: Scheduler;
  readonly #repeats = new Repeats();
  /** From the entries' own times, so that no reading of the clock needs a journal entry. */
  #span: Pick<Entry, "began" | "ended"> | undefined;
  #bytes: number;
  /** The last entry made here, which spares decoding it when it comes back from the journal. */
  #written: { readonly text: string; readonly entry: Entry } | undefined;
  readonly #scopes = new WeakMap<AbortSignal, RunScope>();

  /** Throws what `runGraph` or `resumeGraph` would, before any step. */
  static async open(executor: Executor, submission: Submission, size: number): Promise<Leg> {
    const { graph, inputs = {}, earlier, answer = {}, limits } = submission;
    if (size > MAX_LEG_BYTES) throw refusal("limit", [], TOO_LARGE);
    checkLimits(limits);
    const loaded = await executor.load(graph);
    const run = earlier && resumable(loaded.program, unpackRun(earlier), answer);
    const scheduler = await schedulerFor(loaded.program, {
      inputs: run?.inputs ?? inputs,
      maxSteps: limits.maxSteps,
      earlier: run,
    });
    return new Leg({ executor, loaded, submission, scheduler, size });
  }

  private constructor(parts: Parts) {
    this.#executor = parts.executor;
    this.#loaded = parts.loaded;
    this.#submission = parts.submission;
    this.#scheduler = parts.scheduler;
    this.#bytes = parts.size;
    this.restored = parts.scheduler.history.steps.length;
  }

  /** The tasks that may start while this many are running. */
  take(running: number): Task[] {
    const room = this.#scheduler.plan.concurrency(this.#submission.limits.maxConcurrency) - running;
    const tasks: Task[] = [];
    for (let task; !this.stopped && tasks.length < room && (task = this.#scheduler.take());) tasks.push(task);
    if (tasks.length === 0 || this.#bytes <= MAX_LEG_BYTES) return tasks;
    this.stopped = FULL;
    return [];
  }

  /** Executes a due task, and gives its entry for the journal. */
  async execute(id: number, signal: AbortSignal): Promise<string> {
    const began = Date.now();
    const task = this.#scheduler.due(id);
    const scope = this.#scopeFor(signal);
    const { stop } = scope;
    const timeout = this.#submission.limits.timeout ?? scope.plan.graph.settings.timeout;
    const deadline = (this.#span?.began ?? began) + (timeout ?? Infinity) * 1000;
    const { stepTimeout } = this.#executor;
    const [most, tooLong]: [number, Reason] = deadline - began < stepTimeout * 1000
      ? [deadline - began, outOfTime(timeout!)]
      : [stepTimeout * 1000, [
        `The step took more than ${stepTimeout} s`,
        "Raise the workers' stepTimeout",
        byOption("stepTimeout"),
      ]];
    if (most <= 0) stop.timeUp(tooLong);
    const cancel = after(most, () => stop.timeUp(tooLong));
    const executed = task && !stop.failure ? await executeTask(scope, task) : undefined;
    cancel();
    const entry = { version: VERSION, began, ended: Date.now(), ...stop.failure && { stopped: stop.failure } };
    if (!executed) return encode(entry);
    try {
      return this.#encode(entry, executed.step);
    } catch (error) {
      return this.#encode(entry, unkept(executed.step, error));
    }
  }

  /** The steps of one attempt share a scope, since whatever stops one of them ends the attempt's work. */
  #scopeFor(signal: AbortSignal): RunScope {
    if (!this.#scopes.has(signal)) {
      const { program: { secrets }, options } = this.#loaded;
      this.#scopes.set(signal, scopeOf(new Host({ ...options, signal }, secrets), this.#scheduler));
    }
    return this.#scopes.get(signal)!;
  }

  #encode(times: Entry, step: Step): string {
    const { hideKeys } = this.#executor;
    const { redactor } = this.#loaded;
    let isRedacted = false;
    const cleaned = (text: string): string => {
      const marked = redactor?.text(text) ?? text;
      isRedacted ||= marked !== text;
      return hideKeys?.(marked) ?? marked;
    };
    redactor?.used.clear();
    const clean = redactor || hideKeys ? deepClone(step, cleaned) : step;
    const entry: Entry = {
      ...times,
      step: this.#repeats.pack([clean])[0]!,
      ...this.#repeats.size > 0 && { known: this.#repeats.size },
      ...isRedacted ? { redacted: [...redactor!.used] } : {},
    };
    const text = encode(entry);
    const problem = oversize(text, MAX_STEP_BYTES);
    if (problem) throw new Error(`It takes ${problem}. Keep bulky data in a store, and pass its key`);
    this.#written = { text, entry };
    return text;
  }

  /** Takes in an entry of the journal. */
  record(text: string): void {
    const entry = this.#written?.text === text ? this.#written.entry : decode<Entry>(text);
    const { began, ended, step, known = 0, redacted, stopped } = entry;
    this.#span = {
      began: Math.min(began, this.#span?.began ?? began),
      ended: Math.max(ended, this.#span?.ended ?? ended),
    };
    this.#bytes += Buffer.byteLength(text);
    this.stopped ??= stopped;
    // Steps that ran side by side can overshoot so far that no result could be returned. Those are left undone.
    if (this.#bytes > MAX_MESSAGE_BYTES / 2) return void (this.stopped ??= FULL);
    if (!step) return;
    const [whole] = this.#repeats.unpack([entry.version ? step : upgradeStep(step)], known);
    this.#scheduler.finish(frozen(withSecrets(this.#loaded.program, whole!, redacted)));
  }

  /** The run as it stands. */
  result(): RunResult {
    const { sentAt } = this.#submission;
    const { began = sentAt, ended = sentAt } = this.#span ?? {};
    const { startedAt = began, durationMs = 0 } = this.#submission.earlier ?? {};
    const run = this.#scheduler.outcome(this.stopped);
    return resultOf(this.#loaded.program, run, { startedAt, durationMs: durationMs + ended - began });
  }
}

interface Parts {
  readonly executor: Executor;
  readonly loaded: Loaded;
  readonly submission: Submission;
  readonly scheduler: Scheduler;
  readonly size: number;
}

const TOO_LARGE = `The run holds over ${MAX_LEG_BYTES >> 20} MiB, which is the limit on Restate. ` +
  "Run or resume it without an engine, or keep bulky data in a store";
const FULL: Failure = { code: "step_limit", message: TOO_LARGE };

/** The failed step that stands for one that the journal cannot hold. */
function unkept({ id, node, wave, startedAt, durationMs, usage }: Step, cause: unknown): Step {
  const error = `The step cannot be journaled. ${messageOf(cause)}`;
  const nothing = { deltas: [], next: [], modelCalls: [], toolCalls: [] };
  return { id, node, wave, status: "failed", ...nothing, startedAt, durationMs, usage, error, errorCode: "node" };
}
