import assert from "node:assert/strict";
import * as fc from "fast-check";
import { END, Graph, resumeGraph, runGraph } from "../../mod.ts";
import { custom, fail, LOG, logging, pathOf, stored, wait } from "../../testdata/runs.ts";

const slowly = (milliseconds, delta) => () => wait(milliseconds).then(() => delta);

function diamond(nodes = {}, options = {}) {
  return logging({ fork: undefined, a: undefined, b: undefined, join: undefined, ...nodes }, options)
    .addEdge("fork", ["a", "b"]).addEdge("a", "join").addEdge("b", "join").setJoin("join");
}

Deno.test("a join folds each change once, in edge order, whichever branch is first", async () => {
  const graph = diamond({ a: slowly(10, { log: ["a"], last: "a", onlyA: 1 }), b: () => ({ log: ["b"], last: "b" }) });
  const result = await runGraph(graph);
  assert.equal(pathOf(result), "fork b a join");
  assert.deepEqual(result.state, { log: ["fork", "a", "b", "join"], messages: [], last: "b", onlyA: 1 });
});

Deno.test("branches do not see each other, and an any join runs for each", async () => {
  const seen = [];
  const graph = diamond({ join: ({ log }) => void seen.push(log) }).setJoin("join", { mode: "any" });
  assert.deepEqual((await runGraph(graph)).state.log, ["fork", "a", "b"]);
  assert.deepEqual(seen, [["fork", "a"], ["fork", "b"]]);
});

Deno.test("several entries start side by side, and the result folds them in order", async () => {
  const result = await runGraph(logging({ a: slowly(5, { log: ["a"] }), b: undefined }).setEntry("a", "b"));
  assert.deepEqual([pathOf(result), result.state.log], ["b a", ["a", "b"]]);
});

Deno.test("fan-out runs at the same time, up to the limit", async () => {
  async function peak(settings, options) {
    let [running, most] = [0, 0];
    const work = async () => {
      most = Math.max(most, ++running);
      await wait(1);
      running--;
    };
    await runGraph(logging({ fork: undefined, work }, settings).addEdge("fork", Array(8).fill("work")), options);
    return most;
  }
  assert.deepEqual([await peak(), await peak({ maxConcurrency: 3 }), await peak({}, { maxConcurrency: 2 })], [8, 3, 2]);
});

Deno.test("a step starts when its own dependencies end, unless its type waits for earlier waves", async () => {
  const reader = (waits) => custom("reader", () => ({}), {}, { waitsForEarlier: () => waits });
  const graph = (waits) =>
    logging({ slow: slowly(10), quick: undefined }, { maxConcurrency: 2 }).addNode(reader(waits))
      .addEdge("quick", "reader").setEntry("slow", "quick");
  assert.equal(pathOf(await runGraph(graph(false))), "quick reader slow");
  assert.equal(pathOf(await runGraph(graph(true))), "quick slow reader");
});

Deno.test("a join in a loop takes fresh branches each round, also when one is not taken", async () => {
  const graph = logging({ fork: ({ round }) => ({ round: round + 1 }), a: undefined, b: undefined, join: undefined }, {
    state: { round: "integer" },
  })
    .addRouter("fork", ({ round }) => round === 2 ? "b" : ["a", "b"], ["a", "b"])
    .addEdge("a", "join").addEdge("b", "join").setJoin("join")
    .addRouter("join", ({ round }) => round < 3 ? "fork" : END, ["fork", END]);
  assert.equal((await runGraph(graph)).state.log.join(" "), "a b join b join a b join");
});

Deno.test("a join does not wait for an untaken branch, or for unrelated work", async () => {
  const graph = logging({
    pick: undefined,
    a: undefined,
    b: undefined,
    c: undefined,
    join: undefined,
    slow: slowly(10),
  })
    .addRouter("pick", () => "a", ["a", "b"]).addEdge("b", "c").addEdge("a", "join").addEdge("c", "join")
    .setJoin("join").setEntry("pick", "slow");
  const result = await runGraph(graph);
  assert.equal(pathOf(result), "pick a join slow");
  assert.deepEqual(result.skipped, [{ node: "b" }, { node: "c" }]);
});

Deno.test("a join waits for a source that is still in a loop, and for one wired by default_next", async () => {
  const graph = logging("fork a b join").addEdge("fork", ["a", "b"]).updateNode("a", { defaultNext: "join" })
    .loopUntil("b", (_, { log }) => log.length === 4, { exitTo: "join" }).setJoin("join");
  assert.equal(pathOf(await runGraph(graph)), "fork a b b b join");
});

Deno.test("edge groups open a join independently, each with its own merge", async () => {
  const seen = [];
  const graph = logging({ a: undefined, b: undefined, c: slowly(5), join: ({ by }) => void seen.push(by) })
    .addEdge("a", "join", { group: "pair" }).addEdge("b", "join", { group: "pair" }).addEdge("c", "join")
    .setJoin("join", { merge: () => ({ by: "rest" }), groupMerges: { pair: (states) => ({ by: states.length }) } })
    .setEntry("a", "b", "c");
  await runGraph(graph);
  assert.deepEqual(seen, [2, "rest"]);
});

Deno.test("a merge's fields replace the folded ones", async () => {
  const merge = (states) => ({ log: states.map(({ log }) => log.join("+")) });
  assert.deepEqual((await runGraph(diamond().setJoin("join", { merge }))).state.log, ["fork+a", "fork+b", "join"]);
  const { error } = await runGraph(diamond().setJoin("join", { merge: () => fail() }));
  assert.deepEqual(error, { code: "node", node: "join", message: "The join's merge function failed: Broken" });
});

