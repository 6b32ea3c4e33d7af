/** The cost of keeping runs, beside LangGraph.js with its SQLite checkpointer. Both use WAL and synchronous=NORMAL. */
import { readdirSync, statSync } from "node:fs";
import { createRequire } from "node:module";
import { DatabaseSync } from "node:sqlite";
import { END, functionNode, Graph, promptNode, runGraph, type State } from "../mod.ts";
import { sqliteStore } from "../lib/store/mod.ts";
import { scriptedModel } from "../lib/testing/scripted_model.ts";
import { ms, printTable, race, ratio } from "./measure.ts";

const require = createRequire(import.meta.url);
const peer = require("@langchain/langgraph");
const { FakeListChatModel } = require("@langchain/core/utils/testing");
const { SqliteSaver } = require("@langchain/langgraph-checkpoint-sqlite");

/** The checkpointer takes a better-sqlite3 connection, which Deno cannot load. This gives it the same SQLite as ours. */
function theirStore(path: string) {
  const database = new DatabaseSync(path);
  database.exec("PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL");
  const checkpointer = new SqliteSaver({
    pragma: (text: string) => database.exec(`PRAGMA ${text}`),
    exec: (text: string) => database.exec(text),
    prepare(text: string) {
      const statement = database.prepare(text);
      const bound = (method: "get" | "all" | "run") => (...values: never[]) =>
        statement[method](...values.map((value) => value ?? null));
      return { get: bound("get"), all: bound("all"), run: bound("run") };
    },
    transaction: (work: (rows: unknown) => void) => (rows: unknown) => {
      database.exec("BEGIN");
      work(rows);
      database.exec("COMMIT");
    },
  });
  return { checkpointer, close: () => database.close() };
}

function check(actual: unknown, expected: unknown): void {
  if (actual !== expected) throw new Error(`Expected ${expected}, and got ${actual}`);
}

const append = { reducer: (all: unknown[], more: unknown[]) => all.concat(more), default: () => [] };
const note = (count: number): State => ({ id: count, text: `Note ${count}. `.repeat(12), tags: ["a", "b"] });

type Step = (state: State) => State;

/** Gives a graph its nodes and edges, through the calls that the two libraries share. */
interface Shape {
  readonly steps: number;
  readonly inputs?: State;
  // deno-lint-ignore no-explicit-any
  build(graph: any, route: (from: string, pick: (state: State) => string) => void, end: string): void;
}

const count: Step = ({ count }) => ({ count: count + 1 });

function loop(steps: number, step: Step, inputs: State = {}): Shape {
  return {
    steps,
    inputs,
    build(graph, route, end) {
      graph.addNode("n0", step);
      route("n0", ({ count }) => count < steps ? "n0" : end);
    },
  };
}

/** `edgeTo` gives the node that leads to each one after the first. */
function tree(steps: number, step: Step, edgeTo: (index: number) => number): Shape {
  return {
    steps,
    build(graph) {
      for (let index = 0; index < steps; index++) graph.addNode(`n${index}`, step);
      for (let index = 1; index < steps; index++) graph.addEdge(`n${edgeTo(index)}`, `n${index}`, { parallel: true });
    },
  };
}

const SHAPES: Readonly<Record<string, Shape>> = {
  "A loop of 500 steps": loop(500, count),
  "A loop of 20 steps": loop(20, count),
  "A line of 50 nodes": tree(50, count, (index) => index - 1),
  "50 branches": tree(51, () => ({ log: [1] }), () => 0),
  "200 steps that each add a record": loop(200, (state) => ({ ...count(state), log: [note(state.count)] })),
  "200 steps beside a 100 KB text": loop(200, count, { text: "word ".repeat(20_000) }),
};

