/** Lines and columns for offsets in a text. */
import { GraphSerializationError, type IssueCode, issueOf, type Reason } from "../base/issues.ts";

/** A place in a text. Both numbers start at 1. */
export type Position = { readonly line: number; readonly column: number };

/** How many items at the start of a list pass a test, given that none passes after one has failed. */
export function partitionPoint<T>(items: readonly T[], test: (item: T) => boolean): number {
  let [low, high] = [0, items.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (test(items[middle]!)) low = middle + 1;
    else high = middle;
  }
  return low;
}

/** Returns a function from an offset to its position. The lines are indexed on its first call. */
export function positionFinder(text: string): (offset: number) => Position {
  let starts: number[] | undefined;
  return (offset) => {
    starts ??= [0, ...Array.from(text.matchAll(/\r\n?|\n/g), ({ index, 0: ending }) => index + ending.length)];
    const line = partitionPoint(starts, (start) => start <= offset);
    return { line, column: offset - starts[line - 1]! + 1 };
  };
}

export function errorAt(text: string, offset: number, code: IssueCode, reason: Reason): GraphSerializationError {
  return new GraphSerializationError([{ ...issueOf(code, [], reason), ...positionFinder(text)(offset) }]);
}
