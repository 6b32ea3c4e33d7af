import assert from "node:assert/strict";
import {
  autonomousNode,
  fanOutNode,
  functionNode,
  Graph,
  humanNode,
  loopNode,
  parallelNode,
  parseGraph,
  promptNode,
  resumeGraph,
  retryNode,
  runGraph,
  stdPassNode,
  stdSubgraphNode,
  stdTemplateNode,
  stringifyGraph,
  subgraphNode,
} from "../../mod.ts";
import { custom, stored, wait } from "../../testdata/runs.ts";
import { scriptedModel } from "../../testdata/scripted_model.ts";

const inputs = { question: "Go" };
const times = (count, make) => Array.from({ length: count }, (_, index) => make(index));
const ask = (name = "ask") => promptNode(name, {});
const REQUEST = { messages: [{ role: "user", content: "Go" }] };

/** A graph in which all these nodes start at once. */
function graphOf(nodes, options = {}) {
  const graph = new Graph("test", options);
  for (const node of nodes) graph.addNode(node);
  return graph.setEntry(...nodes.map(({ name }) => name));
}

/** A model that takes a moment, and notes the most calls that it has had at once. Each call uses 2 tokens. */
function slowModel() {
  const model = scriptedModel("More");
  const { doGenerate } = model;
  let now = 0;
  return Object.assign(model, {
    most: 0,
    async doGenerate(request) {
      model.most = Math.max(model.most, ++now);
      await wait(2);
      now--;
      return doGenerate(request);
    },
  });
}

const six = () => times(6, (index) => ask(`n${index}`));

/** Each makes 6 model calls, side by side unless it is a loop. */
const NESTINGS = {
  loop: () => loopNode("outer", { maxLoopIterations: 6, bodyNode: ask() }),
  parallel: () => parallelNode("outer", { nodes: six() }),
  fan_out: () => fanOutNode("outer", { branches: six().map((node) => ({ node })) }),
  subgraph: () => subgraphNode("outer", { subgraph: graphOf(six(), { maxConcurrency: 50, maxSteps: 50 }) }),
  "std.subgraph": () => stdSubgraphNode("outer", { subgraph: graphOf(six()) }),
  retry: () => retryNode("outer", { backoffFactor: 0, wrappedNode: parallelNode("all", { nodes: six() }) }),
  "several levels": () =>
    parallelNode("outer", {
      nodes: times(2, (at) =>
        subgraphNode(`g${at}`, { subgraph: graphOf([parallelNode("all", { nodes: six().slice(3) })]) })),
    }),
  "a type that catches everything": () =>
    custom("outer", async ({ runNode }) => void await Promise.allSettled(six().map((node) => runNode(node)))),
};

for (const [name, make] of Object.entries(NESTINGS)) {
  Deno.test(`the run's budgets hold within ${name}, and raising them repeats no call`, async () => {
    const graph = graphOf([make()]).addNode("rescue", () => {}).addEdge("outer", "rescue", {
      condition: { kind: "error" },
    });
    for (const [limit, code] of [[{ maxSteps: 4 }, "step_limit"], [{ maxModelCalls: 3 }], [{ maxTokens: 6 }]]) {
      const model = slowModel();
      const spent = await stored(await runGraph(graph, { model, inputs, ...limit }));
      assert.deepEqual([spent.status, spent.error.code, spent.steps], ["failed", code ?? "budget", []]);
      assert.equal(spent.error.option.name, Object.keys(limit)[0]);
      assert.ok(code ? model.seen.length <= 3 : model.seen.length === 3, `${model.seen.length} calls`);
      assert.equal(spent.usage.input, model.seen.length);

      const again = await resumeGraph(graph, spent, { model, ...limit });
      assert.deepEqual([again.status, model.seen.length <= 3], ["failed", true]);
      const done = await resumeGraph(graph, await stored(again), { model, maxModelCalls: 6 });
      assert.deepEqual([done.status, model.seen.length], ["done", 6]);
    }
  });

  Deno.test(`maxConcurrency holds within ${name}, and all of it is used`, async () => {
    for (const limit of [1, 2, 5]) {
      for (const [own, given] of [[99, limit], [limit, undefined]]) {
        const model = slowModel();
        const graph = graphOf([make()], { maxConcurrency: own });
        const { status } = await runGraph(graph, { model, inputs, maxConcurrency: given });
        assert.deepEqual([status, model.most], ["done", name === "loop" ? 1 : limit]);
      }
    }
  });
}

