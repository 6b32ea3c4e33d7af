/** What every handler needs of the SDK: text on the wire, final errors, and steps that can be cancelled. */
import {
  CancelledError,
  type Context,
  RestatePromise,
  RetryableError,
  type Serde,
  TerminalError,
} from "@restatedev/restate-sdk/fetch";
import { GraphSerializationError, messageOf } from "../graph/issues.ts";
import type { Executor } from "./executor.ts";

const [encoder, decoder] = [new TextEncoder(), new TextDecoder()];

/** Handlers do their own encoding, which keeps dates, maps and the order of keys. */
export const TEXT: Serde<string> = {
  contentType: "application/json",
  serialize: (text) => encoder.encode(text),
  deserialize: (bytes) => decoder.decode(bytes),
};

export const AS_TEXT = { inputSerde: TEXT, outputSerde: TEXT } as const;

/** A handler that only passes data on has no journal worth keeping. */
export const UNRETAINED = { journalRetention: 0 } as const;

/**
 * Restate retries whatever is not a `TerminalError`. All that our handlers compute follows from the journal, so
 * trying again would fail again. The SDK's own failures, such as a lost connection, never pass through here.
 */
export function final<C extends Context>(
  executor: Executor,
  handler: (context: C, input: string) => Promise<string>,
): (context: C, input: string) => Promise<string> {
  const hide = executor.hideKeys ?? String;
  return (context, input) =>
    handler(context, input).catch((error) => {
      if (error instanceof TerminalError || error instanceof RetryableError) throw error;
      if (!(error instanceof GraphSerializationError)) throw new TerminalError(hide(messageOf(error)));
      const issues = JSON.stringify(error.issues.map((issue) => ({ ...issue, message: hide(issue.message) })));
      throw new TerminalError(hide(error.message), { errorCode: 400, metadata: { issues } });
    });
}

/** Has Restate try the invocation again, which lands it on a worker that is not closing. */
export function handOverIfDraining(executor: Executor): void {
  if (executor.isDraining) throw new RetryableError("The worker is closing", { retryAfter: 10 });
}

/** Stops an invocation's work when the invocation is cancelled, or its connection to the server is lost. */
export class Cancellation {
  readonly #controller = new AbortController();
  readonly #context: Context;
  /** Whether the journal has a cancellation. A lost connection is not one. */
  isCancelled = false;

  constructor(context: Context) {
    this.#context = context;
    context.request().attemptCompletedSignal.addEventListener("abort", () => this.#controller.abort());
  }

  /**
   * The first to settle. A cancellation rejects what is being awaited, which here is only the race: the work itself
   * is told to stop and is awaited again, so that what it had done is kept.
   */
  async first<T>(work: readonly RestatePromise<T>[]): Promise<T> {
    for (;;) {
      try {
        return await RestatePromise.race(work);
      } catch (error) {
        if (!(error instanceof CancelledError)) throw error;
        this.isCancelled = true;
        this.#controller.abort(new Error(CANCELLED));
      }
    }
  }

  /** Does work as one journal entry, so that once it has finished it is never done again. */
  journaled(name: string, work: (signal: AbortSignal) => Promise<string>): Promise<string> {
    const { attemptCompletedSignal } = this.#context.request();
    return this.first([this.#context.run(name, async () => {
      const entry = await work(this.#controller.signal).catch((error) => {
        throw attemptCompletedSignal.aborted ? error : new TerminalError(messageOf(error));
      });
      // Work that a lost connection cut short is to be done again, not recorded as stopped.
      attemptCompletedSignal.throwIfAborted();
      return entry;
    })]);
  }
}

export const CANCELLED = "it was cancelled";
