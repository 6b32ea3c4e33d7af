import assert from "node:assert/strict";
import { chainOutcome, loadResult, parseResult, parseStep, resultFromData, stringifyResult } from "../../../../mod.ts";
import { assertRefused } from "../../../../testdata/refusals.ts";

const path = `${import.meta.dirname}/../../../../testdata/chains/run_record.json`;
const record = JSON.parse(Deno.readTextFileSync(path));

Deno.test("CARL's run record loads with its steps, inputs, history and memory, and saves as ours", async () => {
  const result = await loadResult(path);
  assert.deepEqual(result.error, { code: "node", node: "step_3", message: "rate limit" });
  assert.deepEqual(result.steps.map(({ status }) => status), ["done", "done", "failed", "skipped"]);
  assert.deepEqual([result.graph, result.inputs.outer_context, result.usage.input, result.durationMs], [
    "weather",
    "Oslo",
    40,
    1500,
  ]);
  assert.deepEqual([result.startedAt, result.steps[0].startedAt], [Date.UTC(2026, 0, 1), Date.UTC(2026, 0, 1)]);
  assert.deepEqual(chainOutcome(result), {
    output: "Written to default.sky",
    history: record.result.history,
    memory: { default: { unit: "C", sky: "rain" } },
  });
  assert.deepEqual([result.state.step_1, result.state.carl.metadata, result.state.carl.runtime_info], [
    { sky: "rain" },
    { note: { $set: 1 } },
    record.runtime_info,
  ]);
  assert.deepEqual([result.steps[1].output.type, result.steps[1].output.metrics, result.steps[2].output.carl.model], [
    "tool",
    { length: 15 },
    "small",
  ]);
  assert.deepEqual(await parseResult(await stringifyResult(result)), result);
});

Deno.test("a result by itself loads, full or summary, and a cut text is marked", async () => {
  assert.deepEqual((await resultFromData(record.result)).steps, (await loadResult(path)).steps);
  const step = (step_number, result) => ({ step_number, step_title: "Write", success: true, result, _truncated: true });
  const summary = await parseResult(
    JSON.stringify({
      success: true,
      step_results: [step(2, "a".repeat(1000)), step(1, null)],
      total_steps: 2,
      _full: false,
    }),
  );
  assert.deepEqual(summary.steps.map(({ output }) => "warning" in output), [true, false]);
  assert.deepEqual([summary.status, summary.summary, chainOutcome(summary).output], ["done", true, ""]);
});

Deno.test("a malformed result is refused at its key", async () => {
  const text = JSON.stringify({ success: true, step_results: [{ step_number: "one", step_title: "", success: true }] });
  await assertRefused(parseResult(text), "invalid_value", "step_results.0.step_number", /number/);
});

Deno.test("one of CARL's steps loads by itself", async () => {
  assert.deepEqual(await parseStep(JSON.stringify(record.result.step_results[0])), (await loadResult(path)).steps[0]);
});

Deno.test("a loop's earlier passes come back as steps, and the record's final memory is not changed again", async () => {
  const pass = (batch_index, appended) => ({
    step_number: 1,
    step_title: "Note",
    step_type: "memory",
    success: true,
    result: "Appended to default.log",
    result_data: { namespace: "default", key: "log", appended },
    profiling: { batch_index },
  });
  const history = ["Шаг 1. Note\nраз\n", "Шаг 1. Note\nдва\n"];
  const context_metadata = { loop_iteration_history: { 1: [{ results: [pass(0, "a")] }] } };
  const result = { success: true, step_results: [pass(1, "b")], history, context_metadata };
  const memory = { default: { log: ["a", "b"] } };
  const expected = { output: "Appended to default.log", history, memory };
  assert.deepEqual(chainOutcome(await resultFromData(result)), expected);
  const input = { memory, context_metadata: { step_results: {} } };
  assert.deepEqual(chainOutcome(await resultFromData({ ...record, input, result })), expected);
});
