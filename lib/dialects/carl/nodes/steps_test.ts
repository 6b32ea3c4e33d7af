import assert from "node:assert/strict";
import { z } from "zod";
import { Chain, chainOutcome, parseGraph, parseResult, resumeGraph, runGraph } from "../../../../mod.ts";
import { stringifyGraph, stringifyResult } from "../../../../mod.ts";
import { httpError, json, mockModel, promptOf } from "../../../../testdata/mock_model.ts";

const quiet = { onWarning() {} };
const echo = (args) => args;

Deno.test("every kind of reference resolves", async () => {
  const expected = {
    "'a \"b\"'": 'a "b"',
    '"a\\nb"': "a\nb",
    "$history[0]": 'Step 1. Find [TOOL: find]\nResult: {"items":[{"n":4}]}\n',
    "$history[-1]": "Step 2. Keep [MEMORY: write]\nResult: Written to ns.a.b\n",
    "$memory.ns.a.b": 4,
    "$memory.seeded": "given",
    "$steps.1.result_data.items.0.n": 4,
    "$steps.1.tool_name": "find",
    "$steps.2.step_type": "memory",
    "$steps.1.result_data.constructor": null,
    "$steps.3.result": null,
    "$metadata.step_1.items.0": { n: 4 },
    "$metadata.chain_metadata.team": "blue",
    "$metadata.user.id": 7,
    "$outer_context": { city: "Oslo" },
    "$outer_context.city": "Oslo",
    "$inputs.user.id": 7,
    "$event.paid": 12,
    "$ltm.a.b": "kept",
    "user": { id: 7 },
    "$nothing.here": null,
  };
  const graph = new Chain("references", { metadata: { team: "blue" } })
    .tool(1, "Find", { toolName: "find" })
    .memory(2, "Keep", {
      dependencies: [1],
      operation: "write",
      namespace: "ns",
      memoryKey: "a.b",
      valueSource: "$steps.1.result_data.items.0.n",
    })
    .tool(3, "Echo", {
      dependencies: [2],
      toolName: echo,
      inputMapping: Object.fromEntries(Object.keys(expected).map((text) => [text, text])),
    })
    .toGraph(quiet);
  const inputs = {
    outer_context: ' {"city": "Oslo"}\n',
    user: { id: 7 },
    memory: { default: { seeded: "given" } },
    events: { paid: 12 },
    ltm: { "a.b": "kept" },
  };
  const { state } = await runGraph(graph, { inputs, tools: { find: () => '{"items":[{"n":4}]}' } });
  assert.deepEqual(state.step_3, expected);
});

Deno.test("without outer_context, a chain works on its only text input, or else on all of them", async () => {
  const graph = new Chain().tool(1, "Echo", {
    toolName: echo,
    inputMapping: { all: "$outer_context", a: "$outer_context.a" },
  }).toGraph();
  assert.deepEqual((await runGraph(graph, { inputs: { a: "x", system_prompt: "s" } })).state.step_1, {
    all: "x",
    a: "x",
  });
  assert.deepEqual((await runGraph(graph, { inputs: { a: "x", b: 2 } })).state.step_1, {
    all: { a: "x", b: 2 },
    a: "x",
  });
});

