import assert from "node:assert/strict";
import { z } from "zod";
import * as graphkeep from "../../../mod.ts";
import { bundledSource } from "../../../serializers/bundled_source.ts";
import { assertRefused } from "../../../testdata/refusals.ts";
import { fail, logging, pathOf, stored } from "../../../testdata/runs.ts";
import { testFolder } from "../../../testdata/test_folder.ts";
import { sqliteStore } from "../../store/mod.ts";

const { END, functionNode, Graph, humanNode, parallelNode, parseGraph, resumeGraph, runGraph } = graphkeep;
const { stringifyGraph, subgraphNode } = graphkeep;

/** A function of exactly this text. */
const code = (text) => (0, eval)(`(${text})`);

function gated(condition) {
  return logging("ship").addNode(humanNode("ask", { onApprove: "ship" })).when("ship", END, condition).setEntry("ask");
}

async function resumeOn(before, after) {
  return await resumeGraph(after, await stored(await runGraph(before)), { answer: "yes" });
}

Deno.test("a paused run is refused on another function of the same name", async () => {
  const pairs = [
    ["(r, s) => s.total < 100", "(r, s) => s.total < 1000"],
    ["function fits(s) { return s.a && (s.b || s.c) }", "function fits(s) { return (s.a && s.b) || s.c }"],
    ["(s) => s.url === 'http://a b'", "(s) => s.url === 'http://a  b'"],
    [
      "(r, s) => /^https?:\\/\\//.test(s.url) && s.total < 10",
      "(r, s) => /^https?:\\/\\//.test(s.url) && s.total < 99",
    ],
    ["(r, s) => /a b/.test(s.x)", "(r, s) => /a  b/.test(s.x)"],
    ["(r, s) => /[/*]/.test(s.x) && 1 /* */", "(r, s) => /[/*]/.test(s.x) && 0 /* */"],
    ["(r, s) => `${`//`}` + 1", "(r, s) => `${`//`}` + 2"],
    ["(r, s) => { if (s.a) return; String(1) }", "(r, s) => { if (s.a) return String(1) }"],
    ["(r, s) => { if (s.a); return 1 }", "(r, s) => { if (s.a) return 1 }"],
    ["(r, s) => { for (;s.a;) break }", "(r, s) => { for (s.a;;) break }"],
    ["(r, s) => { let a, b; a++ + b }", "(r, s) => { let a, b; a + ++b }"],
    ["(r, s) => [1,,].length", "(r, s) => [1,].length"],
    ["class Rule { most = 10 }", "class Rule { most = 99 }"],
  ];
  for (const [before, after] of pairs) {
    const resuming = resumeOn(gated(code(before)), gated(code(after)));
    await assertRefused(resuming, "invalid_value", "edges.0.condition.ref", /ship -> __end__\) has changed/);
  }
  const routed = (router) => gated(() => false).addRouter("ship", router, ["ask", END]);
  await assertRefused(resumeOn(routed(() => END), routed(() => "ask")), "invalid_value", "edges.1.router", /changed/);
});

Deno.test("comments and formatting in a function are no change", async () => {
  const before = code("s=>{return ['a',s].length>1}");
  const after = code(`(s) => {\n  // It's new\n  return [\n "a", /* and */ s,\n ].length > 1;\n}`);
  assert.equal((await resumeOn(gated(before), gated(after))).status, "done");
});

Deno.test("a paused run resumes on a copy whose functions bundling rewrote", async () => {
  let check = () => true;
  const replace = () => (check = () => false);
  const key = "computed";
  function reassigned() {
    return typeof reassigned;
  }
  const first = reassigned;
  // deno-lint-ignore no-func-assign
  reassigned = 1;
  const conditions = [
    () => check() || replace(),
    () => import.meta.main !== 1,
    { [key]() {} }[key],
    first,
    (function () {
      return () => arguments.length === 0;
    })(),
  ];
  for (const condition of conditions) {
    const io = { serializer: bundledSource() };
    const copy = await parseGraph(await stringifyGraph(gated(condition), io), io);
    assert.equal((await resumeOn(gated(condition), copy)).status, "done");
    assert.equal((await resumeOn(copy, gated(condition))).status, "done");
  }
});

