/**
 * Saves closures, classes, instances and schemas with all that they capture, so that a graph loads in a process
 * that has none of its source. The file then holds code: load only files that you trust, or that a key in `trust` has signed.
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
import type { BatchSerializer, Ed25519Key } from "../lib/codec/serializer.ts";
import { load } from "./bundled/load/load.ts";
import type { Reducer } from "./bundled/origins.ts";
import { IS_DENO, isGranted } from "./inspector/runtime.ts";

export { lazy } from "./bundled/lazy.ts";
export type { Reducer, Reduction } from "./bundled/origins.ts";

const NEEDS_INSPECTOR = `Reading what a function captures needs the inspector. Run ${
  IS_DENO ? "with --allow-sys" : "without --permission"
}`;

/** Options for {@linkcode bundledSource}. All but `trust` matter only when saving. */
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
  /** An Ed25519 private key, with which the code, its captured values and all of the graph's settings are signed. */
  readonly signWith?: Ed25519Key | undefined;
  /** The public keys whose code may load. Code that is unsigned, changed or signed by another is refused unevaluated. */
  readonly trust?: readonly Ed25519Key[] | undefined;
}

const OPTIONS: (keyof BundledSourceOptions)[] = [
  "packages",
  "selfContained",
  "reducers",
  "notSecret",
  "signWith",
  "trust",
];

/**
 * Stores each function as its source and the variables that it uses. What cannot be copied exactly is refused.
 * Saving needs `--allow-sys`, and `--allow-read` for packages. Loading a bundle needs no permission.
 */
export function bundledSource(options: BundledSourceOptions = {}): BatchSerializer {
  // A misspelt `trust` would let unsigned code run.
  const unknown = Object.keys(options).find((key) => !OPTIONS.some((option) => option === key));
  if (unknown !== undefined) {
    throw new TypeError(`bundledSource() has no option ${JSON.stringify(unknown)}; choose from ${OPTIONS.join(", ")}`);
  }
  const { packages = "bundle", selfContained = false, reducers = [], notSecret = [], signWith } = options;
  if (packages !== "bundle" && packages !== "import") {
    throw new TypeError(`The option packages must be "bundle" or "import", not ${JSON.stringify(packages)}`);
  }
  if (signWith !== undefined && !mayBeKey(signWith, "private")) {
    throw new TypeError("The option signWith must be an Ed25519 private key, such as a key pair's privateKey");
  }
  if (
    options.trust !== undefined &&
    !(Array.isArray(options.trust) && options.trust.every((key) => mayBeKey(key, "public")))
  ) {
    throw new TypeError("The option trust must be a list of Ed25519 public keys, such as [pair.publicKey]");
  }
  const trust = options.trust && [...options.trust];
  const serializer: BatchSerializer = {
    name: "bundled-source",
    selfContained,
    signWith,
    trust,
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
    load(batch, context) {
      // The codec checks signatures only if it sees `trust`, which a serializer that wraps this one may have left out.
      if (!trust || trust.includes(context.signedBy!)) return load(batch, context);
      throw new Error("No signature was checked. A serializer that wraps bundledSource() must also have its trust");
    },
  };
  return madeBy(serializer, bundledSource, { ...options });
}

/** Text is only parsed when it is first used, since WebCrypto is asynchronous. */
function mayBeKey(key: Ed25519Key, type: "private" | "public"): boolean {
  if (typeof key === "string") return key.includes("PRIVATE KEY") === (type === "private") && key !== "";
  return key?.type === type && key.algorithm?.name === "Ed25519";
}