Deno.test("an llm step's prompt has CARL's parts in CARL's order", async () => {
  await using mock = await mockModel(["First answer", "Second answer"]);
  const graph = new Chain()
    .llm(1, "Skim", { aim: "Skim it" })
    .llm(2, "Explain", {
      dependencies: [1],
      aim: "AIM",
      stageAction: "ACTION",
      reasoningQuestions: "QUESTIONS",
      stepContextQueries: ["a ERROR", { query: "ERROR", searchConfig: { caseSensitive: true } }],
      exampleReasoning: "EXAMPLE",
    }).toGraph();
  const inputs = { outer_context: "error 1\nall fine\nerror 2\nerror 3\nerror 4", system_prompt: "SYSTEM" };
  const result = await runGraph(graph, { inputs, model: mock.model });
  assert.equal(
    promptOf(mock.requests[1]),
    `SYSTEM\nData:\n${inputs.outer_context}\n\nEarlier steps:\nStep 1. Skim\nResult: First answer\n\nYour task:\nStep 2. Explain\n\n` +
      "Aim: AIM\n\nAction: ACTION\n\nQuestions: QUESTIONS\n\nFrom the data:\na ERROR:\n  error 1\n  error 2\n  error 3\n" +
      "ERROR:\n  (no line matches)\n\nExample of reasoning: EXAMPLE",
  );
  assert.equal(chainOutcome(result).output, "Second answer");
});

Deno.test("model settings come from the step, then its group, then the chain", async () => {
  await using mock = await mockModel(() => "ok");
  const graph = new Chain("models", {
    defaultLlmConfig: { model: "large", temperature: 1, maxTokens: 50 },
    stepGroups: [{ name: "exact", steps: [2, 3], llmConfig: { temperature: 0 } }],
  })
    .llm(1, "Chain", { aim: "a" })
    .llm(2, "Group", { dependencies: [1], aim: "a" })
    .llm(3, "Step", { dependencies: [2], aim: "a", llmConfig: { model: "small", tokenBudgetWarning: 1 } }).toGraph();
  const { steps } = await runGraph(graph, { models: mock.provider });
  assert.deepEqual(mock.requests.map((it) => [it.model, it.temperature, it.max_tokens]), [["large", 1, 50], [
    "large",
    0,
    50,
  ], ["small", 0, 50]]);
  assert.deepEqual(steps.map(({ output }) => "warning" in output), [false, false, true]);
});

Deno.test("retry_max counts attempts in all, and timeout ends a step", async () => {
  await using mock = await mockModel();
  for (const [retryMax, status] of [[1, "failed"], [2, "failed"], [3, "done"]]) {
    mock.restart([httpError(429), httpError(429), "ok"]);
    const result = await runGraph(new Chain().llm(1, "Try", { aim: "a", retryMax }).toGraph(), { model: mock.model });
    assert.deepEqual([result.status, mock.requests.length], [status, retryMax]);
  }
  const model = { specificationVersion: "v3", modelId: "silent", doGenerate: () => new Promise(() => {}) };
  const result = await runGraph(new Chain().llm(1, "Wait", { aim: "a", timeout: 0.01 }).toGraph(), { model });
  assert.match(result.error.message, /Timed out after 0.01 s/);
});

Deno.test("self_critic revises a rejected answer, and message history sends earlier steps as turns", async () => {
  const [no, yes] = [json({ approved: false, review: "Too long" }), json({ approved: true, review: "" })];
  await using mock = await mockModel(["Long", no, "Short", yes, "Next"]);
  const graph = new Chain("chat", { defaultLlmConfig: { useMessageHistory: true } })
    .llm(1, "Draft", {
      aim: "a",
      llmConfig: { executionMode: "self_critic", selfCriticDisapproveFeedback: { "*": "NOTE" } },
    })
    .llm(2, "Go on", { dependencies: [1], aim: "b" }).toGraph();
  await runGraph(graph, { model: mock.model, inputs: { outer_context: "DATA" } });
  assert.match(promptOf(mock.requests[2]), /Long[^]*Too long[^]*NOTE/);
  assert.deepEqual(mock.requests[4].messages.map(({ content }) => content), [
    "Data:\nDATA",
    "Step 1. Draft\n\nAim: a",
    "Short",
    "Step 2. Go on\n\nAim: b",
  ]);
});

