/** Settings that the types of several dialects declare alike. */
import type { z } from "zod";
import type { ModelChoice } from "../base/types.ts";
import { setting } from "../graph/setting.ts";

export type Defaulted<T> = z.ZodDefault<z.ZodType<T>>;

export const modelOverride: Defaulted<ModelChoice | null> = setting.model().nullable().default(null)
  .describe("The model to use in place of the run's");

/** A setting that is null unless it is given. */
export function orNull<T>(schema: z.ZodType<T>, description: string): Defaulted<T | null> {
  return schema.nullable().default(null).describe(description);
}
