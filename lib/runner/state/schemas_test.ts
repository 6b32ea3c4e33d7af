import assert from "node:assert/strict";
import { Buffer } from "node:buffer";
import { z } from "zod";
import * as gk from "../../../mod.ts";
import { fail, logging, stored, wait } from "../../../testdata/runs.ts";
import { callingModel, scriptedModel } from "../../../testdata/scripted_model.ts";

const { functionNode, Graph, runGraph } = gk;

/** A line of these nodes, and then `read`, which copies the field `x` to `seen`. */
function reading(state, ...nodes) {
  const graph = new Graph("g", { state });
  const all = [...nodes, functionNode("read", ({ x }) => ({ seen: x }))];
  all.forEach((node, index) => graph.addNode(node) && index > 0 && graph.addEdge(all[index - 1].name, node.name));
  return graph.setEntry(all[0].name);
}

async function seenIn(graph, options) {
  const { state, error } = await runGraph(graph, options);
  assert.equal(error, undefined);
  return state.seen;
}

const write = (x, name = "write") => functionNode(name, () => ({ x }));
const Order = z.object({ count: z.coerce.number(), tags: z.array(z.string()).default([]) });
const JSON_ORDER = { type: "object", properties: { lines: { items: { properties: { count: { default: 1 } } } } } };

/** A schema, a value and what the schema gives. The last two would give something else a second time. */
const CONVERSIONS = [
  [Order, { count: "2" }, { count: 2, tags: [] }],
  [JSON_ORDER, { lines: [{}, { count: 3 }] }, { lines: [{ count: 1 }, { count: 3 }] }],
  [z.string().trim().refine(() => Promise.resolve(true)), " a ", "a"],
  [z.number().transform((euros) => euros * 100), 5, 500],
  [z.string().transform((text) => text.split(",")), "a,b", ["a", "b"]],
];

Deno.test("a node sees what its field's schema gives, converted once however the value came", async () => {
  for (const [schema, given, expected] of CONVERSIONS) {
    const state = { x: { schema }, seen: "any" };
    const inner = (...nodes) => ({ subgraph: reading(state, ...nodes) });
    const ways = {
      input: [reading(state), { inputs: { x: given } }],
      default: [reading({ ...state, x: { schema, default: given } })],
      change: [reading(state, write(given))],
      outputKey: [reading(state, gk.transformNode("t", { transform: () => given, outputKey: "x" }))],
      loop: [reading(state, gk.loopNode("l", { bodyNode: write(given), maxLoopIterations: 2 }))],
      retry: [reading(state, gk.retryNode("r", { wrappedNode: write(given) }))],
      outOfSubgraph: [reading(state, gk.subgraphNode("s", inner(write(given))))],
      outOfStdSubgraph: [reading(state, gk.stdSubgraphNode("s", inner(write(given))))],
      intoSubgraph: [
        new Graph("g", { state }).addNode(gk.subgraphNode("s", inner())).setEntry("s"),
        { inputs: { x: given } },
      ],
      filter: [
        reading(state).addNode("a", () => {}).addEdge("a", "read", { filter: () => ({ x: given }) }).setEntry("a"),
      ],
      merge: [reading(state, functionNode("a", () => {})).setJoin("read", { merge: () => ({ x: given }) })],
    };
    for (const [way, run] of Object.entries(ways)) assert.deepEqual(await seenIn(...run), expected, way);

    const branches = [{ node: gk.transformNode("b", { transform: ({ x }) => x }), overrides: { x: given } }];
    const { steps } = await runGraph(reading(state, gk.fanOutNode("f", { branches })));
    assert.deepEqual(steps[0].output, { b: expected });
    if (schema !== JSON_ORDER) {
      assert.deepEqual(await seenIn(reading(z.object({ x: schema }), write(given))), expected, "z.object");
    }
  }
});

Deno.test("a schema's own default starts a field, also in a file that holds it as JSON Schema", async () => {
  assert.equal(await seenIn(reading({ x: { schema: z.string().default("calm") } })), "calm");
  assert.equal(await seenIn(reading({ x: { schema: z.coerce.string() } })), null);
  const { state } = await gk.graphToConfig(new Graph("g", { state: z.object({ x: Order.pick({ tags: true }) }) }));
  assert.deepEqual(await seenIn(reading(state), { inputs: { x: {} } }), { tags: [] });
});

