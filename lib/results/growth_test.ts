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
  const graph = new Graph().addNode(graphkeep.subgraphNode("sub", { subgraph, maxIterations: 100 })).setEntry("sub");
  const result = await runGraph(graph.addEdge("sub", "sub"));
  const text = await stringifyResult(result);
  assert.ok(text.split("Turn 0.").length < 25 && text.split("Turn 50.").length < 25);
  assert.deepEqual(await parseResult(text), result);
});

const doc = Array.from({ length: 20_000 }, (_, index) => `w${index * 7919 % 10_007}`).join(" ");
const item = (n) => ({ n, text: "item ".repeat(20) });

/** How many characters 200 passes of a node take, beside the document. */
async function sizeOfPasses(node, options = {}) {
  const graph = new Graph().addNode("tick", ({ n }) => ({ n: n + 1 })).setEntry("tick")
    .addNode(typeof node === "function" ? graphkeep.functionNode("work", node) : node).addEdge("tick", "work")
    .addRouter("work", ({ n }) => n < 200 ? "tick" : graphkeep.END, ["tick", graphkeep.END]);
  const inputs = { n: 0, doc, list: [], record: {}, map: new Map(), question: "Well?" };
  const result = await runGraph(graph, { inputs, ...options });
  assert.equal(result.status, "done", result.error?.message);
  const text = await stringifyResult(result);
  const loaded = await parseResult(text);
  assert.deepEqual(loaded, result);
  assert.ok(await stringifyResult(loaded) === text);
  return text.length - 2 * doc.length;
}

for (
  const [name, node] of Object.entries({
    "a document in a subgraph": graphkeep.subgraphNode("work", { subgraph: logging("look") }),
    "a document in a state that is spread": (state) => ({ ...state, seen: state.n }),
    "a document that is edited in the middle": ({ doc, n }) => ({
      doc: doc.slice(0, n * 400) + n + doc.slice(n * 400),
    }),
    "a window that slides over a text": ({ n }) => ({ text: doc.slice(n * 20, n * 20 + 50_000) }),
    "a list that is rewritten": ({ list, n }) => ({ list: [...list, item(n)] }),
    "a list that grows at its front, from copies": ({ list, n }) => ({ list: [item(n), ...structuredClone(list)] }),
    "a mapping that is rewritten": ({ record, n }) => ({ record: { ...record, [`k${n}`]: item(n) } }),
    "a Map that is rewritten": ({ map, n }) => ({ map: new Map([...map, [n, item(n)]]) }),
  })
) {
  Deno.test(`a result grows only with what is new in ${name}`, async () => {
    const size = await sizeOfPasses(node);
    assert.ok(size < 200 * 4000, `${size}`);
  });
}

Deno.test("a result holds a document once, though each prompt has other words around it", async () => {
  await using mock = await mockModel(() => "Fine");
  const node = promptNode("work", { instructions: "Pass {n}. Read: {doc} End of pass {n}.", maxIterations: null });
  const size = await sizeOfPasses(node, { model: mock.model });
  assert.ok(size < 200 * 4000, `${size}`);
});

Deno.test("a file shows the state whole, and the loaded state is the caller's to change", async () => {
  const result = await runGraph(logging({ copy: ({ doc }) => ({ copy: { doc } }) }), { inputs: { doc } });
  const data = await resultToData(result);
  assert.deepEqual(data.result.state, result.state);
  (await resultFromData(data)).state.copy.doc = "Changed";
});

Deno.test("a reference to a value that is not there is refused", async () => {
  const data = await resultToData(await runGraph(logging({ copy: ({ doc }) => ({ doc }) }), { inputs: { doc } }));
  const pieces = [[9, 0, 1], [0, -1, 1], [0, 0, 1e12], [0, 0.5, 1], ["length", 0, 1], [], { items: 1 }, null];
  const references = [{ $shared: 9 }, { $shared: "length" }, { $joined: [] }, { $joined: ["a", { items: [] }] }];
  for (const reference of [...references, ...pieces.map((piece) => ({ $joined: [piece] }))]) {
    data.result.inputs.doc = reference;
    await assertRefused(resultFromData(data), "invalid_value", "result.inputs.doc", /not there/);
  }
});

Deno.test("a small file cannot stand for more than the memory holds", async () => {
  const data = await resultToData(await runGraph(logging("a")));
  const doubling = Array.from({ length: 60 }, (_, at) => ({ $joined: [0, 1].map(() => [at, 0, 2 ** at]) }));
  await assert.rejects(resultFromData({ ...data, shared: ["a", ...doubling] }), /over 2 GiB/);
  const deep = Array.from({ length: 5000 }, (_, at) => [{ $shared: at }]);
  await assert.rejects(resultFromData({ ...data, shared: ["a", ...deep] }), /Nested more than/);
});
