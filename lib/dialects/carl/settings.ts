/** The settings that hold for a whole reasoning chain. Its steps are node types like any other. */
import { z } from "zod";
import { setting } from "../../graph/setting.ts";
import { orNull } from "../../nodes/settings.ts";
import type { ChainSettings, LineSearch, LlmConfig } from "./nodes/settings.gen.ts";

export const INERT = "Kept for chain JSON, with no effect";

export const CARL_ONLY = "Only CARL runs a chain that has this";

export const SEARCH_STRATEGY: z.ZodType<"substring" | "vector"> = z.enum(["substring", "vector"]);

export const EXTRA: z.ZodDefault<z.ZodType<Record<string, unknown>>> = z.record(z.string(), z.unknown()).default({})
  .describe("Keys that mean nothing to CARL or to Graphkeep, kept for chain JSON");

/** What a step leaves at its default comes from its group, then the chain. */
export const LLM_CONFIG: z.ZodType<LlmConfig> = z.object({
  model: orNull(setting.model(), "The model to use in place of the run's"),
  temperature: orNull(z.number().min(0).max(2), "The sampling temperature"),
  maxTokens: orNull(z.int().min(1), "The longest reply"),
  timeout: orNull(z.number().positive(), "The most seconds for the step"),
  tokenBudgetWarning: orNull(z.int().min(1), "The output gets a warning once the step has used this many tokens"),
  executionMode: z.enum(["fast", "self_critic"]).default("fast").describe("Whether the model reviews its answer"),
  selfCriticEvaluators: z.array(z.string()).min(1).default(["llm"]).describe("Who reviews. Only CARL runs any but llm"),
  selfCriticMaxRevisions: z.int().min(0).default(1).describe("The most revisions"),
  selfCriticInstruction: z.string().default("").describe("What the reviewer should look for"),
  selfCriticDisapproveFeedback: z.record(z.string(), z.string()).default({})
    .describe("Notes added to a rejection, under llm or *"),
  useMessageHistory: z.boolean().default(false).describe("Sends earlier steps as turns of a conversation"),
}).meta({ title: "LlmConfig", description: "How a chain's step calls the model" });

export const LINE_SEARCH: z.ZodType<LineSearch> = z.object({
  caseSensitive: z.boolean().default(false).describe("Whether case matters"),
  minWordLength: z.int().min(0).default(2).describe("Shorter words of a query are passed over"),
  maxMatchesPerQuery: z.int().min(1).default(3).describe("The most lines for one query"),
}).meta({ title: "LineSearch", description: "How context queries pick lines of the input text" });

export const CHAIN_SETTINGS: z.ZodType<ChainSettings> = z.object({
  defaultLlmConfig: orNull(LLM_CONFIG, "Model settings for every step"),
  stepGroups: z.array(z.object({
    name: z.string().describe("The group's label"),
    steps: z.array(setting.target()).describe("Its steps"),
    llmConfig: LLM_CONFIG.describe("Their model settings"),
  })).default([]).describe("Model settings for some steps"),
  searchConfig: orNull(
    z.object({
      strategy: SEARCH_STRATEGY.default("substring").describe("How lines are found. Only CARL runs vector"),
      substringConfig: orNull(LINE_SEARCH, "Which lines match"),
      vectorConfig: z.unknown().default(null).describe(INERT),
      embeddingModel: orNull(z.string(), INERT),
    }),
    "How context queries search the input text",
  ),
  enableProgress: z.boolean().default(false).describe(INERT),
  sessionId: orNull(z.string(), INERT),
  maxInjections: z.int().min(0).default(50).describe(INERT),
  replanPolicy: z.unknown().default(null).describe(`${CARL_ONLY} switched on`),
  memorySchema: z.unknown().default(null).describe(CARL_ONLY),
  chainTools: z.array(z.unknown()).default([]).describe(CARL_ONLY),
  extra: EXTRA,
}).meta({ title: "ChainSettings", description: "What a reasoning chain has beside its steps" });