Deno.test("a pool's planner and nodes count", async () => {
  const model = scriptedModel('{"next_node": "ask"}');
  const graph = graphOf([autonomousNode("pool", { nodePool: [ask(), ask("other")], maxSteps: 100 })]);
  const { error } = await runGraph(graph, { model, inputs, maxModelCalls: 5 });
  assert.deepEqual([error.code, model.seen.length], ["budget", 5]);
});

Deno.test("a step's own calls share the slots with other steps", async () => {
  const model = slowModel();
  const tools = { ask: () => model.doGenerate({ prompt: [] }) };
  const graph = graphOf([
    custom("models", async ({ callModel }) => void await Promise.all(times(9, () => callModel(REQUEST)))),
    custom("tools", async ({ callTool }) => {
      await Promise.all(times(9, (id) => callTool(undefined, { id: `${id}`, name: "ask", args: {} })));
    }),
    ...six(),
  ]);
  const { status } = await runGraph(graph, { model, tools, inputs, maxConcurrency: 3 });
  assert.deepEqual([status, model.seen.length, model.most], ["done", 24, 3]);
});

Deno.test("work that calls back into the step which started it does not wait for itself", async () => {
  const node = custom("outer", async ({ callModel, callTool, runNode }) => {
    const call = (name, execute) => callTool({ execute }, { id: name, name, args: {} });
    const inner = functionNode("inner", async () => ({ text: (await callModel(REQUEST)).text }));
    return { output: await call("a", () => call("b", async () => (await runNode(inner)).output.text)) };
  });
  const { steps } = await runGraph(graphOf([node]), { model: slowModel(), maxConcurrency: 1, timeout: 20 });
  assert.equal(steps[0].output, "More");
});

Deno.test("budgets span a pause, and a run that needs all of one is done", async () => {
  const graph = graphOf([loopNode("before", { maxLoopIterations: 2, bodyNode: ask() })])
    .addNode(humanNode("go", { promptTemplate: "Go on?", onApprove: "after" })).addEdge("before", "go")
    .addNode(loopNode("after", { maxLoopIterations: 2, bodyNode: ask() }));
  for (const [key, needed] of Object.entries({ maxSteps: 7, maxModelCalls: 4, maxTokens: 7 })) {
    for (const limit of [needed, needed - 1]) {
      const options = { model: scriptedModel("More"), [key]: limit };
      const paused = await stored(await runGraph(graph, { ...options, inputs }));
      const { status } = await resumeGraph(graph, paused, { ...options, answer: "yes" });
      assert.deepEqual([key, status], [key, limit === needed ? "done" : "failed"]);
    }
  }
});

Deno.test("maxTokens lets calls overlap while there is room, and counts for a provider that reports none", async () => {
  const model = slowModel();
  await runGraph(graphOf(six()), { model, inputs, maxTokens: 100_000 });
  assert.equal(model.most, 6);

  const silent = scriptedModel("More");
  const doGenerate = async (request) => ({
    ...await silent.doGenerate(request),
    usage: { inputTokens: {}, outputTokens: {} },
  });
  const { error } = await runGraph(graphOf(six()), { model: { ...silent, doGenerate }, inputs, maxTokens: 5 });
  assert.deepEqual([error.code, silent.seen.length], ["budget", 1]);
});

