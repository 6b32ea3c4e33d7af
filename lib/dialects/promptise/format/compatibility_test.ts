import assert from "node:assert/strict";
import {
  convertGraph,
  diffGraphs,
  Graph,
  graphToConfig,
  humanNode,
  loadGraph,
  parseGraph,
  saveGraph,
  stringifyGraph,
} from "../../../../mod.ts";

/** A file as Promptise lays it out, with one prompt node. */
const fromPromptise = (settings) =>
  `version: 2\nname: g\nmode: static\nentry: a\nnodes:\n  a:\n    type: prompt\n    ${settings}\nedges: []\n`;

Deno.test("what PyYAML leaves unquoted as text stays text, and only in Promptise's files", async () => {
  const texts = ["1e3", "1.5e3", "2E-4", "12e4567", "08540", "0o17", "-.5"];
  const text = fromPromptise(`temperature: 1e-1\n    metadata:\n      ids: [${texts}, 1.0e-07, 12]`);
  const { settings } = (await parseGraph(text)).node("a");
  assert.deepEqual([settings.temperature, settings.metadata.ids], [0.1, [...texts, 1e-7, 12]]);
  const typed = await parseGraph("version: 2\nnodes: {a: {metadata: {n: 1e3}}}");
  assert.equal(typed.node("a").settings.metadata.n, 1000);
});

Deno.test("the indent that PyYAML puts after a Unicode line separator is no part of the text", async () => {
  const text = fromPromptise("instructions: 'a\u2028      b\n\n\u2029      c\u2028\n      d'");
  assert.equal((await parseGraph(text)).node("a").settings.instructions, "a\u2028b\n\u2029c\u2028\nd");
});

Deno.test("such texts survive saving over Promptise's file", async () => {
  const path = Deno.makeTempFileSync({ suffix: ".yaml" });
  try {
    Deno.writeTextFileSync(
      path,
      fromPromptise("instructions: 'a\u2028      b'\n    metadata:\n      id: 1e3") + "# Mine\n",
    );
    const graph = await loadGraph(path);
    await saveGraph(graph.addNode(humanNode("b")).addEdge("a", "b"), path, { onWarning() {} });
    const { instructions, metadata } = (await loadGraph(path)).node("a").settings;
    assert.deepEqual([instructions, metadata], ["a\u2028b", { id: "1e3" }]);
  } finally {
    Deno.removeSync(path);
  }
});

Deno.test("a question with no timeout says so, unless its file left that out", async () => {
  const built = await stringifyGraph(new Graph().addNode(humanNode("a", { onDeny: "a" })));
  assert.match(built, /type: human\n +timeout: null\n +on_deny/);
  assert.equal(await stringifyGraph(await parseGraph(built)), built);
  assert.equal(await convertGraph({ text: built }), built);
  const silent = built.replace(/ +timeout: null\n/, "");
  assert.equal(await stringifyGraph(await parseGraph(silent)), silent);
  assert.deepEqual(await diffGraphs({ text: built }, { text: silent }), []);
});

Deno.test("a function that was loaded as a ref node is saved as one", async () => {
  const options = { modules: { "my_agent.nodes": { fetch: () => ({}) } } };
  const graph = await parseGraph("version: 2\nnodes: {a: {type: ref, ref: 'my_agent.nodes:fetch'}}", options);
  assert.deepEqual((await graphToConfig(graph, options)).nodes.a, { type: "ref", ref: "my_agent.nodes:fetch" });
});

Deno.test("the schemas of Promptise's stock graphs load unregistered, and keep their names", async () => {
  for (const name of ["ResearchVerdict", "DebateCritique", "DebateVerdict"]) {
    const reference = `promptise.engine.prebuilts:${name}`;
    const graph = await parseGraph(fromPromptise(`output_schema: ${reference}`));
    assert.equal((await graphToConfig(graph)).nodes.a.output_schema, reference);
  }
});
