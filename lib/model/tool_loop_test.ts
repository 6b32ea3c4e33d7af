import assert from "node:assert/strict";
import { defineNodeType, runGraph } from "../../mod.ts";
import { calls, mockModel } from "../../testdata/mock_model.ts";
import { graphOf } from "../../testdata/same_after_loading.ts";
import { toolboxOf, toolLoop } from "./tool_loop.ts";

const agent = defineNodeType({
  type: "agent",
  async run(context) {
    const prompt = { messages: [{ role: "user", content: "Count" }] };
    const { output, exchanges } = await toolLoop(context, prompt, { toolbox: toolboxOf(context, []), maxRounds: 2 });
    return { output: [output, exchanges.map(({ result }) => result)] };
  },
});

Deno.test("toolLoop() asks for an answer once its rounds are spent, and calls no more tools", async () => {
  await using mock = await mockModel([calls(["next"]), calls(["next"]), "Two"]);
  let count = 0;
  const run = () =>
    runGraph(graphOf(agent("a", { injectTools: true })), { model: mock.model, tools: { next: () => ++count } });
  assert.deepEqual((await run()).steps[0].output, ["Two", [1, 2]]);
  assert.deepEqual(mock.requests.map((request) => request.tool_choice), ["auto", "auto", "none"]);
  mock.restart(() => calls(["next"]));
  assert.match((await run()).error.message, /after 2 rounds/);
  assert.equal(count, 4);
});
