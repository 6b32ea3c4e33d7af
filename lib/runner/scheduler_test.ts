import assert from "node:assert/strict";
import { END, parseStep, runGraph, stringifyStep } from "../../mod.ts";
import { logging } from "../../testdata/runs.ts";
import { Snapshot } from "../graph/snapshot.ts";
import { executeTask } from "./execute.ts";
import { History } from "./history.ts";
import { Host } from "./host.ts";
import { createScheduler, prepareProgram } from "./program.ts";
import { scopeOf } from "./run.ts";

const merge = (states) => ({ widths: states.map(({ log }) => log.length) });

function withStates(task, convert) {
  const { state, sees, merging } = task;
  return {
    ...task,
    state: convert(state),
    sees: sees && convert(sees),
    merging: merging && { merge, states: merging.states.map(convert) },
  };
}

const taskToData = (task) => withStates(task, (state) => state.toObject());
const taskFromData = (task) => withStates(task, Snapshot.of);

Deno.test("a driver that passes only plain data, newest task first, gets the embedded run's state", async () => {
  const graph = logging({
    fork: undefined,
    a: ({ log }) => ({ log: [`a saw ${log.length}`] }),
    b: undefined,
    join: undefined,
  })
    .addEdge("fork", "a", { filter: ({ log }) => ({ log: log.slice(-1) }) }).addEdge("fork", "b", { parallel: true })
    .addEdge("a", "join").addEdge("b", "join").setJoin("join", { merge })
    .addRouter("join", ({ log }) => log.length < 10 ? "fork" : END, ["fork", END]);

  const scheduler = await createScheduler(prepareProgram(graph, {}), { inputs: {} });
  const tasks = [];
  do {
    for (let task; (task = scheduler.take());) tasks.push(JSON.stringify(taskToData(task)));
    if (tasks.length === 0) break;
    const worker = scopeOf(new Host({}, { secrets: new Map() }), {
      plan: prepareProgram(graph, {}).plan,
      inputs: {},
      history: new History(),
    });
    const { step } = await executeTask(worker, taskFromData(JSON.parse(tasks.pop())));
    scheduler.finish(await parseStep(await stringifyStep(step)));
  } while (true);

  const { status, state } = scheduler.outcome();
  assert.deepEqual([status, state], ["done", (await runGraph(graph)).state]);
  assert.equal(state.log.length, 12);
});
