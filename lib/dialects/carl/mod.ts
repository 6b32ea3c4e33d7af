/** What the package exports for reasoning chains. */
export { Chain, type ChainOptions } from "./builder.ts";
export { chainOutcome } from "./nodes/history.ts";
export type { ChainMemory, ChainOutcome, ChainOutput, MemoryChange } from "./nodes/history.ts";
export type {
  ChainAgentHandoffSettings,
  ChainConditionalSettings,
  ChainHumanInputSettings,
  ChainLlmSettings,
  ChainMcpSettings,
  ChainMemorySettings,
  ChainSettings,
  ChainStepSettings,
  ChainStructuredOutputSettings,
  ChainSupervisorSettings,
  ChainToolSettings,
  ChainTransformSettings,
  LineSearch,
  LlmConfig,
} from "./nodes/settings.gen.ts";
export type { CacheKey, ChainView, Metric } from "./nodes/signatures.ts";
export { chainConditionalNode, chainHumanInputNode, chainMemoryNode, chainTransformNode } from "./nodes/data_steps.ts";
export { chainLlmNode, chainStructuredOutputNode } from "./nodes/model_steps.ts";
export { chainAgentHandoffNode, chainSupervisorNode } from "./nodes/nested_steps.ts";
export { chainMcpNode, chainToolNode } from "./nodes/tool_steps.ts";