Deno.test("structured output is checked, and asked for again up to repair_retries", async () => {
  await using mock = await mockModel([json({ n: "one" }), json({ n: 1 })]);
  const graph = new Chain().structuredOutput(1, "Count", {
    inputMapping: { text: "$inputs.text" },
    outputSchema: z.object({ n: z.number() }),
  }).toGraph();
  const options = { model: mock.model, inputs: { text: "one cat" } };
  const result = await runGraph(graph, options);
  assert.deepEqual([result.state.step_1, chainOutcome(result).output], [{ n: 1 }, '{"n": 1}']);
  assert.match(promptOf(mock.requests[0]), /one cat/);
  mock.restart(() => "no JSON");
  assert.deepEqual([(await runGraph(graph, options)).status, mock.requests.length], ["failed", 2]);
});

Deno.test("a tool's arguments are converted, defaulted and required as its parameters say", async () => {
  const types = { int: "'3'", float: "'2.5'", bool: "'Yes'", list: "'[1]'", dict: "'not JSON'", string: "'7'" };
  const parameters = [...Object.keys(types).map((type) => ({ name: type, type })), {
    name: "more",
    required: false,
    default: 9,
  }, { name: "none", required: false }];
  const run = (inputMapping) =>
    runGraph(new Chain().tool(1, "Echo", { toolName: echo, parameters, inputMapping }).toGraph());
  assert.deepEqual((await run(types)).state.step_1, {
    int: 3,
    float: 2.5,
    bool: true,
    list: [1],
    dict: "not JSON",
    string: "7",
    more: 9,
  });
  assert.equal((await run({ ...types, string: "$inputs" })).state.step_1.string, "{}");
  assert.match(
    (await run({ ...types, int: "$inputs.n" })).error.message,
    /int is required, and \$inputs.n has no value/,
  );
});

Deno.test("a failed tool is retried and then replaced, and one that timed out is replaced at once", async () => {
  const errorRecovery = { retryMax: 2, onTimeout: "cached", onException: "spare" };
  const graph = new Chain().tool(1, "Get", { toolName: "main", timeout: 0.02, errorRecovery }).toGraph();
  const cases = [[() => Promise.reject(new Error("Down")), ["main", "main", "main", "spare"]], [
    () => new Promise(() => {}),
    ["main", "cached"],
  ]];
  for (const [main, names] of cases) {
    const result = await runGraph(graph, { tools: { main, cached: echo, spare: echo } });
    assert.deepEqual([result.steps[0].toolCalls.map(({ name }) => name), result.steps[0].output.tool], [
      names,
      names.at(-1),
    ]);
    assert.deepEqual(
      (await runGraph(graph, { replay: result, tools: { main, cached: echo, spare: echo } })).state,
      result.state,
    );
  }
});

Deno.test("a tool without an allowed tag, or one that a person refuses, is not called or replaced", async () => {
  let calls = 0;
  const execute = () => ++calls;
  const graph = new Chain().tool(1, "Get", {
    toolName: "main",
    allowedToolTags: ["read"],
    errorRecovery: { onException: execute },
  }).toGraph();
  const run = (main) => runGraph(graph, { tools: { main }, onQuestion: () => "no" });
  assert.match((await run({ execute, tags: ["write"] })).error.message, /none of the tags read/);
  assert.match((await run({ execute, tags: ["read"], needsApproval: true })).error.message, /did not allow/);
  assert.equal(calls, 0);
  assert.equal((await run({ execute, tags: ["read"] })).state.step_1, 1);
});

