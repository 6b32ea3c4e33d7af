/** What every store must do, as tests. */
import assert from "node:assert/strict";
import { test as nodeTest } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import type { GraphSerializationError } from "../base/issues.ts";
import type { State } from "../base/types.ts";
import { functionNode, type NodeFunction } from "../graph/function_node.ts";
import { Graph } from "../graph/graph.ts";
import { parseGraph } from "../io/load.ts";
import type { ToolOptions } from "../model/tool_options.ts";
import { resumeGraph, resumeRun, runGraph } from "../runner/mod.ts";
import type { Store } from "../runner/store.ts";
import type { StoreOptions } from "../store/runs.ts";

/** The options of {@linkcode testStore}. */
export interface StoreContractOptions {
  /** Opens the store under test. Each call must reach the same database, which is to hold nothing else. */
  readonly open: (options: StoreOptions) => Promise<Store>;
  /** Registers one test. Default: `test` from `node:test`, which `deno test` runs too. */
  readonly test?: (name: string, run: () => Promise<void>) => unknown;
}

/** Two stores stand for two processes. */
interface Fixture {
  readonly store: Store;
  readonly other: Store;
  /** What the nodes and tools have done. */
  readonly log: string[];
  /** Waits, the first time, until the test is over or calls `wake`. */
  hang(): Promise<void>;
  /** Waits for `hang`, and makes the lease of the run that hangs run out, as if its process had frozen. */
  freeze(): Promise<void>;
  wake(): void;
}

const id = "run";
const isConflict = (error: unknown): boolean => (error as GraphSerializationError).issues?.[0]?.code === "conflict";
const says = (content: string): State => ({ messages: [{ role: "user", content }] });
const contents = ({ messages }: State): string[] => messages.map(({ content }: State) => content);

/** A graph of functions, one after another. */
function inLine(nodes: Readonly<Record<string, NodeFunction>>, state = {}): Graph {
  const graph = new Graph("contract", { state }) as Graph;
  const names = Object.keys(nodes);
  for (const name of names) graph.addNode(functionNode(name, nodes[name]!));
  names.slice(1).forEach((name, index) => graph.addEdge(names[index]!, name));
  return graph.setEntry(names[0]!);
}

function order(log: string[]): Graph {
  return inLine({
    ask: async (_, { ask }) => ({ paid: await ask({ prompt: "Pay?" }) }),
    pay: async ({ paid }) => void (log.push(`pay ${paid}`), await sleep(30)),
    confirm: async (_, { ask }) => ({ shipped: await ask({ prompt: "Ship?" }) }),
  });
}

function chat(before: (state: State) => unknown = () => sleep(5)): Graph {
  const reply = async (state: State): Promise<State> => {
    await before(state);
    return {
      messages: [{ role: "assistant", content: `re ${state.messages.at(-1).content}` }],
      turns: state.turns + 1,
    };
  };
  return inLine({ reply }, { turns: { type: "integer", carry: true }, scratch: "string" });
}

