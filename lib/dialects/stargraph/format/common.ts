/** The parts that authoring YAML and IR spell alike: names, targets and the `lm` block. */
import { z } from "zod";
import { hintFor, type Path, type Reason } from "../../../base/issues.ts";
import { isMapping, type Mapping } from "../../../base/mapping.ts";
import { textOf } from "../../../codec/bare.ts";
import type { Reader } from "../../../codec/reader.ts";
import { fieldsOf } from "../../../settings/shape.ts";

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

/** Whether a key with this value says nothing. */
export function isBlank(value: unknown): boolean {
  if (value === undefined || value === null || value === "") return true;
  return Array.isArray(value) ? value.length === 0 : isMapping(value) && Object.keys(value).length === 0;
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
  if (isBlank(node.kind)) return reader.fail("missing_key", "Add kind: what the node does, such as reason", ...path);
  return textOf(node.kind) ?? reader.expected("the name of a kind", node.kind, [...path, "kind"]);
}

/** The model's name, which is all of the block that is used. */
export function modelOf(reader: Reader, lm: unknown): unknown {
  if (lm === undefined || lm === null) return undefined;
  if (!isMapping(lm)) return reader.expected("a mapping such as {model: NAME}", lm, ["lm"]);
  const { model, ...rest } = reader.below(["lm"], () => reader.settings(LM, lm, {}));
  for (const key of Object.keys(rest)) {
    if (rest[key] !== undefined) reader.warn(hostIgnored(key), "lm", key);
  }
  return model;
}
