import assert from "node:assert/strict";
import { parse } from "node:querystring";
import { inspect } from "node:util";
import { z } from "zod";
import {
  Graph,
  humanNode,
  parseResult,
  promptNode,
  resumeGraph,
  runGraph,
  stdSubgraphNode,
  stringifyResult,
  subgraphNode,
  toolNode,
} from "../../../mod.ts";
import { mockModel } from "../../../testdata/mock_model.ts";
import { assertRefused } from "../../../testdata/refusals.ts";
import { custom, logging, wait } from "../../../testdata/runs.ts";

const user = (content, id) => ({ role: "user", content, ...id && { id } });

Deno.test("fields start at their defaults, take inputs as they are, and update by their strategies", async () => {
  const state = {
    text: { type: "string", update: "append", default: "a" },
    sum: { type: "integer", update: (sum, more) => sum + more, default: 100 },
    kept: { default: 1 },
    flag: "boolean",
  };
  const run = () => ({ text: "b", sum: 2, log: "one item", kept: undefined, free: null });
  assert.deepEqual((await runGraph(logging({ run }, { state }), { inputs: { sum: 1 } })).state, {
    log: ["one item"],
    text: "ab",
    sum: 3,
    kept: 1,
    flag: false,
    messages: [],
    free: null,
  });
});

Deno.test("messages are appended, less those whose id is known, however the field is declared", async () => {
  for (const state of [{}, { messages: "list" }]) {
    const graph = logging({ say: () => ({ messages: [user("first", "1"), user("other", "1")] }) }, { state });
    const result = await runGraph(graph, { inputs: { messages: [user("first", "1")] } });
    assert.deepEqual(result.state.messages, [user("first", "1"), user("other", "1")]);
  }
});

Deno.test("spreading the state into a delta does not double its lists", async () => {
  const graph = logging({ a: undefined, b: (state) => ({ ...state, messages: [...state.messages, user("two")] }) });
  const { state } = await runGraph(graph.addEdge("a", "b"), { inputs: { messages: [user("one")] } });
  assert.deepEqual(state, { log: ["a"], messages: [user("one"), user("two")] });
});

Deno.test("a change that does not fit its field fails the step and changes nothing", async () => {
  const state = {
    count: "integer",
    names: { type: "list", items: "string", update: "append" },
    mail: { schema: z.email() },
    lost: { update: () => {} },
  };
  const cases = [
    [{ count: 1.5 }, /count is of type integer, and was given 1.5/],
    [{ names: [1] }, /names is of type list of string/],
    [{ mail: "nobody" }, /mail breaks its schema/],
    [{ lost: 1 }, /update function of lost gave nothing/],
    [{ messages: "hello" }, /takes messages/],
  ];
  for (const [delta, message] of cases) {
    const result = await runGraph(logging({ run: () => ({ log: ["run"], ...delta }) }, { state }));
    assert.match(result.error.message, message);
    assert.deepEqual(result.state.log, []);
  }
  assert.match((await runGraph(logging({ run: () => "text" }))).error.message, /must return an object/);
  await assertRefused(runGraph(logging("a", { state }), { inputs: { mail: "x" } }), "invalid_value", "inputs", /mail/);
});

Deno.test("a node cannot change the state in place, and the caller's objects stay the caller's", async () => {
  const inputs = { deep: { list: [] }, map: new Map() };
  for (const run of [({ deep }) => void deep.list.push(1), ({ map }) => void map.set(1, 1)]) {
    assert.match((await runGraph(logging({ run }), { inputs })).error.message, /state is frozen/);
  }
  const own = [1];
  const { state, steps } = await runGraph(logging({ run: () => ({ own }) }), { inputs });
  for (const list of [own, inputs.deep.list, state.own]) list.push(2);
  assert.deepEqual([steps[0].output.own, state.deep.list], [[1], []]);
});

Deno.test("cyclic data, class instances and a __proto__ field pass through", async () => {
  const ring = {};
  ring.self = ring;
  const client = new class Client {}();
  const { state } = await runGraph(logging({ run: () => ({ ring, client, ["__proto__"]: { x: 1 } }) }));
  assert.equal(state.ring.self, state.ring);
  assert.equal(state.client, client);
  assert.deepEqual([state.x, Object.getOwnPropertyDescriptor(state, "__proto__").value], [undefined, { x: 1 }]);
});

Deno.test("a wide state and a long list read like any other", async () => {
  for (const width of [1, 2000]) {
    const fields = Object.fromEntries(Array.from({ length: width }, (_, index) => [`f${index}`, index]));
    const log = Array.from({ length: 500 }, (_, index) => index);
    const read = (state) => ({ seen: [state.f0, "f0" in state, "no" in state, JSON.stringify(state)] });
    const graph = logging({ add: () => ({ log }), read }).addEdge("add", "read");
    const { state } = await runGraph(graph, { inputs: fields });
    assert.deepEqual(state.seen, [0, true, false, JSON.stringify({ log, messages: [], ...fields })]);
  }
});

