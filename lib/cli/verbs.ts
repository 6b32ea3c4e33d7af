import type { Verb } from "./verb.ts";

/** The verbs, in the order of the help. Each loads on first use, so none pays for another. */
export const VERBS: Readonly<Record<string, () => Promise<{ readonly verb: Verb }>>> = {
  run: () => import("./verbs/run.ts"),
  resume: () => import("./verbs/resume.ts"),
  worker: () => import("./verbs/worker.ts"),
  new: () => import("./verbs/new.ts"),
  compile: () => import("./verbs/compile.ts"),
  check: () => import("./verbs/check.ts"),
  diff: () => import("./verbs/diff.ts"),
  draw: () => import("./verbs/draw.ts"),
  convert: () => import("./verbs/convert.ts"),
  schema: () => import("./verbs/schema.ts"),
};
