/** A longer delay overflows, and the timer fires at once. */
export const LONGEST_TIMER_MS: number = 2 ** 31 - 1;

/** Starts a timer, and gives the function that cancels it. */
export function after(milliseconds: number, act: () => void): () => void {
  const timer = setTimeout(act, Math.min(milliseconds, LONGEST_TIMER_MS));
  return () => clearTimeout(timer);
}

/** The error that the platform gives when time runs out. */
export function timeoutError(message: string): Error {
  return new DOMException(message, "TimeoutError");
}

export function isTimeout(error: unknown): boolean {
  return error instanceof Error && error.name === "TimeoutError";
}
