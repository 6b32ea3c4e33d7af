/** Compares what two graphs hold in memory. A lossy `encode` gives the same document twice, and shows only here. */
import { isDeepStrictEqual } from "node:util";
import { formatPath, type Path } from "../base/issues.ts";
import type { Mapping } from "../base/mapping.ts";
import type { Component } from "../graph/component.ts";
import { Graph } from "../graph/graph.ts";
import type { GraphNode } from "../graph/node.ts";
import { findSettings } from "../settings/find.ts";

const KINDS = ["encoded", "node", "graph", "component"] as const;

/** The paths of the encoded settings that differ. The graphs' documents must be the same. */
export function liveDifferences(before: unknown, after: unknown, path: Path = []): Path[] {
  if (before instanceof Graph) {
    const { nodes } = after as Graph;
    return [...before.nodes].flatMap(([name, node]) =>
      liveDifferences(node, nodes.get(name), [...path, "nodes", name])
    );
  }
  const [original, copy] = [before, after] as [GraphNode | Component, GraphNode | Component];
  const copies = new Map(
    findSettings(copy.type.fields, copy.settings, KINDS).map((it) => [formatPath(it.path), it.value]),
  );
  return findSettings(original.type.fields, original.given, KINDS).flatMap(({ shape, value, path: below }) => {
    const copied = copies.get(formatPath(below));
    if (copied === undefined) return [];
    if (shape.kind !== "encoded") return liveDifferences(value, copied, [...path, ...below]);
    return isAlike(value, copied, new Set()) ? [] : [[...path, ...below]];
  });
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
