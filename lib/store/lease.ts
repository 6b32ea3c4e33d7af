/** One process's hold on a run: keeps it alive, and makes the writes that only its holder may make. */
import { setTimeout as sleep } from "node:timers/promises";
import { isThenable } from "../base/async.ts";
import { refusal } from "../base/issues.ts";
import type { Awaitable } from "../base/types.ts";
import type { RunResult } from "../runner/options.ts";
import type { Backend, Batch, Hold } from "./backend.ts";

/** So that a few renewals can be late or fail before the lease runs out. */
const RENEWALS_PER_LEASE = 5;
const RETRY_MS = 100;

export class Lease {
  /** Called once, when a write has failed or the run has been taken over. Nothing is written after that. */
  onFailure: ((error: unknown) => void) | undefined;
  readonly #backend: Backend;
  readonly #hold: Hold;
  readonly #milliseconds: number;
  readonly #timer: ReturnType<typeof setInterval>;
  #renewedAt = performance.now();
  #failure: { readonly error: unknown } | undefined;
  /** The last write that was sent or queued. */
  #writing: Promise<void> = Promise.resolve();
  /** The entries that wait for the write before them, to go as one. */
  #queued: string[] | undefined;

  constructor(backend: Backend, hold: Hold, milliseconds: number) {
    this.#backend = backend;
    this.#hold = hold;
    this.#milliseconds = milliseconds;
    this.#timer = setInterval(() => this.#renew(), milliseconds / RENEWALS_PER_LEASE);
    // A run that waits for nothing that can happen must not keep its process alive.
    (this.#timer as { unref?(): void }).unref?.();
  }

  /**
   * Adds an entry to the run's log. Entries are written, and their promises settle, in the order of the calls. Those
   * that come at the same moment, as from parallel steps, go as one write.
   */
  append(seq: number, line: string): Promise<void> {
    // Steps that never wait keep the timer from firing.
    if (performance.now() - this.#renewedAt > this.#milliseconds / 2) this.#renew();
    if (this.#queued) return (this.#queued.push(line), this.#writing);
    const lines = this.#queued = [line];
    return this.#writing = this.#writing.then(() => {
      this.#queued = undefined;
      return this.#write(() => this.#backend.append(this.#hold, { seq, body: lines.join("\n") }));
    });
  }

  /** Waits for the entries so far, so that the next starts a batch. Throws if the run cannot be written. */
  async flush(): Promise<void> {
    await this.#writing;
    this.#throwIfFailed();
  }

  async appendTurn(batch: Batch): Promise<void> {
    await this.#write(() => this.#backend.appendTurn(this.#hold, batch));
  }

  async truncate(seq: number): Promise<void> {
    await this.#backend.truncate(this.#hold, seq);
  }

  async release(status: RunResult["status"]): Promise<void> {
    clearInterval(this.#timer);
    await this.#write(() => this.#backend.release(this.#hold, status));
  }

  /** Lets another process take the run at once, if the database can still be told. */
  async abandon(): Promise<void> {
    clearInterval(this.#timer);
    this.#failure ??= { error: lostRun() };
    try {
      await this.#backend.renew(this.#hold, -1);
    } catch {
      // The lease then runs out by itself.
    }
  }

  #throwIfFailed(): void {
    if (this.#failure) throw this.#failure.error;
  }

  async #renew(): Promise<void> {
    if (this.#failure) return;
    this.#renewedAt = performance.now();
    try {
      if (!await this.#backend.renew(this.#hold, this.#milliseconds)) this.#fail(lostRun());
    } catch {
      // The next renewal may get through, and the fence guards each write meanwhile.
    }
  }

  #write(write: () => Awaitable<boolean>): Awaitable<void> {
    this.#throwIfFailed();
    try {
      const isWritten = write();
      if (isThenable(isWritten)) return this.#retried(isWritten, write);
      if (!isWritten) throw lostRun();
    } catch (error) {
      throw this.#fail(error);
    }
  }

  /** A server may restart or drop a connection, and the work that is being written has been done already. */
  async #retried(first: PromiseLike<boolean>, write: () => Awaitable<boolean>): Promise<void> {
    const deadline = performance.now() + this.#milliseconds;
    for (let attempt = first;; attempt = sleep(RETRY_MS).then(write)) {
      try {
        if (await attempt) return;
        this.#fail(lostRun());
      } catch (error) {
        if (performance.now() > deadline) this.#fail(error);
      }
      this.#throwIfFailed();
    }
  }

  #fail(error: unknown): unknown {
    if (!this.#failure) {
      this.#failure = { error };
      this.onFailure?.(error);
    }
    return this.#failure.error;
  }
}

function lostRun(): Error {
  const problem = "This process did not renew its hold on the run in time, and another has taken it over";
  return refusal("conflict", ["id"], [problem, "Make the call again to get its result"]);
}
