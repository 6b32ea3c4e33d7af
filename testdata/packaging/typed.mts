// Compiles only if the installed declarations resolve: each expected error vanishes when a type decays to `any`.
import { Graph, promptNode, runGraph, validateNode } from "@graphkeep/graphkeep";
import { standardTools } from "@graphkeep/graphkeep/tools";

const graph = new Graph("typed", { state: { left: "integer" } }).addNode("tick", ({ left }) => ({ left: left - 1 }));
const { state } = await runGraph(graph, { tools: standardTools() });
// @ts-expect-error A number is not text.
export const left: string = state.left;
// @ts-expect-error There is no such setting.
promptNode("answer", { temprature: 1 });
// @ts-expect-error A number is not a schema.
validateNode("verify", { outputSchema: 1 });
