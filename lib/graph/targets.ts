/** Where a node can lead. */
import type { Mapping } from "../base/mapping.ts";
import { END } from "../base/types.ts";
import type { Fields, Shape } from "../settings/shape.ts";
import type { GraphNode } from "./node.ts";

/** The node that a spent budget leads to when nothing else is declared. */
export const ERROR_NODE = "__error__";

/** The nodes that a node's settings name. */
export function namedTargets(node: GraphNode): string[] {
  const found: string[] = [];
  function inFields(fields: Fields, values: Mapping): void {
    for (const { key, shape } of fields.list) inValue(shape, values[key]);
  }
  function inValue(shape: Shape, value: unknown): void {
    if (value === null || value === undefined) return;
    if (shape.kind === "target" && typeof value === "string" && value !== END) found.push(value);
    if (shape.kind === "list") [value].flat().forEach((item) => inValue(shape.item, item));
    if (shape.kind === "record") Object.values(value).forEach((item) => inValue(shape.value, item));
    if (shape.kind === "struct") inFields(shape.fields, value as Mapping);
    // A node may pass on the route that a nested node chose.
    if (shape.kind === "node") inFields((value as GraphNode).type.fields, (value as GraphNode).settings);
  }
  inFields(node.type.fields, node.settings);
  return found;
}

/** How many of each part a graph has. */
export type PartCounts = Readonly<Record<"nodes" | "edges" | "loops" | "entries", number>>;

/** Whether a model orders the nodes, because nothing wires them. `namesTargets` is asked only if it decides. */
export function formsPool(mode: unknown, counts: PartCounts, namesTargets: () => boolean): boolean {
  const { nodes, edges, loops, entries } = counts;
  return mode !== "static" && nodes > 1 && edges === 0 && loops === 0 && entries <= 1 && !namesTargets();
}
