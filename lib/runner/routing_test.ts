import assert from "node:assert/strict";
import * as gk from "../../mod.ts";
import { calls, json, mockModel } from "../../testdata/mock_model.ts";
import { assertRefused } from "../../testdata/refusals.ts";
import { custom, fail, logging, pathOf } from "../../testdata/runs.ts";
import { scriptedModel } from "../../testdata/scripted_model.ts";

const { END, Graph, promptNode, runGraph, transformNode } = gk;

function startingAt(node, others = "a b c d") {
  return logging(others).addNode(node).setEntry(node.name);
}

Deno.test("routing goes by own choice, output, edges, transition keys and default_next, in that order", async () => {
  async function second(outcome, edge) {
    const settings = { transitions: { left: "b", found: "d" }, defaultNext: "e" };
    const graph = startingAt(custom("start", () => outcome, settings, { routesByOutput: true }), "a b c d e");
    if (edge) graph.addEdge("start", "c");
    return (await runGraph(graph)).steps[1]?.node;
  }
  assert.equal(await second({ next: "a", output: { route: "left", found: true } }, true), "a");
  assert.equal(await second({ output: { route: "left", found: true } }, true), "b");
  assert.equal(await second({ output: { goto: "d" } }, true), "d");
  assert.equal(await second({ output: { goto: "a" } }, true), "c");
  assert.equal(await second({ output: { _next: END } }, true), "c");
  assert.equal(await second({ output: { route: "constructor", found: true } }, true), "c");
  assert.equal(await second({ output: { found: "something" } }), "d");
  assert.equal(await second({ output: { found: "no" } }), "e");
  assert.equal(await second({ next: [] }, true), undefined);
});

Deno.test("a function node's output never picks its route", async () => {
  assert.equal(pathOf(await runGraph(logging({ start: () => ({ route: "a" }), a: undefined }))), "start");
});

Deno.test("edges go by priority, then by order, and parallel ones are taken beside the first match", async () => {
  const graph = logging("start a b c d").addEdge("start", "a").addEdge("start", "b", { priority: 1 })
    .addEdge("start", "c", { priority: 1 }).addEdge("start", "d", { parallel: true });
  assert.equal(pathOf(await runGraph(graph)), "start b d");
});

Deno.test("built-in conditions compare as files mean them", async () => {
  const cases = [
    [{ kind: "output", key: "x" }, { x: 1 }, true],
    [{ kind: "output", key: "x" }, { x: "Yes" }, true],
    [{ kind: "output", key: "x" }, { x: "no" }, false],
    [{ kind: "output", key: "x", value: false }, { x: "off" }, true],
    [{ kind: "output", key: "x", value: false }, { x: "maybe" }, false],
    [{ kind: "output", key: "x", value: null }, {}, true],
    [{ kind: "output", key: "x", value: 1 }, { x: "1" }, false],
    [{ kind: "output", key: "x", value: { a: [1], b: 2 } }, { x: { b: 2, a: [true] } }, true],
    [{ kind: "output", key: "length", value: 4 }, "text", false],
    [{ kind: "confidence", minConfidence: 0.7 }, { confidence: "0.7" }, true],
    [{ kind: "confidence", minConfidence: 0.7 }, { confidence: "high" }, false],
    [{ kind: "guard_failed" }, {}, false],
    [{ kind: "no_tool_call" }, {}, true],
    [(result) => Promise.resolve(result.output === 1), 2, false],
  ];
  for (const [condition, output, holds] of cases) {
    const result = await runGraph(startingAt(custom("start", () => ({ output }))).when("start", "a", condition));
    assert.equal(pathOf(result), holds ? "start a" : "start", json([condition, output]));
  }
});

Deno.test("tool_called holds when an earlier round of the turn called a tool", async () => {
  await using mock = await mockModel([calls(["now"]), "Noon"]);
  const graph = startingAt(promptNode("ask", { tools: { now: () => "12:00" } }))
    .when("ask", "a", { kind: "no_tool_call" }).when("ask", "b", { kind: "tool_called" });
  assert.equal(pathOf(await runGraph(graph, { model: mock.model, inputs: { question: "Time?" } })), "ask ask b");
});