Deno.test("a wide state with a long list is cloned, printed and assigned to like a plain object", async () => {
  const log = Array.from({ length: 500 }, (_, index) => index);
  const inputs = Object.fromEntries(Array.from({ length: 200 }, (_, index) => [`f${index}`, index]));
  const expected = { log, messages: [], ...inputs };
  function read(state, context) {
    assert.equal(inspect(state), inspect(expected));
    assert.deepEqual(structuredClone(state), expected);
    assert.deepEqual(state, expected);
    assert.equal({ ...context }.state, state);
    state.log = "mine";
    assert.equal(state.log, "mine");
  }
  const result = await runGraph(logging({ add: () => ({ log }), read }).addEdge("add", "read"), { inputs });
  assert.deepEqual([result.error, result.state], [undefined, expected]);
});

Deno.test("a built-in type sees the state that a type which extends it passes on, however wide", async () => {
  const inputs = Object.fromEntries(Array.from({ length: 200 }, (_, index) => [`f${index}`, "old"]));
  const runs = {
    old: (context, inherited) => inherited(context),
    copied: (context, inherited) => inherited({ ...context, state: { f0: "copied" } }),
    assigned: (context, inherited) => (context.state.f0 = "assigned", inherited(context)),
  };
  for (const [expected, run] of Object.entries(runs)) {
    const node = custom("ask", run, { promptTemplate: "{f0}" }, { extends: humanNode });
    const { questions } = await runGraph(logging("a").addNode(node).addEdge("a", "ask"), { inputs });
    assert.equal(questions[0].prompt, expected);
  }
});

Deno.test("a node may return several deltas, and try them out with apply", async () => {
  const delta = [{ log: [1] }, { log: [2] }];
  const node = custom("many", ({ state, apply }) => ({ delta, output: apply(state, delta).log }));
  const { state, steps } = await runGraph(logging("a").addNode(node).addEdge("a", "many"));
  assert.deepEqual([state.log, steps[1].output], [["a", 1, 2], ["a", 1, 2]]);
});

Deno.test("what is under a caller's Object.freeze is copied too, and a date cannot be set", async () => {
  const [list, date, map] = [[], new Date(0), Object.freeze(new Map())];
  const inputs = Object.freeze({ config: Object.freeze({ list }), date, map });
  for (const run of [({ config }) => config.list.push(1), ({ date }) => date.setHours(5), ({ map }) => map.set(1, 1)]) {
    assert.match((await runGraph(logging({ run }), { inputs })).error.message, /state is frozen/);
  }
  const state = { seen: { default: { list } } };
  const result = await runGraph(logging({ run: ({ date }) => ({ next: new Date(+date + 1) }) }, { state }), { inputs });
  assert.deepEqual([list, +date, map.size, Object.isFrozen(list), Object.isFrozen(date)], [[], 0, 0, false, false]);
  assert.equal(result.state.next.setTime(2), 2);
});

Deno.test("a node that spreads its state does not undo a parallel branch", async () => {
  const graph = logging({ fork() {}, a: (state) => ({ ...state, x: 1 }), b: (state) => ({ ...state, y: 1 }) });
  const { state, steps } = await runGraph(graph.addEdge("fork", ["a", "b"]), { inputs: { x: 0, y: 0 } });
  assert.deepEqual([state.x, state.y, steps[1].output], [1, 1, { x: 1, y: 0 }]);
});

Deno.test("a spread state is not added to itself by an update strategy", async () => {
  const spreading = (total) => runGraph(logging({ run: (state) => ({ ...state, x: 1 }) }, { state: { total } }));
  for (const total of [{ default: 5, update: (a, b) => a + b }, { type: "string", default: "a", update: "append" }]) {
    assert.match((await spreading(total)).error.message, /whole state, so total .* only the fields to change/);
  }
  assert.equal((await spreading({ default: 5, update: Math.max })).state.total, 5);
});

Deno.test("parallel branches keep each other's observations, up to the last 50", async () => {
  for (const [state, width, kept] of [[{}, 2, 2], [{}, 60, 50], [{ observations: { update: "append" } }, 60, 61]]) {
    const names = Array.from({ length: width }, (_, index) => `n${index}`);
    const graph = logging("fork", { state }).addEdge("fork", names);
    for (const name of names) {
      graph.addNode(toolNode(name, { tools: ["echo"], toolSelector: () => ({ name: "echo", args: { name } }) }));
    }
    const inputs = width > 2 ? { observations: [{ result: "before" }] } : {};
    const { observations } = (await runGraph(graph, { inputs, tools: { echo: ({ name }) => name } })).state;
    assert.deepEqual(observations.map(({ result }) => result), [...width > 2 ? ["before"] : [], ...names.slice(-kept)]);
  }
});

