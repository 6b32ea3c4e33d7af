import { createOpenAICompatible } from "@ai-sdk/openai-compatible";
import assert from "node:assert/strict";
import { API_KEY, calls, httpError, mockModel } from "../../testdata/mock_model.ts";
import { sendToModel } from "./transport.ts";

const hello = { messages: [{ role: "user", content: "Hello" }] };
const anything = { type: "object" };

Deno.test("sendToModel() gives the same reply whole and streamed", async () => {
  const text = "A reply that is long enough to come in several pieces";
  await using mock = await mockModel(() => ({ content: text, usage: { prompt_tokens: 7, completion_tokens: 3 } }));
  const tokens = [];
  const whole = await sendToModel({ ...hello, maxTokens: 50, temperature: 0 }, mock);
  const streamed = await sendToModel(hello, mock, { onToken: (token) => tokens.push(token) });
  const usage = { input: 7, output: 3 };
  assert.deepEqual(whole, { model: "mock-model", text, toolCalls: [], usage, finishReason: "stop" });
  assert.deepEqual(streamed, whole);
  assert.ok(tokens.length > 1);
  assert.equal(tokens.join(""), text);
  assert.deepEqual([mock.requests[0].max_tokens, mock.requests[0].temperature], [50, 0]);
});

Deno.test("sendToModel() spells tool names for the provider, and back", async () => {
  await using mock = await mockModel(() => calls(["a_b_2", { n: 1 }], ["a_b", "{oops"], ["_7", ""]));
  const tools = ["a.b", "a_b", "7", "x".repeat(70)].map((name) => ({ name, inputSchema: anything }));
  for (const options of [{}, { onToken() {} }]) {
    const reply = await sendToModel({ ...hello, tools, toolChoice: { name: "a.b" } }, mock, options);
    assert.deepEqual(reply.toolCalls.map(({ name, args }) => [name, args])[0], ["a.b", { n: 1 }]);
    assert.deepEqual(reply.toolCalls.map(({ name }) => name), ["a.b", "a_b", "7"]);
  }
  assert.deepEqual(mock.requests[0].tools.map((tool) => tool.function.name), ["a_b_2", "a_b", "_7", "x".repeat(64)]);
  assert.equal(mock.requests[0].tool_choice.function.name, "a_b_2");
});

Deno.test("sendToModel() sends a conversation that providers accept", async () => {
  await using mock = await mockModel(["ok"]);
  const call = (id) => ({ type: "tool-call", toolCallId: id, toolName: "t.x", input: {} });
  const result = (id) => ({
    type: "tool-result",
    toolCallId: id,
    toolName: "t.x",
    output: { type: "text", value: id },
  });
  await sendToModel({
    messages: [
      { role: "system", content: "One" },
      { role: "tool", content: [result("orphan")] },
      { role: "user", content: [{ type: "image", image: "data:image/png;base64,AAAA" }] },
      { role: "assistant", content: "" },
      { role: "system", content: "Two" },
      { role: "assistant", content: [call("answered"), call("open")] },
      { role: "tool", content: [result("answered")] },
    ],
  }, mock);
  const [system, user, assistant, tool, ...rest] = mock.requests[0].messages;
  assert.deepEqual(system, { role: "system", content: "One\n\nTwo" });
  assert.equal(user.content[0].image_url.url, "data:image/png;base64,AAAA");
  assert.deepEqual(assistant.tool_calls.map(({ id, function: { name } }) => [id, name]), [["answered", "t_x"]]);
  assert.deepEqual([tool.content, rest], ["answered", []]);
});

Deno.test("sendToModel() asks for a strict format only where the schema has one", async () => {
  await using mock = await mockModel(() => "{}");
  const model = createOpenAICompatible({ name: "m", baseURL: mock.url, supportsStructuredOutputs: true })("m");
  const closed = { type: "object", properties: { a: { type: "string" } }, required: ["a"] };
  for (const schema of [closed, { ...closed, required: [] }, { type: "array" }]) {
    await sendToModel({ ...hello, schema }, { model });
  }
  await sendToModel({ ...hello, schema: closed, tools: [{ name: "t", inputSchema: anything }] }, { model });
  const formats = mock.requests.map((request) => request.response_format);
  assert.deepEqual(formats.map((format) => format?.type), ["json_schema", "json_schema", undefined, undefined]);
  assert.deepEqual(formats.slice(0, 2).map((format) => format.json_schema.strict), [true, false]);
  assert.deepEqual(formats[0].json_schema.schema, { ...closed, additionalProperties: false });
});

