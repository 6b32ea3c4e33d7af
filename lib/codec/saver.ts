/** Walks live settings into a document, leaving a gap for each function and schema. */
import { movedPath } from "../base/files/paths.ts";
import { messageOf, type Path, type Reason } from "../base/issues.ts";
import { type Mapping, sameData } from "../base/mapping.ts";
import { Placeholder, Secret } from "../base/secrets/placeholder.ts";
import type { Component } from "../graph/component.ts";
import { FUNCTION_TYPE } from "../graph/function_node.ts";
import { type Graph, origins, partsOf } from "../graph/graph.ts";
import { GRAPH_FIELDS, NAMED_BY_KEY } from "../graph/graph_settings.ts";
import { BASE_FIELDS, type GraphNode } from "../graph/node.ts";
import { checkParts } from "../graph/rules.ts";
import { build, CODE_FORMS, defaultOf, isJsonSchema } from "../settings/build.ts";
import type { Field, Shape, ShapeOf } from "../settings/shape.ts";
import type { ToolBinding } from "../settings/tool.ts";
import { type Forms, pickOption } from "../settings/union.ts";
import { type LeafShape, type Space, Walker } from "../settings/walker.ts";
import { type Catalog, NO_TYPES } from "./catalog.ts";
import { type GraphDocument, type NodeDocument, REF_TYPE } from "./document.ts";
import { escaped, FILE_FORMS } from "./markers.ts";
import type { LiveValue } from "./serializer.ts";
import { isPlainNumber, ValueEncoder } from "./value_encoder.ts";

/** A live value, and whether the document holds it under `ref`. */
export interface Gap extends LiveValue {
  readonly wrapped: boolean;
}

type Known = Catalog & { readonly tools?: ReadonlyMap<string, unknown>; readonly base?: URL | undefined };

export class Saver extends Walker {
  protected readonly from: Forms = CODE_FORMS;
  protected readonly to: Space = "file";
  readonly gaps: Gap[] = [];
  /** The secrets whose values the graph holds. */
  readonly secrets: Map<string, string> = new Map();
  /** The user's own tools, types and nodes that the document names, by what messages call each. */
  readonly byName: Record<string, object> = {};
  readonly #values = new ValueEncoder(this, { onPlaceholder: (placeholder) => this.#note(placeholder) });
  readonly #catalog: Known;
  readonly #referenceTo: (value: unknown) => string | undefined;
  /** What each name stands for. A name that stood for two things would load as one. */
  readonly #meanings: Record<string, Map<string, unknown>> = {};

  /** The file that the paths of the graph being saved start at. */
  #origin: URL | undefined;

  constructor(catalog: Known, referenceTo: (value: unknown) => string | undefined = () => undefined) {
    super();
    this.#catalog = catalog;
    this.#referenceTo = referenceTo;
  }

