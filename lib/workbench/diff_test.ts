import assert from "node:assert/strict";
import { pathToFileURL } from "node:url";
import { convertGraph, diffGraphs, Graph, saveGraph } from "../../mod.ts";
import { bundledSource } from "../../serializers/bundled_source.ts";
import { templateFiles } from "../../testdata/bundles.ts";
import { graph, options } from "../../testdata/formats/frozen_graph.ts";
import { issuesOf } from "../../testdata/refusals.ts";
import { testFolder } from "../../testdata/test_folder.ts";

const frozen = (name) => new URL(`../../testdata/formats/${name}`, import.meta.url);

async function diff(before, after) {
  return (await diffGraphs({ text: before }, { text: after })).map(({ text }) => text).join("\n");
}

const node = (settings) => `nodes: {a: {${settings}}}`;
const edges = (...list) => `{version: 2, nodes: {a: {}, b: {}}, edges: [${list.map((edge) => `{${edge}}`)}]}`;
const ON_ERROR = "from: a, to: b, condition: {kind: error}";
const ON_TOOL = "from: a, to: b, condition: {kind: tool_called}";
const pool = (...names) => node(`type: parallel, nodes: [${names.map((name) => `{name: ${name}}`)}]`);

Deno.test("diffGraphs() sees no change in format, layout, comments, order or spelled-out defaults", async () => {
  assert.deepEqual(await diffGraphs(frozen("version-2.yaml"), frozen("version-2.json")), []);
  assert.deepEqual(await diffGraphs(graph, frozen("version-2.yaml"), options), []);
  const same = [
    [
      "nodes: {a: {inject_tools: yes}, b: null}",
      "# A note\nversion: 2\nnodes:\n  b: {type: prompt, default_next: null}\n  a: {flags: [inject_tools]}",
    ],
    [node("type: mine, x: 1, y: 2"), node("y: 2, x: 1, type: mine")],
    [edges("from: a, to: b", "from: b, to: a"), edges("from: b, to: [a]", "from: a, to: b")],
    [edges(`${ON_ERROR}, priority: 1`, ON_TOOL), edges(ON_TOOL, `${ON_ERROR}, priority: 1`)],
  ];
  for (const [before, after] of same) {
    assert.equal(await diff(before, after), "");
  }
  using templates = templateFiles();
  for (const file of templates.graphs) {
    const text = await convertGraph(file, { format: "json", onWarning() {} });
    assert.deepEqual(await diffGraphs(file, { text }), []);
  }
});

Deno.test("diffGraphs() names each change by node, setting and edge", async () => {
  const cases = [
    [node(""), node("temperature: 0.2"), "+ nodes.a.temperature: 0.2"],
    [node("include_plan: false"), node(""), "~ nodes.a.include_plan: false -> true (default)"],
    [node("type: think"), node("type: think, flags: []"), "~ nodes.a.flags: [lightweight, readonly] (default) -> []"],
    [node("metadata: {n: 1}"), node("metadata: {n: '1'}"), '~ nodes.a.metadata.n: 1 -> "1"'],
    [node("tools: [x]"), node("tools: [x, y]"), "~ nodes.a.tools: [x] -> [x, y]"],
    [
      node("metadata: {state: {x: 1, y: 2}}"),
      node("metadata: {state: {y: 2, x: 1}}"),
      "~ nodes.a.metadata.state: order [x, y] -> [y, x]",
    ],
    [node(""), "nodes: {b: {}}", "- nodes.a: {type: prompt}\n+ nodes.b: {type: prompt}"],
    [pool("x", "y"), pool("w", "x", "y"), "+ nodes.a.nodes[0] (node w): {name: w, type: prompt}"],
    [pool("x", "y"), pool("y", "x"), "~ nodes.a.nodes: order [x, y] -> [y, x]"],
    [edges(ON_ERROR, ON_TOOL), edges(ON_TOOL), "- edges[0] (edge a -> b): {from: a, to: b, condition: {kind: error}}"],
    [
      edges(ON_ERROR, ON_TOOL),
      edges(ON_TOOL, ON_ERROR),
      "~ edges[1] (edge a -> b): now comes after an edge that it came before",
    ],
    [edges(ON_ERROR), edges(ON_TOOL), "~ edges[0].condition.kind (edge a -> b): error -> tool_called"],
  ];
  for (const [before, after, expected] of cases) {
    assert.equal(await diff(before, after), expected);
  }
});

Deno.test("diffGraphs() gives a line diff of a prompt", async () => {
  const prompt = (lines) => node(`instructions: ${JSON.stringify(lines.join("\n"))}`);
  const lines = Array.from({ length: 20 }, (_, index) => `Rule ${index + 1}`);
  assert.equal(
    await diff(prompt(lines), prompt(lines.with(9, "Rule 10 "))),
    [
      "~ nodes.a.instructions",
      "@ line 8",
      "  Rule 8",
      "  Rule 9",
      "- Rule 10",
      '+ "Rule 10 "',
      "  Rule 11",
      "  Rule 12",
    ].join("\n    "),
  );
  const many = (word) => Array.from({ length: 5000 }, (_, index) => `${word} ${index}`);
  assert.equal((await diff(prompt(many("old")), prompt(many("new")))).split("\n").length, 10_001);
});

Deno.test("diffGraphs() looks into bundled source and what it captured", async () => {
  const serializer = bundledSource();
  const adding = (amount) =>
    new Graph().addNode("add", (state) => ({ n: state.n + amount })).when("add", "add", () => false);
  const taking = (amount) =>
    new Graph().addNode("add", (state) => ({ n: state.n - amount })).when("add", "add", () => false);
  const texts = async (a, b) => (await diffGraphs(a, b, { serializer })).map(({ text }) => text);
  assert.deepEqual(await texts(adding(1), adding(1)), []);
  assert.deepEqual(await texts(adding(1), adding(2)), ["~ nodes.add.run.$code.captures.amount: 1 -> 2"]);
  assert.match((await texts(adding(1), taking(1))).join(), /\n {4}- .*n \+ amount.*\n {4}\+ .*n - amount/);

  const { condition } = adding(1).edges[0];
  const shifted = adding(1).removeEdges(() => true).addEdge("add", "add", { priority: 1 }).when(
    "add",
    "add",
    condition,
  );
  assert.deepEqual(await texts(adding(1), shifted), [
    "+ edges[0] (edge add -> add): {from: add, to: add, priority: 1}",
  ]);
  assert.equal((await issuesOf(diffGraphs(adding(1), adding(2))))[0].code, "unsavable");
});

Deno.test("diffGraphs() shows a digest in place of a bundled package", async () => {
  const holding = (bundle) =>
    `{version: 2, code: {serializer: bundled-source, shared: {version: 1, bundles: ["${bundle.repeat(5000)}"]}}}`;
  const text = await diff(holding("a"), holding("b"));
  assert.match(text, /- 5000 characters of packages, SHA-256 \w+\n *\+ 5000 characters/);
  assert.ok(text.length < 400);
  assert.equal(await diff(holding("a"), holding("a")), "");
});

Deno.test("diffGraphs() finds a live graph's exports as saving over the file would", async () => {
  using folder = testFolder({ "steps.ts": "export const step = () => ({});" });
  const { step } = await import(pathToFileURL(folder.path("steps.ts")).href);
  const live = new Graph().addNode("a", step);
  await saveGraph(live, folder.path("g.yaml"));
  assert.deepEqual(await diffGraphs(folder.path("g.yaml"), live), []);
});
