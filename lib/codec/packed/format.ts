/**
 * Packed values: the stored form of a run's data. A run repeats itself, as each request repeats the conversation, so
 * large values go in a numbered table, and a value that resembles earlier ones is joined from pieces of them.
 * docs/results.md describes the markers that this adds to those of graph files.
 *
 * @module
 */
import { Cursor } from "../../base/cursor.ts";
import type { Reason } from "../../base/issues.ts";

/** A value, and the entries that it adds to the table. An entry refers only to those before it. */
export interface Packed {
  readonly value: unknown;
  readonly shared: readonly unknown[];
}

/** One of the added markers, or data that was escaped for looking like one. */
export function isPackingKey(key: string): boolean {
  return key[0] === "$" && /^\$+(?:shared|joined|pairs|url)$/.test(key);
}

export const DAMAGED = "The file is damaged or was edited";

/** Room for the deepest data within the deepest graph. What is deep goes in the table, so no text nests this far. */
export const MAX_PACKED_DEPTH = 600;
export const TOO_DEEP_TO_PACK: Reason = [`Nested more than ${MAX_PACKED_DEPTH} levels deep`, "Flatten it"];

export class PackedCursor extends Cursor {
  override checkDepth(): void {
    if (this.path.length >= MAX_PACKED_DEPTH) this.stop(TOO_DEEP_TO_PACK);
  }
}

/** A few bytes can stand for a long list, so a small file could otherwise fill the memory. */
export const MAX_JOINED_BYTES: number = 2 ** 31;
export const TOO_MUCH_JOINED: Reason = [
  "The run's texts and lists take over 2 GiB of memory",
  "Send less with context_scope, or keep bulky data out of the state",
];

/** What a joined text or list of this length takes in memory. */
export function joinedBytes(isText: boolean, length: number): number {
  return isText ? length : length * 8;
}
