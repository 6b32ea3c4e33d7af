/** Reading documents, graphs, nodes and components: what each has beside the settings that the reader walks. */
import { messageOf, type Path } from "../base/issues.ts";
import { isDeepEqual, isEmpty, isMapping, type Mapping, mappingOf, ownValue, snakeCase } from "../base/mapping.ts";
import { END } from "../base/types.ts";
import { inAnyCase } from "../base/words.ts";
import { Component, defineComponent } from "../graph/component.ts";
import { type Edge, HiddenEdges } from "../graph/edge.ts";
import { foldFlagShorthands, hasFlag, hasFlagShorthands } from "../graph/flags.ts";
import { FUNCTION_TYPE, type NodeFunction } from "../graph/function_node.ts";
import { Graph, graphOf, modeless, withOrigin } from "../graph/graph.ts";
import { GRAPH_FIELDS } from "../graph/graph_settings.ts";
import { BASE_FIELDS, checkRules, defaultFlags, GraphNode, nameProblem, type NodeTypeInfo } from "../graph/node.ts";
import { checkParts, checkStateFields } from "../graph/rules.ts";
import type { StateDeclaration } from "../graph/state.ts";
import { everyNode, modeProblem, Wiring } from "../graph/wiring.ts";
import { findSettings } from "../settings/find.ts";
import type { ShapeOf } from "../settings/shape.ts";
import { textOf, typedState, UnquotedScalar } from "./bare.ts";
import { CARRIED_KEYS, readAnyCode, readCarried } from "./carried.ts";
import { referredAs } from "./declarations.ts";
import {
  type CodeSection,
  COMPONENT_KEYS,
  GRAPH_KEYS,
  MAX_SIGNATURES,
  NODE_KEYS,
  PUBLIC_KEY,
  REF_TYPE,
  SIGNATURE,
  valueAtPath,
} from "./document.ts";
import { isPlaceholderMarker, markerOf } from "./markers.ts";
import type { Reader } from "./reader.ts";
import { splitReference } from "./references.ts";
import { codeStandIn, readInShortForm, standInFor, storedForms, unknownType } from "./stand_ins.ts";
import { decodeKeys } from "./value_decoder.ts";
import { isPlainNumber } from "./value_encoder.ts";
import { nativeVersion } from "./version.ts";

/** Reads a whole native document of any version, at the top level or under `graph`. */
export function readDocument(reader: Reader, source: Mapping): Graph {
  const inner = isMapping(source.graph) ? source.graph : undefined;
  const at = inner ? ["graph"] : [];
  const version = Math.max(nativeVersion(source, reader), reader.below(at, () => nativeVersion(inner ?? {}, reader)));
  for (const key of inner ? Object.keys(source) : []) {
    if (key === "graph" || GRAPH_KEYS.has(key)) continue;
    reader.fail("unknown_key", `Move ${key} under graph, or remove it`, key);
  }
  reader.hasUncheckedSchemas = /^(?!graphkeep )\w|^graphkeep 0\.1\./.test(textOf(source.written_by) ?? "");
  reader.migrations = reader.options.migrations?.filter((migration) => version <= migration.version) ?? [];
  return reader.below(at, () => readGraph(reader, inner ?? source));
}

