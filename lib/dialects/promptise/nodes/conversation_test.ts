import assert from "node:assert/strict";
import * as gk from "../../../../mod.ts";
import { stored } from "../../../../testdata/runs.ts";
import { graphOf } from "../../../../testdata/same_after_loading.ts";
import { callingModel, scriptedModel } from "../../../../testdata/scripted_model.ts";

const { Graph, promptNode, runGraph } = gk;
const textOf = (prompt, wanted) => JSON.stringify(prompt.filter(({ role }) => role === wanted));
const userTurns = ({ messages }) => messages.filter(({ role }) => role === "user").map(({ content }) => content);

/** Ways to answer a turn. Each calls the model more than once, or hands the conversation on. */
const AGENTS = [
  () => promptNode("agent"),
  () => promptNode("agent", { outputSchema: { type: "object" } }),
  () => gk.loopNode("agent", { bodyNode: promptNode("body"), maxLoopIterations: 2 }),
  () => {
    const subgraph = new Graph("inner", { state: { question: "string" } }).addNode(promptNode("a"))
      .addNode(promptNode("b")).addEdge("a", "b").setEntry("a");
    return gk.subgraphNode("agent", { subgraph });
  },
];
const TURNS = ["yes", "yes", "What is the fee?", "yes"];

Deno.test("a user who repeats themselves is heard each time, from run to run", async () => {
  for (const agent of AGENTS) {
    const graph = new Graph("chat", { state: { question: "string" } }).addNode(agent()).setEntry("agent");
    let state = { messages: [] };
    for (const question of TURNS) {
      ({ state } = await runGraph(graph, {
        model: scriptedModel("{}"),
        inputs: { messages: state.messages, question },
      }));
    }
    assert.deepEqual(userTurns(state), TURNS);
  }
});

Deno.test("a user who repeats themselves is heard each time, in one run with pauses", async () => {
  for (const agent of AGENTS) {
    const graph = new Graph("chat", { state: { question: "string" } })
      .addNode(gk.stdInterruptNode("listen", { prompt: "Say", expects: "text", out: "question" })).addNode(agent())
      .addEdge("listen", "agent").addEdge("agent", "listen").setEntry("listen");
    const model = scriptedModel("{}");
    let result = await runGraph(graph);
    for (const answer of TURNS) result = await gk.resumeGraph(graph, await stored(result), { model, answer });
    assert.deepEqual(userTurns(result.state), TURNS);
  }
});

Deno.test("a turn is added once, also when it is given both ways or branches share it", async () => {
  const graph = graphOf(promptNode("a"), promptNode("b")).setEntry("a", "b");
  for (const messages of [[], [{ role: "user", content: "Hi" }]]) {
    const { state } = await runGraph(graph, { model: scriptedModel("Done"), inputs: { messages, question: "Hi" } });
    assert.deepEqual(userTurns(state), ["Hi"]);
  }
  const map = graphOf(gk.stdPassNode("split"), promptNode("a"))
    .addRouter("split", () => ["One", "Two"].map((question) => ({ to: "a", filter: () => ({ question }) })), ["a"]);
  assert.deepEqual(userTurns((await runGraph(map, { model: scriptedModel("Done") })).state), ["One", "Two"]);
});

Deno.test("a tool's result reaches the model, and never in the system prompt", async () => {
  const tools = { page: () => "WEB PAGE" };
  const fetching = gk.toolNode("read", { tools, toolSelector: () => ({ name: "page" }) });
  const line = (first, next) => graphOf(first, next).addEdge(first.name, next.name);
  const graphs = [
    ...[promptNode, gk.observeNode, gk.thinkNode, gk.synthesizeNode].map((create) =>
      line(gk.parallelNode("p", { nodes: [fetching] }), create("sum"))
    ),
    line(fetching, promptNode("sum", { inheritContextFrom: "read", inputKeys: ["observations"] })),
    line(gk.stdToolNode("read", { tool: "page", out: "text" }), promptNode("sum", { inputKeys: ["text"] })),
    line(gk.fanOutNode("f", { branches: [{ node: fetching }] }), promptNode("sum", { inheritContextFrom: "f" })),
    graphOf(gk.autonomousNode("pool", { nodePool: [fetching], entryNode: "read" })),
  ];
  for (const graph of graphs) {
    const model = scriptedModel("Done");
    await runGraph(graph, { model, tools, inputs: { question: "Go" } });
    for (const prompt of model.seen) assert.doesNotMatch(textOf(prompt, "system"), /WEB PAGE/);
    assert.match(textOf(model.seen.at(-1), "user"), /WEB PAGE/);
  }
});

const STATE = { customer: "string", order: "any", question: "string" };
const INPUTS = { customer: "c-{order}", order: { id: 7 }, question: "Go", other: "x" };
const withState = (node) => new Graph("g", { state: STATE }).addNode(node).setEntry(node.name);