Deno.test("memory is written, appended to side by side, read, listed and deleted", async () => {
  const on = (operation, memoryKey, dependencies, more) => ({ operation, memoryKey, dependencies, ...more });
  const graph = new Chain()
    .memory(2, "Append", on("append", "list", [], { valueSource: "plain text" }))
    .memory(1, "Append", on("append", "list", [], { defaultValue: 1 }))
    .memory(3, "Read", on("read", "list", [1]))
    .memory(4, "Append", on("append", "list", [3], { valueSource: "$inputs.absent" }))
    .memory(5, "Delete", on("delete", "old", [3]))
    .memory(6, "Read", on("read", "old", [5], { defaultValue: "gone" }))
    .memory(7, "List", on("list", "", [5])).toGraph();
  const result = await runGraph(graph, { inputs: { memory: { default: { old: 0 } } } });
  assert.deepEqual([result.state.step_3, result.state.step_6, result.state.step_7], [[1, "plain text"], "gone", [
    "list",
  ]]);
  assert.deepEqual(chainOutcome(result).memory, { default: { list: [1, "plain text", null] } });
  assert.match(
    (await runGraph(graph, { inputs: { memory: { default: { list: "text" } } } })).error.message,
    /is no list/,
  );
});

Deno.test("an integer too long for a number passes from one tool's JSON to the next as its digits", async () => {
  const text = '{"id": 1234567890123456789, "in": "a 1234567890123456789", "ratio": 0.1234567890123456}';
  const graph = new Chain().tool(1, "Find", { toolName: () => text }).toGraph();
  assert.deepEqual((await runGraph(graph)).state.step_1, {
    id: "1234567890123456789",
    in: "a 1234567890123456789",
    ratio: 0.1234567890123456,
  });
});

Deno.test("an input memory without namespaces fails the step that reads it", async () => {
  for (
    const graph of [
      reading("$memory.k"),
      new Chain().memory(1, "Read", { operation: "read", memoryKey: "k" }).toGraph(),
    ]
  ) {
    assert.match((await runGraph(graph, { inputs: { memory: { k: 1 } } })).error.message, /needs namespaces/);
  }
});

Deno.test("each transform does its job", async () => {
  const cases = [
    [{ transformType: "extract", expression: "(\\d+) kg" }, "3 kg, 12 kg", ["3", "12"]],
    [{ transformType: "filter", expression: "a" }, "a1\nb\na2", ["a1", "a2"]],
    [{ transformType: "filter", expression: "1" }, [1, 2, 10], [1, 10]],
    [{ transformType: "format", outputFormat: "<{input}>" }, { ok: true }, "<{'ok': True}>"],
    [{ transformType: "map", mapTemplate: "- {item}" }, ["a", 2], ["- a", "- 2"]],
    [{ transformType: "aggregate" }, ["a", 2], "a\n2"],
  ];
  for (const [settings, value, expected] of cases) {
    const graph = new Chain().transform(1, "Shape", { ...settings, inputKey: "$inputs.value" }).toGraph();
    assert.deepEqual((await runGraph(graph, { inputs: { value } })).state.step_1, expected);
  }
});

const reading = (inputKey) => new Chain().transform(1, "Read", { transformType: "format", inputKey }).toGraph(quiet);

Deno.test("a handoff runs on a copy of the memory, and pauses and resumes from inside", async () => {
  const subChain = new Chain("inner")
    .humanInput(1, "Ask", { prompt: "Colour?", outputMemoryKey: "colour" })
    .tool(2, "Echo", {
      dependencies: [1],
      toolName: echo,
      inputMapping: { a: "$memory.kept", b: "$memory.input.b", c: "$memory.human_input.colour" },
    })
    .toGraph(quiet);
  const graph = new Chain()
    .memory(1, "Keep", { operation: "write", memoryKey: "kept", defaultValue: 1 })
    .agentHandoff(2, "Hand over", {
      dependencies: [1],
      subChain,
      inputMapping: { b: "$outer_context" },
      outputMemoryKey: "out",
    }).toGraph();
  const paused = await runGraph(graph, { inputs: { outer_context: "text" } });
  assert.equal(paused.questions[0].prompt, "Colour?");
  const copy = await parseGraph(await stringifyGraph(graph), { tools: [echo] });
  const result = await resumeGraph(copy, await parseResult(await stringifyResult(paused)), { answer: "red" });
  assert.deepEqual(chainOutcome(result).memory, {
    default: { kept: 1 },
    handoff: { out: '{"a": 1, "b": "text", "c": "red"}' },
  });
});

