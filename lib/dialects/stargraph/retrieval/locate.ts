import { existsSync, realpathSync } from "node:fs";
import { relative, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { isHidden, realPathInside } from "../../../base/files/confine.ts";
import { byOption, ExplainedError } from "../../../base/issues.ts";

/** Where a graph's stores may be. */
export interface Reach {
  /** The graph's file. Relative paths start in its folder, which is always allowed. */
  readonly file?: URL | undefined;
  /** The folders that the caller allows. */
  readonly folders?: readonly (string | URL)[] | undefined;
}

/** Where a store really is. What a search finds goes to a model, so a graph cannot name just any folder. */
export function locateStore(path: string, { file, folders = [] }: Reach): string {
  const home = file ? [fileURLToPath(new URL(".", file))] : [];
  const wanted = resolve(...home, path);
  for (const folder of [...home, ...folders].filter(existsSync).map((folder) => realpathSync(folder))) {
    const real = realPathInside(folder, wanted);
    if (real === undefined || isHidden(relative(folder, real))) continue;
    if (existsSync(real)) return real;
    throw new Error(`There is no store ${wanted}. Give its path from the ${file ? "graph's file" : "working folder"}`);
  }
  throw new ExplainedError([
    `The store ${wanted} is hidden, or outside the folders that this graph may search`,
    `To send its text to the model, pass services: [allowStores([${JSON.stringify(wanted)}])]`,
    byOption("allowStores", wanted),
  ]);
}
