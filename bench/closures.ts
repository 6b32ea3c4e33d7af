/** Bundled source beside livepack and Pulumi's `serializeFunction`, which run under Node, and then how it scales. */
import { execFileSync } from "node:child_process";
import { SHAPES, writeShape } from "./closures_shapes.ts";
import { deno, median, ms, printTable, ratio } from "./measure.ts";

const ROUNDS = 5;
const PEERS = ["livepack", "pulumi"];

async function ours(task: string, argument: number | string = 0): Promise<number[]> {
  const args = ["run", "-A", "--config", "deno.json", "bench/closures_ours.ts", task, `${argument}`];
  return JSON.parse(await deno(args, new URL("..", import.meta.url)));
}

function peer(name: string, ...args: string[]): number[] {
  const options = { cwd: import.meta.dirname!, encoding: "utf8" } as const;
  return JSON.parse(execFileSync("node", ["closures_peer.cjs", name, ...args], options));
}

/** Each round runs all three in turn, so that a busy machine slows them alike. */
async function compared(job: string, task: string): Promise<string[]> {
  const rounds: number[][] = [];
  for (let round = 0; round < ROUNDS; round++) {
    rounds.push([(await ours(task, 100))[0]!, ...PEERS.map((name) => peer(name, task)[0]!)]);
  }
  const [own, ...others] = rounds[0]!.map((_, column) => median(rounds.map((row) => row[column]!)));
  return [job, ms(own!), ...others.flatMap((time) => [ms(time), ratio(time, own!)])];
}

printTable(
  ["Job", "Graphkeep", "livepack", "Our speed", "Pulumi", "Our speed"],
  [await compared("Import and first save", "first"), await compared("100 closures of one source, warm", "closures")],
);

/** Each process has saved one other closure before. livepack does most of its work as a module loads. */
async function savedOnce(folder: string, shape: string): Promise<string[]> {
  const rounds: number[][] = [];
  for (let round = 0; round < ROUNDS; round++) {
    // livepack keeps that work on disk, and would skip it for a file that it has seen.
    const path = writeShape(Deno.makeTempDirSync({ dir: folder }), shape, 100);
    rounds.push([...await ours("module", path), ...peer("livepack", "module", path)]);
  }
  const [whole, save, peerWhole, peerSave] = rounds[0]!.map((_, column) => median(rounds.map((row) => row[column]!)));
  const cells = (own: number, other: number) => [ms(own), ms(other), ratio(other, own)];
  return [shape, ...cells(whole!, peerWhole!), ...cells(save!, peerSave!)];
}

const folder = Deno.makeTempDirSync();
const shapes = [];
for (const shape of Object.keys(SHAPES)) {
  shapes.push(await savedOnce(folder, shape));
}
Deno.removeSync(folder, { recursive: true });
printTable(
  ["100 different closures", "Load and save", "livepack", "Our speed", "Save alone", "livepack", "Our speed"],
  shapes,
);

const JOBS: [label: string, task: string, size: number][] = [
  ["1,000 closures", "closures", 1000],
  ["10,000 closures", "closures", 10_000],
  ["5 MB of captured records", "records", 5],
  ["50 MB of captured records", "records", 50],
  ["A heap snapshot, small heap", "snapshot", 0],
  ["A heap snapshot, beside a million objects", "snapshot", 1_000_000],
  ["An arrow in a class field, small heap", "field", 0],
  ["An arrow in a class field, beside a million objects", "field", 1_000_000],
  ["A zod schema, first save, bundled", "zod", 0],
  ["A zod schema, first save, imported", "zod-import", 0],
  ["A package's instance, first save, bundled", "instance", 0],
  ["A package's instance, first save, imported", "instance-import", 0],
];
const rows = [];
for (const [label, task, size] of JOBS) {
  rows.push([label, ...(await ours(task, size)).slice(0, 2).map(ms)]);
}
printTable(["Job", "Save", "Load"], rows);
