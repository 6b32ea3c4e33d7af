/** Saving and loading beside the bare parsers, on graphs of several shapes and sizes. */
import { readFileSync } from "node:fs";
import { dump, load } from "js-yaml";
import { type Graph, graphToConfig, parseGraph, stringifyGraph } from "../mod.ts";
import { deno, printTable, race, range, ratio } from "./measure.ts";
import { options, sampleGraph, SHAPES } from "./sample_graph.ts";

const SIZES = [10, 1000, 30_000];
const JOBS = ["YAML load", "YAML save", "JSON load", "JSON save"] as const;
type Job = (typeof JOBS)[number];
type Pair = Record<"ours" | "bare", () => unknown>;

function loaders(job: Job, text: string): Pair {
  return {
    ours: () => parseGraph(text, options),
    bare: job === "YAML load" ? () => load(text) : () => JSON.parse(text),
  };
}

async function contenders(job: Job, graph: Graph): Promise<Pair> {
  const saveOptions = { ...options, format: job.startsWith("YAML") ? "yaml" as const : "json" as const };
  if (job.endsWith("load")) return loaders(job, await stringifyGraph(graph, saveOptions));
  const config = await graphToConfig(graph, options);
  const bare = job === "YAML save" ? () => dump(config) : () => JSON.stringify(config, null, 2);
  return { ours: () => stringifyGraph(graph, saveOptions), bare };
}

/** The most memory that this process has held, in MB. */
function peakMb(): number {
  return Number(/VmHWM:\s+(\d+)/.exec(readFileSync("/proc/self/status", "utf8"))![1]) / 1024;
}

/** Each side runs once in a fresh process that holds only its own input. */
async function peakOf(job: Job, side: keyof Pair, size: number, file: string): Promise<number> {
  return Number(
    await deno(["run", "-A", "--config", "deno.json", import.meta.filename!, "--peak", job, side, String(size), file]),
  );
}

async function printPeak([job, side, size, file]: [Job, keyof Pair, string, string]): Promise<void> {
  if (job.endsWith("load")) await loaders(job, Deno.readTextFileSync(file))[side]();
  else if (side === "ours") {
    await stringifyGraph(sampleGraph(Number(size)), { ...options, format: job === "YAML save" ? "yaml" : "json" });
  } else if (job === "YAML save") dump(JSON.parse(Deno.readTextFileSync(file)));
  else JSON.stringify(JSON.parse(Deno.readTextFileSync(file)), null, 2);
  console.log(peakMb());
}

async function memoryRatio(job: Job, size: number): Promise<string> {
  const file = Deno.makeTempFileSync();
  const format = job === "YAML load" ? "yaml" : "json";
  Deno.writeTextFileSync(file, await stringifyGraph(sampleGraph(size), { ...options, format }));
  const [ours, bare] = [await peakOf(job, "ours", size, file), await peakOf(job, "bare", size, file)];
  Deno.removeSync(file);
  return ratio(ours, bare);
}

async function main(): Promise<void> {
  const rows: unknown[][] = [];
  for (const size of SIZES) {
    for (const job of JOBS) {
      const ratios: number[] = [];
      for (const make of Object.values(SHAPES)) {
        const { ours, bare } = await race(await contenders(job, make(size)), 700);
        ratios.push(ours / bare);
      }
      const each = ratios.map((it) => ratio(it, 1));
      rows.push([size.toLocaleString("en"), job, ...each, range(ratios), await memoryRatio(job, size)]);
    }
  }
  printTable(["Nodes", "Job", ...Object.keys(SHAPES), "Time", "Peak memory"], rows);
}

await (Deno.args[0] === "--peak" ? printPeak(Deno.args.slice(1) as [Job, keyof Pair, string, string]) : main());
