/**
 * Every call and verb on inputs of unusual shapes, at one size and at ten times that, where linear growth is 10x.
 * Each shape has its own process. To time one at another size: `bench/shapes.ts "Gates" 10000`.
 */
import { join } from "node:path";
import process from "node:process";
import * as keep from "../mod.ts";
import { END, Graph, type GraphIoOptions, promptNode, type RunOptions, type RunResult, type State } from "../mod.ts";
import { runCommand } from "../lib/cli/command.ts";
import { sqliteStore } from "../lib/store/mod.ts";
import { bundledSource } from "../serializers/bundled_source.ts";
import { assertRoundTrip, scriptedModel } from "../lib/testing/mod.ts";
import { deno, ms, printTable, ratio } from "./measure.ts";

/** Times one job, and gives what it gave. */
type Time = <T>(job: string, act: () => T | Promise<T>) => Promise<T>;
type Shape = (size: number, time: Time) => Promise<unknown>;

const names = (count: number): string[] => Array.from({ length: count }, (_, index) => `n${index}`);
const table = <T>(count: number, make: (name: string) => T) =>
  Object.fromEntries(names(count).map((n) => [n, make(n)]));
const pass = (name: string) => keep.stdPassNode(name);
const staticGraph = (state = {}): Graph => new Graph("shape", { mode: "static", state }).setEntry("n0");

function line(size: number, make: (name: string, next: string) => keep.GraphNode, graph = staticGraph()): Graph {
  names(size).forEach((name, index) => graph.addNode(make(name, index + 1 < size ? `n${index + 1}` : END)));
  return graph;
}

function star(size: number, wire: (graph: Graph, targets: string[]) => unknown): Graph {
  const graph = line(size, pass);
  wire(graph, names(size).slice(1));
  return graph;
}

/** A model that calls a tool this many times, and then answers. */
function model(rounds = 0): NonNullable<RunOptions["model"]> {
  let round = 0;
  const call = () => ({ type: "tool-call", toolCallId: `c${round}`, toolName: "look", input: `{"page":${round}}` });
  const doGenerate = () => ({
    content: [round++ < rounds ? call() : { type: "text", text: "Done" }],
    finishReason: { unified: "stop" },
    usage: { inputTokens: {}, outputTokens: {} },
    warnings: [],
  });
  return { specificationVersion: "v3", provider: "script", modelId: "script", doGenerate } as never;
}

let folder = "";
async function verb(time: Time, code: number, ...args: string[]): Promise<void> {
  let said = "";
  const output = { write: (text: string) => Boolean(said = text) };
  const host = Object.create(process, { stdout: { value: output }, stderr: { value: output } });
  const exit = await time(`graphkeep ${args[0]}`, () => runCommand(args, host));
  if (exit !== code) throw new Error(`graphkeep ${args[0]} gave ${exit}: ${said.slice(0, 500)}`);
}

function ended(result: RunResult, status = "done"): RunResult {
  if (result.status !== status) throw new Error(`The run is ${result.status}: ${result.error?.message}`);
  return result;
}

/** Takes a graph through every call that a graph can take. Without `io`, it needs no code, and takes the verbs too. */
function everything(build: (size: number) => Graph, ioFor?: (size: number) => GraphIoOptions): Shape {
  return async (size, time) => {
    const [io, file] = [ioFor?.(size) ?? {}, join(folder, "graph.yaml")];
    const graph = await time("build", () => build(size));
    await time("saveGraph", () => keep.saveGraph(graph, file, io));
    const copy = await time("loadGraph", () => keep.loadGraph(file, io));
    await time("JSON", async () => keep.parseGraph(await keep.stringifyGraph(graph, { ...io, format: "json" }), io));
    await time("checkGraph", () => keep.checkGraph(graph, io));
    await time("diffGraphs", () => keep.diffGraphs(graph, copy, io));
    await time("drawGraph", () => keep.drawGraph(graph, { onWarning() {} }));
    await time("assertRoundTrip", () => assertRoundTrip(graph, io));
    const run = { model: model(), secrets: io.secrets, onQuestion: () => "yes" };
    const result = ended(await time("runGraph", () => keep.runGraph(copy, run)));
    await time("result", async () => keep.parseResult(await keep.stringifyResult(result)));
    if (ioFor) return;
    await verb(time, 0, "compile", file);
    await verb(time, 0, "convert", file, "--out", join(folder, "graph.json"));
  };
}

