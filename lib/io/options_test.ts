import assert from "node:assert/strict";
import { defineComponent, defineNodeType, parseGraph } from "../../mod.ts";
import { assertRefused } from "../../testdata/refusals.ts";

const mine = defineNodeType({ type: "mine" });
const polite = defineComponent({ type: "polite", role: "guard", settings: {}, create: () => ({ check: () => true }) });
const search = () => "found";
const other = () => "other";
const TEXT = "nodes: {a: {type: mine}, b: {tools: [search], guards: [{component: polite}]}}";
const code = { mine, components: [polite], tools: { search } };

Deno.test("a registered module gives its node types, components and tools", async () => {
  const graph = await parseGraph(TEXT, { modules: { code, again: { mine, tools: [search] }, data: { tools: ["x"] } } });
  const { tools, guards } = graph.node("b").settings;
  assert.deepEqual([graph.node("a").type, tools[0].tool, guards[0].type], [mine, search, polite]);
});

Deno.test("the options win over what modules export", async () => {
  const newer = defineNodeType({ type: "mine" });
  const graph = await parseGraph(TEXT, { modules: { code }, nodeTypes: [newer], tools: { search: other } });
  assert.deepEqual([graph.node("a").type, graph.node("b").settings.tools[0].tool], [newer, other]);
});

Deno.test("a tool that two modules disagree on must be given", async () => {
  const modules = { code, second: { tools: { search: other } } };
  await assertRefused(parseGraph(TEXT, { modules }), "missing_tool", "nodes.b.tools.0", /Pass it in tools/);
});
