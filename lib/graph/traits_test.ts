import assert from "node:assert/strict";
import { z } from "zod";
import * as gk from "../../mod.ts";
import { assertRefused } from "../../testdata/refusals.ts";
import { fail, logging, pathOf, stored } from "../../testdata/runs.ts";
import { testFolder } from "../../testdata/test_folder.ts";

const { checkGraph, defineNodeType, drawGraph, END, Graph, loadGraph, parseGraph, runGraph, setting } = gk;

const signOff = defineNodeType({ type: "sign_off", extends: gk.humanNode, defaults: { promptTemplate: "Sign?" } });

/** A gate that extends nothing. */
const vote = defineNodeType({
  type: "vote",
  settings: { onYes: setting.target().nullable().default(END), onNo: setting.target().nullable().default(null) },
  asksPerson: true,
  gate: { yes: "onYes", no: "onNo" },
  deniedWhen: { kind: "denied" },
  family: "person",
  run: async ({ ask, settings: { onYes, onNo } }) =>
    await ask({ prompt: "Vote?" }) === "yes"
      ? { next: onYes }
      : { next: onNo, denial: { by: "person", blocks: onYes } },
});

const alone = (node) => new Graph("inner", { mode: "static" }).addNode(node).setEntry(node.name);
const before = (node) => logging("act").addNode(node).addEdge(node.name, "act").setEntry(node.name);
const answering = (graph, answer) => runGraph(graph, { onQuestion: () => answer });
const warningsOf = async (graph, options) => (await checkGraph(graph, options)).warnings.map(({ message }) => message);

for (const [type, yes] of [[gk.humanNode, "onApprove"], [signOff, "onApprove"], [vote, "onYes"]]) {
  Deno.test(`the no of ${type.type} is the no of a std.subgraph that ends on it`, async () => {
    const graph = before(gk.stdSubgraphNode("review", { subgraph: alone(type("ask")) }));
    const denied = await answering(graph, "no");
    assert.deepEqual([pathOf(denied), denied.steps[0].denial], ["review", { by: "person" }]);
    assert.deepEqual(await stored(denied), denied);
    assert.equal(pathOf(await answering(graph, "yes")), "review act");
  });

  Deno.test(`the no of ${type.type} takes no plain edge, but one that asks for it`, async () => {
    const graph = before(type("ask", { [yes]: null }));
    assert.equal(pathOf(await answering(graph, "no")), "ask");
    graph.addNode("decline", () => {}).addEdge("ask", "decline", { condition: { kind: "denied" }, priority: 1 });
    assert.deepEqual([pathOf(await answering(graph, "no")), pathOf(await answering(graph, "yes"))], [
      "ask decline",
      "ask act",
    ]);
  });

  Deno.test(`the runner, check and pictures all take ${type.type} for a gate`, async () => {
    const graph = before(type("ask"));
    await assertRefused(runGraph(graph), "unrouted", "nodes.ask", /ends the branch.*would go on to act/);
    assert.match((await warningsOf(graph)).join(), /The graph cannot run/);
    assert.match(await drawGraph(graph), /class n2 person/);
  });

  Deno.test(`in authoring YAML, the no of ${type.type} does not fall through past other routes`, async () => {
    const graph = await parseGraph(
      `state: {verdict: {route: true}}\nnodes: {ask: {kind: ${type.type}}, act: {kind: echo}}\nroutes: {ask: {skip: done}}`,
      { nodeTypes: [signOff, vote], onWarning() {} },
    );
    assert.deepEqual([pathOf(await answering(graph, "no")), pathOf(await answering(graph, "yes"))], ["ask", "ask act"]);
  });
}

Deno.test("a gate must name nullable targets", () => {
  assert.throws(() => defineNodeType({ type: "bad", gate: { yes: "onYes", no: "onNo" } }), /The gate names onYes/);
});

Deno.test("a type that extends retry is not retried twice over", async () => {
  const persist = defineNodeType({ type: "persist", extends: gk.retryNode });
  let attempts = 0;
  const wrappedNode = gk.functionNode("work", () => (attempts++, fail()));
  const node = persist("again", {
    wrappedNode,
    maxRetries: 1,
    backoffFactor: 0,
    flags: ["retryable"],
    maxIterations: 2,
  });
  assert.deepEqual([(await runGraph(alone(node))).status, attempts], ["failed", 2]);
});

