/** Settings that several node types declare alike. */
import { z } from "zod";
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

/** How a node calls the model. `callSettingsOf` reads them. */
export const MODEL_SETTINGS: {
  readonly modelOverride: Defaulted<ModelChoice | null>;
  readonly maxTokens: Defaulted<number | null>;
  readonly temperature: Defaulted<number | null>;
  readonly topP: Defaulted<number | null>;
  readonly seed: Defaulted<number | null>;
  readonly stopSequences: Defaulted<string[]>;
  readonly providerOptions: Defaulted<Record<string, Record<string, unknown>>>;
} = {
  modelOverride,
  maxTokens: orNull(z.int().min(1), "The longest reply"),
  temperature: orNull(z.number().min(0), "The sampling temperature"),
  topP: orNull(z.number().min(0).max(1), "The share of probability to sample from"),
  seed: orNull(z.int(), "Makes sampling repeatable, where the provider can"),
  stopSequences: z.array(z.string().min(1)).default([]).describe("Texts at which the model stops writing"),
  providerOptions: z.record(z.string(), z.record(z.string(), z.unknown())).default({})
    .describe("Each provider's own options, under its name and as its package spells them"),
};

export function toolList(description: string): Defaulted<readonly ToolBinding[]> {
  return setting.tools().default([]).describe(description);
}

/** A target that ends the branch unless it is set. */
export function targetOrEnd(description: string): Defaulted<string | null> {
  return setting.target().nullable().default(END).describe(description);
}
