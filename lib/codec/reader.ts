/** The first phase of loading: a checked, canonical document in which code, tools and unknown types are names. */
import { explain, type Path, type Reason } from "../base/issues.ts";
import { isMapping, type Mapping, mappingOf } from "../base/mapping.ts";
import type { Edge } from "../graph/edge.ts";
import { foldFlagShorthands, hasFlagShorthands } from "../graph/flags.ts";
import { GRAPH_FIELDS, NAMED_BY_KEY } from "../graph/graph_settings.ts";
import { HiddenEdges } from "../graph/hidden_edges.ts";
import { BASE_FIELDS, checkRules, defaultFlags, nameProblem, type NodeTypeInfo } from "../graph/node.ts";
import { checkStateFields, checkWiring } from "../graph/wiring.ts";
import type { ShapeOf } from "../settings/shape.ts";
import { type LeafShape, reorder, type Scope } from "../settings/walker.ts";
import { Bare, textOf } from "./bare.ts";
import { type Catalog, COMPONENT_KEYS, GRAPH_KEYS, NODE_KEYS, REF_TYPE } from "./catalog.ts";
import { formOf } from "./declarations.ts";
import { FILE_FORMS } from "./file_forms.ts";
import { isEscaped, markerOf } from "./markers.ts";
import type { Need } from "./needs.ts";
import { splitReference } from "./references.ts";
import { SettingReader } from "./setting_reader.ts";
import { typedState } from "./typed_data.ts";
import { previewSettings } from "./unpacker.ts";
import { decodeValue, mappingFromEntries } from "./value_decoder.ts";
import { isPlainNumber } from "./value_encoder.ts";
import { header, migrate, versionOf } from "./version.ts";

const DEFAULT_TYPE = "prompt";

export class Reader extends SettingReader {
  readonly #catalog: Catalog;

  constructor(catalog: Catalog, untyped: boolean, path?: Path) {
    super(untyped, path);
    this.#catalog = catalog;
  }

  /** Reads a whole native document of any version, at the top level or under `graph`. */
  document(source: Mapping): Mapping {
    const inner = isMapping(source.graph) ? source.graph : undefined;
    const holder = (key: string): Path => inner && !(key in source) ? ["graph"] : [];
    const graph = inner ?? source;
    const stated = [source, ...inner ? [inner] : []].map((part, index) =>
      "version" in part ? versionOf(part.version, index === 0 ? ["version"] : ["graph", "version"], this) : 1
    );
    for (const key of inner ? Object.keys(source) : []) {
      if (key !== "graph" && !GRAPH_KEYS.has(key)) {
        this.fail("unknown_key", `Move ${key} under graph, or remove it`, key);
      }
    }
    this.path.push(...inner ? ["graph"] : []);
    const document = this.graph(migrate(graph, Math.max(...stated), this), header());
    this.path.splice(0, this.path.length, ...holder("code"));
    const code = this.section(source.code ?? graph.code, "code");
    return code ? Object.assign(document, { code }) : document;
  }

  /** Reads a document that a front end has checked and put in canonical form, all but its nodes. */
  lowered(document: Mapping, names: Scope): Mapping {
    const nodes = document.nodes as Mapping;
    this.path.push("nodes");
    // In place, since each pass over the keys of a large mapping costs a sort.
    this.within(names, () => {
      for (const name of names.keys()) {
        const node = nodes[name];
        const read = this.at(name, NAMED_BY_KEY, node);
        if (read !== node) nodes[name] = read;
      }
    });
    this.path.pop();
    if (typeof document.state === "string") this.#reference("state", document.state, "state");
    this.section(document.code, "code");
    return document;
  }

  /** Reads the serializer's section, after the rest of the document. */
  section(section: unknown, key: string): Mapping | undefined {
    if (section === undefined) {
      const orphan = this.needs.find((need) => need.kind === "code");
      const reason: Reason = ["This is a serializer's data, but the file's code section is missing", "Restore it"];
      if (orphan) this.issues.push({ code: "missing_key", path: orphan.path, ...explain(reason) });
      return undefined;
    }
    this.path.push(key);
    const code = this.data(section);
    const { serializer, modules = [], shared: _, ...rest } = isMapping(code) ? code : {} as Mapping;
    const names = Array.isArray(modules) ? modules : [null];
    if (
      typeof serializer !== "string" || names.some((name) => typeof name !== "string") || Object.keys(rest).length > 0
    ) {
      this.fail("invalid_value", "Expected serializer, modules and shared, as saving writes them");
    } else {
      this.need("serializer", serializer, "serializer");
      names.forEach((name, index) => this.need("module", name, "modules", index));
    }
    this.path.pop();
    return code as Mapping;
  }

