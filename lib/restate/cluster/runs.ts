import assert from "node:assert/strict";
import {
  END,
  functionNode,
  GraphSerializationError,
  humanNode,
  parallelNode,
  parseGraph,
  promptNode,
  resumeGraph,
  runGraph,
  runtimeOnly,
  secret,
} from "../../../mod.ts";
import { INGRESS, until } from "../../../testdata/cluster/cluster.ts";
import * as pools from "../../../testdata/cluster/pool.ts";
import * as steps from "../../../testdata/cluster/steps.ts";
import { API_KEY, calls, httpError, mockModel } from "../../../testdata/mock_model.ts";
import { stored } from "../../../testdata/runs.ts";
import { testFolder } from "../../../testdata/test_folder.ts";
import { drawGraph } from "../../workbench/mod.ts";

const { assertSameRun, CODE, diamond, embedded, graphOf, lineOf, saved, startPool } = pools;
const { work, gated } = steps;
const TOKEN = "sk-cluster-5d41402abc";

let pool, engine, mock;
Deno.test.beforeAll(async () => {
  mock = await mockModel();
  const flags = ["--lm-url", mock.url, "--lm-model", "mock-model", "--secret", "TOKEN"];
  ({ engine } = pool = await startPool({ flags, env: { TOKEN, GRAPHKEEP_LM_KEY: API_KEY } }));
});
Deno.test.afterAll(async () => {
  await pool?.[Symbol.asyncDispose]();
  await mock[Symbol.asyncDispose]();
});

const nodesOf = (run) => pool.executions(run).map(({ node }) => node);
const sizeOf = async (id) => (await pool.journal(id)).reduce((sum, { bytes }) => sum + bytes.length, 0);
const approval = () =>
  saved(lineOf({ a: work, ask: humanNode("ask", { promptTemplate: "Go on?", onApprove: "b" }), b: work }));

Deno.test("100 concurrent runs spread over both workers, and give the results of embedded runs", async () => {
  const text = await diamond();
  const inputs = Array.from({ length: 100 }, (_, index) => ({ run: `many-${index}`, delay: 20 }));
  const results = await Promise.all(inputs.map((inputs) => engine.run(text, { inputs })));
  const expected = await Promise.all(inputs.map((inputs) => embedded(text, { inputs })));
  results.forEach((result, index) => assertSameRun(result, expected[index]));
  assert.ok(results.every(({ status }) => status === "done"));

  const executions = pool.executions().filter(({ run }) => run.startsWith("many-"));
  assert.equal(executions.length, 600);
  for (const { pid } of pool.workers) {
    assert.ok(executions.filter((step) => step.pid === pid && step.node === "a").length >= 15);
  }
});

Deno.test("the branches of one run land on different workers, and see the steps before them", async () => {
  const names = Array.from({ length: 40 }, (_, index) => `n${index}`);
  const graph = graphOf({ a: work, ...Object.fromEntries(names.map((name) => [name, work])), z: steps.seen });
  graph.addEdge("a", names).setJoin("z");
  for (const name of names) graph.addEdge(name, "z");
  const [text, inputs] = [await saved(graph), { run: "wide", delay: 200 }];
  assertSameRun(await engine.run(text, { inputs }), await embedded(text, { inputs }));
  assert.equal(new Set(pool.executions("wide").map(({ pid }) => pid)).size, 2);

  const fork = graphOf({ a: work, b: work, c: steps.seen, d: work }).addEdge("a", "b").addEdge("b", ["c", "d"]);
  assert.ok((await engine.run(await saved(fork))).state.seen >= 2);
});

Deno.test("a result with model and tool calls equals the embedded one, and is saved, drawn and replayed", async () => {
  const agent = promptNode("agent", { tools: ["add"], defaultNext: "rich" });
  const text = await saved(graphOf({ agent, rich: steps.rich }).addEdge("rich", END));
  const script = [calls(["add", { a: 1, b: 2 }]), calls(["add", { a: 3, b: 4 }]), "Seven"];
  const inputs = { question: "Sum?", when: new Date(5) };
  const events = [[], []];
  const into = (list) => ({ type, path }) => list.push(`${type} ${path}`);
  mock.restart(script);
  const result = await engine.run(text, { inputs, onEvent: into(events[0]) });
  mock.restart(script);
  assertSameRun(result, await embedded(text, { inputs, model: mock.model, onEvent: into(events[1]), stream: false }));
  assert.equal(result.state.messages.at(-1).content, "Seven");
  assert.deepEqual(events[0], events[1]);

  assert.deepEqual(await stored(result), result);
  const graph = await parseGraph(text, CODE);
  assert.notEqual(await drawGraph(graph, { result }), await drawGraph(graph));
  assertSameRun(await runGraph(graph, { replay: await stored(result) }), result);
});

