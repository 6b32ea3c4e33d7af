import assert from "node:assert/strict";
import {
  autonomousNode,
  fanOutNode,
  Graph,
  guardNode,
  humanNode,
  loopNode,
  parallelNode,
  promptNode,
  resumeGraph,
  retryNode,
  routerNode,
  runGraph,
  subgraphNode,
  transformNode,
} from "../../../../mod.ts";
import { calls, httpError, json, mockModel, promptOf } from "../../../../testdata/mock_model.ts";
import { graphOf, runEverywhere } from "../../../../testdata/same_after_loading.ts";

const tools = { find: () => "found", broken: () => Promise.reject(new Error("Down")) };
const failing = transformNode("bad", { transform: () => Promise.reject(new Error("Boom")) });
const size = transformNode("size", { transform: (state) => state.question.length });

Deno.test("parallel merges outputs, and brings back only successful tool results", async () => {
  const node = parallelNode("p", { nodes: [promptNode("ask", { injectTools: true }), size] });
  const script = [calls(["find"], ["broken"]), "Answer"];
  const { state } = await runEverywhere(graphOf(node), script, { tools });
  assert.deepEqual(state.p_output, { ask: "Answer", size: 11 });
  assert.deepEqual([state.observations.map(({ result }) => result), state.transform_result], [["found"], undefined]);
  const merged = async (options) =>
    (await runEverywhere(graphOf(node.with(options)), ["A"], { tools })).steps[0].output;
  assert.equal(await merged({ mergeStrategy: "concatenate" }), "[ask]\nA\n\n[size]\n11");
  assert.equal(await merged({ mergeStrategy: "custom", mergeFn: ({ ask, size }) => ask + size }), "A11");
  const { error } = await runEverywhere(graphOf(parallelNode("p", { nodes: [size, failing] })));
  assert.match(error.message, /nested node bad failed.*Boom/);
});

Deno.test("parallel runs its nodes at once, and repeats none after a pause", async () => {
  const gate = Promise.withResolvers();
  let runs = 0;
  const nodes = [
    transformNode("wait", { transform: () => gate.promise.then(() => ++runs) }),
    humanNode("ask"),
    transformNode("open", { transform: () => gate.resolve() }),
  ];
  const graph = graphOf(parallelNode("p", { nodes }));
  const { state } = await resumeGraph(graph, await runGraph(graph, {}), { answer: "yes" });
  assert.deepEqual([runs, state.p_output.wait, state.p_output.ask.approved], [1, 1, true]);
});

Deno.test("fan_out gives each branch its overrides, and keeps every output and error", async () => {
  const branches = [{ node: size }, { node: size, overrides: { question: "?" } }, { node: failing }];
  const { status, state } = await runEverywhere(graphOf(fanOutNode("f", { branches })));
  assert.deepEqual([status, state.question], ["done", "What is it?"]);
  assert.deepEqual(state.f_output, { size: 11, size_2: 1, bad: { error: "Boom" } });
});

Deno.test("loop repeats until its condition holds or its passes are spent", async () => {
  const bodyNode = transformNode("up", {
    transform: (state) => (state.loop_result ?? 0) + 1,
    outputKey: "loop_result",
  });
  const output = async (options) =>
    (await runEverywhere(graphOf(loopNode("l", { bodyNode, ...options })))).steps[0].output;
  assert.equal(await output({ condition: (state) => state.loop_result === 2 }), 2);
  assert.equal(await output({ maxLoopIterations: 3 }), 3);
  assert.equal(await output({ condition: () => true }), null);
  assert.equal((await runEverywhere(graphOf(loopNode("l", { bodyNode: failing })))).status, "failed");
});

Deno.test("retry tries again, and takes its node's route", async () => {
  const wrappedNode = routerNode("r", { routes: { left: "left" } });
  const graph = graphOf(retryNode("t", { wrappedNode, maxRetries: 2, backoffFactor: 0, flags: ["retryable"] }), "left");
  const { path, state } = await runEverywhere(graph, ["Eh", "Eh", "left"]);
  assert.deepEqual([path, state._retry_attempt, state._retry_node], [["t", "left"], 2, "r"]);
  const spent = await runEverywhere(graph, () => "Eh");
  assert.deepEqual([spent.status, spent.requests.length], ["failed", 3]);
});

Deno.test("retry waits, and repeats no tool call", async () => {
  await using mock = await mockModel([calls(["count"]), httpError(400), "ok"]);
  let count = 0;
  const graph = graphOf(retryNode("t", { wrappedNode: promptNode("a", { injectTools: true }), backoffFactor: 0.1 }));
  const { steps } = await runGraph(graph, { model: mock.model, tools: { count: () => ++count } });
  assert.deepEqual([steps[0].output, count], ["ok", 1]);
  assert.ok(steps[0].durationMs >= 95);
});

