/** Trying again after a failure: for flags, nested nodes, tools and model calls. */

const MAX_BACKOFF_MS = 8000;

/** The wait before retry number `retry`, from 0. It doubles each time, up to 8 seconds. */
export function backoff(retry: number, firstMs = 500): number {
  return Math.min(firstMs * 2 ** retry, MAX_BACKOFF_MS);
}

export interface RetryPolicy<T> {
  /** The most attempts after the first. */
  readonly retries: number;
  /** The milliseconds to wait before another attempt, or `undefined` if this result is final. */
  readonly delayAfter: (result: T, retry: number) => number | undefined;
  readonly sleep: (milliseconds: number) => Promise<unknown>;
}

/** `attempt` gives its failure as a result. It is told how many attempts came before, and the last one's result. */
export async function withRetries<T>(
  attempt: (retry: number, previous?: T) => Promise<T>,
  { retries, delayAfter, sleep }: RetryPolicy<T>,
): Promise<{ result: T; attempts: number }> {
  let result = await attempt(0);
  for (let retry = 0;; retry++) {
    const delay = retry < retries ? delayAfter(result, retry) : undefined;
    if (delay === undefined) return { result, attempts: retry + 1 };
    await sleep(delay);
    result = await attempt(retry + 1, result);
  }
}