/** Reads the serializer's section, which is at `path`. Call it after the rest of the document. */
export function readCodeSection(reader: Reader, source: Mapping, ...path: Path): CodeSection | undefined {
  const section = valueAtPath(source, path);
  if (section === undefined) {
    const orphan = reader.needs.find((need) => need.kind === "code");
    const problem = "This is a serializer's data, but the file's code section is missing";
    return orphan && reader.fail("missing_key", [problem, "Restore it"], ...orphan.path);
  }
  const own = isMapping(section) ? Object.entries(section).filter(([key]) => !CARRIED_KEYS.includes(key)) : [];
  const code = reader.below(path, () => reader.storedData(Object.fromEntries(own))) as Mapping;
  const { serializer, modules = [], signatures, shared, ...rest } = isMapping(code) ? code : {} as Mapping;
  const names = [serializer, ...Array.isArray(modules) ? modules : [null]];
  if (names.some((name) => typeof name !== "string") || !isEmpty(rest)) {
    return reader.fail("invalid_value", "Expected serializer, modules and shared, as saving writes them", ...path);
  }
  if (signatures !== undefined && !areSignatures(signatures)) {
    const problem = `Expected up to ${MAX_SIGNATURES} public keys, each with its signature`;
    return reader.fail(
      "invalid_value",
      [problem, "Restore them, or remove them and sign again"],
      ...path,
      "signatures",
    );
  }
  reader.need("serializer", names.shift(), ...path, "serializer");
  names.forEach((name, index) => reader.need("module", name, ...path, "modules", index));
  const { shared: _, ...heading } = code;
  const carried = reader.below(path, () => readCarried(reader, section as Mapping));
  return { ...heading, ...carried, ...shared !== undefined && { shared } } as CodeSection;
}

function areSignatures(value: unknown): boolean {
  return isMapping(value) && Object.keys(value).length <= MAX_SIGNATURES &&
    Object.entries(value).every(([key, text]) =>
      PUBLIC_KEY.test(key) && typeof text === "string" && SIGNATURE.test(text)
    );
}

export function readNestedGraph(reader: Reader, source: Mapping): Graph {
  nativeVersion(source, reader);
  if ("code" in source) {
    reader.fail("unknown_key", ["A file has one code section", "Save the whole graph from code"], "code");
  }
  return readGraph(reader, source);
}

export function readGraph(reader: Reader, source: Mapping): Graph {
  for (const migration of reader.migrations) migration.checkGraph(source, reader.holder, reader);
  const nodes = nodesByName(reader, source.nodes);
  const reference = typeof source.state === "string" ? source.state : undefined;
  const state = reference !== undefined ? {} : typedState(source.state, reader.options.untyped === true);
  const given = { ...source, nodes: nodes ?? source.nodes, state };
  const parts = reader.within(nodes ?? new Set(), () => reader.settings(GRAPH_FIELDS, given, {}, GRAPH_KEYS));
  const fields = Object.entries(isMapping(parts.state) ? parts.state : {}).filter(([, field]) => field);
  checkStateFields(Object.fromEntries(fields), reader);
  const referred = reference === undefined
    ? undefined
    : reader.below(["state"], () => referredState(reader, reference));
  if (referred) parts.state = referred;
  checkParts(parts, reader);
  // An edge whose ends could not be read is dropped. Its issue has been reported.
  const edges = (parts.edges as (Edge | undefined)[] | undefined)?.filter((edge) => edge?.from && edge.to);
  let graph = graphOf({ ...parts, edges });
  if (source.mode === undefined) modeless.add(graph);
  const unwired = reader.issues.length === 0 && modeProblem(graph);
  if (unwired) reader.warnAs("unrouted", unwired, "nodes");
  // Other writers leave out the mode of a pool. It is taken as one only where the model has no code to choose.
  if (unwired && !mayRunCode(graph, reader)) graph = graphOf({ ...parts, edges, mode: "autonomous" });
  withOrigin(graph, reader.options.base);
  // Graph's methods refuse a hidden edge, but files from other writers may hold one.
  const hidden = new HiddenEdges();
  for (const [index, edge] of reader.issues.length === 0 ? graph.edges.entries() : []) {
    const reason = hidden.addUnranked(edge);
    if (reason) reader.warnAs("shadowed", reason, "edges", index);
  }
  return reference === undefined || referred ? graph : standInFor(reference, graph);
}

const CODE_KINDS = ["function", "tool", "tools", "component"] as const;

function mayRunCode(graph: Graph, { options }: Reader): boolean {
  return [...everyNode(new Wiring(graph).nodes.values())].some((node) => {
    const { type, node: { given } } = node;
    return !options.builtIn?.has(type) || type.family === "tool" || hasFlag(node, "inject_tools") ||
      findSettings(type.fields, given, CODE_KINDS, { withPlaceholders: true }).length > 0;
  });
}

