/** Finds the loaded module that exports a value. */
import { dirname, relative, sep } from "node:path";
import { fileURLToPath } from "node:url";
import { authorOf } from "./authors.ts";
import { importWithin } from "./importing.ts";
import { isGranted, isMainScript } from "./runtime.ts";
import { locationOf } from "./internals.ts";
import { Inspector } from "./session.ts";

/** These modules are loaded already, so only one that waits at a top-level `await` takes any time. */
const IMPORT_TIMEOUT_MS = 2000;

/** The `specifier:export` of each value that a module of the project exports. Files are relative to `base`. */
export async function findExporters(values: readonly object[], base: URL): Promise<Map<object, string>> {
  const references = new Map<object, string>();
  const wanted = new Set(values);
  for (const urls of await candidateModules(values)) {
    if (references.size === wanted.size) break;
    const namespaces = await Promise.all(urls.map((url) => importWithin(IMPORT_TIMEOUT_MS, url).catch(() => ({}))));
    namespaces.forEach((namespace, index) => {
      for (const [name, value] of Object.entries<object>({ ...namespace })) {
        if (!wanted.has(value) || references.has(value) || name.includes(":")) continue;
        references.set(value, `${specifierOf(urls[index]!, base)}:${name}`);
      }
    });
  }
  return references;
}

/** First the modules that define the functions, then the rest, which may export a schema or what a factory made. */
async function candidateModules(values: readonly object[]): Promise<string[][]> {
  const inspector = new Inspector();
  try {
    const scripts = await inspector.scripts();
    const functions = await inspector.inspect(values.filter((value) => typeof value === "function"));
    const defining = new Set(functions.map((internals) => scripts.get(locationOf(internals)?.scriptId ?? "")?.url));
    const modules = [...scripts.values()].filter(({ isModule, url }) => isModule && isImportable(url));
    const urls = [...new Set(modules.map(({ url }) => url))].sort();
    return [urls.filter((url) => defining.has(url)), urls.filter((url) => !defining.has(url))];
  } finally {
    inspector.close();
  }
}

/** Loading a reference to the main script would run the program again. */
function isImportable(url: string): boolean {
  if (isMainScript(url) || authorOf(url) !== "project" || !URL.canParse(url)) return false;
  const { protocol, host, search } = new URL(url);
  if (protocol === "file:") return search === "" && isGranted({ name: "read", path: fileURLToPath(url) });
  return /^https?:$/.test(protocol) && isGranted({ name: "import", host });
}

function specifierOf(url: string, base: URL): string {
  if (!url.startsWith("file:")) return url;
  const path = relative(dirname(fileURLToPath(base)), fileURLToPath(url)).replaceAll(sep, "/");
  const escaped = path.replace(/[%#?]/g, encodeURIComponent);
  return escaped.startsWith("../") ? escaped : `./${escaped}`;
}
