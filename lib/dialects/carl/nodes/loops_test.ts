import assert from "node:assert/strict";
import { setImmediate as tick } from "node:timers/promises";
import * as fc from "fast-check";
import { Chain, chainOutcome, parseResult, resumeGraph, runGraph, stringifyResult } from "../../../../mod.ts";
import { assertRefused } from "../../../../testdata/refusals.ts";

const say = (...dependencies) => ({ dependencies, transformType: "format", inputKey: "'x'" });
const numbersIn = (history) => [...history.matchAll(/^Step (\d+)\./gm)].map(([, number]) => Number(number));
const order = (result) => numbersIn(chainOutcome(result).history.join("\n"));
const passing = (nextStep, defaultStep) => ({
  dependencies: [1],
  conditionContextKey: "$steps.1.result_data",
  branches: [{ condition: "v", nextStep }],
  defaultStep,
});

/** CARL's way: batch after batch, and a loop makes its steps pending again. */
function byBatches(steps) {
  const [history, done, repeats] = [[], new Set(), new Map()];
  const seen = [];
  while (done.size < steps.length) {
    const batch = steps.filter((it) => !done.has(it.number) && it.dependencies.every((other) => done.has(other)));
    for (const { number } of batch) seen.push(`${number} after ${history}`), done.add(number);
    history.push(...batch.map(({ number }) => number));
    for (const { number, loopBackTo, loopConfig } of batch.filter((it) => it.loopBackTo)) {
      const repeat = (repeats.get(number) ?? 0) + 1;
      repeats.set(number, repeat > loopConfig.maxIterations ? 0 : repeat);
      if (repeats.get(number)) { for (let again = loopBackTo; again <= number; again++) done.delete(again); }
    }
  }
  return { history, seen: seen.sort() };
}

Deno.test("whatever the timing and the wiring, loops run their steps in CARL's order", async () => {
  const step = fc.record({ picks: fc.array(fc.nat(), { maxLength: 3 }), delay: fc.nat(3) });
  const check = async (drawn, marks, isNested, maxWorkers) => {
    const steps = drawn.map(({ picks }, index) => ({
      number: index + 1,
      dependencies: index === 0 ? [] : picks.map((pick) => pick % index + 1),
    }));
    const [a, b, c, d] = marks.map((mark) => mark % steps.length + 1).sort((a, b) => a - b);
    const loops = isNested ? [[a, d], ...c < d ? [[b, c]] : []] : [[a, b], ...b < c ? [[c, d]] : []];
    for (const [start, end] of loops) {
      Object.assign(steps[end - 1], { loopBackTo: start, loopConfig: { maxIterations: 2 } });
      for (let number = start; number < end; number++) steps[end - 1].dependencies.push(number);
    }
    // Nothing outside a loop follows its middle, where CARL's batches depend on when the loop resets them.
    for (const { number, dependencies } of steps) {
      for (const [start, end] of loops) {
        if (number > end && dependencies.some((other) => other >= start && other < end)) dependencies.push(end);
      }
    }
    const chain = new Chain("random", { maxWorkers });
    for (const { number, ...rest } of steps.toReversed()) {
      chain.tool(number, "Step", { ...rest, toolName: "work", inputMapping: { n: `'${number}'`, all: "$history" } });
    }
    const seen = [];
    async function work({ n, all }) {
      seen.push(`${n} after ${numbersIn(all)}`);
      for (let left = drawn[n - 1].delay; left > 0; left--) await tick();
    }
    const result = await runGraph(chain.toGraph(), { tools: { work } });
    assert.deepEqual({ history: order(result), seen: seen.sort() }, byBatches(steps));
  };
  const property = fc.asyncProperty(
    fc.array(step, { minLength: 2, maxLength: 9, size: "max" }),
    fc.array(fc.nat(), { minLength: 4, maxLength: 4 }),
    fc.boolean(),
    fc.integer({ min: 1, max: 4 }),
    check,
  );
  await fc.assert(property, { seed: 6, numRuns: 150 });
});

Deno.test("a branch out of a loop runs on the pass that takes it, and never if none does", async () => {
  const repeating = { ...say(2), loopBackTo: 1, loopConfig: { maxIterations: 2 } };
  const checking = () => new Chain().tool(1, "Check", { toolName: "check" });
  const direct = checking()
    .conditional(2, "Good?", passing(4, 3))
    .transform(3, "Mend", repeating)
    .transform(4, "Publish", say(2))
    .transform(5, "Announce", say(1, 4))
    .transform(6, "Either way", say(3, 4));
  const indirect = checking()
    .conditional(2, "Good?", passing(3, 4))
    .transform(3, "Accept", say(2))
    .transform(4, "Mend", repeating)
    .transform(5, "Publish", say(3))
    .transform(6, "Announce", say(1, 5));
  const cases = [
    [direct, 1, [1, 2, 4, 5, 6]],
    [direct, 3, [1, 2, 3, 1, 2, 3, 1, 2, 4, 5, 6]],
    [direct, 9, [1, 2, 3, 1, 2, 3, 1, 2, 3, 6]],
    [indirect, 2, [1, 2, 4, 1, 2, 3, 5, 6]],
    [indirect, 9, [1, 2, 4, 1, 2, 4, 1, 2, 4]],
  ];
  for (const [chain, goodPass, expected] of cases) {
    let pass = 0;
    const result = await runGraph(chain.toGraph(), { tools: { check: () => ++pass === goodPass } });
    assert.deepEqual([result.status, order(result)], ["done", expected]);
  }
});

