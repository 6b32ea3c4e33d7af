import { END, Graph, type Modules, promptNode, routerNode, transformNode, validateNode } from "../mod.ts";
import { z } from "zod";

const code = { Verdict: z.object({ passes: z.boolean() }), tidy: (state: object): number => Object.keys(state).length };

export const options: { modules: Modules; tools: Record<string, () => string> } = {
  modules: { "./code.ts": code },
  tools: { search: () => "found", lookup: () => "found" },
};

/** A chain of four kinds of node, with prompts, tools, references and conditions. */
export function sampleGraph(size: number): Graph {
  const graph = new Graph("sample", { mode: "static" }).setEntry("step_0");
  for (let index = 0; index < size; index++) {
    const [name, next] = [`step_${index}`, index + 1 < size ? `step_${index + 1}` : END];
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
  }
  return graph;
}
