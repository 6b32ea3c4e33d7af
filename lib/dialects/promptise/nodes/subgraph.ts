import { z } from "zod";
import { mappingOf } from "../../../base/mapping.ts";
import type { State } from "../../../base/types.ts";
import type { NodeContext, NodeOutcome } from "../../../graph/context.ts";
import { type BaseSettings, defineNodeType, type NodeType } from "../../../graph/node.ts";
import { setting } from "../../../graph/setting.ts";
import { runNestedGraph } from "../../../nodes/nested.ts";
import { conversationOf } from "./conversation.ts";
import type { SubgraphSettings } from "./settings.gen.ts";

/** Runs a whole graph as one step. */
export const subgraphNode: NodeType<SubgraphSettings, "subgraph"> = defineNodeType({
  type: "subgraph",
  summary: "Runs a whole graph as one step",
  routesByOutput: true,
  settings: {
    inheritState: z.boolean().default(true).describe(
      "Starts the graph from this one's messages, and the fields that both declare",
    ),
    subgraph: setting.graph().describe("The graph to run"),
  },
  run: runSubgraph,
});

async function runSubgraph(context: NodeContext<SubgraphSettings & BaseSettings>): Promise<NodeOutcome> {
  const { subgraph, inheritState } = context.settings;
  const [outer, inner] = [context.graph.settings.state, subgraph.settings.state];
  const shared = Object.keys(inner).filter((name) => name !== "messages" && Object.hasOwn(outer, name));
  const { messages, opening } = inheritState ? conversationOf(context) : { messages: [], opening: [] };
  const inputs: State = {
    ...mappingOf(inheritState ? shared.filter((name) => name in context.state) : [], (name) => context.state[name]),
    ...messages.length > 0 && { messages },
  };
  const { deltasFor } = await runNestedGraph(context, subgraph, { inputs });
  const added = deltasFor("messages").flatMap(({ messages }) => messages);
  return { output: { messages: added }, delta: [{ messages: [...opening, ...added] }, ...shared.flatMap(deltasFor)] };
}
