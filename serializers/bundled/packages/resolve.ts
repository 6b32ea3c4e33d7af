/** All that is known of where packages are installed: Deno's npm cache, or `node_modules`. */
import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { fileURLToPath, pathToFileURL } from "node:url";
import { exports, imports, type Package as PackageJson } from "resolve.exports";
import { getOrCreate } from "../../collections.ts";
import { authorOf, packageFolder } from "../../inspector/authors.ts";
import { IS_DENO, isGranted } from "../../inspector/runtime.ts";

export type Manifest = PackageJson & {
  version?: string;
  license?: unknown;
  dependencies?: object;
  peerDependencies?: object;
};

export interface Package {
  /** `name@version`. */
  readonly id: string;
  readonly name: string;
  readonly version: string;
  /** The URL of its folder. Code that was loaded from a saved file has none. */
  readonly folder?: string;
}

const CONDITIONS = { conditions: [...IS_DENO ? ["deno"] : [], "module-sync"] };
// A copy of a package with other peer dependencies has a suffix such as `_1`.
const IN_DENO_CACHE = /\/((?:@[^/]+\/)?[^/]+)\/(\d+\.\d+\.\d+[^/_]*)(?:_\d+)?\/$/;

const manifests = new Map<string, Manifest>();
const packagesByPlace = new Map<string, Package>();
const packagesByUrl = new Map<string, Package | undefined>();

/** The `package.json` in the folder with this URL. */
export function manifestIn(folder: string): Manifest {
  return getOrCreate(manifests, folder, () => JSON.parse(readFileSync(new URL("package.json", folder), "utf8")));
}

/** The parts of `name@version/subpath`. The subpath keeps its slash. */
export function parseId(id: string): { name: string; version: string; subpath: string } {
  const [, name = "", version = "", subpath = ""] = /^(@?[^@]+)@?([^/]*)(.*)$/.exec(id) ?? [];
  return { name, version, subpath };
}

/** The package that a script belongs to. One package is always the same object. */
export function packageAt(url: string): Package | undefined {
  return getOrCreate(packagesByUrl, url, () => {
    if (authorOf(url) !== "package") return undefined;
    const folder = packageFolder(url);
    return getOrCreate(packagesByPlace, folder ?? url, () => {
      const id = url.slice(url.indexOf("/") + 1);
      if (folder === undefined) return { id, ...parseId(id) };
      const inCache = IN_DENO_CACHE.exec(folder);
      const { name, version = "0.0.0" } = inCache ? { name: inCache[1]!, version: inCache[2]! } : manifestIn(folder);
      return { id: `${name}@${version}`, name, version, folder };
    });
  });
}

/** Whether Deno fetched the package from a registry, and so could do that again. */
export function isFetched({ folder = "" }: Package): boolean {
  return IN_DENO_CACHE.test(folder) || folder.includes("/node_modules/.deno/");
}

/** The names of the packages that this one may import. */
export function dependenciesOf({ folder }: Package): string[] {
  const { dependencies, peerDependencies } = manifestIn(folder!);
  return Object.keys({ ...dependencies, ...peerDependencies });
}

/** What follows the package's name in an import that led to `url`, such as `/plugin/utc.js`. */
export function subpathOf(specifier: string, url: string): string {
  const { name, folder } = packageAt(url)!;
  const bare = specifier.replace(/^npm:\/?(@?[^@]+)@[^/]*|^npm:\/?/, "$1");
  if (bare === name || bare.startsWith(`${name}/`)) return bare.slice(name.length);
  // The specifier is an alias or a path.
  const manifest = manifestIn(folder!);
  const listed = Object.keys(manifest.exports ?? {}).filter((key) => /^\.\/[^*]+$/.test(key)).map((key) =>
    key.slice(1)
  );
  const leadsHere = (subpath: string) => attempt(() => fileIn(folder!, subpath)) === url;
  return ["", ...listed].find(leadsHere) ?? `/${url.slice(folder!.length)}`;
}

function requireFile(specifier: string, from: string): string {
  return pathToFileURL(createRequire(fileURLToPath(from)).resolve(specifier)).href;
}

/** The file behind an import of a package's subpath. */
function fileIn(folder: string, subpath: string): string {
  const [target] = exports(manifestIn(folder), `.${subpath}`, CONDITIONS) ?? [];
  return target === undefined
    ? requireFile(`.${subpath || "/"}`, `${folder}package.json`)
    : new URL(target, folder).href;
}

/** The file that Node's rules give for a bare import. It throws if there is none. */
function importFile(specifier: string, from: string): string {
  const own = packageAt(from);
  if (specifier.startsWith("#")) {
    const [target] = imports(manifestIn(own!.folder!), specifier, CONDITIONS)!;
    return target!.startsWith(".") ? new URL(target!, own!.folder).href : importFile(target!, from);
  }
  const name = /^(@[^/]+\/)?[^/]+/.exec(specifier)![0];
  return fileIn(own?.name === name ? own.folder! : folderOf(name, from), specifier.slice(name.length));
}

function folderOf(name: string, from: string): string {
  const require = createRequire(fileURLToPath(from));
  // Only newer runtimes have this, and only it knows the layout of Deno's cache.
  const { findPackageJSON } = require("node:module");
  const candidates: string[] = findPackageJSON
    ? [findPackageJSON(name, from)]
    : require.resolve.paths(name)!.map((modules) => `${modules}/${name}/package.json`);
  const folders = candidates.map((manifest) => new URL(".", pathToFileURL(manifest)).href);
  return folders.find((folder) => attempt(() => manifestIn(folder)))!;
}

/** The URLs that an import or `require` in a module may lead to, likeliest first. */
export function resolveImport(specifier: string, from: string, how: "import" | "require" = "import"): string[] {
  const isRelative = /^[./]/.test(specifier);
  if (isRelative && how === "import") return URL.canParse(specifier, from) ? [new URL(specifier, from).href] : [];
  const byImportMap = () => import.meta.resolve(specifier);
  const byNodeRules = () => (how === "require" ? requireFile : importFile)(specifier, from);
  const canRead = from.startsWith("file:") && isGranted({ name: "read", path: fileURLToPath(from) });
  const ways = [...how === "import" ? [byImportMap] : [], ...canRead ? [byNodeRules] : []];
  // In `node_modules`, `import.meta.resolve` finds Graphkeep's own dependencies, which need not be the project's.
  if (!IS_DENO || packageFolder(import.meta.url)) ways.reverse();
  return (authorOf(from) === "package" ? [byNodeRules] : ways).flatMap((way) => attempt(way) ?? []);
}

function attempt<T>(action: () => T): T | undefined {
  try {
    return action();
  } catch {
    return undefined;
  }
}
