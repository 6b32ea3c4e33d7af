/** Free data in chain JSON is plain JSON. Of the native markers, it knows only `$secret` and `$runtime`. */
import type { Cursor } from "../../../base/cursor.ts";
import { isMapping, type Mapping } from "../../../base/mapping.ts";
import { escaped, isEscaped, markerOf } from "../../../codec/markers.ts";

const PLACEHOLDER = /^\$+(secret|runtime)$/;

/** Plain JSON in the native form, where data such as `{ "$set": ... }` has one more `$`. */
export function toStored(value: unknown, cursor: Cursor): unknown {
  const stored = cursor.mapParts(value, (part) => toStored(part, cursor));
  return isMapping(stored) && !PLACEHOLDER.test(markerOf(stored) ?? "") ? escaped(stored) : stored;
}

/** The reverse. A long integer becomes a bigint, and other values that JSON lacks are refused. */
export function toPlain(value: unknown, cursor: Cursor): unknown {
  const marker = isMapping(value) ? markerOf(value) : undefined;
  if (marker === undefined || PLACEHOLDER.test(marker)) return cursor.mapParts(value, (part) => toPlain(part, cursor));
  const content = (value as Mapping)[marker];
  if (isEscaped(marker)) return { [marker.slice(1)]: toPlain(content, cursor) };
  if (marker === "$bigint" && !Number.isSafeInteger(Number(content))) return BigInt(content as string);
  return cursor.fail(
    "unsavable",
    [`Chain JSON cannot hold this ${marker.slice(1)}`, "Use plain JSON data, or save as yaml"],
  );
}
