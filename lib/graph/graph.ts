import { hintFor, refusal } from "../base/issues.ts";
import { type Mapping, mappingOf } from "../base/mapping.ts";
import type { RuntimeOnly } from "../base/secrets/placeholder.ts";
import type { State, Undeclared } from "../base/types.ts";
import { build, KIND, withDefaults } from "../settings/build.ts";
import { type Condition, type Edge, HiddenEdges, type Join, listOf, type Loop, type Router } from "./edge.ts";
import { functionNode, type NodeFunction } from "./function_node.ts";
import { COMMON_FIELDS, EDGE_SHAPE, entryShape, GRAPH_FIELDS, SETTING_FIELDS } from "./graph_settings.ts";
import type { GraphSettings } from "./graph_settings.ts";
import { GraphNode, type NodeOptions } from "./node.ts";
import type { HasNode, NodeFor, Optional, SettingsAt } from "./options.ts";
import { checkStateFields } from "./rules.ts";
import type { StateOf, StateOption } from "./state.ts";
import { fieldsOfState } from "./zod_state.ts";

/** What `new Graph()` takes. */
export type GraphOptions<Declared> = Partial<Omit<GraphSettings, "name" | "state">> & {
  readonly state?: StateOption<Declared>;
};

/** The options of an edge. */
export type EdgeOptions<S = State> = Optional<Omit<Edge<S>, "from" | "to" | "router">>;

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
export class Graph<Declared = Undeclared> {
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
  /** Types only. */
  declare readonly "~declared"?: { state(declared: Declared): void };

  /** Makes an empty graph. The `state` option also types the state that its functions see. */
  constructor(name = "graph", options: GraphOptions<Declared> = {}) {
    this.settings = build([], (builder) => {
      const given = builder.given(SETTING_FIELDS, { ...options, name, state: fieldsOfState(options.state) });
      if (builder.issues.length === 0) checkStateFields(given.state, builder);
      return Object.freeze(withDefaults(COMMON_FIELDS, given)) as unknown as GraphSettings;
    });
    if (options.mode === undefined) modeless.add(this);
  }

  /** The graph's name. */
  get name(): string {
    return this.settings.name;
  }

  /** The graph's mode. */
  get mode(): GraphSettings["mode"] {
    return this.settings.mode;
  }

  /** Adds a node. The type of the graph that this returns remembers its settings, for `node` and `updateNode`. */
  addNode<Node extends GraphNode<StateOf<Declared>>>(node: NodeFor<StateOf<Declared>, Node>): this & HasNode<Node>;
  /** Adds a node that calls a function with the state. */
  addNode<Name extends string>(
    name: Name,
    run: NodeFunction<StateOf<Declared>>,
    options?: NodeOptions,
  ): this & HasNode<GraphNode<never, { run: NodeFunction }, Name>>;
  addNode(nodeOrName: unknown, run?: NodeFunction<StateOf<Declared>>, options?: NodeOptions): this {
    const node = typeof nodeOrName === "string" ? functionNode(nodeOrName, run!, options) : asNode(nodeOrName);
    if (!this.nodes.has(node.name)) return setNode(this, node);
    throw refusal("duplicate", ["nodes", node.name], ["The graph already has a node of this name", "Rename one"]);
  }

  /** Changes some of a node's settings. `undefined` restores a default. */
  updateNode<Name extends string>(
    name: Name,
    changes: NodeOptions<SettingsAt<this, Name>, never, StateOf<Declared>>,
  ): this {
    editable(this).nodes.set(name, (this.node(name) as GraphNode).with(changes as State));
    return this;
  }

  /** Puts a node in the place of the one with its name, and keeps the wiring. */
  replaceNode<Node extends GraphNode<StateOf<Declared>>>(node: NodeFor<StateOf<Declared>, Node>): Graph<Declared> {
    this.node(asNode(node).name);
    return setNode(this, node as GraphNode);
  }

