import assert from "node:assert/strict";
import * as fc from "fast-check";
import {
  FormatNewerError,
  Graph,
  humanNode,
  loopNode,
  parseGraph,
  promptNode,
  resumeGraph,
  runGraph,
  stringifyGraph,
  subgraphNode,
} from "../../mod.ts";
import { assertSameRun, CODE, diamond, embedded } from "../../testdata/cluster/pool.ts";
import { LOG } from "../../testdata/runs.ts";
import { scriptedModel } from "../../testdata/scripted_model.ts";
import { Executor } from "./executor.ts";
import { openLeg } from "./leg.ts";
import { decode, decodeMessage, encode } from "./protocol.ts";

const NEVER = new AbortController().signal;
const SECRET = "sk-leg-5d41402abc";
const PAUSE = Deno.readTextFileSync(new URL("../../testdata/cluster/v1_pause.json", import.meta.url));

/** Executes every task on a fresh worker, which knows only the journal so far. */
async function onFreshWorkers(submission, executor = new Executor(CODE)) {
  const open = () => openLeg(executor, "run", submission, 0);
  const [leg, journal] = [await open(), []];
  for (let tasks = leg.take(0); tasks.length > 0; tasks = leg.take(0)) {
    const entries = await Promise.all(tasks.map(async ({ id, share }) => {
      const copy = await open();
      for (const entry of journal) copy.record(entry);
      return await copy.execute(id, NEVER, share);
    }));
    for (const entry of entries.reverse()) leg.record(journal[journal.push(entry) - 1]);
  }
  assert.ok(!journal.join().includes(SECRET));
  return leg.result();
}

Deno.test("the journal alone gives a worker all that a task needs", async () => {
  const [graph, inputs] = [await diamond(), { run: "r" }];
  assertSameRun(await onFreshWorkers({ graph, inputs, limits: {} }), await embedded(graph, { inputs }));
});

Deno.test("forks, joins, subgraphs, denials, failures and secrets give the embedded result, answer after answer", async () => {
  const steps = {
    plain: ({ log }, { name }) => ({ log: [`${name} saw ${log.length}`] }),
    secret: () => ({ log: [SECRET] }),
    mark: () => ({ log: ["[secret KEY]"] }),
    broken: () => assert.fail("Broken"),
  };
  const code = { modules: { steps }, secrets: { KEY: SECRET } };
  /** Each node leads to the next, and perhaps to the one after that, which is then a join. */
  function graphOf(nodes) {
    const graph = new Graph("any", { mode: "static", state: LOG });
    nodes.forEach(([kind], at) => {
      if (Array.isArray(kind)) graph.addNode(subgraphNode(`n${at}`, { subgraph: graphOf(kind) }));
      else if (kind === "ask") graph.addNode(humanNode(`n${at}`, { promptTemplate: "Go on?", onApprove: null }));
      else graph.addNode(`n${at}`, steps[kind]);
    });
    nodes.slice(0, -1).forEach(([, forks], at) => {
      if (!forks || at + 2 === nodes.length) graph.addEdge(`n${at}`, `n${at + 1}`);
      else graph.addEdge(`n${at}`, [`n${at + 1}`, `n${at + 2}`]).setJoin(`n${at + 2}`);
    });
    return graph.setEntry("n0");
  }
  const leaf = fc.constantFrom("plain", "plain", "ask", "ask", "secret", "mark", "broken");
  const nodesOf = (kind) => fc.array(fc.tuple(kind, fc.boolean()), { minLength: 1, maxLength: 5 });
  const replies = fc.array(fc.constantFrom("yes", "no"), { minLength: 3, maxLength: 3 });
  const property = fc.asyncProperty(nodesOf(fc.oneof(leaf, leaf, nodesOf(leaf))), replies, async (nodes, replies) => {
    const text = await stringifyGraph(graphOf(nodes), code);
    const [graph, executor] = [await parseGraph(text, code), new Executor(code)];
    const leg = (start) => onFreshWorkers({ graph: text, limits: {}, ...start }, executor);
    let [ours, local] = [await leg({}), await runGraph(graph, code)];
    assertSameRun(ours, local);
    for (const reply of replies) {
      if (local.status === "done") break;
      const answer = { answers: Object.fromEntries(local.questions.slice(0, 1).map(({ id }) => [id, reply])) };
      ours = await leg(decode(encode({ earlier: ours, answer })));
      local = await resumeGraph(graph, local, { ...code, ...answer });
      assertSameRun(ours, local);
    }
  });
  await fc.assert(property, { seed: 1, numRuns: 60 });
});

Deno.test("tasks on different workers keep to the run's budgets together, and may use all of them", async () => {
  const graph = new Graph("uneven").addNode(promptNode("start", {})).setEntry("start");
  for (const [index, passes] of [9, 1, 2].entries()) {
    graph.addNode(loopNode(`n${index}`, { maxLoopIterations: passes, bodyNode: promptNode("ask", {}) }));
  }
  const text = await stringifyGraph(graph.addEdge("start", ["n0", "n1", "n2"]));
  for (
    const [limits, code, calls] of [
      [{ maxModelCalls: 13 }, undefined, 13],
      [{ maxModelCalls: 12 }, "budget", 12],
      [{ maxModelCalls: 2 }, "budget", 2],
      [{ maxSteps: 16 }, undefined, 13],
      [{ maxSteps: 15 }, "step_limit", 12],
      [{ maxTokens: 10 }, "budget", 5],
      [{ maxTokens: 30_000, maxConcurrency: 2 }, undefined, 13],
    ]
  ) {
    const model = scriptedModel("More");
    const submission = { graph: text, inputs: { question: "Go" }, limits };
    const result = await onFreshWorkers(submission, new Executor({ model }));
    assert.deepEqual([limits, result.error?.code, model.seen.length], [limits, code, calls]);
    if (!code) continue;
    const more = { graph: text, earlier: result, limits: { maxModelCalls: 13, maxSteps: 16 } };
    assert.deepEqual([(await onFreshWorkers(more, new Executor({ model }))).status, model.seen.length], ["done", 13]);
  }
});

Deno.test("a pause that version 1 stored is resumed, and a newer one is refused", async () => {
  const { status, state, steps } = await onFreshWorkers({ ...decodeMessage(PAUSE), answer: { answer: "yes" } });
  assert.deepEqual([status, state.log, state.when], ["done", ["b of r"], new Date(0)]);
  const [first, second] = steps.map(({ modelCalls }) => modelCalls[0]?.request);
  assert.deepEqual(second.messages.slice(0, first.messages.length), first.messages);
  assert.throws(() => decodeMessage(PAUSE.replace('"version":1', '"version":3')), FormatNewerError);
});

Deno.test("a worker loads a graph once, however many runs ask at a time, and does not keep a refusal", async () => {
  let loads = 0;
  const optionsFor = () => ++loads === 1 ? Promise.reject(new Error("Not yet")) : {};
  const [executor, text] = [new Executor({ ...CODE, optionsFor }), await diamond()];
  await assert.rejects(executor.load(text), /Not yet/);
  await Promise.all([executor.load(text), executor.load(text)]);
  await executor.load(text);
  assert.equal(loads, 2);
});
