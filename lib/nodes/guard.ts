import { z } from "zod";
import { defineNodeType, type NodeType } from "../graph/node.ts";
import type { GuardSettings } from "./settings.gen.ts";
import { guards, optionalTarget, targetOrEnd } from "./shared_settings.ts";

/** Checks a value, and routes on the outcome. */
export const guardNode: NodeType<GuardSettings> = defineNodeType({
  type: "guard",
  summary: "Checks a value, and routes on the outcome",
  routesByOutput: true,
  settings: {
    guards,
    targetKey: z.string().nullable().default(null).describe("The state field to check. Default: the last message"),
    onPass: targetOrEnd("Where to go when every guard passes"),
    onFail: optionalTarget("Where to go when one fails"),
  },
});