Deno.test("a subgraph gives back its branches' messages in edge order", async () => {
  const saying = (text, delay) => () => wait(delay).then(() => ({ messages: [user(text)] }));
  const subgraph = logging({ fork() {}, a: saying("a", 10), b: saying("b", 0) }).addEdge("fork", ["a", "b"]);
  for (const nest of [subgraphNode, stdSubgraphNode]) {
    const graph = logging("start").addNode(nest("sub", { subgraph })).addEdge("start", "sub");
    const { state } = await runGraph(graph, { inputs: { messages: [user("first")] } });
    assert.deepEqual(state.messages, [user("first"), user("a"), user("b")]);
  }
});

Deno.test("the fields that both graphs declare go into a subgraph, and come back if it wrote them", async () => {
  const state = { ticket: "string", finding: "string", sum: { default: 1, update: (a, b) => a + b } };
  const look = ({ ticket }) => ({ finding: `About ${ticket}`, log: ["look"], sum: 2, own: 1 });
  const subgraph = logging({ look }, { state: { ...state, own: "integer" } });
  for (const [inheritState, finding] of [[true, "About T-1"], [false, "About "]]) {
    const graph = logging("start", { state }).addNode(subgraphNode("sub", { subgraph, inheritState }));
    const result = await runGraph(graph.addEdge("start", "sub"), { inputs: { ticket: "T-1", sum: 5 } });
    assert.deepEqual(result.state, { log: ["start", "look"], ticket: "T-1", finding, sum: 7, messages: [] });
  }
});

Deno.test("a misspelt input is refused, and other undeclared ones are not", async () => {
  const graph = logging("a", { state: { ticket: "string", answers: "list", draft1: "string", x: "integer" } });
  for (const name of ["tiket", "Ticket", "tikcet"]) {
    await assertRefused(runGraph(graph, { inputs: { [name]: "T" } }), "unknown_key", `inputs.${name}`, /Write ticket/);
  }
  for (const inputs of [{ answer: 1, draft2: 1, y: 1, packet: 1 }, { ticket: "T", picket: 1 }]) {
    assert.equal((await runGraph(graph, { inputs })).status, "done");
  }
});

Deno.test("a preprocessor that spreads the state does not send the conversation twice", async () => {
  await using mock = await mockModel(["Hello"]);
  const graph = logging("a").addNode(promptNode("p", { preprocessor: (state) => ({ ...state, x: 1 }) }));
  const { state } = await runGraph(graph.addEdge("a", "p"), { model: mock.model, inputs: { messages: [user("Hi")] } });
  assert.deepEqual(mock.requests[0].messages, [user("Hi")]);
  assert.deepEqual([state.log, state.messages.length, state.x], [["a"], 2, 1]);
});

Deno.test("observations come back from a subgraph that shares them", async () => {
  const state = { observations: "list" };
  const subgraph = logging("a", { state }).addNode(
    toolNode("t", { tools: ["t"], toolSelector: () => ({ name: "t" }) }),
  );
  subgraph.addEdge("a", "t");
  for (const nest of [subgraphNode, stdSubgraphNode]) {
    const graph = logging("start", { state }).addNode(nest("sub", { subgraph })).addEdge("start", "sub");
    const result = await runGraph(graph, { tools: { t: () => "new" }, inputs: { observations: [{ result: "old" }] } });
    assert.deepEqual(result.state.observations.map(({ result }) => result), ["old", "new"]);
  }
});

Deno.test("an object with no prototype serves as inputs, a change, a map, a filter's fields and an answer", async () => {
  const bare = (fields) => Object.assign(Object.create(null), fields);
  const schema = { type: "object", required: ["constructor"] };
  const graph = new Graph("words", { state: { word: "list", groups: { type: "map", schema } } })
    .addNode("group", ({ word }) => bare({ groups: Object.groupBy(word, (it) => it) }))
    .addNode("count", ({ counted }) => bare({ count: counted.length }))
    .addNode(humanNode("ask", { promptTemplate: "{groups.a}?", onApprove: "done" }))
    .addNode("done", () => ({ done: true }))
    .addEdge("group", "count", { filter: ({ groups }) => bare({ counted: groups.constructor }) })
    .addEdge("count", "ask", { condition: { kind: "output", key: "count", value: 2 } })
    .setEntry("group");
  const paused = await runGraph(graph, { inputs: parse("word=constructor&word=a&word=constructor") });
  assert.deepEqual([paused.error, paused.questions[0].prompt], [undefined, '["a"]?']);
  const saved = await parseResult(await stringifyResult(paused));
  const { state } = await resumeGraph(graph, saved, { answer: bare({ approved: true }) });
  assert.deepEqual([state.groups, state.done], [bare({ constructor: ["constructor", "constructor"], a: ["a"] }), true]);
});
