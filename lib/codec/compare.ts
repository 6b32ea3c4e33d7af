/** What differs in meaning between two documents. Both must be in canonical form. */
import { formatPath, type Path } from "../base/issues.ts";
import { appendTo, isDeepEqual, isMapping, type Mapping, ownValue } from "../base/mapping.ts";
import { edgeName } from "../graph/edge.ts";
import { GRAPH_FIELDS } from "../graph/graph_settings.ts";
import { setting } from "../graph/setting.ts";
import { orderedEdgeGroups } from "../graph/wiring.ts";
import { type Field, type Fields, type Shape, shapeOf } from "../settings/shape.ts";
import { pickOption } from "../settings/union.ts";
import type { Catalog } from "./catalog.ts";
import { type EdgeDocument, type GraphDocument, type NodeDocument, valueAtPath } from "./document.ts";
import { FILE_FORMS } from "./markers.ts";

/** One difference between two graphs. */
export interface Difference {
  /** `added` and `removed` also cover a setting that leaves, or returns to, its default. */
  readonly kind: "added" | "removed" | "changed" | "reordered";
  /** Where it is in the second document, or in the first if it was removed. */
  readonly path: Path;
  /** The path in words, with any edge or nested node by name. */
  readonly where: string;
  /** The edge or nested node that it is in, in words. */
  readonly subject?: string;
  /** The value in the first document. */
  readonly before?: unknown;
  /** The value in the second document. */
  readonly after?: unknown;
}

/** A difference, with the declared setting that it is about, if its path ends at one. */
export type FieldDifference = Difference & { readonly field: Field | undefined };

/** Where a comparison is. The shape is unknown inside free data, and inside a type that was not registered. */
interface Context {
  readonly path: Path;
  readonly shape: Shape | undefined;
  readonly field?: Field | undefined;
}

const GRAPH: Shape = shapeOf(setting.graph());

/** A graph's parts are compared item by item even if one side lacks them, and the order of their keys is ignored. */
function isPartOfGraph({ field }: Context): boolean {
  return /^(nodes|state|edges|loops|joins)$/.test(field?.key!) && field === GRAPH_FIELDS.byKey.get(field!.key);
}

/** Whether a mapping holds settings, whose order is ignored. An unregistered type's are in the order typed. */
function isSettings({ shape }: Context, value: Mapping): boolean {
  return shape?.kind === "graph" || shape?.kind === "node" || isNamedNode(value) || "component" in value;
}

/** The context of one child of `holder`. */
function contextBelow(at: Context, holder: Mapping | unknown[], key: string | number, catalog: Catalog): Context {
  const shape = at.shape?.kind === "union" ? pickOption(at.shape, holder, FILE_FORMS) : at.shape;
  const field = shape && fieldsIn(shape, holder as Mapping, catalog)?.byFileKey.get(key as string);
  const inner = shape?.kind === "list" ? shape.item : shape?.kind === "record" ? shape.value : field?.shape;
  return { path: [...at.path, key], shape: inner, field };
}

/** The declared fields of a mapping that has this shape. */
function fieldsIn(shape: Shape, value: Mapping, catalog: Catalog): Fields | undefined {
  if (shape.kind === "node") return catalog.nodeTypes.get(value.type as string)?.fields;
  if (shape.kind === "component") return catalog.components.get(value.component as string)?.fields;
  return shape.kind === "graph" ? GRAPH_FIELDS : shape.kind === "struct" ? shape.fields : undefined;
}

