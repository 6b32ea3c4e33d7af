/** Answers what only a heap snapshot knows: which scope holds a variable, and what `this` and `super` are. */
import { getOrCreate } from "../collections.ts";
import type { Location } from "./internals.ts";
import type { Inspector } from "./session.ts";

interface Snapshot {
  snapshot: {
    meta: { node_fields: string[]; node_types: [string[]]; edge_types: [string[]]; location_fields: string[] };
  };
  nodes: number[];
  edges: number[];
  locations: number[];
  strings: string[];
}

/** A position in the snapshot. Two scopes are the same one when these are equal. */
export type HeapNode = number;

type Edge = { readonly type: string; readonly name: string | number; readonly to: HeapNode };

// V8 writes these fields first for a node, and these three for an edge.
const [TYPE, NAME, ID, , EDGE_COUNT] = [0, 1, 2, 3, 4];
const EDGE_FIELDS = 3;
const ODDBALLS = new Map<string, unknown>([["undefined", undefined], ["null", null], ["true", true], ["false", false]]);

export class Heap {
  readonly #inspector: Inspector;
  readonly #data: Snapshot;
  readonly #nodeFields: number;
  readonly #firstEdge: Uint32Array;
  readonly #closures = new Map<number, HeapNode>();
  readonly #localNames = new Map<HeapNode, readonly string[]>();
  /** Live objects by their ids in the snapshot. */
  readonly #objects = new Map<number, unknown>();
  #locations: Map<HeapNode, Location> | undefined;

  static async take(inspector: Inspector): Promise<Heap> {
    return new Heap(inspector, JSON.parse((await inspector.snapshot()).join("")));
  }

