/**
 * A marker is a mapping with one key, such as `{ $date: ... }`, that stands for a value JSON lacks.
 * Data that looks like one is written with one more `$`.
 *
 * @module
 */
import { isMapping, isReordered, type Mapping, setKey } from "../base/mapping.ts";
import { fits, type Forms } from "../settings/union.ts";
import { Bare } from "./bare.ts";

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

function marker(value: unknown): string | undefined {
  return isMapping(value) ? markerOf(value) : undefined;
}

/** Whether a stored value is a reference, or a serializer's data. */
export function isStoredCode(value: unknown): boolean {
  return typeof value === "string" || marker(value) === "$code";
}

/** How values look in files. */
export const FILE_FORMS: Forms = {
  space: "file",
  isPlaceholder: (value) => typeof value === "object" && value !== null && isPlaceholderMarker(value),
  fitsLeaf(shape, value) {
    const bare = value instanceof Bare ? value : undefined;
    switch (shape.kind) {
      case "text":
      case "target":
      case "model":
      case "tool":
        return typeof (bare ? bare.value : value) === "string";
      case "number":
        return typeof (bare ? bare.number : value) === "number" || marker(value) === "$number";
      case "boolean":
        return typeof (bare ? bare.boolean : value) === "boolean";
      case "choice":
        return shape.values.includes(value);
      case "function":
        return shape.wrapped ? isMapping(value) && "ref" in value : isStoredCode(value);
      case "schema":
        return typeof value === "string" || isMapping(value);
      case "tools":
        return Array.isArray(value);
      case "node":
        return isMapping(value) && "name" in value;
      case "graph":
        return isMapping(value);
      case "component":
        return isMapping(value) && "component" in value;
      case "data":
        return true;
      case "encoded":
        return fits(shape.stored, value, FILE_FORMS);
    }
  },
};
