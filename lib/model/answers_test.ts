/** A reply is read for what it says, by every type that reads one. */
import assert from "node:assert/strict";
import { z } from "zod";
import * as mini from "zod/mini";
import { z as z3 } from "zod/v3";
import * as gk from "../../mod.ts";
import { mockModel } from "../../testdata/mock_model.ts";
import { pathOf, stored } from "../../testdata/runs.ts";
import { graphOf } from "../../testdata/same_after_loading.ts";
import { scriptedModel } from "../../testdata/scripted_model.ts";

const inputs = { question: "Go on" };
const fenced = (json, language = "json") => `\`\`\`${language}\n${json}\n\`\`\`\n`;
const answer = (node, reply) => gk.runGraph(graphOf(node), { model: scriptedModel(reply), inputs });
const read = async (outputSchema, reply) =>
  (await answer(gk.promptNode("a", { outputSchema, outputKey: "out" }), reply)).state.out;

Deno.test("the answer is the value that was given as one, and not a bracket in the prose", async () => {
  const [list, object] = [z.array(z.number()), z.object({ to: z.string().optional() })];
  const cases = [
    [list, `${fenced("[4, 7]")}Both are late, see [1].`, [4, 7]],
    [list, `As [1] says, over [0, 5):\n${fenced("[4, 7]", "")}Sources:\n[2]`, [4, 7]],
    [list, `${fenced("[4, 7]")}${fenced("print([3])", "python")}${fenced("[INFO] done", "")}`, [4, 7]],
    [list, fenced("[4, 7]").replaceAll("\n", "\r\n") + "See [1].", [4, 7]],
    [list, "~~~JSON\n[4, 7]\n~~~\nSee [1].", [4, 7]],
    [list, "Here: ```json [4, 7]``` as in [1].", [4, 7]],
    [list, "[4, 7]\n\nBoth are late, see [1]", [4, 7]],
    [list, "The ids are [4, 7].", [4, 7]],
    [object, `${fenced('{"to": "desk"}')}Otherwise it would be {} or {"to": "bin"}.`, { to: "desk" }],
    [object, `Draft:\n${fenced('{"to": "bin"}')}Final:\n${fenced('{"to": "desk"}')}`, { to: "desk" }],
    [object, '{"to": "desk"}\nOtherwise it would be {}.', { to: "desk" }],
    [object, 'Draft:\n{"to": "bin"}\nNo, make it {"to": "desk"} instead.', { to: "desk" }],
    [object, `${fenced('{"to": "bin"}')}Mended:\n${fenced('{"to": "desk",')}`, undefined],
    [z.number(), `${fenced("42")}It is not in {"a": 1}.`, 42],
  ];
  for (const [schema, reply, expected] of cases) assert.deepEqual(await read(schema, reply), expected, reply);
});

Deno.test("a route is found beside other JSON in the reply", async () => {
  const graph = graphOf(
    gk.promptNode("a", { transitions: { ship: "ship", hold: "hold" } }),
    gk.functionNode("ship", () => {}),
    gk.functionNode("hold", () => {}),
  );
  for (
    const reply of [
      `${fenced('{"id": 7}')}So {"route": "hold"}`,
      `${fenced('{"route": "hold"}')}Not {"route": "ship"}.`,
    ]
  ) {
    assert.equal(pathOf(await gk.runGraph(graph, { model: scriptedModel(reply), inputs })), "a hold");
  }
});

Deno.test("<think> text is cut from a reply, whole or streamed, unless the answer only mentions the tags", async () => {
  const untouched = [
    "Wrap it in <think> and </think> tags.",
    "Close it with </think> and go on.",
    '{"tag": "a</think>b"}',
    fenced("<think>\nExample\n</think>", "xml"),
    "<thin air",
  ];
  const cases = [
    ["<think>No?</think>Yes", "Yes"],
    ["\n<think>\nNo ``` a < b?\n</think>\n\n<think></think>\nYes <b>", "Yes <b>"],
    ...untouched.map((text) => [text, text]),
  ];
  const graph = graphOf(gk.promptNode("a"));
  for (const [reply, expected] of cases) {
    await using mock = await mockModel(() => reply, { chunkSize: 3 });
    let tokens = "";
    const onEvent = ({ type, text }) => tokens += type === "token" ? text : "";
    const { state } = await gk.runGraph(graph, { model: mock.model, inputs, onEvent });
    assert.deepEqual([state.a_output, tokens], [expected, expected]);
  }
  for (const reply of ["No?\n</think>\n\nYes", "No?</think>Yes", 'It says "no. </think>\nYes']) {
    assert.equal((await answer(gk.promptNode("a"), reply)).state.a_output, "Yes");
  }
  assert.match((await answer(gk.promptNode("a"), "<think>Yes, or")).error.message, /reasoning, but no answer/);
});