/** The state that a reference leads to, or `undefined` if its code is not at hand. */
function referredState(reader: Reader, reference: string): unknown {
  const state = reader.code(reference, "state") as StateDeclaration;
  try {
    return storedForms.has(state) || !state ? undefined : new Graph("", { state }).settings.state;
  } catch (error) {
    return reader.fail("invalid_value", `The fields in ${reference} are wrong. ${messageOf(error)}`);
  }
}

/** A graph's unread nodes. A node's own `name` takes precedence over its key. */
function nodesByName(reader: Reader, source: unknown): Map<string, unknown> | undefined {
  const mapping = isMapping(source) ? decodeKeys(source) : undefined;
  if (!mapping) return undefined;
  const nodes = new Map<string, unknown>();
  for (const key of Object.keys(mapping)) {
    const node = mapping[key] as Mapping | null;
    const name = textOf(node?.name) ?? key;
    if (nodes.has(name)) reader.duplicateNode(name, "nodes", key);
    nodes.set(name, node);
  }
  return nodes;
}

/** `key` is the node's name when it stands in a graph's `nodes`. */
export function readNode(reader: Reader, source: Mapping, key?: string): GraphNode | undefined {
  reader.values.count();
  const name = (key ?? textOf(source.name))!;
  const problem = nameProblem(name);
  if (problem) reader.fail(name === undefined ? "missing_key" : "invalid_value", problem);
  let typeName = textOf(source.type ?? reader.options.defaultType);
  if (typeName === undefined) return reader.fail("invalid_value", "Expected the name of a node type", "type");
  if (!reader.options.nodeTypes.has(typeName) && !typeName.includes(":")) {
    const older = reader.migrations.flatMap(({ renamedTypes }) => Object.keys(renamedTypes));
    typeName = inAnyCase(typeName, new Set([...reader.options.nodeTypes.keys(), ...older, REF_TYPE])) ?? typeName;
  }
  for (const { renamedTypes } of reader.migrations) typeName = ownValue(renamedTypes, typeName) ?? typeName;
  const type = reader.options.nodeTypes.get(typeName);
  if (typeName !== REF_TYPE) reader.useType(typeName, "", "type");
  const isReferred = type ? referredAs(type) !== undefined : splitReference(typeName) !== undefined;
  if (isReferred) reader.below(["type"], () => reader.code(typeName, "node_type"));
  if (type) {
    // In a document that was written without the code, a referred type's own settings stand under `config`.
    if (isReferred && !type.fields.byKey.has("config") && isMapping(source.config)) {
      const { config, ...rest } = source;
      source = { ...rest, ...config };
    }
    const node = new GraphNode(name, type, Object.freeze(readNodeSettings(reader, type, source)));
    if (type.writesDefaultOf && !(snakeCase(type.writesDefaultOf) in source)) readInShortForm.add(node);
    return node;
  }
  const heading = key === undefined ? { name, type: typeName } : { type: typeName };
  if (typeName === REF_TYPE) return readReferredNode(reader, source, name, heading);
  if (!isReferred) reader.need("node_type", typeName, "type");
  const base = reader.settings(BASE_FIELDS, source, {}, new Set(Object.keys(source)));
  const stored = verbatim(reader, source, heading, NODE_KEYS);
  const own = Object.entries(stored).filter(([key]) => !BASE_FIELDS.byFileKey.has(key) && !NODE_KEYS.has(key));
  return standInFor(stored, new GraphNode(name, unknownType(typeName), { ...Object.fromEntries(own), ...base }));
}

