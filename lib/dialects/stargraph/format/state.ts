/** Gives the lowered graph its state: the declared fields, and those that its nodes write. */
import { hintFor, type Path, spellingHint } from "../../../base/issues.ts";
import { isMapping, type Mapping, setKey } from "../../../base/mapping.ts";
import { escaped } from "../../../codec/markers.ts";
import type { Reader } from "../../../codec/reader.ts";
import { emptyValue, type FieldType } from "../../../graph/state.ts";
import { PYTHON_TYPES } from "../nodes/signature.ts";
import { checkFieldName } from "./common.ts";
import type { Draft, DraftField } from "./draft.ts";
import type { Written } from "./kinds.ts";
import type { MountedNode } from "./mount.ts";

/** Fields that a node writes need no declaration. Declaring them here lets a loop's first pass read them as empty. */
export function stateOf({ fields, rules }: Draft, nodes: readonly MountedNode[], reader: Reader): Mapping {
  const types = new Map<string, FieldType>();
  for (const [name, { type }] of fields) types.set(name, type);
  const write = (name: string, written: Written, by: string): void => {
    const declared = fields.get(name);
    const type = written === "verdict" ? "string" : written === "nullable" ? "any" : written;
    if (!declared) types.set(name, (types.get(name) ?? type) === type ? type : "any");
    else if (written === "nullable") types.set(name, "any");
    else if (!suits(declared.type, written)) {
      const wanted = [...PYTHON_TYPES].find(([, other]) => other === type)![0];
      reader.fail(
        "invalid_value",
        [`The node ${by} writes ${name} as ${wanted}`, "Give it that type"],
        ...declared.path,
      );
    }
  };
  for (const { draft, usage } of nodes) {
    for (const [name, written] of usage.writes) {
      if (draft.config.out === name && !types.has(name)) checkFieldName(reader, name, [...draft.configPath, "out"]);
      write(name, written, draft.name);
    }
  }
  if (types.has("messages") && !/^(list|any)$/.test(types.get("messages")!)) {
    const writer = nodes.find(({ usage }) => usage.writes.some(([name]) => name === "messages"));
    const path = fields.get("messages")?.path ?? writer!.draft.path;
    reader.fail(
      "invalid_value",
      ["The field messages is the conversation, which is a list", "Use another name"],
      ...path,
    );
  }
  if (nodes.some(({ offers }) => offers)) {
    const read = new Set(nodes.flatMap(({ usage }) => usage.reads.map(([name]) => name)));
    for (const { when } of rules) for (const name in when) read.add(name);
    for (const [name, written] of nodes.flatMap(({ offers }) => offers ?? [])) {
      if (read.has(name) && !types.has(name)) write(name, written, "");
    }
  }
  checkReads(rules, nodes, { known: types, reader });
  const state: Mapping = {};
  for (const [name, type] of types) setKey(state, name, nativeField(type, fields.get(name)));
  return escaped(state);
}

/** Text holds anything, as JSON if need be. */
function suits(declared: FieldType, written: Written): boolean {
  if (declared === written || declared === "string" || declared === "any" || written === "any") return true;
  return written === "verdict"
    ? declared !== "list" && declared !== "map"
    : written === "integer" && declared === "number";
}

function nativeField(type: FieldType, declared: DraftField | undefined): Mapping {
  const field: Mapping = type === "any" ? {} : { type };
  const start = declared?.default ?? (declared && declared.type !== type ? emptyValue(declared.type) : undefined);
  if (start !== undefined) field.default = start;
  if (declared?.description) field.description = declared.description;
  return field;
}

/** With a `state_class`, reads are checked once the caller has given it. */
export function checkAgainstClass(
  declared: unknown,
  { rules }: Draft,
  nodes: readonly MountedNode[],
  reader: Reader,
): void {
  if (!isMapping(declared)) return;
  const written = nodes.flatMap(({ usage }) => usage.writes.map(([name]) => name));
  checkReads(rules, nodes, { known: new Set([...Object.keys(declared), ...written]), reader });
}

function checkReads(
  rules: Draft["rules"],
  nodes: readonly MountedNode[],
  { known, reader }: { known: ReadonlyMap<string, unknown> | ReadonlySet<string>; reader: Reader },
): void {
  const open = nodes.some(({ usage }) => usage.open);
  const isKnown = (field: string): boolean => known.has(field) || field === "messages";
  const report = (field: string, path: Path): void => {
    const problem = `Nothing declares or writes the field ${field}`;
    if (/^\{.+\}$/.test(field)) return reader.fail("invalid_value", "Name the field without braces", ...path);
    if (!open) return reader.fail("missing_value", [problem, "Add it to the state", hintFor(field, known)], ...path);
    // The user's code may write it, so only a likely slip is worth a word.
    const typo = spellingHint(field, known.keys());
    if (typo.hint) reader.warn([`The field ${field} is not declared`, typo], ...path);
  };
  for (const { draft, usage: { reads } } of nodes) {
    let reported: Set<string> | undefined;
    for (const [field, setting] of reads) {
      if (isKnown(field) || reported?.has(field)) continue;
      (reported ??= new Set()).add(field);
      report(field, [...draft.configPath, ...setting]);
    }
  }
  for (const { when, path } of rules) {
    // A value route's verdict has been checked, with a message of its own.
    if (path[0] === "rules") { for (const field in when) if (!isKnown(field)) report(field, [...path, "when", field]); }
  }
}
