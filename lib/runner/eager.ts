/** Async code that costs no promise unless it has something to wait for, which most steps have not. */
import type { Awaitable } from "../base/types.ts";

/** Work that yields each promise in place of awaiting it. */
export type Waiting<T> = Generator<PromiseLike<unknown>, T, unknown>;

/** Runs the work, and gives a promise only if it had to wait. */
export function eagerly<T>(
  work: Waiting<T>,
  reached: IteratorResult<PromiseLike<unknown>, T> = work.next(),
): Awaitable<T> {
  if (reached.done) return reached.value;
  return Promise.resolve(reached.value).then(
    (value) => eagerly(work, work.next(value)),
    (error) => eagerly(work, work.throw(error)),
  );
}
