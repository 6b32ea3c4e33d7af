/** The cost of a step, beside LangGraph.js, and how it holds up as runs, states and graphs grow. */
import { createRequire } from "node:module";
import process from "node:process";
import {
  END,
  functionNode,
  Graph,
  type GraphNode,
  parseResult,
  promptNode,
  runGraph,
  type RunResult,
  type State,
  stringifyResult,
  transformNode,
} from "../mod.ts";
import { deno, ms, printTable, race, ratio } from "./measure.ts";

function loop(steps: number, appending = false): Graph {
  return new Graph("loop", { maxSteps: steps, state: { count: "integer", log: { type: "list", update: "append" } } })
    .addNode("tick", ({ count }) => appending ? { count: count + 1, log: [count] } : { count: count + 1 })
    .addRouter("tick", ({ count }) => count < steps ? "tick" : END, ["tick", END])
    .setEntry("tick");
}

function names(count: number): string[] {
  return Array.from({ length: count }, (_, index) => `n${index}`);
}

function fanOut(width: number): Graph {
  const graph = new Graph("fan-out", { state: { count: "integer", log: { type: "list", update: "append" } } });
  graph.addNode("split", () => ({})).addNode("join", ({ log }) => ({ count: log.length })).setJoin("join");
  for (const name of names(width)) graph.addNode(name, () => ({ log: [name] })).addEdge(name, "join");
  return graph.addEdge("split", names(width)).setEntry("split");
}

/** Each node waits for the two before it, and counts one more than they did. */
function ladder(length: number): Graph {
  const graph = new Graph("ladder").setEntry("n0");
  names(length).forEach((name, index) => {
    graph.addNode(name, ({ count = 0 }) => ({ count: count + 1 })).setJoin(name);
    for (const before of [index - 1, index - 2]) if (before >= 0) graph.addEdge(`n${before}`, name, { parallel: true });
  });
  return graph;
}

/** Each node is given every field so far, so this one grows with the square of its length. */
function line(length: number): Graph {
  const graph = new Graph("line").setEntry("n0");
  names(length).forEach((name, index) => {
    graph.addNode(name, (state) => ({ [name]: (state[`n${index - 1}`] ?? 0) + 1 }));
    if (index > 0) graph.addEdge(`n${index - 1}`, name);
  });
  return graph;
}

async function run(graph: Graph, field: string, expected: number, inputs: State = {}): Promise<void> {
  const { state, error } = await runGraph(graph, { inputs });
  if (state[field] !== expected) throw new Error(`${graph.name} gave ${state[field]}: ${error?.message}`);
}

async function besideLangGraph(): Promise<void> {
  const peer = createRequire(import.meta.url)("@langchain/langgraph");
  const append = { reducer: (all: unknown[], more: unknown[]) => all.concat(more), default: () => [] };
  const builder = () =>
    new peer.StateGraph(peer.Annotation.Root({ count: peer.Annotation(), log: peer.Annotation(append) }));
  const increment = ({ count }: State): State => ({ count: count + 1 });
  const rows = [];
  for (const size of [10, 1000]) {
    const theirLoop = (tick: (state: State) => unknown) =>
      builder().addNode("tick", tick).addEdge(peer.START, "tick")
        .addConditionalEdges("tick", ({ count }: State) => count < size ? "tick" : peer.END, ["tick", peer.END]);
    const ourLoop = (tick: GraphNode) =>
      new Graph("loop", { maxSteps: size, state: { count: "integer" } }).addNode(tick).setEntry("tick")
        .when("tick", "tick", (_, { count }) => count < size);
    const transform = transformNode("tick", { transform: ({ count }) => count + 1, outputKey: "count" });
    const later = (state: State): Promise<State> => Promise.resolve(increment(state));
    const theirFanOut = builder().addNode("split", () => ({})).addEdge(peer.START, "split")
      .addNode("join", ({ log }: State) => ({ count: log.length }));
    const [ourLine, theirLine] = [new Graph("line", { state: { count: "integer" } }).setEntry("n0"), builder()];
    names(size).forEach((name, index) => {
      theirFanOut.addNode(name, () => ({ log: [name] })).addEdge("split", name);
      theirLine.addNode(name, increment).addEdge(index > 0 ? `n${index - 1}` : peer.START, name);
      ourLine.addNode(name, increment);
      if (index > 0) ourLine.addEdge(`n${index - 1}`, name);
    });
    theirFanOut.addEdge(names(size), "join");
    const cases = [
      ["Loop with a router", loop(size), theirLoop(increment)],
      ["Loop of a transform with a condition", ourLoop(transform), theirLoop(increment)],
      ["Loop of an async function", ourLoop(functionNode("tick", later)), theirLoop(later)],
      ["Loop that appends", loop(size, true), theirLoop(({ count }) => ({ count: count + 1, log: [count] }))],
      ["Line", ourLine, theirLine],
      ["Fan-out and join", fanOut(size), theirFanOut],
    ] as const;
    for (const [title, graph, theirGraph] of cases) {
      const compiled = theirGraph.compile();
      const { ours, theirs } = await race({
        ours: () => run(graph, "count", size),
        async theirs() {
          const { count } = await compiled.invoke({ count: 0 }, { recursionLimit: size + 5 });
          if (count !== size) throw new Error(`LangGraph.js gave ${count}`);
        },
      }, 3000);
      rows.push([title, size, ms(ours), ms(theirs), ratio(theirs, ours)]);
    }
  }
  printTable(["Run", "Steps", "Graphkeep", "LangGraph.js", "Speed-up"], rows);
}