function readNodeSettings(reader: Reader, type: NodeTypeInfo, source: Mapping): Mapping {
  const { issues: { length: issuesBefore }, holder } = reader;
  reader.holder = type;
  let given = reader.settings(type.fields, source, {}, NODE_KEYS);
  reader.holder = holder;
  if (reader.issues.length > issuesBefore) return given;
  if (hasFlagShorthands(given)) {
    const { flags, ...rest } = foldFlagShorthands(given, defaultFlags(type.fields));
    const sorted = reader.at("flags", type.fields.byKey.get("flags")!.shape, flags);
    given = isDeepEqual(sorted, defaultFlags(type.fields)) ? rest : { ...rest, flags: sorted };
  }
  if (type.check) checkRules(type, given, reader);
  return given;
}

/** Reads a node that is defined in code: a function, or a whole node. */
function readReferredNode(reader: Reader, source: Mapping, name: string, heading: Mapping): GraphNode {
  for (const key of Object.keys(source)) {
    if (key === "ref" || NODE_KEYS.has(key)) continue;
    reader.fail("unknown_key", ["A ref node takes its settings from the code", `Set ${key} there`], key);
  }
  const code = reader.below(["ref"], () => reader.code(source.ref, "node")) as GraphNode | NodeFunction | undefined;
  const ref = code && storedForms.get(code);
  reader.useType(code instanceof GraphNode ? code.type.type : FUNCTION_TYPE.type, "", "type");
  if (!code || ref) {
    return standInFor({ ...heading, ref }, new GraphNode(name, { ...FUNCTION_TYPE, type: REF_TYPE }, { ref }));
  }
  if (typeof code === "function") {
    const node = new GraphNode(name, FUNCTION_TYPE, Object.freeze({ run: code }));
    readInShortForm.add(node);
    return node;
  }
  if (code.name !== name) {
    reader.fail("invalid_value", [`The node in the code is named ${code.name}`, "Use one name"], "ref");
  }
  for (const target of [code.settings.defaultNext ?? END, ...Object.values(code.settings.transitions)]) {
    if (target === END || (reader.nodeNames?.has(target) ?? true)) continue;
    const problem = `The node in the code goes to ${target}, and no node is named so`;
    reader.fail("missing_target", [problem, "Add one"], "ref");
  }
  return code;
}

export function readComponent(reader: Reader, source: Mapping, shape?: ShapeOf<"component">): Component | undefined {
  reader.values.count();
  const component = textOf(source.component);
  if (component === undefined) return reader.fail("missing_key", "Add component: the name of the component's type");
  const type = reader.options.components.get(inAnyCase(component, reader.options.components.keys())!);
  if (type && shape) reader.checkRole(shape, type.role);
  if (type) return new Component(type, Object.freeze(reader.settings(type.fields, source, {}, COMPONENT_KEYS)));
  reader.need("component", component, "component");
  const standIn = defineComponent({ type: component, create: codeStandIn(component) })();
  return standInFor(verbatim(reader, source, { component }, COMPONENT_KEYS), standIn);
}

/** Without its declaration, a type's settings can only be kept as they stand. `heading` replaces the `skipped` keys. */
function verbatim(reader: Reader, source: Mapping, heading: Mapping, skipped: ReadonlySet<string>): Mapping {
  const copy = (value: unknown): unknown => {
    if (value instanceof UnquotedScalar) {
      const isJson = typeof value.value === "boolean" ||
        (typeof value.value === "number" && isPlainNumber(value.value));
      // Saving writes an exponent so, and it has no other reading.
      if (!isJson || !/\d[eE][-+]\d/.test(value.text)) {
        reader.noteUntyped(value.text, textOf(heading.type ?? heading.component) ?? "");
      }
      return isJson ? value.value : value.text;
    }
    reader.values.count();
    if (markerOf(value) === "$code") return readAnyCode(reader, value);
    const isContainer = Array.isArray(value) || (isMapping(value) && !isPlaceholderMarker(value));
    return isContainer ? reader.mapChildren(value, copy) : reader.storedData(value);
  };
  const keys = [...Object.keys(heading), ...Object.keys(source).filter((key) => !skipped.has(key))];
  return mappingOf(keys, (key) => skipped.has(key) ? heading[key] : reader.below([key], () => copy(source[key])));
}