Deno.test("a nested chain's failure or timeout fails the step unless propagate_failure is off", async () => {
  const subChain = new Chain().tool(1, "Hang", { toolName: "hang", timeout: 0.2 }).toGraph();
  const run = (more) =>
    runGraph(new Chain().agentHandoff(1, "Hand over", { subChain, timeout: 0.01, ...more }).toGraph(), {
      tools: { hang: () => new Promise(() => {}) },
    });
  assert.match((await run({})).error.message, /0.01 s/);
  assert.deepEqual((await run({ propagateFailure: false })).state.step_1, { sub_chain_success: false });
  assert.match((await run({ inheritTools: false })).error.message, /inherit_tools is false/);
});

Deno.test("a supervisor runs the agent that the model names, or the fallback", async () => {
  await using mock = await mockModel(["I pick Billing.", "billing or bugs", "nobody"]);
  const agents = { billing: reading("$memory.input.task"), bugs: reading("$memory.input.supervisor_agent") };
  const run = (fallbackAgent) =>
    runGraph(
      new Chain().supervisor(1, "Assign", { routingPrompt: "{task}: {agents}", agents, fallbackAgent }).toGraph(),
      {
        model: mock.model,
        inputs: { outer_context: "Refund {agents}" },
      },
    );
  assert.equal(chainOutcome(await run(null)).output, "Refund {agents}");
  assert.equal(promptOf(mock.requests[0]), "Refund {agents}: billing, bugs");
  assert.equal(chainOutcome(await run("bugs")).output, "bugs");
  assert.match((await run(null)).error.message, /no single one of billing, bugs/);
});

Deno.test("human input that does not come in time fails the step", async () => {
  const graph = new Chain().humanInput(1, "Ask", { timeout: 0.01 }).toGraph();
  assert.match((await runGraph(graph, { onQuestion: () => new Promise(() => {}) })).error.message, /No answer came/);
});

Deno.test("with share_memory, a nested chain's changes stay, and later steps wait for them", async () => {
  const subChain = new Chain()
    .memory(1, "Add", { operation: "append", memoryKey: "seen", valueSource: "$memory.input.who" })
    .memory(2, "Drop", { operation: "delete", memoryKey: "old" }).toGraph();
  const run = async (shareMemory) => {
    const graph = new Chain().agentHandoff(1, "Note", { subChain, shareMemory, inputMapping: { who: "'Ann'" } })
      .transform(2, "Read", { dependencies: [1], transformType: "format", inputKey: "$memory.seen" })
      .toGraph(shareMemory ? { onWarning: assert.fail } : quiet);
    const result = await runGraph(graph, { inputs: { memory: { default: { seen: ["Bo"], old: 1 } } } });
    return chainOutcome(await parseResult(await stringifyResult(result)));
  };
  const { output, memory } = await run(true);
  assert.deepEqual([output, memory], ["['Bo', 'Ann']", { default: { seen: ["Bo", "Ann"] }, input: { who: "Ann" } }]);
  assert.deepEqual((await run(false)).memory, { default: { seen: ["Bo"], old: 1 } });
});

Deno.test("a supervisor matches inside words, or takes the first of several names, only if told to", async () => {
  const agents = { code: reading("'code'"), docs: reading("'docs'"), other: reading("'other'") };
  const cases = [
    ["Code", {}, "code", "exact"],
    ["the codebase", {}, "other", "fallback_agent"],
    ["the codebase", { allowSubstringMatch: true }, "code", "substring"],
    ["docs of the codebase", { allowSubstringMatch: true }, "docs", "whole_word"],
    ["docs or code", {}, "other", "fallback_agent", "The reply is ambiguous between docs and code, so other ran"],
    ["docs or code", { warnOnAmbiguousRoute: false }, "docs", "whole_word"],
  ];
  await using mock = await mockModel(cases.map(([reply]) => reply));
  for (const [, settings, agent, tier, warning] of cases) {
    const chain = new Chain().supervisor(1, "Pick", {
      routingPrompt: "?",
      agents,
      fallbackAgent: "other",
      ...settings,
    });
    const { output } = (await runGraph(chain.toGraph(), { model: mock.model })).steps[0];
    assert.deepEqual([output.result, output.data.routing_match_tier, output.warning], [agent, tier, warning]);
  }
});