Deno.test("a failed run resumes with a function mended, and on no other change", async () => {
  const failed = await stored(await runGraph(logging({ work: () => fail() })));
  const mended = logging({ work: () => ({ log: ["mended"] }) });
  assert.deepEqual((await resumeGraph(mended, failed)).state.log, ["mended"]);
  await assertRefused(resumeGraph(mended.addEdge("work", END), failed), "invalid_value", "edges.0", /was added/);
});

Deno.test("a bound function is compared by its target's code and its plain arguments", async () => {
  const bound = (text, ...args) => gated(code(`function fits(most) { return ${text} }`).bind({}, ...args));
  assert.equal((await resumeOn(bound("most < 0", 1, []), bound("most < 0", 1, [2]))).status, "done");
  for (const other of [bound("most < -1", 1), bound("most < 0", 2)]) {
    await assertRefused(resumeOn(bound("most < 0", 1), other), "invalid_value", "edges.0.condition.ref", /changed/);
  }
});

const yes = { answer: "yes" };
const upgrade = { ...yes, upgrade: true };

/** Each way to keep a paused run, as a function that resumes it on another graph. */
async function* keptRuns(graph, options = {}) {
  const saved = await stored(await runGraph(graph, options));
  yield (graph, more) => resumeGraph(graph, saved, { ...options, inputs: undefined, ...more });
  using folder = testFolder();
  const store = await sqliteStore(folder.path("runs.db"));
  try {
    await runGraph(graph, { ...options, store, id: "run" });
    yield (graph, more) => resumeGraph(graph, "run", { ...options, inputs: undefined, store, ...more });
  } finally {
    await store.close();
  }
}

Deno.test("descriptions, labels, metadata and the order of edges are no change, at any depth", async () => {
  const build = (word, isSwapped) => {
    const about = word ? { description: word, metadata: { [word]: [word] } } : {};
    const state = {
      n: word ? { type: "integer", description: word } : "integer",
      s: { schema: z.string().describe(word), default: "" },
    };
    const inner = new Graph("inner", { ...about, state }).addNode("a", () => {}, about).addNode("b", () => {})
      .addNode(functionNode("act", () => {}, { ...about, flags: ["requires_human"] })).setEntry("a");
    const edges = [["a", "b", { label: word }], ["b", "act"]];
    for (const edge of isSwapped ? edges.reverse() : edges) inner.addEdge(...edge);
    const nodes = [subgraphNode("sub", { subgraph: inner, ...about })];
    return new Graph("outer", about).addNode(parallelNode("both", { nodes, ...about })).setEntry("both");
  };
  for (const [before, after] of [["", "new"], ["old", "new"], ["old", ""]]) {
    for await (const resume of keptRuns(build(before))) {
      const { status, upgrades, steps } = await resume(build(after, true), yes);
      assert.deepEqual([status, upgrades], ["done", undefined]);
      assert.equal(steps[0].nested[0].runs[0].steps[0].next[0].edge, 1);
    }
  }
});

Deno.test("a node, a field or data that is only named like a label is compared", async () => {
  const builds = [
    (n) => gated(() => false).addNode(humanNode("metadata", { promptTemplate: `${n}` })),
    (n) => logging("a", { state: { description: { default: n } } }).addNode(humanNode("ask")).setEntry("ask"),
    (n) => logging("a", { state: { x: { default: { description: n } } } }).addNode(humanNode("ask")).setEntry("ask"),
  ];
  for (const build of builds) await assert.rejects(resumeOn(build(1), build(2)), /has changed.*upgrade: true/);
});

Deno.test("changed code is refused while a question is open, though another branch has failed", async () => {
  const build = (pay) =>
    logging({ other: () => fail(), pay }).addNode(humanNode("ask", { onApprove: "pay" })).setEntry("ask", "other");
  for await (const resume of keptRuns(build(() => ({ paid: 10 })))) {
    await assertRefused(resume(build(() => ({ paid: 99 })), yes), "invalid_value", "nodes.pay.run", /changed/);
    assert.equal((await resume(build(() => ({ paid: 99 })), upgrade)).state.paid, 99);
  }
});

