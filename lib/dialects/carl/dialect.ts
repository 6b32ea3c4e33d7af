/** CARL: reasoning chains, in code and as chain JSON. */
import * as types from "./nodes/types.ts";
import { once } from "../../base/async.ts";
import { isMapping } from "../../base/mapping.ts";
import { orNull } from "../../nodes/settings.ts";
import type { Dialect } from "../dialect.ts";
import { chainOutcome, outputOf } from "./nodes/history.ts";
import { CHAIN_ORDERING } from "./nodes/order.ts";
import type { ChainSettings } from "./nodes/settings.gen.ts";
import { unsupportedIn } from "./nodes/unsupported.ts";
import { reviewChain } from "./review.ts";
import { CHAIN_SETTINGS } from "./settings.ts";

const lowering = once(() => import("./format/lower.ts"));
const writing = once(() => import("./format/write.ts"));

/** What a reasoning chain has beside its steps. Absent for any other graph. */
export type ChainGraphSettings = { readonly chain?: ChainSettings | null };

export const carl: Dialect<{ reads: "chain"; writes: "chain"; settings: ChainGraphSettings }> = {
  title: "Chain steps",
  nodeTypes: Object.values(types),
  formats: {
    chain: {
      detect: (source) => "steps" in source,
      nodesKey: "steps",
      lower: async () => (await lowering()).lowerChain,
      write: async () => (await writing()).writeChain,
    },
  },
  results: {
    isRun: (data) => "step_results" in data || (isMapping(data.result) && "step_results" in data.result),
    isStep: (data) => "step_number" in data,
    load: () => import("./format/results.ts"),
  },
  graphSettings: { chain: orNull(CHAIN_SETTINGS, "What a reasoning chain has beside its steps") },
  checkGraph: reviewChain,
  cannotRun: unsupportedIn,
  ordering: CHAIN_ORDERING,
  command: {
    textInput: {
      field: "outer_context",
      flag: "context-file",
      help: "For a chain: the text to work on, as --inputs outer_context=TEXT gives it",
    },
    product(run) {
      const isChain = run.steps.some(outputOf) && run.steps.every((step) => step.status !== "done" || outputOf(step));
      if (!isChain) return undefined;
      const { output, memory } = chainOutcome(run);
      return { output, more: { memory } };
    },
    examples: { convert: [["Back to CARL's chain JSON", "convert chain.yaml --format chain --out chain.json"]] },
  },
};
