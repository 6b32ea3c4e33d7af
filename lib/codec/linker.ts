/** Walks a document that has been read, and whose needs are met, into live settings. */
import { SettingsMaker } from "../graph/build.ts";
import { Component } from "../graph/component.ts";
import { functionNode, type NodeFunction } from "../graph/function_node.ts";
import { type Graph, GRAPH_FIELDS, graphOf, NAMED_BY_KEY } from "../graph/graph.ts";
import { messageOf, type Path } from "../graph/issues.ts";
import type { Mapping } from "../graph/mapping.ts";
import { GraphNode } from "../graph/node.ts";
import type { Shape, ShapeOf } from "../graph/shape.ts";
import { ToolBinding } from "../graph/tool.ts";
import { pickOption } from "../graph/union.ts";
import type { LeafShape, Space } from "../graph/walker.ts";
import { REF_TYPE } from "./catalog.ts";
import { FILE_FORMS, isStoredCode } from "./file_forms.ts";
import { isPlaceholderMarker, unescaped } from "./markers.ts";
import type { CodecOptions } from "./options.ts";
import { COMPONENT_KEYS, GRAPH_KEYS, NODE_KEYS } from "./reader.ts";
import { decodeValue } from "./value.ts";

export class Linker extends SettingsMaker {
  protected readonly from: Space = "file";
  readonly #options: CodecOptions;
  /** The live value for each reference and each `{ $code }`. */
  readonly code: ReadonlyMap<unknown, unknown>;

  constructor(options: CodecOptions, code: ReadonlyMap<unknown, unknown>, path?: Path) {
    super(path);
    this.#options = options;
    this.code = code;
  }

  graph(document: Mapping): Graph {
    return graphOf(this.settings(GRAPH_FIELDS, document, {}, GRAPH_KEYS));
  }

  node(document: Mapping, name = document.name as string): GraphNode {
    if (document.type === REF_TYPE) {
      const node = this.code.get(document.ref) as GraphNode | NodeFunction;
      if (typeof node === "function") return functionNode(name, node);
      if (node.name !== name) {
        this.fail("invalid_value", `The node in the code is named ${node.name}. Use one name`, "ref");
      }
      return node;
    }
    const type = this.#options.nodeTypes.get(document.type as string)!;
    return new GraphNode(name, type, Object.freeze(this.settings(type.fields, document, {}, NODE_KEYS)));
  }

  component(document: Mapping): Component {
    const type = this.#options.components.get(document.component as string)!;
    return new Component(type, Object.freeze(this.settings(type.fields, document, {}, COMPONENT_KEYS)));
  }

  protected leaf(shape: LeafShape, value: unknown): unknown {
    switch (shape.kind) {
      case "function":
        return this.code.get(shape.wrapped ? (value as Mapping).ref : value);
      case "schema":
        return isStoredCode(value) ? this.code.get(value) : decodeValue(value, this, this.#options);
      case "tool":
        return this.#tool(value as string);
      case "tools":
        return (value as string[]).map((name) => this.#tool(name));
      case "node":
        return this.node(value as Mapping, shape === NAMED_BY_KEY ? this.#key() : undefined);
      case "graph":
        return this.graph(value as Mapping);
      case "component":
        return this.component(value as Mapping);
      case "encoded":
        return this.#decoded(shape, value);
      default:
        return typeof value === "object" ? decodeValue(value, this, this.#options) : value;
    }
  }

  #key(): string {
    return this.path.at(-1) as string;
  }

  #tool(name: string): ToolBinding {
    return new ToolBinding(name, this.#options.tools.get(name));
  }

  #decoded(shape: ShapeOf<"encoded">, value: unknown): unknown {
    const stored = this.visit(shape.stored, value);
    try {
      return shape.encoding.decode(stored);
    } catch (error) {
      return this.fail("invalid_value", `The setting's decode failed: ${messageOf(error)}`);
    }
  }

  protected placeholder(_shape: Shape, value: object): unknown {
    return isPlaceholderMarker(value) ? decodeValue(value, this, this.#options) : undefined;
  }

  protected override mapping(shape: Shape, value: unknown): Mapping {
    return shape.kind === "record" ? unescaped(value as Mapping) : value as Mapping;
  }

  protected override assemble(shape: ShapeOf<"record">, keys: readonly string[], values: readonly unknown[]): unknown {
    if (shape.value !== NAMED_BY_KEY) return super.assemble(shape, keys, values);
    const nodes = new Map<string, unknown>();
    keys.forEach((name, index) => nodes.set(name, values[index]));
    return nodes;
  }

  /** Reading left the defaults out. */
  protected override isDefault(): boolean {
    return false;
  }

  protected pick(shape: ShapeOf<"union">, value: unknown): Shape | undefined {
    return pickOption(shape, value, FILE_FORMS);
  }

  protected override finish(shape: Shape, value: unknown): unknown {
    return super.finish(shape, shape.kind === "data" || shape.kind === "encoded" ? this.checked(shape, value) : value);
  }
}
