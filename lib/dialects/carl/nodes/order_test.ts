import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import * as fc from "fast-check";
import { Chain, chainOutcome, resumeGraph, runGraph } from "../../../../mod.ts";

const quiet = { onWarning() {} };
const say = (text, ...dependencies) => ({ dependencies, transformType: "format", inputKey: `'${text}'` });
const ran = (result, status = "done") =>
  result.steps.filter((step) => step.status === status).map(({ node }) => Number(node.slice(5))).sort((a, b) => a - b);
const numbersIn = (history) => [...(history ?? "").matchAll(/^Step (\d+)\./gm)].map(([, number]) => Number(number));

Deno.test("whatever the timing, a step that reads the history sees the earlier batches, by batch and number", async () => {
  const step = fc.record({ picks: fc.array(fc.nat(), { maxLength: 3 }), delay: fc.nat(3), reads: fc.boolean() });
  const check = async (steps, maxWorkers) => {
    const chain = new Chain("random", { maxWorkers });
    const batch = new Map();
    // Numbers run against the order of declaration.
    const numberAt = (index) => (index * 7) % 13;
    steps.forEach(({ picks, delay, reads }, index) => {
      const dependencies = index === 0 ? [] : picks.map((pick) => numberAt(pick % index));
      batch.set(numberAt(index), Math.max(-1, ...dependencies.map((number) => batch.get(number))) + 1);
      const inputMapping = { number: `'${numberAt(index)}'`, delay: `'${delay}'`, ...reads && { history: "$history" } };
      chain.tool(numberAt(index), "Step", { dependencies, toolName: "work", inputMapping });
    });
    const inOrder = [...batch.keys()].sort((a, b) => batch.get(a) - batch.get(b) || a - b);
    let running = 0;
    async function work({ number, delay, history }) {
      assert.ok(++running <= maxWorkers);
      const expected = inOrder.filter((other) => batch.get(other) < batch.get(Number(number)));
      if (history !== undefined) assert.deepEqual(numbersIn(history), expected);
      await sleep(Number(delay));
      running--;
    }
    const result = await runGraph(chain.toGraph(), { tools: { work } });
    assert.equal(result.error, undefined);
    assert.deepEqual(numbersIn(chainOutcome(result).history.join("\n")), inOrder);
  };
  const steps = fc.array(step, { minLength: 1, maxLength: 12, size: "max" });
  await fc.assert(fc.asyncProperty(steps, fc.integer({ min: 1, max: 4 }), check), { seed: 6, numRuns: 80 });
});

Deno.test("a step that reads only what it depends on does not wait for an unrelated one", async () => {
  const { promise, resolve } = Promise.withResolvers();
  const graph = new Chain()
    .tool(1, "Slow", { toolName: "wait", timeout: 2 })
    .transform(2, "Quick", say("a"))
    .transform(3, "Next", say("b", 2))
    .tool(4, "Release", { dependencies: [3], toolName: "release", inputMapping: { value: "$steps.2.result" } })
    .toGraph();
  const result = await runGraph(graph, { tools: { wait: () => promise, release: ({ value }) => resolve(value) } });
  assert.equal(result.state.step_1, "a");
});

Deno.test("a conditional skips only its own untaken branches", async () => {
  const branches = [{ condition: "equals:left", nextStep: 3 }, { condition: "equals:right", nextStep: 5 }];
  const graph = new Chain()
    .transform(1, "Start", say("x"))
    .conditional(2, "Choose", { dependencies: [1], conditionContextKey: "$outer_context", branches })
    .transform(3, "Left", say("x", 2))
    .transform(4, "More left, which also needs the start", say("x", 1, 3))
    .transform(5, "Right, with no declared dependency", say("x"))
    .transform(6, "Both end here", say("x", 4, 5))
    .transform(7, "Unrelated", say("x", 1))
    .transform(8, "After the unrelated", say("x", 7))
    .transform(9, "After the choice, whichever", say("x", 2))
    .toGraph();
  for (const [outer_context, skipped] of [["left", [5]], ["right", [3, 4]], ["neither", [3, 4, 5, 6]]]) {
    const result = await runGraph(graph, { inputs: { outer_context } });
    assert.deepEqual([result.status, ran(result, "skipped"), result.steps.length], ["done", skipped, 9]);
  }
});

Deno.test("conditionals nest, and a branch may fall through to another", async () => {
  const on = (word, nextStep, defaultStep, ...dependencies) => (
    {
      dependencies,
      conditionContextKey: "$outer_context",
      branches: [{ condition: `contains:${word}`, nextStep }],
      defaultStep,
    }
  );
  const graph = new Chain()
    .conditional(1, "If", on("a", 3, 2))
    .conditional(2, "Else if", on("b", 3, 4, 1))
    .transform(3, "Prepare", say("x", 1, 2))
    .transform(4, "Finish", say("x", 2, 3))
    .toGraph();
  for (const [outer_context, done] of [["a", [1, 3, 4]], ["b", [1, 2, 3, 4]], ["c", [1, 2, 4]]]) {
    assert.deepEqual(ran(await runGraph(graph, { inputs: { outer_context } })), done);
  }
});

Deno.test("a condition that throws fails the run", async () => {
  const graph = new Chain()
    .conditional(1, "If", {
      conditionContextKey: "'many'",
      branches: [{ condition: "int(v) > 1", nextStep: 2 }],
      defaultStep: 2,
    })
    .transform(2, "Then", say("x", 1)).toGraph();
  assert.match((await runGraph(graph)).error.message, /int\(v\) > 1 could not be tested: int cannot read "many"/);
});

