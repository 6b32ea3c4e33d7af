import assert from "node:assert/strict";
import * as fc from "fast-check";
import * as graphkeep from "../../mod.ts";
import { assertRefused, issuesOf } from "../../testdata/refusals.ts";
import { logging } from "../../testdata/runs.ts";
import { testFolder } from "../../testdata/test_folder.ts";

const { loadResult, loadRunRecord, parseResult, resultFromData, resultToData, runGraph, saveResult, stringifyResult } =
  graphkeep;
const giving = (value) => runGraph(logging({ a: () => ({ value }) }));
const frozenSample = (name) => new URL(`../../testdata/results/${name}`, import.meta.url);

Deno.test("a result and a step come back exactly from data, JSON and YAML", async () => {
  const anything = fc.anything({
    withBigInt: true,
    withDate: true,
    withMap: true,
    withSet: true,
    withTypedArray: true,
  });
  const tricky = fc.constantFrom({ $date: "x" }, { durationMs: 1, tool_calls: [] }, "yes", -0);
  await fc.assert(
    fc.asyncProperty(fc.oneof(anything, tricky), async (value) => {
      const result = await giving([value]);
      assert.deepEqual(await resultFromData(JSON.parse(JSON.stringify(await resultToData(result)))), result);
      const [step] = result.steps;
      assert.deepEqual(await graphkeep.stepFromData(await graphkeep.stepToData(step)), step);
      for (const format of ["json", "yaml"]) {
        assert.deepEqual(await parseResult(await stringifyResult(result, { format })), result);
        assert.deepEqual(await graphkeep.parseStep(await graphkeep.stringifyStep(step, { format })), step);
      }
    }),
    { seed: 3, numRuns: 100, examples: [[new Date(0)]] },
  );
});

Deno.test("a value that cannot be saved is refused by its path, and the old file stays", async () => {
  using folder = testFolder({ "run.json": "old" });
  const issues = await issuesOf(saveResult({ ...await giving(1), state: { value: /a/ } }, folder.path("run.json")));
  assert.deepEqual(issues[0].path, ["result", "state", "value"]);
  assert.match(issues[0].message, /instance of RegExp .* give plain data/);
  assert.equal(Deno.readTextFileSync(folder.path("run.json")), "old");
});

Deno.test("a summary marks each clip, and cannot be resumed", async () => {
  const result = await giving({ text: "x".repeat(1500), list: Array(150).fill(0), short: "kept" });
  const summary = await parseResult(await stringifyResult(result, { summary: true }));
  for (const { value } of [summary.state, summary.steps[0].output]) {
    assert.equal(value.text, `${"x".repeat(1000)}… [500 more characters]`);
    assert.deepEqual([value.list.length, value.list.at(-1), value.short], [101, "[50 more items]", "kept"]);
  }
  assert.match(await graphkeep.stringifyStep(result.steps[0], { summary: 2 }), /"ke… \[2 more characters\]"/);
  await assertRefused(graphkeep.resumeGraph(logging("a"), summary), "invalid_value", "summary", /full result/);
});

Deno.test("a wrong, damaged or newer file is named as such, with its place", async () => {
  const text = await stringifyResult(await giving(1), { format: "yaml" });
  await assertRefused(parseResult("version: 2\nnodes: {}"), "invalid_value", "", /not a saved result/);
  using folder = testFolder({ "run.yaml": text.replace(/duration_ms: .*/, "duration_ms: soon") });
  const [{ path, line, file }] = await issuesOf(loadResult(folder.path("run.yaml")));
  assert.deepEqual([path.join("."), file], ["result.steps.0.duration_ms", folder.path("run.yaml")]);
  assert.match(text.split("\n")[line - 1], /duration_ms/);
  await assert.rejects(parseResult(text.replace("version: 2", "version: 9")), {
    name: "FormatNewerError",
    required: 9,
  });
});

