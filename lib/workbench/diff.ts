/** Puts the differences between two graphs into words. */
import { structuredPatch } from "diff";
import { urlOf } from "../base/files/paths.ts";
import { isEmpty, isMapping } from "../base/mapping.ts";
import { Scanner } from "../base/secrets/scanner.ts";
import type { Catalog } from "../codec/catalog.ts";
import { type Difference, differences, type FieldDifference } from "../codec/compare.ts";
import type { GraphDocument } from "../codec/document.ts";
import { storedDefault } from "../codec/saver.ts";
import { Graph } from "../graph/graph.ts";
import type { GraphIoOptions } from "../io/options.ts";
import { validDocument } from "../io/read.ts";
import { printYaml } from "../syntax/yaml/print.ts";
import { type GraphSource, inspect, type Inspected, isFile } from "./source.ts";
import type { Change } from "./types.ts";

const MAX_INLINE = 48;
const CONTEXT_LINES = 2;
/** Finding the shortest edit takes quadratic time in its length. Longer ones are shown as a replacement. */
const MAX_EDITED_LINES = 1000;

export async function diff(before: GraphSource, after: GraphSource, options: GraphIoOptions): Promise<Change[]> {
  // A live graph is taken as it would be saved over the file, which is where its references start.
  const file = [before, after].find(isFile);
  const io = { ...options, base: options.base ?? (file === undefined ? undefined : urlOf(file)) };
  const read = (source: GraphSource): Promise<Inspected> => inspect(source, source instanceof Graph ? io : options);
  const [first, second] = [await read(before), await read(after)];
  const nodeTypes = new Map([...first.catalog.nodeTypes, ...second.catalog.nodeTypes]);
  const [was, now] = await comparableDocuments([first, second]);
  const changes = changesBetween(was!, now!, { ...second.catalog, nodeTypes });
  // The commonest change to a secret in clear is to take it out, and a review must not copy it then.
  const scanner = new Scanner(options.secrets);
  return changes.map((change) => {
    const key = String(change.path.findLast((key) => typeof key === "string" && key !== "default"));
    const [before, after] = [change.before, change.after].map((value) => scanner.hideIn({ [key]: value }));
    if (before![key] === change.before && after![key] === change.after) return change;
    const hidden = { ...change, before: Object.values(before!)[0], after: Object.values(after!)[0] };
    return scanner.hideIn({ ...hidden, text: describe(hidden, undefined).join("\n    ") });
  });
}

export function changesBetween(first: GraphDocument, second: GraphDocument, catalog: Catalog): Change[] {
  // A graph that states the default mode keeps it when saved, and means the same as one that does not.
  const isStatedDefault = ({ kind, field, before, after }: FieldDifference): boolean =>
    kind !== "changed" && field?.key === "mode" && (before ?? after) === storedDefault(field);
  return differences(first, second, catalog).filter((it) => !isStatedDefault(it)).map(({ field, ...difference }) => {
    const byDefault = field && difference.kind !== "changed" ? storedDefault(field) : undefined;
    return { ...difference, text: describe(difference, byDefault).join("\n    ") };
  });
}

/** The documents, without what bundled source writes differently for the same code. */
async function comparableDocuments(readings: readonly Inspected[]): Promise<GraphDocument[]> {
  const bundled = readings.filter(({ code }) => code?.serializer === "bundled-source");
  if (bundled.length > 0) {
    const prepare = (await import("../../serializers/bundled/comparable.ts")).codeComparer();
    for (const { needs, code } of bundled) prepare(needs.map(({ stored }) => stored?.$code), code!.shared);
  }
  // A signature is no part of what a graph means.
  for (const { code } of readings) delete code?.signatures;
  return readings.map((reading) => validDocument(reading));
}

function describe({ kind, where, before, after }: Difference, byDefault: unknown): string[] {
  if (kind === "reordered") {
    const isEdge = typeof before === "number";
    const change = isEdge
      ? "now comes after an edge that it came before"
      : `order ${inline(before)} -> ${inline(after)}`;
    return [`~ ${where}: ${change}`];
  }
  if (kind !== "changed" && isEmpty(byDefault)) {
    const [sign, value] = kind === "added" ? ["+", after] : ["-", before];
    if (isShort(value)) return [`${sign} ${where}: ${inline(value)}`];
    return [`${sign} ${where}`, ...linesOf(value).map((line) => `${sign} ${line}`)];
  }
  const [was, now] = [before, after].map((value) => value === undefined ? byDefault : value);
  if (isShort(was) && isShort(now)) {
    const shown = (value: unknown): string => value === undefined ? `${inline(byDefault)} (default)` : inline(value);
    return [`~ ${where}: ${shown(before)} -> ${shown(after)}`];
  }
  const alike = typeof was === typeof now;
  return [`~ ${where}`, ...lineDiff(linesOf(was, alike), linesOf(now, alike))];
}

function isShort(value: unknown): boolean {
  return !(typeof value === "string" && value.includes("\n")) && inline(value).length <= MAX_INLINE;
}

/** A value on one line. Text is quoted wherever it could pass for another type, or hides something. */
function inline(value: unknown): string {
  if (Array.isArray(value)) return `[${value.map(inline).join(", ")}]`;
  if (isMapping(value)) {
    return `{${Object.keys(value).map((key) => `${inline(key)}: ${inline(value[key])}`).join(", ")}}`;
  }
  const isWord = typeof value === "string" &&
    /^(?!(true|false|null)$)(\.{1,2}\/|[\p{L}_$])[\p{L}\p{N}_./:@-]*$/u.test(value);
  return isWord ? value : JSON.stringify(value);
}

function linesOf(value: unknown, bareText = true): string[] {
  if (typeof value === "string" && bareText) return value.split("\n");
  const isLines = Array.isArray(value) && value.every((item) => typeof item === "string" && !item.includes("\n"));
  return isLines ? value : printYaml(value).trimEnd().split("\n");
}

function lineDiff(before: readonly string[], after: readonly string[]): string[] {
  const [was, now] = [before, after].map((lines) => lines.map((line) => `${line}\n`).join(""));
  const options = { context: CONTEXT_LINES, maxEditLength: MAX_EDITED_LINES };
  const hunks = structuredPatch("", "", was!, now!, undefined, undefined, options)?.hunks ??
    [{ oldStart: 1, newStart: 1, lines: [...before.map((line) => `-${line}`), ...after.map((line) => `+${line}`)] }];
  const shown = (line: string): string =>
    `${line[0]} ${line[0] === " " ? line.slice(1) : withVisibleEnd(line.slice(1))}`;
  return hunks.flatMap(({ newStart, lines }) => [...newStart > 1 ? [`@ line ${newStart}`] : [], ...lines.map(shown)]);
}

/** A line that differs only in what it ends with would look unchanged. */
function withVisibleEnd(line: string): string {
  return /\s$/.test(line) ? JSON.stringify(line) : line;
}