Deno.test("a question shows its mapped values, and is asked again if the answer's length does not fit", async () => {
  const graph = new Chain()
    .humanInput(1, "Ask", { prompt: "OK?", promptInputMapping: { sum: "$inputs.sum" }, minLength: 2, maxLength: 3 })
    .transform(2, "Read", { dependencies: [1], transformType: "format", inputKey: "$steps.1.result_data.value" })
    .toGraph();
  const prompts = [];
  const onQuestion = ({ prompt }) => ["y", "yes!", "👍👍👍"][prompts.push(prompt) - 1];
  const { output, history } = chainOutcome(await runGraph(graph, { inputs: { sum: 12 }, onQuestion }));
  assert.deepEqual([output, history[0]], ["👍👍👍", "Step 1. Ask\nHuman input (answered): 👍👍👍\n"]);
  assert.equal(prompts[0], 'OK?\n\nContext (JSON):\n{"sum": 12}');
  assert.match(prompts[2], /length is 4, and max_length is 3$/);
  assert.match((await runGraph(graph, { onQuestion: () => "" })).error.message, /min_length is 2/);
});

Deno.test("without validate_output, any JSON reply is taken", async () => {
  await using mock = await mockModel(() => json({ count: "many" }));
  const outputSchema = { type: "object", properties: { count: { type: "number" } } };
  const run = (validateOutput) =>
    runGraph(new Chain().structuredOutput(1, "Count", { outputSchema, inputSource: "'a'", validateOutput }).toGraph(), {
      model: mock.model,
    });
  assert.deepEqual([(await run(false)).state.step_1, (await run(true)).status], [{ count: "many" }, "failed"]);
});

Deno.test("a step's own timeout caps its tool's", async () => {
  const graph = new Chain().tool(1, "Hang", { toolName: "hang", stepTimeout: 0.01 }).toGraph();
  assert.match((await runGraph(graph, { tools: { hang: () => new Promise(() => {}) } })).error.message, /0\.01 s/);
});

Deno.test("small fractions and unprintable characters are spelt as in Python", async () => {
  const defaultValue = [0.00002, -1.5e-7, 0.0001, 10.00001, "1e-7", "it's\u0001\u00a0\\\n", "\"é'"];
  const graph = new Chain()
    .memory(1, "Read", { operation: "read", memoryKey: "none", defaultValue })
    .transform(2, "Show", { dependencies: [1], transformType: "format", inputKey: "$steps.1.result_data" })
    .toGraph();
  const [asJson, asPython] = (await runGraph(graph)).steps.map(({ output }) => output.result);
  assert.ok(asJson.startsWith('[2e-05, -1.5e-07, 0.0001, 10.00001, "1e-7", '), asJson);
  assert.equal(asPython, String.raw`[2e-05, -1.5e-07, 0.0001, 10.00001, '1e-7', "it's\x01\xa0\\\n", '"é\'']`);
});

Deno.test("a loop that copies a long text fails before it fills the memory", async () => {
  const graph = new Chain()
    .transform(1, "Copy", {
      transformType: "format",
      inputKey: "$outer_context",
      loopBackTo: 1,
      loopConfig: { maxIterations: 100 },
    })
    .toGraph();
  const { error } = await runGraph(graph, { inputs: { outer_context: "x".repeat(4_000_000) } });
  assert.match(error.message, /made more than 64000000 characters/);
});
