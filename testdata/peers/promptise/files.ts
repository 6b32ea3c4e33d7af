import assert from "node:assert/strict";
import { Graph, graphFromConfig, graphToConfig, promptNode, saveGraph } from "../../../mod.ts";
import { startPeer } from "../peer.ts";

Deno.test("Promptise opens a graph that we saved", async () => {
  await using promptise = startPeer("promptise");
  const graph = new Graph("one").addNode(promptNode("a", { instructions: "Hi", maxIterations: 3 })).setEntry("a");
  const path = Deno.makeTempFileSync({ suffix: ".yaml" });
  await saveGraph(graph, path, { overwrite: true });
  const back = await graphFromConfig(await promptise.call("load", path));
  assert.deepEqual((await graphToConfig(back)).nodes, (await graphToConfig(graph)).nodes);
});
