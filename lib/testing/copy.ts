/** Loads a saved graph, saves it again and runs it: here, or in a process that has none of this one's memory. */
import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync } from "node:fs";
import process from "node:process";
import { text as readText } from "node:stream/consumers";
import { pathToFileURL } from "node:url";
import { Cursor } from "../base/cursor.ts";
import { messageOf } from "../base/issues.ts";
import { appendTo } from "../base/mapping.ts";
import type { Modules } from "../codec/serializer.ts";
import { encodeValue } from "../codec/value_encoder.ts";
import type { Format } from "../dialects/all.ts";
import type { Graph } from "../graph/graph.ts";
import { parseGraph } from "../io/load.ts";
import type { GraphIoOptions } from "../io/options.ts";
import { stringifyGraph } from "../io/save.ts";
import { parseResult } from "../results/read.ts";
import type { RunOptions, RunResult } from "../runner/options.ts";
import { runGraph } from "../runner/run.ts";

const TIMEOUT_MS = 120_000;

/** An original and its copy are plain text, so that they can pass between processes. */
export interface Original {
  readonly text: string;
  readonly format: Format;
  /** The original's run, if the copy is to repeat it. */
  readonly replay: string | undefined;
  readonly maxSteps: number | undefined;
}

export interface Copy {
  /** Saved again in the original's format. */
  readonly text: string;
  /** Saved as JSON, for comparing. */
  readonly document: string;
  /** What `traceOf` gives for its run. */
  readonly trace: string | undefined;
}

export async function makeCopy(
  { text: saved, format, replay, maxSteps }: Original,
  io: GraphIoOptions,
  run: RunOptions = {},
): Promise<Copy & { readonly graph: Graph }> {
  const graph = await parseGraph(saved, io);
  const text = await stringifyGraph(graph, { ...io, format });
  const document = await stringifyGraph(graph, { ...io, format: "json" });
  const { tools, secrets, attach } = io;
  const options = { tools, secrets, attach, maxSteps, ...run };
  const trace = replay && traceOf(await runGraph(graph, { ...options, replay: await parseResult(replay) }));
  return { graph, text, document, trace };
}

/** What a run did, as JSON. Steps are listed by node, since branches may finish in any order. */
export function traceOf({ status, error, steps, state }: RunResult): string {
  const byNode = new Map<string, unknown[]>();
  for (const { node, status, output, deltas, next } of steps) {
    appendTo(byNode, node, { status, output, deltas, next: next.map(({ to }) => to) });
  }
  const nodes = Object.fromEntries(byNode);
  return JSON.stringify(encodeValue({ status, ...error && { error: error.message }, nodes, state }, new Cursor()));
}

interface ChildRequest {
  readonly original: Original;
  /** The module that gives the options. */
  readonly setup: string | undefined;
  readonly base: string | undefined;
  /** The specifiers of the registered modules. */
  readonly modules: readonly string[];
  readonly secrets: GraphIoOptions["secrets"];
  readonly trust: boolean;
  /** Sets the reply apart from whatever the user's code prints. */
  readonly marker: string;
}

export async function copyInFreshProcess(original: Original, io: GraphIoOptions, setup: true | URL): Promise<Copy> {
  const request: ChildRequest = {
    original,
    setup: setup === true ? undefined : String(setup),
    base: io.base?.href,
    modules: Object.keys(io.modules ?? {}),
    secrets: io.secrets,
    trust: io.serializer?.name === "bundled-source",
    marker: crypto.randomUUID(),
  };
  // Evaluated code takes its import map from the working folder, as the test did.
  const code = `(await import(${JSON.stringify(import.meta.url)})).answerParent()`;
  const args = process.versions.deno ? ["eval", "--quiet", code] : ["--input-type=module", "--eval", code];
  const child = spawn(process.execPath, args, { timeout: TIMEOUT_MS });
  // A child that dies early is reported by what it printed.
  child.stdin.on("error", () => {}).end(JSON.stringify(request));
  const [output, errors] = await Promise.all([readText(child.stdout), readText(child.stderr), once(child, "close")]);
  const reply = output.split(request.marker)[1];
  if (reply === undefined) throw new Error(errors.trim() || `It ended, or ran ${TIMEOUT_MS / 1000} s, with no answer`);
  const { copy, problem } = JSON.parse(reply);
  if (problem === undefined) return copy;
  const fix = "\n  The new process has only what it can import. To give it options, set freshProcess to the URL of " +
    "a module whose default export they are";
  throw new Error(problem + (setup === true ? fix : ""));
}

/** The new process's end of `copyInFreshProcess`. */
export async function answerParent(): Promise<void> {
  const request: ChildRequest = JSON.parse(await readText(process.stdin));
  const reply = await optionsFor(request).then((options) => makeCopy(request.original, options)).then(
    ({ graph: _, ...copy }) => ({ copy }),
    (error) => ({ problem: messageOf(error) }),
  );
  process.stdout.write(request.marker + JSON.stringify(reply) + request.marker, () => process.exit());
}

/** Imports the specifiers that name files, so that their types and tools are registered as they were in the test. */
async function importFiles(specifiers: readonly string[], base: URL = pathToFileURL("./")): Promise<Modules> {
  const modules: Record<string, Modules[string]> = {};
  for (const specifier of specifiers.filter((specifier) => /^(\.{0,2}\/|file:)/.test(specifier))) {
    const file = new URL(specifier, base);
    if (file.protocol === "file:" && existsSync(file)) modules[specifier] = await import(file.href);
  }
  return modules;
}

async function optionsFor({ setup, base, modules, secrets, trust }: ChildRequest): Promise<GraphIoOptions> {
  const inherited = { base: base === undefined ? undefined : new URL(base), secrets };
  if (setup === undefined) {
    const serializer = trust ? (await import("../../serializers/bundled_source.ts")).bundledSource() : undefined;
    return { ...inherited, allowImports: true, serializer, modules: await importFiles(modules, inherited.base) };
  }
  const { default: options } = await import(setup);
  if (typeof options === "object" && options !== null) return { ...inherited, ...options };
  throw new Error(`${setup} must have the options to load with as its default export`);
}