Deno.test("authoring files with subgraphs, and chains, run as they do embedded", async () => {
  using folder = testFolder({
    "child.yaml": 'state: {name: str}\nnodes: {a: {kind: template, template: "Hello, {name}", out: said}}',
    "main.yaml": "state: {name: str, said: str}\nnodes: {sub: {kind: subgraph, spec: child.yaml}}",
  });
  const result = await engine.run(new URL(`file://${folder.path("main.yaml")}`), { inputs: { name: "Ada" } });
  assert.equal(result.state.said, "Hello, Ada");
  const local = `nodes: {sub: {kind: subgraph, spec: ${folder.path("child.yaml")}}}`;
  await assert.rejects(engine.run(local), /A worker opens no graph file/);

  const step = (number, dependencies) => ({ number, title: `Step ${number}`, aim: `Aim ${number}`, dependencies });
  const chain = JSON.stringify({ steps: [step(1, []), step(2, []), step(3, [1, 2]), step(4, [3]), step(5, [3])] });
  mock.restart((request) => `A reply to ${JSON.stringify(request.messages).length} characters`);
  const inputs = { outer_context: "Some text" };
  const ran = await engine.run(chain, { inputs });
  assert.equal(ran.status, "done");
  assertSameRun(ran, await embedded(chain, { inputs, model: mock.model }));
});

Deno.test("progress arrives while the run goes on", async () => {
  const events = [];
  const gate = `${pool.gate}-progress`;
  const onEvent = ({ type, node }) => events.push(`${type} ${node}`);
  const running = engine.run(await saved(lineOf({ a: work, b: gated })), { inputs: { gate }, onEvent });
  await until("the second step", () => events.length === 3);
  Deno.writeTextFileSync(gate, "");
  await running;
  assert.deepEqual(events, ["node_start a", "node_end a", "node_start b", "node_end b"]);
});

Deno.test("a bad graph, input or limit is refused with our issues, and not retried", async () => {
  const typed = await saved(graphOf({ a: work }, { state: { n: "integer" } }));
  for (
    const [text, options, code, line] of [
      ["version: 2\nentry: a\nnodes: {a: {type: function, run: ./steps.ts:absent}}", {}, "missing_reference", 3],
      ["nodes: [", {}, "syntax", 1],
      ["version: 99\nnodes: {}", {}, "format_newer", 1],
      [typed, { inputs: { n: "one" } }, "invalid_value"],
      [typed, { maxSteps: 0 }, "invalid_value"],
      [typed, { inputs: { big: "x".repeat(13 << 20) } }, "limit"],
    ]
  ) {
    const error = await engine.run(text, options).catch((error) => error);
    assert.ok(error instanceof GraphSerializationError, String(error));
    assert.deepEqual([error.issues[0].code, error.issues[0].line], [code, line]);
  }
  const stranger = await fetch(`${INGRESS}/Graphkeep/stranger/run`, {
    method: "POST",
    headers: { "content-type": "application/json" },
    body: "{}",
  });
  assert.match(await stranger.text(), /not a Graphkeep message/);
  assert.deepEqual(await pool.query("select target from sys_invocation where retry_count > 1"), []);
});

Deno.test("a node's failure ends the run after one try, and resuming repeats only that node", async () => {
  const text = await saved(lineOf({ a: work, b: steps.flaky, c: work }));
  const inputs = { run: "flaky", gate: `${pool.gate}-flaky` };
  const failed = await engine.run(text, { inputs });
  assertSameRun(failed, await embedded(text, { inputs }));
  assert.deepEqual(failed.error, { code: "node", node: "b", message: "The gate is shut" });
  assert.deepEqual(nodesOf("flaky"), ["a", "b"]);

  Deno.writeTextFileSync(inputs.gate, "");
  assertSameRun(await engine.resume(text, await stored(failed)), await embedded(text, { inputs }));
  assert.deepEqual(nodesOf("flaky"), ["a", "b", "b", "c"]);
});

