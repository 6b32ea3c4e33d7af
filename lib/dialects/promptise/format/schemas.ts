/** Our equivalents of the schemas that Promptise's own graphs refer to. */
import { z } from "zod";
import type { Modules } from "../../../codec/serializer.ts";

export const PREBUILT_MODULES: Modules = {
  "promptise.engine.prebuilts": {
    PeoatrPlan: z.object({ subgoals: z.array(z.string()), active_subgoal: z.string(), quality_score: z.number() }),
    PeoatrThought: z.object({
      analysis: z.string(),
      subgoal_complete: z.boolean(),
      route: z.enum(["continue", "reflect"]),
    }),
    PeoatrReflection: z.object({
      progress: z.string(),
      mistake: z.string(),
      correction: z.string(),
      confidence: z.number(),
      route: z.enum(["answer", "replan", "continue"]),
    }),
  },
};