  graph(source: Mapping, into: Mapping = {}): Mapping {
    const [nodes, names] = this.#byName(source.nodes);
    const marker = names.size === 1 ? markerOf(nodes as Mapping) : undefined;
    if (marker && isEscaped(marker)) names.add(marker.slice(1));
    const isReferred = typeof source.state === "string";
    const parts = { ...source, nodes, state: isReferred ? {} : this.untyped ? typedState(source.state) : source.state };
    let graph = this.within(names, () => this.settings(GRAPH_FIELDS, parts, into, GRAPH_KEYS));
    if (isReferred) {
      graph = reorder({ ...graph, state: this.#reference("state", source.state, "state") }, GRAPH_FIELDS.byFileKey);
    }
    if (isMapping(graph.state)) checkStateFields(this.#decodedState(graph.state), this);
    checkWiring(graph, this);
    if (this.issues.length === 0 && Array.isArray(graph.edges)) this.#warnOfHidden(graph.edges);
    return graph;
  }

  /** The builder refuses such an edge, but Promptise's files may hold one. */
  #warnOfHidden(edges: readonly Edge[]): void {
    const hidden = new HiddenEdges();
    for (let index = 0; index < edges.length; index++) {
      const message = hidden.add(edges[index]!);
      if (message) this.warnings.push({ code: "shadowed", path: [...this.path, "edges", index], message });
    }
  }

  #reference(key: string, value: unknown, wanted: NonNullable<Need["wanted"]>): unknown {
    this.path.push(key);
    const reference = this.code(value, wanted);
    this.path.pop();
    return reference;
  }

  #decodedState(state: Mapping): Mapping {
    return mappingOf(Object.keys(state), (name) => {
      const field = state[name];
      if (!isMapping(field) || markerOf(field)) return {};
      return { ...field, default: decodeValue(field.default, this) };
    });
  }