Deno.test("each missing or mistyped part of a result is named", async () => {
  const data = await resultToData(await giving(1));
  const [step] = data.result.steps;
  delete step.started_at;
  Object.assign(step, { status: "over", next: [{ to: 1 }, null], deltas: {} });
  const issues = await issuesOf(resultFromData(data));
  assert.deepEqual(issues.map(({ code, path }) => `${code} ${path.slice(3).join(".")}`), [
    "invalid_value status",
    "invalid_value deltas",
    "invalid_value next.0.to",
    "invalid_value next.1",
    "missing_key started_at",
  ]);
  for (const { message } of issues) assert.match(message, /damaged or was edited/);
  await assertRefused(resultFromData({ ...data, result: undefined }), "invalid_value", "result", /damaged/);
});

Deno.test("a result whose steps do not fit the graph is refused on resuming", async () => {
  const graph = logging({ a: undefined, b: (_, { ask }) => ask({ prompt: "?" }) }).addEdge("a", "b");
  const text = await stringifyResult(await runGraph(graph));
  for (const [from, to] of [['"id": 0', '"id": 7'], ['"to": "b"', '"to": "c"'], ['"edge": 0', '"edge": 5']]) {
    const edited = await parseResult(text.replace(from, to));
    await assertRefused(graphkeep.resumeGraph(graph, edited), "invalid_value", "steps.0", /does not fit the graph/);
  }
});

Deno.test("a run record holds graph, inputs, result and versions, and no secret", async () => {
  using folder = testFolder();
  const KEY = "sk-live-51Hx9qTb";
  const graph = new graphkeep.Graph("ask").setEntry("ask")
    .addNode(graphkeep.humanNode("ask", { promptTemplate: graphkeep.secret("KEY", KEY) }));
  const result = await runGraph(graph, { inputs: { day: new Date(0) } });
  for (const path of [folder.path("record.json"), folder.path("record.yaml")]) {
    await graphkeep.saveRunRecord({ graph, result }, path);
    assert.ok(!Deno.readTextFileSync(path).includes(KEY));
    assert.deepEqual(await loadResult(path), result);
    const record = await loadRunRecord(path, { secrets: { KEY } });
    assert.deepEqual([record.inputs, record.runtime.deno], [{ day: new Date(0) }, Deno.version.deno]);
    assert.equal((await graphkeep.resumeGraph(record.graph, record.result, { answer: "yes" })).status, "done");
  }
});

Deno.test("files of format version 1 still open, and their run resumes", async () => {
  const { graph, result } = await loadRunRecord(frozenSample("v1_record.yaml"), { tools: { price: () => 0 } });
  assert.deepEqual(await loadResult(frozenSample("v1_result.json")), result);
  const step = await graphkeep.parseStep(Deno.readTextFileSync(frozenSample("v1_step.json")));
  assert.deepEqual(step.toolCalls[0].result, { cents: 1250n, until: new Date("2030-01-01") });
  const { status, state, steps } = await graphkeep.resumeGraph(graph, result, { answer: "yes" });
  assert.deepEqual([status, state.quote_output], ["done", "It costs 12.50"]);
  assert.deepEqual(steps.map(({ node }) => node), ["quote", "quote", "review"]);
});

Deno.test("a result replaces an earlier one, but a graph only when told to", async () => {
  const graph = "# Mine\nnodes: { a: null }\n";
  using folder = testFolder({ "agent.yaml": graph, "empty.json": "" });
  const [path, result] = [folder.path("agent.yaml"), await giving(1)];
  await assertRefused(saveResult(result, path), "file", "", /holds a graph .* replace: true/);
  await assertRefused(
    graphkeep.saveRunRecord({ graph: new graphkeep.Graph(), result }, path),
    "file",
    "",
    /holds a graph/,
  );
  assert.equal(Deno.readTextFileSync(path), graph);
  await saveResult(await giving(2), path, { replace: true });
  for (const file of [path, folder.path("empty.json")]) {
    await saveResult(result, file);
    assert.deepEqual(await loadResult(file), result);
  }
});
