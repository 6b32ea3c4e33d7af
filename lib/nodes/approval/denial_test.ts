import assert from "node:assert/strict";
import * as fc from "fast-check";
import * as gk from "../../../mod.ts";
import { custom, logging, pathOf, stored } from "../../../testdata/runs.ts";
import { graphOf } from "../../../testdata/same_after_loading.ts";
import { scriptedModel } from "../../../testdata/scripted_model.ts";

const { defineNodeType, END, humanNode, runGraph, setting } = gk;

const signOff = defineNodeType({ type: "sign_off", extends: humanNode });
const ownNode = defineNodeType({
  type: "own_node",
  settings: { inner: setting.node() },
  run: async ({ settings, runNode }) => ({ delta: (await runNode(settings.inner)).delta }),
});
const ownGraph = defineNodeType({
  type: "own_graph",
  settings: { inner: setting.graph() },
  run: async ({ settings, runGraph }) => (await runGraph(settings.inner).catch(() => {}), {}),
});

let verdict = true;
const passes = () => verdict;
const io = { nodeTypes: [signOff, ownNode, ownGraph], modules: { "./code.ts": { passes } } };
const model = scriptedModel("Done");
const mark = (name) => gk.stdTemplateNode(name, { template: "yes", out: name });

/** Everything that can say no. */
const REFUSERS = {
  "human": (name) => humanNode(name),
  "extends human": (name) => signOff(name, { onApprove: null }),
  "std.interrupt": (name) => gk.stdInterruptNode(name, { prompt: "Go?" }),
  "requires_human": (name) => gk.stdPassNode(name, { flags: ["requires_human"] }),
  "guard": (name) => gk.guardNode(name, { guards: [passes] }),
  "prompt with guards": (name) => gk.promptNode(name, { guards: [passes] }),
};

/** Every way to hold a node. */
const HOLDERS = {
  "parallel": (name, node) => gk.parallelNode(name, { nodes: [gk.stdPassNode("other"), node] }),
  "fan_out": (name, node) => gk.fanOutNode(name, { branches: [{ node }] }),
  "loop": (name, node) => gk.loopNode(name, { bodyNode: node, maxLoopIterations: 2 }),
  "retry": (name, node) => gk.retryNode(name, { wrappedNode: gk.parallelNode("held", { nodes: [node] }) }),
  "autonomous": (name, node) => gk.autonomousNode(name, { nodePool: [node], entryNode: node.name }),
  "subgraph": (name, node) => gk.subgraphNode(name, { subgraph: graphOf(node) }),
  "std.subgraph": (name, node) => gk.stdSubgraphNode(name, { subgraph: graphOf(node) }),
  "a branch of a subgraph": (name, node) => {
    const subgraph = graphOf(node, mark("one"), mark("two")).addEdge("one", "two").setEntry(node.name, "one");
    return gk.stdSubgraphNode(name, { subgraph });
  },
  "a type's node": (name, inner) => ownNode(name, { inner }),
  "a type's graph": (name, node) => ownGraph(name, { inner: graphOf(node) }),
};

/** Runs the graph with a handler, and its loaded copy by pauses. Gives whether each reached these nodes. */
async function reached(graph, isYes, ...names) {
  verdict = isYes;
  const answer = isYes ? "yes" : "no";
  const copy = await gk.parseGraph(await gk.stringifyGraph(graph, io), io);
  let paused = await runGraph(copy, { model });
  while (paused.status === "paused") paused = await gk.resumeGraph(copy, await stored(paused), { model, answer });
  const [direct, resumed] = [await runGraph(graph, { model, onQuestion: () => answer }), paused]
    .map(({ state }) => names.filter((name) => state[name] === "yes"));
  assert.deepEqual(resumed, direct);
  return direct;
}

async function assertNoGetsOut(refuser, holders) {
  const gate = holders.reduce((node, holder, depth) => HOLDERS[holder](`h${depth}`, node), REFUSERS[refuser]("ask"));
  const about = [refuser, ...holders].join(" in ");
  const plain = graphOf(gate, mark("act")).addEdge(gate.name, "act");
  assert.deepEqual([await reached(plain, false, "act"), await reached(plain, true, "act")], [[], ["act"]], about);
  const routed = graphOf(gate, mark("act"), mark("mend")).when(gate.name, "mend", { kind: "denied" })
    .addEdge(gate.name, "act");
  assert.deepEqual(await reached(routed, false, "act", "mend"), ["mend"], about);
}