/** Runs a graph until it pauses at its end, then saves, loads, resumes and replays the run. */
function longRun(build: (size: number) => Graph, optionsFor: (size: number) => RunOptions = () => ({})): Shape {
  return async (size, time) => {
    const [graph, file] = [build(size).addNode(keep.humanNode("ask")), join(folder, "run.json")];
    const { inputs, ...options } = { maxSteps: size * 2, ...optionsFor(size) };
    const paused = ended(await time("runGraph", () => keep.runGraph(graph, { ...options, inputs })), "paused");
    await time("saveResult", () => keep.saveResult(paused, file));
    const loaded = await time("loadResult", () => keep.loadResult(file));
    await time("summarizeResult", () => keep.summarizeResult(loaded));
    const replay = ended(await time("resumeGraph", () => keep.resumeGraph(graph, loaded, { ...options, answer: "y" })));
    ended(await time("replay", () => keep.runGraph(graph, { ...options, replay })));
    const store = await sqliteStore(join(folder, "runs.db"));
    const stored = { ...options, ...optionsFor(size), store, id: "run", stream: false };
    await time("streamGraph, stored", () => Array.fromAsync(keep.streamGraph(graph, stored)));
    const { steps } = ended((await time("store.read", () => store.read("run")))!, "paused");
    await time("store.fork", () => store.fork("run", { step: steps.at(-1)!.id }));
    const upgrade = { ...options, store, upgrade: true, answer: "y" };
    ended(await time("upgrade", () => keep.resumeGraph(graph.updateNode("ask", { timeout: 999 }), "run", upgrade)));
    await time("store.delete", () => store.delete("run"));
    await store.close();
  };
}

const conversation = (contextScope: "full" | "ledger"): Shape =>
  longRun(
    () =>
      line(1, (name) => promptNode(name, { contextScope, tools: ["look"], maxIterations: null, defaultNext: "ask" })),
    (size) => ({ model: model(size), tools: { look: () => "A line of the page. ".repeat(25) } }),
  );

const code = (size: number) => cached[size] ??= table(size, () => () => 1);
const cached: Record<number, Record<string, () => number>> = {};
const routing = { choose: () => "n1", name: () => ({ route: "n1" }) };

