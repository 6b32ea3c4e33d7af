import assert from "node:assert/strict";
import { defineService, Graph, promptNode, resumeGraph, runGraph, secret, subgraphNode } from "../../mod.ts";
import { calls, mockModel } from "../../testdata/mock_model.ts";
import { assertRefused } from "../../testdata/refusals.ts";
import { custom, fail, logging, stored } from "../../testdata/runs.ts";

const KEY = "sk-live-51Hx9qTb";
const alone = (node) => new Graph(node.name).addNode(node).setEntry(node.name);

Deno.test("onEvent streams starts, tool calls, tokens and ends, and steps record calls and token use", async () => {
  const usage = { prompt_tokens: 7, completion_tokens: 3 };
  await using mock = await mockModel([{ ...calls(["now"]), usage }, { content: "It is noon", usage }], {
    chunkSize: 5,
  });
  const graph = alone(subgraphNode("sub", { subgraph: alone(promptNode("ask", { tools: { now: () => "12:00" } })) }));
  const events = [];
  const inputs = { messages: [{ role: "user", content: "Time?" }] };
  const result = await runGraph(graph, { model: mock.model, inputs, onEvent: (event) => events.push(event) });
  assert.deepEqual(events.map(({ type, path, text }) => `${path.join("/")} ${text ?? type}`), [
    "sub node_start",
    "sub/ask node_start",
    "sub/ask model_call",
    "sub/ask model_result",
    "sub/ask tool_call",
    "sub/ask tool_result",
    "sub/ask node_end",
    "sub/ask node_start",
    "sub/ask model_call",
    "sub/ask It is",
    "sub/ask  noon",
    "sub/ask model_result",
    "sub/ask node_end",
    "sub node_end",
  ]);
  assert.equal(result.steps[0].runs[0].steps[0].toolCalls[0].result, "12:00");
  assert.deepEqual(result.usage, { input: 14, output: 6 });
});

Deno.test("a listener that throws stops the run and loses no step", async () => {
  const onEvent = ({ type }) => type === "node_end" && fail();
  const { error, steps } = await runGraph(logging("a b").addEdge("a", "b"), { onEvent });
  assert.deepEqual([error.message, steps.length], ["onEvent threw: Broken", 1]);
});

Deno.test("nodes read services and earlier steps", async () => {
  const [given, absent] = [defineService(), defineService()];
  const b = (_, { service, steps, stepsOf }) => ({
    seen: [service(given), service(absent), steps.length, stepsOf("a")[0].output],
  });
  const { state } = await runGraph(logging({ a: undefined, b }).addEdge("a", "b"), { services: [given(5)] });
  assert.deepEqual(state.seen, [5, undefined, 1, { log: ["a"] }]);
});

Deno.test("no secret reaches a result or an event, even in pieces", async () => {
  await using mock = await mockModel([`The key is ${KEY}, I hear`], { chunkSize: 3 });
  const graph = alone(promptNode("ask", { instructions: secret("KEY"), defaultNext: "leak" }))
    .addNode(custom("leak", () => ({ output: new Map([[KEY, { [KEY]: 1 }]]), error: `Bad key ${KEY}` })));
  const events = [];
  const options = {
    model: mock.model,
    secrets: { KEY },
    inputs: { question: "?" },
    onEvent: (event) => events.push(event),
  };
  const result = await runGraph(graph, options);
  assert.match(JSON.stringify(mock.requests), new RegExp(KEY));
  assert.ok(!Deno.inspect([result, events], { depth: 99, strAbbreviateSize: Infinity }).includes(KEY));
  assert.equal(result.error.message, "Bad key [secret KEY]");
  assert.equal(events.map(({ text = "" }) => text).join(""), "The key is [secret KEY], I hear");
});

Deno.test("resuming puts secrets back, but never in place of text that only looks like a mark", async () => {
  let seen;
  const graph = logging({
    a: () => ({ header: `Bearer ${KEY}`, written: "[secret KEY]" }),
    b: async ({ header, written }, { ask }) => void (seen = [header, written, await ask({ prompt: KEY })]),
  }).addEdge("a", "b");
  const paused = await stored(await runGraph(graph, { secrets: { KEY } }));
  await assertRefused(resumeGraph(graph, paused, { answer: 1 }), "missing_value", "secrets", /used the secret KEY/);
  await resumeGraph(graph, paused, { answer: 1, secrets: { KEY } });
  assert.deepEqual(seen, [`Bearer ${KEY}`, "[secret KEY]", 1]);
});

Deno.test("an async listener that rejects stops the run", async () => {
  const graph = logging({ a: (_, { sleep }) => sleep(1000) });
  const { error } = await runGraph(graph, { onEvent: () => Promise.reject(new Error("Disk full")) });
  assert.deepEqual([error.code, error.message], ["aborted", "onEvent threw: Disk full"]);
});

Deno.test("a secret that JSON escapes is hidden in what the model was shown, and restored", async () => {
  const secrets = { PEM: 'first-line-1\nsecond"line\\2' };
  await using mock = await mockModel([calls(["read"]), "Done"]);
  const graph = alone(promptNode("ask", { injectTools: true }));
  const options = { secrets, tools: { read: () => ({ key: secrets.PEM }) } };
  const replay = await runGraph(graph, { ...options, model: mock.model });
  assert.doesNotMatch(JSON.stringify(replay), /first-line/);
  assert.deepEqual(replay.redacted, ["PEM"]);
  assert.equal((await runGraph(graph, { ...options, replay: await stored(replay) })).status, "done");
});
