/**
 * Saves closures, classes, instances and schemas with all that they capture, so that a graph loads in a process
 * that has none of its source. The file then holds code: load only files that you trust.
 *
 * ```ts
 * import { Graph, parseGraph, runGraph, stringifyGraph } from "@graphkeep/graphkeep";
 * import { bundledSource } from "@graphkeep/graphkeep/bundled-source";
 * import assert from "node:assert/strict";
 *
 * const step = 2;
 * const graph = new Graph().addNode("add", (state) => ({ sum: state.start + step })).setEntry("add");
 *
 * const text = await stringifyGraph(graph, { serializer: bundledSource() });
 * const again = await parseGraph(text, { serializer: bundledSource() });
 * assert.equal((await runGraph(again, { inputs: { start: 1 } })).state.sum, 3);
 * ```
 *
 * @module
 */
import { madeBy } from "../lib/base/recipes.ts";
import type { BatchSerializer } from "../lib/codec/serializer.ts";
import { load } from "./bundled/load/load.ts";
import type { Reducer } from "./bundled/origins.ts";
import { IS_DENO, isGranted } from "./inspector/runtime.ts";

export { lazy } from "./bundled/lazy.ts";
export type { Reducer, Reduction } from "./bundled/origins.ts";

const NEEDS_INSPECTOR = `Reading what a function captures needs the inspector. Run ${
  IS_DENO ? "with --allow-sys" : "without --permission"
}`;

/** Options for {@linkcode bundledSource}. They matter only when saving. */
export interface BundledSourceOptions {
  /**
   * How npm packages travel. With `"bundle"`, the default, the file holds the parts that are used. With `"import"`
   * it holds each package's name and version, and loading takes the package from `modules` or else imports it.
   */
  readonly packages?: "bundle" | "import";
  /** Whether the file also carries the graph's tools, node types and components, and all that is in `modules`. */
  readonly selfContained?: boolean;
  /** Ways to rebuild objects that cannot be copied, or that have a shorter form, tried in order. */
  readonly reducers?: readonly Reducer[];
  /** Variables, properties, functions or environment variables that were wrongly taken to hold a secret or a path. */
  readonly notSecret?: readonly string[];
}

/**
 * Stores each function as its source and the variables that it uses. What cannot be copied exactly is refused.
 * Saving needs `--allow-sys`, and `--allow-read` for packages. Loading a bundle needs no permission.
 */
export function bundledSource(options: BundledSourceOptions = {}): BatchSerializer {
  const { packages = "bundle", selfContained = false, reducers = [], notSecret = [] } = options;
  if (packages !== "bundle" && packages !== "import") {
    throw new TypeError(`The option packages must be "bundle" or "import", not ${JSON.stringify(packages)}`);
  }
  const serializer: BatchSerializer = {
    name: "bundled-source",
    selfContained,
    async save(values, context) {
      if (!isGranted({ name: "sys" })) {
        return {
          values: values.map(({ value }) => {
            const reference = context.referenceTo(value);
            return reference === undefined ? { refusal: NEEDS_INSPECTOR } : { reference };
          }),
        };
      }
      // Loading must not pay for the inspector or the parser.
      const { save } = await import("./bundled/save/save.ts");
      return save(values, context, { packages, selfContained, reducers, notSecret });
    },
    load,
  };
  return madeBy(serializer, bundledSource, { ...options });
}
