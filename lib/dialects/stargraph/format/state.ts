/** Gives the lowered graph its state: the declared fields, and those that its nodes write. */
import { hintFor, type Path, spellingHint } from "../../../base/issues.ts";
import { isMapping, type Mapping, mappingOf } from "../../../base/mapping.ts";
import { textOf } from "../../../codec/bare.ts";
import { escaped } from "../../../codec/markers.ts";
import type { Reader } from "../../../codec/reader.ts";
import { emptyValue, type FieldType } from "../../../graph/state.ts";
import { PYTHON_TYPES } from "../nodes/signature.ts";
import { checkFieldName, type Draft, type DraftField } from "./draft.ts";
import type { Written } from "./kinds.ts";
import type { LoweredNode, Lowering } from "./node.ts";

/**
 * The native `state`: a reference, or the fields. Authors need not declare a field that a node writes. It is declared
 * here, so that a loop's first pass can read it as empty.
 */
export function stateOf(draft: Draft, nodes: readonly LoweredNode[], { reader, context }: Lowering): Mapping | string {
  const { fields, rules, stateClass } = draft;
  if (stateClass !== undefined) {
    // Reads can be checked only once the caller has given the class.
    const declared = context.states?.get(stateClass);
    const written = nodes.flatMap(({ usage }) => usage.writes.map(([name]) => name));
    if (isMapping(declared)) checkReads(rules, nodes, new Set([...Object.keys(declared), ...written]), reader);
    return stateClass;
  }
  const types = new Map([...fields].map(([name, { type }]) => [name, type]));
  const write = (name: string, written: Written, by: string): void => {
    const declared = fields.get(name);
    const type = written === "verdict" ? "string" : written === "nullable" ? "any" : written;
    if (!declared) types.set(name, (types.get(name) ?? type) === type ? type : "any");
    else if (written === "nullable") types.set(name, "any");
    else if (!accepts(declared.type, written)) {
      const wanted = [...PYTHON_TYPES].find(([, other]) => other === type)![0];
      const problem = `The node ${by} writes ${name} as ${wanted}`;
      reader.fail("invalid_value", [problem, "Give it that type"], ...declared.path);
    }
  };
  for (const { draft, usage } of nodes) {
    for (const [name, written] of usage.writes) {
      if (textOf(draft.config.out) === name && !types.has(name)) {
        checkFieldName(reader, name, [...draft.configPath, "out"]);
      }
      write(name, written, draft.name);
    }
  }
  if (types.has("messages") && !/^(list|any)$/.test(types.get("messages")!)) {
    const writer = nodes.find(({ usage }) => usage.writes.some(([name]) => name === "messages"));
    const path = fields.get("messages")?.path ?? writer!.draft.path;
    const problem = "The field messages is the conversation, which is a list";
    reader.fail("invalid_value", [problem, "Use another name"], ...path);
  }
  // A subgraph's field is declared here only if something reads it.
  if (nodes.some(({ returned }) => returned)) {
    const read = new Set(nodes.flatMap(({ usage }) => usage.reads.map(([name]) => name)));
    for (const { when } of rules) for (const name in when) read.add(name);
    for (const [name, written] of nodes.flatMap(({ returned }) => returned ?? [])) {
      if (read.has(name) && !types.has(name)) write(name, written, "");
    }
  }
  checkReads(rules, nodes, new Set(types.keys()), reader);
  return escaped(mappingOf([...types.keys()], (name) => nativeField(types.get(name)!, fields.get(name))));
}

/** Whether a declared field can take what is written to it. Text takes anything, as JSON if need be. */
function accepts(declared: FieldType, written: Written): boolean {
  if (declared === written || declared === "string" || declared === "any" || written === "any") return true;
  return written === "verdict"
    ? declared !== "list" && declared !== "map"
    : written === "integer" && declared === "number";
}

/** A field that was widened to `any` still starts with the empty value of its declared type. */
function nativeField(type: FieldType, declared: DraftField | undefined): Mapping {
  const start = declared?.default ?? (declared && declared.type !== type ? emptyValue(declared.type) : undefined);
  return { type, ...start !== undefined && { default: start }, description: declared?.description };
}

function checkReads(rules: Draft["rules"], nodes: readonly LoweredNode[], known: Set<string>, reader: Reader): void {
  const open = nodes.some(({ usage }) => usage.open);
  const isKnown = (field: string): boolean => known.has(field) || field === "messages";
  const report = (field: string, path: Path): void => {
    const problem = `Nothing declares or writes the field ${field}`;
    if (/^\{.+\}$/.test(field)) return reader.fail("invalid_value", "Name the field without braces", ...path);
    if (!open) return reader.fail("missing_value", [problem, "Add it to the state", hintFor(field, known)], ...path);
    // The user's code may write it, so only a likely misspelling gets a warning.
    const typo = spellingHint(field, known.keys());
    if (typo.hint) reader.warn([`The field ${field} is not declared`, typo], ...path);
  };
  for (const { draft, usage: { reads } } of nodes) {
    const reported = new Set<string>();
    for (const [field, setting] of reads) {
      if (!isKnown(field) && !reported.has(field)) report(field, [...draft.configPath, ...setting]);
      reported.add(field);
    }
  }
  for (const { when, path } of rules) {
    // Only IR's rules name fields. The verdict that authoring routes test was checked when they were read.
    if (path[0] === "rules") { for (const field in when) if (!isKnown(field)) report(field, [...path, "when", field]); }
  }
}