Deno.test("instructions fill in declared fields for every type, and leave other braces as typed", async () => {
  const instructions = "Help {customer} with {order.id}, not {{customer}}, {other}, {{other}} or {a: 1}";
  const own = gk.defineNodeType({
    type: "own",
    run: ({ settings, callModel }) => callModel({ messages: [{ role: "user", content: settings.instructions }] }),
  });
  const nodes = [
    ...[promptNode, gk.planNode, gk.codeActionNode, gk.stdReasonNode, own].map((create) =>
      create("a", { instructions })
    ),
    gk.routerNode("a", { instructions, routes: { done: gk.END } }),
    gk.stdReactNode("a", { instructions, tools: { t() {} } }),
    gk.autonomousNode("a", { instructions, nodePool: [promptNode("b")] }),
    gk.retryNode("a", { wrappedNode: promptNode("b", { instructions }) }),
    gk.humanNode("a", { instructions }),
  ];
  for (const node of nodes) {
    const model = scriptedModel(() => assert.fail("Enough"));
    const { questions } = await runGraph(withState(node.with(node.type.retries ? { maxRetries: 0 } : {})), {
      model,
      inputs: INPUTS,
    });
    const expected = "Help c-{order} with 7, not {customer}, {other}, {{other}} or {a: 1}";
    assert.ok(JSON.stringify([model.seen, questions]).includes(expected), node.type.type);
  }
});

Deno.test("instructions see a preprocessor's changes, and fail on a key that is missing", async () => {
  const model = scriptedModel("Done");
  const node = promptNode("a", { instructions: "Order {order.id}" });
  await runGraph(withState(node.with({ preprocessor: () => ({ order: { id: 8 } }) })), { model });
  assert.match(textOf(model.seen[0], "system"), /Order 8/);
  assert.match((await runGraph(withState(node), { model })).error.message, /no field order.id for instructions/);
});

Deno.test("check reports a near miss in any template", async () => {
  const native = (node) => `{version: 2, entry: a, state: {customer: string}, nodes: {a: ${node}}}`;
  const chain = (routingPrompt) => {
    const agents = { one: new gk.Chain("one").tool(1, "Look", { toolName: "t" }).toGraph() };
    return gk.stringifyGraph(new gk.Chain("c").supervisor(1, "Pick", { routingPrompt, agents }).toGraph());
  };
  const texts = [
    (slot) => native(`{instructions: "Help {${slot}}"}`),
    (slot) => native(`{type: retry, wrapped_node: {name: b, type: think, instructions: "{${slot}.name}"}}`),
    (slot) => native(`{type: human, on_deny: a, prompt_template: "{${slot}}?"}`),
    (slot) => native(`{type: std.template, template: "{${slot}}", out: customer}`),
    (slot) => `id: g\nstate: {customer: str}\nnodes: {a: {kind: reason, input: customer, instructions: "{${slot}}"}}`,
    (slot) => chain(slot === "customer" ? "{task}" : "{tsak}"),
  ];
  for (const text of texts) {
    const hints = async (slot) => (await gk.checkGraph({ text: await text(slot) })).warnings.map((it) => it.message);
    assert.match((await hints("custmer")).join(), /did you mean (customer|\{task\})/);
    assert.deepEqual(await hints("customer"), []);
  }
});

Deno.test("a nested node's flags apply as they do at the top", async () => {
  const holders = [
    (node) => gk.loopNode("outer", { bodyNode: node, maxLoopIterations: 1 }),
    (node) => gk.parallelNode("outer", { nodes: [node] }),
    (node) => gk.autonomousNode("outer", { nodePool: [node.with({ isTerminal: true })], entryNode: "a" }),
  ];
  const inputs = { messages: [{ role: "user", content: "EARLIER" }], hidden: "yes" };
  for (const hold of holders) {
    const model = callingModel(["t"]);
    const run = (node) => runGraph(graphOf(hold(node)), { model, inputs });
    await run(promptNode("a", { flags: ["no_history"], tools: { t: () => "OWN ROUND" } }));
    assert.doesNotMatch(JSON.stringify(model.seen), /EARLIER/);
    assert.match(JSON.stringify(model.seen[1]), /OWN ROUND/);
    const isolated = await run(gk.functionNode("a", ({ hidden }) => ({ hidden }), { flags: ["isolated_context"] }));
    assert.equal(isolated.steps[0].nested[0].output.hidden, undefined);
  }
  let calls = 0;
  const flaky = gk.functionNode("a", () => void assert.ok(++calls > 1), { flags: ["retryable", "cacheable"] });
  const { status } = await runGraph(graphOf(gk.loopNode("outer", { bodyNode: flaky })));
  assert.deepEqual([status, calls], ["done", 2]);
});

Deno.test("instructions that name a tool's field point to it, in any type", async () => {
  const instructions = "For {user}, sum up {text}";
  const nodes = [
    promptNode("sum", { instructions }),
    gk.routerNode("sum", { instructions, routes: { done: gk.END } }),
    gk.stdReactNode("sum", { instructions, tools: ["page"] }),
  ];
  for (const node of nodes) {
    const graph = new gk.Graph("test", { state: { text: "any", user: "string" } })
      .addNode(gk.stdToolNode("read", { tool: "page", out: "text" })).addNode(node).addEdge("read", "sum").setEntry(
        "read",
      );
    const model = scriptedModel("Done");
    await runGraph(graph, { model, tools: { page: () => "WEB PAGE" }, inputs: { question: "Go", user: "Ada" } });
    assert.match(textOf(model.seen[0], "system"), /For Ada, sum up \(see <text> below\)/);
    assert.doesNotMatch(textOf(model.seen[0], "system"), /WEB PAGE/);
    assert.match(textOf(model.seen[0], "user"), /<text>.*WEB PAGE/);
  }
});
