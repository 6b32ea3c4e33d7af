import assert from "node:assert/strict";
import {
  critiqueNode,
  justifyNode,
  observeNode,
  planNode,
  promptNode,
  reflectNode,
  runGraph,
  synthesizeNode,
  thinkNode,
  validateNode,
} from "../../../../mod.ts";
import { calls, json, promptOf } from "../../../../testdata/mock_model.ts";
import { graphOf, runEverywhere } from "../../../../testdata/same_after_loading.ts";
import { scriptedModel } from "../../../../testdata/scripted_model.ts";

Deno.test("think and synthesize write prose, under their own instructions or the node's", async () => {
  const graph = graphOf(thinkNode("t", { defaultNext: "s" }), synthesizeNode("s", { instructions: "In verse" }));
  const inputs = { question: "Why?", plan: ["Look it up"] };
  const { state, requests } = await runEverywhere(graph, ['A gap {"a": 1}', "Because"], { inputs });
  assert.deepEqual([state.think_output, state.synthesis], ['A gap {"a": 1}', "Because"]);
  assert.match(promptOf(requests[0]), /still unknown.*Look it up/s);
  assert.match(promptOf(requests[1]), /^In verse/);
  assert.doesNotMatch(promptOf(requests[1]), /final answer/);
});

Deno.test("observe sees the tool results and collects entities and facts", async () => {
  const graph = graphOf(promptNode("a", { injectTools: true, defaultNext: "o" }), observeNode("o"));
  const script = [
    calls(["find"]),
    "Found",
    `Draft {"facts": ["no"]}, then ${json({ entities: ["Oslo"], facts: ["}"] })}`,
  ];
  const options = { tools: { find: () => "Oslo is cold" }, inputs: { extracted_facts: ["old"] } };
  const { state, requests } = await runEverywhere(graph, script, options);
  assert.match(requests[2].messages[1].content, /find\({}\) gave: Oslo is cold/);
  assert.deepEqual([state.extracted_entities, state.extracted_facts], [["Oslo"], ["old", "}"]]);
});

Deno.test("plan cuts its subgoals, and plans again while the plan is weak", async () => {
  const script = [json({ subgoals: ["x"], quality: "3" }), json({ subgoals: ["a", "b", "c"], quality_score: 4 })];
  const options = { maxSubgoals: 2, qualityThreshold: 4, defaultNext: "act" };
  const { state, path } = await runEverywhere(graphOf(planNode("p", options), "act"), script);
  assert.deepEqual([path, state.plan], [["p", "p", "act"], ["a", "b"]]);
  const replanning = graphOf(planNode("p", { ...options, transitions: { replan: "redo" } }), "act", "redo");
  assert.deepEqual((await runEverywhere(replanning, script)).path, ["p", "redo"]);
});

Deno.test("reflect records a mistake for later nodes, and follows its route", async () => {
  const graph = graphOf(reflectNode("r", { transitions: { continue: "r", answer: "s" } }), synthesizeNode("s"));
  const noted = { mistake: "Wrong year", correction: "Use 2020", confidence: 0.4 };
  const script = [json({ ...noted, route: "continue" }), json({ mistake: "", route: "answer" }), "Done"];
  const { state, path, requests } = await runEverywhere(graph, script);
  assert.deepEqual([path, state.reflections], [["r", "r", "s"], [noted]]);
  assert.match(requests[2].messages[0].content, /Use 2020/);
});

Deno.test("critique sends back what is above its threshold, and needs a severity", async () => {
  const node = critiqueNode("c", { severityThreshold: 0.6, transitions: { improve: "fix" }, defaultNext: "ship" });
  const graph = graphOf(node, "fix", "ship");
  assert.deepEqual((await runEverywhere(graph, [json({ severity: 0.7 })])).path, ["c", "fix"]);
  assert.deepEqual((await runEverywhere(graph, [json({ severity: 0.6 })])).path, ["c", "ship"]);
  assert.deepEqual((await runEverywhere(graph, () => "Awful")).status, "failed");
});

Deno.test("justify keeps the last five justifications", async () => {
  const given = { reasoning_chain: ["a"], conclusion: "b", confidence: 1 };
  const graph = graphOf(justifyNode("j")).addEdge("j", "j").setLoop("j", { maxIterations: 7, exitTo: "__end__" });
  const { state } = await runEverywhere(graph, () => json(given));
  assert.deepEqual([state.justifications, state.justification], [Array(5).fill(given), given]);
});

Deno.test("validate passes only a clear pass", async () => {
  const graph = graphOf(validateNode("v", { onPass: "ship", onFail: "fix" }), "ship", "fix");
  for (const [reply, next] of [[{ passes: true }, "ship"], [{ pass: "yes" }, "ship"], [{ passes: "false" }, "fix"]]) {
    assert.deepEqual((await runEverywhere(graph, [json(reply)])).path, ["v", next]);
  }
  for (const reply of ["Looks fine", '{"passes": true} No: {"passes": false, "part": {"passes": true},}']) {
    const { status, path } = await runEverywhere(graph, () => reply);
    assert.deepEqual([status, path], ["failed", ["v"]]);
  }
  const unwired = graphOf(validateNode("v", { onPass: "ship" }), "ship").addEdge("v", "ship");
  assert.deepEqual((await runEverywhere(unwired, [json({ passes: false })])).path, ["v"]);
  graph.updateNode("v", { outputSchema: { type: "object", required: ["passes", "issues"] } });
  assert.deepEqual((await runEverywhere(graph, () => json({ passes: true }))).path, ["v", "fix"]);
});

Deno.test("plan gives up after 10 weak plans in a row, unless it has a budget", async () => {
  for (const [settings, calls, message] of [[{}, 10, /10 plans in a row/], [{ maxIterations: 12 }, 12, /its budget/]]) {
    const model = scriptedModel('{"subgoals": ["a"], "quality_score": 1}');
    const { error } = await runGraph(graphOf(planNode("p", settings)), { model, inputs: { question: "Go" } });
    assert.equal(model.seen.length, calls);
    assert.match(error.message, message);
  }
  const model = scriptedModel(() => `{"subgoals": ["a"], "quality_score": ${model.seen.length % 4 ? 1 : 5}}`);
  const turns = graphOf(planNode("p", { defaultNext: "user" }), "user").addEdge("user", "p")
    .setLoop("user", { maxIterations: 6, exitTo: "__end__" });
  assert.equal((await runGraph(turns, { model, inputs: { question: "Go" } })).status, "done");
});
