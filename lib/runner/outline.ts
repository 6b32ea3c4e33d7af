/** Tells whether a graph is still the one that a run was paused on. */
import { differences } from "../codec/compare.ts";
import { describeLive, outlineOf } from "../codec/save.ts";
import type { Graph } from "../graph/graph.ts";
import { type Issue, throwIfAny } from "../graph/issues.ts";
import type { RunResult } from "./options.ts";

type Outline = NonNullable<RunResult["outline"]>;

/**
 * A function counts by its name alone. Bundling rewrites its source, so the same graph would differ from its own
 * reloaded copy, and mending a function's body is the usual step before resuming a failed run.
 */
export function outline(graph: Graph): Outline {
  return outlineOf(graph, (live) => {
    return typeof live === "function" && !("~standard" in live) ? `function ${live.name}` : describeLive(live);
  }) as Outline;
}

const VERBS = { added: "was added", removed: "was removed", changed: "has changed", reordered: "has moved" };

/** Throws with each setting that differs. */
export function checkUnchanged(before: Outline, graph: Graph): void {
  throwIfAny(
    differences(before, outline(graph)).map(({ kind, path, where }): Issue => {
      const message = `${where.replace(".$code", "")} ${
        VERBS[kind]
      } since the run began. Resume on the graph as it was, or start a new run`;
      return {
        code: "invalid_value",
        path: path.slice(0, path.includes("$code") ? path.indexOf("$code") : undefined),
        message,
      };
    }),
  );
}
