/** Waiting, and not waiting. */

/** Whether a value must be awaited. Asking first spares a turn of the event loop's queue where it need not be. */
export function isThenable(value: unknown): value is PromiseLike<unknown> {
  return typeof (value as PromiseLike<unknown> | undefined)?.then === "function";
}

/** Gives what `load` gave the first time. Importing a module again takes as long as reading a small graph. */
export function once<T>(load: () => T): () => T {
  let value: T | undefined;
  return () => value ??= load();
}

/** A longer delay overflows, and the timer fires at once. */
export const MAX_TIMER_MS: number = 2 ** 31 - 1;

/** Starts a timer, and gives the function that cancels it. */
export function after(milliseconds: number, act: () => void): () => void {
  const timer = setTimeout(act, Math.min(milliseconds, MAX_TIMER_MS));
  return () => clearTimeout(timer);
}

/** The error that the platform gives when time runs out. */
export function timeoutError(message: string): Error {
  return new DOMException(message, "TimeoutError");
}

export function isTimeout(error: unknown): boolean {
  return error instanceof Error && error.name === "TimeoutError";
}
