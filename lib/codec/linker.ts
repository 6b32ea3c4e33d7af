/**
 * Walks a document that has been read into live settings. Given the document's code, it gives the graph. Without it,
 * it gives a sketch: the same graph with stand-ins for functions and unknown types, to look at and never to run.
 *
 * @module
 */
import { messageOf } from "../base/issues.ts";
import type { Mapping } from "../base/mapping.ts";
import type { PlaceholderOptions } from "../base/secrets/placeholder.ts";
import { END } from "../base/types.ts";
import { Component } from "../graph/component.ts";
import type { Edge } from "../graph/edge.ts";
import { functionNode, type NodeFunction } from "../graph/function_node.ts";
import { Graph, graphOf, withOrigin } from "../graph/graph.ts";
import { GRAPH_FIELDS, NAMED_BY_KEY } from "../graph/graph_settings.ts";
import { BASE_FIELDS, GraphNode, type NodeTypeInfo } from "../graph/node.ts";
import type { StateDeclaration } from "../graph/state.ts";
import { Builder } from "../settings/build.ts";
import type { Field, Shape, ShapeOf } from "../settings/shape.ts";
import { type Tool, ToolBinding } from "../settings/tool.ts";
import type { Forms } from "../settings/union.ts";
import type { LeafShape } from "../settings/walker.ts";
import type { Catalog } from "./catalog.ts";
import {
  type Built,
  COMPONENT_KEYS,
  type ComponentDocument,
  GRAPH_KEYS,
  type GraphDocument,
  NODE_KEYS,
  type NodeDocument,
  REF_TYPE,
  type StoredCode,
} from "./document.ts";
import { FILE_FORMS, isPlaceholderMarker, isStoredCode, unescaped } from "./markers.ts";
import { StandIns } from "./stand_ins.ts";
import { decodeValue } from "./value_decoder.ts";

export interface LinkerOptions extends Catalog, PlaceholderOptions {
  readonly tools?: ReadonlyMap<string, Tool> | undefined;
  readonly base?: URL | undefined;
}

export class Linker extends Builder {
  protected override readonly from: Forms = FILE_FORMS;
  readonly #options: LinkerOptions;
  /** The live value for each reference and each `{ $code }`. Absent for a sketch. */
  readonly code: ReadonlyMap<unknown, unknown> | undefined;
  /** What need not be walked again. A sketch adds the settings of each node that it makes. */
  readonly #built: Built;
  readonly #standIns = new StandIns();
  /** The nodes of the graph that is being linked. */
  #nodes: GraphDocument["nodes"];

  constructor(options: LinkerOptions, code?: ReadonlyMap<unknown, unknown>, built: Built = new Map()) {
    super();
    this.#options = options;
    this.code = code;
    this.#built = built;
  }

