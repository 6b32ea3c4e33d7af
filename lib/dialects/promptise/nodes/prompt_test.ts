import { jsonSchema, tool } from "ai";
import assert from "node:assert/strict";
import { z } from "zod";
import { defineComponent, defineNodeType, END, promptNode, resumeGraph, runGraph } from "../../../../mod.ts";
import { calls, json, mockModel, promptOf } from "../../../../testdata/mock_model.ts";
import { graphOf, runEverywhere } from "../../../../testdata/same_after_loading.ts";

const tools = {
  "math.add": tool({
    description: "Adds two numbers",
    inputSchema: z.object({ a: z.number(), b: z.number().default(1) }),
    execute: ({ a, b }) => ({ sum: a + b }),
  }),
  broken: () => {
    throw new Error("Disk full");
  },
};
const Score = z.object({ score: z.number(), note: z.string().default("none") });
const SCORE = { type: "object", properties: { score: { type: "number" } }, required: ["score"] };
const results = (request) => request.messages.filter(({ role }) => role === "tool").map(({ content }) => content);

Deno.test("prompt sends its instructions and the question, and stores the reply", async () => {
  const node = promptNode("a", {
    instructions: "Be brief",
    modelOverride: "other",
    maxTokens: 9,
    temperature: 0,
    outputKey: "answer",
  });
  const { state, requests: [request] } = await runEverywhere(graphOf(node), ["A cat"]);
  assert.deepEqual(request.messages, [{ role: "system", content: "Be brief" }, {
    role: "user",
    content: "What is it?",
  }]);
  assert.deepEqual([request.model, request.max_tokens, request.temperature], ["other", 9, 0]);
  assert.deepEqual([state.answer, state.a_output], ["A cat", "A cat"]);
  assert.deepEqual(state.messages.at(-1), { role: "assistant", content: "A cat", node: "a" });
});

Deno.test("prompt adds the question once, also to an earlier conversation, and ends on the user's turn", async () => {
  const messages = [{ role: "user", content: "Hi" }, { role: "assistant", content: "Hello" }];
  const graph = graphOf(promptNode("a", { defaultNext: "b" }), promptNode("b"));
  const { state, requests } = await runEverywhere(graph, ["One", "Two"], { inputs: { messages, question: "Why?" } });
  assert.deepEqual(state.messages.map(({ content }) => content), ["Hi", "Hello", "Why?", "One", "Two"]);
  assert.deepEqual(requests.map(({ messages }) => messages.at(-1).role), ["user", "user"]);
});

Deno.test("prompt shows the parts and fields that it names, and no others", async () => {
  const banner = defineComponent({
    type: "banner",
    role: "prompt_part",
    settings: { text: z.string() },
    create: ({ text }) => ({ render: (state) => `${text} ${state.city}` }),
  });
  const node = promptNode("a", {
    perspective: "As an auditor",
    strategy: (state) => `Think of ${state.city}`,
    blocks: [banner({ text: "Visit" })],
    inputKeys: ["count", "absent", "constructor"],
    contextLayers: { layer: 3 },
    inheritContextFrom: "before",
    includePlan: false,
  });
  const inputs = {
    city: "Oslo",
    count: 2n,
    layer: { deep: true },
    before_output: "Inherited",
    hidden: "PRIVATE",
    plan: ["PLANNED"],
    reflections: ["r1", "r2", "r3", "r4"],
  };
  const { requests } = await runEverywhere(graphOf(node), ["ok"], { inputs, components: [banner] });
  const prompt = promptOf(requests[0]);
  assert.match(prompt, /As an auditor\s+Think of Oslo\s+Visit Oslo\s+<count>\n2\n.*"deep":true.*Inherited.*r2.*r4/s);
  assert.doesNotMatch(prompt, /PRIVATE|PLANNED|absent|constructor|r1/);
});