Deno.test("what is added to a list, or combined by a function, is converted and checked", async () => {
  const add = (current, change) => ({ ...current, ...change });
  const cases = [
    [{ schema: z.array(Order).max(2), update: "append" }, [{ count: "1" }], { count: "2" }],
    [{ schema: z.array(z.number().transform((n) => n * 100)), update: "append" }, [1], [2], [100, 200]],
    [{ schema: z.array(z.string().transform(Number)), update: "append" }, ["1"], ["2"], [1, 2]],
    [{ schema: Order, update: add }, { count: "1", tags: ["a"] }, { count: "2" }, { count: 2, tags: ["a"] }],
  ];
  for (const [x, first, second, expected = [1, 2].map((count) => ({ count, tags: [] }))] of cases) {
    assert.deepEqual(await seenIn(reading({ x }, write(first), write(second, "more"))), expected);
    const subgraph = reading({ x }, write(second));
    assert.deepEqual(await seenIn(reading({ x }, write(first), gk.subgraphNode("s", { subgraph }))), expected);
  }
  const full = await runGraph(
    reading({ x: cases[0][0] }, write([{ count: 1 }, { count: 2 }]), write({ count: 3 }, "b")),
  );
  assert.match(full.error.message, /x breaks its schema/);
});

Deno.test("a default that is made anew each time is the same after a pause", async () => {
  const schema = z.object({ id: z.string().default(() => crypto.randomUUID()) });
  const ask = gk.humanNode("ask", { promptTemplate: "{x.id}", onApprove: null });
  const inSubgraph = gk.subgraphNode("s", { subgraph: reading({ x: { schema }, seen: "any" }, ask) });
  const graphs = [
    reading({ x: { schema } }, ask),
    reading(z.object({ x: schema }), ask),
    reading({ x: { schema } }, write({}), ask),
    new Graph("g", { state: { x: "any", seen: "any" } }).addNode(inSubgraph).setEntry("s"),
  ];
  for (const graph of graphs) {
    const paused = await stored(await runGraph(graph, { inputs: { x: {} } }));
    const { state } = await gk.resumeGraph(graph, paused, { answer: "yes" });
    assert.equal(state.seen?.id, paused.questions[0].prompt);
  }
});

Deno.test("a change one slip away from a declared field is refused, wherever it is made", async () => {
  const state = { ticket: "string", step_1: "any", a_output: "any" };
  const changing = (delta) => functionNode("b", () => delta);
  const slip = changing({ tikcet: "x" });
  const graphs = [
    reading(state, slip),
    reading(state, changing({ Ticket: "x" })),
    reading(state, gk.promptNode("p", { outputKey: "tiket" })),
    reading(state, gk.stdTemplateNode("t", { template: "x", out: "tickett" })),
    reading(state, gk.loopNode("l", { bodyNode: slip })),
    reading(state, gk.stdSubgraphNode("s", { subgraph: reading({}, slip) })),
    reading(state, changing({})).setJoin("read", { merge: () => ({ tikcet: "x" }) }),
  ];
  const model = scriptedModel("Done");
  for (const graph of graphs) assert.match((await runGraph(graph, { model })).error.message, /Write ticket/);
  const meant = [
    changing({ tickets: [], step_2: 1, other: 1 }),
    changing({ ticket: "", tiket: "" }),
    gk.promptNode("b"),
    gk.loopNode("l", { bodyNode: gk.promptNode("b") }),
  ];
  for (const node of meant) assert.equal((await runGraph(reading(state, node), { model })).status, "done");
});

Deno.test("a subgraph's value comes out as it was inside, or the step fails", async () => {
  const [append, concat, sum] = ["append", (a, b) => [...a, ...b], (a, b) => a + b];
  const cases = [
    // The outer update, the inner one, the first value, the inner change, and what the outer graph then holds.
    [append, "overwrite", ["a"], (x) => [...x, "b"], ["a", "b"]],
    [append, "overwrite", ["a"], (x) => [...x], ["a"]],
    [append, "overwrite", "a", (x) => `${x}b`, "ab"],
    [append, append, ["a"], () => ["a"], ["a", "a"]],
    [append, concat, ["a"], () => ["b"], ["a", "b"]],
    [concat, "overwrite", ["a"], (x) => [...x, "b"], ["a", "b"]],
    [concat, append, ["a"], () => ["b"], ["a", "b"]],
    [sum, sum, 5, () => 1, 6],
    [Math.max, "overwrite", 5, (x) => x + 1, 6],
    [append, "overwrite", ["a", "b"], (x) => x.slice(1)],
    [append, "overwrite", ["b", "a"], (x) => x.toSorted()],
    [sum, "overwrite", 5, (x) => x + 1],
  ];
  for (const [outer, inner, x, change, expected] of cases) {
    const subgraph = new Graph("inner", { state: { x: { update: inner } } })
      .addNode("change", (state) => ({ x: change(state.x) })).setEntry("change");
    const nodes = [gk.subgraphNode, gk.stdSubgraphNode].map((create) => create("s", { subgraph }));
    for (const node of [...nodes, nodes[1].with({ outputs: { x: "x" } })]) {
      const { state, error } = await runGraph(reading({ x: { update: outer } }, node), { inputs: { x } });
      assert.deepEqual(state.seen, expected, `${change}`);
      if (!expected) assert.match(error.message, /same update in both/);
    }
  }
  for (const change of [(x) => [...x, "b"], () => ["b"]]) {
    const subgraph = new Graph().addNode("change", ({ x }) => ({ x: change(x) })).setEntry("change");
    const graph = reading({ x: { update: append } }, gk.stdSubgraphNode("s", { subgraph }));
    assert.deepEqual(await seenIn(graph, { inputs: { x: ["a"] } }), ["a", "b"]);
  }
});

