import { context, SpanKind, SpanStatusCode, trace } from "@opentelemetry/api";
import { AsyncLocalStorageContextManager } from "@opentelemetry/context-async-hooks";
import { BasicTracerProvider, InMemorySpanExporter, SimpleSpanProcessor } from "@opentelemetry/sdk-trace-base";
import assert from "node:assert/strict";
import { Graph, promptNode, runGraph, subgraphNode } from "../../mod.ts";
import { fail, logging } from "../../testdata/runs.ts";
import { callingModel } from "../../testdata/scripted_model.ts";

const alone = (node) => new Graph("desk", { mode: "static" }).addNode(node).setEntry(node.name);
const inputs = { messages: [{ role: "user", content: "PRIVATE question, hunter2-41-key" }] };

function recorder() {
  const exporter = new InMemorySpanExporter();
  const provider = new BasicTracerProvider({ spanProcessors: [new SimpleSpanProcessor(exporter)] });
  const spans = () => exporter.getFinishedSpans();
  const pathOf = (span) => {
    const parent = spans().find((it) => it.spanContext().spanId === span.parentSpanContext?.spanId);
    return parent ? `${pathOf(parent)} > ${span.name}` : span.name;
  };
  return {
    provider,
    tracer: provider.getTracer("test"),
    paths: () => spans().map(pathOf),
    named: (name) => spans().find((span) => span.name === name),
    text: () =>
      JSON.stringify(spans().map(({ name, attributes, status, events }) => [name, attributes, status, events])),
  };
}

function runAgent(look, options) {
  const model = { ...callingModel(["look", { q: "PRIVATE" }]), provider: "google.generative-ai", modelId: "gemini" };
  const agent = promptNode("agent", { instructions: "PRIVATE rules", tools: { look }, temperature: 0.5 });
  return runGraph(alone(subgraphNode("outer", { subgraph: alone(agent) })), { model, inputs, ...options });
}

Deno.test("a run, its steps and their calls are spans by the GenAI conventions, and hold no content", async () => {
  const spans = recorder();
  await runAgent(() => fail("PRIVATE failure"), { tracing: { tracer: spans.tracer } });
  const step = "invoke_workflow desk > step outer > step agent";
  assert.deepEqual(spans.paths(), [
    `${step} > chat gemini`,
    `${step} > execute_tool look`,
    step,
    `${step} > chat gemini`,
    step,
    "invoke_workflow desk > step outer",
    "invoke_workflow desk",
  ]);
  const { "graphkeep.run.id": runId, ...attributes } = spans.named("chat gemini").attributes;
  assert.deepEqual(attributes, {
    "gen_ai.operation.name": "chat",
    "gen_ai.provider.name": "gcp.gemini",
    "gen_ai.request.model": "gemini",
    "gen_ai.request.temperature": 0.5,
    "gen_ai.response.model": "gemini",
    "gen_ai.response.finish_reasons": ["tool_call"],
    "gen_ai.usage.input_tokens": 1,
    "gen_ai.usage.output_tokens": 1,
  });
  assert.equal(spans.named("chat gemini").kind, SpanKind.CLIENT);
  assert.equal(spans.named("invoke_workflow desk").attributes["graphkeep.run.id"], runId);
  const { status, attributes: ofTool } = spans.named("execute_tool look");
  assert.deepEqual([status.code, ofTool["error.type"], ofTool["gen_ai.tool.name"]], [
    SpanStatusCode.ERROR,
    "Error",
    "look",
  ]);
  assert.doesNotMatch(spans.text(), /PRIVATE/);
});

Deno.test("recordContent adds prompts, arguments and results, but no secret", async () => {
  const spans = recorder();
  const tracing = { tracer: spans.tracer, recordContent: true };
  await runAgent(() => ({ found: 1n }), { tracing, secrets: { KEY: "hunter2-41-key" } });
  const read = (name, key) => JSON.parse(spans.named(name).attributes[`gen_ai.${key}`]);
  assert.deepEqual(read("chat gemini", "input.messages").at(-1), {
    role: "user",
    parts: [{ type: "text", content: "PRIVATE question, [secret KEY]" }],
  });
  assert.deepEqual(read("chat gemini", "output.messages")[0].parts[0].arguments, { q: "PRIVATE" });
  assert.deepEqual(read("execute_tool look", "tool.call.result"), { found: "1" });
  assert.doesNotMatch(spans.text(), /hunter2/);
});

Deno.test("a registered provider is used with no option, and the caller's and the tool's spans nest", async () => {
  const spans = recorder();
  trace.setGlobalTracerProvider(spans.provider);
  context.setGlobalContextManager(new AsyncLocalStorageContextManager().enable());
  try {
    await runGraph(logging("a"), { tracing: false });
    assert.deepEqual(spans.paths(), []);
    const query = () => spans.tracer.startSpan("query").end();
    await spans.tracer.startActiveSpan("POST", (span) => runAgent(query).finally(() => span.end()));
    assert.ok(
      spans.paths().includes("POST > invoke_workflow desk > step outer > step agent > execute_tool look > query"),
    );
    await runGraph(logging({ broken: () => fail() }));
    for (const name of ["step broken", "invoke_workflow test"]) {
      assert.deepEqual([spans.named(name).status.code, spans.named(name).attributes["error.type"]], [
        SpanStatusCode.ERROR,
        "node",
      ]);
    }
  } finally {
    trace.disable();
    context.disable();
  }
});
