import assert from "node:assert/strict";
import * as fc from "fast-check";
import { END, Graph, parseGraph, promptNode, stringifyGraph, thinkNode } from "../../../mod.ts";
import { allowing, onPurpose, sampling } from "../differences.ts";
import { startPeer } from "../peer.ts";
import { buildGraph, describe, options, plans } from "./plans.ts";

const NO_BUDGET = "A node has no budget unless you give one";
const NO_TIMEOUT = "A question has no timeout unless you give one";

const isChange = (key, first, second) => (it) => it.key === key && it.first === first && it.second === second;

Deno.test("Promptise", async (t) => {
  await using promptise = startPeer("promptise");
  const vocabulary = await promptise.call("vocabulary");
  const ours = (graph) => describe(graph, vocabulary);
  const loadHere = (text) => parseGraph(text, options);
  const loadThere = async (graph) => await promptise.call("load", await stringifyGraph(graph, options));

  const cases = [];
  for (const plan of await fc.sample(plans(vocabulary), sampling(120))) {
    cases.push({ plan, theirs: await promptise.call("build", plan) });
  }

  await t.step("the generated graphs use all 21 types, and every setting of each", () => {
    const unused = new Set(
      Object.entries(vocabulary.types).flatMap(([type, fields]) => Object.keys(fields).map((key) => `${type}.${key}`)),
    );
    JSON.stringify(cases.map(({ plan }) => plan), (_, value) => {
      for (const key of typeof value?.type === "string" ? Object.keys(value) : []) {
        unused.delete(`${value.type}.${key}`);
      }
      return value;
    });
    assert.deepEqual([Object.keys(vocabulary.types).length, [...unused]], [21, []]);
  });

  const stock = Object.values(await promptise.call("build_stock_graphs"));
  const savedThere = [...stock, ...cases.map(({ theirs }) => theirs)];

  await t.step("what it saves loads here with the same values, its stock graphs included", async () => {
    assert.equal(stock.length, 10);
    const { assertSame, assertAllMet } = allowing({
      [NO_BUDGET]: isChange("max_iterations", 10, undefined),
      [NO_TIMEOUT]: isChange("timeout", 300, null),
    });
    for (const { text, values } of savedThere) assertSame(values, ours(await loadHere(text)), text);
    assertAllMet();
  });

  await t.step("what it saves is the same graph there after we have loaded and saved it", async () => {
    const { assertSame } = allowing({});
    for (const { text, values } of savedThere) assertSame(values, (await loadThere(await loadHere(text))).values, text);
  });

  await t.step("what we build loads there as the same graph, and comes back the same", async () => {
    const there = allowing({
      [NO_BUDGET]: isChange("max_iterations", undefined, 10),
      "A `plan` with its own limits comes back with Promptise's instructions": isPlanWording,
    });
    const back = allowing({ "A `plan` with its own limits comes back with Promptise's instructions": isPlanWording });
    for (const { plan } of cases) {
      const graph = buildGraph(plan);
      const { text, values } = await loadThere(graph);
      there.assertSame(ours(graph), values, text);
      back.assertSame(ours(graph), ours(await loadHere(text)), text);
    }
    there.assertAllMet();
    back.assertAllMet();
  });

  await t.step("a function node that it saved stays one when only the function is registered", async () => {
    const text = "version: 2\nnodes: {fetch: {type: ref, ref: 'driver:fetch'}}";
    const given = { modules: { driver: { fetch: () => ({}) } } };
    const { values } = await promptise.call("load", await stringifyGraph(await parseGraph(text, given), given));
    assert.deepEqual(values.nodes, ["driver:fetch"]);
  });

  const around = (node) => new Graph().addNode(node);
  const savedAround = async (node, edges = []) =>
    (await promptise.call("build", { name: "g", entry: "a", nodes: [{ name: "a", ...node }], edges, loops: [] })).text;

  await t.step(onPurpose("Promptise leaves out `max_iterations: 10` and an empty `flags`"), async () => {
    const { text, values } = await loadThere(around(thinkNode("a", { maxIterations: 10, flags: [] })));
    assert.deepEqual([values.nodes[0].max_iterations, values.nodes[0].flags], [10, []]);
    assert.deepEqual((await loadHere(text)).node("a").given, {});
  });

  await t.step(onPurpose("An empty `instructions` or `prompt_template` means the stock wording"), async () => {
    const text = await savedAround({ type: "think", instructions: "" });
    assert.match(text, /instructions: ''/);
    assert.deepEqual((await loadHere(text)).node("a").given, {});
  });

  await t.step(onPurpose("A wrong value or a missing target is refused at load"), async () => {
    await assert.rejects(loadHere(await savedAround({ type: "prompt", temperature: "hot" })), /temperature/);
    await assert.rejects(loadHere(await savedAround({ type: "prompt", default_next: "b" })), /No node is named b/);
  });

  await t.step(onPurpose("A value that JSON lacks is written as a marker"), async () => {
    const { values } = await loadThere(around(promptNode("a", { metadata: { id: 2n ** 64n } })));
    assert.deepEqual(values.nodes[0].metadata, { id: { $bigint: "18446744073709551616" } });
  });

  await t.step(onPurpose("Promptise refuses our own node settings, and ignores our own graph settings"), async () => {
    await assert.rejects(loadThere(around(promptNode("a", { seed: 1 }))), /unknown field 'seed'/);
    await assert.rejects(loadThere(around(promptNode("a")).setLoop("a", { maxIterations: 2 })), /exit_to/);
    const plain = (settings) => new Graph("g", settings).addNode(promptNode("a")).addEdge("a", END);
    assert.deepEqual(await loadThere(plain({ maxSteps: 3 })), await loadThere(plain({})));
  });
});

/** Promptise writes a plan's limits into its stock instructions, which are then no longer the default. */
function isPlanWording({ key, first, second }) {
  return key === "instructions" && first === "" && /\d+ or fewer subgoals/.test(second);
}
