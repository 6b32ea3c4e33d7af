/** Settings that several node types declare alike. */
import type { z } from "zod";
import { END, type ModelChoice } from "../base/types.ts";
import { setting } from "../graph/setting.ts";
import type { ToolBinding } from "../settings/tool.ts";

export type Defaulted<T> = z.ZodDefault<z.ZodType<T>>;

export const modelOverride: Defaulted<ModelChoice | null> = setting.model().nullable().default(null)
  .describe("The model to use in place of the run's");

/** A setting that is null unless it is given. */
export function orNull<T>(schema: z.ZodType<T>, description: string): Defaulted<T | null> {
  return schema.nullable().default(null).describe(description);
}

export function toolList(description: string): Defaulted<readonly ToolBinding[]> {
  return setting.tools().default([]).describe(description);
}

/** A target that ends the branch unless it is set. */
export function targetOrEnd(description: string): Defaulted<string | null> {
  return setting.target().nullable().default(END).describe(description);
}
