/** Version 1 of the format holds packages as bundles that esbuild made. */
import { COPIED_PACKAGE } from "../../inspector/authors.ts";
import { follow } from "../named.ts";
import { origins } from "../origins.ts";
import { makeRequire } from "./require.ts";

/** Saving again treats all of a bundle as one package, of this name. */
const BUNDLE = "bundle@1";
const LICENCES = /\/\*! Bundled license information:[^]*/;

/** Gives a way to look up the exports of the bundles. Each bundle runs once, when it is first needed. */
export function bundleReader(
  bundles: readonly string[],
): (entry: { bundle: number; module: string; path: string[] }) => unknown {
  const exports: object[] = [];
  return ({ bundle, module, path }) =>
    follow(exports[bundle] ??= run(bundles[bundle] ?? ""), [[module, ...path].join(" ")], "the bundle of packages");
}

function run(bundle: string): object {
  const module = { exports: {} };
  const require = makeRequire(new Map(), {});
  const [known = "", notices = ""] = [origins.licences.get(BUNDLE), LICENCES.exec(bundle)?.[0]];
  origins.licences.set(BUNDLE, known.includes(notices) ? known : known + notices);
  new Function("module", "require", `"use strict";${bundle}\n//# sourceURL=${COPIED_PACKAGE}${BUNDLE}`)(
    module,
    require,
  );
  return module.exports;
}