  /** Removes a node, with its budget, its join and the edges that have no other end. */
  removeNode(name: string): Graph<Declared> {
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
  node<Name extends string>(name: Name): GraphNode<StateOf<Declared>, SettingsAt<this, Name>> {
    const node = this.nodes.get(name);
    if (!node) throw refusal("missing_target", ["nodes"], [`No node is named ${name}`, hintFor(name, this.nodes)]);
    return node as never;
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
  addEdge(from: string, to: string | readonly string[], options: EdgeOptions<StateOf<Declared>> = {}): this {
    appendEdge(editable(this).edges, { from, to, ...options });
    return this;
  }

  /** Adds an edge that is taken when a condition holds. */
  when(from: string, to: string | readonly string[], condition: Condition<StateOf<Declared>>): this {
    return this.addEdge(from, to, { condition });
  }

  /** Adds an edge whose function picks one or more of the declared targets. */
  addRouter<const Target extends string>(
    from: string,
    router: Router<StateOf<Declared>, NoInfer<Target>> | RuntimeOnly<Router<StateOf<Declared>, NoInfer<Target>>>,
    targets: readonly Target[],
    options: EdgeOptions<StateOf<Declared>> = {},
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
    condition: Condition<StateOf<Declared>>,
    options: { readonly exitTo: string; readonly maxIterations?: number },
  ): this {
    const { exitTo, maxIterations } = options;
    this.addEdge(node, exitTo, { condition, label: "exit_loop", priority: 10 }).addEdge(node, node, { label: "loop" });
    return maxIterations === undefined ? this : this.setLoop(node, { ...options, maxIterations });
  }

  /** Gives a node a budget, and a way out for when it is spent. */
  setLoop(node: string, loop: { readonly maxIterations: number; readonly exitTo?: string }): this {
    editable(this).loops.set(node, buildPart("loops", node, loop));
    return this.nodes.has(node) ? setNode(this, this.nodes.get(node)!) : this;
  }

  /** Sets how a node takes the branches that reach it. The default mode here is `all`. */
  setJoin(node: string, options: Optional<Join<StateOf<Declared>>> = {}): this {
    editable(this).joins.set(node, buildPart("joins", node, { ...options, mode: options.mode ?? "all" }));
    return this;
  }

  /** @internal */
  get [KIND](): string {
    return "graph";
  }
}

/** The graph's parts, which are read-only to its users. */
function editable(graph: Graph): Editable {
  return graph as unknown as Editable;
}

type Editable = {
  entries: readonly string[];
  nodes: Map<string, GraphNode>;
  edges: Edge[];
  loops: Map<string, Loop>;
  joins: Map<string, Join>;
};

/** The budget that other readers of the native format give a node that states none. */
const OTHERS_MAX_ITERATIONS = 10;

/** The lower of a node's two budgets holds, so a default that is below its loop's is lifted. */
function setNode<G extends Graph>(graph: G, node: GraphNode): G {
  const budget = graph.loops.get(node.name)?.maxIterations;
  const isTooLow = typeof budget === "number" && !("maxIterations" in node.given) && budget > defaultBudget(node);
  editable(graph).nodes.set(node.name, isTooLow ? node.with({ maxIterations: null }) : node);
  return graph;
}

function defaultBudget({ settings: { maxIterations, flags } }: GraphNode): number {
  // Other readers count a retryable node's attempts by it, and so need a number.
  if (maxIterations === undefined && !flags.includes("retryable")) return OTHERS_MAX_ITERATIONS;
  return maxIterations ?? Infinity;
}

function asNode(node: unknown): GraphNode {
  if (node instanceof GraphNode) return node;
  throw refusal("invalid_value", ["nodes"], "Expected a node, such as promptNode(name)");
}

function buildPart<Part>(key: "loops" | "joins", node: string, given: object): Part {
  return build([key, node], (builder) => builder.visit(entryShape(key), given)) as Part;
}

function buildEdge(index: number, edge: object): Edge {
  return build(["edges", index], (builder) => builder.visit(EDGE_SHAPE, edge)) as Edge;
}

/** Keyed by a graph's array of edges. Removing an edge replaces that array, and so discards the entry. */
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
export function partsOf({ settings, entries, nodes, edges, loops, joins }: Graph): Mapping {
  const asMapping = (map: ReadonlyMap<string, unknown>): Mapping => mappingOf([...map.keys()], (key) => map.get(key));
  const entry = entries.length === 1 ? entries[0] : entries;
  return { ...settings, entry, nodes: asMapping(nodes), edges, loops: asMapping(loops), joins: asMapping(joins) };
}

/** The reverse of `partsOf`. It checks nothing, so the parts must have been through a `Builder`. */
export function graphOf(parts: Mapping): Graph {
  const { entry = [], nodes = {}, edges = [], loops = {}, joins = {}, ...settings } = parts;
  const asMap = (part: unknown): unknown => part instanceof Map ? part : new Map(Object.entries(part as Mapping));
  return Object.assign(Object.create(Graph.prototype), {
    settings: Object.freeze(withDefaults(COMMON_FIELDS, settings)),
    entries: listOf(entry as string[]),
    nodes: asMap(nodes),
    edges: [...edges as Edge[]],
    loops: asMap(loops),
    joins: asMap(joins),
  });
}

/** The file that each loaded graph's relative paths start at. It is kept outside, so that equal graphs stay equal. */
export const origins: WeakMap<Graph, URL> = new WeakMap();

/** The graphs that were built or read with no `mode`. They are static. */
export const modeless: WeakSet<object> = new WeakSet();

export function withOrigin(graph: Graph, file: URL | undefined): Graph {
  if (file?.protocol === "file:") origins.set(graph, file);
  return graph;
}
