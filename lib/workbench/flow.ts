/** The ways that a run can take through a document: edges, and every setting that names a node. */
import type { Path } from "../base/issues.ts";
import { isMapping, type Mapping } from "../base/mapping.ts";
import { END } from "../base/types.ts";
import { type Catalog, REF_TYPE } from "../codec/catalog.ts";
import { FILE_FORMS } from "../codec/file_forms.ts";
import { unescaped } from "../codec/markers.ts";
import { storedDefault } from "../codec/saver.ts";
import { listOf } from "../graph/edge.ts";
import { FUNCTION_TYPE } from "../graph/function_node.ts";
import { BASE_FIELDS, type NodeTypeInfo } from "../graph/node.ts";
import { formsPool } from "../graph/targets.ts";
import type { Field, Fields, Shape } from "../settings/shape.ts";
import { pickOption } from "../settings/union.ts";

/** One graph of a document, at the top or nested. */
export interface Flow {
  readonly document: Mapping;
  readonly path: Path;
  readonly entries: readonly string[];
  readonly nodes: ReadonlyMap<string, FlowNode>;
}

/** An edge as the document holds it. */
export interface FlowEdge {
  readonly index: number;
  readonly from: string;
  readonly to: string | readonly string[];
  readonly label?: unknown;
  readonly priority?: number;
  readonly condition?: Mapping;
  readonly router?: unknown;
  readonly parallel?: boolean;
  readonly filter?: unknown;
}

/** A setting that names a node. */
export interface Target {
  readonly to: string;
  /** Below the node, such as `["routes", "more"]`. */
  readonly setting: Path;
}

export class FlowNode {
  readonly name: string;
  readonly given: Mapping;
  readonly path: Path;
  /** Absent for a type that was not registered. */
  readonly type: NodeTypeInfo | undefined;
  readonly targets: Target[] = [];
  /** The edges that leave it, in the order in which they are tried. */
  readonly edges: FlowEdge[] = [];
  readonly nested: FlowNode[] = [];
  readonly graphs: Flow[] = [];
  loop:
    | { readonly max_iterations?: unknown; readonly exit_to?: string }
    | undefined;
  join: Mapping | undefined;

  constructor(name: string, given: Mapping, path: Path, catalog: Catalog) {
    this.name = name;
    this.given = given;
    this.path = path;
    this.type = given.type === REF_TYPE ? FUNCTION_TYPE : catalog.nodeTypes.get(given.type as string);
    this.#settings(this.fields, given, [], catalog);
  }

  get fields(): Fields {
    return this.type?.fields ?? BASE_FIELDS;
  }

  /** A setting by its key in files, or its default. */
  setting(key: string): unknown {
    const field = this.fields.byFileKey.get(key);
    return field && valueOf(field, this.given);
  }

  /** Whether the node's type is this one, or extends it. */
  is(typeName: string): boolean {
    for (let type = this.type; type; type = type.parent) {
      if (type.type === typeName) return true;
    }
    return false;
  }

  #settings(fields: Fields, given: Mapping, below: Path, catalog: Catalog): void {
    for (const field of flowFields(fields)) {
      this.#visit(field.shape, valueOf(field, given), [...below, field.fileKey], catalog);
    }
  }

  #visit(shape: Shape | undefined, value: unknown, below: Path, catalog: Catalog): void {
    if (
      !shape || value === null || value === undefined || FILE_FORMS.isPlaceholder(value)
    ) return;
    switch (shape.kind) {
      case "target":
        return void this.targets.push({ to: value as string, setting: below });
      case "node": {
        const node = value as Mapping;
        return void this.nested.push(new FlowNode(String(node.name), node, [...this.path, ...below], catalog));
      }
      case "graph":
        return void this.graphs.push(flowOf(value as Mapping, catalog, [...this.path, ...below]));
      case "list":
        return [value].flat().forEach((item, index) => this.#visit(shape.item, item, [...below, index], catalog));
      case "record":
        return entriesOf(value).forEach(([key, item]) => this.#visit(shape.value, item, [...below, key], catalog));
      case "struct":
        return this.#settings(shape.fields, value as Mapping, below, catalog);
      case "union":
        return this.#visit(pickOption(shape, value, FILE_FORMS), value, below, catalog);
    }
  }
}

function valueOf(field: Field, given: Mapping): unknown {
  return Object.hasOwn(given, field.fileKey) ? given[field.fileKey] : storedDefault(field);
}

const knownFlowFields = new WeakMap<Fields, readonly Field[]>();

/** The few settings of a type that can hold a target, a node or a graph. */
function flowFields(fields: Fields): readonly Field[] {
  if (!knownFlowFields.has(fields)) {
    knownFlowFields.set(fields, fields.list.filter(({ shape }) => bearsOnFlow(shape)));
  }
  return knownFlowFields.get(fields)!;
}

function bearsOnFlow(shape: Shape): boolean {
  if (shape.kind === "list") return bearsOnFlow(shape.item);
  if (shape.kind === "record") return bearsOnFlow(shape.value);
  if (shape.kind === "struct") return flowFields(shape.fields).length > 0;
  if (shape.kind === "union") return shape.options.some(bearsOnFlow);
  return shape.kind === "target" || shape.kind === "node" || shape.kind === "graph";
}

/** The entries of a stored mapping. A placeholder has none. */
export function entriesOf(stored: unknown): [string, unknown][] {
  return isMapping(stored) && !FILE_FORMS.isPlaceholder(stored) ? Object.entries(unescaped(stored)) : [];
}

export function flowOf(document: Mapping, catalog: Catalog, path: Path = []): Flow {
  const nodes = new Map<string, FlowNode>();
  for (const [name, given] of entriesOf(document.nodes)) {
    nodes.set(name, new FlowNode(name, given as Mapping, [...path, "nodes", name], catalog));
  }
  (Array.isArray(document.edges) ? document.edges : []).forEach((edge, index) => {
    nodes.get(edge?.from)?.edges.push({ ...edge, index });
  });
  for (const { edges } of nodes.values()) {
    edges.sort((a, b) => (b.priority ?? 0) - (a.priority ?? 0));
  }
  for (const [name, loop] of entriesOf(document.loops)) {
    if (nodes.has(name)) nodes.get(name)!.loop = loop as Mapping;
  }
  for (const [name, join] of entriesOf(document.joins)) {
    if (nodes.has(name)) nodes.get(name)!.join = join as Mapping;
  }
  return { document, path, entries: listOf(document.entry as string[] ?? []), nodes };
}

/** The nodes that a node's settings name. It may pass on the route that a nested node chose. */
export function namedTargets({ targets, nested }: FlowNode): string[] {
  return [...targets.map(({ to }) => to), ...nested.flatMap(namedTargets)];
}

/** Whether the model orders the nodes, because nothing wires them. */
export function isPool({ document, nodes, entries }: Flow): boolean {
  const edges = (document.edges as unknown[] | undefined)?.length ?? 0;
  const counts = { nodes: nodes.size, edges, loops: Object.keys(document.loops ?? {}).length, entries: entries.length };
  return formsPool(document.mode, counts, () => [...nodes.values()].flatMap(namedTargets).some((to) => to !== END));
}
