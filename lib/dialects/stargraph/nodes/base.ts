/** What the `std.*` types start from. None has a budget of its own: the run's step limit guards loops. */
import { z } from "zod";
import { defineNodeType, type NodeType } from "../../../graph/node.ts";
import type { StdModelSettings } from "../../../nodes/settings.gen.ts";
import { modelOverride } from "../../promptise/nodes/shared_settings.ts";

export const NO_BUDGET = { maxIterations: null } as const;

/** The parent of the types that call the model. */
export const MODEL_STEP: NodeType<StdModelSettings> = defineNodeType({
  type: "std.model",
  settings: { modelOverride },
  defaults: NO_BUDGET,
});

/** The setting that names the one field that the model is shown. */
export function inputField(name: string): z.ZodDefault<z.ZodString> {
  return z.string().default(name).describe("The state field that the model is shown");
}
