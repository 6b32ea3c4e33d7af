import assert from "node:assert/strict";
import {
  checkGraph,
  diffGraphs,
  functionNode,
  loadGraph,
  loadResult,
  parseResult,
  resumeGraph,
  runGraph,
  stringifyResult,
} from "@graphkeep/graphkeep";
import { bundledSource } from "@graphkeep/graphkeep/bundled-source";
import { assertRoundTrip } from "@graphkeep/graphkeep/testing";
import * as code from "./code.ts";
import { graph } from "./graph.ts";

const file = new URL("triage.yaml", import.meta.url);
const options = { modules: { "./code.ts": code }, base: file };

/** A run that record.ts recorded against a mock model. Replaying it calls no model and no tool. */
const recording = (name: string) => loadResult(new URL(`recordings/${name}.mock-model.json`, import.meta.url));
const pathOf = ({ steps }: { steps: readonly { node: string }[] }) => [...new Set(steps.map(({ node }) => node))];

Deno.test("triage.yaml is the graph of graph.ts, and its wiring is sound", async () => {
  assert.deepEqual(await diffGraphs(graph, file, options), []);
  const { errors, warnings } = await checkGraph(file, options);
  assert.deepEqual([...errors, ...warnings], []);
});

Deno.test("a large refund is approved first, and the model never sees the card", async () => {
  const result = await runGraph(await loadGraph(file, options), { replay: await recording("refund") });
  assert.equal(result.status, "done", result.error?.message);
  assert.deepEqual(pathOf(result), ["mask", "classify", "approve", "refund", "reply"]);
  const sent = JSON.stringify(result.steps.map(({ modelCalls }) => modelCalls));
  assert.match(sent, /\*{4}4242/);
  assert.doesNotMatch(sent, /4242 4242/);
});

Deno.test("a technical ticket is answered from what the subgraph found", async () => {
  const result = await runGraph(await loadGraph(file, options), { replay: await recording("technical") });
  assert.equal(result.status, "done", result.error?.message);
  assert.deepEqual(pathOf(result), ["mask", "classify", "investigate", "reply"]);
  assert.equal(result.state.outcome, "The tank is empty.");
});

Deno.test("a paused run is saved, and a denial refunds nothing", async () => {
  const withoutModel = async () =>
    (await loadGraph(file, options))
      .replaceNode(functionNode("classify", () => ({ triage: { category: "refund", amount: 240 } })))
      .replaceNode(functionNode("reply", () => ({})));
  const paused = await runGraph(await withoutModel(), { inputs: { ticket: "Refund A-17" } });
  assert.equal(paused.questions[0]?.prompt, "Refund $240? The customer wrote: Refund A-17");

  const saved = await stringifyResult(paused);
  const result = await resumeGraph(await withoutModel(), await parseResult(saved), { answer: "no" });
  assert.deepEqual(pathOf(result), ["mask", "classify", "approve", "decline", "reply"]);
});

Deno.test("the graph runs the same after saving by reference, also in a fresh process", async () => {
  await assertRoundTrip(graph, { ...options, freshProcess: true, run: { replay: await recording("refund") } });
});

Deno.test("the graph runs the same after saving with its source", async () => {
  // With no module registered, the functions and the schema travel in the file. Types and tools still go by name.
  const bundled = { serializer: bundledSource(), nodeTypes: [code.maskCardsNode], tools: code.tools };
  await assertRoundTrip(graph, { ...bundled, run: { replay: await recording("refund") } });
});
