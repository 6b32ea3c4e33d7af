import { hintFor, refusal } from "../base/issues.ts";
import { type Mapping, mappingOf } from "../base/mapping.ts";
import type { RuntimeOnly } from "../base/secrets/placeholder.ts";
import type { State, Undeclared } from "../base/types.ts";
import { build, KIND, withDefaults } from "../settings/build.ts";
import { type Condition, type Edge, HiddenEdges, type Join, listOf, type Loop, type Router } from "./edge.ts";
import { functionNode, type FunctionNodeOptions, type NodeFunction } from "./function_node.ts";
import {
  COMMON_FIELDS,
  EDGE_SHAPE,
  entryShape,
  GRAPH_FIELDS,
  type GraphSettings,
  SETTING_FIELDS,
} from "./graph_settings.ts";
import { GraphNode } from "./node.ts";
import { checkStateFields } from "./rules.ts";
import type { StateDeclaration, StateField, StateOf } from "./state.ts";

/** Makes a misspelt setting of a state field a compile error. */
export type OnlyFieldSettings<Declared> = {
  [K in keyof Declared]: Declared[K] extends string ? unknown
    : Declared[K] extends { readonly "~standard": unknown } ? "Declare this field as { schema }"
    : string extends keyof Declared[K] ? unknown
    : { [Key in Exclude<keyof Declared[K], keyof StateField>]: never };
};

/** What `new Graph()` takes. */
export type GraphOptions<Declared> = Partial<Omit<GraphSettings, "name" | "state">> & {
  readonly state?: Declared & NoInfer<OnlyFieldSettings<Declared>>;
};

/** Settings that may each be left out or kept out of files. */
export type Optional<T> = { readonly [K in keyof T]?: T[K] | RuntimeOnly<T[K]> | undefined };

/** The options of an edge. */
export type EdgeOptions<S = State> = Optional<Omit<Edge<S>, "from" | "to" | "router">>;

/** The state type that a graph's declaration gives its functions. */
export type StateFor<Declared> = string extends keyof Declared ? Undeclared : StateOf<Declared>;

/**
 * An agent graph. Each method changes the graph and returns it. Targets may be named before they are
 * added: saving and running check them.
 *
 * ```ts
 * import { END, Graph } from "@graphkeep/graphkeep";
 * import assert from "node:assert/strict";
 *
 * const graph = new Graph("countdown", { state: { left: { type: "integer", default: 3 } } })
 *   .addNode("tick", (state) => ({ left: state.left - 1 }))
 *   .addRouter("tick", (state) => state.left > 0 ? "tick" : END, ["tick", END])
 *   .setEntry("tick");
 *
 * assert.deepEqual(graph.entries, ["tick"]);
 * ```
 */
// deno-lint-ignore no-explicit-any
export class Graph<Declared extends StateDeclaration = any> {
  /** Everything but the nodes and the wiring. */
  readonly settings: GraphSettings;
  /** Where a run starts. */
  readonly entries: readonly string[] = [];
  /** The nodes by name, in the order added. */
  readonly nodes: ReadonlyMap<string, GraphNode> = new Map();
  /** The edges, in the order added. */
  readonly edges: readonly Edge[] = [];
  /** Loop budgets, by node. */
  readonly loops: ReadonlyMap<string, Loop> = new Map();
  /** Joins, by node. A node without one runs once for each arrival. */
  readonly joins: ReadonlyMap<string, Join> = new Map();

  /** Makes an empty graph. The `state` option also types the state that its functions see. */
  constructor(name = "graph", options: GraphOptions<Declared> = {}) {
    this.settings = build([], (builder) => {
      const given = builder.given(SETTING_FIELDS, { ...options, name });
      if (builder.issues.length === 0) checkStateFields(given.state, builder);
      return Object.freeze(withDefaults(COMMON_FIELDS, given)) as unknown as GraphSettings;
    });
  }

  /** The graph's name. */
  get name(): string {
    return this.settings.name;
  }

  /** The graph's mode. */
  get mode(): GraphSettings["mode"] {
    return this.settings.mode;
  }