const SHAPES: Record<string, [size: number, Shape]> = {
  "Nested subgraphs": [
    2,
    everything((size) =>
      names(size).reduce(
        (subgraph) => line(50, pass, staticGraph()).replaceNode(keep.subgraphNode("n0", { subgraph })),
        line(1, pass),
      )
    ),
  ],
  "Lines in a prompt": [
    20_000,
    everything((size) => line(1, (name) => promptNode(name, { instructions: "Cite each source.\n".repeat(size) }))),
  ],
  "Edges on one node": [
    500,
    everything((size) =>
      star(size, (graph, all) => all.forEach((to) => graph.when("n0", to, { kind: "output", key: to })))
    ),
  ],
  "Targets of a fan-out": [500, everything((size) => star(size, (graph, all) => graph.addEdge("n0", all)))],
  "Targets of a router": [
    500,
    everything(
      (size) => star(size, (graph, all) => graph.addRouter("n0", routing.choose, all)),
      () => ({ modules: { "./code.ts": routing } }),
    ),
  ],
  "References": [
    500,
    everything(
      (size) =>
        line(size, (name, defaultNext) => keep.transformNode(name, { transform: code(size)[name]!, defaultNext })),
      (size) => ({ modules: { "./code.ts": code(size) } }),
    ),
  ],
  "Tools": [
    500,
    everything((size) => line(1, (name) => promptNode(name, { tools: code(size) })), (size) => ({ tools: code(size) })),
  ],
  "Secrets": [
    100,
    everything(
      (size) =>
        line(
          size,
          (name, defaultNext) => keep.humanNode(name, { promptTemplate: keep.secret(name), onApprove: defaultNext }),
        ),
      (size) => ({ secrets: table(size, (name) => `key-${name}-0123456789`) }),
    ),
  ],
  "State fields": [500, everything((size) => line(1, pass, staticGraph(table(size, () => "string"))))],
  "Gates that retry": [
    200,
    everything((size) => line(size, (name, next) => keep.guardNode(name, { defaultNext: next === END ? "n0" : next }))),
  ],
  "Approvals, with a route by output": [
    200,
    everything(
      (size) =>
        line(size, (name, onApprove) => keep.humanNode(name, { onApprove }))
          .replaceNode(keep.transformNode("n0", { transform: routing.name, defaultNext: "n1" })),
      () => ({ modules: { "./code.ts": routing } }),
    ),
  ],
  "Ladder of joins": [
    300,
    everything((size) =>
      star(size, (graph, all) =>
        all.forEach((name, index) => {
          graph.setJoin(name).addEdge(`n${index}`, name, { parallel: true });
          if (index > 0) graph.addEdge(`n${index - 1}`, name, { parallel: true });
        }))
    ),
  ],
  "Nodes in a parallel node": [
    500,
    everything((size) => line(1, (name) => keep.parallelNode(name, { nodes: names(size).map(pass) }))),
  ],
  "Errors in a file": [1000, async (size, time) => {
    const file = join(folder, "bad.yaml");
    const nodes = names(size).map((name) => `  ${name}: {temprature: 1}\n  ${name}b: {default_next: ${name}x}\n`);
    Deno.writeTextFileSync(file, `nodes:\n${nodes.join("")}`);
    await time("loadGraph", () => keep.loadGraph(file).catch((error) => error.issues.length));
    await verb(time, 1, "check", file);
  }],
  "Lines in a typed block": [200_000, (size, time) => {
    const text = `nodes:\n  a:\n    instructions: |\n${"      Go\n".repeat(size)}`;
    return time("parseGraph", () => keep.parseGraph(text));
  }],
  "Comments in a file": [500, async (size, time) => {
    const [file, other] = [join(folder, "typed.yaml"), join(folder, "other.yaml")];
    const nodes = names(size).map((name) => `  # About ${name}\n  ${name}:\n    instructions: Go # Why\n`);
    for (const path of [file, other]) Deno.writeTextFileSync(path, `nodes:\n${nodes.join("")}`);
    const graph = (await keep.loadGraph(file)).updateNode("n1", { temperature: 1 });
    await time("save one change", () => keep.saveGraph(graph, file));
    await time("updateNode", () => names(size).forEach((name) => graph.updateNode(name, { instructions: name })));
    await time("save all changed", () => keep.saveGraph(graph, file));
    await verb(time, 1, "diff", other, file);
    await verb(time, 0, "draw", file);
  }],
  "Steps in an authored file": [500, async (size, time) => {
    const [file, run] = [join(folder, "authored.yaml"), join(folder, "run.json")];
    const store = ["--store", join(folder, "store")];
    const nodes = names(size).map((name) => `  ${name}: {kind: template, template: "{a}", out: a}\n`);
    Deno.writeTextFileSync(
      file,
      `id: long\nstate: {a: str}\nnodes:\n${nodes.join("")}  ask: {kind: interrupt, prompt: Go}\n`,
    );
    await verb(time, 3, "run", file, "--out", run, "--non-interactive", ...store);
    await verb(time, 0, "resume", file, run, "--answer", "yes", ...store);
    await verb(time, 0, "runs", "list", ...store);
  }],
  "Signed closures": [200, async (size, time) => {
    const { privateKey, publicKey } = await crypto.subtle.generateKey("Ed25519", false, [
      "sign",
      "verify",
    ]) as CryptoKeyPair;
    const graph = line(size, (name, defaultNext) => keep.functionNode(name, () => ({ name }), { defaultNext }));
    const serializer = bundledSource({ signWith: privateKey, trust: [publicKey] });
    const text = await time("sign", () => keep.stringifyGraph(graph, { serializer }));
    await time("verify", () => keep.parseGraph(text, { serializer }));
  }],
  "Turns in a thread": [30, async (size, time) => {
    const store = await sqliteStore(join(folder, "runs.db"));
    const [graph, options] = [line(1, (name) => promptNode(name)), {
      store,
      thread: "chat",
      model: scriptedModel(() => "Yes"),
    }];
    await time("streamChat", async () => {
      for (const id of names(size)) {
        const messages = [{ id, role: "user", parts: [{ type: "text", text: id }] }];
        await (await keep.toChatResponse(await keep.streamChat(graph, { ...options, messages }), { nodes: ["n0"] }))
          .text();
      }
    });
    await time("store.list", () => store.list({ thread: "chat" }));
    await time("deleteThread", () => store.deleteThread("chat"));
    await store.close();
  }],
  "Steps in a run": [
    3000,
    longRun((size) =>
      staticGraph({ log: { type: "list", update: "append" }, count: "integer" })
        .addNode("n0", ({ count }: State) => ({ count: count + 1, log: [count] }))
        .addRouter("n0", ({ count }: State) => count < size ? "n0" : "ask", ["n0", "ask"])
    ),
  ],
  "Messages with ids": [
    1000,
    longRun((size) =>
      line(size, (id, next) =>
        keep.functionNode(id, () => ({ messages: [{ role: "user", content: id, id }] }), {
          defaultNext: next === END ? "ask" : next,
        }))
    ),
  ],
  "Kilobytes in a result": [
    10_000,
    longRun(
      () => line(1, pass).addEdge("n0", "ask"),
      (size) => ({ inputs: { rows: names(size).map((id) => ({ id, text: id.padEnd(500) })) } }),
    ),
  ],
  "Rounds of a conversation": [50, conversation("full")],
  "Rounds of a ledger": [50, conversation("ledger")],
};

