import assert from "node:assert/strict";
import * as gk from "../../mod.ts";
import { mockModel } from "../../testdata/mock_model.ts";

const SETTINGS = {
  maxTokens: 50,
  temperature: 0,
  topP: 0.9,
  seed: 7,
  stopSequences: ["END"],
  providerOptions: { mock: { top_k: 3 } },
};

const NODES = [
  [gk.promptNode, {}, "Hello"],
  [gk.stdClassifyNode, { labels: ["yes", "no"] }, '{"verdict": "yes", "confidence": 1}'],
  [gk.stdReactNode, { tools: { look: () => 1 } }, "Hello"],
  [gk.stdCodeNode, {}, "console.log(1)"],
];
for (const [nodeOf, own, reply] of NODES) {
  Deno.test(`a saved ${nodeOf.type} node sends its sampling settings and provider options`, async () => {
    await using mock = await mockModel([reply]);
    const built = new gk.Graph("test", { mode: "static" }).addNode(nodeOf("a", { ...own, ...SETTINGS })).setEntry("a");
    const graph = await gk.parseGraph(await gk.stringifyGraph(built), { tools: own.tools });
    const { error } = await gk.runGraph(graph, { model: mock.model, inputs: { question: "?", text: "?", task: "?" } });
    assert.equal(error, undefined);
    const { max_tokens, temperature, top_p, seed, stop, top_k } = mock.requests[0];
    assert.deepEqual([max_tokens, temperature, top_p, seed, stop, top_k], [50, 0, 0.9, 7, ["END"], 3]);
  });
}