Deno.test("no type takes <think> text for the answer", async () => {
  const thinking = (text) =>
    `<think>Is it spam? ${fenced('{"label": "spam"}')}${fenced("return 1", "js")}</think>${text}`;
  const ends = ["spam", "ham"].map((name) => gk.functionNode(name, () => {}));
  const router = graphOf(gk.routerNode("a", { routes: { spam: "spam", ham: "ham" } }), ...ends);
  assert.equal(pathOf(await gk.runGraph(router, { model: scriptedModel(thinking("ham")), inputs })), "a ham");
  const classify = gk.stdClassifyNode("a", { input: "question", labels: ["spam", "ham"] });
  assert.equal((await answer(classify, thinking("ham"))).state.verdict, "ham");
  assert.deepEqual(await read({ type: "object" }, thinking('{"label": "ham"}')), { label: "ham" });
  const chain = new gk.Chain().llm(1, "Sort", { aim: "Sort it" }).toGraph();
  assert.equal((await gk.runGraph(chain, { model: scriptedModel(thinking("ham")), inputs })).state.step_1, "ham");
});

Deno.test("an integer past 2^53 in a reply stays text, or is refused", async () => {
  const id = "1234567890123456789";
  const reply = `{"id": ${id}, "near": 9007199254740991, "mass": 6.02e23, "pi": 3.14159265358979323846}`;
  assert.deepEqual(await read({ type: "object" }, reply), { id, near: 2 ** 53 - 1, mass: 6.02e23, pi: Math.PI });
  assert.deepEqual(await read(z.object({ id: z.coerce.bigint() }), reply), { id: BigInt(id) });
  for (const outputSchema of [{ properties: { id: { type: "integer" } } }, z.object({ id: z.coerce.number() })]) {
    assert.match((await answer(gk.promptNode("a", { outputSchema }), reply)).error.message, /past 2\^53/);
  }
  const extract = (type) => answer(gk.stdExtractNode("a", { input: "question", fields: { id: type } }), reply);
  assert.equal((await extract("str")).state.id, id);
  assert.equal((await extract("int")).status, "failed");
});

Deno.test("a key with an escape is read as it was written, in answers, arguments and results", async () => {
  for (const key of ["\\", "\n", '"', "\t", "a\\", "a\n"]) {
    const value = { first: 1, [key]: 2 };
    assert.deepEqual(await read({ type: "object" }, JSON.stringify(value)), value);
    const model = scriptedModel((prompt) => prompt.length > 1 ? "Done" : [["echo", value]]);
    await gk.runGraph(graphOf(gk.promptNode("a", { tools: { echo: (args) => args } })), { model, inputs });
    const [, { content: [call] }, { content: [result] }] = model.seen[1];
    assert.deepEqual([call.input, result.output.value], [value, value]);
  }
});

Deno.test("an output schema in zod 3 or zod/mini is shown to the model", async () => {
  for (const outputSchema of [z3.object({ city: z3.string() }), mini.object({ city: mini.string() })]) {
    const model = scriptedModel('{"city": "Oslo"}');
    await gk.runGraph(graphOf(gk.promptNode("a", { outputSchema })), { model, inputs });
    assert.match(model.seen[0][0].content, /"required":\["city"\]/);
  }
});

Deno.test("a tool's result is recorded as the model saw it, and can be saved and replayed", async () => {
  class Row {
    toJSON = () => "65aa01";
  }
  let conversions = 0;
  const bytes = { type: "file", mediaType: "image/png", data: { type: "data", data: Uint8Array.of(1, 2, 3) } };
  const toModelOutput = () => (conversions++, { type: "content", value: [bytes] });
  const tools = {
    row: () => ({ id: new Row(), at: new Date(0) }),
    photo: { inputSchema: z.object({}), execute: () => "lid.png", toModelOutput },
    fail: () => Promise.reject(new RangeError("Too far")),
  };
  const graph = graphOf(gk.promptNode("a", { tools }));
  const model = scriptedModel((prompt) => prompt.length > 1 ? "Done" : [["row"], ["photo"], ["fail"]]);
  const result = await stored(await gk.runGraph(graph, { model, inputs }));
  assert.deepEqual(result.steps[0].toolCalls.map(({ result, modelOutput }) => [result, modelOutput?.value]), [
    [{ id: "65aa01", at: "1970-01-01T00:00:00.000Z" }, undefined],
    ["lid.png", [{ ...bytes, data: { type: "data", data: "AQID" } }]],
    [undefined, "RangeError: Too far"],
  ]);
  assert.equal(result.state.observations[1].result, "[image/png]");
  assert.deepEqual([(await gk.runGraph(graph, { replay: result })).state, conversions], [result.state, 1]);
});

Deno.test("a file has the newer model settings only where they are set", async () => {
  const settings = {
    topP: 0.5,
    seed: 0,
    stopSequences: ["END"],
    providerOptions: { openai: { reasoningEffort: "low" } },
  };
  const graph = graphOf(gk.promptNode("a", settings), gk.promptNode("b", { temperature: 0 }));
  const { nodes } = await gk.graphToConfig(await gk.parseGraph(await gk.stringifyGraph(graph)));
  assert.deepEqual(nodes, {
    a: { type: "prompt", top_p: 0.5, seed: 0, stop_sequences: ["END"], provider_options: settings.providerOptions },
    b: { type: "prompt", temperature: 0 },
  });
});
