import assert from "node:assert/strict";
import { z } from "zod";
import { END, promptNode, resumeGraph, retryNode, runGraph } from "../../../../mod.ts";
import { calls, mockModel, promptOf } from "../../../../testdata/mock_model.ts";
import { custom, fail, logging, pathOf } from "../../../../testdata/runs.ts";

const KEYED = { settings: { inputKeys: z.array(z.string()), outputKey: z.string().optional() } };
const alone = (node) => logging("unused").addNode(node).setEntry(node.name);

Deno.test("skip_on_error skips a node after a failure, and the run goes on", async () => {
  const graph = logging({ a: () => fail(), b: undefined, c: undefined }).addEdge("a", "b").addEdge("b", "c");
  const { status, steps, state } = await runGraph(graph.updateNode("b", { flags: ["skip_on_error"] }));
  assert.deepEqual([status, steps.map(({ status }) => status), state.log], ["done", ["failed", "skipped", "done"], [
    "c",
  ]]);
});

Deno.test("a node that skips itself ends its branch", async () => {
  const result = await runGraph(alone(custom("idle", () => ({ skip: "No work" }))).addEdge("idle", "unused"));
  assert.deepEqual([result.status, result.steps[0].skip, result.skipped], ["done", "No work", [{ node: "unused" }]]);
});

Deno.test("retryable tries again within one step, and tells the node why", async () => {
  const graph = logging({ a: (state) => state._retry_attempt ? { why: state._retry_error } : fail() });
  const result = await runGraph(graph.updateNode("a", { flags: ["retryable"] }));
  assert.deepEqual([pathOf(result), result.state.why], ["a", "Broken"]);

  let attempts = 0;
  const wrappedNode = custom("inner", () => fail(`Attempt ${++attempts}`));
  await runGraph(alone(retryNode("retry", { wrappedNode, maxRetries: 1, backoffFactor: 0, flags: ["retryable"] })));
  assert.equal(attempts, 2);
});

Deno.test("cacheable reuses a result for the same input keys", async () => {
  const asked = [];
  const look = custom("look", ({ state: { key } }) => (asked.push(key), { delta: { log: [key] }, next: "pick" }), {
    flags: ["cacheable"],
    inputKeys: ["key"],
  }, KEYED);
  const graph = logging({ pick: ({ log }) => ({ key: "xyx"[log.length] ?? "" }) }).addNode(look)
    .addRouter("pick", ({ key }) => key ? "look" : END, ["look", END]);
  assert.deepEqual([(await runGraph(graph)).state.log, asked], [["x", "y", "x"], ["x", "y"]]);
});

Deno.test("isolated_context shows only the input keys and lets only the output back", async () => {
  const run = ({ state, inputs }) => ({ delta: { out: Object.keys({ ...state, ...inputs }), stray: 1 } });
  const node = custom("alone", run, { flags: ["isolated_context"], inputKeys: ["a"], outputKey: "out" }, KEYED);
  const { state } = await runGraph(alone(node), { inputs: { a: 1, b: 2 } });
  assert.deepEqual([state.out, state.stray, state.b], [["messages", "a"], undefined, 2]);
});

Deno.test("no_history hides earlier turns, but not the node's own tool rounds", async () => {
  await using mock = await mockModel([calls(["now"]), "Noon"]);
  const node = promptNode("ask", {
    flags: ["no_history"],
    instructions: "Tell the time",
    tools: { now: () => "12:00" },
  });
  const messages = [{ role: "system", content: "Be brief" }, { role: "user", content: "Old talk" }];
  const { state } = await runGraph(alone(node), { model: mock.model, inputs: { messages } });
  assert.match(promptOf(mock.requests[1]), /Be brief[^]*12:00/);
  assert.doesNotMatch(mock.requests.map(promptOf).join(), /Old talk/);
  assert.deepEqual(state.messages.map(({ role }) => role), ["system", "user", "assistant", "tool", "assistant"]);
});

Deno.test("requires_human runs the node on a plain yes only, nested or not", async () => {
  let runs = 0;
  const risky = custom("risky", () => ({ output: ++runs }), { flags: ["requires_human"] });
  for (const graph of [alone(risky), alone(custom("outer", ({ runNode }) => runNode(risky)))]) {
    runs = 0;
    const paused = await runGraph(graph);
    for (const answer of ["no", "yes, but later", null]) {
      assert.match((await resumeGraph(graph, paused, { answer })).error.message, /approval/);
    }
    assert.equal(runs, 0);
    assert.equal((await resumeGraph(graph, paused, { answer: "yes" })).steps[0].output, 1);
  }
});

Deno.test("summarize_output shortens a long output and leaves the state alone", async () => {
  await using mock = await mockModel(["Short"]);
  const text = "long ".repeat(300);
  const node = custom("talk", () => ({ output: text, delta: { text } }), { flags: ["summarize_output"] });
  const { steps, state } = await runGraph(alone(node), { model: mock.model });
  assert.deepEqual([steps[0].output, state.text], ["Short", text]);
});

Deno.test("lightweight picks the small model, and inject_tools adds the run's and other nodes' tools", async () => {
  await using mock = await mockModel(["Done"]);
  const graph = alone(promptNode("ask", { flags: ["lightweight", "inject_tools"] }))
    .addNode(promptNode("other", { tools: { theirs: () => 1 } }));
  const models = { model: mock.model, lightweightModel: mock.provider("small") };
  await runGraph(graph, { ...models, tools: { given: () => 2 }, inputs: { question: "?" } });
  const [{ model, tools }] = mock.requests;
  assert.deepEqual([model, tools.map((tool) => tool.function.name)], ["small", ["given", "theirs"]]);
});