Deno.test("sendToModel() picks the live, named, lightweight or main model", async () => {
  await using mock = await mockModel(() => "ok");
  const { model, provider } = mock;
  const all = { model, lightweightModel: provider("small"), models: provider };
  await sendToModel({ ...hello, model: "named" }, all, { live: provider("live") });
  await sendToModel({ ...hello, model: "named" }, all, { lightweight: true });
  await sendToModel({ ...hello, model: "a:b" }, { models: (id) => provider(id.slice(2)) });
  await sendToModel({ ...hello, model: "mock-model" }, { model });
  await sendToModel(hello, all, { lightweight: true });
  await sendToModel(hello, { model }, { lightweight: true });
  assert.deepEqual(mock.requests.map((it) => it.model), ["live", "named", "b", "mock-model", "small", "mock-model"]);
  await assert.rejects(sendToModel({ ...hello, model: "other" }, { model }), /Nothing gives the model other/);
  await assert.rejects(sendToModel(hello, {}), /needs a model/);
  await assert.rejects(sendToModel(hello, { model: "openai/gpt" }), /must be an object/);
});

Deno.test("sendToModel() reads version 2 of the model interface", async () => {
  const model = {
    specificationVersion: "v2",
    modelId: "old",
    doGenerate: () => ({
      content: [{ type: "text", text: "Hi" }],
      finishReason: "unknown",
      usage: { inputTokens: 2, outputTokens: undefined },
    }),
  };
  const { usage, finishReason } = await sendToModel(hello, { model });
  assert.deepEqual([usage, finishReason], [{ input: 2, output: 0 }, "other"]);
});

Deno.test("sendToModel() retries rate limits and server errors, and waits as asked", async () => {
  await using mock = await mockModel([httpError(429, "Slow down", 1), httpError(503), "ok"]);
  const start = performance.now();
  assert.equal((await sendToModel(hello, mock)).text, "ok");
  assert.ok(performance.now() - start > 1300);

  mock.restart(() => httpError(429, "Slow down"));
  await assert.rejects(sendToModel(hello, mock), /failed 4 times\. HTTP 429: Slow down/);
  mock.restart([httpError(429, "Quota", 3600)]);
  await assert.rejects(sendToModel(hello, mock), /wait of 3600 seconds/);
  mock.restart([httpError(400, "Bad request"), "ok"]);
  await assert.rejects(sendToModel(hello, mock), /failed\. HTTP 400: Bad request/);
});

Deno.test("sendToModel() stops waiting when aborted", async () => {
  await using mock = await mockModel([httpError(429, "Slow down", 50), "ok"]);
  await assert.rejects(sendToModel(hello, mock, { signal: AbortSignal.timeout(150) }), { name: "TimeoutError" });
  assert.ok(mock.requests.length <= 1);
});

Deno.test("sendToModel() fails on an empty, cut-off or malformed reply", async () => {
  await using mock = await mockModel([" ", { content: "Half a", finishReason: "length" }]);
  await assert.rejects(sendToModel(hello, mock), /was empty/);
  await assert.rejects(sendToModel(hello, mock), /cut off.*max_tokens/);
  await using garbled = await mockModel(() => "ok", { chaos: { malformedRate: 1 } });
  await assert.rejects(sendToModel(hello, garbled), /malformed/);
  await using dropped = await mockModel(() => "word ".repeat(50), { truncateAfterChunks: 3, latency: 5 });
  await assert.rejects(sendToModel(hello, dropped, { onToken() {} }), /failed\. /);
  assert.equal(dropped.requests.length, 1);
});

Deno.test("sendToModel() keeps keys out of its errors", async () => {
  await using mock = await mockModel([
    httpError(401, `Wrong key ${API_KEY.slice(0, 12)}`),
    httpError(400, `Got ${API_KEY} at https://u:pass99@example.test/v1?key=query99`),
  ]);
  for (const expected of [/HTTP 401\. Check the API key/, /Got \[hidden\]/]) {
    const error = await sendToModel(hello, mock).catch((error) => error);
    assert.match(error.message, expected);
    assert.doesNotMatch(Deno.inspect(error), /test-key|pass99|query99/);
  }
});