Deno.test("a stop keeps the earlier work of nested nodes that still wait for a slot", async () => {
  const model = scriptedModel("More");
  const stopping = new AbortController();
  const asks = (name) =>
    custom(name, async ({ callModel, ask }) => {
      await callModel(REQUEST);
      await ask({ prompt: name });
      stopping.abort();
    });
  const graph = graphOf([parallelNode("all", { nodes: ["a", "b", "c"].map(asks) })]);
  const paused = await runGraph(graph, { model });
  const answers = Object.fromEntries(paused.questions.map(({ id }) => [id, "yes"]));
  const stopped = await resumeGraph(graph, paused, { model, answers, maxConcurrency: 1, signal: stopping.signal });
  const { status } = await resumeGraph(graph, await stored(stopped), { model });
  assert.deepEqual([stopped.error.code, status, model.seen.length], ["aborted", "done", 3]);
});

Deno.test("nested work that never waits lets the timeout fire", async () => {
  const forever = (work) =>
    custom("outer", async (context) => {
      for (;;) await work(context);
    });
  const inner = graphOf([stdPassNode("pass", {})]);
  for (
    const node of [
      loopNode("outer", { maxLoopIterations: 1e9, bodyNode: stdPassNode("pass", {}) }),
      forever(({ runGraph }) => runGraph(inner)),
      forever(({ callTool }) => callTool({ execute() {} }, { id: "1", name: "idle", args: {} })),
    ]
  ) {
    const { error } = await runGraph(graphOf([node]), { timeout: 0.02, maxSteps: Infinity });
    assert.equal(error.code, "timeout");
  }
});

Deno.test("forks that no join folds are stopped, in the wiring and in a loop", async () => {
  const ladder = graphOf([stdPassNode("a0", {})]);
  for (let at = 0; at < 40; at++) {
    for (const name of [`l${at}`, `r${at}`, `a${at + 1}`]) ladder.addNode(stdPassNode(name, {}));
    ladder.addEdge(`a${at}`, [`l${at}`, `r${at}`]).addEdge(`l${at}`, `a${at + 1}`).addEdge(`r${at}`, `a${at + 1}`);
  }
  const loop = graphOf([stdPassNode("a", {})]).addNode(stdPassNode("b", {})).addEdge("a", ["a", "b"]).addEdge("b", "a");
  for (const graph of [ladder, loop]) assert.match((await runGraph(graph)).error.message, /keep multiplying/);
});

Deno.test("a template cannot fill the memory, by doubling or by copying", async () => {
  for (const [template, size, message] of [["{s}{s}", 1, /template gives more/], ["{s}!", 4e6, /have made more/]]) {
    const bodyNode = stdTemplateNode("fill", { template, out: "s" });
    const graph = graphOf([loopNode("outer", { maxLoopIterations: 1000, bodyNode })]);
    assert.match((await runGraph(graph, { inputs: { s: "a".repeat(size) } })).error.message, message);
  }
});

Deno.test("a limit that is no number is refused", async () => {
  for (const limit of [{ maxTokens: -1 }, { maxModelCalls: NaN }, { maxTokens: "9" }]) {
    await assert.rejects(runGraph(graphOf([ask()]), limit), /Give a number from 0 up/);
  }
});

Deno.test("a misspelt limit is refused, and other keys of a shared options object pass", async () => {
  const graph = new Graph().addNode(promptNode("ask")).setEntry("ask");
  const text = await stringifyGraph(graph);
  await assert.rejects(runGraph(graph, { max_steps: 1 }), /max_steps; did you mean maxSteps\?/);
  await assert.rejects(runGraph(graph, { timeoutMs: 1 }), /timeoutMs; did you mean timeout\?/);
  await assert.rejects(parseGraph(text, { allowedTypes: [] }), /allowedTypes; did you mean allowTypes\?/);
  assert.deepEqual(await parseGraph(text, { maxSteps: 1, label: "mine" }), graph);
});
