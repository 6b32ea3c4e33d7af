/** The native format's versions, and the steps between them. */
import { type Cursor, MAX_DEPTH, TOO_DEEP } from "../base/cursor.ts";
import { FormatNewerError, issueOf, type Path, type Reason } from "../base/issues.ts";
import { isMapping, type Mapping, mappingOf } from "../base/mapping.ts";
import { Bare, textOf } from "./bare.ts";
import { RELEASE } from "./release.ts";

export const FORMAT_VERSION = 2;

/** Gives the next version of a graph document, and leaves its input alone. */
type Migration = (graph: Mapping, cursor: Cursor) => Mapping;

/** The step from each version to the next. */
const MIGRATIONS: Readonly<Record<number, Migration>> = { 1: fromVersion1 };

/** The first keys of every saved graph. */
export function header(): Mapping {
  return { version: FORMAT_VERSION, written_by: `graphkeep ${RELEASE}` };
}

/** The version that a document states under `path`. A newer one throws, since nothing else can be judged. */
export function versionOf(stated: unknown, path: Path, cursor: Cursor): number {
  const version = stated instanceof Bare ? stated.value : stated;
  if (version === undefined && stated === undefined) return 1;
  if ((typeof version !== "bigint" && !Number.isInteger(version)) || Number(version) < 1) {
    cursor.issues.push(issueOf("invalid_value", path, ["Expected a whole number", `Write version: ${FORMAT_VERSION}`]));
    return FORMAT_VERSION;
  }
  if (Number(version) > FORMAT_VERSION) throw new FormatNewerError(Number(version), FORMAT_VERSION, { path });
  return Number(version);
}

export function migrate(graph: Mapping, from: number, cursor: Cursor): Mapping {
  for (let version = from; version < FORMAT_VERSION; version++) graph = MIGRATIONS[version]!(graph, cursor);
  return graph;
}

function fromVersion1(graph: Mapping, cursor: Cursor): Mapping {
  refuseLostConditions(graph.edges, cursor, ["edges"]);
  return { ...graph, nodes: eachOf(graph.nodes, (node, name) => respell(node, cursor, ["nodes", name])) };
}

/** Version 1 wrote `fan_out` as `fanout`. This also reaches the edges of subgraphs. */
function respell(node: unknown, cursor: Cursor, at: Path): unknown {
  if (!isMapping(node)) return node;
  if (at.length > MAX_DEPTH) cursor.stop(TOO_DEEP);
  return mappingOf(Object.keys(node), (key) => {
    const value = node[key];
    if (key === "type") return value === "fanout" ? "fan_out" : value;
    if ("type" in node && !NESTING_TYPES.has(node.type)) return value;
    if (key === "edges") refuseLostConditions(value, cursor, [...at, "edges"]);
    if (key === "nodes" || key === "node_pool" || key === "branches") {
      return eachOf(value, (child, place) => respell(child, cursor, [...at, key, place]));
    }
    return key === "body_node" || key === "wrapped_node" || key === "node" || key === "subgraph"
      ? respell(value, cursor, [...at, key])
      : value;
  });
}

const NESTING_TYPES = new Set<unknown>(["parallel", "fanout", "fan_out", "loop", "retry", "subgraph", "autonomous"]);

function eachOf(collection: unknown, convert: (item: unknown, place: string | number) => unknown): unknown {
  if (Array.isArray(collection)) return collection.map(convert);
  return isMapping(collection)
    ? mappingOf(Object.keys(collection), (key) => convert(collection[key], key))
    : collection;
}

/**
 * Version 1 wrote a conditional edge as its label alone. Read as it stands, such an edge is always taken
 * and hides the node's other edges.
 */
function refuseLostConditions(edges: unknown, cursor: Cursor, at: Path): void {
  if (!Array.isArray(edges)) return;
  const labelled = new Map<string | undefined, number>();
  const counts = new Map<string | undefined, number>();
  edges.forEach((edge, index) => {
    if (!isMapping(edge) || edge.condition || edge.router || edge.parallel) return;
    const from = textOf(edge.from);
    counts.set(from, (counts.get(from) ?? 0) + 1);
    if (edge.label && !labelled.has(from)) labelled.set(from, index);
  });
  for (const [from, index] of labelled) {
    if (counts.get(from) === 1) continue;
    const reason: Reason = [
      `Version 1 kept an edge's label but not its condition, so ${from} would always take the same edge`,
      "Add the condition",
    ];
    cursor.fail("missing_key", reason, ...at, index);
  }
}
