/** Which files a graph may include. */
import { existsSync, realpathSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, join, resolve } from "node:path";
import { realPathInside } from "../base/files/confine.ts";
import { type FilePath, pathOf } from "../base/files/paths.ts";

/** A folder that has one of these is the top of a project. */
const PROJECT_FILES = ["deno.json", "deno.jsonc", "package.json", ".git"];

/** Whether `file` really lies in the project of the graph at `base`, or in the folders that the caller listed. */
export function mayInclude(file: URL, base: URL, allowed: readonly FilePath[] | undefined): boolean {
  const holds = (folder: string | undefined): boolean =>
    orUndefined(() => folder && realPathInside(realpathSync(folder), pathOf(file))) !== undefined;
  const own = resolve(pathOf(new URL(".", base)));
  return holds(own) || (allowed ? allowed.some((folder) => holds(pathOf(folder))) : holds(projectOf(own)));
}

/** A home folder is no project, although many keep their settings in git. */
function projectOf(start: string): string | undefined {
  const home = orUndefined(homedir);
  for (let folder = start; folder !== home && folder !== dirname(folder); folder = dirname(folder)) {
    if (PROJECT_FILES.some((name) => orUndefined(() => existsSync(join(folder, name))))) return folder;
  }
  return undefined;
}

/** What this process has no permission to see counts as absent. */
function orUndefined<T>(look: () => T): T | undefined {
  try {
    return look();
  } catch {
    return undefined;
  }
}
