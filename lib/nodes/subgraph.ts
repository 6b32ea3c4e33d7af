import { z } from "zod";
import { defineNodeType, type NodeType } from "../graph/node.ts";
import { setting } from "../graph/setting.ts";
import { conversationOf, listIn } from "./conversation.ts";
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
    const { state, steps } = await context.runGraph(subgraph, messages.length > 0 ? { messages } : {});
    const field = subgraph.settings.state.messages;
    const started = messages.length || listIn(field ?? {}, "default").length;
    // The folded state has parallel branches in edge order, but only a list that was just added to can be cut.
    const added = typeof field?.update === "function" || steps.some(({ merged }) => merged?.messages)
      ? messagesIn(steps.flatMap(({ deltas }) => deltas))
      : listIn(state, "messages").slice(started);
    return { output: { messages: added }, delta: { messages: [...opening, ...added] } };
  },
});