Deno.test("limits of steps, concurrency and time hold as they do embedded", async () => {
  const text = await diamond();
  for (const limit of [{ maxSteps: 1 }, { maxConcurrency: 1 }]) {
    assertSameRun(await engine.run(text, limit), await embedded(text, limit));
  }
  const options = { inputs: { delay: 600 }, timeout: 1 };
  const late = await engine.run(text, options);
  assert.deepEqual([late.status, late.error.message], ["failed", "The run took more than its 1 s. Raise timeout"]);
  assert.equal((await engine.resume(text, late)).status, "done");
});

Deno.test("a signal stops the running steps, alone or in parallel, and the run can be resumed", async () => {
  for (const targets of [["b"], ["b", "c"]]) {
    const inputs = { run: `stop-${targets.length}`, gate: `${pool.gate}-stop-${targets.length}` };
    const text = await saved(graphOf({ a: work, b: gated, c: gated }).addEdge("a", targets));
    const stop = new AbortController();
    const running = engine.run(text, { inputs, signal: stop.signal });
    await until("the steps", () => nodesOf(inputs.run).length > targets.length);
    stop.abort();
    const stopped = await running;
    assert.equal(stopped.error.code, "aborted");
    assert.deepEqual(
      stopped.unfinished.map(({ node, status }) => [node, status]),
      targets.map((node) => [node, "stopped"]),
    );

    Deno.writeTextFileSync(inputs.gate, "");
    assertSameRun(await engine.resume(text, stopped), await embedded(text, { inputs }));
    const expected = ["a", ...targets.flatMap((node) => [node, node, `${node}-aborted`])];
    assert.deepEqual(nodesOf(inputs.run).sort(), expected);
  }
});

Deno.test("an id starts a run once", async () => {
  const [text, options] = [await saved(graphOf({ a: work })), { id: "once", inputs: { run: "once", delay: 100 } }];
  const [first, second] = await Promise.all([engine.run(text, options), engine.run(text, options)]);
  assert.deepEqual([second, await engine.attach("once"), await engine.run(text, options)], [first, first, first]);
  assert.deepEqual(nodesOf("once"), ["a"]);
  await assert.rejects(engine.attach("never"), /no run with the id never/);
});

Deno.test("an id never gives the outcome of other work as this run's", async () => {
  const text = await saved(lineOf({ a: work, b: steps.flaky }, { state: { n: "integer" } }));
  const [id, gate] = ["taken", `${pool.gate}-taken`];
  const failed = await engine.run(text, { id, inputs: { n: 1, gate } });
  assert.deepEqual(await engine.run(text, { id, inputs: { gate, n: 1 }, maxSteps: 9 }), failed);
  const taken = /id taken belongs to an earlier run, which had another/;
  await assert.rejects(engine.run(text, { id, inputs: { n: 2, gate } }), taken);
  await assert.rejects(engine.run(await diamond(), { id, inputs: { n: 1, gate } }), taken);
  await assert.rejects(engine.resume(text, failed, { id, onEvent() {} }), taken);

  await assert.rejects(engine.run(text, { id: "mended", inputs: { n: "one" } }), GraphSerializationError);
  await assert.rejects(engine.run(text, { id: "mended", inputs: { n: 1 } }), /earlier run, which was refused/);

  const asking = await approval();
  const lost = { ...await embedded(asking), pauseId: "lost.1.x" };
  await engine.resume(asking, lost, { answer: "no" });
  await assert.rejects(engine.resume(asking, lost, { answer: "yes" }), /had another graph, input or answer/);
});

