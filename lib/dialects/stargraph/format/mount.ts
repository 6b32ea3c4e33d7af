/** Mounts a subgraph: its file, in any format, is read and put inside the document. */
import { posix, resolve } from "node:path";
import { pathOf, urlOf } from "../../../base/files/paths.ts";
import {
  GraphSerializationError,
  hintFor,
  type Issue,
  type IssueCode,
  type Path,
  prefixed,
} from "../../../base/issues.ts";
import type { Mapping } from "../../../base/mapping.ts";
import { textOf } from "../../../codec/bare.ts";
import { type GraphDocument, type Need, valueAtPath } from "../../../codec/document.ts";
import type { FieldType } from "../../../graph/state.ts";
import type { Included, LoweringContext } from "../../dialect.ts";
import { entriesOf, fieldsNamedIn, KINDS, type Write } from "./kinds.ts";
import { type LoweredNode, standIn, type Surroundings } from "./node.ts";

export interface MountedNode extends LoweredNode {
  readonly included?: Included;
  /** The inner fields that come back under their own names, where the outer graph has them. */
  readonly offers?: readonly Write[];
}

/** The types whose every write lowering declares. */
const KNOWN_WRITES = new Set([...KINDS].flatMap(([kind, { type }]) => kind === "subgraph" ? [] : type.type));

export async function mount(node: LoweredNode, around: Surroundings): Promise<MountedNode> {
  const { draft, settings } = node;
  const { reader, context } = around;
  const at = [...draft.path, "spec"];
  const spec = textOf(draft.spec);
  if (!spec) {
    reader.fail("missing_key", "Add spec: the path of the graph's file", ...at);
    return standIn(draft);
  }
  if (!/\.(ya?ml|json)$/i.test(spec)) {
    reader.fail("invalid_value", ["A spec is a graph's file", "Name one that ends in .yaml, .yml or .json"], ...at);
    return standIn(draft);
  }
  const { base } = context;
  let included: Included;
  let file: URL;
  try {
    file = urlOf(resolve(base ? pathOf(new URL(".", base)) : "", pathOf(spec)));
    included = await context.include(file);
  } catch (error) {
    if (!(error instanceof GraphSerializationError)) throw error;
    // What has no line is about the file as a whole, and belongs to the line that names it.
    const here = ({ file: _, ...issue }: Issue): Issue => prefixed(`${spec}: `, { ...issue, path: at });
    for (const issue of error.issues) reader.issues.push(issue.line === undefined ? here(issue) : issue);
    return standIn(draft);
  }
  for (const warning of included.warnings) reader.warnings.push(warning);
  for (const issue of included.place(included.issues)) reader.issues.push(issue);
  if (included.issues.length > 0) return standIn(draft);

  for (const need of included.needs) rebase(need, included.document, { file, context });

  const { version: _version, written_by: _writer, code: _code, ...subgraph } = included.document;
  const fields = innerFields(subgraph.state);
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
  const writes = outputs.map(([outer, inner]): Write => [outer, fields?.get(inner) ?? "any"]);
  return {
    draft,
    settings: { ...settings, subgraph },
    type: node.type,
    usage: { reads: fieldsNamedIn(settings, "inputs"), writes, open: !fields && outputs.length === 0 },
    included,
    offers: outputs.length === 0 ? [...fields ?? []] : [],
  };
}

/** The types of a native document's fields, if it declares them in place. */
function innerFields(state: GraphDocument["state"]): Map<string, FieldType> | undefined {
  if (typeof state !== "object") return undefined;
  return new Map(Object.entries(state).map(([name, field]) => [name, field.type ?? "any"]));
}

/** Makes a reference that starts at the inner file's folder start at the outer one's. */
function rebase(
  { kind, name, path }: Need,
  document: Mapping,
  { file, context }: { file: URL; context: LoweringContext },
): void {
  if (kind !== "reference" || !/^\.\.?\//.test(name)) return;
  const colon = name.lastIndexOf(":");
  const specifier = name.slice(0, colon);
  if (context.modules && Object.hasOwn(context.modules, specifier)) return;
  const folder = new URL(".", context.base);
  const relative = posix.relative(folder.pathname, new URL(specifier, file).pathname);
  const inDocument = path[0] === "graph" ? path.slice(1) : path;
  const holder = valueAtPath(document, inDocument.slice(0, -1)) as Mapping | undefined;
  const key = inDocument.at(-1)!;
  if (holder?.[key] === name) holder[key] = (relative.startsWith("../") ? "" : "./") + relative + name.slice(colon);
}
