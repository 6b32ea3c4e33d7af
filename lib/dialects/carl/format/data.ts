/** The values of settings, between chain JSON and the native form. Its only markers are `$secret` and `$runtime`. */
import { once } from "../../../base/async.ts";
import type { Cursor } from "../../../base/cursor.ts";
import { isMapping, type Mapping } from "../../../base/mapping.ts";
import { escaped, isEscaped, isPlaceholderMarker, markerOf } from "../../../codec/markers.ts";
import type { Shape } from "../../../settings/shape.ts";

const PLACEHOLDER = /^\$+(secret|runtime)$/;

/** Plain JSON in the native form, where data such as `{ "$set": ... }` has one more `$`. */
export function toStored(value: unknown, cursor: Cursor): unknown {
  const stored = cursor.mapChildren(value, (part) => toStored(part, cursor));
  return isMapping(stored) && !PLACEHOLDER.test(markerOf(stored) ?? "") ? escaped(stored) : stored;
}

/** It starts with a rare character, so that the search for it is quick. */
const rawMark = once(() => `~${crypto.randomUUID()}`);

/** Stands for a number that {@linkcode printChain} is to spell just so, as `JSON.stringify` would not. */
export function rawNumber(spelling: string): string {
  return rawMark() + spelling;
}

export function printChain(chain: unknown): string {
  const text = JSON.stringify(chain, null, 2);
  return `${text.includes(rawMark()) ? text.replace(new RegExp(`"${rawMark()}([^"]+)"`, "g"), "$1") : text}\n`;
}

/** The reverse of {@linkcode toStored}. Values that JSON lacks are refused. */
export function toPlain(value: unknown, cursor: Cursor): unknown {
  const marker = markerOf(value);
  if (marker === undefined || PLACEHOLDER.test(marker)) {
    return cursor.mapChildren(value, (part) => toPlain(part, cursor));
  }
  const content = (value as Mapping)[marker];
  if (isEscaped(marker)) return { [marker.slice(1)]: toPlain(content, cursor) };
  if (marker === "$bigint" && !Number.isSafeInteger(Number(content))) return rawNumber(content as string);
  const problem = `Chain JSON cannot hold this ${marker.slice(1)}`;
  return cursor.fail("unsavable", [problem, "Use plain JSON data, or save as yaml"]);
}

/**
 * Converts a setting in either direction. It goes down through lists, unions and mappings of chains or functions, and
 * hands all else to `convert`. Unlike a `Walker` it checks nothing, since the native reader reports a wrong value.
 */
export function mapSetting(
  shape: Shape,
  value: unknown,
  cursor: Cursor,
  convert: (shape: Shape, value: unknown) => unknown,
): unknown {
  if (isPlaceholderMarker(value)) return value;
  if (shape.kind === "union") return convert(shape.options.find(({ kind }) => kind === "struct")!, value);
  const inner = shape.kind === "list" ? shape.item : shape.kind === "record" ? shape.value : undefined;
  const isData = !inner || (shape.kind === "list" ? !Array.isArray(value) : !/^(graph|function)$/.test(inner.kind));
  return isData ? convert(shape, value) : cursor.mapChildren(value, (item) => mapSetting(inner, item, cursor, convert));
}
