/**
 * The one view of where a graph's nodes lead: edges, budgets, joins, and every setting that names a node. The runner
 * takes it of a live graph. Checks and pictures take it of a document's sketch.
 *
 * @module
 */
import type { Path, ReasonParts } from "../base/issues.ts";
import { appendTo } from "../base/mapping.ts";
import { reachTest } from "../base/reach.ts";
import { END, type State } from "../base/types.ts";
import { findSettings, type FoundSetting } from "../settings/find.ts";
import { conditionKind, type Edge, type Join, listOf, type Loop } from "./edge.ts";
import { type Graph, modeless } from "./graph.ts";
import type { BaseSettings, GraphNode, NodeTypeInfo } from "./node.ts";
import type { Gate } from "./traits.ts";

/** The node that a spent budget leads to when nothing else is declared. */
export const ERROR_NODE = "__error__";

const WIRING_KINDS = ["target", "node", "graph"] as const;

/** A graph's nodes, each with its wiring. It does not check that their targets exist. */
export class Wiring {
  /** The graph. */
  readonly graph: Graph;
  /** Where the graph is in its document. */
  readonly path: Path;
  /** The graph's own nodes, by name. */
  readonly nodes: ReadonlyMap<string, WiredNode>;
  #leadsTo: ((from: string, to: string) => boolean) | undefined;

  /** Takes the graph as it is now. Later changes to it are not seen. */
  constructor(graph: Graph, path: Path = []) {
    this.graph = graph;
    this.path = path;
    const leaving = edgesLeaving(graph.edges);
    const nodes = new Map<string, WiredNode>();
    for (const [name, node] of graph.nodes) nodes.set(name, new WiredNode(node, this, leaving.get(name) ?? []));
    this.nodes = nodes;
  }

  /** Whether a model orders the nodes, because nothing wires them. */
  get isPool(): boolean {
    return this.graph.mode === "autonomous" && this.isUnwired;
  }

  /** Whether it has several nodes, and nothing says in what order they run. */
  get isUnwired(): boolean {
    const { edges, loops, entries } = this.graph;
    return this.nodes.size > 1 && edges.length === 0 && loops.size === 0 && entries.length <= 1 &&
      [...this.nodes.values()].every((node) => node.namedTargets.length === 0);
  }

  /** Whether any path leads from one node to another. */
  leadsTo(from: string, to: string): boolean {
    this.#leadsTo ??= reachTest(new Map([...this.nodes].map(([name, node]) => [name, node.successors])));
    return this.#leadsTo(from, to);
  }
}

/** Why a graph that names no mode cannot run, if it cannot: either an edge was forgotten, or a pool was meant. */
export function modeProblem(graph: Graph): ReasonParts | undefined {
  if (!modeless.has(graph) || graph.edges.length > 0 || !new Wiring(graph).isUnwired) return undefined;
  return ["No edge connects the nodes", "Add edges, or set mode to autonomous to let a model choose their order"];
}

/** What decides the order of edges. It is the same in a graph and in its document. */
type Ranked = Pick<Edge, "from" | "to"> & { readonly priority?: number };

/** By node, the indexes of the edges that leave it, in the order in which they are tried. */
function edgesLeaving(edges: readonly Ranked[]): Map<string, number[]> {
  const leaving = new Map<string, number[]>();
  edges.forEach(({ from }, index) => appendTo(leaving, from, index));
  const priorityOf = (index: number): number => edges[index]!.priority ?? 0;
  for (const indexes of leaving.values()) if (indexes.length > 1) indexes.sort((a, b) => priorityOf(b) - priorityOf(a));
  return leaving;
}

/**
 * The groups of edges, as indexes, whose written order affects a run: a node's edges of one priority, which are tried
 * in order, and the edges into a join, whose branches are merged in order.
 */
export function orderedEdgeGroups(edges: readonly Ranked[], joins: readonly string[]): number[][] {
  const groups = new Map<string, number[]>();
  for (const [from, indexes] of edgesLeaving(edges)) {
    for (const index of indexes) appendTo(groups, `${edges[index]!.priority ?? 0} ${from}`, index);
  }
  const arriving = new Map(joins.map((name): [string, number[]] => [name, []]));
  edges.forEach(({ to }, index) => [to].flat().forEach((name) => arriving.get(name)?.push(index)));
  return [...groups.values(), ...arriving.values()];
}

/** A next node that a node picks by its own settings, and not by an edge. */
export interface Choice {
  /** A node, or `END`. */
  readonly to: string;
  /** What pictures write on the arrow. */
  readonly label: string;
  /** The setting that names it, such as `["routes", "more"]`. */
  readonly setting: Path;
}

/** How a node picks the next one, as far as its settings tell. */
export interface Routing {
  /** The targets that it picks by itself. */
  readonly choices: readonly Choice[];
  /**
   * What happens when it picks none and no edge's condition holds. `end`: a plain edge or `default_next` is taken, or
   * else the branch ends. `edges`: the same, but one of them always applies. `default_next`: that is taken before any
   * edge. `never`: it always picks one.
   */
  readonly otherwise: "end" | "edges" | "default_next" | "never";
  /** Whether its plain edges are taken whatever it picks. */
  readonly keepsEdges?: boolean;
}

