import assert from "node:assert/strict";
import { z } from "zod";
import { promptNode, toolNode, transformNode } from "../../../../mod.ts";
import { graphOf, runEverywhere } from "../../../../testdata/same_after_loading.ts";

const tools = { echo: { inputSchema: z.object({ text: z.string() }), execute: ({ text }) => ({ route: text }) } };

Deno.test("tool runs its selector's call, and the model sees the cut result", async () => {
  const toolSelector = () => ({ name: "echo", args: { text: "trap" } });
  const node = toolNode("t", { tools: ["echo"], toolSelector, maxResultChars: 8, defaultNext: "a" });
  const { path, steps, requests } = await runEverywhere(graphOf(node, promptNode("a"), "trap"), ["ok"], { tools });
  assert.deepEqual([path, steps[0].output], [["t", "a"], [{ tool: "echo", result: { route: "trap" } }]]);
  const turns = requests[0].messages.filter(({ role }) => role !== "system");
  assert.deepEqual(turns.map(({ role }) => role), ["user", "user", "assistant", "tool"]);
  assert.equal(turns[3].content, '{"route"… [8 more characters]');
});

Deno.test("tool fails when the selected call does, and checks arguments unless told not to", async () => {
  const node = toolNode("t", { tools: ["echo"], toolSelector: () => ({ name: "echo", args: { text: 1 } }) });
  assert.match((await runEverywhere(graphOf(node), [], { tools })).error.message, /Invalid arguments for echo: text/);
  assert.equal((await runEverywhere(graphOf(node.with({ validateInputs: false })), [], { tools })).status, "done");
});

Deno.test("tool answers the open calls, and runs a repeat once", async () => {
  const call = (id, input) => ({ type: "tool-call", toolCallId: id, toolName: "echo", input });
  const messages = [
    {
      role: "assistant",
      content: [call("a", { text: "a" }), call("b", { text: "b", n: 1 }), call("c", { n: 1, text: "b" })],
    },
    {
      role: "tool",
      content: [{ type: "tool-result", toolCallId: "a", toolName: "echo", output: { type: "text", value: "" } }],
    },
  ];
  for (const [deduplicate, called] of [[true, ["b"]], [false, ["b", "c"]]]) {
    const graph = graphOf(toolNode("t", { injectTools: true, deduplicate, defaultNext: "again" }), toolNode("again"));
    const { steps, state } = await runEverywhere(graph, [], { tools, inputs: { messages } });
    assert.deepEqual(steps[0].toolCalls.map(({ id }) => id), called);
    assert.deepEqual(state.messages.at(-1).content.map((part) => part.toolCallId), ["b", "c"]);
    assert.deepEqual(steps[1].output, []);
  }
});

Deno.test("transform stores its value, and fails without a function", async () => {
  const node = transformNode("t", { transform: (state) => Promise.resolve(state.question.length), outputKey: "size" });
  const { state, steps } = await runEverywhere(graphOf(node));
  assert.deepEqual([state.size, steps[0].output], [11, 11]);
  assert.match((await runEverywhere(graphOf(transformNode("t")))).error.message, /Add transform/);
});
