/** Finds the file behind an import, in Deno's npm cache or in `node_modules`. */
import { readFileSync } from "node:fs";
import { createRequire, findPackageJSON } from "node:module";
import { fileURLToPath, pathToFileURL } from "node:url";
import { exports, imports, type Package } from "resolve.exports";
import { homeOf, packageFolder } from "../../inspector/homes.ts";
import { isGranted } from "../../inspector/permissions.ts";

export type Manifest = Package & { version?: string; type?: string; sideEffects?: boolean | string[] };

const manifests = new Map<string, Manifest>();

/** The `package.json` in the folder with this URL. */
export function manifestIn(folder: string): Manifest {
  return manifests.getOrInsertComputed(folder, () => JSON.parse(readFileSync(new URL("package.json", folder), "utf8")));
}

/** A name for a package's file that is the same on every machine, such as `zod@4.6.7/index.js`. */
export function portableName(url: string): string {
  const folder = packageFolder(url)!;
  const { name, version } = manifestIn(folder);
  return `${name}@${version}/${url.slice(folder.length)}`;
}

/** The URL of the file that Node's rules give, under the conditions that Deno uses. It throws if there is none. */
export function resolveFile(specifier: string, from: string, how: "import" | "require"): string {
  const viaRequire = () => pathToFileURL(createRequire(fileURLToPath(from)).resolve(specifier)).href;
  if (how === "require" || /^[./]/.test(specifier)) return viaRequire();
  const conditions = { conditions: ["deno", "module-sync"] };
  const own = packageFolder(from);
  if (specifier.startsWith("#")) {
    const [target] = imports(manifestIn(own!), specifier, conditions)!;
    return target!.startsWith(".") ? new URL(target!, own).href : resolveFile(target!, from, how);
  }
  const name = /^(@[^/]+\/)?[^/]+/.exec(specifier)![0];
  const isOwn = own !== undefined && manifestIn(own).name === name;
  const folder = isOwn ? own : new URL(".", pathToFileURL(findPackageJSON(name, from)!)).href;
  const [target] = exports(manifestIn(folder), `.${specifier.slice(name.length)}`, conditions) ?? [];
  return target === undefined ? viaRequire() : new URL(target, folder).href;
}

/** The URLs that an import in a loaded module may have led to, likeliest first. */
export function resolveImport(specifier: string, from: string): string[] {
  if (/^[./]/.test(specifier)) return URL.canParse(specifier, from) ? [new URL(specifier, from).href] : [];
  const byImportMap = () => import.meta.resolve(specifier);
  const byNodeRules = () => resolveFile(specifier, from, "import");
  const canRead = from.startsWith("file:") && isGranted({ name: "read", path: fileURLToPath(from) });
  const ways = homeOf(from) === "package" ? [byNodeRules] : canRead ? [byImportMap, byNodeRules] : [byImportMap];
  return ways.flatMap((way) => {
    try {
      return [way()];
    } catch {
      return [];
    }
  });
}
