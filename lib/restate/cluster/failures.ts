import assert from "node:assert/strict";
import { humanNode } from "../../../mod.ts";
import { ADMIN, until } from "../../../testdata/cluster/cluster.ts";
import { assertSameRun, diamond, embedded, graphOf, lineOf, saved, startPool } from "../../../testdata/cluster/pool.ts";
import { gated, paying, work } from "../../../testdata/cluster/steps.ts";

const nodesOf = (pool, run) => pool.executions(run).map(({ node }) => node);
const line = () => saved(lineOf({ a: work, b: work, c: work, d: work, e: work, f: work }));

/** Starts runs, sequential and parallel, followed and not, and waits until they are about half done. */
async function midRun(pool) {
  const texts = [await line(), await diamond()];
  const runs = Array.from({ length: 40 }, (_, index) => {
    const [text, inputs] = [texts[index % 2], { run: `run-${index}`, delay: 300 + index * 5 }];
    const onEvent = index % 4 < 2 ? () => {} : undefined;
    return { text, inputs, result: pool.engine.run(text, { id: inputs.run, inputs, onEvent }) };
  });
  await until("half of the steps", () => pool.executions().length >= 120);
  return runs;
}

function assertAllDone(runs) {
  return Promise.all(runs.map(async ({ text, inputs, result }) => {
    assertSameRun(await result, await embedded(text, { inputs }));
  }));
}

Deno.test("after kill -9 of a worker every run finishes, and no finished step repeats", async () => {
  await using pool = await startPool();
  const runs = await midRun(pool);
  const [victim] = pool.workers;
  await victim.kill("SIGKILL");
  const before = pool.executions();
  await assertAllDone(runs);

  const next = {
    a: ["b", "b1", "c1"],
    b: ["c"],
    c: ["d"],
    d: ["e"],
    e: ["f"],
    f: [],
    b1: ["b2"],
    c1: ["c2"],
    b2: ["d"],
    c2: ["d"],
  };
  const has = (list, run, nodes) => list.filter((step) => step.run === run && nodes.includes(step.node));
  const repeated = before.filter(({ run, node }) => has(pool.executions(), run, [node]).length > 1);
  assert.ok(repeated.length > 0, "The kill interrupted nothing");
  assert.equal(pool.executions().length, 40 * 6 + repeated.length);
  for (const { pid, run, node } of repeated) {
    assert.equal(pid, victim.pid, `${node} of ${run} ran on the surviving worker, and again`);
    assert.deepEqual(has(before, run, next[node]), [], `${node} of ${run} had finished, and ran again`);
  }
});

Deno.test("on SIGTERM a worker finishes its steps and hands its runs over, so nothing repeats", async () => {
  await using pool = await startPool();
  const runs = await midRun(pool);
  assert.equal(await pool.workers[0].kill("SIGTERM"), 0);
  await assertAllDone(runs);
  assert.equal(pool.executions().length, 40 * 6);
});

Deno.test("a paused run survives kill -9 of the server and of every worker", async () => {
  await using pool = await startPool();
  const text = await saved(
    lineOf({ a: work, ask: humanNode("ask", { promptTemplate: "Go on?", onApprove: "b" }), b: work }),
  );
  const { status, pauseId } = await pool.engine.run(text, { inputs: { run: "r" } });
  assert.equal(status, "paused");
  await Promise.all([pool.server.kill("SIGKILL"), pool.stopWorkers()]);
  await pool.startServer();
  await pool.addWorker();

  // The id alone: the run comes from the server.
  const done = await pool.engine.answer(pauseId, { answer: "yes" });
  assert.deepEqual([done.status, done.state.log], ["done", ["a of r", "b of r"]]);
  assert.deepEqual(nodesOf(pool, "r"), ["a", "b"]);
});