const asking = (promptTemplate, state) =>
  logging("a b c", { state }).addNode(humanNode("ask", { promptTemplate, onApprove: "b" })).addEdge("a", "ask");

Deno.test("an upgrade is recorded, and asks again only what is worded anew", async () => {
  for await (const resume of keptRuns(asking("Pay?"))) {
    const result = await resume(asking("Pay?", { n: { default: 3 } }).addEdge("b", "c"), upgrade);
    assert.deepEqual([pathOf(result), result.state.n], ["a ask b c", 3]);
    const [{ after, changes }] = (await stored(result)).upgrades;
    assert.deepEqual([after, changes], [1, ["edges[1] was added", "state.n was added"]]);
  }
  const paused = await resumeGraph(asking("Pay twice?"), await runGraph(asking("Pay?")), upgrade);
  assert.deepEqual(paused.questions.map(({ id, prompt }) => [id, prompt]), [["ask#2", "Pay twice?"]]);
  const done = await resumeGraph(asking("Pay twice?"), await stored(paused), yes);
  assert.deepEqual([done.status, done.upgrades.length], ["done", 1]);
});

Deno.test("an upgrade that the run so far does not fit is refused, and loses nothing", async () => {
  const ask = humanNode("ask", { promptTemplate: "Pay?", onApprove: "b" });
  const state = { n: { default: 1 } };
  const misfits = [
    [logging("b", { state }).addNode(ask).setEntry("ask"), /nodes.a.* has run, and is gone/],
    [logging("a b c", { state }).addNode(ask).addEdge("a", "c").addEdge("c", "ask"), /a route that is gone/],
    [asking("Pay?", state).setEntry("c", "a"), /does not fit/],
    [asking("Pay?", { n: { default: 2 } }), /would give n another value/],
    [asking("Pay?", { ...state, log: "integer" }), /does not fit/],
  ];
  const within = (subgraph) => logging("x").addNode(subgraphNode("sub", { subgraph })).setEntry("sub");
  for (const wrap of [(graph) => graph, within]) {
    for await (const resume of keptRuns(wrap(asking("Pay?", state)))) {
      for (const [graph, reason] of misfits) await assert.rejects(resume(wrap(graph), upgrade), reason);
      assert.equal((await resume(wrap(asking("Pay?", state)), yes)).status, "done");
    }
  }
});

Deno.test("a subgraph that an upgrade gives another field does not start again", async () => {
  let paid = 0;
  const build = (state) => {
    const subgraph = logging({ pay: () => void paid++ }, { state }).addNode(humanNode("ask")).addEdge("pay", "ask");
    return logging("x", { state }).addNode(subgraphNode("sub", { subgraph })).setEntry("sub");
  };
  const { status } = await resumeGraph(build({ n: "integer" }), await runGraph(build({})), upgrade);
  assert.deepEqual([status, paid], ["done", 1]);
});

Deno.test("a spent budget can be raised, also beside other branches and in a subgraph", async () => {
  const build = (maxIterations) =>
    logging("a b c d e").addNode("tick", ({ n = 0 }) => ({ n: n + 1 }), { maxIterations })
      .when("tick", "tick", (_, { n }) => n < 4)
      .addEdge("a", "b").addEdge("b", "c").addEdge("c", "d").addEdge("d", "e").setEntry("tick", "a");
  const within = (subgraph) => logging("x").addNode(subgraphNode("sub", { subgraph })).setEntry("sub");
  for (const wrap of [(graph) => graph, within]) {
    assert.match((await runGraph(wrap(build(2)))).error.message, /Raise max_iterations/);
    for await (const resume of keptRuns(wrap(build(2)))) {
      const { status, state } = await resume(wrap(build(4)), { upgrade: true });
      assert.deepEqual([status, state.log.join("")], ["done", "abcde"]);
    }
  }
});

