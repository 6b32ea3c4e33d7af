import assert from "node:assert/strict";
import { z } from "zod";
import * as graphkeep from "../../mod.ts";
import { bundledSource } from "../../serializers/bundled_source.ts";
import { mockModel } from "../../testdata/mock_model.ts";
import { assertRefused, inFreshProcess } from "../../testdata/refusals.ts";
import { custom, fail, logging, pathOf, stored, wait } from "../../testdata/runs.ts";
import { testFolder } from "../../testdata/test_folder.ts";

const { functionNode, Graph, humanNode, parallelNode, promptNode, resumeGraph, runGraph, subgraphNode } = graphkeep;
const alone = (node) => new Graph(node.name).addNode(node).setEntry(node.name);
const call = (name, args = {}) => ({ id: crypto.randomUUID(), name, args });

Deno.test("a pause deep in a subgraph's parallel node resumes with no call or step repeated", async () => {
  await using mock = await mockModel(["Draft"]);
  const done = [];
  const note = (name) => () => void done.push(name);
  const review = functionNode("review", async (_, { callModel, callTool, ask }) => {
    const { text } = await callModel({ messages: [{ role: "user", content: "Write" }] });
    await callTool(note("tool"), call("tool"));
    return { answer: await ask({ prompt: text, payload: { at: new Date(0) } }) };
  });
  const inner = logging({ before: note("before") }).addEdge("before", "both")
    .addNode(parallelNode("both", { nodes: [review, functionNode("sibling", note("sibling"))] }));
  const graph = logging({ fork: note("fork"), beside: note("beside"), join: note("join") })
    .addNode(subgraphNode("sub", { subgraph: inner }))
    .addEdge("fork", ["sub", "beside"]).addEdge("sub", "join").addEdge("beside", "join").setJoin("join");

  const paused = await stored(await runGraph(graph, { model: mock.model }));
  assert.deepEqual([paused.status, pathOf(paused), paused.skipped], ["paused", "fork beside", []]);
  assert.deepEqual(paused.questions, [{
    id: "sub/both/review",
    node: "review",
    path: ["sub", "both", "review"],
    prompt: "Draft",
    payload: { at: new Date(0) },
  }]);
  const unanswered = await stored(await resumeGraph(graph, paused));
  assert.deepEqual(unanswered.questions, paused.questions);
  const result = await resumeGraph(graph, unanswered, { answer: { size: 2n } });
  assert.equal(pathOf(result), "fork beside sub join");
  assert.deepEqual(result.steps[2].runs[0].steps[1].nested[0].output, { answer: { size: 2n } });
  assert.deepEqual(done.toSorted(), ["before", "beside", "fork", "join", "sibling", "tool"]);
  assert.deepEqual([mock.requests.length, result.usage], [1, paused.usage]);
});

Deno.test("open questions are answered one at a time, by id, or as timed out", async () => {
  const asking = async (_, { ask, name }) => ({ log: [await ask({ prompt: name }) ?? "nothing"] });
  const graph = logging({ a: asking, b: asking }).setEntry("a", "b", "b");
  const paused = await runGraph(graph);
  assert.deepEqual(paused.questions.map(({ id }) => id), ["a", "b", "b#2"]);
  const partly = await resumeGraph(graph, paused, { answers: { "b#2": 3 }, answer: 1 });
  assert.deepEqual((await resumeGraph(graph, partly, { timedOut: true })).state.log, [1, "nothing", 3]);
  await assertRefused(
    resumeGraph(graph, paused, { answers: { c: 1 } }),
    "unknown_key",
    "answers.c",
    /No open question/,
  );
});

Deno.test("code that catches a pause can neither act nor finish", async () => {
  let acted = false;
  const graph = logging({
    async sly(_, { ask, callTool }) {
      await ask({ prompt: "May I?" }).catch(() => {});
      await callTool(() => acted = true, call("act")).catch(() => {});
      return { log: ["finished"] };
    },
  });
  const { status, state } = await runGraph(graph);
  assert.deepEqual([status, state.log, acted], ["paused", [], false]);
});

Deno.test("an answer does not count for a question that has changed", async () => {
  let amount = 10;
  const graph = logging({ pay: async (_, { ask }) => ({ ok: await ask({ prompt: `Pay ${amount}?` }) }) });
  const paused = await runGraph(graph);
  amount = 1000;
  assert.equal((await resumeGraph(graph, paused, { answer: "yes" })).questions[0].prompt, "Pay 1000?");
});

Deno.test("onQuestion answers without a pause, within the question's time", async () => {
  const graph = logging({ a: async (_, { ask }) => ({ log: [await ask({ prompt: "?", timeout: 0.01 }) ?? "late"] }) });
  assert.deepEqual((await runGraph(graph, { onQuestion: ({ node }) => node })).state.log, ["a"]);
  assert.deepEqual((await runGraph(graph, { onQuestion: () => new Promise(() => {}) })).state.log, ["late"]);
  assert.equal((await runGraph(graph, { onQuestion: () => fail() })).error.message, "Broken");
});

Deno.test("a failed run resumes at its failed step, also inside nested work", async () => {
  const done = [];
  let broken = true;
  const inner = logging({ good: () => void done.push("good"), shaky: () => broken ? fail() : void done.push("shaky") });
  const nodes = [
    subgraphNode("sub", { subgraph: inner.addEdge("good", "shaky") }),
    functionNode("fine", () => void done.push("fine")),
  ];
  const graph = logging("first last").addNode(parallelNode("both", { nodes })).addEdge("first", "both").addEdge(
    "both",
    "last",
  );
  const failed = await stored(await runGraph(graph));
  assert.match(failed.error.message, /failed at shaky: Broken/);
  await assertRefused(resumeGraph(graph, failed, { answer: "yes" }), "invalid_value", "answer", /No question is open/);
  broken = false;
  const result = await resumeGraph(graph, failed);
  assert.deepEqual([result.status, pathOf(result), done.toSorted()], ["done", "first both last", [
    "fine",
    "good",
    "shaky",
  ]]);
  await assertRefused(resumeGraph(graph, result), "invalid_value", "status", /nothing to resume/);
});