Deno.test("prompt runs tools until the model answers, and shows it each failure", async () => {
  const node = promptNode("a", { tools: ["math.add", "broken"], toolChoice: "math.add", toolSummary: "full" });
  const turn = calls(["math_add", { a: 2 }], ["math_add", { a: "x" }], ["broken"], ["mathadd"], ["broken", "{oops"]);
  const { status, state, path, requests } = await runEverywhere(graphOf(node), [turn, "Three"], { tools });
  assert.deepEqual([status, path, state.a_output], ["done", ["a", "a"], "Three"]);
  assert.deepEqual(requests.map((it) => it.tool_choice), [
    { type: "function", function: { name: "math_add" } },
    "auto",
  ]);
  assert.match(promptOf(requests[0]), /math_add\s+Adds two numbers/);
  const expected = [/^{"sum":3}$/, /Invalid arguments.*a: /, /Disk full/, /no tool named mathadd/, /one JSON object/];
  expected.forEach((pattern, index) => assert.match(results(requests[1])[index], pattern));
  assert.deepEqual(state.observations.map(({ success }) => success), [true, false, false, false, false]);
});

Deno.test("prompt runs the calls of one turn side by side", async () => {
  const gate = Promise.withResolvers();
  const pair = { wait: () => gate.promise, open: () => gate.resolve("opened") };
  await using mock = await mockModel([calls(["wait"], ["open"]), "ok"]);
  await runGraph(graphOf(promptNode("a", { injectTools: true })), { model: mock.model, tools: pair });
  assert.deepEqual(results(mock.requests[1]), ["opened", "null"]);
});

Deno.test("prompt calls no tool that it was not given, or under tool_choice none", async () => {
  const spy = { wipe: () => assert.fail("called") };
  for (const options of [{}, { tools: ["wipe"], toolChoice: "none" }]) {
    const { steps } = await runEverywhere(graphOf(promptNode("a", options)), [calls(["wipe"]), "ok"], { tools: spy });
    assert.deepEqual(steps.flatMap((step) => step.toolCalls), []);
  }
  const { error } = await runEverywhere(graphOf(promptNode("a", { toolChoice: "required" })));
  assert.match(error.message, /no tool for tool_choice required/);
});

Deno.test("prompt takes the AI SDK's other tool forms", async () => {
  const count = tool({
    inputSchema: jsonSchema(SCORE),
    async *execute({ score }) {
      yield "working";
      yield score * 2;
    },
  });
  const script = [calls(["count", { score: 2 }], ["count", {}]), "ok"];
  const { requests } = await runEverywhere(graphOf(promptNode("a", { tools: ["count"] })), script, {
    tools: { count },
  });
  assert.deepEqual(requests[0].tools[0].function.parameters, SCORE);
  assert.match(results(requests[1]).join("|"), /^4\|Invalid arguments.*score/);
});

Deno.test("prompt pauses for a tool that needs approval, and calls it only on a yes", async () => {
  const graph = graphOf(promptNode("a", { injectTools: true }));
  for (const [answer, expected] of [["yes", /^paid 5$/], ["no", /did not allow/]]) {
    let paid = 0;
    const pay = tool({
      inputSchema: z.object({ sum: z.number() }),
      needsApproval: true,
      execute: (it) => `paid ${paid += it.sum}`,
    });
    await using mock = await mockModel([calls(["pay", { sum: 5 }]), "ok"]);
    const options = { model: mock.model, tools: { pay } };
    const paused = await runGraph(graph, options);
    assert.deepEqual([paused.status, paid], ["paused", 0]);
    assert.equal((await resumeGraph(graph, paused, { ...options, answer })).status, "done");
    assert.match(results(mock.requests[1])[0], expected);
    assert.equal(paid, answer === "yes" ? 5 : 0);
  }
});

Deno.test("prompt keeps its own tool rounds under no_history", async () => {
  const node = promptNode("a", { tools: ["math.add"], toolChoice: "required", flags: ["no_history"] });
  const inputs = { messages: [{ role: "user", content: "EARLIER" }] };
  const { requests } = await runEverywhere(graphOf(node), [calls(["math_add", { a: 1 }]), "Two"], { tools, inputs });
  assert.deepEqual([results(requests[1]), requests[1].tool_choice], [['{"sum":2}'], "auto"]);
  assert.doesNotMatch(requests.map(promptOf).join(), /EARLIER/);
});