  /** Adds a node. */
  addNode(node: GraphNode<StateFor<Declared>>): this;
  /** Adds a node that calls a function with the state. */
  addNode(name: string, run: NodeFunction<StateFor<Declared>>, options?: FunctionNodeOptions): this;
  addNode(nodeOrName: GraphNode<never> | string, run?: unknown, options?: FunctionNodeOptions): this {
    const node = typeof nodeOrName === "string" ? functionNode(nodeOrName, run as NodeFunction, options) : nodeOrName;
    if (this.nodes.has(checked(node).name)) {
      throw refusal("duplicate", ["nodes", node.name], ["The graph already has a node of this name", "Rename one"]);
    }
    editable(this).nodes.set(node.name, withRoomFor(this.loops.get(node.name), node as GraphNode));
    return this;
  }

  /** Changes some of a node's settings. `undefined` restores a default. */
  updateNode(name: string, changes: Readonly<Record<string, unknown>>): this {
    editable(this).nodes.set(name, this.node(name).with(changes));
    return this;
  }

  /** Puts a node in the place of the one with its name, and keeps the wiring. */
  replaceNode(node: GraphNode<StateFor<Declared>>): this {
    editable(this).nodes.set(
      this.node(checked(node).name).name,
      withRoomFor(this.loops.get(node.name), node as GraphNode),
    );
    return this;
  }

  /** Removes a node, with its budget, its join and the edges that have no other end. */
  removeNode(name: string): this {
    this.node(name);
    const graph = editable(this);
    for (const byNode of [graph.nodes, graph.loops, graph.joins]) byNode.delete(name);
    graph.entries = graph.entries.filter((entry) => entry !== name);
    graph.edges = graph.edges.flatMap((edge, index) => {
      if (edge.from !== name && !listOf(edge.to).includes(name)) return edge;
      const to = listOf(edge.to).filter((target) => target !== name);
      return edge.from === name || to.length === 0 ? [] : [buildEdge(index, { ...edge, to })];
    });
    return this;
  }

  /** The node of this name. Throws if there is none. */
  node(name: string): GraphNode {
    const node = this.nodes.get(name);
    if (!node) throw refusal("missing_target", ["nodes"], [`No node is named ${name}`, hintFor(name, this.nodes)]);
    return node;
  }

  /** Sets where a run starts. Several entries start side by side. */
  setEntry(...names: string[]): this {
    const { shape } = GRAPH_FIELDS.byKey.get("entry")!;
    editable(this).entries = listOf(build(["entry"], (builder) => builder.visit(shape, names)) as string[]);
    return this;
  }

  /**
   * Adds an edge. A list of targets fans out: they run side by side. Of a node's edges the first that holds is taken,
   * so an edge that an earlier one would always hide is refused, unless you give it a `priority`.
   */
  addEdge(from: string, to: string | readonly string[], options: EdgeOptions<StateFor<Declared>> = {}): this {
    appendEdge(editable(this).edges, { from, to, ...options });
    return this;
  }

  /** Adds an edge that is taken when a condition holds. */
  when(from: string, to: string | readonly string[], condition: Condition<StateFor<Declared>>): this {
    return this.addEdge(from, to, { condition });
  }

  /** Adds an edge whose function picks one or more of the declared targets. */
  addRouter<const Target extends string>(
    from: string,
    router: Router<StateFor<Declared>, NoInfer<Target>> | RuntimeOnly<Router<StateFor<Declared>, NoInfer<Target>>>,
    targets: readonly Target[],
    options: EdgeOptions<StateFor<Declared>> = {},
  ): this {
    appendEdge(editable(this).edges, { from, to: targets, router, ...options });
    return this;
  }

  /** Removes the edges that `matches` picks. */
  removeEdges(matches: (edge: Edge) => boolean): this {
    editable(this).edges = this.edges.filter((edge) => !matches(edge));
    return this;
  }

  /** Repeats a node until a condition holds, or its budget is spent, and then goes to `exitTo`. */
  loopUntil(
    node: string,
    condition: Condition<StateFor<Declared>>,
    options: { readonly exitTo: string; readonly maxIterations?: number },
  ): this {
    this.addEdge(node, options.exitTo, { condition, label: "exit_loop", priority: 10 });
    this.addEdge(node, node, { label: "loop" });
    return options.maxIterations === undefined
      ? this
      : this.setLoop(node, { ...options, maxIterations: options.maxIterations });
  }