function failing(failFast) {
  return new Chain("failing", { failFast, maxWorkers: 1 })
    .tool(1, "Break", { toolName: "flaky" })
    .transform(2, "Other", say("x"))
    .transform(3, "Needs both", say("x", 1, 2))
    .transform(4, "Needs that", say("x", 3))
    .transform(5, "Reads the history", { dependencies: [2], transformType: "format" })
    .toGraph();
}

Deno.test("a failure holds back its dependents, or with failFast every step, and the run can be resumed", async () => {
  const tools = { flaky: () => Promise.reject(new Error("Down")) };
  const result = await runGraph(failing(false), { tools });
  assert.deepEqual([result.status, result.error.node, ran(result)], ["failed", "step_1", [2, 5]]);
  assert.deepEqual(result.skipped, [{ node: "step_3", after: "step_1" }, { node: "step_4", after: "step_1" }]);
  const resumed = await resumeGraph(failing(false), result, { tools: { flaky: () => "up" } });
  assert.deepEqual([resumed.status, ran(resumed)], ["done", [1, 2, 3, 4, 5]]);

  const fast = await runGraph(failing(true), { tools });
  assert.deepEqual([ran(fast), fast.skipped.length], [[], 4]);
});

Deno.test("a loop repeats its steps while its condition holds, and the steps around it run once", async () => {
  const graph = new Chain()
    .transform(1, "Before", say("x"))
    .tool(2, "Count", { dependencies: [1], toolName: "count" })
    .transform(3, "Second start", say("x"))
    .transform(4, "Needs a step outside", say("x", 1, 2))
    .memory(5, "Note", {
      dependencies: [3, 4],
      operation: "write",
      memoryKey: "more",
      valueSource: "$steps.2.result_data.more",
      loopBackTo: 2,
      loopConfig: { conditionKey: "$memory.more", maxIterations: 3 },
    })
    .transform(6, "Off the middle", say("x", 2))
    .transform(7, "After", { dependencies: [2, 5], transformType: "format", inputKey: "$steps.2.result_data.count" })
    .toGraph();
  for (const [wanted, passes] of [[1, 1], [3, 3], [99, 4]]) {
    let count = 0;
    const result = await runGraph(graph, { tools: { count: () => ({ count: ++count, more: count < wanted }) } });
    assert.deepEqual(ran(result), [1, ...[2, 3, 4, 5].flatMap((number) => Array(passes).fill(number)), 6, 7]);
    assert.equal(chainOutcome(result).output, String(passes));
  }
});

Deno.test("loops nest, negate their condition, and hold conditionals", async () => {
  const graph = new Chain()
    .tool(1, "Outer", { toolName: "count" })
    .conditional(2, "First pass?", {
      dependencies: [1],
      conditionContextKey: "$metadata.step_1",
      branches: [{ condition: "v == 1", nextStep: 3 }],
      defaultStep: 4,
    })
    .transform(3, "Only once", say("x", 2))
    .transform(4, "Inner", { ...say("x", 2, 3), loopBackTo: 4, loopConfig: { maxIterations: 1 } })
    .tool(5, "Until", {
      dependencies: [4],
      toolName: "isDone",
      loopBackTo: 1,
      loopConfig: { conditionKey: "$steps.5.result_data", negateCondition: true },
    })
    .toGraph();
  let count = 0;
  const result = await runGraph(graph, { tools: { count: () => ++count, isDone: () => count === 2 } });
  assert.deepEqual(numbersIn(chainOutcome(result).history.join("\n")), [1, 2, 3, 4, 4, 5, 1, 2, 4, 4, 5]);
});

Deno.test("a cache spares a repeat with the same key, and metrics score each result", async () => {
  let calls = 0;
  const graph = new Chain()
    .tool(1, "Fetch", {
      toolName: "fetch",
      cache: { keyFn: ({ history }) => ({ early: history.length < 4 }) },
      metrics: { length: (result) => result.length, broken: () => JSON.parse("") },
    })
    .transform(2, "Again", { ...say("x", 1), loopBackTo: 1, loopConfig: { maxIterations: 3 } })
    .toGraph(quiet);
  const { steps } = await runGraph(graph, { tools: { fetch: () => "a".repeat(++calls) } });
  assert.deepEqual(steps.filter(({ node }) => node === "step_1").map(({ output }) => output.metrics.length), [
    1,
    1,
    2,
    2,
  ]);
  assert.match(steps[0].output.warning, /metric broken failed/);
});

Deno.test("a step beside a loop's end leads out of the loop once, whichever of the two is quicker", async () => {
  const graph = new Chain()
    .transform(1, "Start", say("x"))
    .tool(2, "Beside", { dependencies: [1], toolName: "beside" })
    .tool(3, "End", { dependencies: [1], toolName: "end", loopBackTo: 1, loopConfig: { maxIterations: 1 } })
    .transform(4, "Outside", say("x", 2))
    .toGraph();
  for (const [beside, end] of [[[10, 0], [0, 10]], [[0, 10], [10, 0]]]) {
    const result = await runGraph(graph, {
      tools: { beside: () => sleep(beside.shift()), end: () => sleep(end.shift()) },
    });
    assert.deepEqual(ran(result), [1, 1, 2, 2, 3, 3, 4]);
  }
});