  private constructor(inspector: Inspector, data: Snapshot) {
    this.#inspector = inspector;
    this.#data = data;
    this.#nodeFields = data.snapshot.meta.node_fields.length;
    this.#firstEdge = new Uint32Array(data.nodes.length / this.#nodeFields);
    for (let node = 0, edge = 0; node < data.nodes.length; node += this.#nodeFields) {
      this.#firstEdge[node / this.#nodeFields] = edge;
      edge += data.nodes[node + EDGE_COUNT]! * EDGE_FIELDS;
      if (this.#type(node) === "closure") this.#closures.set(data.nodes[node + ID]!, node);
    }
  }

  /** Each function's scopes, innermost first. A function made after the snapshot has none. */
  async scopeChains(functions: readonly object[]): Promise<HeapNode[][]> {
    return (await this.#inspector.heapIdsOf(functions)).map((id) => {
      const chain: HeapNode[] = [];
      let scope = this.#follow(this.#closures.get(id), "context");
      for (; scope !== undefined; scope = this.#follow(scope, "previous")) chain.push(scope);
      return chain;
    });
  }

  /** Where each function was written, and the scope in which it was made. Other values have neither. */
  async definitions(values: readonly object[]): Promise<({ location: Location; scope: HeapNode } | undefined)[]> {
    const locations = this.#locations ??= this.#readLocations();
    return (await this.#inspector.heapIdsOf(values)).map((id) => {
      const closure = this.#closures.get(id);
      const [location, scope] = [locations.get(closure!), this.#follow(closure, "context")];
      return location && scope !== undefined ? { location, scope } : undefined;
    });
  }

  /** The innermost scope that declares one of these names. */
  declaring(chain: readonly HeapNode[], ...names: string[]): HeapNode | undefined {
    return chain.find((scope) => this.#namesIn(scope).some((name) => names.includes(name)));
  }

  /** What a scope holds under a name, hidden names such as `this` included. */
  slot(scope: HeapNode | undefined, name: string): HeapNode | undefined {
    if (scope === undefined) return undefined;
    const edges = this.#edges(scope);
    // A function's scope names its slots; a block's only numbers them.
    const named = edges.find((edge) => edge.type === "context" && edge.name === name);
    if (named) return named.to;
    const names = this.#namesIn(scope);
    const slots = edges.filter((edge) => edge.type === "hidden");
    return slots.length === names.length ? slots[names.indexOf(name)]?.to : undefined;
  }

  /** The function expression around a function that has this name. Its scope holds it apart from its variables. */
  functionNamed(chain: readonly HeapNode[], name: string): HeapNode | undefined {
    return chain.map((scope) => this.slot(scope, name)).find((node) => node !== undefined);
  }

  /** The function that an object of the runtime holds in a hidden field, such as a registry's callback. */
  async hiddenFunction(object: object): Promise<HeapNode | undefined> {
    const [id] = await this.#inspector.heapIdsOf([object]);
    const { nodes } = this.#data;
    let node = 0;
    while (node < nodes.length && nodes[node + ID] !== id) node += this.#nodeFields;
    if (node >= nodes.length) return undefined;
    return this.#edges(node).find(({ type, to }) => type !== "property" && this.#type(to) === "closure")?.to;
  }

  /**
   * The live value of each node, or nothing where the snapshot does not hold it exactly. V8 walks the whole heap for
   * each object that it is asked for, so the `likely` ones are tried first.
   */
  async values(
    nodes: readonly (HeapNode | undefined)[],
    likely: () => readonly object[],
  ): Promise<({ value: unknown } | undefined)[]> {
    const isObject = (node?: HeapNode) => node !== undefined && /^(object|closure|regexp)$/.test(this.#type(node));
    const idOf = (node?: HeapNode) => this.#data.nodes[node! + ID]!;
    const missing = () => [...new Set(nodes.filter(isObject).map(idOf))].filter((id) => !this.#objects.has(id));
    if (missing().length > 0) {
      const known = new Set(this.#objects.values());
      const untried = likely().filter((value) => !known.has(value));
      (await this.#inspector.heapIdsOf(untried)).forEach((id, index) => this.#objects.set(id, untried[index]));
    }
    const ids = missing();
    (await this.#inspector.heapObjects(ids)).forEach((value, index) => this.#objects.set(ids[index]!, value));
    return nodes.map((node) => {
      if (isObject(node)) return { value: this.#objects.get(idOf(node)) };
      if (node === undefined || this.#type(node).includes("string")) return undefined;
      // Node 20 calls them all by their type, and each holds its own name.
      const [name = ""] = this.#name(node).endsWith("Oddball")
        ? this.#textsAmong(this.#edges(node).map(({ to }) => to))
        : [this.#name(node)];
      return ODDBALLS.has(name) ? { value: ODDBALLS.get(name) } : undefined;
    });
  }

  #readLocations(): Map<HeapNode, Location> {
    const { locations, snapshot: { meta: { location_fields: fields } } } = this.#data;
    const found = new Map<HeapNode, Location>();
    for (let at = 0; at < locations.length; at += fields.length) {
      const field = (name: string) => locations[at + fields.indexOf(name)]!;
      const location = { scriptId: `${field("script_id")}`, lineNumber: field("line"), columnNumber: field("column") };
      found.set(field("object_index"), location);
    }
    return found;
  }

  /** A function's scope names its slots. A block's names are in its description, or if there are many in a table. */
  #namesIn(scope: HeapNode): readonly string[] {
    const info = this.#follow(scope, "scope_info");
    if (info === undefined) return [];
    return getOrCreate(this.#localNames, info, () => {
      const named = this.#edges(scope).filter(({ type }) => type === "context").map(({ name }) => `${name}`);
      if (named.length > 0) return named;
      const parts = this.#edges(info).filter(({ type }) => type === "hidden").map(({ to }) => to);
      const table = parts.find((part) => this.#name(part) === "(context local names)");
      return this.#textsAmong(table === undefined ? parts : this.#edges(table).map(({ to }) => to));
    });
  }

  #textsAmong(nodes: readonly HeapNode[]): string[] {
    return nodes.filter((node) => this.#type(node) === "string").map((node) => this.#name(node));
  }

  #follow(node: HeapNode | undefined, name: string): HeapNode | undefined {
    if (node === undefined) return undefined;
    return this.#edges(node).find((edge) => edge.type === "internal" && edge.name === name)?.to;
  }

  #edges(node: HeapNode): Edge[] {
    const { edges, nodes, strings, snapshot } = this.#data;
    const first = this.#firstEdge[node / this.#nodeFields]!;
    return Array.from({ length: nodes[node + EDGE_COUNT]! }, (_, index) => {
      const at = first + index * EDGE_FIELDS;
      const type = snapshot.meta.edge_types[0][edges[at]!]!;
      const isNumbered = type === "element" || type === "hidden";
      return { type, name: isNumbered ? edges[at + 1]! : strings[edges[at + 1]!]!, to: edges[at + 2]! };
    });
  }

  #type(node: HeapNode): string {
    return this.#data.snapshot.meta.node_types[0][this.#data.nodes[node + TYPE]!]!;
  }

  #name(node: HeapNode): string {
    return this.#data.strings[this.#data.nodes[node + NAME]!]!;
  }
}