Deno.test("a no that nothing inside routes is the no of the node around it", async () => {
  for (const refuser in REFUSERS) for (const holder in HOLDERS) await assertNoGetsOut(refuser, [holder]);
});

Deno.test("a no gets out at any depth", async () => {
  const anyOf = (table) => fc.constantFrom(...Object.keys(table));
  const holders = fc.array(anyOf(HOLDERS), { minLength: 2, maxLength: 4 });
  await fc.assert(fc.asyncProperty(anyOf(REFUSERS), holders, assertNoGetsOut), { seed: 14, numRuns: 60 });
});

Deno.test("a no that is routed inside stays there", async () => {
  const inner = graphOf(humanNode("ask", { onDeny: "mend" }), mark("mend"));
  const deals = (outcome) => async ({ runNode }) => (await runNode(humanNode("ask")), outcome);
  const gates = [
    gk.subgraphNode("gate", { subgraph: inner }),
    gk.stdSubgraphNode("gate", { subgraph: inner }),
    gk.retryNode("gate", { wrappedNode: humanNode("ask", { onDeny: "act" }) }),
    custom("gate", deals({ denial: null })),
    custom("gate", deals({ next: "act" })),
  ];
  for (const gate of gates) {
    const { state } = await runGraph(graphOf(gate, mark("act")).addEdge("gate", "act"), { onQuestion: () => "no" });
    assert.equal(state.act, "yes");
  }
});

Deno.test("a check that is still failing when its retries end is a no", async () => {
  const subgraph = graphOf(mark("draft"), gk.guardNode("check", { guards: [() => false], onFail: "draft" }))
    .addEdge("draft", "check").setLoop("draft", { maxIterations: 2, exitTo: END });
  const graph = graphOf(gk.subgraphNode("gate", { subgraph }), mark("act")).addEdge("gate", "act");
  assert.equal(pathOf(await runGraph(graph)), "gate");
});

Deno.test("a no goes on only by a route that can tell it from a yes", async () => {
  const write = gk.functionNode("write", () => ({ draft: "text" }));
  const subgraph = new gk.Graph("inner", { state: { draft: "string" } }).addNode(write).addNode(humanNode("ask"))
    .addEdge("write", "ask").setEntry("write");
  const gates = [
    humanNode("gate", { onApprove: null }),
    gk.parallelNode("gate", { nodes: [humanNode("ask")] }),
    gk.subgraphNode("gate", { subgraph }),
  ];
  const routes = [
    [(graph) => graph.updateNode("gate", { defaultNext: "act" }), "gate"],
    [(graph) => graph.addEdge("gate", "other").addEdge("gate", "act", { parallel: true }), "gate"],
    [(graph) => graph.when("gate", "other", () => false).addEdge("gate", "act"), "gate"],
    [(graph) => graph.when("gate", "other", { kind: "guard_failed" }).addEdge("gate", "act"), "gate"],
    [(graph) => graph.when("gate", "act", { kind: "state", fields: { draft: "text" } }), "gate"],
    [(graph) => graph.when("gate", "act", (...seen) => JSON.stringify(seen)), "gate"],
    [(graph) => graph.addRouter("gate", ({ draft }) => draft ? "act" : "other", ["act", "other"]), "gate"],
    [(graph) => graph.when("gate", "act", ({ denial }) => !denial).addEdge("gate", "other"), "gate other"],
    [(graph) => graph.when("gate", "act", ({ output }) => output.approved).addEdge("gate", "other"), "gate other"],
    [(graph) => graph.when("gate", "act", () => true).when("gate", "other", { kind: "denied" }), "gate other"],
  ];
  for (const gate of gates) {
    for (const [wire, path] of routes) {
      const graph = wire(logging("act other", { state: { draft: "string" } }).addNode(gate).setEntry("gate"));
      assert.equal(pathOf(await runGraph(graph, { onQuestion: () => "no" })), path, `${gate.type.type}: ${wire}`);
    }
  }
});