Deno.test("a type that extends guard sees its parent's no in both forms", async () => {
  let seen;
  const logged = defineNodeType({
    type: "logged",
    extends: gk.guardNode,
    run: async (context, inherited) => seen = await inherited(context),
  });
  const { steps: [step] } = await runGraph(alone(logged("screen", { guards: [() => false] })));
  assert.deepEqual([seen.guardFailed, seen.denial.by, step.guardFailed, step.denial.by], [
    true,
    "guard",
    true,
    "guard",
  ]);
});

Deno.test("a path keeps its folder when saved, converted or mounted elsewhere, in any type that has one", async () => {
  const handbook = defineNodeType({ type: "handbook", extends: gk.stdRagNode });
  const notes = defineNodeType({
    type: "notes",
    settings: { file: setting.path() },
    run: ({ file, settings }) => ({ output: Deno.readTextFileSync(new URL(settings.file, file)) }),
  });
  const options = { nodeTypes: [handbook, notes] };
  using folder = testFolder({
    "qa/graph.yaml": "version: 2\nmode: static\nentry: read\nnodes:\n  read: {type: notes, file: notes.txt}\n" +
      "  ask: {type: handbook, stores: [{path: docs}], metadata: {path: docs}}\n",
    "qa/notes.txt": "Bees dance",
    "mounted.yaml": "nodes: {qa: {kind: subgraph, spec: qa/graph.yaml}}",
  });
  const source = folder.path("qa/graph.yaml");
  await gk.saveGraph(await loadGraph(source, options), folder.path("saved.yaml"), options);
  await gk.convertGraph(source, { ...options, to: folder.path("converted.yaml") });
  const load = (name) => loadGraph(folder.path(name), options);
  const mounted = (await load("mounted.yaml")).node("qa").settings.subgraph;
  for (const graph of [await load("saved.yaml"), await load("converted.yaml"), mounted]) {
    const { stores, metadata } = graph.node("ask").settings;
    assert.deepEqual([stores[0].path, metadata.path], ["qa/docs", "docs"]);
    assert.equal((await runGraph(graph)).steps[0].output, "Bees dance");
  }
});

Deno.test("a type's own verdicts, warnings, routes and caption reach check and pictures, after its parent's", async () => {
  const parent = defineNodeType({
    type: "grade",
    settings: { rounds: z.int().default(2), appeal: setting.target().default(END) },
    verdicts: () => ["good", "bad"],
    review: ({ path }, warn) => warn("ignored", path, "From the parent"),
    caption: ({ settings }) => ({ kind: "grader", repeats: settings.rounds }),
    routing: (_, { choices }) => ({ choices: choices.map((choice) => ({ ...choice, label: "on appeal" })) }),
  });
  const child = defineNodeType({
    type: "regrade",
    extends: parent,
    review: ({ path }, warn) => warn("ignored", path, ["From the child", "Mend it"]),
  });
  const graph = alone(child("mark")).when("mark", END, { kind: "state", fields: { verdict: "good" } });
  assert.deepEqual(await warningsOf(graph), [
    "Nothing routes the verdict bad of mark, so the branch ends there. Add a route",
    "From the parent",
    "From the child. Mend it",
  ]);
  assert.match(await drawGraph(graph), /grader · at most 2×[^]*on appeal/);
});

Deno.test("a type that extends a chain's step is reviewed as one, and inherit_tools holds for it", async () => {
  const lookup = defineNodeType({ type: "lookup", extends: gk.chainToolNode });
  const steps = "{step_1: {type: lookup, tool_name: find, input_mapping: {q: $steps.9.result}}}";
  const text = `{version: 2, mode: static, chain: {}, entry: step_1, nodes: ${steps}}`;
  assert.match((await warningsOf({ text }, { nodeTypes: [lookup] })).join(), /no step has number 9/);
  const subChain = alone(lookup("step_1", { toolName: "find" }));
  const outer = new gk.Chain().agentHandoff(1, "Hand over", { subChain, inheritTools: false }).toGraph();
  assert.match((await runGraph(outer, { tools: { find: () => "found" } })).error.message, /inherit_tools is false/);
});
