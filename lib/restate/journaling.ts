/** What every handler needs of the SDK: text on the wire, and steps that can be cancelled. */
import { CancelledError, RestatePromise, RetryableError, TerminalError } from "@restatedev/restate-sdk/fetch";
import type { Context, Serde, WorkflowSharedContext } from "@restatedev/restate-sdk/fetch";
import { after } from "../base/async.ts";
import { messageOf } from "../base/issues.ts";
import type { Executor } from "./executor.ts";
import type { Suspension } from "./suspension.ts";

const [encoder, decoder] = [new TextEncoder(), new TextDecoder()];

/** Handlers do their own encoding, which keeps dates, maps and the order of keys. */
export const TEXT: Serde<string> = {
  contentType: "application/json",
  serialize: (text) => encoder.encode(text),
  deserialize: (bytes) => decoder.decode(bytes),
};

export const AS_TEXT = { inputSerde: TEXT, outputSerde: TEXT } as const;

export function pageAt(context: WorkflowSharedContext, index: number): RestatePromise<string> {
  return context.promise<string>(String(index)).get();
}

/** The journal entry that says that the work is still going on. */
const SLOW = "null";
const SLOW_MS = 100;

/** How long an invocation that only waits keeps its slot on the server. */
export const IDLE_MS = 500;

export const CANCELLED = "it was cancelled";

/** One attempt at an invocation. Its work stops when it is cancelled, or its connection to the server is lost. */
export class Attempt {
  /** Whether the journal has a cancellation. A lost connection is not one. */
  isCancelled = false;
  readonly #controller = new AbortController();
  readonly #executor: Executor;
  readonly #context: Context;
  readonly #lost: AbortSignal;
  readonly #suspension: Suspension;

  constructor(executor: Executor, context: Context) {
    this.#executor = executor;
    this.#context = context;
    this.#suspension = context.request().extraArgs[0] as Suspension;
    this.#lost = context.request().attemptCompletedSignal;
    this.#lost.addEventListener("abort", () => {
      // The SDK's signal also aborts when all went well, and a finished step's signal must not.
      if (executor.release(this)) this.#controller.abort();
    });
  }

  /**
   * The first to settle. A cancellation rejects only the promise that is being awaited. The work is told to stop,
   * and is awaited again through a new one, so that what it had done is kept.
   */
  async first<T>(work: readonly RestatePromise<T>[]): Promise<T> {
    for (;;) {
      try {
        return await (work.length === 1 && !this.isCancelled ? work[0]! : RestatePromise.race(work));
      } catch (error) {
        if (!(error instanceof CancelledError)) throw error;
        this.isCancelled = true;
        this.#controller.abort(new Error(CANCELLED));
      }
    }
  }

  /** As `first`, for other invocations. If none settles in time, this one gives up its slot, which they may need. */
  async firstCall<T>(calls: readonly RestatePromise<T>[], milliseconds: number): Promise<T> {
    return await this.first(calls).finally(after(milliseconds, () => this.#suspension.begin()));
  }

  /**
   * Does work as one journal entry, so that once it has finished it is never done again. If it is slow, `onSlow` is
   * called while it goes on. That takes an entry more, since a replay has to call it too.
   */
  async journaled(name: string, work: (signal: AbortSignal) => Promise<string>, onSlow?: () => void): Promise<string> {
    if (this.#lost.aborted || this.#suspension.hasBegun || !this.#executor.hold(this)) {
      throw new RetryableError("The worker is closing", { retryAfter: 50 });
    }
    let started: Promise<string> | undefined;
    const start = (): Promise<string> => started ??= work(this.#controller.signal);
    try {
      const quick = onSlow ? await this.#entry(name, () => unlessSlow(start())) : SLOW;
      if (quick !== SLOW) return quick;
      onSlow?.();
      return await this.#entry(name, start);
    } finally {
      this.#executor.release(this);
    }
  }

  #entry(name: string, work: () => Promise<string>): Promise<string> {
    return this.first([this.#context.run(name, async () => {
      const text = await work().catch((error) => {
        throw this.#lost.aborted ? error : new TerminalError(messageOf(error));
      });
      // Work that a lost connection cut short is to be done again, not recorded as stopped.
      this.#lost.throwIfAborted();
      return text;
    })]);
  }
}

function unlessSlow(work: Promise<string>): Promise<string> {
  return new Promise((resolve, reject) => {
    work.then(resolve, reject).finally(after(SLOW_MS, () => resolve(SLOW)));
  });
}
