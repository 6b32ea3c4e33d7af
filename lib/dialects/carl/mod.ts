/** What the package exports for reasoning chains. */
export { type AddStep, type BranchSettings, Chain, type ChainOptions, type StepOptions } from "./builder.ts";
export {
  type ChainMemory,
  type ChainOutcome,
  chainOutcome,
  type ChainOutput,
  type MemoryChange,
} from "./nodes/history.ts";
export type * from "./nodes/settings.gen.ts";
export type * from "./nodes/signatures.ts";
export * from "./nodes/types.ts";
