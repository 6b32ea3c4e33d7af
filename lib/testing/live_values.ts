/** Compares what two graphs hold in memory. A lossy `encode` gives the same document twice, and shows only here. */
import { isDeepStrictEqual } from "node:util";
import type { Path } from "../base/issues.ts";
import { isMapping, type Mapping } from "../base/mapping.ts";
import { Placeholder } from "../base/secrets/placeholder.ts";
import { Component } from "../graph/component.ts";
import { Graph } from "../graph/graph.ts";
import { GraphNode } from "../graph/node.ts";
import type { Fields, Shape } from "../settings/shape.ts";

/** The paths of the encoded settings that differ. The graphs' documents must be the same. */
export function liveDifferences(original: Graph, copy: Graph): Path[] {
  const found: Path[] = [];

  function compareSettings(fields: Fields, before: Mapping, after: Mapping | undefined, path: Path): void {
    for (const key of Object.keys(before)) {
      const { shape, fileKey } = fields.byKey.get(key)!;
      compare(shape, before[key], after?.[key], [...path, fileKey]);
    }
  }

  function compare(shape: Shape | undefined, before: unknown, after: unknown, path: Path): void {
    if (before instanceof Placeholder || after === undefined || after === null) return;
    if (shape?.kind === "encoded") {
      if (!isAlike(before, after, new Set())) found.push(path);
    } else if (before instanceof Graph) {
      for (const [name, node] of before.nodes) {
        compare(undefined, node, (after as Graph).nodes.get(name), [...path, "nodes", name]);
      }
    } else if (before instanceof GraphNode || before instanceof Component) {
      compareSettings(before.type.fields, before.given, (after as GraphNode).settings, path);
    } else if (shape?.kind === "struct" && isMapping(before)) {
      compareSettings(shape.fields, before, after as Mapping, path);
    } else if (shape?.kind === "list" && Array.isArray(before)) {
      before.forEach((item, index) => compare(shape.item, item, (after as unknown[])[index], [...path, index]));
    } else if (shape?.kind === "record" && isMapping(before)) {
      for (const key of Object.keys(before)) compare(shape.value, before[key], (after as Mapping)[key], [...path, key]);
    }
  }

  compare(undefined, original, copy, []);
  return found;
}

/** Deep equality, except that a function which `decode` makes anew stands for the one that it replaces. */
function isAlike(before: unknown, after: unknown, seen: Set<unknown>): boolean {
  if (typeof before === "function") return typeof after === "function";
  if (isDeepStrictEqual(before, after) || seen.has(before)) return true;
  const isRecord = (value: unknown): value is Mapping =>
    /Object|Array/.test(Object.prototype.toString.call(value).slice(8));
  if (!isRecord(before) || !isRecord(after) || before.constructor !== after.constructor) return false;
  seen.add(before);
  return [...new Set([...Object.keys(before), ...Object.keys(after)])].every((key) =>
    isAlike(before[key], after[key], seen)
  );
}
