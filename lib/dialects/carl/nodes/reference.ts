/** The syntax of references, such as `$steps.2.result_data.score`. A reference is a whole string. */
import { parseIfJson } from "./python.ts";

export type Reference =
  | { readonly kind: "literal"; readonly value: unknown }
  /** Without an index, the whole history. */
  | { readonly kind: "history"; readonly index: number | undefined }
  | { readonly kind: "memory"; readonly namespace: string; readonly key: string }
  /** The path starts at the step's `record`, or at its `value`: its data, or else its text. */
  | { readonly kind: "step"; readonly number: number; readonly into: "record" | "value"; readonly path: string[] }
  | { readonly kind: "inputs" | "outer_context" | "chain_metadata"; readonly path: string[] }
  | { readonly kind: "unknown" };

export const DEFAULT_NAMESPACE = "default";

/** Where a nested chain finds what it was handed. */
export const INPUT_NAMESPACE = "input";

/** What may follow `$steps.N`. */
export const STEP_FIELDS = ["step_number", "title", "step_type", "result", "result_data", "tool_name"] as const;

export const PREFIXES: readonly string[] = [
  "$history",
  "$memory",
  "$steps",
  "$metadata",
  "$outer_context",
  "$inputs",
  "$event",
  "$ltm",
];

export function parseReference(text: string): Reference {
  if (/^(["'])[^]*\1$/.test(text)) {
    const decoded = text[0] === '"' ? parseIfJson(text) : text;
    return { kind: "literal", value: decoded === text ? text.slice(1, -1) : decoded };
  }
  if (!text.startsWith("$")) return inMetadata([text]);
  const history = /^\$history(?:\[(-?\d+)\])?$/.exec(text);
  if (history) return { kind: "history", index: history[1] === undefined ? undefined : Number(history[1]) };
  const [prefix, ...path] = text.split(".");
  if (prefix === "$inputs") return { kind: "inputs", path };
  if (prefix === "$outer_context") return { kind: "outer_context", path };
  if (path.length === 0) return { kind: "unknown" };
  switch (prefix) {
    case "$memory":
      return { kind: "memory", ...memoryPlace(path.join("."), DEFAULT_NAMESPACE) };
    case "$steps":
      return inStep(path);
    case "$metadata":
      return inMetadata(path);
    case "$event":
      return { kind: "inputs", path: ["events", path.join(".")] };
    case "$ltm":
      return { kind: "inputs", path: ["ltm", path.join(".")] };
    default:
      return { kind: "unknown" };
  }
}

/** Splits `namespace.key` at its first dot. */
export function memoryPlace(text: string, namespace: string): { namespace: string; key: string } {
  const dot = text.indexOf(".");
  return dot < 0 ? { namespace, key: text } : { namespace: text.slice(0, dot), key: text.slice(dot + 1) };
}

function inStep([number = "", ...path]: string[]): Reference {
  return /^-?\d+$/.test(number) ? { kind: "step", number: Number(number), into: "record", path } : { kind: "unknown" };
}

function inMetadata([first = "", ...path]: string[]): Reference {
  if (first === "step_results") return inStep(path);
  if (first === "chain_metadata") return { kind: first, path };
  const number = stepNumberIn(first);
  return number === undefined
    ? { kind: "inputs", path: [first, ...path] }
    : { kind: "step", number, into: "value", path };
}

/** The name of a step's node. */
export function stepName(number: number | string): string {
  return `step_${number}`;
}

export function stepNumberIn(name: string): number | undefined {
  return /^step_(0|-?[1-9]\d{0,14})$/.test(name) ? Number(name.slice("step_".length)) : undefined;
}

/** Each step's number. A node with another name than `step_N` is numbered after the highest. */
export function stepNumbers(names: Iterable<string>): Map<string, number> {
  const numbers = new Map<string, number | undefined>();
  let highest = 0;
  for (const name of names) {
    const number = stepNumberIn(name);
    numbers.set(name, number);
    highest = Math.max(highest, number ?? 0);
  }
  for (const [name, number] of numbers) if (number === undefined) numbers.set(name, ++highest);
  return numbers as Map<string, number>;
}

export const TYPE_PREFIX = "chain.";