Deno.test("prompt checks a reply against either kind of schema, and asks again", async () => {
  const script = ["No idea", json({ score: "high" }), 'Here:\n```json\n{"score": 4}\n```'];
  for (const [outputSchema, expected] of [[Score, { score: 4, note: "none" }], [SCORE, { score: 4 }]]) {
    const graph = graphOf(promptNode("a", { outputSchema, outputKey: "rating" }));
    const { state, requests } = await runEverywhere(graph, script, { schemas: { Score } });
    assert.deepEqual([state.rating, state.a_output], [expected, json(expected)]);
    assert.deepEqual(state.messages.map(({ role }) => role), ["user"]);
    assert.match(requests[0].messages[0].content, /"score":{"type":"number"}/);
    assert.match(requests[2].messages.at(-1).content, /score: .*number/);
  }
});

Deno.test("prompt fails on a lasting mismatch, or fails its check under validate_output", async () => {
  const failed = await runEverywhere(graphOf(promptNode("a", { outputSchema: SCORE })), () => "{}");
  assert.deepEqual([failed.status, failed.requests.length], ["failed", 3]);
  assert.match(failed.error.message, /no usable reply.*score/);
  const graph = graphOf(promptNode("a", { outputSchema: SCORE, flags: ["validate_output"] }), "mend")
    .when("a", "mend", { kind: "guard_failed" });
  assert.deepEqual((await runEverywhere(graph, () => "{}")).path, ["a", "mend"]);
});

Deno.test("prompt runs its processors, and fails when one throws", async () => {
  const node = promptNode("a", {
    inputKeys: ["shout"],
    preprocessor: (state) => ({ shout: state.question.toUpperCase() }),
    postprocessor: (output, state) => `${output.replace("1234", "****")} (${state.shout.length})`,
  });
  const { state, requests } = await runEverywhere(graphOf(node), ["PIN 1234"]);
  assert.match(promptOf(requests[0]), /WHAT IS IT/);
  assert.deepEqual([state.shout, state.messages.at(-1).content], ["WHAT IS IT?", "PIN **** (11)"]);
  const broken = graphOf(promptNode("a", { postprocessor: (output) => output.no.such }));
  assert.equal((await runEverywhere(broken, ["ok"])).status, "failed");
});

Deno.test("prompt tells the model which guards its last reply failed", async () => {
  const graph = graphOf(promptNode("a", { guards: [(text) => text.length < 5 || "Too long"] }))
    .when("a", "a", { kind: "guard_failed" });
  const { state, path, requests } = await runEverywhere(graph, ["Far too wordy", "Cat"]);
  assert.deepEqual([path, state.a_failed_checks], [["a", "a"], []]);
  assert.match(promptOf(requests[1]), /Too long/);
});

Deno.test("prompt asks for a route among its transitions", async () => {
  const node = promptNode("a", { transitions: { go: "b", stop: END, error: "c" }, outputKey: "text" });
  const graph = graphOf(node, "b", "c");
  const reply = 'Fine {really}. {"route": "go"}';
  const { path, state, requests } = await runEverywhere(graph, ["Hmm", reply]);
  assert.deepEqual([path, state.text], [["a", "b"], reply]);
  assert.match(promptOf(requests[0]), /one of "go", "stop"\n/);
  assert.deepEqual((await runEverywhere(graph, [json({ go: true })])).path, ["a", "b"]);
  assert.equal((await runEverywhere(graph, () => "Hmm")).status, "failed");
});

Deno.test("a type that extends prompt inherits its behaviour, on a live model too", async () => {
  const shouting = defineNodeType({
    type: "shouting",
    extends: promptNode,
    run: async (context, inherited) => ({ output: (await inherited(context)).output.toUpperCase() }),
  });
  await using mock = await mockModel(["quiet"]);
  const { steps } = await runGraph(graphOf(shouting("a", { modelOverride: mock.model })), {});
  assert.equal(steps[0].output, "QUIET");
});

Deno.test("prompt takes a lone input for the request, unless it names what it reads", async () => {
  const seen = async (inputs, options) => {
    const node = promptNode("a", { preprocessor: () => ({ clean: "CLEAN" }), ...options });
    return promptOf((await runEverywhere(graphOf(node), ["ok"], { inputs })).requests[0]).match(/[A-Z]{3,}/g);
  };
  assert.deepEqual(await seen({ topic: "RAW" }), ["RAW"]);
  assert.deepEqual(await seen({ task: "RAW", token: "PRIVATE" }), ["RAW"]);
  assert.deepEqual(await seen({ task: "RAW" }, { inputKeys: ["clean"] }), ["CLEAN"]);
});