/** The processor time of each job, in milliseconds. A busy machine changes that less than it does the clock time. */
async function measure(shape: Shape, size: number): Promise<Record<string, number>> {
  const times: Record<string, number> = {};
  folder = Deno.makeTempDirSync();
  try {
    await shape(size, async (job, act) => {
      const start = process.cpuUsage();
      const value = await act();
      const { user, system } = process.cpuUsage(start);
      times[job] = (user + system) / 1000;
      return value;
    });
  } finally {
    Deno.removeSync(folder, { recursive: true });
  }
  return times;
}

async function rowsOf(title: string, size: number): Promise<string[][]> {
  const [, shape] = SHAPES[title]!;
  const peak = (): string => `${Math.round(process.resourceUsage().maxRSS / 1024)} MB`;
  await measure(shape, size); // Loads and warms the code.
  const [small, smallPeak] = [await measure(shape, size), peak()];
  const large = await measure(shape, size * 10);
  const rows = Object.entries(large).map(([job, time]) => [job, ms(small[job]!), ms(time), ratio(time, small[job]!)]);
  return [...rows, ["peak of the process", smallPeak, peak(), ""]]
    .map((row, index) => [index === 0 ? `${title}, n = ${size.toLocaleString("en")}` : "", ...row]);
}

const HEADER = ["Shape", "Job", "At n", "At 10n", "Growth"];
const [title, size] = Deno.args;
if (title === undefined) {
  const rows = [];
  for (const title of Object.keys(SHAPES)) {
    rows.push(...JSON.parse(await deno(["run", "-A", "--config", "deno.json", import.meta.filename!, title])));
  }
  printTable(HEADER, rows);
} else if (size === undefined) console.log(JSON.stringify(await rowsOf(title, SHAPES[title]![0])));
else printTable(HEADER, await rowsOf(title, Number(size)));