async function steps(folder: string): Promise<void> {
  const rows: string[][] = [];
  for (const [name, { steps, inputs, build }] of Object.entries(SHAPES)) {
    const path = `${folder}/${rows.length}`;
    const [store, their] = [await sqliteStore(`${path}.db`), theirStore(`${path}-peer.db`)];
    const state = { count: "integer", text: "string", log: { type: "list", update: "append" } } as const;
    const ours = new Graph("shape", { state }) as Graph;
    build(ours, (from, pick) => ours.addRouter(from, pick, [from, END]), END);
    ours.setEntry("n0");
    const { Annotation } = peer;
    const builder = new peer.StateGraph(
      Annotation.Root({ count: Annotation(), text: Annotation(), log: Annotation(append) }),
    );
    build(builder, (from, pick) => builder.addConditionalEdges(from, pick), peer.END);
    const theirs = builder.addEdge(peer.START, "n0").compile({ checkpointer: their.checkpointer });
    const checkDone = ({ count, log }: State): void => check(Math.max(count, log.length), steps);
    const times = await race({
      ours: async () => checkDone((await runGraph(ours, { store, inputs })).state),
      async theirs() {
        const options = { recursionLimit: steps + 1, configurable: { thread_id: crypto.randomUUID() } };
        checkDone(await theirs.invoke({ count: 0, ...inputs }, options));
      },
    }, 4000);
    rows.push([name, ms(times.ours / steps), ms(times.theirs / steps), ratio(times.theirs, times.ours)]);
    await store.close();
    their.close();
  }
  printTable(["A stored step in", "Graphkeep", "LangGraph.js", "Faster by"], rows);
}

const TURNS = 500;

/** 400 characters that no other message has. */
function message(role: string): State {
  return { role, content: Array.from({ length: 11 }, () => crypto.randomUUID()).join(" ").slice(0, 400) };
}

/** The node that answers, in each library. */
const REPLIES = {
  "a function": () => {
    const reply = (): State => ({ messages: [message("assistant")] });
    return { ours: functionNode("reply", reply), theirs: reply };
  },
  "a scripted model": () => {
    const model = new FakeListChatModel({ responses: Array.from({ length: TURNS }, () => message("").content) });
    const theirs = async ({ messages }: State): Promise<State> => ({ messages: [await model.invoke(messages)] });
    return { ours: promptNode("reply"), theirs };
  },
};

async function chat(kind: keyof typeof REPLIES, parent: string): Promise<void> {
  const [reply, folder] = [REPLIES[kind](), Deno.makeTempDirSync({ dir: parent })];
  const model = scriptedModel(() => message("").content);
  async function measure(name: string, say: (inputs: State) => Promise<State>, close: () => unknown) {
    const start = performance.now();
    for (let turn = 1; turn <= TURNS; turn++) {
      check((await say({ messages: [message("user")] })).messages.length, 2 * turn);
    }
    await close();
    const time = performance.now() - start;
    const files = readdirSync(folder).filter((file) => file.startsWith(name));
    return { time, megabytes: files.reduce((sum, file) => sum + statSync(`${folder}/${file}`).size, 0) / 1e6 };
  }
  const [store, their] = [await sqliteStore(`${folder}/ours.db`), theirStore(`${folder}/theirs.db`)];
  const graph = new Graph("chat").addNode(reply.ours).setEntry("reply");
  const ours = await measure(
    "ours",
    async (inputs) => (await runGraph(graph, { store, thread: "t", model, inputs })).state,
    store.close,
  );
  const compiled = new peer.StateGraph(peer.MessagesAnnotation).addNode("reply", reply.theirs).addEdge(
    peer.START,
    "reply",
  )
    .compile({ checkpointer: their.checkpointer });
  const theirs = await measure(
    "theirs",
    (inputs) => compiled.invoke(inputs, { configurable: { thread_id: "t" } }),
    their.close,
  );
  printTable([`${TURNS} turns with ${kind}, 0.4 MB of text`, "Graphkeep", "LangGraph.js", "Better by"], [
    ["Time", ms(ours.time), ms(theirs.time), ratio(theirs.time, ours.time)],
    [
      "Size",
      ...[ours, theirs].map(({ megabytes }) => `${megabytes.toFixed(1)} MB`),
      ratio(theirs.megabytes, ours.megabytes),
    ],
  ]);
}

const folder = Deno.makeTempDirSync();
try {
  await steps(folder);
  await chat("a function", folder);
  await chat("a scripted model", folder);
} finally {
  Deno.removeSync(folder, { recursive: true });
}
