import assert from "node:assert/strict";
import { tool } from "ai";
import { z } from "zod";
import * as gk from "../../mod.ts";
import { calls, mockModel } from "../../testdata/mock_model.ts";
import { custom, logging, stored, wait } from "../../testdata/runs.ts";
import { callingModel } from "../../testdata/scripted_model.ts";

const alone = (node, options) => new gk.Graph("test", { mode: "static", ...options }).addNode(node).setEntry(node.name);
const messages = [{ role: "user", content: "Where is my order?" }];
const context = { user: "user-41", connection: new WeakMap() };

const CALLERS = {
  prompt: (look) => gk.promptNode("a", { instructions: "Help", tools: { look } }),
  tool: (look) => gk.toolNode("a", { tools: { look }, toolSelector: () => ({ name: "look", args: {} }) }),
  "std.react": (look) => gk.stdReactNode("a", { tools: { look }, input: "plan" }),
  function: (look) =>
    gk.functionNode("a", async (_, { callTool }) => void await callTool(look, { id: "1", name: "look" })),
  nested: (look) =>
    custom(
      "a",
      ({ runGraph, state }) => runGraph(alone(gk.promptNode("b", { tools: { look } })), state).then(() => ({})),
    ),
};
for (const [name, nodeWith] of Object.entries(CALLERS)) {
  Deno.test(`a tool that a ${name} node calls gets the state, the conversation and the context`, async () => {
    const given = [];
    const look = { execute: (_, options) => void given.push(options), needsApproval: (_, it) => !given.push(it) };
    const options = { model: callingModel(["look"]), inputs: { messages, plan: "team" }, context };
    const result = await gk.runGraph(alone(nodeWith(look)), options);
    assert.equal(result.status, "done", result.error?.message);
    assert.ok(given.length >= 2);
    for (const it of given) {
      assert.deepEqual([it.state.plan, it.messages.map(({ role }) => role)], ["team", ["user"]]);
      assert.ok(it.context === context && it.experimental_context === context);
    }
    assert.doesNotMatch(await gk.stringifyResult(result), /user-41/);
  });
}

Deno.test("a tool sees a preprocessor's changes, useChat's messages converted, and the context in its description", async () => {
  let given;
  const look = tool({
    description: ({ context }) => `Orders of ${context?.user}`,
    inputSchema: z.object({}),
    execute: (_, options) => void (given = options),
  });
  const node = gk.promptNode("a", { tools: { look }, preprocessor: () => ({ tier: "gold" }) });
  const inputs = { messages: [{ id: "m", role: "user", parts: [{ type: "text", text: "Hi" }] }] };
  const { steps } = await gk.runGraph(alone(node), { model: callingModel(["look"]), inputs, context });
  assert.equal(given.state.tier, "gold");
  assert.equal(given.messages[0].content[0].text, "Hi");
  assert.equal(steps[0].modelCalls[0].request.tools[0].description, "Orders of user-41");
});

Deno.test("a resumed run has the context that it is resumed with", async () => {
  const graph = alone(
    gk.functionNode("a", async (_, { ask, context }) => ({ by: [await ask({ prompt: "?" }), context] })),
  );
  const paused = await stored(await gk.runGraph(graph, { context: "first" }));
  assert.deepEqual((await gk.resumeGraph(graph, paused, { answer: 1, context: "second" })).state.by, [1, "second"]);
});

Deno.test("streamGraph gives each event its run and step, at any depth, and the same steps after a resume", async () => {
  const inner = alone(gk.functionNode("ask", async (_, { ask }) => void await ask({ prompt: "?" })));
  const leaf = gk.functionNode("leaf", () => {});
  const graph = alone(custom("outer", async ({ runNode, runGraph }) => {
    await Promise.all([runNode(leaf), runNode(leaf)]);
    await Promise.allSettled([runGraph(inner), runGraph(inner)]);
  }));
  const started = async (run) => {
    const events = await Array.fromAsync(run);
    assert.equal(new Set(events.map(({ runId }) => runId)).size, 1);
    return events.filter(({ type }) => type === "node_start").map(({ stepId }) => stepId);
  };
  const first = gk.streamGraph(graph);
  assert.deepEqual(await started(first), ["0", "0.0", "0.1", "0.g0.0", "0.g1.0"]);
  const answers = Object.fromEntries((await first.result).questions.map(({ id }) => [id, "yes"]));
  const second = gk.streamGraph(graph, { resume: await first.result, answers });
  assert.deepEqual(await started(second), ["0", "0.g0.0", "0.g1.0"]);
  assert.equal((await second.result).status, "done");
});