Deno.test("a condition, router or filter that throws or strays fails the run", async () => {
  const wirings = [
    [(graph) => graph.when("start", "a", () => fail()), /condition of the edge to a failed: Broken/],
    [(graph) => graph.addRouter("start", () => "b", ["a"]), /gave b, which is not one of its targets/],
    [(graph) => graph.addRouter("start", () => null, ["a"]), /gave nothing/],
    [(graph) => graph.addEdge("start", "a", { filter: () => {} }), /filter .* must return an object/],
  ];
  for (const [wire, message] of wirings) {
    const { status, error, state } = await runGraph(wire(logging("start a b")));
    assert.deepEqual([status, error.code, error.node, state.log], ["failed", "routing", "start", []]);
    assert.match(error.message, message);
  }
  const { error } = await runGraph(startingAt(custom("start", () => ({ next: "aa" }))));
  assert.match(error.message, /did you mean a\?/);
});

Deno.test("a failure goes on only where something takes it into account", async () => {
  const broken = () => logging({ start: () => fail(), a: undefined, b: undefined });
  const cases = [
    [broken().addEdge("start", "a"), "failed", "start"],
    [broken().updateNode("start", { defaultNext: "a" }), "failed", "start"],
    [broken().when("start", "a", () => true), "failed", "start"],
    [broken().when("start", "a", ({ output }) => output.score > 1), "failed", "start"],
    [broken().when("start", END, { kind: "error" }), "failed", "start"],
    [broken().addEdge("start", "a").when("start", "b", { kind: "error" }), "done", "start b"],
    [broken().when("start", "a", ({ error }) => !error).addEdge("start", "b"), "done", "start b"],
    [broken().addRouter("start", (_, { error }) => error ? "b" : "a", ["a", "b"]), "done", "start b"],
    [broken().when("start", "b", { kind: "error" }).updateNode("start", { flags: ["critical"] }), "failed", "start"],
  ];
  for (const [graph, status, path] of cases) {
    const result = await runGraph(graph);
    assert.deepEqual([result.status, pathOf(result), result.steps[0].error], [status, path, "Broken"]);
    if (status === "failed") assert.deepEqual(result.error, { code: "node", node: "start", message: "Broken" });
  }
});

Deno.test("a budget of N allows N steps, then exit_to, transitions.error, __error__ or failure", async () => {
  const looping = (settings) => logging("work a b").updateNode("work", settings).addEdge("work", "work");
  const exits = { maxIterations: 3, transitions: { error: "b" } };
  assert.equal(
    pathOf(await runGraph(looping(exits).setLoop("work", { maxIterations: 2, exitTo: "a" }))),
    "work work a",
  );
  assert.equal(pathOf(await runGraph(looping(exits))), "work work work b");
  assert.equal(pathOf(await runGraph(looping({ maxIterations: 1 }).addNode("__error__", () => {}))), "work __error__");
  const { error, steps } = await runGraph(looping({ maxIterations: 2 }));
  assert.deepEqual([error.code, error.node, steps.length], ["budget", "work", 2]);
  const circular = looping({}).setLoop("work", { maxIterations: 1, exitTo: "work" });
  assert.equal((await runGraph(circular)).error.code, "budget");
});

Deno.test("a budget that ends the run in mid-turn is a failure", async () => {
  const graph = startingAt(custom("work", () => ({ again: true }))).setLoop("work", { maxIterations: 2, exitTo: END });
  assert.match((await runGraph(graph)).error.message, /tool results are unanswered/);
});

Deno.test("the step limit fails a loop, and by default never an acyclic graph", async () => {
  const endless = logging("a").addEdge("a", "a");
  const limited = await runGraph(endless, { maxSteps: 5 });
  assert.deepEqual([limited.status, limited.error.code, limited.steps.length], ["failed", "step_limit", 5]);
  assert.equal((await runGraph(endless)).steps.length, 1001);
  assert.equal((await runGraph(logging("a").addEdge("a", ["a", "a"]))).error.code, "step_limit");
  const jumping = startingAt(custom("jump", () => ({ next: "jump" }), { maxIterations: null }));
  assert.equal((await runGraph(jumping)).error.code, "step_limit");
  assert.equal((await runGraph(logging("a b").addEdge("a", "b"), { maxSteps: 2 })).status, "done");
  const wide = await runGraph(logging("a b").addRouter("a", () => Array(3000).fill("b"), ["b"]));
  assert.deepEqual([wide.status, wide.steps.length], ["done", 3001]);
});

Deno.test("autonomous mode lets the model order unwired nodes, and follows any wiring", async () => {
  await using mock = await mockModel([json({ next_node: "last", reason: "" })]);
  const pool = (mode) =>
    new Graph("pool", { mode }).addNode("first", () => ({ a: 1 })).addNode("last", () => ({ b: 2 }), {
      isTerminal: true,
    })
      .setEntry("first");
  const result = await runGraph(pool("autonomous"), { model: mock.model, inputs: { question: "Go" } });
  assert.equal(pathOf({ steps: result.steps[0].nested }), "first last");
  assert.equal(result.state.b, 2);
  assert.equal(pathOf(await runGraph(pool("static"))), "first");
  assert.equal(pathOf(await runGraph(pool("autonomous").updateNode("first", { defaultNext: "last" }))), "first last");
});

