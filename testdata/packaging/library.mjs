// Saves, loads, runs, pauses and resumes a graph through an installed copy, and uses each part that loads lazily.
import assert from "node:assert/strict";
import * as graphkeep from "@graphkeep/graphkeep";
import { assertRoundTrip } from "@graphkeep/graphkeep/testing";
import { standardTools } from "@graphkeep/graphkeep/tools";
import * as code from "./code.mjs";

const { Graph, humanNode, loadGraph, loadResult, resumeGraph, runGraph, saveGraph, saveResult } = graphkeep;
const options = { modules: { "./code.mjs": code }, nodeTypes: [code.shoutNode] };
const graph = new Graph("installed", { mode: "static" })
  .addNode(code.shoutNode("shout", { defaultNext: "approve" }))
  .addNode(humanNode("approve", { promptTemplate: "Count {loud}?", onApprove: "count" }))
  .addNode("count", code.count)
  .setEntry("shout");

await saveGraph(graph, "graph.yaml", options);
const loaded = await loadGraph("graph.yaml", options);
await saveResult(await runGraph(loaded, { inputs: { word: "keep" } }), "paused.json");
const { state } = await resumeGraph(loaded, await loadResult("paused.json"), { answer: "yes" });
assert.deepEqual([state.loud, state.letters], ["KEEP", 4]);

await assertRoundTrip(graph, options);
assert.deepEqual(await standardTools()["std.calculator"].execute({ expression: "6 * 7" }), { result: 42 });
console.log("ok");
