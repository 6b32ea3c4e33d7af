/** Reading documents, graphs, nodes and components: what each has beside the settings that the reader walks. */
import { issueOf } from "../base/issues.ts";
import { isMapping, type Mapping, mappingOf, ownValue } from "../base/mapping.ts";
import { HiddenEdges } from "../graph/edge.ts";
import { foldFlagShorthands, hasFlagShorthands } from "../graph/flags.ts";
import { GRAPH_FIELDS, NAMED_BY_KEY } from "../graph/graph_settings.ts";
import { BASE_FIELDS, checkRules, defaultFlags, nameProblem, type NodeTypeInfo } from "../graph/node.ts";
import { checkParts, checkStateFields } from "../graph/rules.ts";
import type { ShapeOf } from "../settings/shape.ts";
import { reorder, type Scope } from "../settings/walker.ts";
import { Bare, textOf, typedState } from "./bare.ts";
import { formOf } from "./declarations.ts";
import {
  type CodeSection,
  COMPONENT_KEYS,
  type ComponentDocument,
  GRAPH_KEYS,
  type GraphDocument,
  type Need,
  NODE_KEYS,
  type NodeDocument,
  REF_TYPE,
} from "./document.ts";
import { isEscaped, isPlaceholderMarker, markerOf } from "./markers.ts";
import type { Reader } from "./reader.ts";
import { splitReference } from "./references.ts";
import { decodeValue, mappingFromEntries } from "./value_decoder.ts";
import { isPlainNumber } from "./value_encoder.ts";
import { header, nativeVersion } from "./version.ts";

/** Reads a whole native document of any version, at the top level or under `graph`. */
export function readDocument(reader: Reader, source: Mapping): GraphDocument {
  const inner = isMapping(source.graph) ? source.graph : undefined;
  const graph = inner ?? source;
  const at = inner ? ["graph"] : [];
  const version = Math.max(nativeVersion(source, reader), reader.below(at, () => nativeVersion(inner ?? {}, reader)));
  for (const key of inner ? Object.keys(source) : []) {
    if (key !== "graph" && !GRAPH_KEYS.has(key)) {
      reader.fail("unknown_key", `Move ${key} under graph, or remove it`, key);
    }
  }
  reader.migrations = reader.options.migrations?.filter((migration) => version <= migration.version) ?? [];
  const document = reader.below(at, () => readGraph(reader, graph, header()));
  const code = reader.below("code" in source ? [] : at, () => readSection(reader, source.code ?? graph.code, "code"));
  return code ? Object.assign(document, { code }) : document;
}

/** Reads a document that a dialect has checked and put in canonical form, all but its nodes. */
export function readLowered(reader: Reader, document: GraphDocument, names: Scope): GraphDocument {
  const nodes = document.nodes!;
  reader.path.push("nodes");
  // In place, since each pass over the keys of a large mapping costs a sort.
  reader.within(names, () => {
    for (const name of names.keys()) {
      const node = nodes[name];
      const read = reader.at(name, NAMED_BY_KEY, node) as NodeDocument;
      if (read !== node) nodes[name] = read;
    }
  });
  reader.path.pop();
  if (typeof document.state === "string") readReference(reader, "state", document.state, "state");
  readSection(reader, document.code, "code");
  return document;
}

/** Reads the serializer's section, after the rest of the document. */
export function readSection(reader: Reader, section: unknown, key: string): CodeSection | undefined {
  if (section === undefined) {
    const orphan = reader.needs.find((need) => need.kind === "code");
    const problem = "This is a serializer's data, but the file's code section is missing";
    if (orphan) reader.issues.push(issueOf("missing_key", orphan.path, [problem, "Restore it"]));
    return undefined;
  }
  const code = reader.below([key], () => reader.data(section));
  const { serializer, modules = [], shared: _, ...rest } = isMapping(code) ? code : {} as Mapping;
  const names = Array.isArray(modules) ? modules : [null];
  if (
    typeof serializer !== "string" || names.some((name) => typeof name !== "string") || Object.keys(rest).length > 0
  ) {
    reader.fail("invalid_value", "Expected serializer, modules and shared, as saving writes them", key);
  } else {
    reader.need("serializer", serializer, key, "serializer");
    names.forEach((name, index) => reader.need("module", name, key, "modules", index));
  }
  return code as CodeSection;
}