/** A node with its wiring. A nested node has no edges, budget or join of its own. */
export class WiredNode<Settings = State> {
  /** The node's name. */
  readonly name: string;
  /** The node itself. */
  readonly node: GraphNode;
  /** The node's type. */
  readonly type: NodeTypeInfo;
  /** Every setting. A `secret()` or `runtimeOnly()` may be unfilled, and a function may be a stand-in. */
  readonly settings: Readonly<Settings & BaseSettings>;
  /** The graph that it is in. */
  readonly wiring: Wiring;
  /** The edges that leave it, in the order in which they are tried. */
  readonly edges: readonly Edge[];
  /** The index of each in the graph's edges. */
  readonly edgeIndexes: readonly number[];
  /** Its entry in the graph's loops. */
  readonly loop: Loop | undefined;
  /** How often it may run. */
  readonly budget: number;
  /** Its join, if that is of mode `all`. */
  readonly join: Join | undefined;
  readonly #nestedAt: Path | undefined;
  #found: readonly FoundSetting[] | undefined;
  #nested: readonly WiredNode[] | undefined;
  #graphs: readonly Wiring[] | undefined;

  /** Made by {@linkcode Wiring}. */
  constructor(node: GraphNode, wiring: Wiring, edgeIndexes: number[], nestedAt?: Path) {
    const { edges, loops, joins } = wiring.graph;
    const join = nestedAt ? undefined : joins.get(node.name);
    this.name = node.name;
    this.node = node;
    this.type = node.type;
    this.settings = node.settings as Settings & BaseSettings;
    this.wiring = wiring;
    this.edgeIndexes = edgeIndexes;
    this.edges = edgeIndexes.map((index) => edges[index]!);
    this.loop = nestedAt ? undefined : loops.get(node.name);
    this.budget = Math.min(node.settings.maxIterations ?? Infinity, this.loop?.maxIterations ?? Infinity);
    this.join = join?.mode === "all" ? join : undefined;
    this.#nestedAt = nestedAt;
  }

  /** Where it is in its document. */
  get path(): Path {
    return this.#nestedAt ?? [...this.wiring.path, "nodes", this.name];
  }

  /** The path in its document of the edge at this index of `edges`. */
  pathOfEdge(index: number): Path {
    return [...this.wiring.path, "edges", this.edgeIndexes[index]!];
  }

  /** Where its own wiring says to go when the budget is spent. */
  get exit(): string | undefined {
    return this.loop?.exitTo ?? this.settings.transitions.error;
  }

  /** The nodes that its settings hold. */
  get nested(): readonly WiredNode[] {
    return this.#nested ??= this.#settingsOfKind("node").map(({ value, path }) =>
      new WiredNode(value as GraphNode, this.wiring, [], [...this.path, ...path])
    );
  }

  /** The graphs that its settings hold. */
  get graphs(): readonly Wiring[] {
    return this.#graphs ??= this.#settingsOfKind("graph").map(({ value, path }) =>
      new Wiring(value as Graph, [...this.path, ...path])
    );
  }

  /** Each of its own settings that names a node or `END`, labelled by its key. */
  get targets(): Choice[] {
    return this.#settingsOfKind("target").map(({ value, path }) => {
      const key = String(path.findLast((key) => typeof key === "string"));
      return { to: value as string, label: path.length === 1 ? key.replace(/^on_/, "") : key, setting: path };
    });
  }

  /** The nodes that its settings name. It may pass on the route that a nested node chose, so those count too. */
  get namedTargets(): string[] {
    const names: string[] = [];
    let nested = 0;
    for (const { shape, value } of this.#settingsOfKind()) {
      if (shape.kind === "target" && value !== END) names.push(value as string);
      if (shape.kind === "node") { for (const name of this.nested[nested++]!.namedTargets) names.push(name); }
    }
    return names;
  }

  /** Every node that its settings, its edges or its loop name. */
  get successors(): string[] {
    const names = this.namedTargets;
    for (const edge of this.edges) for (const to of listOf(edge.to)) if (to !== END) names.push(to);
    if (this.loop?.exitTo && this.loop.exitTo !== END) names.push(this.loop.exitTo);
    return names;
  }

  /** How it picks the next node. This follows its targets, and its type's `gate` and `routing` traits. */
  get routing(): Routing {
    const choices = this.targets.filter(({ setting: [key, below] }) =>
      key !== "default_next" && (key !== "transitions" || below !== "error")
    );
    const usual: Routing = { choices, otherwise: this.type.gate ? this.#otherwiseAt(this.type.gate) : "end" };
    return { ...usual, ...this.type.routing?.(this as never, usual) };
  }

  #otherwiseAt({ yes, no, timeout }: Gate): Routing["otherwise"] {
    const isRouted = (key: string | undefined): boolean => key === undefined || this.node.settings[key] !== null;
    if (!isRouted(yes)) return "end";
    if (isRouted(no)) return isRouted(timeout) ? "never" : "edges";
    return this.edges.some((edge) => /^(guard_failed|denied)$/.test(conditionKind(edge)!)) ? "edges" : "end";
  }

  #settingsOfKind(kind?: (typeof WIRING_KINDS)[number]): readonly FoundSetting[] {
    this.#found ??= findSettings(this.type.fields, this.settings, WIRING_KINDS);
    return kind ? this.#found.filter(({ shape }) => shape.kind === kind) : this.#found;
  }
}

/** Every node of a graph, with those that they hold and those of nested graphs. */
export function* everyNode(nodes: Iterable<WiredNode>): Generator<WiredNode> {
  for (const node of nodes) {
    yield node;
    yield* everyNode(node.nested);
    for (const graph of node.graphs) yield* everyNode(graph.nodes.values());
  }
}