Deno.test("when the server restarts in mid-step, the step is aborted and runs again, and the client waits", async () => {
  await using pool = await startPool({ workers: 1 });
  const [text, inputs] = [await saved(lineOf({ a: work, b: gated })), { run: "r", gate: pool.gate }];
  const ended = [];
  const running = pool.engine.run(text, {
    inputs,
    onEvent: ({ type, node }) => type === "node_end" && ended.push(node),
  });
  await until("the second step", () => nodesOf(pool, "r").includes("b"));
  await pool.server.kill("SIGKILL");
  await until("the step to be aborted", () => nodesOf(pool, "r").includes("b-aborted"), 10);
  pool.openGate();
  await pool.startServer();
  assertSameRun(await running, await embedded(text, { inputs }));
  assert.deepEqual([nodesOf(pool, "r"), ended], [["a", "b", "b-aborted", "b"], ["a", "b"]]);
});

Deno.test("a step that outlasts the step timeout fails the run, and the server waits longer than that", async () => {
  await using pool = await startPool({ workers: 1, flags: ["--step-timeout", "1"] });
  const { error } = await pool.engine.run(await saved(lineOf({ a: gated })), { inputs: { run: "r", gate: pool.gate } });
  assert.deepEqual([error.code, error.node, nodesOf(pool, "r")], ["timeout", "a", ["a", "a-aborted"]]);
  const service = await (await fetch(`${ADMIN}/services/Graphkeep`)).json();
  assert.deepEqual([service.inactivity_timeout, service.abort_timeout], ["31s", "30s"]);
});

Deno.test("runs that wait on their branches, and their followers, leave the server's slots to others", async () => {
  await using pool = await startPool({ server: { RESTATE_WORKER__INVOKER__CONCURRENT_INVOCATIONS_LIMIT: "3" } });
  const texts = [await diamond(), await saved(lineOf({ a: work, ask: humanNode("ask", { promptTemplate: "Go?" }) }))];
  const statuses = [];
  const runs = Array.from({ length: 12 }, async (_, index) => {
    const [text, inputs] = [texts[Number(index % 4 === 3)], { run: `run-${index}`, delay: index < 2 ? 700 : 50 }];
    const result = await pool.engine.run(text, { inputs, onEvent: index % 2 ? () => {} : undefined });
    statuses.push(result.status);
    assertSameRun(result, await embedded(text, { inputs: result.inputs }));
  });
  await until("every run", () => statuses.length === runs.length, 60);
  await Promise.all(runs);
  assert.equal(pool.executions().length, 9 * 6 + 3);
});

Deno.test("a run that has given up its slot can be stopped", async () => {
  await using pool = await startPool({ workers: 1 });
  const text = await saved(graphOf({ a: gated, b: gated }).setEntry("a", "b"));
  const running = pool.engine.run(text, { id: "r", inputs: { run: "r", gate: pool.gate } });
  const suspended = "select id from sys_invocation where status = 'suspended' and target_handler_name = 'run'";
  await until("the run to give up its slot", async () => (await pool.query(suspended)).length === 1, 20);
  await pool.engine.stop("r");
  assert.equal((await running).error.code, "aborted");
  assert.deepEqual(nodesOf(pool, "r").sort(), ["a", "a-aborted", "b", "b-aborted"]);
});

Deno.test("a tool call that a kill interrupts has the same key on the next worker", async () => {
  await using pool = await startPool({ workers: 1 });
  const texts = { line: lineOf({ a: paying }), fork: graphOf({ a: paying, b: paying }).setEntry("a", "b") };
  const runs = Object.entries(texts).map(async ([run, graph]) =>
    pool.engine.run(await saved(graph), { inputs: { run, gate: pool.gate } })
  );
  await until("the calls", () => pool.executions().length === 3);
  await pool.stopWorkers();
  pool.openGate();
  await pool.addWorker();
  await Promise.all(runs);
  const keys = nodesOf(pool);
  assert.deepEqual([new Set(keys).size, keys.slice(3).sort()], [3, keys.slice(0, 3).sort()]);
});
