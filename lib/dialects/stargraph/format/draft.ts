/**
 * The draft that authoring YAML and IR are both read into, and the parts that they spell alike. Each part of a draft
 * keeps its path in the author's file.
 *
 * @module
 */
import { z } from "zod";
import { hintFor, type Path, type Reason } from "../../../base/issues.ts";
import { isEmpty, isMapping, type Mapping, snakeCase } from "../../../base/mapping.ts";
import { inAnyCase } from "../../../base/words.ts";
import { textOf } from "../../../codec/bare.ts";
import type { Reader } from "../../../codec/reader.ts";
import type { FieldType } from "../../../graph/state.ts";
import { fieldsOf } from "../../../settings/shape.ts";
import { KINDS } from "./kinds.ts";

export interface DraftField {
  readonly type: FieldType;
  readonly default?: unknown;
  readonly description?: unknown;
  /** Whether routes may test it. */
  readonly routed: boolean;
  readonly path: Path;
}

export interface DraftNode {
  readonly name: string;
  /** Absent when the node is malformed, which has been reported. */
  readonly kind: string | undefined;
  readonly config: Mapping;
  /** The file of a subgraph. */
  readonly spec?: unknown;
  readonly path: Path;
  readonly configPath: Path;
}

export interface Rule {
  readonly id: string;
  /** Absent for a rule that applies after every node. */
  readonly node: string | undefined;
  /** The words that state fields must spell, or nothing for a rule that always applies. */
  readonly when: Readonly<Record<string, string>> | undefined;
  /** Absent for a halt. */
  readonly target: string | undefined;
  readonly reason: string;
  readonly path: Path;
}

export interface Draft {
  readonly name: string;
  readonly model: unknown;
  readonly fields: ReadonlyMap<string, DraftField>;
  /** A reference to state fields in code, which stands in for `fields`. */
  readonly stateClass?: string | undefined;
  /** By name, in the order written. */
  readonly nodes: ReadonlyMap<string, DraftNode>;
  /** In the order written. */
  readonly rules: readonly Rule[];
  /** Whether a halt is tried before every goto, as in IR. Otherwise a rule with a condition is tried first. */
  readonly haltsFirst: boolean;
}

export const NAME = /^[a-z0-9][a-z0-9_.-]*$/;
/** What people write for the end of a run. */
export const MEANS_DONE = /^_*(done|end|stop|halt|exit|finish)_*$/i;
const IDENTIFIER = /^[\p{L}_][\p{L}\p{N}\p{M}_]*$/u;

export const LM = fieldsOf({
  provider: z.enum(["sglang"]).optional(),
  model: z.string().min(1, "Name the model"),
  host: z.string().optional(),
  port: z.int().min(1).max(65535).optional(),
  args: z.array(z.string()).optional(),
  startupTimeoutS: z.number().positive().optional(),
});

/** The warning for a key that would choose the model's server. */
export function hostIgnored(key: string): Reason {
  return [`${key} has no effect, since a file never starts a server or picks a host`, "Give the model when you run it"];
}

/** A value that must be a mapping, or be left empty. Anything else is reported, and read as empty. */
export function mappingAt(reader: Reader, value: unknown, wanted: string, ...path: Path): Mapping {
  if (!isMapping(value) && !isEmpty(value)) reader.expected(wanted, value, ...path);
  return isMapping(value) ? value : {};
}

/** A value that must be a scalar, as it was typed. Anything else is reported. */
export function textAt(reader: Reader, value: unknown, wanted: string, ...path: Path): string | undefined {
  return textOf(value) ?? reader.expected(wanted, value, ...path);
}

/** The field type that a Python type stands for. A wrong one is reported, and read as `any`. */
export function typeAt(reader: Reader, value: unknown, types: ReadonlyMap<string, FieldType>, path: Path): FieldType {
  const name = textAt(reader, value, "a type such as str", ...path);
  if (name === undefined) return "any";
  if (types.has(name.toLowerCase())) return types.get(name.toLowerCase())!;
  return reader.fail("invalid_value", [`Unknown type ${name}`, hintFor(name, types)], ...path) ?? "any";
}

export function checkKeys(reader: Reader, source: Mapping, keys: readonly string[], ...path: Path): void {
  for (const key in source) {
    if (!keys.includes(key)) reader.fail("unknown_key", [`Unknown key ${key}`, hintFor(key, keys)], ...path, key);
  }
}

export function checkName(reader: Reader, name: string, path: Path): void {
  if (NAME.test(name)) return;
  const tidy = name.toLowerCase().replace(/[^a-z0-9_.-]+/g, "-").replace(/^[_.-]+/, "");
  const rule = "Use lower-case letters, digits, _ . and -, and start with a letter or digit";
  reader.fail("invalid_value", [`"${name}" cannot be a name`, `${rule}${tidy && `, as in ${tidy}`}`], ...path);
}

export function checkFieldName(reader: Reader, name: string, path: Path): void {
  if (IDENTIFIER.test(name)) return;
  const reason: Reason = [`"${name}" cannot name a field`, "Use letters, digits and _, and do not start with a digit"];
  reader.fail("invalid_value", reason, ...path);
}

/** The node's kind, or `undefined` after reporting that it has none. */
export function kindOf(reader: Reader, node: Mapping, path: Path): string | undefined {
  if (isEmpty(node.kind)) return reader.fail("missing_key", "Add kind: what the node does, such as reason", ...path);
  const kind = textAt(reader, node.kind, "the name of a kind", ...path, "kind");
  const { nodeTypes } = reader.options;
  if (kind === undefined || KINDS.has(kind) || nodeTypes.has(kind) || kind.includes(":")) return kind;
  return inAnyCase(kind, KINDS.keys()) ?? inAnyCase(kind, nodeTypes.keys()) ?? kind;
}

/** The model that an `lm` block names. Its other keys get a warning. */
export function modelOf(reader: Reader, lm: unknown): unknown {
  if (lm === undefined || lm === null) return undefined;
  if (!isMapping(lm)) return reader.expected("a mapping such as {model: NAME}", lm, "lm");
  const { model, ...others } = reader.below(["lm"], () => reader.settings(LM, lm));
  for (const key of Object.keys(others).map(snakeCase)) reader.warn(hostIgnored(key), "lm", key);
  return model ? lm.model : undefined;
}
