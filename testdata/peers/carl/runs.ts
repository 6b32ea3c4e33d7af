import assert from "node:assert/strict";
import * as fc from "fast-check";
import { chainOutcome, parseGraph, parseResult, runGraph, stringifyResult } from "../../../mod.ts";
import { scriptedModel } from "../../../lib/testing/mod.ts";
import { onPurpose, sampling } from "../differences.ts";
import { startPeer } from "../peer.ts";
import { INPUTS, nestingChain, runnableChain } from "./chains.ts";

/** The same as driver.py's. */
const tools = {
  echo: (args) => args,
  first: ({ a }) => a ?? null,
  words: () => ["ash", "birch 7", "Cedar"],
  order: () => ({ id: 17, total: 12.5, paid: true, note: null, items: [{ name: "tea" }, 2] }),
  fail() {
    throw new Error("It failed");
  },
};

async function runHere(text, inputs) {
  const graph = await parseGraph(text, { tools, onWarning() {} });
  return await runGraph(graph, { inputs, onQuestion: () => "yes", model: scriptedModel(({ text }) => text) });
}

onPurpose("An unused `default` namespace is left out of the memory");
function withoutUnused({ memory: { default: usual = {}, ...memory }, ...outcome }) {
  return { ...outcome, memory: Object.keys(usual).length > 0 ? { ...memory, default: usual } : memory };
}

const outcomeOf = (result) => withoutUnused({ success: result.status === "done", ...chainOutcome(result) });
const stepsOf = ({ steps }) =>
  steps.filter(({ status }) => status === "done").toSorted((a, b) =>
    a.wave - b.wave || a.output.number - b.output.number
  )
    .map(({ output: { number, type, result } }) => [number, type, result]);

const step = (step_type, step_config, ...dependencies) => ({ step_type, step_config, dependencies });
const tool = (tool_name, ...after) => step("tool", { tool_name }, ...after);
const memory = (operation, rest, ...after) => step("memory", { operation, memory_key: "k", ...rest }, ...after);
const choice = (condition, next_step, default_step, rest, ...after) =>
  step("conditional", { branches: [{ condition, next_step }], default_step, ...rest }, ...after);
const chainOf = (steps) => ({ steps: steps.map((it, at) => ({ number: at + 1, title: `Do ${at + 1}`, ...it })) });
const keeping = { output_namespace: "default", output_memory_key: "k" };
const handoff = (...steps) => ({
  ...step("agent_handoff", keeping),
  sub_chain: chainOf(steps),
});
const onInput = { condition_context_key: "$outer_context" };
const ran = ({ history }) => history.map((entry) => /\d+/.exec(entry)[0]).join(" ");
const output = ({ output }) => output;
const kept = ({ memory }) => memory.default?.k;

/** For each difference: the steps, what to look at, and its value here and there. */
const UNLIKE = {
  "The dependents of a failed step are skipped": [[tool("fail"), tool("words", 1)], ran, "", "2"],
  "a required argument that has no value": [
    [step("tool", {
      tool_name: "echo",
      input_mapping: { a: "$memory.none" },
      parameters: [{ name: "a", type: "int" }],
    })],
    ran,
    "",
    "1",
  ],
  "A supervisor's reply that names several agents picks none": [
    [{
      ...step("supervisor", { routing_prompt: "docs or code", fallback_agent: "help", ...keeping }),
      agents: Object.fromEntries(
        ["code", "docs", "help"].map((name) => [name, chainOf([memory("read", { default_value: name })])]),
      ),
    }],
    kept,
    "help",
    "docs",
  ],
  "The record of a person's answer has only `status` and `value`": [
    [step("human_input", {}), memory("write", { value_source: "$steps.1.result_data" }, 1)],
    (outcome) => [kept(outcome).value, "request_id" in kept(outcome)],
    ["yes", false],
    ["yes", true],
  ],
  "A conditional skips only its other targets": [
    [choice("empty", 2, 3, onInput), tool("words", 1), tool("words", 1), tool("words", 1)],
    ran,
    "1 2 4",
    "1 2",
  ],
  "A branch waits for its conditional": [
    [tool("words"), choice("empty", 3, 4, onInput, 1), tool("words", 2), tool("words")],
    ran,
    "1 2 3",
    "1 4 2 3",
  ],
  "A later pass of a loop may take a branch out of it": [
    [
      choice("empty", 2, 3, { condition_context_key: "$memory.k" }),
      { ...memory("write", { value_source: "'x'" }, 1), loop_back_to: 1, loop_config: { max_iterations: 1 } },
      tool("words", 1),
    ],
    ran,
    "1 2 1 3",
    "1 2 1",
  ],
  "A condition that throws fails its step": [
    [choice("int(value) > 1", 2, 3, onInput), tool("words", 1), tool("words", 1)],
    ran,
    "",
    "1 3",
  ],
  "A condition tests the result of a history entry": [
    [tool("words"), choice("contains:Do", 3, 4, {}, 1), tool("words", 2), tool("words", 2)],
    ran,
    "1 2 4",
    "1 2 3",
  ],
  "Two steps that append to one list at once keep both items": [
    [memory("append", { value_source: "'a'" }), memory("append", { value_source: "'b'" })],
    kept,
    ["a", "b"],
    ["b"],
  ],
  "A deleted key stays deleted": [
    [memory("write", { value_source: "'a'" }), memory("delete", {}, 1)],
    kept,
    undefined,
    "a",
  ],
  "A nested chain's output goes into the history": [
    [handoff(memory("read", { default_value: "found" }))],
    output,
    "found",
    "Sub-chain completed. 1 steps executed.",
  ],
  "it can read the run's inputs": [
    [handoff(memory("write", { value_source: "city" }), memory("read", {}, 1))],
    kept,
    "Oslo",
    "city",
  ],
  "Results keep letters such as `é` unescaped": [
    [memory("read", { default_value: ["é"] })],
    output,
    '["é"]',
    '["\\u00e9"]',
  ],
  "a pattern's groups as a list": [
    [
      step("transform", { transform_type: "extract", input_key: "'a b'", expression: "(a) (b)" }),
      step("transform", { transform_type: "aggregate", input_key: "$steps.1.result_data" }, 1),
    ],
    output,
    "['a', 'b']",
    "('a', 'b')",
  ],
  "write `2.0` as `2`": [
    [step("tool", { tool_name: "first", input_mapping: { a: "'2'" }, parameters: [{ name: "a", type: "float" }] })],
    output,
    "2",
    "2.0",
  ],
};

