import assert from "node:assert/strict";
import { z } from "zod";
import {
  checkGraph,
  defineComponent,
  defineNodeType,
  diffGraphs,
  Graph,
  guardNode,
  nodeFromConfig,
  nodeToConfig,
  parseGraph,
  promptNode,
  resumeGraph,
  runGraph,
  setting,
  stringifyGraph,
  toolNode,
} from "../../mod.ts";
import { assertRefused, issuesOf } from "../../testdata/refusals.ts";
import { bundledSource } from "../bundled_source.ts";

const saving = { serializer: bundledSource({ selfContained: true }) };
const loading = { serializer: bundledSource() };

function shop() {
  class SoldOut extends Error {}
  const stock = new Map([["tea", 2]]);
  const take = {
    name: "take",
    description: "Takes one from the shelf",
    inputSchema: z.object({ item: z.string() }),
    execute({ item }) {
      if (!stock.get(item)) throw new SoldOut(item);
      return stock.set(item, stock.get(item) - 1).get(item);
    },
  };
  const short = defineComponent({
    type: "short",
    role: "guard",
    settings: { most: z.int().default(20) },
    create: ({ most }) => ({ check: (value) => JSON.stringify(value).length <= most || "Too long" }),
  });
  const count = defineNodeType({
    type: "count",
    settings: { item: z.string(), word: setting.fn(), then: setting.node().optional() },
    async run({ settings, runNode, callTool }) {
      const rate = await callTool(undefined, { id: "1", name: "rate", args: {} });
      const inner = settings.then && await runNode(settings.then);
      const left = settings.word(stock.get(settings.item));
      return { output: left, delta: { left, rate, inner: inner?.output } };
    },
  });
  const unit = "tins";
  const then = count("inner", { item: "tea", word: (n) => n + 1 });
  const graph = new Graph("shop", { mode: "static" })
    .addNode(toolNode("take", { tools: [take], toolSelector: () => ({ name: "take", args: { item: "tea" } }) }))
    .addNode(guardNode("guard", { guards: [short({ most: 500 })], onPass: "count" }))
    .addNode(count("count", { item: "tea", word: (n) => `${n} ${unit}`, then }))
    .addEdge("take", "guard").setEntry("take");
  return { graph, tools: { rate: () => 7 } };
}

Deno.test("selfContained carries tools, node types and components, with the state that they share", async () => {
  const { graph, tools } = shop();
  const text = await stringifyGraph(graph, { ...saving, tools });
  const copy = await parseGraph(text, loading);
  assert.equal(await stringifyGraph(copy, saving), text);
  const [expected, found] = [await runGraph(graph, { tools }), await runGraph(copy)];
  assert.equal(found.status, "done", found.error?.message);
  assert.deepEqual([found.state.left, found.state.inner], ["1 tins", 2]);
  assert.deepEqual(found.state, expected.state);
  assert.equal((await runGraph(copy)).state.left, "0 tins");
  assert.equal((await runGraph(await parseGraph(text, loading))).state.left, "1 tins");
});

Deno.test("a self-contained file needs only trust, and is checked and compared without it", async () => {
  const { graph, tools } = shop();
  const text = await stringifyGraph(graph, { ...saving, tools });
  await assertRefused(parseGraph(text), "serializer", "code.serializer", /none of it was run/);
  const { ok, needs } = await checkGraph({ text });
  assert.deepEqual([ok, needs.trust, needs.tools, needs.nodeTypes, needs.components], [
    true,
    "bundled-source",
    [],
    [],
    [],
  ]);
  const changes = await diffGraphs({ text }, { text: text.replace("=>7", "=>8") });
  assert.deepEqual(changes.map(({ path }) => path.slice(0, 3).join(".")), ["code.tools.rate"]);
});

Deno.test("the caller's tools replace those that a file carries, and allowTypes still holds", async () => {
  const { graph, tools } = shop();
  const text = await stringifyGraph(graph, { ...saving, tools });
  const copy = await parseGraph(text, { ...loading, tools: { take: () => "mocked" } });
  const { state } = await runGraph(copy, { tools: { rate: () => 9 } });
  assert.equal(state.left, "2 tins");
  assert.match(JSON.stringify(state.rate), /9/);
  const [issue] = await issuesOf(parseGraph(text, { ...loading, allowTypes: ["tool", "guard"] }));
  assert.match(issue.message, /count is not allowed/);
});

Deno.test("selfContained carries what registered modules export, and what a file referred to", async () => {
  const code = { double: ({ n }) => ({ n: n * 2 }), add: ({ n }) => ({ n: n + 1 }), State: { n: "number" } };
  const modules = { "./code.ts": code };
  const graph = await parseGraph(
    `{version: 2, mode: static, entry: a, edges: [{from: a, to: b}],
      nodes: {a: {type: transform, transform: "./code.ts:double"}, b: {type: "./code.ts:add"}}}`,
    { modules },
  );
  const copy = await parseGraph(await stringifyGraph(graph, { ...saving, modules }), loading);
  const inputs = { n: 4 };
  assert.deepEqual((await runGraph(copy, { inputs })).state, (await runGraph(graph, { inputs })).state);
});

Deno.test("selfContained refuses a tool that it was not given, and leaves standard tools to the host", async () => {
  const asking = (name) => new Graph("g").addNode(promptNode("ask", { tools: [name] })).setEntry("ask");
  await assertRefused(
    stringifyGraph(asking("search"), saving),
    "missing_tool",
    "nodes.ask.tools",
    /cannot be carried/,
  );
  assert.deepEqual((await checkGraph({ text: await stringifyGraph(asking("std.calculator"), saving) })).needs.tools, [
    "std.calculator",
  ]);
});

Deno.test("selfContained names the tool that cannot be saved, and does not advise modules alone", async () => {
  const pending = Iterator.from([]);
  const graph = new Graph("g").addNode(promptNode("ask", {
    tools: [function next() {
      return pending.next();
    }],
  }));
  await assertRefused(stringifyGraph(graph, saving), "unsavable", "code.tools.next", /without `selfContained`/);
});

Deno.test("a run that paused on a graph resumes on its self-contained copy, and a node saves by itself", async () => {
  const asks = defineNodeType({
    type: "asks",
    run: async ({ ask }) => ({ delta: { said: await ask({ prompt: "?" }) } }),
  });
  const graph = new Graph("g").addNode(asks("a")).setEntry("a");
  const copy = await parseGraph(await stringifyGraph(graph, saving), loading);
  assert.equal((await resumeGraph(copy, await runGraph(graph), { answer: "hi" })).state.said, "hi");
  assert.equal((await nodeFromConfig(await nodeToConfig(asks("a"), saving), loading)).type.type, "asks");
});

Deno.test("an edited code section is refused, and says where", async () => {
  const { graph, tools } = shop();
  const file = JSON.parse(await stringifyGraph(graph, { ...saving, tools, format: "json" }));
  const loadWith = (code) => parseGraph(JSON.stringify({ ...file, code: { ...file.code, ...code } }), loading);
  await assertRefused(
    loadWith({ run_tools: ["none"] }),
    "invalid_value",
    "code.run_tools",
    /tools that the file carries/,
  );
  await assertRefused(
    loadWith({ components: { short: file.code.tools.rate } }),
    "invalid_value",
    "code.components.short",
    /does not belong/,
  );
});
