/** Writes one leg of a run, as the runner does its work. */
import { GraphSerializationError, messageOf } from "../base/issues.ts";
import { redact } from "../base/secrets/redact.ts";
import { blotGuesses, type Scanner } from "../base/secrets/scanner.ts";
import type { Awaitable } from "../base/types.ts";
import type { Step } from "../graph/step.ts";
import type { Frame, RunLog, RunSnapshot } from "../runner/frame.ts";
import { withSafeError, withSafeErrors } from "../runner/program.ts";
import { withQuestionIds } from "../runner/questions.ts";
import type { Task } from "../runner/queue.ts";
import type { Stop } from "../runner/stop.ts";
import { unwritten } from "../runner/unwritten.ts";
import type { Referrer } from "./carried.ts";
import { type Entry, type Mark, markOf } from "./entries.ts";
import type { Lease } from "./lease.ts";
import type { Log } from "./log.ts";

export interface Leg {
  readonly lease: Lease;
  readonly log: Log;
  readonly version: string;
  readonly scanner: Scanner;
  readonly notSecret: readonly string[];
  /** The ids of the failed steps that are not to be tried again. */
  readonly settled: readonly number[];
  /** For a turn of a conversation. */
  readonly thread?: { readonly referrer: Referrer; readonly carries: readonly string[] } | undefined;
}

export class RunWriter implements RunLog {
  readonly #leg: Leg;
  /** The steps and nested graphs that have been opened in the log. */
  readonly #numbers = new WeakMap<Frame, number>();
  #opened = 0;
  #hasEnded = false;

  constructor(leg: Leg) {
    this.#leg = leg;
  }

  async begin(run: RunSnapshot, isWhole: boolean, answers: Mark["answers"] = []): Promise<void> {
    const { version, settled } = this.#leg;
    const more = { ...answers.length > 0 && { answers }, ...settled.length > 0 && { settled } };
    await this.#append(this.#line({ ...markOf("begin", version, run, isWhole), ...more }));
  }

  attach(stop: Stop): void {
    this.#leg.lease.onFailure = (error) => stop.stop({ code: "aborted", message: messageOf(error) }, error);
  }

  hasFailed(run: Frame, { id }: Task): boolean {
    return !run.parent && this.#leg.settled.includes(id);
  }

  writeStep(run: Frame, step: Step): Awaitable<Step> {
    if (this.#hasEnded) return step;
    const place = run.parent && { in: this.#open(run) };
    let line: string;
    try {
      line = this.#line({ step: withSafeError(step), ...place });
    } catch (error) {
      if (!(error instanceof GraphSerializationError)) throw error;
      step = unwritten(step, `The step cannot be stored. ${error.message}`);
      line = this.#line({ step, ...place });
    }
    return this.#append(line).then(() => step);
  }

  writeRecord({ parent, kind, slot }: Frame, record: object): Awaitable<void> {
    if (this.#hasEnded) return;
    const place = { in: this.#open(parent!), kind, slot };
    let line: string;
    try {
      line = this.#line({ ...place, record });
    } catch (error) {
      // Its step will hold the same record, and fail for it.
      if (error instanceof GraphSerializationError) return;
      throw error;
    }
    return this.#append(line);
  }

  async end(given: RunSnapshot): Promise<void> {
    const { lease, log, version, thread, notSecret } = this.#leg;
    this.#hasEnded = true;
    await lease.flush();
    const isDone = given.status === "done";
    const run = withSafeErrors(isDone ? given : withQuestionIds(given));
    // A guess cannot be undone, so it is blotted out only when nothing will go on from the run.
    if (isDone && !thread && log.mayHoldSecret) {
      const whole = this.#stored(markOf("end", version, run, true));
      const blotted = blotGuesses(whole, { notSecret });
      if (blotted !== whole) return await this.#append(log.rewrite(blotted));
    }
    const turn = isDone && thread && { carries: thread.carries };
    await this.#append(this.#line({ ...markOf("end", version, run, false), ...turn }));
  }

  /** A frame's number in the log. Only work with something to write is opened, so a plain step takes one entry. */
  #open(frame: Frame): number {
    const { parent, kind, slot, head } = frame;
    if (!parent) return 0;
    if (!this.#numbers.has(frame)) {
      const written = this.#append(this.#line({ in: this.#open(parent), kind, slot, opens: head }));
      // If this fails, so does the write that follows it.
      written.catch(() => {});
      this.#numbers.set(frame, ++this.#opened);
    }
    return this.#numbers.get(frame)!;
  }

  #stored(given: Entry): Entry {
    const { thread, scanner } = this.#leg;
    const entry = thread ? thread.referrer.refer(given) : given;
    if (!scanner.hasGiven) return entry;
    const { value, names } = redact(entry, scanner);
    return names ? { ...value, redacted: names } : value;
  }

  #line(entry: Entry): string {
    return this.#leg.log.write(this.#stored(entry));
  }

  /** Takes the log's last line. */
  #append(line: string): Promise<void> {
    return this.#leg.lease.append(this.#leg.log.length - 1, line);
  }
}