function readReference(reader: Reader, key: string, value: unknown, wanted: NonNullable<Need["wanted"]>): unknown {
  return reader.below([key], () => reader.code(value, wanted));
}

export function readNestedGraph(reader: Reader, source: Mapping): GraphDocument {
  nativeVersion(source, reader);
  if ("code" in source) {
    reader.fail("unknown_key", ["A file has one code section", "Save the whole graph from code"], "code");
  }
  return readGraph(reader, source, {});
}

function readGraph(reader: Reader, source: Mapping, into: GraphDocument): GraphDocument {
  for (const migration of reader.migrations) migration.checkGraph(source, reader.holder, reader);
  const [nodes, names] = nodesByName(reader, source.nodes);
  const marker = names.size === 1 ? markerOf(nodes as Mapping) : undefined;
  if (marker && isEscaped(marker)) names.add(marker.slice(1));
  const isReferred = typeof source.state === "string";
  const state = isReferred ? {} : reader.options.untyped ? typedState(source.state) : source.state;
  let graph: GraphDocument = reader.within(
    names,
    () => reader.settings(GRAPH_FIELDS, { ...source, nodes, state }, into, GRAPH_KEYS),
  );
  if (isReferred) {
    graph = reorder({ ...graph, state: readReference(reader, "state", source.state, "state") }, GRAPH_FIELDS.byFileKey);
  }
  if (isMapping(graph.state)) checkStateFields(decodedState(reader, graph.state), reader);
  checkParts(graph, reader);
  // The builder refuses a hidden edge, but files from other writers may hold one.
  const hidden = new HiddenEdges();
  for (const [index, edge] of reader.issues.length === 0 ? graph.edges?.entries() ?? [] : []) {
    const reason = hidden.addUnranked(edge);
    if (reason) reader.warnAs("shadowed", reason, "edges", index);
  }
  return graph;
}

function decodedState(reader: Reader, state: Mapping): Mapping {
  return mappingOf(Object.keys(state), (name) => {
    const field = state[name];
    if (!isMapping(field) || markerOf(field)) return {};
    return { ...field, default: decodeValue(field.default, reader) };
  });
}

/** A node's own `name` beats its key. */
function nodesByName(reader: Reader, source: unknown): [nodes: unknown, names: Set<string>] {
  const isEntries = isMapping(source) && "$entries" in source && markerOf(source) !== undefined;
  const nodes = isEntries ? mappingFromEntries(source.$entries) : source;
  if (!isMapping(nodes)) return [source, new Set()];
  const keys = Object.keys(nodes);
  const nameAt = (key: string): string => textOf((nodes[key] as Mapping | null)?.name) ?? key;
  if (keys.every((key) => nameAt(key) === key)) return [nodes, new Set(keys)];
  const seen = new Set<string>();
  for (const key of keys) {
    if (seen.has(nameAt(key))) {
      reader.fail("duplicate", [`Another node is named ${nameAt(key)}`, "Rename one"], "nodes", key);
    }
    seen.add(nameAt(key));
  }
  return [mappingOf(keys.map(nameAt), (_, index) => nodes[keys[index]!]), seen];
}

/** `key` is the node's name when it stands in a graph's `nodes`. */
export function readNode(reader: Reader, source: Mapping, key?: string): NodeDocument | undefined {
  reader.count();
  const name = key ?? textOf(source.name);
  const problem = nameProblem(name);
  if (problem) reader.fail(name === undefined ? "missing_key" : "invalid_value", problem);
  let typeName = textOf(source.type ?? reader.options.defaultType);
  if (typeName === undefined) return reader.fail("invalid_value", "Expected the name of a node type", "type");
  for (const { renamedTypes } of reader.migrations) typeName = ownValue(renamedTypes, typeName) ?? typeName;
  const into = (key === undefined ? { name, type: typeName } : { type: typeName }) as NodeDocument;
  if (typeName === REF_TYPE) return readReferredNode(reader, source, into);
  const type = reader.options.nodeTypes.get(typeName);
  const isReferred = type ? formOf(type) !== undefined : splitReference(typeName) !== undefined;
  if (isReferred) readReference(reader, "type", typeName, "node_type");
  // Where a document was written without the code, a type's own settings stand under `config`.
  if (isReferred && type && !type.fields.byKey.has("config") && isMapping(source.config)) {
    const { config, ...rest } = source;
    return readNodeSettings(reader, type, { ...rest, ...config }, into);
  }
  if (type) {
    return readNodeSettings(reader, type, source, key !== undefined && opensAs(typeName, source) ? undefined : into);
  }
  if (!isReferred) reader.need("node_type", typeName, "type");
  reader.settings(BASE_FIELDS, source, {}, new Set(Object.keys(source)));
  return verbatim(reader, source, into, NODE_KEYS);
}