const CONTRACT: Readonly<Record<string, (fixture: Fixture) => Promise<void>>> = {
  async "reads a run back as it was"({ store, other }) {
    const data = {
      at: new Date(0),
      big: 2n ** 70n,
      bytes: Uint8Array.of(0, 255),
      odd: "\0\n\ud800'?$1",
      z: new Map([[1, -0]]),
    };
    const graph = inLine({ make: () => data, ask: (_, { ask }) => ask({ prompt: "Go?" }).then(() => {}) });
    assert.deepEqual(await other.read(id), undefined);
    assert.deepEqual(await runGraph(graph, { store, id, inputs: { n: 1 } }), await other.read(id));
    assert.deepEqual(await resumeGraph(graph, id, { store: other, answer: "yes" }), await store.read(id));
  },

  async "gives the same run for an id, and refuses it for other work"({ store, other, log }) {
    const graph = inLine({ pay: async () => void (log.push("pay"), await sleep(30)) });
    const run = (store: Store, more = {}) => runGraph(graph, { store, id, inputs: { a: 1, b: 2 }, ...more });
    const [first, second] = await Promise.all([run(store), run(other)]);
    assert.deepEqual([second, await run(other, { inputs: { b: 2, a: 1 } }), log], [first, first, ["pay"]]);
    await assert.rejects(run(store, { inputs: { a: 2 } }), isConflict);
    await assert.rejects(run(store, { thread: "other" }), isConflict);
    await assert.rejects(runGraph(inLine({ refund: () => {} }), { store, id, inputs: { a: 1, b: 2 } }), isConflict);
  },

  async "takes a run over, repeats only the call in flight, and lets its old holder write nothing"(fixture) {
    const { store, other, log, hang, freeze, wake } = fixture;
    const keys: string[] = [];
    const tools = {
      pay: (_: unknown, { idempotencyKey }: ToolOptions) => (keys.push(idempotencyKey), log.push("pay")),
      ship: (_: unknown, { idempotencyKey }: ToolOptions) => (keys.push(idempotencyKey), hang()),
    };
    const graph = inLine({
      first: () => void log.push("first"),
      async calls(_, { callTool }) {
        for (const name of ["pay", "pay", "ship"]) await callTool(undefined, { id: "call", name, args: {} });
      },
      last: () => void log.push("last"),
    });
    const lost = assert.rejects(runGraph(graph, { store, id, tools }), isConflict);
    await freeze();
    assert.deepEqual((await other.list()).map(({ status }) => status), ["interrupted"]);
    const result = await runGraph(graph, { store: other, id, tools });
    wake();
    await lost;
    assert.deepEqual([result.status, log, await store.read(id)], ["done", ["first", "pay", "pay", "last"], result]);
    assert.deepEqual([keys.length, new Set(keys).size, keys[2]], [4, 3, keys[3]]);
  },

  async "counts the first answer, and never gives a repeat to the next question"({ store, other, log }) {
    const graph = order(log);
    const paused = await runGraph(graph, { store, id });
    const both = await Promise.all([store, other].map((store) => resumeGraph(graph, id, { store, answer: "yes" })));
    both.push(await resumeGraph(graph, paused, { store, answer: "yes" }));
    assert.deepEqual(both.map(({ questions }) => questions[0]?.prompt), ["Ship?", "Ship?", "Ship?"]);
    await assert.rejects(resumeGraph(graph, id, { store, answers: { ask: "no" } }), isConflict);
    for (const _ of [1, 2]) assert.equal((await resumeGraph(graph, id, { store, answer: "now" })).state.shipped, "now");
    assert.deepEqual(log, ["pay yes"]);
  },

  async "takes in a result that was made without it"({ store, other, log }) {
    const graph = order(log);
    const { id: _, ...paused } = await runGraph(graph);
    await Promise.all([store, other].map((store) => resumeGraph(graph, paused as never, { store, answer: "yes" })));
    assert.deepEqual([log, (await store.list()).length], [["pay yes"], 1]);
  },

  async "gives a failed run back as it is, and tries it again when it is resumed"({ store, other, log }) {
    const graph = inLine({ pay: () => log.push("pay") > 1 ? undefined : Promise.reject(new Error("Down")) });
    for (const it of [store, other]) assert.equal((await runGraph(graph, { store: it, id })).status, "failed");
    assert.deepEqual([(await resumeGraph(graph, id, { store })).status, log], ["done", ["pay", "pay"]]);
  },

  async "carries a thread's messages, and the fields that ask for it"({ store, other }) {
    await runGraph(chat(), { store, thread: "a", inputs: { ...says("one"), scratch: "x" } });
    await runGraph(chat(), { store, thread: "b", inputs: says("other") });
    const result = await runGraph(chat(), { store: other, thread: "a", inputs: says("two") });
    const { messages, turns, scratch } = result.state;
    assert.deepEqual([contents(result.state), turns, scratch], [["one", "re one", "two", "re two"], 2, ""]);
    assert.deepEqual([await store.readThread("a"), await store.read(result.id!)], [{ messages, turns }, result]);
    await other.deleteThread("a");
    assert.deepEqual([await store.readThread("a"), await store.list({ thread: "a" })], [undefined, []]);
  },

  async "orders turns that come at once"({ store, other }) {
    const words = ["a", "b", "c", "d", "e", "f"];
    const say = (word: string, at: number) =>
      runGraph(chat(), { store: at % 2 ? other : store, thread: "t", inputs: says(word) });
    await Promise.all(words.map(say));
    const said = contents((await store.readThread("t"))!);
    const asked = said.filter((_, at) => at % 2 === 0);
    assert.deepEqual([said, asked.toSorted()], [asked.flatMap((word) => [word, `re ${word}`]), words]);
    assert.deepEqual(asked.filter((word) => "ace".includes(word)), ["a", "c", "e"]);
  },

  async "refuses a turn while another waits for an answer"({ store, log }) {
    await runGraph(order(log), { store, id, thread: "t" });
    await assert.rejects(runGraph(chat(), { store, thread: "t", inputs: says("one") }), isConflict);
    await store.delete(id);
    assert.equal((await runGraph(chat(), { store, thread: "t", inputs: says("one") })).status, "done");
  },

  async "finishes an interrupted turn before the next"({ store, other, hang, freeze, wake }) {
    const lost = assert.rejects(runGraph(chat(hang), { store, thread: "t", inputs: says("one") }), isConflict);
    await freeze();
    await runGraph(chat(hang), { store: other, thread: "t", inputs: says("two") });
    wake();
    await lost;
    assert.deepEqual(contents((await store.readThread("t"))!), ["one", "re one", "two", "re two"]);
  },

  async "goes on with the graph that a run began with"({ store, other }) {
    const modules = {
      "./steps.ts": { ask: order([]).node("ask").settings.run, old: () => ({ v: 1 }), new: () => ({ v: 2 }) },
    };
    for (const name of ["old", "new"]) {
      const text = `{version: 2, entry: ask, nodes: {ask: {type: function, run: "./steps.ts:ask", default_next: say},
        say: {type: function, run: "./steps.ts:${name}"}}}`;
      await runGraph(await parseGraph(text, { modules }), { store, id: name });
    }
    await store.delete("new");
    assert.equal((await resumeRun("old", { store: other, modules, answer: "yes" })).state.v, 1);
  },

  async "lists runs, and deletes those that are picked and not running"({ store, other, log, hang, wake }) {
    await runGraph(chat(), { store, id: "done", thread: "t", inputs: says("one") });
    await runGraph(order(log), { store, id: "paused" });
    const running = runGraph(inLine({ hang }), { store, id: "running" });
    while ((await other.read("running")) === undefined) await sleep(5);
    const ids = async (filter = {}) => (await other.list(filter)).map(({ id }) => id).sort();
    assert.deepEqual((await other.list()).map(({ id, status }) => id === status), [true, true, true]);
    assert.deepEqual([await ids({ status: ["paused", "running"] }), await ids({ thread: "t" })], [
      ["paused", "running"],
      ["done"],
    ]);
    assert.deepEqual([await other.delete({ before: new Date(1) }), (await ids({ limit: 2 })).length], [0, 2]);
    assert.deepEqual([await other.delete({ before: Date.now() + 60_000 }), await ids()], [2, ["running"]]);
    assert.deepEqual(contents((await store.readThread("t"))!), ["one", "re one"]);
    wake();
    assert.equal((await running).status, "done");
  },

  async "starts a new run from an earlier step"({ store, other, log }) {
    const graph = inLine({ a: () => ({ a: log.push("a") }), b: () => ({ b: log.push("b") }) });
    const first = await runGraph(graph, { store, id });
    const forked = await store.fork(id, { step: first.steps[1]!.id });
    assert.deepEqual((await other.read(forked))!.state, { messages: [], a: 1 });
    const { state } = await resumeGraph(graph, forked, { store: other });
    assert.deepEqual([state.a, state.b, log, await other.read(id)], [1, 3, ["a", "b", "b"], first]);
  },
};