  /** A node's own `name` beats its key, as in Promptise. */
  #byName(source: unknown): [nodes: unknown, names: Set<string>] {
    const isEntries = isMapping(source) && "$entries" in source && markerOf(source) !== undefined;
    const nodes = isEntries ? mappingFromEntries(source.$entries) : source;
    if (!isMapping(nodes)) return [source, new Set()];
    const keys = Object.keys(nodes);
    const nameAt = (key: string): string => textOf((nodes[key] as Mapping | null)?.name) ?? key;
    if (keys.every((key) => nameAt(key) === key)) return [nodes, new Set(keys)];
    const seen = new Set<string>();
    for (const key of keys) {
      if (seen.has(nameAt(key))) {
        this.fail("duplicate", [`Another node is named ${nameAt(key)}`, "Rename one"], "nodes", key);
      }
      seen.add(nameAt(key));
    }
    return [mappingOf(keys.map(nameAt), (_, index) => nodes[keys[index]!]), seen];
  }

  /** `key` is the node's name when it stands in a graph's `nodes`. */
  node(source: Mapping, key?: string): Mapping | undefined {
    this.count();
    const name = key ?? textOf(source.name);
    const problem = nameProblem(name);
    if (problem) this.fail(name === undefined ? "missing_key" : "invalid_value", problem);
    const typeName = textOf(source.type ?? DEFAULT_TYPE);
    if (typeName === undefined) return this.fail("invalid_value", "Expected the name of a node type", "type");
    const into: Mapping = key === undefined ? { name, type: typeName } : { type: typeName };
    if (typeName === REF_TYPE) return this.#referredNode(source, into);
    const type = this.#catalog.nodeTypes.get(typeName);
    const isReferred = type ? formOf(type) !== undefined : splitReference(typeName) !== undefined;
    if (isReferred) this.#reference("type", typeName, "node_type");
    // Where a document was written without the code, a type's own settings stand under `config`.
    if (isReferred && type && !type.fields.byKey.has("config") && isMapping(source.config)) {
      const { config, ...rest } = source;
      return this.#settingsOf(type, { ...rest, ...config }, into);
    }
    if (type) return this.#settingsOf(type, source, key !== undefined && opensAsSaved(source) ? undefined : into);
    if (!isReferred) this.need("node_type", typeName, "type");
    this.settings(BASE_FIELDS, source, {}, new Set(Object.keys(source)));
    return this.#verbatim(source, into, NODE_KEYS);
  }

  #settingsOf(type: NodeTypeInfo, source: Mapping, into: Mapping | undefined): Mapping {
    const known = this.issues.length;
    const node = this.settings(type.fields, source, into, NODE_KEYS);
    if (this.issues.length > known) return node;
    const preview = type.check && previewSettings(type.fields, node);
    if (preview) checkRules(type, preview, this);
    if (!hasFlagShorthands(node)) return node;
    // Only the flags are read again, so that what the other settings need is not listed twice.
    const { flags, ...rest } = foldFlagShorthands(node, defaultFlags(type.fields));
    const flagsField = type.fields.byKey.get("flags")!;
    const sorted = this.at("flags", flagsField.shape, flags);
    return reorder(this.isDefault(flagsField, sorted) ? rest : { ...rest, flags: sorted }, type.fields.byFileKey);
  }

  #referredNode(source: Mapping, into: Mapping): Mapping {
    for (const key of Object.keys(source)) {
      if (key === "ref" || NODE_KEYS.has(key)) continue;
      this.fail("unknown_key", ["A ref node takes its settings from the code", `Set ${key} there`], key);
    }
    into.ref = this.#reference("ref", source.ref, "node");
    return into;
  }

  component(source: Mapping, shape?: ShapeOf<"component">): Mapping | undefined {
    this.count();
    const typeName = textOf(source.component);
    if (typeName === undefined) return this.fail("missing_key", "Add component: the name of the component's type");
    const type = this.#catalog.components.get(typeName);
    if (type && shape) this.role(shape, type.role);
    if (type) return this.settings(type.fields, source, { component: typeName }, COMPONENT_KEYS);
    this.need("component", typeName, "component");
    return this.#verbatim(source, { component: typeName }, COMPONENT_KEYS);
  }

  /** Without its declaration, a type's settings can only be kept as they stand. */
  #verbatim(source: Mapping, into: Mapping, skipped: ReadonlySet<string>): Mapping {
    const keys = [...Object.keys(into), ...Object.keys(source).filter((key) => !skipped.has(key))];
    return mappingOf(keys, (key) => skipped.has(key) ? into[key] : this.#plain(key, source[key]));
  }

  #plain(key: string | number, value: unknown): unknown {
    if (value instanceof Bare) return isJsonScalar(value.value) ? value.value : value.text;
    this.path.push(key);
    let plain: unknown;
    if (Array.isArray(value)) {
      this.checkDepth();
      plain = value.map((item, index) => this.#plain(index, item));
    } else if (isMapping(value) && !FILE_FORMS.isPlaceholder(value)) {
      this.checkDepth();
      plain = mappingOf(Object.keys(value), (inner) => this.#plain(inner, value[inner]));
    } else plain = this.data(value);
    this.count();
    this.path.pop();
    return plain;
  }

  protected nested(shape: LeafShape, value: unknown): unknown {
    const source = this.mapping(shape, value === null && shape === NAMED_BY_KEY ? {} : value);
    if (source === undefined) return undefined;
    if (shape.kind === "component") return this.component(source, shape);
    if (shape.kind === "node") {
      return this.node(source, shape === NAMED_BY_KEY ? this.path.at(-1) as string : undefined);
    }
    if ("version" in source) versionOf(source.version, [...this.path, "version"], this);
    if ("code" in source) {
      this.fail("unknown_key", ["A file has one code section", "Save the whole graph from code"], "code");
    }
    return this.graph(source);
  }
}

/** Whether a graph's node starts with its type, and has no name of its own. */
function opensAsSaved(source: Mapping): boolean {
  for (const key in source) return key === "type" && typeof source.type === "string" && !("name" in source);
  return false;
}

function isJsonScalar(value: unknown): boolean {
  return typeof value === "boolean" || (typeof value === "number" && isPlainNumber(value));
}