Deno.test("a spent step limit resumes under a higher one", async () => {
  const graph = logging("a b c").addEdge("a", "b").addEdge("b", "c");
  assert.equal(pathOf(await resumeGraph(graph, await runGraph(graph, { maxSteps: 1 }), { maxSteps: 3 })), "a b c");
});

Deno.test("a stop returns at once with what has finished, even from code that ignores it", async () => {
  const controller = new AbortController();
  const done = [];
  let toolSignal;
  const hang = (_, { abortSignal }) => {
    if (toolSignal) return done.push("second");
    toolSignal = abortSignal;
    controller.abort();
    return new Promise(() => {});
  };
  const work = custom("work", async ({ callTool }) => {
    await callTool(() => done.push("first"), call("first"));
    await callTool(hang, call("second"));
  });
  const graph = logging("a").addNode(subgraphNode("sub", { subgraph: alone(work) })).addEdge("a", "sub");
  const stopped = await runGraph(graph, { signal: controller.signal });
  assert.deepEqual([stopped.error.code, stopped.error.node, pathOf(stopped), toolSignal.aborted], [
    "aborted",
    "sub",
    "a",
    true,
  ]);
  const untouched = await resumeGraph(graph, await stored(stopped), { signal: controller.signal });
  assert.equal((await resumeGraph(graph, await stored(untouched))).status, "done");
  assert.deepEqual(done, ["first", "second"]);
});

Deno.test("a step that finishes as the run is stopped is kept", async () => {
  const controller = new AbortController();
  const graph = logging({ a: () => (controller.abort(), { log: ["a"] }), b: undefined }).when("a", "b", () => true);
  const stopped = await runGraph(graph, { signal: controller.signal });
  assert.deepEqual([pathOf(stopped), stopped.error.node], ["a", "b"]);
  assert.deepEqual((await resumeGraph(graph, stopped)).state.log, ["a", "b"]);
});

Deno.test("a timeout stops a model call, a hung router, a busy loop and a subgraph of its own", async () => {
  await using mock = await mockModel(() => wait(200).then(() => "Late"));
  const hang = () => new Promise(() => {});
  const graphs = [alone(promptNode("ask")), logging("a").addRouter("a", hang, ["a"]), logging("a").addEdge("a", "a")];
  for (const graph of graphs) {
    const options = { timeout: 0.02, maxSteps: Infinity, model: mock.model, inputs: { question: "?" } };
    assert.equal((await runGraph(graph, options)).error.code, "timeout");
  }
  const nested = alone(subgraphNode("sub", { subgraph: logging({ hang }, { timeout: 0.01 }) }));
  assert.match((await runGraph(nested)).error.message, /failed at hang: The run took more than its 0.01 s/);
  await wait(200);
});

Deno.test("resuming on changed settings is refused, naming each", async () => {
  const graph = (changes) => logging("a").addNode(humanNode("ask", changes)).addEdge("a", "ask");
  const paused = await stored(await runGraph(graph()));
  const resume = (graph) => resumeGraph(graph, paused, { answer: "yes" });
  await assertRefused(resume(graph({ onDeny: "a" })), "invalid_value", "nodes.ask.on_deny", /was added/);
  await assertRefused(
    resume(graph().updateNode("a", { run: function other() {} })),
    "invalid_value",
    "nodes.a.run",
    /changed/,
  );
  assert.equal((await resume(graph())).status, "done");
});

Deno.test("a graph's reloaded copy resumes the original's run, with either serializer", async () => {
  const rate = 1000;
  const double = (state) => ({ total: state.total * rate });
  const functions = { double, unnamed: [() => true][0] };
  const schemas = { Total: z.number() };
  const graph = new Graph("copy", { state: { total: { default: 1, schema: schemas.Total } } })
    .addNode(humanNode("ask", { onApprove: "double" })).addNode("double", double)
    .when("double", graphkeep.END, functions.unnamed).setEntry("ask");
  const paused = await runGraph(graph);
  for (
    const io of [{ modules: { s: schemas, f: functions } }, { modules: { s: schemas }, serializer: bundledSource() }]
  ) {
    const copy = await graphkeep.parseGraph(`# A comment\n${await graphkeep.stringifyGraph(graph, io)}`, io);
    assert.equal((await resumeGraph(copy, paused, { answer: "yes" })).state.total, 1000);
  }
});

Deno.test("another process resumes from two files, with read permission only", async () => {
  using folder = testFolder();
  const graph = alone(humanNode("first", { onApprove: "second" })).addNode(humanNode("second"));
  await graphkeep.saveGraph(graph, folder.path("graph.yaml"));
  await graphkeep.saveResult(await runGraph(graph), folder.path("run.json"));
  const printed = await inFreshProcess(
    `import { loadGraph, loadResult, resumeGraph } from "@graphkeep/graphkeep";
    const graph = await loadGraph(${JSON.stringify(folder.path("graph.yaml"))});
    const run = await loadResult(${JSON.stringify(folder.path("run.json"))});
    const { status, questions } = await resumeGraph(graph, run, { answer: "yes" });
    console.log(status, questions[0].id);`,
    [`--allow-read=${folder.path()}`],
  );
  assert.equal(printed, "paused second");
});
