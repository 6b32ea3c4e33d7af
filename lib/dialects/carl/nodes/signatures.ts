/** The signatures of the functions that a step's settings hold. */
import type { Awaitable, State } from "../../../base/types.ts";
import type { ChainMemory, ChainOutput } from "./history.ts";

/** Scores the result of a chain's step. */
export type Metric = (result: string, output: ChainOutput) => Awaitable<number>;

/** What a chain's step can see. */
export interface ChainView {
  /** The run's inputs. */
  readonly inputs: State;
  /** The input that the chain works on. */
  readonly outerContext: unknown;
  /** The history so far. */
  readonly history: readonly string[];
  /** The memory so far. */
  readonly memory: ChainMemory;
}

/** Gives the key under which a chain's step caches its result. */
export type CacheKey = (view: ChainView) => Awaitable<string>;
