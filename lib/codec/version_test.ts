import assert from "node:assert/strict";
import manifest from "../../deno.json" with { type: "json" };
import { fanOutNode, Graph, graphToConfig, loadGraph, promptNode, thinkNode } from "../../mod.ts";
import { graph, options } from "../../testdata/formats/frozen_graph.ts";
import { inFreshProcess } from "../../testdata/refusals.ts";
import { BUILT_IN_TYPES } from "../dialects/all.ts";
import { storedDefault } from "./saver.ts";

const frozen = (name) => new URL(`../../testdata/formats/${name}`, import.meta.url);

Deno.test("the frozen version 2 files open as the graph that they were saved from", async () => {
  for (const name of ["version-2.yaml", "version-2.json"]) {
    assert.deepEqual(await loadGraph(frozen(name), options), graph);
  }
});

Deno.test("the frozen version 1 file opens", async () => {
  const expected = new Graph("frozen-v1")
    .addNode(fanOutNode("spread", { branches: [{ node: thinkNode("left") }], defaultNext: "answer" }))
    .addNode(promptNode("answer", { flags: ["inject_tools", "terminal"] }))
    .addEdge("spread", "answer", { label: "onward" })
    .setEntry("spread");
  assert.deepEqual(await loadGraph(frozen("version-1.yaml")), expected);
});

Deno.test("a fresh process loads a frozen file with read permission alone", async () => {
  const printed = await inFreshProcess(
    `import { graphToConfig, loadGraph } from "@graphkeep/graphkeep";
     import { options } from "${frozen("frozen_graph.ts")}";
     console.log(JSON.stringify(await graphToConfig(await loadGraph(new URL("${
      frozen("version-2.yaml")
    }"), options), options)));`,
    ["--allow-read=testdata/formats"],
  );
  assert.equal(printed, JSON.stringify(await graphToConfig(graph, options)));
});

// Files leave defaults out, so changing one would change what every saved file means.
Deno.test("the defaults of version 2 are frozen", () => {
  const defaults = JSON.parse(Deno.readTextFileSync(frozen("version-2-defaults.json")));
  for (const [name, settings] of Object.entries(defaults)) {
    const { fields } = BUILT_IN_TYPES.find((type) => type.type === name);
    const now = Object.keys(settings).map((key) => [key, storedDefault(fields.byFileKey.get(key))]);
    assert.deepEqual(Object.fromEntries(now), settings);
  }
  const unfrozen = BUILT_IN_TYPES.map(({ type }) => type).filter((name) => !(name in defaults));
  assert.deepEqual(unfrozen, [], "Add a line for each new type to version-2-defaults.json");
});

Deno.test("written_by names the package's version", async () => {
  assert.equal((await graphToConfig(new Graph())).written_by, `graphkeep ${manifest.version}`);
});