Deno.test("the end of a loop waits for every step in it, and for what those depend on", async () => {
  const graph = new Chain()
    .transform(1, "Start", say())
    .transform(2, "Beside", say(5))
    .transform(3, "End", { ...say(1), loopBackTo: 1, loopConfig: { maxIterations: 1 } })
    .transform(4, "Outside", say())
    .tool(5, "Late", { dependencies: [4], toolName: "late" })
    .toGraph();
  assert.deepEqual(order(await runGraph(graph, { tools: { late() {} } })), [1, 4, 5, 2, 3, 1, 2, 3]);
  assert.deepEqual(order(await runGraph(graph, { tools: { late: () => JSON.parse("") } })), [1, 4]);
});

Deno.test("a loop with a join and a person in it goes on from a saved result at each pass", async () => {
  const graph = new Chain()
    .transform(1, "Outside", say())
    .transform(2, "Draft", say())
    .humanInput(3, "More?", { dependencies: [1, 2], loopBackTo: 2, loopConfig: { conditionKey: "$steps.3.result" } })
    .transform(4, "Finish", say(1, 3))
    .toGraph();
  let result = await runGraph(graph);
  for (const answer of ["more", "more", ""]) {
    result = await resumeGraph(graph, await parseResult(await stringifyResult(result)), { answer });
  }
  assert.deepEqual([result.status, order(result)], ["done", [1, 2, 3, 2, 3, 2, 3, 4]]);
});

Deno.test("loops may overlap or take turns on two branches, and an outer one waits for an inner", async () => {
  const back = (loopBackTo, ...dependencies) => ({
    ...say(...dependencies),
    loopBackTo,
    loopConfig: { maxIterations: 1 },
  });
  const start = () => new Chain().transform(1, "A", say()).transform(2, "B", say(1));
  const overlapping = start().transform(3, "C", back(1, 1, 2)).transform(4, "D", back(3, 3)).toGraph();
  assert.deepEqual(order(await runGraph(overlapping)), [1, 2, 3, 1, 2, 3, 4, 3, 1, 2, 3, 4]);

  const turns = new Chain().tool(1, "Check", { toolName: "check" }).conditional(2, "Which?", passing(3, 4))
    .transform(3, "C", back(1, 2)).transform(4, "D", back(1, 2)).toGraph();
  let pass = 0;
  assert.deepEqual(order(await runGraph(turns, { tools: { check: () => ++pass === 1 } })), [1, 2, 3, 1, 2, 4, 1, 2, 4]);

  const rivals = start().transform(3, "C", back(2, 2)).transform(4, "D", back(1, 1));
  assert.deepEqual(order(await runGraph(rivals.toGraph())), [1, 2, 3, 2, 3, 4, 1, 2, 3, 2, 3, 4]);

  const crowded = new Chain();
  for (let number = 1; number <= 101; number++) crowded.transform(number, "Step", back(1));
  await assertRefused(() => crowded.toGraph(), "limit", "nodes.step_1", /more than 100 loops/);
});

Deno.test("a step that waits for a loop's end runs after the loop, whatever its number", async () => {
  const graph = new Chain().transform(1, "Start", say()).transform(2, "After", say(3))
    .transform(3, "End", { ...say(1), loopBackTo: 1, loopConfig: { maxIterations: 1 } }).toGraph();
  const result = await runGraph(graph);
  assert.deepEqual([result.status, order(result)], ["done", [1, 3, 1, 3, 2]]);
});

Deno.test("a loop of tool steps does not wait for an unrelated step, and the state has its last pass", async () => {
  const { promise, resolve } = Promise.withResolvers();
  let pass = 0;
  const graph = new Chain()
    .tool(1, "Slow", { toolName: "wait", timeout: 2 })
    .tool(2, "Count", { toolName: "count" })
    .transform(4, "End", { ...say(2), loopBackTo: 2, loopConfig: { maxIterations: 2 } })
    .transform(3, "Beside", { ...say(2), inputKey: "$steps.2.result" })
    .tool(5, "Release", { dependencies: [3, 4], toolName: "release", inputMapping: { value: "$steps.3.result" } })
    .toGraph();
  const tools = { wait: () => promise, count: () => ++pass, release: ({ value }) => resolve(`Pass ${value}`) };
  const { state } = await runGraph(graph, { tools });
  assert.deepEqual([state.step_1, state.step_3], ["Pass 3", "3"]);
});