export function differences(first: GraphDocument, second: GraphDocument, catalog: Catalog): FieldDifference[] {
  const found: FieldDifference[] = [];

  function note(kind: Difference["kind"], { path, field }: Context, before: unknown, after: unknown): void {
    const subject = subjectAt(kind === "removed" ? first : second, path);
    const where = formatPath(path) + (subject ? ` (${subject})` : "");
    found.push({ kind, path, where, ...subject && { subject }, before, after, field });
  }

  function compare(context: Context, before: unknown, after: unknown): void {
    if (isDeepEqual(before, after)) return;
    // A document may spell out a default, for other readers.
    if (context.field?.plainDefault === null && (before ?? after ?? null) === null) return;
    if (isPartOfGraph(context)) {
      before ??= Array.isArray(after) ? [] : {};
      after ??= Array.isArray(before) ? [] : {};
    }
    if (before === undefined || after === undefined) {
      note(before === undefined ? "added" : "removed", context, before, after);
    } else if (isMapping(before) && isMapping(after)) compareMappings(context, before, after);
    else if (isListOf(isEdge, before) && isListOf(isEdge, after)) compareEdges(context, before, after);
    else if (isListOf(isNamedNode, before) && isListOf(isNamedNode, after)) compareNestedNodes(context, before, after);
    else if (isListOf(isMapping, before) && isListOf(isMapping, after) && before.length === after.length) {
      before.forEach((item, index) => compare(contextBelow(context, after, index, catalog), item, after[index]));
    } else note("changed", context, before, after);
  }

  function compareMappings(context: Context, before: Mapping, after: Mapping): void {
    for (const key of new Set([...Object.keys(before), ...Object.keys(after)])) {
      if (context.path.length === 0 && key === "written_by") continue;
      const below = contextBelow(context, Object.hasOwn(after, key) ? after : before, key, catalog);
      compare(below, ownValue(before, key), ownValue(after, key));
    }
    if (isPartOfGraph(context) || isSettings(context, after)) return;
    const was = Object.keys(before).filter((key) => Object.hasOwn(after, key));
    const now = Object.keys(after).filter((key) => Object.hasOwn(before, key));
    if (!isDeepEqual(was, now)) note("reordered", context, was, now);
  }

  /** Pairs edges by their ends, so that adding one does not make every later one differ. */
  function compareEdges(context: Context, before: EdgeDocument[], after: EdgeDocument[]): void {
    const { partners, unpaired } = pair(before, after, [(edge) => JSON.stringify(edge), fullEdgeName]);
    const at = (index: number): Context => contextBelow(context, after, index, catalog);
    const { joins = {} } = valueAtPath(second, context.path.slice(0, -1)) as GraphDocument;
    const moved = new Set<number>();
    for (const group of orderedEdgeGroups(after, Object.keys(joins))) {
      let latest = -1;
      for (const index of group.filter((index) => partners[index] !== undefined)) {
        if (partners[index]! < latest) moved.add(index);
        latest = Math.max(latest, partners[index]!);
      }
    }
    after.forEach((edge, index) => {
      compare(at(index), before[partners[index] ?? -1], edge);
      if (moved.has(index)) note("reordered", at(index), partners[index], index);
    });
    for (const index of unpaired) note("removed", at(index), before[index], undefined);
  }

  function compareNestedNodes(context: Context, before: NodeDocument[], after: NodeDocument[]): void {
    const { partners, unpaired } = pair(before, after, [(node) => node.name!]);
    const at = (index: number): Context => contextBelow(context, after, index, catalog);
    after.forEach((node, index) => compare(at(index), before[partners[index] ?? -1], node));
    for (const index of unpaired) note("removed", at(index), before[index], undefined);
    const kept = partners.filter((partner) => partner !== undefined);
    const [was, now] = [kept.toSorted((a, b) => a - b), kept].map((order) => order.map((index) => before[index]!.name));
    if (!isDeepEqual(was, now)) note("reordered", context, was, now);
  }

  compare({ path: [], shape: GRAPH }, first, second);
  return found;
}

/** For each item of `after`, finds its index in `before`. Items that one key leaves unpaired are tried with the next. */
function pair<Item>(
  before: readonly Item[],
  after: readonly Item[],
  keys: readonly ((item: Item) => string)[],
): { partners: (number | undefined)[]; unpaired: Set<number> } {
  const partners: (number | undefined)[] = after.map(() => undefined);
  const unpaired = new Set(before.keys());
  for (const keyOf of keys) {
    const waiting = new Map<string, number[]>();
    for (const index of [...unpaired].reverse()) appendTo(waiting, keyOf(before[index]!), index);
    after.forEach((item, index) => unpaired.delete((partners[index] ??= waiting.get(keyOf(item))?.pop())!));
  }
  return { partners, unpaired };
}

function isNamedNode(value: unknown): value is NodeDocument {
  return isMapping(value) && typeof value.name === "string" && typeof value.type === "string";
}

function isEdge(value: unknown): value is EdgeDocument {
  return isMapping(value) && "from" in value && "to" in value;
}

function fullEdgeName(edge: EdgeDocument): string {
  return edgeName(edge, Infinity);
}

function isListOf<Item>(test: (item: unknown) => item is Item, value: unknown): value is Item[] {
  return Array.isArray(value) && value.every(test);
}

/** The innermost edge or nested node on a path, in words. */
export function subjectAt(document: unknown, path: Path): string | undefined {
  let subject: string | undefined;
  let value = document;
  for (const key of path) {
    value = (value as Mapping | undefined)?.[key];
    if (typeof key === "number" && isEdge(value)) subject = `edge ${fullEdgeName(value)}`;
    else if (isNamedNode(value)) subject = `node ${value.name}`;
  }
  return subject;
}
