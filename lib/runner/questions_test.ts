import assert from "node:assert/strict";
import * as fc from "fast-check";
import * as gk from "../../mod.ts";
import { assertRefused } from "../../testdata/refusals.ts";
import { fail, logging, pathOf, stored, wait } from "../../testdata/runs.ts";
import { graphOf } from "../../testdata/same_after_loading.ts";
import { callingModel, scriptedModel } from "../../testdata/scripted_model.ts";

const { humanNode, resumeGraph, runGraph } = gk;
const idsOf = ({ questions }) => questions.map(({ id }) => id);

Deno.test("a question's id never changes, and is never given to another", async () => {
  const paid = [];
  const state = { item: "string" };
  const subgraph = new gk.Graph("one", { state })
    .addNode(humanNode("first", { promptTemplate: "Book {item}?", onApprove: "second" }))
    .addNode(humanNode("second", { promptTemplate: "Pay {item}?", onApprove: "pay", onDeny: "first" }))
    .addNode("pay", ({ item }) => void paid.push(`Pay ${item}?`)).setEntry("first");
  const graph = logging("split", { state }).addNode(gk.subgraphNode("review", { subgraph }))
    .addRouter("split", () => [..."ABCD"].map((item) => ({ to: "review", filter: () => ({ item }) })), ["review"]);
  const moves = fc.array(fc.tuple(fc.nat(), fc.constantFrom("yes", "yes", "no", undefined)), { maxLength: 12 });
  const property = fc.asyncProperty(moves, async (moves) => {
    paid.length = 0;
    const [seen, approved] = [new Set(), []];
    let result = await runGraph(graph);
    for (const [place, answer] of moves) {
      if (result.status === "done") break;
      for (const id of idsOf(result)) seen.add(id);
      const { id, prompt } = result.questions[place % result.questions.length];
      const waiting = result.questions.filter((it) => it.id !== id || !answer);
      if (answer === "yes" && prompt.startsWith("Pay")) approved.push(prompt);
      result = await resumeGraph(graph, await stored(result), { answers: { [id]: answer } });
      assert.deepEqual(result.questions.filter(({ id }) => seen.has(id)), waiting);
    }
    assert.deepEqual(paid, approved);
  });
  await fc.assert(property, { seed: 14, numRuns: 25 });
});

Deno.test("an answer that is sent twice does not answer the next question", async () => {
  const looping = graphOf(humanNode("ask", { onApprove: "ask" }));
  const failing = graphOf(gk.functionNode("ask", () => fail(), { flags: ["requires_human"] }));
  for (const graph of [looping, failing]) {
    let result = await resumeGraph(graph, await runGraph(graph), { answers: { ask: "yes" } });
    if (result.status === "failed") result = await resumeGraph(graph, await stored(result));
    assert.deepEqual(idsOf(result), ["ask#2"]);
    const again = resumeGraph(graph, await stored(result), { answers: { ask: "yes" } });
    await assertRefused(again, "unknown_key", "answers.ask", /no longer open/);
  }
});

Deno.test("a paused question keeps its deadline, and a later answer takes the timeout's route", async () => {
  const timeout = 0.3;
  const human = humanNode("ask", { timeout, onApprove: "act", onTimeout: "late" });
  const graphs = [
    [logging("act late").addNode(human).setEntry("ask"), "ask late"],
    [logging("act late").addNode(gk.retryNode("r", { wrappedNode: human })).setEntry("r"), "r late"],
    [graphOf(gk.stdInterruptNode("ask", { prompt: "Go?", timeout }), "act").addEdge("ask", "act"), "ask"],
    [
      new gk.Chain("c").humanInput(1, "Ask", { timeout }).tool(2, "Act", { toolName: "t", dependencies: [1] })
        .toGraph(),
    ],
  ];
  await Promise.all(graphs.map(async ([graph, path]) => {
    const options = { tools: { t() {} } };
    const before = Date.now();
    const paused = await stored(await runGraph(graph, options));
    const [{ deadline }] = paused.questions;
    assert.ok(deadline >= before + 300 && deadline <= Date.now() + 300);
    await wait(deadline - Date.now() + 20);
    for (const given of [{ answer: "yes" }, { onQuestion: () => "yes" }, {}]) {
      const late = await resumeGraph(graph, paused, { ...options, ...given });
      assert.deepEqual([path && pathOf(late), late.questions], [path, []]);
      assert.ok(path?.endsWith("late") || /No answer came/.test(late.error.message));
      if (given.answer) assert.match(JSON.stringify(await stored(late)), /"lateAnswer":"yes"/);
    }
  }));
});

Deno.test("resuming does not move a deadline, and an approval has none unless its author sets one", async () => {
  const graph = graphOf(humanNode("ask", { timeout: 600 }), humanNode("other")).setEntry("ask", "other");
  const paused = await runGraph(graph);
  assert.equal(paused.questions[1].deadline, undefined);
  await wait(5);
  const still = await resumeGraph(graph, await stored(paused), { answers: { other: "yes" } });
  assert.deepEqual(still.questions, paused.questions.slice(0, 1));
  assert.equal((await resumeGraph(graph, still, { answer: "yes" })).state.ask_output.approved, true);
  const both = resumeGraph(graph, still, { answer: "yes", timedOut: true });
  await assertRefused(both, "invalid_value", "timedOut", /not both/);
});

