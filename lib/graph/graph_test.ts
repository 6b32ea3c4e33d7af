import assert from "node:assert/strict";
import { defineNodeType, END, Graph, graphToConfig, parseGraph, promptNode, stringifyGraph } from "../../mod.ts";
import { assertRefused } from "../../testdata/refusals.ts";

const step = () => ({});
const options = { modules: { "./a.ts": { step } } };
const abc = () => new Graph().addNode("a", step).addNode("b", step).addNode("c", step);

Deno.test("state, routers, fan-out, joins, filters, loops and entries are saved as documented", async () => {
  const graph = new Graph("all", {
    state: { n: "integer", seen: { type: "list", update: "append" }, best: { default: 0, update: step } },
  })
    .addNode("a", step).addNode("b", step).addNode("c", step)
    .setEntry("a", "b")
    .addEdge("a", ["b", "c"], { filter: step, group: "fork" })
    .addRouter("b", step, ["c", END])
    .loopUntil("c", { kind: "confidence", minConfidence: 0.7 }, { exitTo: END, maxIterations: 5 })
    .setJoin("b", { groupMerges: { fork: step } });
  const { written_by: _, nodes, ...config } = await graphToConfig(graph, options);
  assert.deepEqual(nodes.a, { type: "function", run: "./a.ts:step" });
  assert.deepEqual(config, {
    version: 2,
    name: "all",
    mode: "static",
    state: {
      n: { type: "integer" },
      seen: { type: "list", update: "append" },
      best: { default: 0, update: { ref: "./a.ts:step" } },
    },
    entry: ["a", "b"],
    edges: [
      { from: "a", to: ["b", "c"], group: "fork", filter: "./a.ts:step" },
      { from: "b", to: ["c", END], router: "./a.ts:step" },
      { from: "c", to: END, label: "exit_loop", priority: 10, condition: { kind: "confidence", min_confidence: 0.7 } },
      { from: "c", to: "c", label: "loop" },
    ],
    loops: { c: { max_iterations: 5, exit_to: END } },
    joins: { b: { mode: "all", group_merges: { fork: "./a.ts:step" } } },
  });
});

Deno.test("the builder refuses what could never be right", async () => {
  await assertRefused(() => abc().addNode("a", step), "duplicate", "nodes.a", /already has/);
  await assertRefused(() => abc().addNode(END, step), "invalid_value", "nodes.__end__", /another name/);
  await assertRefused(() => abc().addEdge("a", []), "invalid_value", "edges.0.to", /at least one/);
  await assertRefused(
    () => abc().when("a", "b", { kind: "eror" }),
    "invalid_value",
    "edges.0.condition.kind",
    /did you mean error/,
  );
  await assertRefused(
    () => new Graph("g", { state: { n: { type: "integer", default: 0.5 } } }),
    "invalid_value",
    "state.n.default",
    /integer/,
  );
});

Deno.test("saving refuses wiring that cannot work", async () => {
  const refused = (graph, ...why) => assertRefused(stringifyGraph(graph, options), ...why);
  await refused(abc().setEntry("ghost"), "missing_target", "entry", /ghost/);
  await refused(abc().addEdge(END, "a"), "missing_target", "edges.0.from", /leave the end/);
  await refused(abc().addEdge("a", "b").addEdge("b", "b").setJoin("b"), "invalid_value", "joins.b", /wait for itself/);
  await refused(abc().setJoin("b", { mode: "any", merge: step }), "invalid_value", "joins.b", /mode all/);
  await refused(
    abc().setJoin("b", { groupMerges: { x: step } }),
    "missing_target",
    "joins.b.group_merges.x",
    /No edge/,
  );
});

Deno.test("updateNode() and removeNode() change a graph in place", () => {
  const graph = abc().addNode(promptNode("p", { temperature: 1, maxTokens: 5 })).addEdge("a", ["b", "c"]).addEdge(
    "b",
    "p",
  ).setEntry("b");
  graph.updateNode("p", { temperature: undefined, instructions: "New" }).removeNode("b");
  assert.deepEqual(
    graph,
    new Graph().addNode("a", step).addNode("c", step).addNode(promptNode("p", { instructions: "New", maxTokens: 5 }))
      .addEdge("a", "c"),
  );
});

Deno.test("an edge that an earlier one would always hide is refused, and leaves the graph as it was", async () => {
  const graph = abc().addEdge("a", "b");
  await assertRefused(() => graph.addEdge("a", "c"), "shadowed", "edges.1", /a -> c is never taken.*To run both/);
  await assertRefused(() => graph.when("a", "c", step), "shadowed", "edges.1", /Put this one before it/);
  await assertRefused(() => graph.addRouter("a", step, ["c"]), "shadowed", "edges.1", /never taken/);
  assert.equal(graph.edges.length, 1);

  graph.addEdge("a", "c", { parallel: true }).addEdge("a", "c", { priority: 0 }).when("a", "c", { kind: "error" });
  graph.removeEdges(() => true).when("a", "b", step).addEdge("a", "c");
  assert.equal(graph.edges.length, 2);
});

Deno.test("a file with a hidden edge loads with a warning, and gains no other", async () => {
  const warnings = [];
  const text = "version: 2\nnodes: {a: {}, b: {}}\nedges:\n- {from: a, to: b}\n- {from: a, to: a}";
  const graph = await parseGraph(text, { onWarning: (warning) => warnings.push(warning) });
  assert.deepEqual([graph.edges.length, warnings.map(({ code, line }) => [code, line])], [2, [["shadowed", 5]]]);
  await assertRefused(() => graph.addEdge("a", END), "shadowed", "edges.2", /because a -> b comes first/);
});

Deno.test("replaceNode() keeps the node's place and wiring", async () => {
  const graph = abc().addEdge("a", "b").setEntry("b").replaceNode(promptNode("b"));
  assert.deepEqual([...graph.nodes.values()].map(({ type }) => type.type), ["function", "prompt", "function"]);
  assert.deepEqual([graph.edges.length, graph.entries], [1, ["b"]]);
  await assertRefused(() => graph.replaceNode(promptNode("d")), "missing_target", "nodes", /No node is named d/);
});

Deno.test("a loop's budget lifts a lower default, ours or Promptise's, and no other", () => {
  const loop = { maxIterations: 20 };
  const limitedNode = defineNodeType({ type: "limited", defaults: { maxIterations: 10 } });
  const graphs = [
    new Graph().addNode(limitedNode("a")).loopUntil("a", step, { ...loop, exitTo: END }),
    new Graph().setLoop("a", loop).addNode(limitedNode("a")),
    new Graph().addNode(promptNode("a", { maxIterations: 3 })).setLoop("a", loop),
    new Graph().addNode(limitedNode("a")).setLoop("a", { maxIterations: 5 }),
    abc().setLoop("a", loop),
    new Graph().addNode(promptNode("a")).setLoop("a", loop),
    new Graph().addNode(promptNode("a")).setLoop("a", { maxIterations: 10 }),
    new Graph().addNode(promptNode("a", { flags: ["retryable"] })).setLoop("a", loop),
  ];
  const budgets = graphs.map((graph) => graph.node("a").settings.maxIterations);
  assert.deepEqual(budgets, [null, null, 3, 10, null, null, undefined, undefined]);
});