Deno.test("runGraph refuses what cannot start, before any step", async () => {
  await assertRefused(runGraph(new Graph().addNode("a", () => {})), "missing_key", "entry", /no entry/);
  await assertRefused(runGraph(logging("a").addEdge("a", "b")), "missing_target", "edges.0.to", /b/);
  await assertRefused(runGraph(logging("a"), { maxConcurrency: 0 }), "invalid_value", "maxConcurrency", /from 1/);
  await assertRefused(runGraph(logging("a"), { inputs: "hello" }), "invalid_value", "inputs", /object/);
  await assertRefused(runGraph(logging("a"), { inputs: { log: 3 } }), "invalid_value", "inputs", /log is of type list/);
});

Deno.test("an output that would change the graph fails the run", async () => {
  const acting = (_graph_action) => runGraph(startingAt(transformNode("t", { transform: () => ({ _graph_action }) })));
  const { error, steps } = await acting({ type: "skip_to", target: "b" });
  assert.deepEqual([error.code, steps.length], ["routing", 1]);
  assert.match(error.message, /_graph_action/);
  assert.equal((await acting(null)).status, "done");
});

Deno.test("a reply that names no transition follows the node's edges, or is asked for again", async () => {
  await using mock = await mockModel(["Nothing about a route", json({ route: "d" }), json({ route: "right" })]);
  const graph = () => startingAt(promptNode("p", { transitions: { left: "a", right: "b" } }));
  assert.equal(pathOf(await runGraph(graph().addEdge("p", "c"), { model: mock.model })), "p c");
  assert.equal(pathOf(await runGraph(graph(), { model: mock.model })), "p b");
});

/** Every way for data to name a route. Each gives a node whose output says `name`, and the model's reply. */
const NAMING = {
  transform: (output, settings) => [transformNode("start", { transform: () => output, ...settings })],
  custom: (output, settings) => [custom("start", () => ({ output }), settings, { routesByOutput: true })],
  prompt: (output, settings) => [promptNode("start", { outputSchema: { type: "object" }, ...settings }), output],
  reflect: (output, settings) => [gk.reflectNode("start", settings), output],
  retry: (output, settings) => [gk.retryNode("start", { wrappedNode: NAMING.transform(output)[0], ...settings })],
  parallel: (
    output,
    settings,
  ) => [gk.parallelNode("start", { mergeStrategy: "custom", mergeFn: () => output, ...settings })],
};

Deno.test("an output picks only among its node's transitions and plain edges, after any router or condition", async () => {
  const plain = (graph) => graph.addEdge("start", "a").addEdge("start", "b", { priority: -1 });
  const cases = [
    ["go", plain, "c"],
    ["c", plain, "c"],
    ["b", plain, "b"],
    ["d", plain, "a"],
    [END, plain, "a"],
    ["start", plain, "a"],
    ["a", (graph) => graph.addEdge("start", ["a", "b"]), "a b"],
    ["a", (graph) => graph.when("start", "a", () => false).addEdge("start", "b"), "b"],
    ["go", (graph) => plain(graph.when("start", "d", () => true)), "d"],
    ["b", (graph) => plain(graph.when("start", "d", { kind: "no_tool_call" })), "d"],
    ["b", (graph) => plain(graph).addEdge("start", "d", { condition: () => true, priority: 0 }), "d"],
    ["go", (graph) => graph.addRouter("start", () => "a", ["a", "b"]), "a"],
    ["b", (graph) => graph.addRouter("start", () => "a", ["a", "b"]), "a"],
  ];
  for (const [type, naming] of Object.entries(NAMING)) {
    for (const key of ["_next", "route", "next_step", "goto"]) {
      for (const [name, wire, path] of cases) {
        const [node, reply] = naming({ [key]: name }, { transitions: { go: "c" } });
        const result = await runGraph(wire(startingAt(node)), { model: scriptedModel(json(reply)) });
        assert.equal(pathOf(result), `start ${path}`, `${type} with ${key}: ${name}`);
      }
    }
  }
});

