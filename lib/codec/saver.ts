/** Walks live settings into a document, leaving a gap for each function and schema. */
import { rebasePath } from "../base/files/paths.ts";
import { messageOf, type Path, type Reason } from "../base/issues.ts";
import { isDeepEqual, type Mapping } from "../base/mapping.ts";
import { type Placeholder, Secret } from "../base/secrets/placeholder.ts";
import type { Component } from "../graph/component.ts";
import { FUNCTION_TYPE } from "../graph/function_node.ts";
import { type Graph, origins, partsOf } from "../graph/graph.ts";
import { GRAPH_FIELDS, NAMED_BY_KEY } from "../graph/graph_settings.ts";
import { BASE_FIELDS, type GraphNode } from "../graph/node.ts";
import { checkParts } from "../graph/rules.ts";
import { build, CODE_FORMS, defaultOf, isJsonSchema } from "../settings/build.ts";
import { checkJsonSchema } from "../settings/schema_keywords.ts";
import type { Field, LeafShape, Shape, ShapeOf } from "../settings/shape.ts";
import type { ToolBinding } from "../settings/tool.ts";
import { type Forms, pickOption } from "../settings/union.ts";
import { inDeclaredOrder, Walker } from "../settings/walker.ts";
import { type Catalog, NO_TYPES } from "./catalog.ts";
import { type GraphDocument, type NodeDocument, REF_TYPE } from "./document.ts";
import { escaped, FILE_FORMS } from "./markers.ts";
import type { LiveValue } from "./serializer.ts";
import { readInShortForm, storedForms } from "./stand_ins.ts";
import { ValueEncoder } from "./value_encoder.ts";

/** A place in the document that the serializer must fill. `wrapped` says that it is under a `ref` key. */
export interface Gap extends LiveValue {
  readonly wrapped: boolean;
}

type SaverOptions = Catalog & {
  readonly tools?: ReadonlyMap<string, unknown>;
  readonly base?: URL | undefined;
  /** Absent when the document is only to be looked at. */
  readonly serializer?: unknown;
};

export class Saver extends Walker {
  protected readonly from: Forms = CODE_FORMS;
  protected readonly outputKey = "fileKey";
  readonly gaps: Gap[] = [];
  /** The references that fill them. */
  readonly references: string[] = [];
  /** The secrets whose values the graph holds. */
  readonly secrets: Map<string, string> = new Map();
  /** The user's own tools, types and nodes that the document names, under labels such as `tool search`. */
  readonly byName: Record<string, object> = {};
  /** The first setting that names each tool. */
  readonly toolPaths: Map<string, Path> = new Map();
  /** The outermost graph. */
  root: Graph | undefined;
  readonly #values = new ValueEncoder(this, { onPlaceholder: (placeholder) => this.#notePlaceholder(placeholder) });
  readonly #options: SaverOptions;
  readonly #referenceTo: (value: unknown) => string | undefined;
  /** What each name stands for, by the kind of thing that it names. */
  readonly #meanings: Record<string, Map<string, unknown>> = {};

  /** The file that relative paths in the current graph start from. */
  #origin: URL | undefined;

  constructor(options: SaverOptions, referenceTo: (value: unknown) => string | undefined = () => undefined) {
    super();
    this.#options = options;
    this.#referenceTo = referenceTo;
  }

