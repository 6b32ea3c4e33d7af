/** Tells a graph's file from any other, of which nothing may be quoted or replaced. */
import { nearest } from "../base/issues.ts";
import { isMapping } from "../base/mapping.ts";
import { textOf } from "../codec/bare.ts";
import { GRAPH_KEYS } from "../codec/document.ts";
import { FILE_FORMATS } from "../dialects/all.ts";
import { GRAPH_FIELDS } from "../graph/graph_settings.ts";

const nodesKeys = (): string[] => ["nodes", ...[...FILE_FORMATS.values()].map(({ nodesKey }) => nodesKey)];

/** Whether saving wrote this document. */
export function isOurs(root: unknown): boolean {
  return isMapping(root) && !("graphkeep" in root) && /^graphkeep /.test(textOf(root.written_by) ?? "");
}

/** Every setting is optional, so `{ "name": "shop" }` loads. It is plainly a graph only if it has nodes, or is ours. */
export function isPlainlyGraph(root: unknown): boolean {
  if (!isMapping(root) || "graphkeep" in root) return false;
  const graph = isMapping(root.graph) ? root.graph : root;
  // Many kinds of file have a list under such a key. In ours, each item has a number, an id or a kind.
  const areNodes = (nodes: unknown): boolean =>
    !Array.isArray(nodes) || nodes.length === 0 ||
    nodes.some((node) => isMapping(node) && /\b(number|title|kind|type|step_type)\b/.test(Object.keys(node).join()));
  return isOurs(root) || nodesKeys().some((key) => key in graph && areNodes(graph[key]));
}

/** Whether someone may have meant it for a graph: it is plainly one, or each of its keys is near one of a graph's. */
export function mayBeGraph(root: unknown): boolean {
  if (!isMapping(root)) return false;
  if (isPlainlyGraph(root)) return true;
  const known = [...GRAPH_FIELDS.byFileKey.keys(), ...GRAPH_KEYS, "id", "routes"];
  return Object.keys(root).every((key) => nearest(key, known, 2) !== undefined);
}

/** The same for a text that does not parse. */
export function mentionsNodes(text: string): boolean {
  return new RegExp(`\\b(${nodesKeys().join("|")})"?\\s*:`).test(text);
}
