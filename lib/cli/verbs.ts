import type { Verb } from "./verb.ts";

/** The verbs, in the order of the help. Each loads on first use, so none pays for another. */
export const VERBS: Readonly<Record<string, () => Promise<{ readonly verb: Verb }>>> = {
  compile: () => import("./verbs/compile.ts"),
};
