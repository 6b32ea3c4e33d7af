import assert from "node:assert/strict";
import { loadGraph, runGraph } from "../../../../mod.ts";
import { runAuthored, trail } from "../../../../testdata/authored.ts";
import { calls, promptOf } from "../../../../testdata/mock_model.ts";
import { testFolder } from "../../../../testdata/test_folder.ts";

function runKind(node, replies, { state = "", ...options } = {}) {
  const text = `state: {text: {default: The input}, hidden: {default: Unseen}, ${state}}\nnodes: {n: ${node}}`;
  return runAuthored(text, { replies, ...options });
}

const JUDGE = "{kind: judge, input: text, rubric: Has a source, instructions: Be harsh}";

Deno.test("each preset writes its own fields, and shows the model its input alone", async () => {
  const cases = [
    ["{kind: reason, input: text}", { rationale: "r", answer: 42 }, { answer: "42", rationale: "r" }],
    ["{kind: reason, input: text}", "Just words", { answer: "Just words", rationale: "" }],
    ["{kind: summarize}", 'Here:\n```json\n{"summary": "s"}\n```', { summary: "s" }],
    ["{kind: plan, input: text}", '["a", "b"]', { tasks: ["a", "b"] }],
    ["{kind: classify, labels: [Needs Work, ok]}", { verdict: "needs work.", confidence: 7 }, {
      verdict: "Needs Work",
      confidence: 1,
    }],
    ["{kind: classify, labels: [404, true]}", { verdict: true, confidence: "0.5" }, {
      verdict: "true",
      confidence: 0.5,
    }],
    [JUDGE, { verdict: " PASS", score: -1, rationale: "r", route: "x" }, { verdict: "pass", score: 0, rationale: "r" }],
    ["{kind: extract, fields: {age: int, tags: list, ok: bool}}", { age: "7", tags: [1] }, {
      age: 7,
      tags: ["1"],
      ok: null,
    }],
    [
      `{kind: dspy, signature: "q -> n: int, mood: Literal['up', 'a, b']", module: cot, signature_map: {text: q, count: n}}`,
      { reasoning: "r", n: 3, mood: "A, B" },
      { reasoning: "r", count: 3, mood: "a, b" },
    ],
  ];
  for (const [node, reply, written] of cases) {
    const { steps, requests } = await runKind(node, [reply]);
    assert.deepEqual(steps[0].deltas, [written], node);
    assert.equal(requests[0].messages.at(-1).content, "The input");
    assert.doesNotMatch(promptOf(requests[0]), /Unseen/);
  }
});

Deno.test("instructions never displace a rubric", async () => {
  const { requests } = await runKind(JUDGE, [{ verdict: "pass" }]);
  assert.match(promptOf(requests[0]), /Be harsh[^]*Has a source/);
});

Deno.test("a reply that is not one of the node's own values is asked for again, and then fails the run", async () => {
  const cases = [
    [JUDGE, { verdict: "maybe" }, /verdict must be one of pass, fail, but is maybe/],
    [JUDGE, "This does not pass", /verdict must be one of/],
    [JUDGE, { verdict: "pass", score: "high" }, /score must be of type number/],
    ["{kind: classify, labels: [safe, risky]}", { verdict: "unsafe" }, /one of safe, risky/],
    ["{kind: plan, input: text}", { tasks: "just do it" }, /of type list/],
    ["{kind: reason, input: text}", '{"answer": "cut', /not a JSON object/],
    ["{kind: extract, fields: {age: int}}", { age: 7.5 }, /of type integer/],
  ];
  for (const [node, reply, message] of cases) {
    const { status, error, requests } = await runKind(node, [reply, reply, reply]);
    assert.deepEqual([status, requests.length], ["failed", 3], node);
    assert.match(error.message, message);
  }
  assert.equal((await runKind(JUDGE, ["Hmm", { verdict: "fail" }])).state.verdict, "fail");
});

Deno.test("a value takes the type that its field declares, and an absent one is null", async () => {
  const reply = { verdict: "pass", score: 0.5 };
  assert.equal((await runKind(JUDGE, [reply], { state: "score: str" })).state.score, "0.5");
  assert.equal((await runKind(JUDGE, [reply], { state: "score: float" })).state.score, 0.5);
  const extracted = await runKind("{kind: extract, fields: {age: int}}", [{ age: null }], { state: "age: int" });
  assert.equal(extracted.state.age, null);
});

Deno.test("an empty input is shown as such, and a stub needs no model", async () => {
  const { requests } = await runKind(JUDGE, ["fail"], { inputs: { text: "" } });
  assert.equal(requests[0].messages.at(-1).content, "(empty)");
  assert.equal((await runKind("{kind: dspy, signature: a -> b, stub: yes}", [])).state.answer, "stub-answer");
});

Deno.test("react traces its calls, and must answer after max_iters", async () => {
  const tools = { "std.find": ({ q }) => ({ found: q }) };
  const replies = [calls(["std_find", { q: "a" }]), "Done"];
  const { state, requests } = await runKind("{kind: react, input: text, tools: [std.find@1], max_iters: 1}", replies, {
    tools,
  });
  assert.equal(state.answer, "Done");
  assert.deepEqual(state.tool_trace, [{ tool: "std.find", args: { q: "a" }, observation: '{"found":"a"}' }]);
  assert.equal(requests[1].tool_choice, "none");
});

Deno.test("tool joins fields and fixed values, and its failure fails the run", async () => {
  const node = "{kind: tool, tool: t, inputs: {q: text}, static: {n: 2}}";
  assert.deepEqual((await runKind(node, [], { tools: { t: (args) => args } })).state.tool_result, {
    n: 2,
    q: "The input",
  });
  const broken = await runKind(node, [], { tools: { t: () => Promise.reject(new Error("Down")) } });
  assert.deepEqual([broken.status, broken.error.message], ["failed", "Down"]);
});

Deno.test("code runs in the sandbox, and passes only if it exits cleanly", async () => {
  const good = await runKind("{kind: code, input: text}", ["Sure:\n```js\nconsole.log(6 * 7)\n```"]);
  assert.deepEqual([good.state.code, good.state.run_result.stdout, good.state.verdict], [
    "console.log(6 * 7)",
    "42\n",
    "pass",
  ]);
  const slow = await runKind("{kind: code, input: text, timeout_s: 0.3}", [{ code: "while (true);" }]);
  assert.deepEqual([slow.status, slow.state.run_result.timed_out, slow.state.verdict], ["done", true, "fail"]);
});

Deno.test("rag searches beside its file, and calls no model when nothing matches", async () => {
  using folder = testFolder({
    "docs/bees.md": "Bees dance to give directions.",
    "docs/owls.md": "Owls hunt at night.",
    "graph.yaml": "state: {query: str}\nnodes: {n: {kind: rag, stores: [{path: docs}]}}",
  });
  const graph = await loadGraph(folder.path("graph.yaml"));
  const found = await runAuthored(graph, { inputs: { query: "bees" }, replies: [{ answer: "They dance" }] });
  assert.deepEqual([found.state.answer, found.state.citations], ["They dance", ["bees.md"]]);
  assert.match(promptOf(found.requests[0]), /\[bees.md\] Bees dance/);
  const none = await runGraph(graph, { inputs: { query: "volcano" } });
  assert.deepEqual([none.status, none.state.answer, trail(none)], ["done", "", "n"]);
});
