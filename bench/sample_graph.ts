/** Graphs of several shapes, so that no figure rests on one kind of input. */
import {
  END,
  Graph,
  guardNode,
  loopNode,
  type Modules,
  parallelNode,
  promptNode,
  retryNode,
  routerNode,
  type State,
  transformNode,
  validateNode,
} from "../mod.ts";
import { z } from "zod";

const code = {
  Verdict: z.object({ passes: z.boolean() }),
  tidy: (state: State): number => Object.keys(state).length,
  count: ({ count }: State): State => ({ count: count + 1 }),
  isReady: (): boolean => true,
};

export const options: { modules: Modules; tools: Record<string, () => string> } = {
  modules: { "./code.ts": code },
  tools: { search: () => "found", lookup: () => "found" },
};

/** A graph of `size` steps in a line. `add` is given each step's name, the next one's and its position. */
function line(size: number, add: (graph: Graph, name: string, next: string, index: number) => void): Graph {
  const graph = new Graph("sample").setEntry("step_0");
  for (let index = 0; index < size; index++) {
    add(graph, `step_${index}`, index + 1 < size ? `step_${index + 1}` : END, index);
  }
  return graph;
}

/** Four kinds of node, with prompts, tools, references and conditions. */
export function sampleGraph(size: number): Graph {
  return line(size, (graph, name, next, index) => {
    const instructions = `Work on part ${index} of the task.\nCite each source, and say what is still unknown.`;
    const makers = [
      () =>
        promptNode(name, { instructions, tools: options.tools, temperature: 0.2, inputKeys: ["question", "notes"] }),
      () =>
        validateNode(name, {
          instructions,
          outputSchema: code.Verdict,
          onPass: next,
          onFail: "step_0",
          maxIterations: 3,
        }),
      () =>
        routerNode(name, {
          instructions: `Is part ${index} finished?`,
          routes: { finished: next, unfinished: "step_0" },
        }),
      () =>
        transformNode(name, { transform: code.tidy, outputKey: `size_${index}`, metadata: { owner: "search team" } }),
    ];
    graph.addNode(makers[index % makers.length]!());
    graph.addEdge(name, next, index % 4 === 1 ? { condition: { kind: "output", key: "passes" }, priority: 1 } : {});
  });
}

/** Nodes inside nodes, five to a step, with references and metadata. */
function nested(size: number): Graph {
  return line(Math.ceil(size / 5), (graph, name, next, index) => {
    const metadata = { owner: "billing", tags: ["paid", `tier ${index % 3}`], canvas: { x: index * 40, y: index % 7 } };
    const draft = promptNode(`${name}_draft`, { instructions: `Draft section ${index}.`, outputSchema: code.Verdict });
    const measure = transformNode(`${name}_measure`, { transform: code.tidy, outputKey: "size", metadata });
    const nodes = [
      retryNode(`${name}_retry`, { wrappedNode: draft, maxRetries: 2 }),
      loopNode(`${name}_loop`, { bodyNode: measure, condition: code.isReady }),
    ];
    graph.addNode(parallelNode(name, { nodes, defaultNext: next, metadata }));
  });
}

/** Functions by reference, with three labelled edges out of each. */
function wired(size: number): Graph {
  return line(size, (graph, name, next, index) => {
    graph.addNode(name, code.count)
      .addEdge(name, "step_0", { condition: { kind: "error" }, label: "start over" })
      .when(name, `step_${index >> 1}`, code.isReady)
      .addEdge(name, next, { label: `part ${index} is done` });
  });
}

/** Prompts of about 1 kB with inline JSON Schemas, and guards. */
function wordy(size: number): Graph {
  return line(size, (graph, name, next, index) => {
    const rules = Array.from(
      { length: 12 },
      (_, rule) => `${rule + 1}. For case ${index}, quote the customer's own words: "where", "when" and "how much".`,
    );
    const properties = { [`answer_${index}`]: { type: "string" }, score: { type: "number", minimum: 0 } };
    const outputSchema = { type: "object", properties, required: ["score"] };
    graph.addNode(
      index % 4 === 3
        ? guardNode(name, { guards: rules.slice(0, 3), onPass: next, onFail: END })
        : promptNode(name, { instructions: rules.join("\n"), outputSchema, defaultNext: next }),
    );
  });
}

/** Each makes a graph of about `size` nodes. */
export const SHAPES: Readonly<Record<string, (size: number) => Graph>> = { mixed: sampleGraph, nested, wired, wordy };
