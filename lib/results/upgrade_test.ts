import assert from "node:assert/strict";
import {
  defineNodeType,
  Graph,
  humanNode,
  loadGraph,
  loadResult,
  parseGraph,
  resumeGraph,
  stdInterruptNode,
  stdTemplateNode,
  stringifyResult,
} from "../../mod.ts";
import { assertRefused } from "../../testdata/refusals.ts";
import { pathOf, stored } from "../../testdata/runs.ts";
import { scriptedModel } from "../../testdata/scripted_model.ts";
import { decodeMessage, encode } from "../restate/protocol.ts";

const sample = (name) => new URL(`../../testdata/results/${name}`, import.meta.url);
const denialsIn = ({ steps }) => Object.fromEntries(steps.map(({ node, denial }) => [node, denial]));

function never() {
  return false;
}

Deno.test("each no in a result of version 1 is a denial, and still keeps a join shut", async () => {
  const paused = await loadResult(sample("v1_denials.json"));
  assert.deepEqual(denialsIn(paused), {
    screen: { by: "guard" },
    legal: { by: "person", blocks: "sign" },
    inner: { by: "person" },
  });
  assert.deepEqual(denialsIn(paused.steps.find(({ runs }) => runs).runs[0]), { audit: { by: "person" } });
  assert.deepEqual(await stored(paused), paused);

  const graph = await loadGraph(sample("v1_denials.graph.yaml"), { modules: { "./code.ts": { never } } });
  const result = await resumeGraph(graph, paused, { answer: "yes" });
  assert.equal(result.status, "done");
  assert.match(pathOf(result), /finance fund$/);
});

Deno.test("a run of version 1 resumes although a type that extends an approval has since gained an edge", async () => {
  const nodeTypes = [defineNodeType({ type: "review", extends: stdInterruptNode })];
  const load = () => loadGraph(sample("v1_extended.graph.yaml"), { nodeTypes });
  const [graph, paused] = [await load(), await loadResult(sample("v1_extended.json"))];
  const assertEdgesFit = ({ steps }, { edges }) => {
    for (const { node, next: [{ to, edge }] } of steps) {
      assert.deepEqual([edges[edge].from, edges[edge].to], [node, to]);
    }
  };

  const approved = await resumeGraph(graph, paused, { answer: "yes" });
  assert.deepEqual([approved.status, pathOf(approved), approved.state.note], ["done", "screen inner pay", "Paid"]);
  assertEdgesFit(approved, graph);
  assertEdgesFit(approved.steps[1].runs[0], graph.node("inner").settings.subgraph);

  const denied = await resumeGraph(graph, paused, { answer: "no" });
  assert.deepEqual([pathOf(denied), pathOf(denied.steps[1].runs[0])], ["screen inner", "legal finance"]);

  const changed = (await load()).addEdge("screen", "pay", { parallel: true, label: "denied" });
  const last = `edges.${changed.edges.length - 1}`;
  await assertRefused(resumeGraph(changed, paused, { answer: "yes" }), "invalid_value", last, /was added/);
});

Deno.test("the steps in Restate's messages of version 1 are upgraded, and no later ones", () => {
  const step = {
    node: "ask",
    chose: { barred: "pay" },
    output: { approved: false, timed_out: false },
    modelCalls: [],
    toolCalls: [],
  };
  const call = { node: "fetch", modelCalls: [], toolCalls: [{ error: "Timed out after 0.5 s" }, { error: "Refused" }] };
  const earlier = { steps: [step], unfinished: [call] };
  const upgraded = decodeMessage(encode({ version: 1, earlier })).earlier;
  assert.deepEqual(upgraded.steps[0], {
    node: "ask",
    legacy: true,
    denial: { by: "person", blocks: "pay" },
    output: step.output,
    modelCalls: [],
    toolCalls: [],
  });
  assert.deepEqual(upgraded.unfinished[0].toolCalls.map(({ timedOut }) => timedOut), [true, undefined]);
  assert.deepEqual(decodeMessage(encode({ version: 2, earlier })).earlier, earlier);
});

Deno.test("runs that 0.1.0 paused resume by their old ids, from files that leave out its defaults", async () => {
  function split() {
    return ["A", "B", "C"].map((item) => ({ to: "review", filter: () => ({ item }) }));
  }
  const graph = await loadGraph(sample("v1_copies.graph.yaml"), { modules: { "./code.ts": { split } } });
  const paused = await loadResult(sample("v1_copies.json"));
  const second = await stored(await resumeGraph(graph, paused, { answers: { "review/ask": "no" } }));
  const left = second.questions.map(({ id, prompt }) => `${id} ${prompt}`);
  assert.deepEqual(left, ["review/ask#2 Pay B?", "review/ask#3 Pay C?"]);
  const { steps } = await resumeGraph(graph, second, { answers: { "review/ask#2": "yes", "review/ask#3": "no" } });
  const paid = steps.flatMap(({ runs = [] }) => runs).filter(({ state }) => state.act);
  assert.deepEqual(paid.map(({ state }) => state.item), ["B"]);
});

Deno.test("a question that 0.1.0 paused has no deadline, and settings that were its defaults are no change", async () => {
  const paused = await loadResult(sample("v1_timeout.json"));
  const build = (options) =>
    new Graph("g", options).addNode(humanNode("a", { promptTemplate: "Allow a?", onApprove: "act", timeout: 300 }))
      .addNode(stdTemplateNode("act", { template: "yes", out: "act" })).setEntry("a");
  for (const options of [{}, { mode: "static" }, { mode: "autonomous" }]) {
    assert.equal((await resumeGraph(build(options), paused, { answer: "yes" })).state.act, "yes");
  }
});

Deno.test("a pool that 0.1.0 paused resumes as a pool, and not as a static graph", async () => {
  const text = Deno.readTextFileSync(sample("v1_pool.graph.yaml"));
  const resume = async (mode) => {
    const [graph, paused] = [
      await parseGraph(mode + text, { onWarning() {} }),
      await loadResult(sample("v1_pool.json")),
    ];
    return await resumeGraph(graph, paused, { model: scriptedModel('{"next_node": "act"}'), answer: "yes" });
  };
  for (const mode of ["", "mode: autonomous\n"]) assert.equal((await resume(mode)).state.act, "yes");
  await assertRefused(resume("mode: static\n"), "invalid_value", "mode", /was added/);
});

Deno.test("a frozen result of version 2 opens, resumes, and is written as it was", async () => {
  const paused = await loadResult(sample("v2_paused.json"));
  const unstamped = (text) => text.replace(/"written_by": ".*"/, "");
  assert.equal(unstamped(await stringifyResult(paused)), unstamped(await Deno.readTextFile(sample("v2_paused.json"))));
  const { status, state } = await resumeGraph(await loadGraph(sample("v2_paused.graph.yaml")), paused, {
    answer: "yes",
  });
  assert.deepEqual([status, state.page.host, state.quoted], ["done", "example.invalid", `Said: ${state.doc}`]);
});
