/** Walks a document that has been read, and whose needs are met, into live settings. */
import { messageOf, type Path } from "../base/issues.ts";
import type { Mapping } from "../base/mapping.ts";
import { END } from "../base/types.ts";
import { Component } from "../graph/component.ts";
import { functionNode, type NodeFunction } from "../graph/function_node.ts";
import { Graph, graphOf } from "../graph/graph.ts";
import { GRAPH_FIELDS, NAMED_BY_KEY } from "../graph/graph_settings.ts";
import { GraphNode } from "../graph/node.ts";
import { withOrigin } from "../graph/origin.ts";
import type { StateDeclaration } from "../graph/state.ts";
import type { ShapeOf } from "../settings/shape.ts";
import { ToolBinding } from "../settings/tool.ts";
import type { LeafShape } from "../settings/walker.ts";
import { COMPONENT_KEYS, GRAPH_KEYS, NODE_KEYS, REF_TYPE } from "./catalog.ts";
import type { CodecOptions } from "./options.ts";
import { Unpacker } from "./unpacker.ts";

export class Linker extends Unpacker {
  readonly #options: CodecOptions;
  /** The nodes of the graph that is being linked. */
  #nodes: Mapping | undefined;
  /** The live value for each reference and each `{ $code }`. */
  readonly code: ReadonlyMap<unknown, unknown>;

  constructor(options: CodecOptions, code: ReadonlyMap<unknown, unknown>, path?: Path) {
    super(options, path);
    this.#options = options;
    this.code = code;
  }

  graph(document: Mapping): Graph {
    const outer = this.#nodes;
    this.#nodes = document.nodes as Mapping | undefined;
    const graph = this.#graph(document);
    this.#nodes = outer;
    return withOrigin(graph, this.#options.base);
  }

  #graph(document: Mapping): Graph {
    const { state, ...parts } = document;
    if (typeof state !== "string") return graphOf(this.settings(GRAPH_FIELDS, document, {}, GRAPH_KEYS));
    return graphOf({ ...this.settings(GRAPH_FIELDS, parts, {}, GRAPH_KEYS), state: this.#referredState(state) });
  }

  #referredState(reference: string): unknown {
    try {
      return new Graph("", { state: this.code.get(reference) as StateDeclaration }).settings.state;
    } catch (error) {
      return this.fail("invalid_value", `The fields in ${reference} are wrong. ${messageOf(error)}`, "state");
    }
  }

  node(document: Mapping, name = document.name as string): GraphNode {
    if (document.type === REF_TYPE) {
      const node = this.code.get(document.ref) as GraphNode | NodeFunction;
      if (typeof node === "function") return functionNode(name, node);
      if (node.name !== name) {
        this.fail("invalid_value", [`The node in the code is named ${node.name}`, "Use one name"], "ref");
      }
      this.#referredTargets(node);
      return node;
    }
    const type = this.#options.nodeTypes.get(document.type as string)!;
    return new GraphNode(name, type, Object.freeze(this.settings(type.fields, document, {}, NODE_KEYS)));
  }

  /** A node from the code brings targets that reading could not see. */
  #referredTargets({ settings }: GraphNode): void {
    for (const target of [settings.defaultNext ?? END, ...Object.values(settings.transitions)]) {
      if (target === END || this.#nodes === undefined || Object.hasOwn(this.#nodes, target)) continue;
      this.fail(
        "missing_target",
        [`The node in the code goes to ${target}, and no node is named so`, "Add one"],
        "ref",
      );
    }
  }

  component(document: Mapping): Component {
    const type = this.#options.components.get(document.component as string)!;
    return new Component(type, Object.freeze(this.settings(type.fields, document, {}, COMPONENT_KEYS)));
  }

  protected live(stored: unknown): unknown {
    return this.code.get(stored);
  }

  protected tool(name: string): ToolBinding {
    return new ToolBinding(name, this.#options.tools.get(name));
  }

  protected nested(shape: LeafShape, document: Mapping): unknown {
    if (shape.kind === "graph") return this.graph(document);
    if (shape.kind === "component") return this.component(document);
    return this.node(document, shape === NAMED_BY_KEY ? this.path.at(-1) as string : undefined);
  }

  protected override assemble(shape: ShapeOf<"record">, keys: readonly string[], values: readonly unknown[]): unknown {
    if (shape.value !== NAMED_BY_KEY) return super.assemble(shape, keys, values);
    const nodes = new Map<string, unknown>();
    keys.forEach((name, index) => nodes.set(name, values[index]));
    return nodes;
  }
}
