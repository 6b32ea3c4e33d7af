import assert from "node:assert/strict";
import { Graph, humanNode, promptNode, retryNode, runGraph, summarizeResult } from "../../mod.ts";
import { calls, mockModel } from "../../testdata/mock_model.ts";
import { assertRefused } from "../../testdata/refusals.ts";
import { fail, logging, pathOf, stored } from "../../testdata/runs.ts";

function agent({ instructions = "Add the numbers", add = () => fail("A replay calls no tool") } = {}) {
  const wrappedNode = promptNode("ask", { instructions, tools: { add } });
  return new Graph("agent").addNode(retryNode("sum", { wrappedNode, defaultNext: "check" })).addNode(humanNode("check"))
    .setEntry("sum");
}

async function record() {
  await using mock = await mockModel([calls(["add", { a: 1, b: 2 }]), "Three"]);
  const options = { model: mock.model, inputs: { question: "1 + 2?" }, onQuestion: () => "yes" };
  return await stored(await runGraph(agent({ add: ({ a, b }) => a + b }), options));
}

Deno.test("a replay needs no model, tool or person, and gives the same run", async () => {
  const replay = await record();
  const result = await runGraph(agent(), { replay });
  assert.deepEqual([result.status, pathOf(result), result.state, result.usage], [
    "done",
    "sum check",
    replay.state,
    replay.usage,
  ]);
  await assertRefused(
    runGraph(agent(), { replay: summarizeResult(replay) }),
    "invalid_value",
    "summary",
    /full result/,
  );
});

Deno.test("a replay fails at the first request that differs, and no retry hides that", async () => {
  const { status, error, steps } = await runGraph(agent({ instructions: "Add the figures" }), {
    replay: await record(),
  });
  assert.deepEqual([status, error.code, error.node, steps], ["failed", "replay", "ask", []]);
  assert.match(error.message, /at messages\[0\]\.content: it was "Add the numbers.* is now "Add the figures/);
});

Deno.test("a replay fails on other arguments, on a further call and on a call not made", async () => {
  const calling = (...list) =>
    logging({
      async a(_, { callTool }) {
        for (const n of list) await callTool(() => n, { id: "1", name: "t", args: { n } }).catch(() => {});
      },
    });
  const replay = await runGraph(calling(1));
  assert.equal((await runGraph(calling(1), { replay })).status, "done");
  assert.match((await runGraph(calling(2), { replay })).error.message, /tool call differs .* at args\.n/);
  assert.match((await runGraph(calling(1, 1), { replay })).error.message, /no further tool call/);
  assert.match((await runGraph(calling(), { replay })).error.message, /this run did not make/);
});
