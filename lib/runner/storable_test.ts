import assert from "node:assert/strict";
import * as graphkeep from "../../mod.ts";
import { calls, mockModel } from "../../testdata/mock_model.ts";
import { assertRefused } from "../../testdata/refusals.ts";
import { custom, logging, stored } from "../../testdata/runs.ts";

const { functionNode, Graph, humanNode, parallelNode, promptNode, resumeGraph, runGraph, subgraphNode } = graphkeep;

class RowId {
  toJSON = () => "65aa01";
}
const ring = {};
ring.self = ring;
const deep = Array.from({ length: 700 }).reduce((inner) => [inner], []);
const alone = (node) => new Graph(node.name).addNode(node).setEntry(node.name);
const thenAsk = (node, state) =>
  new Graph("test", { state }).addNode(node).addNode(humanNode("ask")).addEdge(node.name, "ask").setEntry(node.name);

Deno.test("what cannot be stored fails the step that made it, in a run that may pause", async () => {
  for (const bad of [new RowId(), () => {}, Symbol("s"), ring, deep]) {
    const make = functionNode("make", () => ({ bad }));
    const graphs = [
      thenAsk(make),
      thenAsk(custom("make", () => ({ output: bad }))),
      thenAsk(parallelNode("make", { nodes: [make] })),
      thenAsk(subgraphNode("make", { subgraph: alone(make) })),
      thenAsk(functionNode("make", () => ({ sum: 1 })), { sum: { update: () => [bad] } }),
      thenAsk(functionNode("make", (_, { callTool }) => callTool(() => {}, { id: "1", name: "t", args: { bad } }))),
      alone(functionNode("make", (_, { ask }) => ask({ prompt: "Well?", payload: bad }))),
      logging("make").addNode(humanNode("ask")).addEdge("make", "ask", { filter: () => ({ bad }) }),
    ];
    for (const graph of graphs) {
      const { error } = await stored(await runGraph(graph));
      assert.equal(error.node, "make");
      assert.match(error.message, /(cannot be saved|levels deep).* holds plain data/);
    }
    await assertRefused(runGraph(thenAsk(make), { inputs: { bad } }), "unsavable", "inputs", /inputs.bad/);
    const graph = alone(humanNode("ask"));
    await assertRefused(resumeGraph(graph, await runGraph(graph), { answer: { bad } }), "unsavable", "answer", /data/);
  }
});

Deno.test("a run that cannot pause holds what it likes, and an unforeseen pause names the step", async () => {
  const id = new RowId();
  const make = functionNode("make", () => ({ id }));
  assert.equal((await runGraph(alone(make))).state.id, id);
  assert.equal((await runGraph(thenAsk(make), { onQuestion: () => "yes" })).state.id, id);
  const confirm = (context) => context.ask({ prompt: "Well?" });
  const { error } = await runGraph(alone(make).addNode("check", (_, it) => confirm(it)).addEdge("make", "check"));
  assert.deepEqual([error.node, /RowId/.test(error.message)], ["make", true]);
});

Deno.test("a tool's result is kept as its JSON if it cannot be kept exactly, and a URL is data", async () => {
  const page = new URL("https://example.invalid/plans");
  const tools = { row: () => ({ id: new RowId(), page }), link: () => ({ page }) };
  await using mock = await mockModel([calls(["row", {}], ["link", {}]), "Done"]);
  const direct = functionNode("work", async (_, { callTool }) => ({
    row: await callTool(undefined, { id: "1", name: "row", args: {} }),
    link: await callTool(undefined, { id: "2", name: "link", args: {} }),
  }));
  for (const node of [promptNode("work", { tools }), direct]) {
    const paused = await runGraph(thenAsk(node), { model: mock.model, tools, inputs: { question: "Well?", page } });
    const loaded = await stored(paused);
    assert.deepEqual(loaded, paused);
    assert.deepEqual(loaded.steps[0].toolCalls.map(({ result }) => result), [{ id: "65aa01", page: page.href }, {
      page,
    }]);
    assert.deepEqual((await resumeGraph(thenAsk(node), loaded, { answer: "yes" })).state.page, page);
  }
});

Deno.test("a pause is saved and resumed at any depth that a graph may have", async () => {
  const wraps = [
    (node) => subgraphNode("n", { subgraph: alone(node) }),
    (wrappedNode) => graphkeep.retryNode("n", { wrappedNode }),
  ];
  const data = Array.from({ length: 190 }).reduce((inner) => [inner], []);
  for (const wrap of wraps) {
    let [ran, depth] = [0, 0];
    let node = functionNode("n", async (_, { ask }) => (ran++, void await ask({ prompt: "Well?", payload: data })));
    const io = { modules: { code: { run: node.settings.run } } };
    while (await graphkeep.stringifyGraph(alone(wrap(node)), io).catch(() => false)) {
      [node, depth] = [wrap(node), depth + 1];
    }
    assert.ok(depth > 25, `${depth}`);
    await assert.rejects(runGraph(alone(wrap(wrap(wrap(node))))), /Nested more than/);
    assert.equal(ran, 0);
    const paused = await stored(await runGraph(alone(node)));
    assert.equal((await resumeGraph(alone(node), paused, { answer: "yes" })).status, "done");
  }
});