Deno.test("chains run here as they do in CARL", async (t) => {
  await using carl = startPeer("carl");
  const runs = [];

  const runThere = async (...args) => withoutUnused(await carl.call("run", ...args));

  await t.step("generated chains give the same output, memory and history", async () => {
    for (const [chain, inputs] of await fc.sample(fc.tuple(runnableChain, fc.constantFrom(...INPUTS)), sampling(200))) {
      const text = JSON.stringify(chain);
      const { files, ...theirs } = await runThere(text, inputs);
      const ours = await runHere(text, inputs);
      assert.deepEqual({ text, inputs, ...outcomeOf(ours) }, { text, inputs, ...theirs });
      runs.push({ text, inputs, files, theirs, ours });
    }
  });

  await t.step("its results and run records load with the same steps, output, memory and history", async () => {
    for (const { text, files, theirs, ours } of runs) {
      const record = await parseResult(files.record);
      assert.deepEqual({ text, ...outcomeOf(record), steps: stepsOf(record) }, {
        text,
        ...theirs,
        steps: stepsOf(ours),
      });
      assert.deepEqual(await parseResult(await stringifyResult(record)), record);
      // A result by itself does not say what the memory held at the start, or where an answer was kept.
      const { given: _given, human_input: _answers, ...memory } = theirs.memory;
      assert.deepEqual({ text, ...outcomeOf(await parseResult(files.full)) }, { text, ...theirs, memory });
      // A summary has only a loop's last pass, and the start of each text.
      const last = new Map(
        stepsOf(ours).map(([number, type, result]) => [number, [number, type, result.slice(0, 1000)]]),
      );
      assert.deepEqual(new Set(stepsOf(await parseResult(files.summary))), new Set(last.values()));
    }
  });

  await t.step("nested chains give the same memory", async () => {
    for (const [chain, given] of await fc.sample(fc.tuple(nestingChain, fc.constantFrom(...INPUTS)), sampling(40))) {
      const [text, { user: _, ...inputs }] = [JSON.stringify(chain), given];
      const [ours, theirs] = [outcomeOf(await runHere(text, inputs)), await runThere(text, inputs)];
      assert.deepEqual([text, ours.success, ours.memory], [text, theirs.success, theirs.memory]);
    }
  });

  await t.step(
    `${onPurpose("Prompts and history are in English")}, but a result in Russian loads as it is`,
    async () => {
      for (const { text, inputs, theirs } of runs.slice(0, 10)) {
        const { files, history } = await carl.call("run", text, inputs, "yes", "ru");
        assert.notDeepEqual(history, theirs.history);
        assert.deepEqual(chainOutcome(await parseResult(files.full)).history, history);
      }
    },
  );

  for (const [name, [steps, pick, here, there]] of Object.entries(UNLIKE)) {
    await t.step(onPurpose(name), async () => {
      const run = [JSON.stringify(chainOf(steps)), { outer_context: "", city: "Oslo" }];
      assert.deepEqual([pick(outcomeOf(await runHere(...run))), pick(await runThere(...run))], [here, there]);
    });
  }
});
