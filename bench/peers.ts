/** Loading and saving a file of 1,000 nodes in each Python system, beside ours. Neither side flushes to the disk. */
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readFileSync, statSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Chain, Graph, loadGraph, promptNode, routerNode, type State, stringifyGraph, transformNode } from "../mod.ts";
import { type Peer, startPeer } from "../testdata/peers/peer.ts";
import { ms, printTable, race, ratio } from "./measure.ts";
import { longGraph } from "./sample_authoring.ts";

const SIZE = 1000;
const WARM_UP_MS = 2000;
const BUDGET_MS = 6000;

// The names are those that the systems' drivers register.
const code = { first: (): number => 1, count: ({ total }: State): State => ({ total: total + 1 }) };
const tools = { search: (): string => "", "std.web_search": (): string => "", "std.fetch_page": (): string => "" };
const options = { modules: { driver: code }, tools };

function promptGraph(): Graph {
  const graph = new Graph("line").setEntry("step_0");
  for (let index = 0; index < SIZE; index++) {
    const [name, next] = [`step_${index}`, `step_${(index + 1) % SIZE}`];
    const instructions = `Work on part ${index} of the task.\nCite each source, and say what is still unknown.`;
    const makers = [
      () => promptNode(name, { instructions, tools: { search: tools.search }, temperature: 0.2 }),
      () => routerNode(name, { instructions, routes: { finished: next, unfinished: "step_0" } }),
      () => transformNode(name, { transform: code.first, outputKey: `size_${index}` }),
    ];
    graph.addNode(makers[index % makers.length]!()).addEdge(name, next);
  }
  return graph;
}

function chain(): Graph {
  const steps = new Chain<number>("line");
  for (let number = 1; number <= SIZE; number++) {
    const [title, dependencies] = [`Part ${number}`, number > 1 ? [number - 1] : []];
    const before = number > 1 ? `$steps.${number - 1}.result` : "$outer_context";
    const adders = [
      () => steps.llm(number, title, { dependencies, aim: `Work on part ${number}`, stageAction: "Cite each source" }),
      () => steps.tool(number, title, { dependencies, toolName: "search", inputMapping: { query: before } }),
      () => steps.memory(number, title, { dependencies, operation: "write", memoryKey: "last", valueSource: before }),
      () => steps.transform(number, title, { dependencies, transformType: "format", outputFormat: "<{input}>" }),
    ];
    adders[number % adders.length]!();
  }
  return steps.toGraph();
}

function functionGraph(): Graph {
  const graph = new Graph("line", { state: { total: "integer" } }).setEntry("step_0");
  for (let index = 0; index < SIZE; index++) graph.addNode(`step_${index}`, code.count);
  for (let index = 1; index < SIZE; index++) graph.addEdge(`step_${index - 1}`, `step_${index}`);
  return graph;
}

interface Contest {
  readonly name: string;
  readonly format: "yaml" | "json" | "chain";
  /** Writes the file that each side loads. */
  prepare(peer: Peer, theirs: string, ours: string): Promise<void>;
}

/** Both sides load the file as the Python system saves it. */
function resaved(graph: () => Graph, format: Contest["format"]): Contest["prepare"] {
  return async (peer, theirs, ours) => {
    writeFileSync(ours, await stringifyGraph(graph(), { ...options, format }));
    await peer.call("load_file", ours);
    await peer.call("save_file", theirs);
    writeFileSync(ours, readFileSync(theirs));
  };
}

const CONTESTS: Readonly<Record<string, Contest>> = {
  promptise: { name: "Promptise, YAML", format: "yaml", prepare: resaved(promptGraph, "yaml") },
  stargraph: {
    name: "Stargraph, YAML",
    format: "yaml",
    prepare(_, ...paths) {
      const text = longGraph((SIZE - 1) / 3).replace("\nroutes:", "\n  last: {kind: passthrough}\nroutes:");
      return Promise.resolve(paths.forEach((path) => writeFileSync(path, text)));
    },
  },
  carl: { name: "CARL, chain JSON", format: "chain", prepare: resaved(chain, "chain") },
  evofabric: {
    name: "EvoFabric, each its own JSON",
    format: "json",
    async prepare(peer, theirs, ours) {
      await peer.call("write_line", theirs, SIZE);
      writeFileSync(ours, await stringifyGraph(functionGraph(), { ...options, format: "json" }));
    },
  },
};

async function rowsOf(system: string, { name, format, prepare }: Contest): Promise<string[][]> {
  await using peer = startPeer(system);
  const pathOf = (file: string): string => join(tmpdir(), `${file}.${format === "yaml" ? "yaml" : "json"}`);
  const [theirs, ours, out] = [pathOf("theirs"), pathOf("ours"), pathOf("out")];
  await prepare(peer, theirs, ours);
  const graph = await loadGraph(ours, options);
  assert.deepEqual([graph.nodes.size, await peer.call("load_file", theirs)], [SIZE, SIZE]);
  const jobs = {
    Load: { ours: () => loadGraph(ours, options), theirs: () => peer.call("load_file", theirs) },
    Save: {
      ours: async () => writeFileSync(out, await stringifyGraph(graph, { ...options, format })),
      theirs: () => peer.call("save_file", out),
    },
  };
  const size = `${Math.round(statSync(theirs).size / 1000)} kB`;
  const rows: string[][] = [];
  const addRow = (job: string, { theirs, ours }: Record<"theirs" | "ours", number>): void =>
    void rows.push([name, size, job, ms(theirs), ms(ours), ratio(theirs, ours)]);
  const both = { theirs: 0, ours: 0 };
  for (const [job, contenders] of Object.entries(jobs)) {
    // Python takes so long that the race has too few rounds for V8 to compile our code.
    await race({ ours: contenders.ours }, WARM_UP_MS);
    const times = await race(contenders, BUDGET_MS);
    addRow(job, times);
    both.theirs += times.theirs;
    both.ours += times.ours;
  }
  addRow("Both", both);
  return rows;
}

if (Deno.env.has("PEERS_CACHE")) {
  const rows: string[][] = [];
  for (const system of Deno.args.length > 0 ? Deno.args : Object.keys(CONTESTS)) {
    rows.push(...await rowsOf(system, CONTESTS[system]!));
  }
  printTable(["System", "Its file", "Job", "Theirs", "Ours", "Our speed"], rows);
} else {
  const command = [Deno.execPath(), "run", "-A", "--config", "deno.json", import.meta.filename!, ...Deno.args];
  execFileSync("bash", ["scripts/with_peers.sh", ...command], { cwd: `${import.meta.dirname}/..`, stdio: "inherit" });
}
