import type { Reason } from "../base/issues.ts";

/** The most that one document may hold, as text. */
export const MAX_BYTES: number = 64 * 1024 * 1024;

/** The most values in one document. It stops data that repeats one object from growing without end. */
export const MAX_VALUES = 5_000_000;

export function tooLarge(maxBytes: number): Reason {
  return [`Larger than ${maxBytes / 1024 / 1024} MiB`, "Move bulky data out of the file"];
}

export function tooManyValues(maxValues: number): Reason {
  const count = maxValues.toLocaleString("en");
  return [`More than ${count} values, counting each use of a shared one`, "Move bulky data elsewhere"];
}
