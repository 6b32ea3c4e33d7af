/** A pool of `graphkeep worker` processes, and what the cluster tests ask of it. */
import assert from "node:assert/strict";
import { Buffer } from "node:buffer";
import { Graph, parseGraph, runGraph, stringifyGraph } from "../../mod.ts";
import { RestateEngine } from "../../lib/restate/mod.ts";
import { LOG } from "../runs.ts";
import { ADMIN, Cluster, INGRESS, pathOf, WORKER_PORT } from "./cluster.ts";
import * as steps from "./steps.ts";

export const CODE = { modules: { "./steps.ts": steps }, tools: steps.tools };
export const COMMAND = pathOf("../../lib/cli/mod.ts");

export async function startPool({ workers = 2, flags = [], env = {}, server = {} } = {}) {
  const cluster = await Cluster.start(server);
  const trace = `${cluster.folder}/trace`;
  Deno.writeTextFileSync(trace, "");
  const pool = Object.assign(cluster, {
    engine: new RestateEngine(INGRESS),
    gate: `${cluster.folder}/gate`,
    openGate: () => Deno.writeTextFileSync(pool.gate, ""),
    addWorker: (own = flags, cwd = undefined) =>
      cluster.spawn(
        [
          ...[COMMAND, "worker", "--admin", ADMIN, "--port", `${WORKER_PORT}`, "--reuse-port"],
          ...["--module", `./steps.ts=${pathOf("steps.ts")}`, "--signing-key", cluster.signingKey, ...own],
        ],
        { CLUSTER_TRACE: trace, ...env },
        cwd,
      ),
    /** Each start of a step, on any worker. */
    executions: (run) =>
      Deno.readTextFileSync(trace).split("\n").slice(0, -1).map((line) => {
        const [pid, run, node] = line.split(" ");
        return { pid: Number(pid), run, node };
      }).filter((execution) => run === undefined || execution.run === run),
    /** The entries that the server has journaled for a run. */
    journal: async (id) =>
      (await cluster.query(
        `select j.entry_type, j.name, j.raw from sys_journal j join sys_invocation i on j.id = i.id
         ${id ? `where i.target_service_key = '${id}'` : ""} order by j.index`,
      )).map(({ entry_type, name, raw }) => ({ type: entry_type, name, bytes: Buffer.from(raw ?? "", "hex") })),
  });
  try {
    await Promise.all(Array.from({ length: workers }, () => pool.addWorker()));
  } catch (error) {
    await cluster[Symbol.asyncDispose]();
    throw error;
  }
  return pool;
}

/** A static graph of these nodes, each a function of steps.ts or a node. It starts at the first. */
export function graphOf(nodes, options = {}) {
  const graph = new Graph("test", { mode: "static", state: LOG, ...options });
  for (const [name, node] of Object.entries(nodes)) {
    typeof node === "function" ? graph.addNode(name, node) : graph.addNode(node);
  }
  return graph.setEntry(Object.keys(nodes)[0]);
}

export function lineOf(nodes, options) {
  const graph = graphOf(nodes, options);
  Object.keys(nodes).reduce((from, to) => (graph.addEdge(from, to), to));
  return graph;
}

export const saved = (graph) => stringifyGraph(graph, CODE);

/** a, then two branches of two steps, then a join. */
export function diamond() {
  const { work } = steps;
  return saved(
    graphOf({ a: work, b1: work, b2: work, c1: work, c2: work, d: work })
      .addEdge("a", ["b1", "c1"]).addEdge("b1", "b2").addEdge("c1", "c2").addEdge("b2", "d").addEdge("c2", "d")
      .setJoin("d"),
  );
}

export async function embedded(text, options = {}) {
  return await runGraph(await parseGraph(text, CODE), { ...CODE, ...options });
}

/** Compares all but the times, and the order in which parallel steps were numbered and finished. */
export function assertSameRun(actual, expected) {
  assert.deepEqual(timeless(actual), timeless(expected));
}

function timeless(value) {
  if (Array.isArray(value)) return value.map(timeless);
  if (value?.constructor !== Object) return value;
  const { startedAt: _start, durationMs: _duration, pauseId: _pause, ...rest } = value;
  if ("wave" in rest || "unfinished" in rest) delete rest.id;
  if ("unfinished" in rest) rest.steps = rest.steps.toSorted((a, b) => a.wave - b.wave || a.node.localeCompare(b.node));
  return Object.fromEntries(Object.entries(rest).map(([key, item]) => [key, timeless(item)]));
}
