import assert from "node:assert/strict";
import * as graphkeep from "../../mod.ts";
import { calls, httpError, mockModel } from "../../testdata/mock_model.ts";
import { custom, fail, logging, stored, wait } from "../../testdata/runs.ts";

const { functionNode, Graph, humanNode, loopNode, parallelNode, resumeGraph, retryNode, runGraph } = graphkeep;
const { promptNode, stdReactNode, subgraphNode } = graphkeep;

const alone = (node) => new Graph(node.name).addNode(node).setEntry(node.name);
const retry = (wrappedNode, maxRetries = 2) => retryNode("retry", { wrappedNode, maxRetries, backoffFactor: 0 });
const sub = (node, settings) => subgraphNode("sub", { subgraph: alone(node), ...settings });
const call = (name, args = {}) => ({ id: crypto.randomUUID(), name, args });

/** A node that asks the model, and then makes one more payment each time before it fails, until it has made `most`. */
function world(most) {
  const paid = [];
  let attempts = 0;
  const pay = ({ n }, { idempotencyKey }) => paid.push({ n, idempotencyKey });
  const work = (settings) =>
    functionNode("work", async (_, { callModel, callTool }) => {
      await callModel({ messages: [{ role: "user", content: "Check" }] });
      const receipts = [];
      // The first two calls are alike, and both are meant.
      for (const n of [0, 0, 1, 2, 3, 4].slice(0, Math.min(++attempts, most))) {
        receipts.push(await callTool(pay, call("pay", { n })));
      }
      assert.deepEqual(receipts, receipts.map((_, at) => at + 1));
      if (attempts < most) fail();
    }, settings);
  return { paid, work };
}

const SHAPES = {
  "a plain node": (work) => work(),
  "the retryable flag": (work) => work({ flags: ["retryable"] }),
  "a retry node": (work) => retry(work()),
  "a retry in a retry": (work) => retry(retry(work(), 1), 1),
  "a retry of a subgraph": (work) => retry(sub(work())),
  "a subgraph with the flag": (work) => sub(work(), { flags: ["retryable"] }),
  "a retry of a parallel node": (work) => retry(parallelNode("both", { nodes: [work()] })),
  "a retry of a loop": (work) => retry(loopNode("loop", { bodyNode: work(), maxLoopIterations: 1 })),
  "a type that runs a graph again": (work) => {
    const graph = alone(work());
    return custom("own", async ({ runGraph }) => void await runGraph(graph).catch(() => runGraph(graph)));
  },
};

for (const [name, shape] of Object.entries(SHAPES)) {
  Deno.test(`no tool call that succeeded is made again, and every token counts, with ${name}`, async () => {
    await using mock = await mockModel(() => "Fine");
    const { paid, work } = world(5);
    const [graph, options] = [alone(shape(work)), { model: mock.model }];
    let result = await runGraph(graph, options);
    const each = result.usage.input / mock.requests.length;
    for (let left = 5; result.status === "failed" && left > 0; left--) {
      result = await resumeGraph(graph, await stored(result), options);
      assert.equal(result.usage.input, each * mock.requests.length);
    }
    assert.equal(result.status, "done", result.error?.message);
    assert.deepEqual(paid.map(({ n }) => n), [0, 0, 1, 2, 3]);
    assert.equal(new Set(paid.map(({ idempotencyKey }) => idempotencyKey)).size, 5);
  });
}

Deno.test("a call that only a later attempt made is not made again on resuming", async () => {
  for (const wrap of [(node) => node, sub]) {
    let [attempt, paid] = [0, 0];
    const work = functionNode("work", async (_, { callTool }) => {
      if (++attempt % 2 === 1 && attempt < 5) fail();
      await callTool(() => ++paid, call("pay"));
      if (attempt < 5) fail();
    });
    const graph = alone(retry(wrap(work), 1));
    const { status } = await resumeGraph(graph, await resumeGraph(graph, await runGraph(graph)));
    assert.deepEqual([status, paid], ["done", 1]);
  }
});

Deno.test("a call outlasts an attempt that fails before it, and a failure beside it", async () => {
  let [attempt, paid] = [0, 0];
  const graph = logging({
    async work(_, { callTool }) {
      if (++attempt === 2) fail();
      const pay = () => wait(20).then(() => ++paid);
      await Promise.all([callTool(pay, call("pay")), callTool(() => attempt === 1 && fail(), call("other"))]);
    },
  });
  const { status } = await resumeGraph(graph, await resumeGraph(graph, await runGraph(graph)));
  assert.deepEqual([status, paid], ["done", 1]);
});

Deno.test("a later pass of a loop makes its own call, also after a retry and a pause", async () => {
  let [paid, failures] = [0, 0];
  const subgraph = logging({
    pay: async ({ n = 0 }, { callTool }) => (await callTool(() => ++paid, call("pay")), { n: n + 1 }),
    shaky: () => void (failures++ === 0 && fail()),
  }).addNode(humanNode("ask", { onApprove: "next" })).addNode("next", () => {})
    .addEdge("pay", "shaky").addEdge("shaky", "ask").when("next", "pay", (_, { n }) => n < 3);
  const graph = alone(retry(subgraphNode("sub", { subgraph })));
  let result = await runGraph(graph);
  while (result.status === "paused") result = await resumeGraph(graph, await stored(result), { answer: "yes" });
  assert.deepEqual([result.status, paid], ["done", 3]);
});

Deno.test("a model is not asked again for a call that succeeded, nor a person", async () => {
  for (const wrap of [(node) => node, retry]) {
    let [paid, asked, isDown] = [0, 0, true];
    await using mock = await mockModel(({ messages }, count) => {
      if (messages.at(-1).role !== "tool") return calls(["pay", { memo: `Try ${count}` }]);
      return isDown ? (isDown = false, httpError(400)) : "Paid";
    });
    const tools = { pay: { needsApproval: true, execute: () => ++paid } };
    const graph = alone(wrap(stdReactNode("agent", { tools: ["pay"] })));
    const options = { model: mock.model, tools, onQuestion: () => (asked++, "yes") };
    let result = await runGraph(graph, { ...options, inputs: { question: "Pay" } });
    if (result.status === "failed") result = await resumeGraph(graph, await stored(result), options);
    assert.deepEqual([result.status, paid, asked, mock.requests.length], ["done", 1, 1, 3]);
    if (wrap === retry) assert.equal((await runGraph(graph, { replay: result, tools })).status, "done");
  }
});

Deno.test("the model calls of failed attempts count towards the caller's limit", async () => {
  await using mock = await mockModel(() => "Not JSON");
  const graph = alone(promptNode("read", { outputSchema: { type: "object" } }));
  const options = { model: mock.model, maxModelCalls: 7 };
  let result = await runGraph(graph, { ...options, inputs: { question: "Well?" } });
  for (let left = 5; left > 0; left--) result = await resumeGraph(graph, await stored(result), options);
  assert.equal(mock.requests.length, 7);
});