Deno.test("once a tool's question is asked its answer decides, whatever needsApproval says later", async () => {
  let count = 0;
  const graphs = [
    graphOf(gk.promptNode("a", { tools: ["pay"] })),
    graphOf(gk.stdReactNode("a", { tools: ["pay"] })),
    graphOf(gk.stdToolNode("a", { tool: "pay" })),
    graphOf(gk.toolNode("a", { tools: ["pay"], toolSelector: () => ({ name: "pay", args: { key: count++ } }) })),
    graphOf(gk.loopNode("a", { bodyNode: gk.stdToolNode("b", { tool: "pay" }), maxLoopIterations: 1 })),
    new gk.Chain("c").tool(1, "Pay", { toolName: "pay" }).toGraph(),
  ];
  for (const graph of graphs) {
    for (const later of [false, () => false, () => fail()]) {
      const run = (needsApproval) => ({
        model: callingModel(["pay"]),
        tools: { pay: { needsApproval, execute: () => assert.fail("It paid") } },
      });
      const isUnpaid = (result) => !JSON.stringify(result).includes("It paid");
      const paused = await stored(await runGraph(graph, { ...run(() => true), inputs: { question: "Go" } }));
      assert.equal((await resumeGraph(graph, paused, run(later))).status, "paused");
      const denied = await resumeGraph(graph, paused, { ...run(later), answer: "no" });
      assert.ok(isUnpaid(denied));
      if (denied.status === "failed") assert.ok(isUnpaid(await resumeGraph(graph, denied, run(later))));
    }
  }
});

Deno.test("a call that was made without a question is not asked about on resuming, or in a replay", async () => {
  const model = scriptedModel((prompt) => prompt.filter(({ role }) => role === "tool").length < 2 ? [["pay"]] : "Done");
  let paid = 0;
  const options = { model, tools: { pay: { needsApproval: () => paid > 0, execute: () => ++paid } } };
  const graph = graphOf(gk.stdReactNode("a", { tools: ["pay"] }));
  const paused = await runGraph(graph, { ...options, inputs: { question: "Go" } });
  const replay = await resumeGraph(graph, await stored(paused), { ...options, answer: "yes" });
  assert.deepEqual([replay.status, paid, replay.steps[0].questions.length], ["done", 2, 1]);
  assert.equal((await runGraph(graph, { ...options, replay })).status, "done");
});

Deno.test("a node that does not ask its question again fails, so that the answer is not lost", async () => {
  let asks = true;
  const graph = logging({ a: async (_, { ask }) => void (asks && await ask({ prompt: "Go?" })), b: undefined });
  const paused = await runGraph(graph.addEdge("a", "b"));
  asks = false;
  assert.match((await resumeGraph(graph, paused, { answer: "no" })).error.message, /did not ask its question again/);
});

Deno.test("every part of an answer reaches the state", async () => {
  const nodes = [[humanNode("a"), (state) => state.a_output.answer], [gk.stdInterruptNode("a", { prompt: "Go?" })]];
  for (const [node, read = (state) => state.response] of nodes) {
    for (const approved of [true, false]) {
      const answer = { approved, answer: "Fine", reason: "Checked" };
      const { state, steps } = await runGraph(graphOf(node), { onQuestion: () => answer });
      assert.deepEqual([read(state), !steps[0].denial], [answer, approved]);
    }
  }
});

Deno.test("an edit to a paused run's state is refused, and never ignored", async () => {
  const state = { amount: "integer", due: { default: new Date(0) } };
  const graph = logging("a", { state }).addNode(humanNode("ask")).addEdge("a", "ask");
  const paused = await runGraph(graph, { inputs: { amount: 900 } });
  for (const edit of [{ amount: 90 }, { log: [] }, { messages: [{ role: "user", content: "Hi" }] }, { extra: 1 }]) {
    const resuming = resumeGraph(graph, { ...paused, state: { ...paused.state, ...edit } }, { answer: "yes" });
    await assertRefused(resuming, "invalid_value", `state.${Object.keys(edit)}`, /was edited/);
  }
  assert.equal((await resumeGraph(graph, JSON.parse(JSON.stringify(paused)), { answer: "yes" })).status, "done");
});

Deno.test("resuming shares the finished steps' records, and copies none", async () => {
  const graph = logging({ a: () => ({ doc: { text: "Long" } }) }).addNode(humanNode("ask")).addEdge("a", "ask");
  const paused = await runGraph(graph);
  const done = await resumeGraph(graph, paused, { answer: "yes" });
  assert.equal(done.steps[0].output, paused.steps[0].output);
  assert.equal(paused.unfinished[0].questions[0].answer, undefined);
});
