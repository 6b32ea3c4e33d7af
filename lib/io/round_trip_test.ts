import assert from "node:assert/strict";
import * as fc from "fast-check";
import { CORE_SCHEMA, load, YAML11_SCHEMA } from "js-yaml";
import { END, Graph, graphFromConfig, graphToConfig, loadGraph, nodeFromConfig, nodeToConfig } from "../../mod.ts";
import { parseGraph, promptNode, saveGraph, stringifyGraph, synthesizeNode, thinkNode } from "../../mod.ts";
import { data, graphAround, graphs, nodesOfType, options, text } from "../../testdata/arbitrary_graph.ts";
import { testFolder } from "../../testdata/test_folder.ts";
import { BUILT_IN_TYPES } from "../dialects/all.ts";

const seed = Number(Deno.env.get("SEED") ?? 20270102);
const scale = Number(Deno.env.get("RUNS") ?? 1);

async function assertSame(graph) {
  for (const format of ["yaml", "json"]) {
    const saved = await stringifyGraph(graph, { ...options, format });
    const copy = await parseGraph(saved, options);
    assert.deepEqual(copy, graph);
    assert.deepEqual([...copy.nodes.keys()], [...graph.nodes.keys()]);
    assert.equal(await stringifyGraph(copy, { ...options, format }), saved);
  }
  const config = await graphToConfig(graph, options);
  for (
    const copy of [
      await graphFromConfig(structuredClone(config), options),
      await parseGraph(JSON.stringify(config), options),
    ]
  ) {
    assert.equal(await stringifyGraph(copy, options), await stringifyGraph(graph, options));
  }
}

for (const type of BUILT_IN_TYPES) {
  Deno.test(`every setting of a ${type.type} node round-trips`, async () => {
    const unseen = new Set(type.fields.list.map((field) => field.key));
    for (const shorthand of ["injectTools", "isEntry", "isTerminal"]) unseen.delete(shorthand);
    const check = async (node) => {
      for (const key of Object.keys(node.given)) unseen.delete(key);
      await assertSame(graphAround(node));
      assert.deepEqual(await nodeFromConfig(await nodeToConfig(node, options), options), node);
    };
    for (let round = 0; round < scale || (unseen.size > 0 && round < 20); round++) {
      await fc.assert(fc.asyncProperty(nodesOfType(type), check), { seed: seed + round, numRuns: 20 });
    }
    assert.deepEqual([...unseen], [], "Add a valid value for these settings to the generator's examples");
  });
}

Deno.test("whole graphs round-trip, and pass the check that saveGraph makes", async () => {
  using folder = testFolder({});
  const check = async (graph) => {
    await assertSame(graph);
    await saveGraph(graph, `${folder.path()}/graph.yaml`, options);
    assert.deepEqual(await loadGraph(`${folder.path()}/graph.yaml`, options), graph);
  };
  await fc.assert(fc.asyncProperty(graphs(), check), { seed, numRuns: 60 * scale });
});

Deno.test("free data round-trips", async () => {
  const check = (value) => assertSame(new Graph("data", { metadata: { value } }));
  await fc.assert(fc.asyncProperty(data, check), { seed, numRuns: 500 * scale });
});

Deno.test("YAML 1.1 and 1.2 readers take the text to the same values", async () => {
  const check = async (value, number) => {
    const graph = new Graph("text", { metadata: { value, number, list: [value], [value]: 1 } });
    const [saved, config] = [await stringifyGraph(graph), await graphToConfig(graph)];
    for (const schema of [YAML11_SCHEMA, CORE_SCHEMA]) assert.deepEqual(load(saved, { schema }), config);
  };
  await fc.assert(fc.asyncProperty(text, fc.double(), check), { seed, numRuns: 500 * scale });
});

Deno.test("files leave defaults out, keep declared order, and use blocks and one-line lists", async () => {
  const graph = new Graph("short", { mode: "static" })
    .addNode(
      promptNode("ask", { defaultNext: null, injectTools: true, inputKeys: ["a", "b"], instructions: "One\nTwo" }),
    )
    .addNode(thinkNode("think", { outputKey: null, flags: ["readonly", "lightweight"], compaction: 3 }))
    .addNode(synthesizeNode("end", { defaultNext: END }))
    .when("ask", "think", { kind: "output", key: "unsure", value: true })
    .setEntry("ask");
  assert.equal(
    (await stringifyGraph(graph)).replace(/^written_by: graphkeep [\d.]+\n/m, ""),
    `version: 2
name: short
mode: static
entry: ask
nodes:
  ask:
    type: prompt
    instructions: |-
      One
      Two
    input_keys: [a, b]
    flags: [inject_tools]
  think:
    type: think
    output_key: null
    compaction:
      after_tool_results: 3
  end:
    type: synthesize
edges:
  - from: ask
    to: think
    condition: {kind: output, key: unsure}
`,
  );
});
