/** What differs in meaning between two documents. Both must be canonical: saved, or read. */
import { formatPath, type Path } from "../base/issues.ts";
import { addTo, isMapping, type Mapping, ownValue, sameData } from "../base/mapping.ts";
import { edgeName } from "../graph/edge.ts";
import { GRAPH_FIELDS } from "../graph/graph_settings.ts";
import { setting } from "../graph/setting.ts";
import { queuesOf } from "../graph/wiring.ts";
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
interface Place {
  readonly path: Path;
  readonly shape: Shape | undefined;
  readonly field?: Field | undefined;
}

const GRAPH: Shape = shapeOf(setting.graph());

/** These are compared item by item, and the order of the mappings among them has no effect on a run. */
function isPartOfGraph({ field }: Place): boolean {
  return /^(nodes|state|edges|loops|joins)$/.test(field?.key!) && field === GRAPH_FIELDS.byKey.get(field!.key);
}

/** The settings of a type that was not registered stay in the order in which they were typed. */
function isSettings({ shape }: Place, value: Mapping): boolean {
  return shape?.kind === "graph" || shape?.kind === "node" || isNamedNode(value) || "component" in value;
}

/** The place of one part of `holder`. */
function placeBelow(
  { path, shape }: Place,
  holder: Mapping | unknown[],
  key: string | number,
  catalog: Catalog,
): Place {
  if (shape?.kind === "union") shape = pickOption(shape, holder, FILE_FORMS);
  const field = shape && fieldsOf(shape, holder as Mapping, catalog)?.byFileKey.get(key as string);
  const inner = shape?.kind === "list" ? shape.item : shape?.kind === "record" ? shape.value : field?.shape;
  return { path: [...path, key], shape: inner, field };
}

function fieldsOf(shape: Shape, value: Mapping, catalog: Catalog): Fields | undefined {
  switch (shape.kind) {
    case "graph":
      return GRAPH_FIELDS;
    case "struct":
      return shape.fields;
    case "node":
      return catalog.nodeTypes.get(value.type as string)?.fields;
    case "component":
      return catalog.components.get(value.component as string)?.fields;
  }
}

export function differences(first: GraphDocument, second: GraphDocument, catalog: Catalog): FieldDifference[] {
  const found: FieldDifference[] = [];

  function note(kind: Difference["kind"], { path, field }: Place, before: unknown, after: unknown): void {
    const subject = subjectAt(kind === "removed" ? first : second, path);
    const where = formatPath(path) + (subject ? ` (${subject})` : "");
    found.push({ kind, path, where, ...subject && { subject }, before, after, field });
  }

  function compare(place: Place, before: unknown, after: unknown): void {
    if (sameData(before, after)) return;
    if (isPartOfGraph(place)) {
      before ??= Array.isArray(after) ? [] : {};
      after ??= Array.isArray(before) ? [] : {};
    }
    if (before === undefined || after === undefined) {
      note(before === undefined ? "added" : "removed", place, before, after);
    } else if (isMapping(before) && isMapping(after)) compareMappings(place, before, after);
    else if (isListOf(isEdge, before) && isListOf(isEdge, after)) compareEdges(place, before, after);
    else if (isListOf(isNamedNode, before) && isListOf(isNamedNode, after)) compareNestedNodes(place, before, after);
    else if (isListOf(isMapping, before) && isListOf(isMapping, after) && before.length === after.length) {
      before.forEach((item, index) => compare(placeBelow(place, after, index, catalog), item, after[index]));
    } else note("changed", place, before, after);
  }

  function compareMappings(place: Place, before: Mapping, after: Mapping): void {
    for (const key of new Set([...Object.keys(before), ...Object.keys(after)])) {
      if (place.path.length === 0 && key === "written_by") continue;
      const below = placeBelow(place, Object.hasOwn(after, key) ? after : before, key, catalog);
      compare(below, ownValue(before, key), ownValue(after, key));
    }
    if (isPartOfGraph(place) || isSettings(place, after)) return;
    const was = Object.keys(before).filter((key) => Object.hasOwn(after, key));
    const now = Object.keys(after).filter((key) => Object.hasOwn(before, key));
    if (!sameData(was, now)) note("reordered", place, was, now);
  }

  /** Pairs edges by their ends, so that adding one does not make every later one differ. */
  function compareEdges(place: Place, before: EdgeDocument[], after: EdgeDocument[]): void {
    const { partners, unpaired } = pair(before, after, [(edge) => JSON.stringify(edge), wholeName]);
    const at = (index: number): Place => placeBelow(place, after, index, catalog);
    const { joins = {} } = valueAtPath(second, place.path.slice(0, -1)) as GraphDocument;
    const latest = new Map<string, number>();
    after.forEach((edge, index) => {
      const partner = partners[index];
      if (partner === undefined) return note("added", at(index), undefined, edge);
      compare(at(index), before[partner], edge);
      const queues = queuesOf(edge, (name) => Object.hasOwn(joins, name));
      if (queues.some((queue) => partner < (latest.get(queue) ?? -1))) note("reordered", at(index), partner, index);
      for (const queue of queues) latest.set(queue, Math.max(partner, latest.get(queue) ?? -1));
    });
    for (const index of unpaired) note("removed", at(index), before[index], undefined);
  }

  function compareNestedNodes(place: Place, before: NodeDocument[], after: NodeDocument[]): void {
    const { partners, unpaired } = pair(before, after, [(node) => node.name!]);
    const at = (index: number): Place => placeBelow(place, after, index, catalog);
    after.forEach((node, index) => compare(at(index), before[partners[index] ?? -1], node));
    for (const index of unpaired) note("removed", at(index), before[index], undefined);
    const kept = partners.filter((partner) => partner !== undefined);
    const [was, now] = [kept.toSorted((a, b) => a - b), kept].map((order) => order.map((index) => before[index]!.name));
    if (!sameData(was, now)) note("reordered", place, was, now);
  }

  compare({ path: [], shape: GRAPH }, first, second);
  return found;
}

/** For each item of `after`, its index in `before`: by the first key where one matches, and then by the next. */
function pair<Item>(
  before: readonly Item[],
  after: readonly Item[],
  keys: readonly ((item: Item) => string)[],
): { partners: (number | undefined)[]; unpaired: Set<number> } {
  const partners: (number | undefined)[] = after.map(() => undefined);
  const unpaired = new Set(before.keys());
  for (const keyOf of keys) {
    const waiting = new Map<string, number[]>();
    for (const index of [...unpaired].reverse()) addTo(waiting, keyOf(before[index]!), index);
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

function wholeName(edge: EdgeDocument): string {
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
    if (typeof key === "number" && isEdge(value)) subject = `edge ${wholeName(value)}`;
    else if (isNamedNode(value)) subject = `node ${value.name}`;
  }
  return subject;
}
