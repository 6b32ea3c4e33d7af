/** A run on Restate beside a bare Restate workflow of as many steps, on a real server with one and two workers. */
import { spawnSync } from "node:child_process";
import { Graph, stringifyGraph } from "../mod.ts";
import { RestateEngine } from "../lib/restate/mod.ts";
import { ADMIN, Cluster, INGRESS, WORKER_PORT } from "../testdata/cluster/cluster.ts";
import { median, ms, printTable, race, ratio } from "./measure.ts";
import * as steps from "./restate_steps.ts";

if (!Deno.env.has("RESTATE_SERVER")) {
  const script = `${import.meta.dirname}/../scripts/with_restate.sh`;
  const args = [
    script,
    Deno.execPath(),
    "run",
    "-A",
    "--config",
    "deno.json",
    import.meta.filename!,
  ];
  Deno.exit(spawnSync("bash", args, { stdio: "inherit" }).status ?? 1);
}

const CONCURRENT = 32;
const BATCH = 128;
const ROUNDS = 20;
const WARM_UP_ROUNDS = 7;

const engine = new RestateEngine(INGRESS);

function graphOf(length: number): [graph: Graph, names: string[]] {
  const graph = new Graph("bench", { mode: "static" });
  const names = Array.from({ length }, (_, index) => `n${index}`);
  for (const name of names) graph.addNode(name, steps.count);
  return [graph, names];
}

function line(length: number): Graph {
  const [graph, names] = graphOf(length);
  names.reduce((from, to) => (graph.addEdge(from, to), to));
  return graph.setEntry("n0");
}

function fork(width: number): Graph {
  const [graph, names] = graphOf(width);
  return graph.setEntry(...names);
}

/** Both sides, each checked for having done its steps. */
async function pair(
  shape: "line" | "fork",
  size: number,
  follow = false,
): Promise<Record<Side, () => Promise<void>>> {
  const text = await stringifyGraph({ line, fork }[shape](size), {
    modules: { steps },
  });
  const check = (done: number): void => {
    if (done !== size) throw new Error(`A run did ${done} steps of ${size}`);
  };
  return {
    ours: async () =>
      check(
        (await engine.run(text, follow ? { onEvent() {} } : {})).steps.length,
      ),
    async bare() {
      const init = {
        method: "POST",
        headers: { "content-type": "application/json" },
        body: JSON.stringify({ shape, size }),
      };
      check(
        await (await fetch(`${INGRESS}/Bare/${crypto.randomUUID()}/run`, init))
          .json(),
      );
    },
  };
}

type Side = "ours" | "bare";

/** Runs a second, with the two sides taking turns. */
async function rates(
  sides: Record<Side, () => Promise<void>>,
): Promise<Record<Side, number>> {
  const seen = { ours: [] as number[], bare: [] as number[] };
  for (let round = 0; round < ROUNDS; round++) {
    for (const side of ["ours", "bare"] as const) {
      let left = BATCH;
      const start = performance.now();
      await Promise.all(Array.from({ length: CONCURRENT }, async () => {
        while (left-- > 0) await sides[side]();
      }));
      if (round >= WARM_UP_ROUNDS) {
        seen[side].push(BATCH * 1000 / (performance.now() - start));
      }
    }
  }
  return { ours: median(seen.ours), bare: median(seen.bare) };
}

await using cluster = await Cluster.start();
const addWorker = () =>
  cluster.spawn([
    `${import.meta.dirname}/restate_worker.ts`,
    ADMIN,
    String(WORKER_PORT),
  ]);

const throughput = [];
const latency = [];
for (const workers of [1, 2]) {
  // Fresh processes, or the server's open connections would all stay with the first.
  await cluster.stopWorkers();
  for (let count = 0; count < workers; count++) await addWorker();
  const { ours, bare } = await rates(await pair("line", 10));
  throughput.push([
    workers,
    ours.toFixed(1),
    bare.toFixed(1),
    ratio(bare, ours),
  ]);
  for (
    const [name, shape, size, follow] of [
      ["1 step", "line", 1],
      ["10 in a line", "line", 10],
      ["100 in a line", "line", 100],
      ["100 in a line, followed", "line", 100, true],
      ["20 side by side", "fork", 20],
    ] as const
  ) {
    const { ours, bare } = await race(await pair(shape, size, follow), 4000);
    latency.push([
      name,
      workers,
      ms(ours / size),
      ms(bare / size),
      ratio(ours, bare),
    ]);
  }
}

printTable([
  "One run at a time",
  "Workers",
  "Graphkeep, a step",
  "Bare, a step",
  "Cost",
], latency);
printTable([
  `Workers, ${CONCURRENT} runs of 10 steps at a time`,
  "Graphkeep, runs/s",
  "Bare, runs/s",
  "Cost",
], throughput);