/**
 * Registers the tests that every store must pass, as on a server or a client that speaks PostgreSQL's protocol.
 * They need a database with no runs in it.
 *
 * ```ts
 * import { type PostgresClient, postgresStore } from "@graphkeep/graphkeep/store";
 * import { testStore } from "@graphkeep/graphkeep/testing";
 *
 * // Call this at the top level of a test file.
 * function testMine(client: PostgresClient) {
 *   testStore("my database", { open: (options) => postgresStore(client, options) });
 * }
 * ```
 */
export function testStore(name: string, { open, test = nodeTest }: StoreContractOptions): void {
  for (const [promise, check] of Object.entries(CONTRACT)) test(`${name} ${promise}`, () => withFixture(open, check));
}

async function withFixture(
  open: StoreContractOptions["open"],
  check: (fixture: Fixture) => Promise<void>,
): Promise<void> {
  // No lease is renewed within a test, so one that is made to run out stays so.
  const [store, other] = await Promise.all([open({ lease: 3600 }), open({ lease: 3600 })]);
  if ((await store.list({ limit: 1 })).length > 0) {
    await Promise.all([store.close(), other.close()]);
    assert.fail("The store has runs, which these tests would delete. Give them a database of their own");
  }
  const [hung, woken] = [signal(), signal()];
  let hangs = 0;
  const hang = (): Promise<void> => hangs++ > 0 ? Promise.resolve() : (hung.fire(), woken.fired);
  async function freeze(): Promise<void> {
    await hung.fired;
    const backend = (await import("../store/store.ts")).backends.get(other)!;
    for (const row of await backend.find({ statuses: ["running"] })) await backend.renew(row, -1);
  }
  try {
    await check({ store, other, log: [], hang, freeze, wake: woken.fire });
  } finally {
    woken.fire();
    await store.close();
    await other.delete({});
    for (const thread of ["a", "b", "t"]) await other.deleteThread(thread);
    await other.close();
  }
}

function signal(): { fired: Promise<void>; fire(): void } {
  let fire!: () => void;
  return { fired: new Promise((resolve) => fire = resolve), fire };
}