Deno.test("a list of the author's that shares a built-in name loses nothing", async () => {
  const own = Array.from({ length: 60 }, (_, index) => ({ index }));
  const writers = {
    observations: [gk.promptNode("p", { tools: { t() {} } }), callingModel(["t"])],
    reflections: [gk.reflectNode("p"), scriptedModel('{"mistake": "One"}')],
    justifications: [gk.justifyNode("p"), scriptedModel('{"conclusion": "One"}')],
  };
  for (const [name, [node, model]] of Object.entries(writers)) {
    for (const state of [{}, { [name]: "any" }]) {
      const run = (value) => runGraph(reading(state, functionNode("own", () => ({ [name]: value })), node), { model });
      assert.deepEqual((await run(own)).state[name].slice(0, -1), own);
      const text = await run("My notes");
      assert.deepEqual([text.state[name], text.status], ["My notes", "failed"]);
    }
  }
});

Deno.test("no node changes the caller's bytes, a default's, or those that another node sees", async () => {
  const kinds = [() => new Uint8Array([1]), () => Buffer.from([1]), () => new Float64Array([1]).buffer];
  const scribble = (bytes) => void new Uint8Array(bytes.buffer ?? bytes, bytes.byteOffset, bytes.byteLength).fill(9);
  for (const make of [...kinds, () => new DataView(new ArrayBuffer(4), 1)]) {
    const [x, nested] = [make(), Object.freeze([{ bytes: make() }])];
    const node = functionNode("scribble", (state) => void [state.x, state.nested[0].bytes].forEach(scribble));
    const result = await runGraph(reading({}, node), { inputs: { x, nested } });
    assert.deepEqual([x, nested[0].bytes, result.state.seen], [make(), make(), make()]);
    scribble(x);
    assert.deepEqual(result.inputs.x, make());
  }
});

Deno.test("an array keeps its extra properties", async () => {
  const match = () => /(?<year>\d{4})/.exec("In 2024");
  const graph = logging({
    find: () => ({ found: match() }),
    read: ({ x, found }) => ({ seen: [x.index, found.groups.year] }),
  });
  const { state } = await runGraph(graph.addEdge("find", "read"), { inputs: { x: match() } });
  assert.deepEqual([state.seen, state.found], [[3, "2024"], match()]);
});

Deno.test("what nodes side by side write to a declared field or an output_key comes back, in their order", async () => {
  const slow = functionNode("slow", () => wait(5).then(() => ({ x: ["slow"] })));
  const nodes = [slow, write(["quick"]), gk.promptNode("p", { outputKey: "summary" })];
  for (
    const node of [gk.parallelNode("n", { nodes }), gk.fanOutNode("n", { branches: nodes.map((node) => ({ node })) })]
  ) {
    const { state } = await runGraph(reading({ x: { update: "append" } }, node), { model: scriptedModel("Done") });
    assert.deepEqual([state.seen, state.summary, state.messages], [["slow", "quick"], "Done", []]);
  }
});

Deno.test("fan_out fails if every branch does, or a critical one", async () => {
  const broken = functionNode("broken", () => fail());
  const cases = [[[broken, write(1)], "done"], [[broken], "failed"], [
    [broken.with({ flags: ["critical"] }), write(1)],
    "failed",
  ]];
  for (const [nodes, status] of cases) {
    const node = gk.fanOutNode("n", { branches: nodes.map((node) => ({ node })) });
    assert.equal((await runGraph(reading({}, node))).status, status);
  }
});
