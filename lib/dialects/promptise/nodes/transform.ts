import { z } from "zod";
import { defineNodeType, type NodeType } from "../../../graph/node.ts";
import { setting } from "../../../graph/setting.ts";
import type { TransformSettings } from "./settings.gen.ts";
import type { Transform } from "./signatures.ts";

/** Computes a value from the state, without a model. */
export const transformNode: NodeType<TransformSettings> = defineNodeType({
  type: "transform",
  summary: "Computes a value from the state, without a model",
  routesByOutput: true,
  settings: {
    transform: setting.fn<Transform>("Transform").nullable().default(null).describe("Gives the value"),
    outputKey: z.string().nullable().default("transform_result").describe("The state field that receives the value"),
  },
  run: async ({ settings: { transform, outputKey }, state }) => {
    if (!transform) throw new Error("The node has no function. Add transform");
    const output = await transform(state);
    return { output, delta: outputKey === null ? undefined : { [outputKey]: output } };
  },
});