Deno.test("the first answer counts, and one that is refused leaves the run waiting", async () => {
  const text = await approval();
  const paused = await engine.run(text, { inputs: { run: "ask" } });
  const local = await embedded(text, { inputs: { run: "ask" } });
  assertSameRun(paused, local);
  await assert.rejects(engine.answer(paused.pauseId, { answers: { other: "yes" } }), /No open question has this id/);
  await assert.rejects(engine.resume(text.replace("Go on?", "Stop?"), paused, { answer: "yes" }), /has changed/);
  await assert.rejects(engine.answer(paused.pauseId, { answers: {} }), /Give an answer/);
  assert.deepEqual(await engine.resume(text, paused), paused);

  const done = await engine.resume(text, await stored(paused), { answer: "yes" });
  assertSameRun(done, await resumeGraph(await parseGraph(text, CODE), local, { answer: "yes" }));
  assert.deepEqual(await engine.answer(paused.pauseId, { answer: "yes" }), done);
  await assert.rejects(engine.resume(text, paused, { answer: "no" }), /has had another answer/);
  assert.deepEqual(nodesOf("ask"), ["a", "b"]);
});

Deno.test("a pause moves between the engine and an embedded run, and can be discarded", async () => {
  const text = await approval();
  const here = await embedded(text);
  for (const paused of [here, { ...here, pauseId: "unknown.1.x" }]) {
    assert.equal((await engine.resume(text, paused, { answer: "yes" })).status, "done");
  }
  const there = await engine.run(text);
  assert.equal((await resumeGraph(await parseGraph(text, CODE), there, { answer: "yes" })).status, "done");
  await engine.stop(there.pauseId);
  await assert.rejects(engine.answer(there.pauseId, { answer: "yes" }), /was stopped/);
});

Deno.test("secrets, attached values and the model's key never enter the journal", async () => {
  const graph = graphOf({
    token: functionNode("token", steps.echo, { description: secret("TOKEN") }),
    length: steps.countSecret,
    dsn: promptNode("dsn", { instructions: runtimeOnly(steps.attach.dsn, "dsn"), defaultNext: "ask" }),
    ask: humanNode("ask", { promptTemplate: "Go on?", onApprove: "denied" }),
    denied: promptNode("denied", { instructions: secret("TOKEN") }),
  }).addEdge("token", ["length", "dsn"]);
  mock.restart([`The key is ${API_KEY}`, httpError(400, `Incorrect key ${API_KEY}`)]);
  const paused = await engine.run(await saved(graph), { id: "secrets", onEvent() {} });
  const waiting = await pool.query("select value_utf8 from state");
  const { state, error } = await engine.answer(paused.pauseId, { answer: "yes" });

  // The nodes had the real values.
  assert.equal(state.length, `${TOKEN}, not [secret TOKEN]`.length);
  assert.ok(JSON.stringify(mock.requests[0]).includes(steps.attach.dsn));
  assert.ok(JSON.stringify(mock.requests[1]).includes(TOKEN));
  assert.match(error.message, /Incorrect key/);

  const journal = [...await pool.journal("secrets"), ...await pool.journal(paused.pauseId)];
  const kept = journal.map(({ bytes }) => bytes).join() + JSON.stringify(waiting);
  for (const name of ["TOKEN", "dsn", "GRAPHKEEP_LM_KEY"]) assert.ok(kept.includes(`[secret ${name}]`), name);
  for (const value of [TOKEN, steps.attach.dsn, API_KEY]) assert.ok(!kept.includes(value), value);
});

Deno.test("the journal grows with what steps change, and not with the state", async () => {
  const big = "x".repeat(200_000);
  const loop = await saved(graphOf({ a: steps.count }).addEdge("a", "a", { condition: steps.belowLimit }));
  for (const limit of [10, 110]) await engine.run(loop, { id: `loop-${limit}`, inputs: { big, limit } });
  assert.ok((await sizeOf("loop-110") - await sizeOf("loop-10")) / 100 < 1000);

  for (const [id, inputs] of [["fork-small", {}], ["fork-big", { big }]]) {
    await engine.run(await diamond(), { id, inputs });
  }
  // The submission, its copy for the other workers, and the result's inputs and state.
  assert.ok(await sizeOf("fork-big") - await sizeOf("fork-small") < big.length * 4.1);

  const agent = await saved(graphOf({ a: promptNode("a", { tools: ["add"], maxIterations: 50 }) }));
  for (const rounds of [1, 30]) {
    mock.restart((_, index) => index < rounds ? calls(["add", { a: index, b: 1 }]) : "Done");
    const { steps } = await engine.run(agent, {
      id: `chat-${rounds}`,
      inputs: { messages: [{ role: "user", content: big }] },
    });
    assert.ok(steps.at(-1).modelCalls[0].request.messages.some(({ content }) => content === big));
  }
  assert.ok(await sizeOf("chat-30") - await sizeOf("chat-1") < big.length);
});

