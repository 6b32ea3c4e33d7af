import type { Dialect, FrontEnd } from "./dialect.ts";

/** The front end of each dialect. Each loads on first use, so native files pay for none. */
export const FRONT_ENDS: Record<Exclude<Dialect, "native">, () => Promise<FrontEnd>> = {
  authoring: async () => (await import("../dialects/stargraph/format/lower.ts")).lowerAuthoring,
  chain: async () => (await import("../dialects/carl/format/lower.ts")).lowerChain,
  ir: async () => (await import("../dialects/stargraph/format/lower.ts")).lowerIr,
};