async function growth(): Promise<void> {
  const list = Array.from({ length: 100_000 }, (_, id) => ({ id }));
  const fields = Object.fromEntries(names(1000).map((name) => [name, 0]));
  const cases: [title: string, steps: number, graph: Graph, field: string, inputs?: State][] = [
    ["Loop", 1000, loop(1000), "count"],
    ["Loop", 100_000, loop(100_000), "count"],
    ["Loop that appends to a list", 100_000, loop(100_000, true), "count"],
    ["Loop beside a list of 100,000 objects", 100_000, loop(100_000), "count", { list }],
    ["Loop beside 1,000 fields", 1000, loop(1000), "count", fields],
    ["Line of nodes that each add a field", 100, line(100), "n99"],
    ["Line of nodes that each add a field", 1000, line(1000), "n999"],
    ["Ladder of joins", 1000, ladder(1000), "count"],
    ["Ladder of joins", 100_000, ladder(100_000), "count"],
  ];
  const rows = [];
  for (const [title, steps, graph, field, inputs] of cases) {
    const { time } = await race({ time: () => run(graph, field, steps, inputs) }, 500);
    rows.push([title, steps.toLocaleString("en"), `${(time * 1000 / steps).toFixed(1)} µs`]);
  }
  printTable(["Run", "Steps", "A step"], rows);
}

/** A scripted model that calls a tool this many times, and is sent the whole conversation each time. */
async function converse(rounds: number): Promise<RunResult> {
  let round = 0;
  const call = () => ({ type: "tool-call", toolCallId: `call_${round}`, toolName: "look", input: `{"page":${round}}` });
  const doGenerate = () => ({
    content: [round++ < rounds ? call() : { type: "text", text: "Done" }],
    finishReason: { unified: round > rounds ? "stop" : "tool-calls" },
    usage: { inputTokens: {}, outputTokens: {} },
    warnings: [],
  });
  const graph = new Graph().addNode(promptNode("read", { injectTools: true, maxIterations: null })).setEntry("read");
  const result = await runGraph(graph, {
    model: { specificationVersion: "v3", provider: "script", modelId: "script", doGenerate } as never,
    tools: { look: () => "A line of the page. ".repeat(25) },
    maxSteps: rounds + 1,
  });
  if (result.error) throw new Error(result.error.message);
  return result;
}

async function results(): Promise<void> {
  const result = await runGraph(loop(10_000));
  const text = await stringifyResult(result);
  const times = await race({
    write: () => stringifyResult(result),
    bareWrite: () => JSON.stringify(result, null, 2),
    read: () => parseResult(text),
    bareRead: () => JSON.parse(text),
  });
  const conversations = [];
  for (const rounds of [100, 1000]) {
    const { length } = await stringifyResult(await converse(rounds));
    conversations.push([`File for ${rounds} rounds of tool calls`, `${(length / 1e6).toFixed(1)} MB`, ""]);
  }
  const peak = await deno(["run", "-A", "--config", "deno.json", import.meta.filename!, "memory"]);
  printTable(["Result", "Graphkeep", "Against bare JSON"], [
    ["Write 10,000 steps", ms(times.write), ratio(times.write, times.bareWrite)],
    ["Read 10,000 steps", ms(times.read), ratio(times.read, times.bareRead)],
    ...conversations,
    ["Memory of the whole process after 100,000 steps", `${peak.trim()} MB`, ""],
  ]);
}

if (Deno.args[0] === "memory") {
  await run(loop(100_000), "count", 100_000);
  console.log(String(Math.round(process.memoryUsage().rss / 1e6)));
} else {
  await besideLangGraph();
  await growth();
  await results();
}
