import assert from "node:assert/strict";
import { END, Graph, runGraph } from "../../../mod.ts";
import { onPurpose } from "../differences.ts";
import { startPeer } from "../peer.ts";

// The state, the functions and the way to build a plan are the same as driver.py's.
const state = {
  note: "string",
  total: { type: "integer", update: (old, change) => old + change },
  best: { type: "integer", update: (old, change) => Math.max(old, change) },
  tags: { type: "list", update: (old, change) => [...new Set([...old, ...change])].sort() },
};
const FILTERS = { noNote: (state) => ({ ...state, note: "" }) };
const ROUTERS = {
  byTags: ({ tags }) => tags,
  byNote: ({ note }) => note === "secret" ? { to: "private", filter: FILTERS.noNote } : "public",
  untilFive: ({ total }) => total < 5 ? "work" : END,
};
const MERGES = {
  highest: (states) => states.reduce((first, second) => second.best > first.best ? second : first),
  allNotes: (states) => ({ ...states[0], note: states.map(({ note }) => note).join("+") }),
};

function build({ nodes, edges, joins = {}, maxSteps }) {
  const graph = new Graph("plan", { state, ...maxSteps && { maxSteps } });
  for (const [name, changes] of Object.entries(nodes)) {
    graph.addNode(name, ({ messages, note, best }) => {
      const content = `${name} saw ${messages.length} messages, '${note}' and ${best}`;
      return { ...changes, messages: [{ role: "assistant", content }] };
    });
  }
  for (const [source, names, { router, filter, group } = {}] of edges) {
    const targets = names.map((name) => name === "end" ? END : name);
    if (router) graph.addRouter(source, ROUTERS[router], targets);
    else graph.addEdge(source, targets, { ...group && { group }, ...filter && { filter: FILTERS[filter] } });
  }
  for (const [name, { all, ...groups }] of Object.entries(joins)) {
    const groupMerges = Object.fromEntries(Object.entries(groups).map(([group, merge]) => [group, MERGES[merge]]));
    graph.setJoin(name, { mode: "all", groupMerges, ...all && { merge: MERGES[all] } });
  }
  return graph.setEntry(Object.keys(nodes)[0]);
}

async function runHere(plan, inputs) {
  const { status, state } = await runGraph(build(plan), { inputs });
  return status === "done" ? { ...state, messages: state.messages.map(({ content }) => content) } : status;
}

const diamond = (left, right, merges = {}, first = {}) => ({
  nodes: { first, left, right, last: {} },
  edges: [["first", ["left", "right"]], ["left", ["last"]], ["right", ["last"]]],
  joins: { last: merges },
});
const loop = {
  nodes: { work: { total: 2, best: 3, tags: ["worked"] } },
  edges: [["work", ["work", "end"], { router: "untilFive" }]],
};

/** Each plan, and the inputs to run it with. */
const ALIKE = {
  "each update strategy, along a line": [
    {
      nodes: {
        a: { note: "a", total: 1, best: 4, tags: ["y"] },
        b: { total: 2, best: 1, tags: ["x", "y"] },
        c: { note: "c" },
      },
      edges: [["a", ["b"]], ["b", ["c"]]],
    },
    {},
    { total: 10, best: 9, tags: ["z"], messages: [{ role: "user", content: "Hello" }] },
  ],
  "a router that loops": [loop, {}, { total: 7 }],
  "a router that picks several branches": [
    {
      nodes: { pick: {}, a: { best: 1 }, b: { best: 5 }, c: { best: 3 } },
      edges: [["pick", ["a", "b", "c"], { router: "byTags" }]],
    },
    { tags: ["b"] },
    { tags: ["a", "c"] },
    { tags: ["a", "b", "c"] },
  ],
  "a router that gives a filter": [
    {
      nodes: { pick: {}, private: { note: "handled" }, public: {} },
      edges: [["pick", ["private", "public"], { router: "byNote" }]],
    },
    { note: "secret" },
    { note: "open" },
  ],
  "a filter on an edge": [{
    nodes: { a: { note: "secret" }, b: { note: "b" }, c: {} },
    edges: [["a", ["b"], { filter: "noNote" }], ["b", ["c"]]],
  }, {}],
  "a join by the update strategies": [
    diamond({ best: 7, tags: ["l"], note: "l" }, { best: 2, tags: ["r"], note: "r" }),
    {},
  ],
  "a join that picks one state": [
    diamond({ best: 2, note: "l" }, { best: 7, note: "r", total: 1 }, { all: "highest" }),
    {},
  ],
  "a join that makes a state": [diamond({ note: "l" }, { note: "r" }, { all: "allNotes" }, { total: 3 }), {}],
  "a join of branches of unlike length": [{
    nodes: { first: {}, long: { best: 1 }, longer: { tags: ["l"] }, short: { best: 2 }, last: {} },
    edges: [["first", ["long", "short"]], ["long", ["longer"]], ["longer", ["last"]], ["short", ["last"]]],
    joins: { last: {} },
  }, {}],
  "a join with two groups, of which one is reached": [
    {
      nodes: { pick: {}, a: { note: "a" }, b: { note: "b" }, c: { best: 1 }, d: { best: 2 }, last: {} },
      edges: [
        ["pick", ["a", "b", "c", "d"], { router: "byTags" }],
        ...["a", "b"].map((source) => [source, ["last"], { group: "notes" }]),
        ...["c", "d"].map((source) => [source, ["last"], { group: "scores" }]),
      ],
      joins: { last: { notes: "allNotes", scores: "highest" } },
    },
    { tags: ["a", "b"] },
    { tags: ["c", "d"] },
  ],
  "a node that two branches reach without a join": [{ ...diamond({ best: 1 }, { best: 2 }), joins: {} }, {}],
};

/** Each plan, the field that differs, and its value here and there. */
const UNLIKE = {
  "a join applies each change once": [diamond({ total: 1 }, { total: 1 }, {}, { total: 10 }), "total", 12, 22],
  "a branch that leaves a field alone does not undo another's write": [diamond({ note: "l" }, {}), "note", "l", ""],
  "A filter hides fields from its target and destroys none": [
    { nodes: { a: { note: "secret" }, b: {} }, edges: [["a", ["b"], { filter: "noNote" }]] },
    "note",
    "secret",
    "",
  ],
};

Deno.test("EvoFabric", async (t) => {
  await using evofabric = startPeer("evofabric");

  for (const [name, [plan, ...allInputs]] of Object.entries(ALIKE)) {
    await t.step(`the same end state: ${name}`, async () => {
      for (const inputs of allInputs) {
        assert.deepEqual(await runHere(plan, inputs), await evofabric.call("run", plan, inputs));
      }
    });
  }

  for (const [name, [plan, field, here, there]] of Object.entries(UNLIKE)) {
    await t.step(onPurpose(name), async () => {
      const [ours, theirs] = [await runHere(plan, {}), await evofabric.call("run", plan, {})];
      assert.deepEqual([ours[field], theirs[field]], [here, there]);
    });
  }

  await t.step(onPurpose("Reaching one fails the run"), async () => {
    const plan = { ...loop, maxSteps: 2 };
    assert.equal(await runHere(plan, {}), "failed");
    assert.equal((await evofabric.call("run", plan, {})).total, 2);
  });
});