/** Whether a graph's node starts with this type, and has no name of its own. It can then be kept as it is. */
function opensAs(typeName: string, source: Mapping): boolean {
  for (const key in source) return key === "type" && source.type === typeName && !("name" in source);
  return false;
}

function readNodeSettings(
  reader: Reader,
  type: NodeTypeInfo,
  source: Mapping,
  into: Mapping | undefined,
): NodeDocument {
  const { issues: { length: issues }, needs: { length: needs }, holder } = reader;
  reader.holder = type;
  let node = reader.settings(type.fields, source, into, NODE_KEYS) as NodeDocument;
  reader.holder = holder;
  if (reader.issues.length > issues) return node;
  if (hasFlagShorthands(node)) node = withoutFlagShorthands(reader, type, node);
  if (!type.check) return node;
  const [given, isWhole] = reader.sketch(node, needs, (linker) => linker.nodeSettings(type, node));
  // Linking will report a value that is wrong.
  if (isWhole) checkRules(type, given, reader);
  return node;
}

/** Only the flags are read again, so that what the other settings need is not listed twice. */
function withoutFlagShorthands(reader: Reader, { fields }: NodeTypeInfo, node: NodeDocument): NodeDocument {
  const { flags, ...rest } = foldFlagShorthands(node, defaultFlags(fields));
  const field = fields.byKey.get("flags")!;
  const sorted = reader.at("flags", field.shape, flags);
  return reorder(reader.isDefault(field, sorted) ? rest : { ...rest, flags: sorted }, fields.byFileKey) as NodeDocument;
}

function readReferredNode(reader: Reader, source: Mapping, into: NodeDocument): NodeDocument {
  for (const key of Object.keys(source)) {
    if (key === "ref" || NODE_KEYS.has(key)) continue;
    reader.fail("unknown_key", ["A ref node takes its settings from the code", `Set ${key} there`], key);
  }
  return { ...into, ref: readReference(reader, "ref", source.ref, "node") };
}

export function readComponent(
  reader: Reader,
  source: Mapping,
  shape?: ShapeOf<"component">,
): ComponentDocument | undefined {
  reader.count();
  const component = textOf(source.component);
  if (component === undefined) return reader.fail("missing_key", "Add component: the name of the component's type");
  const type = reader.options.components.get(component);
  if (type && shape) reader.role(shape, type.role);
  if (type) return reader.settings(type.fields, source, { component }, COMPONENT_KEYS) as ComponentDocument;
  reader.need("component", component, "component");
  return verbatim(reader, source, { component }, COMPONENT_KEYS);
}

/** Without its declaration, a type's settings can only be kept as they stand. */
function verbatim<T extends Mapping>(reader: Reader, source: Mapping, into: T, skipped: ReadonlySet<string>): T {
  const keys = [...Object.keys(into), ...Object.keys(source).filter((key) => !skipped.has(key))];
  return mappingOf(
    keys,
    (key) => skipped.has(key) ? into[key] : reader.below([key], () => plain(reader, source[key])),
  ) as T;
}

function plain(reader: Reader, value: unknown): unknown {
  if (value instanceof Bare) {
    const isJson = typeof value.value === "boolean" || (typeof value.value === "number" && isPlainNumber(value.value));
    return isJson ? value.value : value.text;
  }
  reader.count();
  const hasParts = Array.isArray(value) || (isMapping(value) && !isPlaceholderMarker(value));
  return hasParts ? reader.mapParts(value, (part) => plain(reader, part)) : reader.data(value);
}
