/** Stopping work: by the caller's signal, by a time limit, or from within. */
import { setImmediate } from "node:timers/promises";
import { after, isTimeout, timeoutError } from "../base/async.ts";
import { byOption, explain, messageOf, type Reason } from "../base/issues.ts";
import type { Failure } from "../graph/step.ts";

export function timeoutReason(seconds: number): Reason {
  return [`The run took more than its ${seconds} s`, "Raise timeout", byOption("timeout")];
}

interface StopOptions {
  readonly parent?: Stop | undefined;
  readonly signal?: AbortSignal | undefined;
  /** In seconds. */
  readonly timeout?: number | null | undefined;
}

/** An `AbortController` that follows a parent, a signal and a time limit, and keeps the failure that stopped it. */
export class Stop {
  /** Why the work was stopped, once it is. */
  failure: Failure | undefined;
  /** Whether a signal or a time limit can stop it. If not, there is no need to race against it. */
  readonly isExternal: boolean;
  readonly #controller = new AbortController();
  // A signal's own list of listeners is slow, and warns, when a thousand steps wait on it.
  readonly #listeners = new Set<(reason: unknown) => void>();
  readonly #cleanups: (() => void)[] = [];

  constructor({ parent, signal, timeout }: StopOptions) {
    this.isExternal = Boolean(parent?.isExternal || signal || typeof timeout === "number");
    if (parent) this.#cleanups.push(parent.#listen((reason) => this.stop(parent.failure!, reason)));
    if (signal) {
      const onAbort = (): void => {
        const code = isTimeout(signal.reason) ? "timeout" : "aborted";
        this.stop({ code, message: `The run was stopped: ${messageOf(signal.reason)}` }, signal.reason);
      };
      if (signal.aborted) onAbort();
      signal.addEventListener("abort", onAbort);
      this.#cleanups.push(() => signal.removeEventListener("abort", onAbort));
    }
    if (typeof timeout === "number") {
      this.#cleanups.push(after(timeout * 1000, () => this.timeUp(timeoutReason(timeout))));
    }
  }

  timeUp(reason: Reason): void {
    const failure: Failure = { code: "timeout", ...explain(reason) };
    this.stop(failure, timeoutError(failure.message));
  }

  get signal(): AbortSignal {
    return this.#controller.signal;
  }

  stop(failure: Failure, reason: unknown = new Error(failure.message)): void {
    if (this.failure) return;
    this.failure = failure;
    this.#controller.abort(reason);
    for (const listener of this.#listeners) listener(reason);
  }

  /** Rejects when the work is stopped, even if it ignores the signal. */
  race<T>(work: PromiseLike<T>): Promise<T> {
    return new Promise((resolve, reject) => {
      const forget = this.#listen(reject);
      Promise.resolve(work).then(resolve, reject).then(forget);
    });
  }

  /** As `race`, but work that has nothing to wait for still finishes after a stop. */
  raceUnlessReady<T>(work: PromiseLike<T>): PromiseLike<T> {
    if (!this.isExternal) return work;
    return this.race(work).catch((error) => Promise.race([work, setImmediate().then(() => Promise.reject(error))]));
  }

  async sleep(milliseconds: number): Promise<void> {
    let cancel: (() => void) | undefined;
    await this.race(new Promise<void>((resolve) => cancel = after(milliseconds, resolve))).finally(cancel);
  }

  /** Lets go of the timer, the signal and the parent. */
  release(): void {
    for (const cleanup of this.#cleanups) cleanup();
  }

  #listen(listener: (reason: unknown) => void): () => void {
    if (this.failure) listener(this.signal.reason);
    else this.#listeners.add(listener);
    return () => this.#listeners.delete(listener);
  }
}
