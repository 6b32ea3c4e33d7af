/**
 * A marker is a mapping with one key, such as `{ $date: ... }`, that stands for a value JSON lacks.
 * Data that looks like one is written with one more `$`.
 *
 * @module
 */
import { isMapping, isReordered, type Mapping, setKey } from "../base/mapping.ts";

const MARKER = /^\$+(?:undefined|number|bigint|date|map|set|bytes|binary|dictionary|entries|secret|runtime|code)$/;
const DOLLAR = 36;

/** The only key of a marker, or of data that was escaped for looking like one. */
export function markerOf(value: object): string | undefined {
  for (const key in value) {
    return key.charCodeAt(0) === DOLLAR && MARKER.test(key) && Object.keys(value).length === 1 ? key : undefined;
  }
}

/** Whether this stands for a `secret()` or a `runtimeOnly()`. */
export function isPlaceholderMarker(value: object): boolean {
  const { $secret, $runtime } = value as Mapping;
  return ($secret !== undefined || $runtime !== undefined) && markerOf(value) !== undefined;
}

export function isEscaped(marker: string): boolean {
  return marker.charCodeAt(1) === DOLLAR;
}

export function escaped(mapping: Mapping): Mapping {
  const key = markerOf(mapping);
  return key === undefined ? mapping : { [`$${key}`]: mapping[key] };
}

export function unescaped(mapping: Mapping): Mapping {
  const key = markerOf(mapping);
  return key === undefined ? mapping : { [key.slice(1)]: mapping[key] };
}

/**
 * Readies a document to be handed out as plain data, in place. Text keeps keys such as `2`, `1` in
 * order and plain objects do not, so those mappings become `{ $entries: [[key, value], ...] }`.
 */
export function portable<T>(document: T): T {
  if (Array.isArray(document)) document.forEach((item, index) => document[index] = portable(item));
  else if (isMapping(document)) {
    for (const key of Object.keys(document)) setKey(document, key, portable(document[key]));
    if (isReordered(document)) return { $entries: Object.entries(document) } as T;
  }
  return document;
}