  graph(document: GraphDocument): Graph {
    if (this.#built.has(document)) return this.#built.get(document) as Graph;
    const outer = this.#nodes;
    this.#nodes = document.nodes;
    const { state } = document;
    const isReferred = typeof state === "string";
    const parts = this.settings(
      GRAPH_FIELDS,
      isReferred ? { ...document, state: undefined } : document,
      {},
      GRAPH_KEYS,
    );
    if (isReferred && this.code) parts.state = this.#referredState(state);
    this.#nodes = outer;
    return withOrigin(graphOf(this.code ? parts : withoutHoles(parts)), this.#options.base);
  }

  #referredState(reference: string): unknown {
    try {
      return new Graph("", { state: this.code!.get(reference) as StateDeclaration }).settings.state;
    } catch (error) {
      return this.fail("invalid_value", `The fields in ${reference} are wrong. ${messageOf(error)}`, "state");
    }
  }

  node(document: NodeDocument, name: string = document.name!): GraphNode {
    if (document.type === REF_TYPE && this.code) return this.#referredNode(this.code.get(document.ref), name);
    const type = this.#options.nodeTypes.get(document.type);
    if (type) {
      return new GraphNode(name, type, this.#built.get(document) as Mapping ?? this.nodeSettings(type, document));
    }
    // Its own settings stay as the file has them.
    const own = Object.entries(document).filter(([key]) => !BASE_FIELDS.byFileKey.has(key) && !NODE_KEYS.has(key));
    const base = this.settings(BASE_FIELDS, document, {}, new Set(Object.keys(document)));
    return new GraphNode(name, this.#standIns.nodeType(document.type), { ...Object.fromEntries(own), ...base });
  }

  nodeSettings(type: NodeTypeInfo, document: NodeDocument): Mapping {
    const given = Object.freeze(this.settings(type.fields, document, {}, NODE_KEYS));
    if (!this.code) this.#built.set(document, given);
    return given;
  }

  #referredNode(code: unknown, name: string): GraphNode {
    if (typeof code === "function") return functionNode(name, code as NodeFunction);
    const node = code as GraphNode;
    if (node.name !== name) {
      this.fail("invalid_value", [`The node in the code is named ${node.name}`, "Use one name"], "ref");
    }
    // It brings targets that reading could not see.
    for (const target of [node.settings.defaultNext ?? END, ...Object.values(node.settings.transitions)]) {
      if (target === END || this.#nodes === undefined || Object.hasOwn(this.#nodes, target)) continue;
      const problem = `The node in the code goes to ${target}, and no node is named so`;
      this.fail("missing_target", [problem, "Add one"], "ref");
    }
    return node;
  }

  component(document: ComponentDocument): Component {
    const type = this.#options.components.get(document.component);
    if (!type) return this.#standIns.component(document.component);
    return new Component(type, Object.freeze(this.settings(type.fields, document, {}, COMPONENT_KEYS)));
  }

  protected override leaf(shape: LeafShape, value: unknown): unknown {
    // A hole, where reading reported an issue.
    if (value === undefined || (value === null && shape.kind !== "data")) return undefined;
    switch (shape.kind) {
      case "function":
        return this.#live(shape.wrapped ? (value as Mapping).ref : value);
      case "schema":
        return isStoredCode(value) ? this.#live(value) : decodeValue(value, this, this.#options);
      case "tool":
        return this.#tool(value as string);
      case "tools":
        return (value as string[]).map((name) => this.#tool(name));
      case "node":
        return this.node(value as NodeDocument, shape === NAMED_BY_KEY ? this.path.at(-1) as string : undefined);
      case "graph":
        return this.graph(value as GraphDocument);
      case "component":
        return this.component(value as ComponentDocument);
      case "encoded":
        return this.#decoded(shape, value);
      default:
        return typeof value === "object" ? decodeValue(value, this, this.#options) : value;
    }
  }

  #live(stored: unknown): unknown {
    return this.code ? this.code.get(stored) : this.#standIns.function(stored as StoredCode);
  }

  #tool(name: string): ToolBinding {
    return new ToolBinding(name, this.#options.tools?.get(name));
  }

  #decoded(shape: ShapeOf<"encoded">, value: unknown): unknown {
    const stored = this.visit(shape.stored, value);
    try {
      return shape.encoding.decode(stored);
    } catch (error) {
      return this.fail("invalid_value", `The setting's decode failed: ${messageOf(error)}`);
    }
  }

  protected override placeholder(_shape: Shape, value: object): unknown {
    return isPlaceholderMarker(value) ? decodeValue(value, this, this.#options) : undefined;
  }

  protected override mapping(shape: Shape, value: unknown): Mapping | undefined {
    if (typeof value !== "object" || value === null) return this.mismatch(shape, value);
    return shape.kind === "record" ? unescaped(value as Mapping) : value as Mapping;
  }

  protected override assemble(shape: ShapeOf<"record">, keys: readonly string[], values: readonly unknown[]): unknown {
    if (shape.value !== NAMED_BY_KEY) return super.assemble(shape, keys, values);
    const nodes = new Map<string, unknown>();
    keys.forEach((name, index) => values[index] && nodes.set(name, values[index]));
    return nodes;
  }

  /** Reading left the defaults out. In a sketch, one stands in for a setting that is wrong. */
  protected override isDefault(_field: Field, value: unknown): boolean {
    return value === undefined && !this.code;
  }

  /** Reading has run the checks that need no live value. */
  protected override checked(shape: Shape, value: unknown): unknown {
    return shape.kind === "data" || shape.kind === "encoded" ? super.checked(shape, value) : value;
  }
}

/** A graph's parts, less the edges that reading found too wrong to keep. */
function withoutHoles({ edges = [], ...parts }: Mapping): Mapping {
  return { ...parts, edges: (edges as (Edge | undefined)[]).filter((edge) => edge?.from && edge.to) };
}

/** The graph that a document describes, for checks and pictures. It takes none of the code that the document names. */
export function sketchOf(document: GraphDocument, { nodeTypes, components }: Catalog): Graph {
  return new Linker({ nodeTypes, components }).graph(document);
}
