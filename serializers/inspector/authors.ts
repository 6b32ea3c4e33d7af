/** Whose code a script is, judged by its URL. */

/** The runtime's code, an npm package's, or the project's. Code from a web URL counts as the project's. */
export type Author = "runtime" | "package" | "project";

/** Starts the URL of package code that was loaded from a saved file. The package's name and version follow. */
export const COPIED_PACKAGE = "graphkeep:package/";
/** The same for a closure whose package was imported beside it. */
export const IMPORTED_PACKAGE = "graphkeep:import/";

// The greedy start finds the innermost package. Deno's cache is `npm/<registry>/<name>/<version>/`.
const PACKAGE_FOLDER =
  /^file:.*\/(?:node_modules\/(?:@[^/]+\/)?[^/]+|npm\/.+?\/(?:@[^/]+\/)?[^/]+\/\d+\.\d+\.\d+[^/]*)\//;
const GRAPHKEEP_ROOT = new URL("../../", import.meta.url).href;

/** The URL of the folder of the package that holds this file. */
export function packageFolder(url: string): string | undefined {
  return PACKAGE_FOLDER.exec(url)?.[0];
}

/** Whether this is one of Graphkeep's own modules, however it was installed. Its tests and examples are not. */
export function isGraphkeep(url: string): boolean {
  return url.startsWith(GRAPHKEEP_ROOT) &&
    /^(lib\/|serializers\/|mod\.)(?!.*(_test\.|#))/.test(url.slice(GRAPHKEEP_ROOT.length));
}

export function authorOf(url: string): Author {
  if (/^(ext|node):/.test(url)) return "runtime";
  const isPackage = url.startsWith("graphkeep:") || (packageFolder(url) !== undefined && !isGraphkeep(url));
  return isPackage ? "package" : "project";
}
