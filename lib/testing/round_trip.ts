/** Asserts that a graph comes back from each format as it went in. */
import { AssertionError } from "node:assert";
import { isDeepStrictEqual } from "node:util";
import { formatPath, messageOf, type Path } from "../base/issues.ts";
import type { Mapping } from "../base/mapping.ts";
import { outlineOf } from "../codec/save.ts";
import type { Format } from "../dialects/all.ts";
import type { Component } from "../graph/component.ts";
import { Graph } from "../graph/graph.ts";
import type { GraphNode } from "../graph/node.ts";
import type { GraphIoOptions } from "../io/options.ts";
import { stringifyGraph } from "../io/save.ts";
import { stringifyResult } from "../results/write.ts";
import type { RunOptions, RunResult } from "../runner/options.ts";
import { runGraph } from "../runner/run.ts";
import { findSettings } from "../settings/find.ts";
import { parseText } from "../syntax/text.ts";
import { changesBetween } from "../workbench/diff.ts";
import { type Copy, copyInFreshProcess, makeCopy, type Original, traceOf } from "./copy.ts";

/** The options of {@linkcode assertRoundTrip}: those of saving and loading, and what else to try. */
export interface RoundTripOptions extends GraphIoOptions {
  /** Default: YAML and JSON. */
  readonly formats?: readonly Format[] | undefined;
  /**
   * Also runs the graph with these options, and then each copy, which must take the same steps to the same state.
   * A copy replays the first run, so the model and the tools are called only once.
   */
  readonly run?: RunOptions | undefined;
  /**
   * Also loads each text in a new process. There, `true` imports the modules again and trusts bundled source. For
   * what they do not export, give the URL of a module whose default export is the options to load with.
   */
  readonly freshProcess?: boolean | URL | undefined;
}

const MAX_SHOWN = 20;
const LIVE_KINDS = ["encoded", "node", "graph", "component"] as const;

/**
 * Saves a graph in each format, loads it, and fails with each node and setting that came back different.
 *
 * @throws {AssertionError} Also when saving or loading is refused. The refusal is then its `cause`.
 */
export async function assertRoundTrip(graph: Graph, options: RoundTripOptions = {}): Promise<void> {
  const { formats = ["yaml", "json"], run, freshProcess = false, ...io } = options;
  if (formats.length === 0) throw new TypeError("Name at least one format, or leave formats out");
  // Everything is saved before the run, which may change what functions have captured.
  const saved = await originals(graph, formats, io);
  // A new process is never sent a private key, so it cannot sign its copy.
  const savedForProcess =
    freshProcess === true && io.serializer && "signWith" in io.serializer && io.serializer.signWith
      ? await originals(graph, formats, { ...io, serializer: Object.create(io.serializer, { signWith: {} }) })
      : saved;
  const { catalog } = outlineOf(graph, () => null);
  const result = run && await firstRun(graph, { tools: io.tools, secrets: io.secrets, attach: io.attach, ...run });
  const replay = result && await stringifyResult(result);

  const changes = (before: string, after: string): string[] =>
    changesBetween(parseText(before).value as Mapping, parseText(after).value as Mapping, catalog).map(({ text }) =>
      text
    );
  const compare = (where: string, { text, document }: SavedOriginal, copy: Copy): void => {
    failIfAny(`The graph came back different from ${where}`, changes(document, copy.document));
    failIfAny(`The copy from ${where} saves as other bytes`, firstChange(text, copy.text));
    if (result) failIfAny(`The copy from ${where} ran differently`, changes(traceOf(result), copy.trace!));
  };
  for (const [index, format] of formats.entries()) {
    const original = ({ text }: SavedOriginal): Original => ({ text, format, replay, maxSteps: run?.maxSteps });
    const copy = await orFail(
      `The graph cannot be loaded from ${format}`,
      () => makeCopy(original(saved[index]!), io, run),
    );
    compare(format, saved[index]!, copy);
    const lost = liveDifferences(graph, copy.graph).map((path) => `~ ${formatPath(path)}: decode does not undo encode`);
    failIfAny(`The graph came back different from ${format}`, lost);
    if (freshProcess === false) continue;
    const where = `${format} in a fresh process`;
    const load = (): Promise<Copy> => copyInFreshProcess(original(savedForProcess[index]!), io, freshProcess);
    compare(where, savedForProcess[index]!, await orFail(`The graph cannot be loaded from ${where}`, load));
  }
}

type SavedOriginal = Pick<Copy, "text" | "document">;

/** The graph in each format, each beside the same JSON to compare. */
async function originals(graph: Graph, formats: readonly Format[], io: GraphIoOptions): Promise<SavedOriginal[]> {
  const texts: string[] = [];
  for (const format of [...formats, "json"] as const) {
    texts.push(await orFail(`The graph cannot be saved as ${format}`, () => stringifyGraph(graph, { ...io, format })));
  }
  const document = texts.pop()!;
  return texts.map((text) => ({ text, document }));
}

/** The original must succeed: two runs that both fail, say with no model, would be equal and prove nothing. */
async function firstRun(graph: Graph, options: RunOptions): Promise<RunResult> {
  const result = await orFail("The graph itself cannot run", () => runGraph(graph, options));
  const { node, message } = result.error ?? {};
  if (result.status === "failed") failIfAny("The graph itself fails to run", [node ? `${node}: ${message}` : message!]);
  return result;
}

async function orFail<T>(headline: string, act: () => Promise<T>): Promise<T> {
  try {
    return await act();
  } catch (cause) {
    throw Object.assign(new AssertionError({ message: `${headline}:\n  ${messageOf(cause)}` }), { cause });
  }
}

function failIfAny(headline: string, details: readonly string[]): void {
  if (details.length === 0) return;
  const more = details.length > MAX_SHOWN ? [`and ${details.length - MAX_SHOWN} more`] : [];
  throw new AssertionError({ message: [`${headline}:`, ...details.slice(0, MAX_SHOWN), ...more].join("\n  ") });
}

function firstChange(before: string, after: string): string[] {
  if (before === after) return [];
  const [was, now] = [before.split("\n"), after.split("\n")];
  const index = was.findIndex((line, index) => line !== now[index]);
  return [`line ${index + 1}: ${JSON.stringify(was[index])} -> ${JSON.stringify(now[index] ?? "")}`];
}

/** The encoded settings that differ in memory. A lossy `encode` gives the same document twice, and shows only here. */
function liveDifferences(before: unknown, after: unknown, path: Path = []): Path[] {
  if (before instanceof Graph) {
    const { nodes } = after as Graph;
    return [...before.nodes].flatMap(([name, node]) =>
      liveDifferences(node, nodes.get(name), [...path, "nodes", name])
    );
  }
  const [original, copy] = [before, after] as [GraphNode | Component, GraphNode | Component];
  const copies = new Map(
    findSettings(copy.type.fields, copy.settings, LIVE_KINDS).map((it) => [formatPath(it.path), it.value]),
  );
  return findSettings(original.type.fields, original.given, LIVE_KINDS).flatMap(({ shape, value, path: below }) => {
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
