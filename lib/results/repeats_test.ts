import assert from "node:assert/strict";
import * as graphkeep from "../../mod.ts";
import { calls, mockModel } from "../../testdata/mock_model.ts";
import { assertRefused } from "../../testdata/refusals.ts";
import { logging } from "../../testdata/runs.ts";

const { Graph, parseResult, promptNode, resultFromData, resultToData, runGraph, stringifyResult } = graphkeep;
const tools = { look: ({ page }) => `${"😀".repeat(1000)} ${page}` };

async function converse(rounds, contextScope) {
  await using mock = await mockModel((_, page) => page < rounds ? calls(["look", { page }]) : "Done");
  const graph = new Graph().addNode(promptNode("read", { injectTools: true, maxIterations: null, contextScope }))
    .setEntry("read");
  return { graph, result: await runGraph(graph, { model: mock.model, tools, inputs: { question: "Well?" } }) };
}

Deno.test("a saved conversation grows with its length, and comes back whole", async () => {
  for (const scope of ["full", "ledger"]) {
    const short = await stringifyResult((await converse(15, scope)).result);
    const { graph, result } = await converse(60, scope);
    const text = await stringifyResult(result);
    assert.ok(text.length < short.length * 4.4, `${scope}: ${short.length} and ${text.length}`);
    const replay = await parseResult(text);
    assert.deepEqual(replay, result);
    assert.equal(await stringifyResult(replay), text);
    assert.deepEqual(await parseResult(await stringifyResult(result, { format: "yaml" })), result);
    assert.deepEqual(await graphkeep.parseStep(await graphkeep.stringifyStep(result.steps[40])), result.steps[40]);
    assert.equal((await runGraph(graph, { replay, tools })).status, "done");
    const { error } = await runGraph(graph, { replay, tools, inputs: { question: "Hm?" } });
    assert.match(error.message, /it was "Well\?" and is now "Hm\?"/);
  }
});

Deno.test("the records of requests share their messages", async () => {
  const { result } = await converse(3, "full");
  for (const { steps } of [result, await parseResult(await stringifyResult(result))]) {
    assert.equal(steps[2].modelCalls[0].request.messages[2], steps[3].modelCalls[0].request.messages[2]);
  }
});

Deno.test("a subgraph's runs do not each store the conversation", async () => {
  const subgraph = logging({
    say: ({ messages }) => ({ messages: [{ role: "user", content: `Turn ${messages.length}.` }] }),
  });
  const graph = new Graph().addNode(graphkeep.subgraphNode("sub", { subgraph, maxIterations: 20 })).setEntry("sub");
  const result = await runGraph(graph.addEdge("sub", "sub"));
  const text = await stringifyResult(result);
  assert.equal(text.split("Turn 0.").length, text.split("Turn 19.").length);
  assert.deepEqual(await parseResult(text), result);
});

Deno.test("a reference to a message that is not there is refused", async () => {
  const data = await resultToData((await converse(1, "full")).result);
  for (const reference of [[9, 1], [-1, 1], [0, 1e12], [0.5, 1], ["a", 1], [0, 5, "rest"], []]) {
    data.result.steps[1].model_calls[0].request.messages[0] = reference;
    await assertRefused(resultFromData(data), "invalid_value", "", /not there/);
  }
});
