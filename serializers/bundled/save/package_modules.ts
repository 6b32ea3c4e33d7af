/** Finds the modules of packages that the project imports. */
import { types } from "node:util";
import type { Modules } from "../../../lib/codec/serializer.ts";
import { authorOf, isGraphkeep } from "../../inspector/authors.ts";
import { origins, type PackageImport } from "../origins.ts";
import { dependenciesOf, type Package, packageAt, subpathOf } from "../packages/resolve.ts";
import { rootOf } from "../packages/snapshot.ts";
import { isFunction, membersOf } from "../reflect.ts";
import { publicSlots } from "../slots.ts";
import { indexValues, type Name, type NameIndex } from "./names.ts";
import type { Scripts } from "./scripts.ts";

export interface PackageModule extends PackageImport {
  readonly package: Package;
  /** What paths start from. */
  readonly root: object;
  /** Its key in `modules`, if it is there whole. */
  readonly registered: string | undefined;
}

/** The modules that an earlier load or the project's scripts have imported, in that order. */
export async function projectModules(scripts: Scripts, modules: Modules): Promise<PackageModule[]> {
  const found = new Map(origins.imports);
  for (const script of await scripts.all()) {
    if (script.url === "" || authorOf(script.url) !== "project" || isGraphkeep(script.url)) continue;
    for (const { specifier, how } of (await scripts.hints(script)).imports) {
      const url = scripts.resolve(specifier, script, how)?.url ?? "";
      const id = packageAt(url)?.folder && packageAt(url)!.id + subpathOf(specifier, url);
      if (id && !found.has(id)) found.set(id, { id, url, how });
    }
  }
  const opened = [];
  for (const module of found.values()) opened.push(await openModule(module, modules));
  return opened;
}

/** The main module of a package that the project imports by a computed name, if that is loaded. */
export async function mainModule(
  scripts: Scripts,
  { id, name, folder }: Package,
  modules: Modules,
): Promise<PackageModule | undefined> {
  const url = scripts.resolve(name, { url: `${folder}package.json` })?.url;
  return url === undefined ? undefined : await openModule({ id, url, how: "import" }, modules);
}

async function openModule(module: PackageImport, modules: Modules): Promise<PackageModule> {
  const root = await rootOf(module);
  // A CommonJS package may be registered as its exports, or as a namespace around them.
  const forms = new Set([root, defaultOf(root) ?? root]);
  const registered = Object.keys(modules).find((key) =>
    forms.has(modules[key]!) || forms.has(defaultOf(modules[key]!)!)
  );
  return { ...module, package: packageAt(module.url)!, root, registered };
}

function defaultOf(module: object): object | undefined {
  return membersOf(module).find(([key]) => key === "default")?.[1] as object | undefined;
}

/** The module's exported functions and namespaces. */
export function exportedCode({ root }: PackageModule): unknown[] {
  return [...membersOf(root), ...membersOf(defaultOf(root))].map(([, value]) => value)
    .filter((value) => isFunction(value) || types.isModuleNamespaceObject(value));
}

/** Exports, the members of exported namespaces, and the prototypes of exported classes. */
export function indexExports(modules: readonly PackageModule[]): NameIndex {
  const roots = modules.map(({ id, root }): [unknown, Name] => [root, { kind: "import", module: id, path: [] }]);
  return indexValues(new Map(), roots, (value, path) => {
    const isModule = path.length === 0 || types.isModuleNamespaceObject(value) || `${path}` === "default";
    if (isModule) return publicSlots(value).filter(([slot]) => typeof slot === "string");
    return isFunction(value) ? membersOf(value).filter(([key]) => key === "prototype") : [];
  });
}

/** These packages, and the loaded ones that they depend on at any depth. */
export async function withDependencies(scripts: Scripts, packages: Iterable<Package>): Promise<Set<Package>> {
  const loaded = new Set((await scripts.all()).flatMap(({ url }) => packageAt(url) ?? []));
  const found = new Set(packages);
  for (const next of found) {
    const names = next.folder ? dependenciesOf(next) : [];
    for (const other of loaded) if (names.includes(other.name)) found.add(other);
  }
  return found;
}
