/** Reads a DSPy signature such as `question, context -> answer, sure: bool`. */
import type { ReasonParts } from "../../../base/issues.ts";
import type { FieldType } from "../../../graph/state.ts";
import type { Output } from "./predict.ts";

export interface Signature {
  readonly inputs: readonly string[];
  readonly outputs: ReadonlyMap<string, Output>;
}

/** The field type behind each of Python's names for one. */
export const PYTHON_TYPES: ReadonlyMap<string, FieldType> = new Map([
  ["str", "string"],
  ["int", "integer"],
  ["float", "number"],
  ["bool", "boolean"],
  ["list", "list"],
  ["dict", "map"],
]);

const TYPE_CHOICES = `Use ${[...PYTHON_TYPES.keys()].join(", ")}, list[str] or Literal["a"]`;
const QUOTED = /"([^"]*)"|'([^']*)'/g;
const FIELD = /^([\p{L}_][\p{L}\p{N}\p{M}_]*)\s*(?::\s*(\S.*))?$/su;

export function parseSignature(text: string): { value: Signature; problem?: undefined } | { problem: ReasonParts } {
  const sides = split(text, "->").map((side) => split(side, ",").map((field) => FIELD.exec(field.trim())));
  if (sides.length !== 2 || sides.flat().includes(null)) {
    return { problem: ["Expected inputs and outputs by name, such as question, context -> answer, sure: bool"] };
  }
  const [inputs, outputs] = sides as [RegExpExecArray[], RegExpExecArray[]];
  const types = new Map<string, Output>();
  for (const [, name, type = "str"] of [...inputs, ...outputs]) {
    if (types.has(name!)) return { problem: [`The signature names ${name} twice`, "Rename one"] };
    const output = outputOf(type);
    if (!output) return { problem: [`Unknown type ${type}`, TYPE_CHOICES] };
    types.set(name!, output);
  }
  for (const [, name] of inputs) types.delete(name!);
  return { value: { inputs: inputs.map(([, name]) => name!), outputs: types } };
}

/** What a Python type asks of the model. */
export function outputOf(pythonType: string): Output | undefined {
  const [, outer = "", inner] = /^(\w+)(?:\[(.*)\])?$/s.exec(pythonType) ?? [];
  const type = PYTHON_TYPES.get(outer.toLowerCase());
  if (inner === undefined || type === "map") return type && { type };
  const items = PYTHON_TYPES.get(inner.trim().toLowerCase());
  if (type === "list") return items && { type, items };
  const labels = [...inner.matchAll(QUOTED)].map(([, double, single]) => double ?? single!);
  return outer.toLowerCase() === "literal" && labels.length === split(inner, ",").length
    ? { type: "string", labels }
    : undefined;
}

/** Splits outside brackets and quotes. */
function split(text: string, separator: string): string[] {
  const pieces = [""];
  let depth = 0;
  for (const [token] of text.matchAll(/"[^"]*"|'[^']*'|->|./gs)) {
    depth += Number(token === "[") - Number(token === "]");
    if (token === separator && depth === 0) pieces.push("");
    else pieces[pieces.length - 1] += token;
  }
  return pieces;
}
