import assert from "node:assert/strict";
import { testSerializer } from "../lib/testing/serializer_contract.ts";
import { Graph, importReference, loadGraph, saveGraph, transformNode, validateNode } from "../mod.ts";
import { assertRefused, inFreshProcess } from "../testdata/refusals.ts";
import { testFolder } from "../testdata/test_folder.ts";

testSerializer("importReference()", { create: () => importReference(), test: Deno.test });

const FILES = {
  "src/factory.mjs": "export const adding = (n) => (state) => state.n + n;",
  "src/steps.mjs": `import { z } from "zod"; import { adding } from "./factory.mjs";
    const hidden = () => 1; export { hidden as renamed };
    export const addTwo = adding(2), Verdict = z.object({}); export { adding };`,
  "graphs/.keep": "",
};
const graphOf = (transform) => new Graph("g").addNode(transformNode("a", { transform }));

Deno.test("importReference() finds the module that exports a value, relative to the file", async () => {
  using folder = testFolder(FILES);
  const steps = await import(`file://${folder.path("src/steps.mjs")}`);
  const graph = graphOf(steps.renamed)
    .addNode(transformNode("b", { transform: steps.addTwo }))
    .addNode(validateNode("c", { outputSchema: steps.Verdict }));
  const path = folder.path("graphs/g.yaml");
  await saveGraph(graph, path);
  assert.deepEqual(
    Deno.readTextFileSync(path).match(/\.\.\/.*/g),
    ["renamed", "addTwo", "Verdict"].map((name) => `../src/steps.mjs:${name}`),
  );
  const copy = await loadGraph(path, { allowImports: true });
  assert.equal(copy.node("b").settings.transform, steps.addTwo);
  assert.equal(copy.node("c").settings.outputSchema, steps.Verdict);
  await assertRefused(saveGraph(graphOf(steps.adding(1)), path), "unsavable", "nodes.a.transform", /bundledSource/);
});

Deno.test("importReference() does not look without --allow-sys, and never names the running script", async () => {
  using folder = testFolder(FILES);
  const script = (transform) => `
    import { Graph, saveGraph, transformNode } from "@graphkeep/graphkeep";
    import { renamed } from "file://${folder.path("src/steps.mjs")}";
    export const own = () => 1;
    await saveGraph(new Graph("g").addNode(transformNode("a", { transform: ${transform} })), "${folder.path("g.yaml")}")
      .then(() => console.log("saved"), (error) => console.log(error.message));`;
  const files = [`--allow-read=${folder.path()}`, `--allow-write=${folder.path()}`];
  assert.match(await inFreshProcess(script("renamed"), files), /not an export of a registered module/);
  assert.equal(await inFreshProcess(script("renamed"), [...files, "--allow-sys"]), "saved");
  assert.match(await inFreshProcess(script("own"), ["-A"]), /not an export of a registered module/);
});