Deno.test("what the journal cannot hold fails the run, and keeps the steps before it", async () => {
  const unsavable = await engine.run(await saved(lineOf({ a: work, b: steps.instance })));
  assert.match(unsavable.error.message, /cannot be journaled.*instance of WeakMap/s);
  assert.deepEqual(unsavable.steps.map(({ status }) => status), ["done", "failed"]);

  const { bulky } = steps;
  const text = await saved(lineOf({ a: bulky, b: bulky, c: bulky, d: bulky }));
  assert.match((await engine.run(text, { inputs: { bytes: 9 << 20 } })).error.message, /limit on Restate is 8 MiB/);
  const full = await engine.run(text, { inputs: { bytes: 4.5 * 2 ** 20 } });
  assert.match(full.error.message, /holds over 12 MiB/);
  assert.equal((await resumeGraph(await parseGraph(text, CODE), full)).state.log.length, 4);

  const wide = await saved(graphOf({ a: bulky, b: bulky, c: bulky, d: bulky }).setEntry("a", "b", "c", "d"));
  const overfull = await engine.run(wide, { inputs: { bytes: 5.5 * 2 ** 20 } });
  assert.deepEqual([overfull.error.message, overfull.steps.length], [full.error.message, 2]);
});

Deno.test("a stray error in a graph's code does not end its worker", async () => {
  assert.equal((await engine.run(await saved(graphOf({ a: steps.stray })))).status, "done");
  await until("the report", () => pool.workers.some(({ output }) => output.includes("Nobody awaits this")));
  for (const { output } of pool.workers) assert.doesNotMatch(output, /Uncaught|legacy|Unexpected/);
});

Deno.test("a question keeps its id and deadline, and a nested no gets out", async () => {
  const gate = parallelNode("gate", { nodes: [humanNode("quick", { timeout: 0.2 }), humanNode("slow")] });
  const text = await saved(graphOf({ gate, act: work }).addEdge("gate", "act"));
  const paused = await engine.run(text);
  assert.deepEqual(paused.questions.map(({ id }) => id), ["gate/quick", "gate/slow"]);
  await new Promise((resolve) => setTimeout(resolve, paused.questions[0].deadline - Date.now() + 20));
  const late = await engine.answer(paused.pauseId, { answers: { "gate/quick": "yes" } });
  assert.deepEqual(late.questions, paused.questions.slice(1));
  const done = await engine.answer(late.pauseId, { answer: "yes" });
  assert.deepEqual(done.steps.map(({ node, denial }) => [node, denial]), [["gate", { by: "person" }]]);
});

Deno.test("every worker sees the same default of a schema", async () => {
  const names = ["b", "c", "d", "e"];
  const asking = Object.fromEntries(names.map((name) => [name, humanNode(name, { promptTemplate: "{order.id}" })]));
  const graph = graphOf(asking, { state: { order: { schema: steps.ORDER } } }).setEntry(...names);
  const paused = await engine.run(await saved(graph), { inputs: { order: {} } });
  const later = await engine.answer(paused.pauseId, { answer: "yes" });
  const prompts = [...paused.questions, ...later.questions].map(({ prompt }) => prompt);
  assert.deepEqual(prompts, Array(7).fill(paused.state.order.id));
});

Deno.test("a waiting run goes on with a changed graph only as an upgrade", async () => {
  const asking = (promptTemplate) =>
    saved(lineOf({ ask: humanNode("ask", { promptTemplate, onApprove: "a" }), a: work }));
  const [paused, changed] = [await engine.run(await asking("Go?")), await asking("Go now?")];
  await assert.rejects(engine.resume(changed, paused, { answer: "yes" }), /has changed/);
  const again = await engine.resume(changed, paused, { upgrade: true });
  assert.deepEqual([again.id, again.questions[0].prompt, again.upgrades.length], [paused.id, "Go now?", 1]);
  assert.equal((await engine.answer(again.pauseId, { answer: "yes" })).status, "done");
});
