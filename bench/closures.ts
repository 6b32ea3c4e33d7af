/** Bundled source beside livepack and Pulumi's `serializeFunction`, which run under Node, and then how it scales. */
import { execFileSync } from "node:child_process";
import { deno, median, ms, printTable, ratio } from "./measure.ts";

const ROUNDS = 5;
const PEERS = ["livepack", "pulumi"];

async function ours(task: string, size = 0): Promise<number[]> {
  const args = ["run", "-A", "--config", "deno.json", "bench/closures_ours.ts", task, `${size}`];
  return JSON.parse(await deno(args, new URL("..", import.meta.url)));
}

function peer(name: string, task: string): number {
  const options = { cwd: import.meta.dirname!, encoding: "utf8" } as const;
  return JSON.parse(
    execFileSync("node", ["closures_peer.cjs", name, task], options),
  )[0];
}

/** Each round runs all three in turn, so that a busy machine slows them alike. */
async function compared(job: string, task: string): Promise<string[]> {
  const rounds: number[][] = [];
  for (let round = 0; round < ROUNDS; round++) {
    rounds.push([(await ours(task, 100))[0]!, ...PEERS.map((name) => peer(name, task))]);
  }
  const [own, ...others] = rounds[0]!.map((_, column) => median(rounds.map((row) => row[column]!)));
  return [job, ms(own!), ...others.flatMap((time) => [ms(time), ratio(time, own!)])];
}

printTable(
  ["Job", "Graphkeep", "livepack", "Our speed", "Pulumi", "Our speed"],
  [await compared("Import and first save", "first"), await compared("100 closures, warm", "closures")],
);

const JOBS: [label: string, task: string, size: number][] = [
  ["1,000 closures", "closures", 1000],
  ["10,000 closures", "closures", 10_000],
  ["5 MB of captured records", "records", 5],
  ["50 MB of captured records", "records", 50],
  ["A heap snapshot, small heap", "snapshot", 0],
  ["A heap snapshot, beside a million objects", "snapshot", 1_000_000],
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
