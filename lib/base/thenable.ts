/** Whether a value must be awaited. Asking first spares a turn of the event loop's queue where it need not be. */
export function isThenable(value: unknown): value is PromiseLike<unknown> {
  return typeof (value as PromiseLike<unknown> | undefined)?.then === "function";
}
