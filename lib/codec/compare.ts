/** What differs in meaning between two documents. Both must be canonical: saved, or read. */
import { formatPath, type Path } from "../base/issues.ts";
import { addTo } from "../base/lists.ts";
import { isMapping, type Mapping, ownValue, sameData } from "../base/mapping.ts";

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

// These are compared item by item, and the order of the mappings among them has no effect on a run.
const PARTS = new Set<unknown>(["nodes", "state", "edges", "loops", "joins"]);

function isPartOfGraph(path: Path): boolean {
  return PARTS.has(path.at(-1)) && (path.length === 1 || (path.length > 3 && path.at(-2) === "subgraph"));
}

/** The settings of a type that was not registered stay in the order in which they were typed. */
function isSettings(path: Path, value: Mapping): boolean {
  return isNamedNode(value) || "component" in value || (path.at(-2) === "nodes" && isPartOfGraph(path.slice(0, -1)));
}

export function differences(first: Mapping, second: Mapping): Difference[] {
  const found: Difference[] = [];

  function note(kind: Difference["kind"], path: Path, before: unknown, after: unknown): void {
    const subject = subjectAt(kind === "removed" ? first : second, path);
    found.push({
      kind,
      path,
      where: formatPath(path) + (subject ? ` (${subject})` : ""),
      ...subject && { subject },
      before,
      after,
    });
  }

  function compare(path: Path, before: unknown, after: unknown): void {
    if (sameData(before, after)) return;
    if (isPartOfGraph(path)) {
      before ??= Array.isArray(after) ? [] : {};
      after ??= Array.isArray(before) ? [] : {};
    }
    if (before === undefined || after === undefined) {
      note(before === undefined ? "added" : "removed", path, before, after);
    } else if (isMapping(before) && isMapping(after)) compareMappings(path, before, after);
    else if (isListOf(isEdge, before) && isListOf(isEdge, after)) compareEdges(path, before, after);
    else if (isListOf(isNamedNode, before) && isListOf(isNamedNode, after)) compareNestedNodes(path, before, after);
    else if (isListOf(isMapping, before) && isListOf(isMapping, after) && before.length === after.length) {
      before.forEach((item, index) => compare([...path, index], item, after[index]));
    } else note("changed", path, before, after);
  }

  function compareMappings(path: Path, before: Mapping, after: Mapping): void {
    for (const key of new Set([...Object.keys(before), ...Object.keys(after)])) {
      if (path.length > 0 || key !== "written_by") compare([...path, key], ownValue(before, key), ownValue(after, key));
    }
    if (path.length === 0 || isPartOfGraph(path) || isSettings(path, after)) return;
    const was = Object.keys(before).filter((key) => Object.hasOwn(after, key));
    const now = Object.keys(after).filter((key) => Object.hasOwn(before, key));
    if (!sameData(was, now)) note("reordered", path, was, now);
  }

  /** Pairs edges by their ends, so that adding one does not make every later one differ. */
  function compareEdges(path: Path, before: Mapping[], after: Mapping[]): void {
    const { partners, unpaired } = pair(before, after, [(edge) => JSON.stringify(edge), edgeName]);
    // Order matters among a node's edges of one priority, and among those that a join folds.
    const latest = new Map<string, number>();
    const joins = valueAt(second, [...path.slice(0, -1), "joins"]) ?? {};
    after.forEach((edge, index) => {
      const partner = partners[index];
      if (partner === undefined) return note("added", [...path, index], undefined, edge);
      compare([...path, index], before[partner], edge);
      const joined = [edge.to].flat().filter((to) => Object.hasOwn(joins, to as string));
      const groups = [`from ${edge.priority ?? 0} ${edge.from}`, ...joined.map((to) => `to ${to}`)];
      if (groups.some((group) => partner < (latest.get(group) ?? -1))) {
        note("reordered", [...path, index], partner, index);
      }
      for (const group of groups) latest.set(group, Math.max(partner, latest.get(group) ?? -1));
    });
    for (const index of unpaired) note("removed", [...path, index], before[index], undefined);
  }

  function compareNestedNodes(path: Path, before: Mapping[], after: Mapping[]): void {
    const { partners, unpaired } = pair(before, after, [(node) => node.name as string]);
    after.forEach((node, index) => compare([...path, index], before[partners[index] ?? -1], node));
    for (const index of unpaired) note("removed", [...path, index], before[index], undefined);
    const kept = partners.filter((partner) => partner !== undefined);
    const [was, now] = [kept.toSorted((a, b) => a - b), kept].map((order) => order.map((index) => before[index]!.name));
    if (!sameData(was, now)) note("reordered", path, was, now);
  }

  compare([], first, second);
  return found;
}

/** For each item of `after`, its index in `before`: by the first key where one matches, and then by the next. */
function pair(
  before: readonly Mapping[],
  after: readonly Mapping[],
  keys: readonly ((item: Mapping) => string)[],
): { partners: (number | undefined)[]; unpaired: Set<number> } {
  const partners: (number | undefined)[] = after.map(() => undefined);
  const unpaired = new Set(before.keys());
  for (const keyOf of keys) {
    const waiting = new Map<string, number[]>();
    for (const index of [...unpaired].reverse()) {
      const key = keyOf(before[index]!);
      addTo(waiting, key, index);
    }
    after.forEach((item, index) => unpaired.delete((partners[index] ??= waiting.get(keyOf(item))?.pop())!));
  }
  return { partners, unpaired };
}

function isNamedNode(value: unknown): value is Mapping {
  return isMapping(value) && typeof value.name === "string" && typeof value.type === "string";
}

function isEdge(value: unknown): value is Mapping {
  return isMapping(value) && "from" in value && "to" in value;
}

function isListOf(test: (item: unknown) => item is Mapping, value: unknown): value is Mapping[] {
  return Array.isArray(value) && value.every(test);
}

function edgeName({ from, to }: Mapping): string {
  return `${from} -> ${[to].flat().join(", ")}`;
}

function valueAt(document: unknown, path: Path): unknown {
  return path.reduce((value, key) => (value as Mapping | undefined)?.[key], document);
}

/** The innermost edge or nested node on a path, in words. */
export function subjectAt(document: unknown, path: Path): string | undefined {
  let subject: string | undefined;
  let value = document;
  for (const key of path) {
    value = (value as Mapping | undefined)?.[key];
    if (typeof key === "number" && isEdge(value)) subject = `edge ${edgeName(value)}`;
    else if (isNamedNode(value)) subject = `node ${value.name}`;
  }
  return subject;
}