Deno.test("no type lets a model's choice overrule a condition", async () => {
  const choices = [
    [gk.routerNode("start", { routes: { go: "a", stop: END } }), "go"],
    [gk.planNode("start", { transitions: { replan: "a" } }), json({ quality_score: 1 })],
    [gk.critiqueNode("start", { transitions: { revise: "a" } }), json({ severity: 1 })],
    [promptNode("start", { transitions: { go: "a", stop: END } }), json({ go: true })],
    [gk.retryNode("start", { wrappedNode: gk.routerNode("inner", { routes: { go: "a" } }) }), "go"],
  ];
  for (const [node, reply] of choices) {
    for (const holds of [true, false]) {
      const graph = startingAt(node).when("start", "b", () => holds).addEdge("start", "c");
      assert.equal(pathOf(await runGraph(graph, { model: scriptedModel(reply) })), holds ? "start b" : "start a");
    }
  }
});

Deno.test("an edge that an output picks keeps its filter", async () => {
  const graph = logging({ a: undefined, b: ({ hidden }) => ({ log: [hidden ?? "nothing"] }) })
    .addNode(transformNode("start", { transform: () => ({ route: "b" }) })).setEntry("start")
    .addEdge("start", "a").addEdge("start", "b", { priority: -1, filter: () => ({}) });
  assert.deepEqual((await runGraph(graph, { inputs: { hidden: "seen" } })).state.log, ["nothing"]);
});

Deno.test("logging a failure does not handle it", async () => {
  const logs = [
    JSON.stringify,
    structuredClone,
    Deno.inspect,
    Object.entries,
    (result) => ({ ...result }),
    ({ node, error }) => `${node}: ${error ?? "fine"}`,
  ];
  for (const log of logs) {
    const wirings = [
      (graph) => graph.when("start", "a", (result) => (log(result), true)),
      (graph) => graph.when("start", "b", (result) => Promise.resolve(void log(result))).addEdge("start", "a"),
      (graph) => graph.addRouter("start", (_, result) => (log(result), { to: "a", filter: (it) => it }), ["a"]),
    ];
    const broken = () => logging({ start: () => fail(), a: undefined, b: undefined });
    for (const wire of wirings) {
      const result = await runGraph(wire(broken()));
      assert.deepEqual([result.status, pathOf(result)], ["failed", "start"], `${log}`);
    }
    const handling = broken().addRouter("start", (_, it) => (log(it), it.error ? "b" : it.output.next), ["a", "b"]);
    assert.equal(pathOf(await runGraph(handling)), "start b");
  }
});

Deno.test("only a graph that says it is autonomous lets a model order its nodes", async () => {
  const model = scriptedModel(() => assert.fail("The model was asked"));
  const nodes = "entry: a, nodes: {a: {}, b: {tools: [pay]}}";
  const built = new Graph().addNode(gk.stdPassNode("a")).addNode(gk.stdPassNode("b")).setEntry("a");
  assert.equal(built.mode, "static");
  const warnings = [];
  const load = (text) =>
    gk.parseGraph(text, {
      tools: { pay() {} },
      modules: { m: { fail } },
      onWarning: ({ message }) => warnings.push(message),
    });
  const unwired = [
    [built, "nodes"],
    [await load(`{${nodes}}`), "nodes"],
    [await load(`{version: 2, ${nodes}}`), "nodes"],
    [await load(`{entry: s, nodes: {s: {type: subgraph, subgraph: {${nodes}}}}}`), "nodes.s.subgraph.nodes"],
  ];
  for (const [graph, path] of unwired) await assertRefused(runGraph(graph, { model }), "unrouted", path, /No edge/);
  assert.deepEqual(warnings.map((message) => /No edge connects/.test(message)), [true, true, true]);

  // Promptise and 0.1.0 leave out the mode of a pool, which is honoured if it holds no code.
  const pool = async (b) => (await load(`{nodes: {a: {}, b: ${b}}}`)).mode;
  assert.equal(await pool("{type: human}"), "autonomous");
  const code = [
    "{inject_tools: true}",
    "{type: code_action}",
    "{type: function, run: 'm:fail'}",
    "{postprocessor: 'm:fail'}",
    "{type: std.react, tools: [pay]}",
    "{type: subgraph, subgraph: {entry: c, nodes: {c: {type: transform, transform: 'm:fail'}}}}",
  ];
  for (const node of code) assert.equal(await pool(node), "static", node);

  // Promptise would take these for pools if the file did not say.
  assert.equal((await gk.graphToConfig(built)).mode, "static");
  assert.equal((await gk.graphToConfig(built.updateNode("a", { defaultNext: "b" }))).mode, "static");
  assert.equal((await gk.graphToConfig(await load(`{mode: autonomous, ${nodes}}`))).mode, "autonomous");
});