Deno.test("a nested node that never stops calling tools fails", async () => {
  const bodyNode = promptNode("a", { injectTools: true, maxIterations: 2 });
  const { error } = await runEverywhere(graphOf(loopNode("l", { bodyNode })), () => calls(["find"]), { tools });
  assert.match(error.message, /after 2 rounds/);
});

Deno.test("subgraph shares the conversation and nothing else", async () => {
  const subgraph = graphOf(promptNode("inner", { outputKey: "private" }));
  for (const inheritState of [true, false]) {
    const { state, requests } = await runEverywhere(graphOf(subgraphNode("s", { subgraph, inheritState })), ["Inside"]);
    assert.equal(promptOf(requests[0]).includes("What is it?"), inheritState);
    assert.deepEqual(
      state.messages.map(({ content }) => content),
      inheritState ? ["What is it?", "Inside"] : ["Inside"],
    );
    assert.equal(state.private, undefined);
  }
});

const nodePool = [
  promptNode("look", { description: "Looks things up", injectTools: true }),
  size,
  promptNode("reply", { inputKeys: ["transform_result"] }),
];
const pick = (name) => json({ next_node: name, reason: "Needed" });

async function runPool(options, script) {
  const result = await runEverywhere(graphOf(autonomousNode("auto", { nodePool, ...options })), script, { tools });
  return { ...result, taken: result.steps[0].output?.steps.map(({ node }) => node) };
}

Deno.test("autonomous runs its entry, then the model's picks, until a terminal node succeeds", async () => {
  const options = { entryNode: "size", terminalNodes: ["reply"], allowRepeat: false, plannerInstructions: "Be quick" };
  const script = [pick("size"), pick("look"), calls(["find"]), "Seen", pick("reply"), "Final"];
  const { taken, state, requests } = await runPool(options, script);
  assert.deepEqual([taken, state.reply_output], [["size", "look", "reply"], "Final"]);
  assert.match(promptOf(requests[0]), /Be quick.*look: Looks things up.*size gave: 11/s);
  assert.match(promptOf(requests[1]), /one of look, reply, __done__/);
  assert.match(promptOf(requests[5]), /<transform_result>\n11/);
});

Deno.test("autonomous always ends with an answer, or fails", async () => {
  assert.deepEqual((await runPool({ answerNode: "reply" }, [pick("__done__"), "Final"])).taken, ["reply"]);
  assert.deepEqual((await runPool({ terminalNodes: ["reply"], maxSteps: 1 }, [pick("size"), "F"])).taken, [
    "size",
    "reply",
  ]);
  assert.equal((await runPool({}, ["I have enough", "Final"])).state.messages.at(-1).content, "Final");
  assert.equal((await runPool({ answerNode: "reply" }, [pick("done")])).status, "failed");
});

Deno.test("an unwired autonomous graph is ordered by the model", async () => {
  const graph = new Graph("pool", { mode: "autonomous" }).addNode(size.with({ isEntry: true })).addNode(
    promptNode("reply", { isTerminal: true }),
  );
  const { state } = await runEverywhere(graph, [pick("reply"), "Final"]);
  assert.deepEqual([state.transform_result, state.reply_output], [11, "Final"]);
});

Deno.test("fan_out branches that share a node each get their own answer after a pause", async () => {
  const node = humanNode("ask", { promptTemplate: "{item}?" });
  const graph = graphOf(fanOutNode("f", { branches: ["a", "b"].map((item) => ({ node, overrides: { item } })) }));
  const { state } = await resumeGraph(graph, await runGraph(graph, {}), {
    onQuestion: ({ prompt }) => prompt === "b?",
  });
  assert.deepEqual([state.f_output.ask.approved, state.f_output.ask_2.approved], [false, true]);
});

Deno.test("fan_out does not go on past a guard that could not make its check", async () => {
  const guard = guardNode("check", { targetKey: "question", guards: [() => Promise.reject(new Error("Down"))] });
  const held = retryNode("again", { maxRetries: 0, wrappedNode: guard });
  for (const node of [guard, held, subgraphNode("inner", { subgraph: graphOf(held) })]) {
    const graph = graphOf(fanOutNode("f", { branches: [{ node }, { node: size }], defaultNext: "act" }), "act");
    const { status, steps } = await runGraph(graph, { inputs: { question: "Go" } });
    assert.deepEqual([status, steps.length], ["failed", 1]);
  }
});
