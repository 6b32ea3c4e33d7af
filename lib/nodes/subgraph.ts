import { z } from "zod";
import { defineNodeType, type NodeType } from "../graph/node.ts";
import { setting } from "../graph/setting.ts";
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
});