  /** Gives a node a budget, and a way out for when it is spent. */
  setLoop(node: string, loop: { readonly maxIterations: number; readonly exitTo?: string }): this {
    editable(this).loops.set(
      node,
      build(["loops", node], (builder) => builder.visit(entryShape("loops"), loop)) as Loop,
    );
    if (this.nodes.has(node)) this.replaceNode(this.node(node));
    return this;
  }

  /** Sets how a node takes the branches that reach it. The default mode here is `all`. */
  setJoin(node: string, options: Optional<Join<StateFor<Declared>>> = {}): this {
    const join = { ...options, mode: options.mode ?? "all" };
    editable(this).joins.set(
      node,
      build(["joins", node], (builder) => builder.visit(entryShape("joins"), join)) as Join,
    );
    return this;
  }

  /** @internal */
  get [KIND](): string {
    return "graph";
  }
}

interface Editable {
  settings: GraphSettings;
  entries: readonly string[];
  nodes: Map<string, GraphNode>;
  edges: Edge[];
  loops: Map<string, Loop>;
  joins: Map<string, Join>;
}

function editable(graph: Graph): Editable {
  return graph as unknown as Editable;
}

/** The lower of a node's two budgets holds, so a default must not cut short the one that was asked for. */
function withRoomFor(loop: Loop | undefined, node: GraphNode): GraphNode {
  const most = loop?.maxIterations;
  if (typeof most !== "number" || "maxIterations" in node.given) return node;
  return most > (node.settings.maxIterations ?? Infinity) ? node.with({ maxIterations: most }) : node;
}

function checked(node: unknown): GraphNode {
  if (node instanceof GraphNode) return node;
  throw refusal("invalid_value", ["nodes"], "Expected a node, such as promptNode(name)");
}

function buildEdge(index: number, edge: object): Edge {
  return build(["edges", index], (builder) => builder.visit(EDGE_SHAPE, edge)) as Edge;
}

/** By a graph's list of edges, which every change but an addition replaces. */
const hiddenEdges = new WeakMap<readonly Edge[], HiddenEdges>();

function appendEdge(edges: Edge[], given: Mapping): void {
  const edge = buildEdge(edges.length, given);
  let hidden = hiddenEdges.get(edges);
  if (!hidden) {
    hiddenEdges.set(edges, hidden = new HiddenEdges());
    for (const earlier of edges) hidden.addUnranked(earlier);
  }
  const problem = hidden.addUnranked(edge);
  if (problem && given.priority === undefined) throw refusal("shadowed", ["edges", edges.length], problem);
  edges.push(edge);
}

/** A graph in the form that `GRAPH_FIELDS` declares. */
export function partsOf(graph: Graph): Mapping {
  const { entries, edges } = graph;
  return {
    ...graph.settings,
    entry: entries.length === 1 ? entries[0] : entries,
    nodes: asMapping(graph.nodes),
    edges,
    loops: asMapping(graph.loops),
    joins: asMapping(graph.joins),
  };
}

/** The graph whose parts these are. They must be built already. */
export function graphOf(parts: Mapping): Graph {
  const { entry = [], nodes = {}, edges = [], loops = {}, joins = {}, ...settings } = parts;
  return Object.assign(Object.create(Graph.prototype), {
    settings: Object.freeze(withDefaults(COMMON_FIELDS, settings)),
    entries: listOf(entry as string[]),
    nodes: nodes instanceof Map ? nodes : asMap(nodes as Mapping),
    edges: [...edges as Edge[]],
    loops: asMap(loops as Mapping),
    joins: asMap(joins as Mapping),
  });
}

function asMapping(map: ReadonlyMap<string, unknown>): Mapping {
  return mappingOf([...map.keys()], (key) => map.get(key));
}

function asMap(mapping: Mapping): Map<string, unknown> {
  const map = new Map<string, unknown>();
  for (const key of Object.keys(mapping)) map.set(key, mapping[key]);
  return map;
}

/** The file that each loaded graph's relative paths start at. It is no part of the graph, so it is kept beside it. */
export const origins: WeakMap<Graph, URL> = new WeakMap();

export function withOrigin(graph: Graph, file: URL | undefined): Graph {
  if (file?.protocol === "file:") origins.set(graph, file);
  return graph;
}