Deno.test("streamGraph gives model calls, reasoning and tokens as they come", async () => {
  await using mock = await mockModel([calls(["now"]), { content: "Noon", reasoning: "Hm" }]);
  const heard = [];
  const graph = alone(gk.promptNode("a", { tools: { now: () => 12 } }));
  const run = gk.streamGraph(graph, { model: mock.model, inputs: { messages }, onEvent: (it) => heard.push(it) });
  const events = await Array.fromAsync(run);
  assert.deepEqual(events.filter(({ stepId }) => stepId === "1").map(({ type, text }) => text ?? type), [
    "node_start",
    "model_call",
    "Hm",
    "Noon",
    "model_result",
    "node_end",
  ]);
  assert.equal(events.at(-2).call.reply.text, "Noon");
  assert.deepEqual(heard, events);
});

Deno.test("a streamed run ends whether its events are read late, in part or never", async () => {
  const graph = logging({ a: () => wait(5), b: undefined }).addEdge("a", "b");
  const [late, left] = [gk.streamGraph(graph), gk.streamGraph(graph)];
  for await (const _ of left) break;
  assert.deepEqual([(await left.result).state.log, (await late.result).state.log], [["b"], ["b"]]);
  assert.equal((await Array.fromAsync(late)).length, 4);
  await assert.rejects(Array.fromAsync(late), /only once/);
  await assert.rejects(Array.fromAsync(gk.streamGraph(new gk.Graph())), gk.GraphSerializationError);
});

const thrown = new RangeError("Too many", { cause: new Error("Inner") });
const boom = () => {
  throw thrown;
};
const THROWERS = {
  "a node": () => logging({ a: boom }),
  "a node with flags": () => alone(gk.functionNode("a", boom, { flags: ["critical"] })),
  "a nested graph": () => alone(gk.subgraphNode("a", { subgraph: logging({ b: boom }) })),
  "a nested node": () => alone(custom("a", ({ runNode }) => runNode(gk.functionNode("b", boom)))),
  "a router": () => logging("a b").addRouter("a", boom, ["b"]),
  "an update function": () => logging({ a: () => ({ n: 1 }) }, { state: { n: { type: "integer", update: boom } } }),
  "a chain's tool": () => new gk.Chain("pay").tool(1, "Pay", { toolName: "boom" }).toGraph(),
};
for (const [name, graphOf] of Object.entries(THROWERS)) {
  Deno.test(`what ${name} threw is the failure's cause, and is not saved`, async () => {
    const result = await gk.runGraph(graphOf(), { tools: { boom } });
    assert.equal(result.error.cause, thrown);
    assert.deepEqual((await stored(result)).error, result.error);
    assert.equal((await stored(result)).error.cause, undefined);
  });
}

Deno.test("the cause is the node's own error, or a signal's reason, and never an error that was handled", async () => {
  const own = new Error("Could not pay: Too many");
  const catching = (then) =>
    alone(custom("a", ({ callTool }) => callTool(boom, { id: "1", name: "boom" }).catch(then)));
  assert.equal((await gk.runGraph(catching(() => Promise.reject(own)))).error.cause, own);
  assert.equal((await gk.runGraph(catching(() => ({ error: "No stock" })))).error.cause, undefined);
  assert.equal((await gk.runGraph(logging("a"), { signal: AbortSignal.abort(own) })).error.cause, own);
  assert.equal((await gk.runGraph(logging({ a: () => Promise.reject("text") }))).error.cause, "text");
});