  graph(graph: Graph, into: GraphDocument = {}): GraphDocument {
    this.root ??= graph;
    return this.#values.inside(graph, () => {
      const outer = this.#origin;
      this.#origin = origins.get(graph);
      const document = this.within(graph.nodes, () => this.settings(GRAPH_FIELDS, partsOf(graph), into));
      this.#origin = outer;
      checkParts(document, this);
      const state = storedForms.get(graph);
      if (state) document.state = state;
      // Other readers take a graph with no mode to be autonomous.
      document.mode ??= graph.mode;
      return inDeclaredOrder(document, GRAPH_FIELDS.byFileKey);
    }) as GraphDocument;
  }

  node(node: GraphNode, named: boolean): NodeDocument {
    if (storedForms.has(node)) return storedForms.get(node) as NodeDocument;
    const { name, type, given } = node;
    this.#values.count();
    this.checkDepth();
    const into: NodeDocument = named ? { name, type: type.type } : { type: type.type };
    if (type === FUNCTION_TYPE && this.#referenceTo(given.run) === undefined) {
      const ref = this.#referenceTo(node);
      if (ref !== undefined) {
        // The file will not show the node's targets, but they must exist all the same.
        this.settings(BASE_FIELDS, { defaultNext: given.defaultNext, transitions: given.transitions });
        this.byName[`node ${name}`] = node;
        return { ...into, type: REF_TYPE, ref };
      }
    }
    // Other readers know a function node only in this form.
    if (type === FUNCTION_TYPE && this.#options.serializer && readInShortForm.has(node)) {
      return { ...into, type: REF_TYPE, ref: this.live(given.run as object, false, "ref") } as NodeDocument;
    }
    const known = type.type === REF_TYPE ? FUNCTION_TYPE : this.#options.nodeTypes.get(type.type);
    if (!this.#options.builtIn?.has(type)) this.#claim("node type", type.type, type, known);
    const document = this.settings(type.fields, given, into);
    const stated = type.writesDefaultOf && !readInShortForm.has(node) && type.fields.byKey.get(type.writesDefaultOf);
    if (!stated || stated.fileKey in document) return document as NodeDocument;
    document[stated.fileKey] = storedDefault(stated);
    return inDeclaredOrder(document, type.fields.byFileKey) as NodeDocument;
  }

  component(component: Component): Mapping {
    if (storedForms.has(component)) return storedForms.get(component) as Mapping;
    const { type, given } = component;
    this.#values.count();
    this.checkDepth();
    this.#claim("component type", type.type, type, this.#options.components.get(type.type));
    return this.settings(type.fields, given, { component: type.type });
  }

  /** The user's own tools or types that the walk has met, by name. */
  meaningsOf(kind: "tool" | "node type" | "component type"): ReadonlyMap<string, unknown> {
    return this.#meanings[kind] ?? new Map();
  }

  /** The known types, and those that the walk has met. */
  catalog(): Catalog {
    const { nodeTypes, components } = this.#options;
    return {
      ...this.#options,
      allowTypes: undefined,
      nodeTypes: new Map([...nodeTypes, ...this.#meanings["node type"] ?? []]),
      components: new Map([...components, ...this.#meanings["component type"] ?? []]),
    } as Catalog;
  }

  /** Leaves a gap for the serializer to fill. */
  live(value: object, wrapped = false, ...below: Path): unknown {
    const ref = storedForms.get(value);
    if (!ref) this.gaps.push({ value, path: [...this.path, ...below], wrapped });
    return wrapped ? { ref: ref ?? "" } : ref ?? "";
  }

  protected leaf(shape: LeafShape, value: unknown): unknown {
    switch (shape.kind) {
      case "text":
        return shape.isPath ? rebasePath(value as string, this.#origin, this.#options.base) : value;
      case "target":
        return this.target(value as string);
      case "boolean":
      case "number":
      case "choice":
      case "data":
        return this.#values.encode(value);
      case "function":
        return this.live(value as object, shape.wrapped);
      case "schema":
        if (!isJsonSchema(value)) return this.live(value as object);
        // An old file may hold a schema that a new one could not.
        if (this.#options.serializer) checkJsonSchema(value, this);
        return this.#values.encode(value);
      case "model":
        return typeof value === "string" ? value : this.fail("unsavable", LIVE_MODEL);
      case "tool":
        return this.#tool(value as ToolBinding);
      case "tools":
        return (value as ToolBinding[]).map((tool) => this.#tool(tool));
      case "node":
        return this.node(value as GraphNode, shape !== NAMED_BY_KEY);
      case "graph":
        return this.graph(value as Graph);
      case "component":
        return this.component(value as Component);
      case "encoded":
        return this.#encoded(shape, value);
    }
  }

  #tool({ name, tool }: ToolBinding): string {
    if (!this.toolPaths.has(name)) this.toolPaths.set(name, [...this.path]);
    if (tool !== undefined) this.#claim("tool", name, tool);
    const { tools } = this.#options;
    const [alias] = tool && tools && !tools.has(name) && [...tools].find(([, given]) => given === tool) || [];
    if (alias !== undefined) {
      this.fail("missing_tool", [`The node names this tool ${name}, but tools has it as ${alias}`, "Use one name"]);
    }
    return name;
  }

  #encoded(shape: ShapeOf<"encoded">, value: unknown): unknown {
    let stored: unknown;
    try {
      stored = build(this.path, (builder) => builder.visit(shape.stored, shape.encoding.encode(value)));
    } catch (error) {
      return this.fail("unsavable", `The setting's encode failed: ${messageOf(error)}`);
    }
    return this.visit(shape.stored, stored);
  }

  /** Records what a name stands for, and refuses a second meaning for it. */
  #claim(kind: string, name: string, meaning: unknown, registered?: unknown): void {
    const meanings = this.#meanings[kind] ??= new Map();
    if ((registered ?? meanings.get(name) ?? meaning) !== meaning) {
      const problem = `Another ${kind} is also named ${name}, so both would load as one`;
      return this.fail("duplicate", [problem, "Give this one a name of its own"]);
    }
    if (meanings.has(name)) return;
    meanings.set(name, meaning);
    if (/^tool|type$/.test(kind)) this.byName[`${kind} ${name}`] = meaning as object;
  }

  #notePlaceholder(placeholder: Placeholder): void {
    const value = placeholder.reveal();
    if (value === undefined) return;
    this.#claim(placeholder instanceof Secret ? "secret" : "runtimeOnly() value", placeholder.name, value);
    if (placeholder instanceof Secret) this.secrets.set(placeholder.name, value as string);
  }

  protected placeholder(_shape: Shape, value: object): unknown {
    return storedForms.get(value) ?? this.#values.encode(value);
  }

  protected override record(shape: ShapeOf<"record">, value: unknown): unknown {
    return escaped(super.record(shape, value) as Mapping);
  }

  protected override union(shape: ShapeOf<"union">, value: unknown): unknown {
    const issuesBefore = this.issues.length;
    const option = this.pick(shape, value);
    const stored = option ? this.visit(option, value) : this.mismatch(shape, value);
    const mayBeMistaken = this.issues.length === issuesBefore && option !== shape.options[0];
    if (mayBeMistaken && pickOption(shape, stored, FILE_FORMS) !== option) {
      const problem = "The value would load as another option of its union";
      this.fail("unsavable", [problem, "Make the options differ in files"]);
    }
    return stored;
  }

  protected override isUnset(field: Field, value: unknown): boolean {
    return !field.required && field.plainDefault === undefined && isDeepEqual(value, defaultOf(field));
  }

  /** Compares stored forms, since a date can equal its default without being the same object. */
  protected isDefault(field: Field, stored: unknown): boolean {
    return field.declaredDefault !== undefined && isDeepEqual(stored, storedDefault(field));
  }
}

const LIVE_MODEL: Reason = [
  "A live model cannot be saved, since it may carry a key",
  "Give its id, or wrap it in runtimeOnly()",
];

/** A field's default as a file would hold it. One that holds code has no such form. */
export function storedDefault(field: Field): unknown {
  if (field.memo.stored !== undefined) return field.memo.stored;
  const value = defaultOf(field);
  if (value === null || value === undefined || (typeof value !== "object" && field.shape.kind !== "encoded")) {
    return typeof value === "function" ? undefined : value;
  }
  const saver = new Saver(NO_TYPES);
  const stored = saver.visit(field.shape, value);
  return saver.gaps.length === 0 ? field.memo.stored = stored : undefined;
}
