/** Whose code a script is, judged by its URL. */

/** Code that the runtime ships, code from an npm package, or the project's own. Code from a web URL is the last. */
export type Home = "runtime" | "package" | "project";

/** The URL that a saved bundle of packages has once it is loaded. */
export const BUNDLE_URL = "graphkeep:packages";

// The greedy start finds the innermost package. Deno's cache is `npm/<registry>/<name>/<version>/`.
const PACKAGE_FOLDER =
  /^file:.*\/(?:node_modules\/(?:@[^/]+\/)?[^/]+|npm\/.+?\/(?:@[^/]+\/)?[^/]+\/\d+\.\d+\.\d+[^/]*)\//;

/** The URL of the folder of the package that holds this file. */
export function packageFolder(url: string): string | undefined {
  return PACKAGE_FOLDER.exec(url)?.[0];
}

export function homeOf(url: string): Home {
  if (/^(ext|node):/.test(url)) return "runtime";
  return url === BUNDLE_URL || packageFolder(url) !== undefined ? "package" : "project";
}
