import assert from "node:assert/strict";
import { z } from "zod";
import { convertGraph, defineNodeType, diffGraphs } from "../../mod.ts";
import { assertRefused } from "../../testdata/refusals.ts";
import { testFolder } from "../../testdata/test_folder.ts";

const frozen = (name) => new URL(`../../testdata/formats/${name}`, import.meta.url);

Deno.test("convertGraph() goes between YAML and JSON exactly, with none of the graph's code", async () => {
  const json = await convertGraph(frozen("version-2.yaml"), { format: "json" });
  // The frozen file leaves out the modes of its subgraphs.
  const nodesIn = (text) =>
    JSON.parse(text, (key, value) => key === "mode" && value === "static" ? undefined : value).nodes;
  assert.deepEqual(nodesIn(json), nodesIn(Deno.readTextFileSync(frozen("version-2.json"))));
  assert.equal(await convertGraph({ text: json }), await convertGraph(frozen("version-2.yaml")));
});

Deno.test("convertGraph() takes a chain through native YAML and back, and no other graph", async () => {
  const chain = new URL("../../testdata/chains/every_field.json", import.meta.url);
  const asChain = { format: "chain", onWarning() {} };
  const text = await convertGraph(chain, { onWarning() {} });
  assert.deepEqual(await diffGraphs(chain, { text }), []);
  assert.equal(await convertGraph({ text }, asChain), await convertGraph(chain, asChain));
  await assert.rejects(convertGraph({ text: "nodes: {a: {}}" }, asChain), /nodes\.a/);
});

Deno.test("convertGraph() upgrades version 1", async () => {
  const text = await convertGraph(frozen("version-1.yaml"));
  assert.match(text, /^version: 2\n[^]*type: fan_out/);
  assert.deepEqual(await diffGraphs(frozen("version-1.yaml"), { text }), []);
});

Deno.test("convertGraph() replaces a file only when asked, and never with a bad graph", async () => {
  using folder = testFolder({ "a.yaml": "nodes: {a: {}}", "bad.yaml": "nodes: {a: {x: 1}}", "old.json": "mine" });
  const to = folder.path("old.json");
  await assertRefused(convertGraph(folder.path("a.yaml"), { to }), "file", "", /other than a graph.*overwrite: true/);
  await assertRefused(convertGraph(folder.path("bad.yaml"), { to, overwrite: true }), "unknown_key", "nodes.a.x", /x/);
  assert.equal(Deno.readTextFileSync(to), "mine");
  const text = await convertGraph(folder.path("a.yaml"), { to, overwrite: true });
  assert.deepEqual([Deno.readTextFileSync(to), JSON.parse(text).version], [text, 2]);
});

Deno.test("convertGraph() warns of lost comments", async () => {
  using folder = testFolder({
    "a.yaml": "nodes: {a: {type: function, run: './code.ts:run'}} # Mine",
    "b.json": '{"name": "http://x # y"}',
    "c.json": '{"name": "x"} // Mine',
    "out/keep": "",
  });
  const warnings = async (from, to) => {
    const found = [];
    await convertGraph(folder.path(from), {
      to: folder.path(to),
      onWarning: ({ message }) => found.push(message.split(" ")[0]),
    });
    return found;
  };
  assert.deepEqual(await warnings("a.yaml", "a.json"), ["Comments"]);
  assert.deepEqual(await warnings("a.yaml", "out/a.json"), ["Comments"]);
  assert.deepEqual(await warnings("b.json", "b.yaml"), []);
  assert.deepEqual(await warnings("c.json", "c.yaml"), ["Comments"]);
});

Deno.test("convertGraph() does not guess what a scalar means to a type that it was not given", async () => {
  const text = "nodes: {a: {type: mine, release: 1.10}}";
  await assertRefused(convertGraph({ text }), "unknown_type", "nodes.a.release", /What 1.10 means/);
  const nodeTypes = [defineNodeType({ type: "mine", settings: { release: z.string() } })];
  assert.match(await convertGraph({ text }, { nodeTypes }), /release: "1.10"/);
});

Deno.test("convertGraph() does not lose the only copy of a file's comments", async () => {
  const text = "nodes: {a: {}} # Mine\n";
  using folder = testFolder({ "a.yaml": text });
  const file = folder.path("a.yaml");
  await assert.rejects(convertGraph(file, { to: file, overwrite: true }), /in place would lose its comments/);
  assert.equal(Deno.readTextFileSync(file), text);
});
