/** Cuts a run's log after each write, as a kill there would, and has another store go on. */
import assert from "node:assert/strict";
import { DatabaseSync } from "node:sqlite";
import { setImmediate, setTimeout as sleep } from "node:timers/promises";
import * as gk from "@graphkeep/graphkeep";
import { sqliteStore } from "@graphkeep/graphkeep/store";
import { scriptedModel } from "@graphkeep/graphkeep/testing";
import { testFolder } from "../../testdata/test_folder.ts";

function line(...nodes) {
  const graph = new gk.Graph("line", { state: { item: "any" } });
  for (const node of nodes) graph.addNode(node);
  nodes.reduce((from, to) => (graph.addEdge(from.name, to.name), to));
  return graph.setEntry(nodes[0].name);
}

const pay = (name, args) => ({ id: "call", name: "pay", args: { name, ...args } });
const paying = (name) =>
  gk.functionNode(name, async ({ item }, { callTool }) => {
    for (const part of [1, 2]) await callTool(undefined, pay(name, { item, part }));
  });
const agent = (name) => gk.promptNode(name, { instructions: name, tools: ["pay"] });
const inner = (name, ...nodes) => gk.subgraphNode(name, { subgraph: line(...nodes) });
const fanOut = (name, node) =>
  gk.fanOutNode(name, { branches: [1, 2, 3].map((item) => ({ node, overrides: { item } })) });

const SHAPES = {
  "a tool loop": () => line(agent("a"), paying("b")),
  "subgraphs in a subgraph": () => line(inner("outer", paying("a"), inner("inner", agent("b"), paying("c")))),
  "a fan-out of subgraphs": () => line(fanOut("fan", inner("each", paying("a"), paying("b")))),
  "parallel agents": () => line(gk.parallelNode("both", { nodes: [agent("a"), agent("b")] })),
  "a loop": () => line(gk.loopNode("loop", { bodyNode: paying("a"), maxLoopIterations: 3 })),
  "branches": () => line(paying("a"), paying("b")).addNode(inner("sub", agent("c"))).setEntry("a", "sub"),
  "a question in a subgraph": () =>
    line(inner("sub", paying("a"), gk.humanNode("ask", { promptTemplate: "Go?", onApprove: "b" }), paying("b"))),
  "a retry that is in vain": () => {
    const wrappedNode = gk.functionNode("a", async (_, { callTool, callModel }) => {
      await callTool(undefined, pay("a"));
      await callModel({ messages: [{ role: "user", content: "Try" }] });
      throw new Error("Down");
    });
    const retry = gk.retryNode("retry", { wrappedNode, maxRetries: 2, backoffFactor: 0 });
    return line(gk.parallelNode("both", { nodes: [retry, paying("b")] }));
  },
};

/** Options whose model, tool and person each tell `onWork` when they have done something. */
function world(onWork) {
  const work = async (what, reply) => (await sleep(1), onWork(what), reply);
  return {
    inputs: { question: "Pay" },
    tools: { pay: (args, { idempotencyKey }) => work(`${JSON.stringify(args)} ${idempotencyKey}`, "Paid") },
    model: scriptedModel(({ role }, [{ text }]) => {
      const name = text.split("\n")[0];
      const calls = [1, 2].map((part) => ({ tool: "pay", args: { name, part } }));
      return work(`model ${name} ${role}`, role === "tool" || name === "Try" ? "Done" : calls);
    }),
    onQuestion: () => work("answer", "yes"),
  };
}

/** Opens a copy of a store with one run, as it was when that run had had so many writes. */
function cutCopy(database, count, folder) {
  const path = folder.path(`${count}.db`);
  database.prepare("VACUUM INTO ?").run(path);
  using copy = new DatabaseSync(path);
  copy.exec(`DELETE FROM graphkeep_entries WHERE place NOT IN (SELECT place FROM graphkeep_entries LIMIT ${count});
    UPDATE graphkeep_runs SET status = 'running', expires = 0`);
  return sqliteStore(path);
}

const lengthOf = (database) => database.prepare("SELECT count(*) AS n FROM graphkeep_entries").get().n;

for (const [name, build] of Object.entries(SHAPES)) {
  Deno.test(`${name} goes on from any write, and repeats only what was in flight`, async () => {
    using folder = testFolder();
    const store = await sqliteStore(folder.path("whole.db"));
    using database = new DatabaseSync(folder.path("whole.db"));
    const noted = [];
    // SQLite has a piece of work by the event loop's next turn.
    const note = (what) => noted.push(setImmediate().then(() => ({ what, keptAt: lengthOf(database) })));
    const expected = await gk.runGraph(build(), { ...world(note), store, id: "r" });
    const done = await Promise.all(noted);
    assert.deepEqual([expected.status, done.length > 3], [name.includes("in vain") ? "failed" : "done", true]);
    await store.close();

    for (let cut = 1; cut <= lengthOf(database); cut++) {
      const [other, again] = [await cutCopy(database, cut, folder), []];
      const result = await gk.runGraph(build(), { ...world((what) => again.push(what)), store: other, id: "r" });
      assert.deepEqual(
        [result.status, result.state, result.usage],
        [expected.status, expected.state, expected.usage],
        `${cut}`,
      );
      assert.deepEqual(await other.read("r"), result);
      await other.close();
      const allowed = done.filter(({ keptAt }) => keptAt > cut).map(({ what }) => what);
      for (const what of again) {
        assert.ok(allowed.includes(what), `After write ${cut}, ${what} ran again, or with another key`);
        allowed.splice(allowed.indexOf(what), 1);
      }
    }
  });
}

Deno.test("a second try goes on from any write, and keeps the first one's tool calls and tokens", async () => {
  using folder = testFolder();
  const store = await sqliteStore(folder.path("whole.db"));
  using database = new DatabaseSync(folder.path("whole.db"));
  let isMended = false;
  const flaky = gk.functionNode("a", async (_, { callModel, callTool }) => {
    await callTool(undefined, pay("a"));
    await callModel({ messages: [{ role: "user", content: "Try" }] });
    if (!isMended) throw new Error("Down");
  });
  const [graph, done] = [line(inner("sub", flaky), gk.functionNode("b", () => {})), []];
  const { inputs, ...options } = world((what) => done.push(what));
  await gk.runGraph(graph, { ...options, inputs, store, id: "r" });
  const failedAt = lengthOf(database);
  isMended = true;
  const { usage } = await gk.resumeGraph(graph, "r", { ...options, store });
  await store.close();
  for (let cut = failedAt; cut <= lengthOf(database); cut++) {
    const other = await cutCopy(database, cut, folder);
    assert.deepEqual((await gk.resumeGraph(graph, "r", { ...options, store: other })).usage, usage, `${cut}`);
    await other.close();
  }
  assert.deepEqual([usage.input, done.filter((what) => !what.startsWith("model")).length], [2, 1]);
});
