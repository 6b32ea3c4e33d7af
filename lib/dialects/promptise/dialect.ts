/** Promptise. Its files are in the native format, so it brings no format of its own. */
import * as types from "./mod.ts";
import type { Dialect } from "../dialect.ts";
import { PREBUILT_MODULES, VERSION_1 } from "./format/compatibility.ts";
import { poolNode } from "./nodes/autonomous.ts";
import { NOTES, repeatedTurn } from "./nodes/conversation.ts";
import { runFlagged } from "./nodes/flags.ts";
import { reviewFields } from "./nodes/review.ts";
import { toolFields } from "./nodes/system_prompt.ts";

export const promptise: Dialect<{ reads: never; writes: never; settings: never }> = {
  title: "Core types",
  nodeTypes: Object.values(types),
  defaultType: types.promptNode,
  modules: PREBUILT_MODULES,
  migrations: [VERSION_1],
  review: reviewFields,
  sharedLists: NOTES,
  repeatedTurn,
  toolFields,
  poolNode,
  runFlagged,
};
