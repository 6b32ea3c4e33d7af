import { z } from "zod";
import { defineNodeType, type NodeType } from "../graph/node.ts";
import { setting } from "../graph/setting.ts";
import type { RouterSettings } from "./settings.gen.ts";
import { modelOverride, promptPart } from "./shared_settings.ts";

/** Has the model pick one of several labelled routes. */
export const routerNode: NodeType<RouterSettings> = defineNodeType({
  type: "router",
  summary: "Has the model pick one of several labelled routes",
  routesByOutput: true,
  settings: {
    routes: z.record(z.string(), setting.target()).default({}).describe("The node for each label"),
    contextBlocks: z.array(promptPart).default([]).describe("Further parts of the prompt"),
    modelOverride,
  },
});