Deno.test("a loop goes on after a no only if its condition looks at it", async () => {
  const conditions = [[null, 1], [({ count }) => count > 5, 1], [({ ask_output }) => ask_output?.approved, 2]];
  for (const [condition, asked] of conditions) {
    const answers = ["no", "yes"];
    const graph = graphOf(gk.loopNode("gate", { bodyNode: humanNode("ask"), condition }), mark("act"));
    const { state } = await runGraph(graph.addEdge("gate", "act"), { onQuestion: () => answers.shift() });
    assert.deepEqual([2 - answers.length, state.act], [asked, asked === 2 ? "yes" : undefined]);
  }
});

Deno.test("a planner cannot work around a no", async () => {
  verdict = false;
  for (const refuser of Object.values(REFUSERS)) {
    const graph = new gk.Graph("pool", { mode: "autonomous" }).addNode(refuser("ask")).addNode(mark("act"));
    const planner = scriptedModel('{"next_node": "act"}');
    const { state } = await runGraph(graph.setEntry("ask"), { model: planner, onQuestion: () => "no" });
    assert.equal(state.act, undefined);
  }
});

Deno.test("a no inside a chain's step fails it, and nothing that depends on it runs", async () => {
  const pay = Object.assign(() => assert.fail("It paid"), { needsApproval: true });
  const paying = new gk.Chain("pay").tool(1, "Pay", { toolName: "pay" }).toGraph();
  for (const subChain of [graphOf(humanNode("ask")), paying]) {
    const chain = new gk.Chain("outer").agentHandoff(1, "Hand over", { subChain, propagateFailure: false })
      .tool(2, "Act", { toolName: "act", dependencies: [1] });
    const { error, steps } = await runGraph(chain.toGraph(), { tools: { pay, act() {} }, onQuestion: () => "no" });
    assert.deepEqual([error?.code, steps.length], ["denied", 1]);
  }
});

Deno.test("cacheable never reuses an answer that was given inside it", async () => {
  const gate = gk.subgraphNode("gate", { subgraph: graphOf(humanNode("ask")), flags: ["cacheable"] });
  const answers = ["yes", "no"];
  const result = await runGraph(graphOf(gate).addEdge("gate", "gate"), { onQuestion: () => answers.shift() });
  assert.equal(pathOf(result), "gate gate");
});

Deno.test("a wrapped gate whose yes ends the branch does not leave its wrapper's routes to a no", async () => {
  verdict = false;
  const passingOn = (name, inner) => custom(name, ({ runNode }) => runNode(inner));
  for (const wrap of [(name, wrappedNode) => gk.retryNode(name, { wrappedNode }), passingOn]) {
    for (const refuser of Object.values(REFUSERS)) {
      const graph = () => graphOf(wrap("gate", refuser("ask")), mark("act"));
      for (const wired of [graph().addEdge("gate", "act"), graph().updateNode("gate", { defaultNext: "act" })]) {
        assert.equal(pathOf(await runGraph(wired, { model, onQuestion: () => "no" })), "gate");
      }
    }
    const check = gk.guardNode("check", { targetKey: "log", guards: [(log) => log.length > 1] });
    const retrying = logging("draft").addNode(wrap("gate", check)).addEdge("draft", "gate").addEdge("gate", "draft");
    assert.equal(pathOf(await runGraph(retrying)), "draft gate draft gate");
  }
});

Deno.test("skip_on_error does not carry a branch past a no", async () => {
  const graph = logging("a b c").addEdge("a", "b").addEdge("b", "c")
    .updateNode("a", { flags: ["requires_human"] }).updateNode("b", { flags: ["skip_on_error"] });
  assert.equal((await runGraph(graph, { onQuestion: () => "no" })).error.code, "denied");
});

Deno.test("a yes inside a retry goes on by the retry's edge, and a no does not", async () => {
  const graph = new gk.Graph().addNode(gk.retryNode("gate", { wrappedNode: gk.humanNode("ask") }))
    .addNode("pay", () => ({ paid: true })).addEdge("gate", "pay").setEntry("gate");
  const paid = async (answer) => (await gk.runGraph(graph, { onQuestion: () => answer })).state.paid;
  assert.deepEqual([await paid("yes"), await paid("no")], [true, undefined]);
});
