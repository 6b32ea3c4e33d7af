/** Saving and loading beside the bare parsers, and importing beside LangGraph.js. */
import { readFileSync } from "node:fs";
import { dump, load } from "js-yaml";
import { graphToConfig, parseGraph, stringifyGraph } from "../mod.ts";
import { deno, median, ms, printTable, race, ratio } from "./measure.ts";
import { options, sampleGraph } from "./sample_graph.ts";

const SIZES = [10, 1000, 100_000];
const JOBS = ["YAML load", "YAML save", "JSON load", "JSON save"] as const;
type Job = (typeof JOBS)[number];
type Pair = Record<"ours" | "bare", () => unknown>;

function loaders(job: Job, text: string): Pair {
  return {
    ours: () => parseGraph(text, options),
    bare: job === "YAML load" ? () => load(text) : () => JSON.parse(text),
  };
}

async function contenders(job: Job, size: number): Promise<Pair> {
  const graph = sampleGraph(size);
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

async function importMs(specifier: string, flags: string[]): Promise<number> {
  const code = `const start = performance.now(); await import(Deno.args[0]); console.log(performance.now() - start)`;
  const times: number[] = [];
  for (let run = 0; run < 9; run++) {
    times.push(Number(await deno(["eval", ...flags, code, specifier], new URL(".", import.meta.url))));
  }
  return median(times);
}

async function main(): Promise<void> {
  const rows: unknown[][] = [];
  const file = Deno.makeTempFileSync();
  for (const size of SIZES) {
    for (const job of JOBS) {
      const { ours, bare } = await race(await contenders(job, size));
      const format = job === "YAML load" ? "yaml" : "json";
      Deno.writeTextFileSync(file, await stringifyGraph(sampleGraph(size), { ...options, format }));
      const [ourPeak, barePeak] = [await peakOf(job, "ours", size, file), await peakOf(job, "bare", size, file)];
      rows.push([
        size.toLocaleString("en"),
        job,
        ms(ours),
        ms(bare),
        ratio(ours, bare),
        `${ourPeak.toFixed()} MB`,
        ratio(ourPeak, barePeak),
      ]);
    }
  }
  Deno.removeSync(file);
  printTable(
    ["Nodes", "Job", "Graphkeep", "UnquotedScalar parser", "Time", "Peak memory", "Beside the bare parser's"],
    rows,
  );

  const ours = await importMs(import.meta.resolve("../mod.ts"), ["--config", "../deno.json"]);
  const theirs = await importMs("@langchain/langgraph", ["--no-config", "--node-modules-dir=manual"]);
  printTable(["Import", "Graphkeep", "LangGraph.js", "Time"], [[
    "Fresh process",
    ms(ours),
    ms(theirs),
    ratio(ours, theirs),
  ]]);
}

await (Deno.args[0] === "--peak" ? printPeak(Deno.args.slice(1) as [Job, keyof Pair, string, string]) : main());
