/** Promises, timers and timeouts. */

/** Whether a value must be awaited. Code that skips a needless `await` runs on without yielding to other work. */
export function isThenable(value: unknown): value is PromiseLike<unknown> {
  return typeof (value as PromiseLike<unknown> | undefined)?.then === "function";
}

/** Calls `load` once, and keeps its result. Even a repeated `import()` takes as long as reading a small graph. */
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

/** Milliseconds since a reading of `performance.now()`, to the microsecond. */
export function since(start: number): number {
  return Math.round((performance.now() - start) * 1000) / 1000;
}

/** Gives work a signal that aborts when its time is up, or no signal if it has no limit. */
export async function withTimeout<T>(
  seconds: number | null | undefined,
  work: (signal?: AbortSignal) => Promise<T>,
): Promise<T> {
  if (typeof seconds !== "number") return await work();
  const controller = new AbortController();
  const cancel = after(seconds * 1000, () => controller.abort(timeoutError(`Timed out after ${seconds} s`)));
  return await work(controller.signal).finally(cancel);
}
