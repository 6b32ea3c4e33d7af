import type { Verb } from "./verb.ts";

/** The verbs, in the order of the help. Each loads on first use, so none pays for another. */
export const VERBS: Readonly<Record<string, () => Promise<{ readonly verb: Verb }>>> = {
  run: () => import("./verbs/run.ts"),
  resume: () => import("./verbs/resume.ts"),
  compile: () => import("./verbs/compile.ts"),
};
