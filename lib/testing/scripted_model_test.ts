import assert from "node:assert/strict";
import { Graph, promptNode, runGraph } from "../../mod.ts";
import { scriptedModel } from "./mod.ts";

const add = ({ a, b }) => ({ sum: a + b });
const graph = new Graph().addNode(promptNode("answer", { instructions: "Be brief.", tools: { add } })).setEntry(
  "answer",
);
const model = scriptedModel(({ role, text }, [system]) =>
  role === "tool" ? `${system.text} It is ${JSON.parse(text).sum}` : [{ tool: "add", args: { a: 2, b: 3 } }]
);

Deno.test("a scripted model calls tools, reads their results and counts words", async () => {
  const { state, usage } = await runGraph(graph, { model, inputs: { question: "Add them" } });
  assert.equal(state.answer_output, "Be brief. It is 5");
  assert.deepEqual([usage.input, usage.output], [4 + 5, 1 + 5]);
});

Deno.test("a scripted model streams word by word", async () => {
  const tokens = [];
  const onEvent = ({ type, text }) => type === "token" && tokens.push(text);
  await runGraph(graph, { model, onEvent, inputs: { question: "Add them" } });
  assert.deepEqual(tokens, ["Be ", "brief. ", "It ", "is ", "5"]);
});