Deno.test("a router can send one node many items, and the join takes them all in order", async () => {
  const graph = logging({
    split: () => {},
    work: ({ item }) => wait(item).then(() => ({ doubled: item * 2 })),
    note: ({ doubled }) => ({ log: [doubled] }),
    join: undefined,
  })
    .addRouter("split", () => [9, 1, 4].map((item) => ({ to: "work", filter: () => ({ item }) })), ["work"])
    .addEdge("work", "note").addEdge("note", "join").setJoin("join");
  assert.deepEqual((await runGraph(graph)).state.log, [18, 2, 8, "join"]);
});

Deno.test("a filter changes what its target sees and destroys nothing", async () => {
  let seen;
  const graph = logging({ a: undefined, b: (state, { inputs }) => (seen = [state, inputs], { log: ["b"] }) })
    .addEdge("a", "b", { filter: ({ open }) => ({ open, extra: 1 }) });
  const { state } = await runGraph(graph, { inputs: { open: "o", hidden: "h" } });
  assert.deepEqual(seen, [{ open: "o", extra: 1 }, { open: "o" }]);
  assert.deepEqual(state, { log: ["a", "b"], messages: [], open: "o", hidden: "h" });
});

Deno.test("a join does not see what one edge's filter hides", async () => {
  let seen;
  const graph = diamond({ join: ({ log }) => void (seen = log) }).removeEdges(({ from }) => from === "a")
    .addEdge("a", "join", { filter: () => ({}) });
  assert.deepEqual((await runGraph(graph)).state.log, ["fork", "b", "a"]);
  assert.deepEqual(seen, ["fork", "b"]);
});

Deno.test("a failure holds back its dependents only, and a critical one all that has not started", async () => {
  const graph = diamond({ a: () => fail(), b: slowly(5, { log: ["b"] }), other: undefined, end: undefined })
    .addEdge("b", "other", { parallel: true }).addEdge("join", "end");
  const result = await runGraph(graph);
  assert.deepEqual([result.status, result.state.log], ["failed", ["fork", "b", "other"]]);
  assert.deepEqual(result.skipped, [{ node: "join", after: "a" }, { node: "end", after: "a" }]);
  const halted = await runGraph(graph.updateNode("a", { flags: ["critical"] }));
  assert.equal(pathOf(halted), "fork a b");
  assert.deepEqual(halted.skipped.map(({ node }) => node), ["join", "other", "end"]);
});

Deno.test("on any acyclic graph, timing, pauses and failures change neither the state nor how often a node runs", async () => {
  const node = fc.record({
    parents: fc.uniqueArray(fc.tuple(fc.nat(), fc.boolean()), { maxLength: 3 }),
    ticks: fc.nat(12),
    trouble: fc.constantFrom("", "", "", "ask", "fail"),
  });
  await fc.assert(
    fc.asyncProperty(fc.array(node, { minLength: 1, maxLength: 12 }), async (nodes) => {
      const parentsOf = (at) => [...new Map(at ? nodes[at].parents.map(([from, taken]) => [from % at, taken]) : [])];
      function build(troubled, ran) {
        const graph = new Graph("random", { mode: "static", state: LOG });
        const failed = new Set();
        nodes.forEach(({ ticks, trouble }, at) => {
          graph.setJoin(`n${at}`).addNode(`n${at}`, async ({ log }, { ask }) => {
            for (let tick = 0; troubled && tick < ticks; tick++) await null;
            if (troubled && trouble === "ask") await ask({ prompt: "?" });
            if (troubled && trouble === "fail" && !failed.has(at) && failed.add(at)) fail();
            ran.push(at);
            return { log: [at], last: at, [`saw${at}`]: log.join() };
          });
          for (const [from, taken] of parentsOf(at)) {
            graph.addEdge(`n${from}`, `n${at}`, { parallel: true, condition: () => taken });
          }
        });
        return graph.setEntry(...nodes.flatMap((_, at) => parentsOf(at).length ? [] : [`n${at}`]));
      }
      const reached = [];
      nodes.forEach((_, at) => {
        const parents = parentsOf(at);
        if (!parents.length || parents.some(([from, taken]) => taken && reached.includes(from))) reached.push(at);
      });
      const calm = await runGraph(build(false, []));
      const ran = [];
      const graph = build(true, ran);
      let result = await runGraph(graph);
      while (result.status !== "done") {
        result = await resumeGraph(graph, await stored(result), result.questions.length ? { answer: 1 } : {});
      }
      assert.deepEqual(ran.toSorted((a, b) => a - b), reached);
      assert.deepEqual(calm.state.log.toSorted((a, b) => a - b), reached);
      assert.equal(JSON.stringify(result.state), JSON.stringify(calm.state));
    }),
    { seed: 7, numRuns: 300 },
  );
});

Deno.test("a message's id counts once in each branch, and once in their fold", async () => {
  const say = (...ids: string[]) => () => ({ messages: ids.map((id) => ({ role: "user", content: id, id })) });
  const seen: string[] = [];
  const note = ({ messages }) => void seen.push(messages.map(({ id }) => id).join(""));
  const graph = new Graph().setEntry("start")
    .addNode("start", say("a")).addNode("left", say("a", "b", "c")).addNode("right", say("c", "d", "d"))
    .addNode("afterLeft", note).addNode("afterRight", note).addNode("join", say("b", "e")).setJoin("join")
    .addEdge("start", ["left", "right"]).addEdge("left", "afterLeft").addEdge("right", "afterRight")
    .addEdge("afterLeft", "join").addEdge("afterRight", "join");
  note((await runGraph(graph)).state);
  assert.deepEqual(seen, ["abc", "acd", "abcde"]);
});
