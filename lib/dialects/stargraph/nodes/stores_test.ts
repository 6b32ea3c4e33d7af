import assert from "node:assert/strict";
import { pathToFileURL } from "node:url";
import { allowStores, loadGraph, parseGraph, saveGraph, stringifyGraph } from "../../../../mod.ts";
import { runAuthored } from "../../../../testdata/authored.ts";
import { graphkeep } from "../../../../testdata/command.ts";
import { testFolder } from "../../../../testdata/test_folder.ts";

const searching = (path) => `state: {query: {default: bees}}\nnodes: {n: {kind: rag, stores: [{path: "${path}"}]}}`;
const search = (graph, options) => runAuthored(graph, { replies: ["They dance"], ...options });
const BEES = "Bees dance to give directions.";

Deno.test("a store's path stays as typed, so compiled output runs wherever it is put with its documents", async () => {
  using here = testFolder({ "graph.yaml": searching("docs") });
  const { stdout, stderr } = await graphkeep(["compile", here.path("graph.yaml")]);
  assert.match(stderr, /Keep this output there/);
  assert.ok(!stdout.includes(here.path()));
  assert.match(await stringifyGraph(await loadGraph(here.path("graph.yaml"))), /path: docs$/m);
  assert.match((await search(await loadGraph(here.path("graph.yaml")))).error.message, /There is no store .*docs/);
  using there = testFolder({ "lowered.yaml": stdout, "docs/bees.md": BEES });
  const graph = (await loadGraph(there.path("lowered.yaml"))).updateNode("n", { k: 1 });
  assert.deepEqual((await search(graph)).state.citations, ["bees.md"]);
});

Deno.test("mounting, saving and converting into another folder keep a store where it is", async () => {
  using folder = testFolder({
    "qa/graph.yaml": searching("docs"),
    "qa/docs/bees.md": BEES,
    "mounted.yaml": "state: {citations: list}\nnodes: {qa: {kind: subgraph, spec: qa/graph.yaml}}",
  });
  await saveGraph(await loadGraph(folder.path("qa/graph.yaml")), folder.path("saved.yaml"));
  await graphkeep(["convert", folder.path("qa/graph.yaml"), "--out", folder.path("converted.yaml")]);
  for (const name of ["mounted.yaml", "saved.yaml", "converted.yaml"]) {
    const graph = await loadGraph(folder.path(name));
    assert.match(await stringifyGraph(graph), /path: qa\/docs$/m, name);
    assert.deepEqual((await search(graph)).state.citations, ["bees.md"], name);
  }
});

Deno.test("a graph searches no folder but its own, unless the run allows it", async () => {
  using folder = testFolder({ "private/bees.md": BEES, "shared/.keys/bees.md": BEES });
  Deno.symlinkSync(folder.path("private"), folder.path("shared/link"));
  const base = pathToFileURL(folder.path("shared/graph.yaml"));
  const cases = [
    ["../private", { base }, "private"],
    [folder.path("private"), { base }, ""],
    ["link", { base }, "private"],
    [".keys", { base }, "shared/.keys"],
    [folder.path("private"), {}, "private"],
  ];
  for (const [path, options, allowed] of cases) {
    const graph = await parseGraph(searching(path), options);
    const refused = await search(graph, { services: [allowStores([folder.path("absent")])] });
    assert.deepEqual([refused.status, refused.requests], ["failed", []], path);
    assert.match(refused.error.message, /may search.*allowStores/);
    const found = await search(graph, { services: [allowStores([folder.path(allowed)])] });
    assert.deepEqual(found.state.citations, ["bees.md"], path);
  }
});

Deno.test("the command allows the stores under --root, and tells of documents that were not searched", async () => {
  using folder = testFolder({
    "docs/owls.md": "Owls hunt.",
    "docs/bees.pdf": "%PDF",
    "qa/graph.yaml": searching("../docs"),
  });
  // No passage matches, so the model is never asked.
  const model = ["--lm-url", "http://model.invalid/v1", "--lm-model", "unused"];
  const run = ["run", folder.path("qa/graph.yaml"), "--out", folder.path("result.json"), ...model];
  const refused = await graphkeep(run);
  assert.equal(refused.code, 1);
  assert.match(refused.stderr, /pass --root/);
  const allowed = await graphkeep([...run, "--root", folder.path("docs")]);
  assert.equal(allowed.code, 0);
  assert.match(allowed.stderr, /Not searched in .*bees.pdf/);
});
