/**
 * A marker is a mapping with one key, such as `{ $date: ... }`, that stands for a value JSON lacks.
 * Data that looks like one is written with one more `$`.
 *
 * @module
 */
import { isMapping, isReordered, type Mapping, setKey } from "../base/mapping.ts";
import { fits, type Forms } from "../settings/union.ts";
import { choiceSpelt, unquotedBoolean, unquotedNumber, UnquotedScalar } from "./bare.ts";

const MARKER = /^\$+(?:undefined|number|bigint|date|map|set|bytes|binary|dictionary|entries|secret|runtime|code)$/;

/** The only key of a marker, or of data that was escaped for looking like one. */
export function markerOf(value: unknown): string | undefined {
  if (!isMapping(value)) return undefined;
  for (const key in value) {
    return key[0] === "$" && MARKER.test(key) && Object.keys(value).length === 1 ? key : undefined;
  }
  return undefined;
}

/** Whether this stands for a `secret()` or a `runtimeOnly()`. */
export function isPlaceholderMarker(value: unknown): boolean {
  const marker = markerOf(value);
  return marker === "$secret" || marker === "$runtime";
}

export function isEscaped(marker: string): boolean {
  return marker.startsWith("$$");
}

/** The mapping with one more `$` on its key, if it looks like a marker. */
export function escaped(mapping: Mapping): Mapping {
  const key = markerOf(mapping);
  return key === undefined ? mapping : { [`$${key}`]: mapping[key] };
}

/**
 * Prepares a document, in place, to be returned as plain data. A plain object would sort keys such as `2`, `1`, so a
 * mapping with such keys becomes `{ $entries: [[key, value], ...] }`.
 */
export function toPlainData<T>(document: T): T {
  if (Array.isArray(document)) document.forEach((item, index) => document[index] = toPlainData(item));
  else if (isMapping(document)) {
    for (const key of Object.keys(document)) setKey(document, key, toPlainData(document[key]));
    if (isReordered(document)) return { $entries: Object.entries(document) } as T;
  }
  return document;
}

/** Whether a stored value is a reference, or a serializer's data. */
export function isStoredCode(value: unknown): boolean {
  return typeof value === "string" || markerOf(value) === "$code";
}

const isText = (value: unknown): boolean => typeof (value instanceof UnquotedScalar ? value.value : value) === "string";

/** How values look in files. */
export const FILE_FORMS: Forms = {
  key: "fileKey",
  isPlaceholder: isPlaceholderMarker,
  leaves: {
    text: isText,
    target: isText,
    model: isText,
    tool: isText,
    number: (value) =>
      typeof (value instanceof UnquotedScalar ? value.number : value) === "number" || markerOf(value) === "$number",
    boolean: (value) => typeof (value instanceof UnquotedScalar ? value.boolean : value) === "boolean",
    choice: (value, { values }) => values.includes(value),
    function: (value, { wrapped }) => wrapped ? isMapping(value) && "ref" in value : isStoredCode(value),
    schema: (value) => typeof value === "string" || isMapping(value),
    tools: Array.isArray,
    node: (value) => isMapping(value) && "name" in value,
    graph: isMapping,
    component: (value) => isMapping(value) && "component" in value,
    data: () => true,
    encoded: (value, { stored }) => fits(stored, value, FILE_FORMS),
  },
};

/** The same for a value that was typed loosely: a choice in any letter case, or a number or a boolean in quotes. */
export const LOOSE_FORMS: Forms = {
  ...FILE_FORMS,
  leaves: {
    ...FILE_FORMS.leaves,
    number: (value, shape) => FILE_FORMS.leaves.number(unquotedNumber(value), shape),
    boolean: (value) => typeof unquotedBoolean(value) === "boolean",
    choice: (value, { values }) => choiceSpelt(value, values) !== undefined,
    encoded: (value, { stored }) => fits(stored, value, LOOSE_FORMS),
  },
};