Deno.test("a subgraph's own limit of steps is the one that its error says to raise", async () => {
  const build = (maxSteps) =>
    logging("x").addNode(subgraphNode("sub", { subgraph: logging("a b", { maxSteps }).addEdge("a", "b") })).setEntry(
      "sub",
    );
  const failed = await runGraph(build(1));
  assert.match(failed.error.message, /Raise the max_steps of this graph/);
  assert.deepEqual((await resumeGraph(build(2), failed, { upgrade: true })).state.log, ["a", "b"]);
});

Deno.test("an update function that replays differently is named, and can be mended", async () => {
  const build = (update) =>
    logging({ add: () => ({ items: "x" }) }, { state: { items: { default: [], update } } })
      .addNode(humanNode("ask")).addEdge("add", "ask");
  const [random, steady] = [(all) => [...all, crypto.randomUUID()], (all) => [...all, all.length]].map(build);
  const within = (subgraph) => logging("x").addNode(subgraphNode("sub", { subgraph })).setEntry("sub");
  for (const wrap of [(graph) => graph, within]) {
    for await (const resume of keptRuns(wrap(random))) {
      for (const options of [yes, upgrade]) {
        await assert.rejects(resume(wrap(random), options), /update function of items gives another value/);
      }
      assert.equal((await resume(wrap(steady), upgrade)).status, "done");
    }
  }
});

/** As PostgreSQL's jsonb gives it back. */
function jsonb(value) {
  if (typeof value !== "object" || value === null) return value;
  if (Array.isArray(value)) return value.map(jsonb);
  const keys = Object.keys(value).sort((a, b) => a.length - b.length || (a < b ? -1 : 1));
  return Object.fromEntries(keys.map((key) => [key, jsonb(value[key])]));
}

Deno.test("a result comes back from jsonb with its keys in order, so its answer counts", async () => {
  const order = { total: 5, id: "A", lines: [{ b: 1, a: 2 }, { a: 1, b: 2 }] };
  const graph = logging({ a: () => ({ order }) }).addNode(humanNode("ask", { promptTemplate: "Pay {order}?" }))
    .addEdge("a", "ask");
  const paused = await runGraph(graph);
  const text = await graphkeep.stringifyResult(paused);
  for (const data of [await graphkeep.resultToData(paused), JSON.parse(text)]) {
    const loaded = await graphkeep.resultFromData(jsonb(data));
    assert.equal(await graphkeep.stringifyResult(loaded), text);
    assert.equal((await resumeGraph(graph, loaded, yes)).status, "done");
  }
  const edited = await graphkeep.resultFromData(jsonb({ ...JSON.parse(text), key_order: "0.0 7 x" }));
  assert.deepEqual(edited, paused);
});

Deno.test("a run that release 0.1.0 paused is held to its code, and can be upgraded", async () => {
  const build = (most, description) => {
    function fits(n) {
      return n > 0;
    }
    const update = (a, b) => [...a, globalThis.RANDOM ? Math.random() : b];
    return new Graph("old", { description, state: { items: { default: [], update } } })
      .addNode("a", () => ({ items: 1 })).addNode(humanNode("ask", { promptTemplate: "Go?", onApprove: "pay" }))
      .addNode("pay", code(`function pay(s){ /^a\\/b/.test("x"); return {paid:${most}} }`))
      .addEdge("a", "ask").when("pay", "a", fits.bind(null, 0)).setEntry("a");
  };
  const text = await Deno.readTextFile(new URL("../../../testdata/results/v1_code.json", import.meta.url));
  const paused = await graphkeep.resultFromData(jsonb(JSON.parse(text)));
  assert.equal((await resumeGraph(build(10, "Reworded"), paused, yes)).state.paid, 10);
  await assertRefused(resumeGraph(build(11), paused, yes), "invalid_value", "nodes.pay.run", /changed/);
  assert.equal((await resumeGraph(build(11), paused, upgrade)).state.paid, 11);
});
