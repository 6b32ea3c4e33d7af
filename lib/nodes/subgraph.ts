import { z } from "zod";
import { defineNodeType, type NodeType } from "../graph/node.ts";
import { setting } from "../graph/setting.ts";
import { conversationOf } from "./conversation.ts";
import { messagesIn } from "./nested.ts";
import type { SubgraphSettings } from "./settings.gen.ts";

/** Runs a whole graph as one step. */
export const subgraphNode: NodeType<SubgraphSettings, "subgraph"> = defineNodeType({
  type: "subgraph",
  summary: "Runs a whole graph as one step",
  routesByOutput: true,
  settings: {
    inheritState: z.boolean().default(true).describe("Starts the graph from this one's messages"),
    subgraph: setting.graph().describe("The graph to run"),
  },
  run: async (context) => {
    const { subgraph, inheritState } = context.settings;
    const { messages, opening } = inheritState ? conversationOf(context) : { messages: [], opening: [] };
    const { steps } = await context.runGraph(subgraph, messages.length > 0 ? { messages } : {});
    const added = messagesIn(steps.flatMap(({ deltas }) => deltas));
    return { output: { messages: added }, delta: { messages: [...opening, ...added] } };
  },
});