  graph(graph: Graph, into: GraphDocument = {}): GraphDocument {
    return this.#values.inside(graph, () => {
      const outer = this.#origin;
      this.#origin = origins.get(graph);
      const document = this.within(graph.nodes, () => this.settings(GRAPH_FIELDS, partsOf(graph), into));
      this.#origin = outer;
      checkParts(document, this);
      return document;
    }) as GraphDocument;
  }

  node(node: GraphNode, named: boolean): NodeDocument {
    const { name, type, given } = node;
    this.#values.count();
    this.checkDepth();
    const into: NodeDocument = named ? { name, type: type.type } : { type: type.type };
    if (type === FUNCTION_TYPE && this.#referenceTo(given.run) === undefined) {
      const ref = this.#referenceTo(node);
      if (ref !== undefined) {
        // The file will not show the node's targets, but they must exist all the same.
        this.settings(BASE_FIELDS, { defaultNext: given.defaultNext, transitions: given.transitions }, {});
        this.byName[`node ${name}`] = node;
        return { ...into, type: REF_TYPE, ref };
      }
    }
    const known = type.type === REF_TYPE ? FUNCTION_TYPE : this.#catalog.nodeTypes.get(type.type);
    if (!this.#catalog.builtIn?.has(type)) this.#claim("node type", type.type, type, known);
    return this.settings(type.fields, given, into) as NodeDocument;
  }

  component({ type, given }: Component): Mapping {
    this.#values.count();
    this.checkDepth();
    this.#claim("component type", type.type, type, this.#catalog.components.get(type.type));
    return this.settings(type.fields, given, { component: type.type });
  }

  /** The known types, and those that the walk has met. */
  catalog(): Catalog {
    const { nodeTypes, components } = this.#catalog;
    return {
      ...this.#catalog,
      nodeTypes: new Map([...nodeTypes, ...this.#meanings["node type"] ?? []]),
      components: new Map([...components, ...this.#meanings["component type"] ?? []]),
    } as Catalog;
  }

  /** Leaves a gap for the serializer to fill. */
  live(value: object, wrapped = false, ...below: Path): unknown {
    this.gaps.push({ value, path: [...this.path, ...below], wrapped });
    return wrapped ? { ref: "" } : "";
  }

  protected leaf(shape: LeafShape, value: unknown): unknown {
    switch (shape.kind) {
      case "text":
        return shape.isPath ? movedPath(value as string, this.#origin, this.#catalog.base) : value;
      case "boolean":
        return value;
      case "target":
        return this.target(value as string);
      case "number":
        return isPlainNumber(value as number) ? value : this.#values.encode(value);
      case "choice":
      case "data":
        return this.#values.encode(value);
      case "function":
        return this.live(value as object, shape.wrapped);
      case "schema":
        return isJsonSchema(value) ? this.#values.encode(value) : this.live(value as object);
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
    if (tool !== undefined) this.#claim("tool", name, tool);
    const tools = this.#catalog.tools;
    const registered = tool && tools && !tools.has(name)
      ? [...tools].find(([, given]) => given === tool)?.[0]
      : undefined;
    if (registered !== undefined) {
      this.fail("missing_tool", [
        `The node names this tool ${name}, but tools has it as ${registered}`,
        "Use one name",
      ]);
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

  #claim(kind: string, name: string, meaning: unknown, registered?: unknown): void {
    const meanings = this.#meanings[kind] ??= new Map();
    if ((registered ?? meanings.get(name) ?? meaning) !== meaning) {
      const problem = `Another ${kind} is also named ${name}, so both would load as one`;
      return this.fail("duplicate", [problem, "Give this one a name of its own"]);
    }
    if (meanings.has(name)) return;
    meanings.set(name, meaning);
    if (kind === "tool" || kind === "node type" || kind === "component type") {
      this.byName[`${kind} ${name}`] = meaning as object;
    }
  }

  #note(placeholder: Placeholder): void {
    const value = placeholder.reveal();
    if (value === undefined) return;
    this.#claim(placeholder instanceof Secret ? "secret" : "runtimeOnly() value", placeholder.name, value);
    if (placeholder instanceof Secret) this.secrets.set(placeholder.name, value as string);
  }

  protected placeholder(_shape: Shape, value: object): unknown {
    return value instanceof Placeholder ? this.#values.encode(value) : undefined;
  }

  protected override record(shape: ShapeOf<"record">, value: unknown): unknown {
    return escaped(super.record(shape, value) as Mapping);
  }

  protected override union(shape: ShapeOf<"union">, value: unknown): unknown {
    const known = this.issues.length;
    const option = this.pick(shape, value);
    const stored = option ? this.visit(option, value) : this.mismatch(shape, value);
    if (
      this.issues.length === known && option !== shape.options[0] && pickOption(shape, stored, FILE_FORMS) !== option
    ) {
      this.fail("unsavable", [
        "The value would load as another option of its union",
        "Make the options differ in files",
      ]);
    }
    return stored;
  }

  protected isUnset(field: Field, value: unknown): boolean {
    return !field.required && field.plainDefault === undefined && sameData(value, defaultOf(field));
  }

  /** Catches a value, such as a date, that equals its default without being it. */
  protected isDefault(field: Field, stored: unknown): boolean {
    return field.declaredDefault !== undefined && sameData(stored, storedDefault(field));
  }

  protected finish(_shape: Shape, value: unknown): unknown {
    return value;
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
