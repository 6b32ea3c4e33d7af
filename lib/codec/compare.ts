/** What differs in meaning between two documents. Both must be canonical: saved, or read. */
import { formatPath, type Path } from "../graph/issues.ts";
import { isMapping, type Mapping, sameData } from "../graph/mapping.ts";

/** One difference between two graphs. */
export interface Difference {
  /** `added` and `removed` also cover a setting that leaves, or returns to, its default. */
  readonly kind: "added" | "removed" | "changed" | "reordered";
  /** Where it is in the second document, or in the first if it was removed. */
  readonly path: Path;
  /** The path in words, with any edge or nested node by name. */
  readonly where: string;
  /** The value in the first document. */
  readonly before?: unknown;
  /** The value in the second document. */
  readonly after?: unknown;
}

// The order of these parts of a graph has no effect on a run.
const UNORDERED = new Set<unknown>(["nodes", "state", "loops", "joins"]);

export function differences(first: Mapping, second: Mapping): Difference[] {
  const found: Difference[] = [];

  function note(kind: Difference["kind"], path: Path, before: unknown, after: unknown): void {
    const subject = subjectAt(kind === "removed" ? first : second, path);
    found.push({ kind, path, where: formatPath(path) + (subject ? ` (${subject})` : ""), before, after });
  }

  function compare(path: Path, before: unknown, after: unknown): void {
    if (sameData(before, after)) return;
    const isPart = path.at(-1) === "edges" || UNORDERED.has(path.at(-1));
    if (isPart && (path.length === 1 || path.at(-2) === "subgraph")) {
      before ??= Array.isArray(after) ? [] : {};
      after ??= Array.isArray(before) ? [] : {};
    }
    if (before === undefined || after === undefined) {
      note(before === undefined ? "added" : "removed", path, before, after);
    } else if (isMapping(before) && isMapping(after)) compareMappings(path, before, after);
    else if (isListOf(isEdge, before) && isListOf(isEdge, after)) compareEdges(path, before, after);
    else if (isListOf(isMapping, before) && isListOf(isMapping, after) && before.length === after.length) {
      before.forEach((item, index) => compare([...path, index], item, after[index]));
    } else note("changed", path, before, after);
  }

  function compareMappings(path: Path, before: Mapping, after: Mapping): void {
    const own = (mapping: Mapping, key: string): unknown => Object.hasOwn(mapping, key) ? mapping[key] : undefined;
    for (const key of new Set([...Object.keys(before), ...Object.keys(after)])) {
      if (path.length > 0 || key !== "written_by") compare([...path, key], own(before, key), own(after, key));
    }
    if (path.length === 0 || UNORDERED.has(path.at(-1))) return;
    const was = Object.keys(before).filter((key) => Object.hasOwn(after, key));
    const now = Object.keys(after).filter((key) => Object.hasOwn(before, key));
    if (!sameData(was, now)) note("reordered", path, was, now);
  }

  /** Pairs edges by their ends, so that adding one does not make every later one differ. */
  function compareEdges(path: Path, before: Mapping[], after: Mapping[]): void {
    const unpaired = new Map<string, number[]>();
    for (let index = before.length - 1; index >= 0; index--) {
      const ends = edgeName(before[index]!);
      if (unpaired.get(ends)?.push(index) === undefined) unpaired.set(ends, [index]);
    }
    // Order matters among the edges that leave a node, and among those that a join folds.
    const latest = new Map<string, number>();
    const joins = valueAt(second, [...path.slice(0, -1), "joins"]) ?? {};
    after.forEach((edge, index) => {
      const partner = unpaired.get(edgeName(edge))?.pop();
      if (partner === undefined) return note("added", [...path, index], undefined, edge);
      compare([...path, index], before[partner], edge);
      const joined = [edge.to].flat().filter((to) => Object.hasOwn(joins, to as string));
      const groups = [`from ${edge.from}`, ...joined.map((to) => `to ${to}`)];
      if (groups.some((group) => partner < (latest.get(group) ?? -1))) {
        note("reordered", [...path, index], partner, index);
      }
      for (const group of groups) latest.set(group, Math.max(partner, latest.get(group) ?? -1));
    });
    for (const index of [...unpaired.values()].flat().sort((a, b) => a - b)) {
      note("removed", [...path, index], before[index], undefined);
    }
  }

  compare([], first, second);
  return found;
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
    else if (isMapping(value) && typeof value.name === "string" && "type" in value) subject = `node ${value.name}`;
  }
  return subject;
}
