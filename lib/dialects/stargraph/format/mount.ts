/** Mounts a subgraph: its file, in any format, is read and put inside the document. */
import { resolve } from "node:path";
import { pathOf, urlOf } from "../../../base/files/paths.ts";
import {
  GraphSerializationError,
  hintFor,
  type Issue,
  type IssueCode,
  type Path,
  prefixed,
} from "../../../base/issues.ts";
import { textOf } from "../../../codec/bare.ts";
import type { Included } from "../../dialect.ts";
import { entriesOf, fieldsNamedIn, type FieldWrite, KINDS } from "./kinds.ts";
import { brokenNode, type LoweredNode, type Lowering } from "./node.ts";

/** The types for which lowering declares every field that they write. */
const KNOWN_WRITES = new Set([...KINDS].flatMap(([kind, { type }]) => kind === "subgraph" ? [] : type.type));

export async function mount(node: LoweredNode, lowering: Lowering): Promise<LoweredNode> {
  const { draft, settings } = node;
  const { reader } = lowering;
  const spec = textOf(draft.spec);
  const included = await include(spec, [...draft.path, "spec"], lowering);
  if (!included?.document) return brokenNode(draft);
  const { version: _version, written_by: _writer, code: _code, ...subgraph } = included.document;
  const { state } = subgraph;
  const fields = typeof state === "object"
    ? new Map(Object.entries(state).map(([name, { type = "any" }]) => [name, type]))
    : undefined;
  const outputs = entriesOf(settings.outputs);
  const checkInner = (field: string, code: IssueCode, ...path: Path): void => {
    if (!fields || fields.has(field) || field === "messages") return;
    reader.fail(code, [`${spec} has no field ${field}`, hintFor(field, fields)], ...draft.configPath, ...path);
  };
  for (const [field] of entriesOf(settings.inputs)) checkInner(field, "unknown_key", "inputs", field);
  // Lowering declares all that the format's own kinds write. Other nodes may write any field.
  if (included.dialect !== "native" && Object.values(subgraph.nodes!).every(({ type }) => KNOWN_WRITES.has(type))) {
    for (const [outer, field] of outputs) checkInner(field, "invalid_value", "outputs", outer);
  }
  const writes = outputs.map(([outer, inner]): FieldWrite => [outer, fields?.get(inner) ?? "any"]);
  const usage = { reads: fieldsNamedIn(settings, "inputs"), writes, open: !fields && outputs.length === 0 };
  const returned = outputs.length === 0 ? [...fields ?? []] : [];
  return { ...node, settings: { ...settings, subgraph }, usage, included, returned };
}

/** A file that is mounted twice has its issues reported once. */
const reported = new WeakSet<Included>();

/** Reads the file that the `spec` at a path names, and reports its issues and warnings. */
async function include(
  spec: string | undefined,
  at: Path,
  { reader, context }: Lowering,
): Promise<Included | undefined> {
  if (!spec) return reader.fail("missing_key", "Add spec: the path of the graph's file", ...at);
  if (!/\.(ya?ml|json)$/i.test(spec)) {
    return reader.fail(
      "invalid_value",
      ["A spec is a graph's file", "Name one that ends in .yaml, .yml or .json"],
      ...at,
    );
  }
  try {
    const folder = context.base ? pathOf(new URL(".", context.base)) : "";
    const included = await context.include(urlOf(resolve(folder, pathOf(spec))));
    if (reported.has(included)) return included;
    reported.add(included);
    for (const warning of included.warnings) reader.warnings.push(warning);
    for (const issue of included.place(included.issues)) reader.issues.push(issue);
    return included;
  } catch (error) {
    if (!(error instanceof GraphSerializationError)) throw error;
    // An issue with no line is about the file as a whole, so it is shown at the line that names the file.
    const here = ({ file: _, ...issue }: Issue): Issue => prefixed(`${spec}: `, { ...issue, path: at });
    for (const issue of error.issues) reader.issues.push(issue.line === undefined ? here(issue) : issue);
    return undefined;
  }
}
