/**
 * The packages that travel by name: all of them with `packages: "import"`, and otherwise those in `modules`.
 *
 * Their exports are named at once. All else needs a comparison with the packages as installed, which is slow, so a
 * pass only notes that it needs one, and the save then makes it and starts a new pass.
 */
import { types } from "node:util";
import { messageOf } from "../../../lib/base/issues.ts";
import type { Modules } from "../../../lib/codec/serializer.ts";
import { authorOf, IMPORTED_PACKAGE, isGraphkeep } from "../../inspector/authors.ts";
import type { ImportOptions } from "../format.ts";
import { origins, type PackageImport } from "../origins.ts";
import type { Comparison } from "../packages/compare.ts";
import { openClass } from "../packages/private_fields.ts";
import { dependenciesOf, type Package, packageAt, subpathOf } from "../packages/resolve.ts";
import { rootOf, type Snapshot } from "../packages/snapshot.ts";
import { isFunction, membersOf } from "../reflect.ts";
import { publicSlots } from "../slots.ts";
import { indexValues, type Name, type NameIndex, type Names } from "./names.ts";
import type { Program } from "./program.ts";
import { isUntouchedZod, isZod4 } from "./zod.ts";

/** A module of a package that the project imports. */
export interface PackageModule extends PackageImport {
  readonly package: Package;
  /** What paths start from. */
  readonly root: object;
  /** Its key in `modules`, if it is there whole. */
  readonly registered: string | undefined;
}

/** The live packages beside their pristine snapshot, whose first items are these modules. */
export interface Compared extends Comparison {
  readonly modules: readonly PackageModule[];
  readonly snapshot: Snapshot;
  pathTo(value: unknown): Name | undefined;
}

interface Lookups {
  readonly program: Program;
  readonly modules: Modules;
  readonly names: () => Names;
}

const FUNCTIONS_PER_LOOK = 50;

export class ImportedPackages {
  /** Whether the option asks for every package to be imported. */
  readonly importsAll: boolean;
  /** Why the packages could not be compared, if they could not. */
  failure: string | undefined;
  compared: Compared | undefined;
  readonly #lookups: Lookups;
  #modules: readonly PackageModule[] | undefined;
  #exports: NameIndex = new Map();
  /** The packages that `modules` holds, or holds an export of. */
  readonly #registered = new Set<Package>();
  /** The imported packages that saved values use. */
  readonly #used = new Set<Package>();
  /** Those that the comparison covers, or need none. */
  readonly #covered = new Set<Package>();
  #needsComparison = false;
  #secondSnapshot: Snapshot | undefined;
  #hasRegisteredCode: Promise<boolean> | undefined;
  readonly #opened = new Map<object, boolean>();

  constructor(lookups: Lookups, importsAll: boolean) {
    this.#lookups = lookups;
    this.importsAll = importsAll;
  }

  /** Grows as more is named. */
  get size(): number {
    return this.#exports.size;
  }

  isImported(found: Package): boolean {
    return found.folder !== undefined && (this.importsAll || this.#registered.has(found));
  }

  isRegistered(found: Package): boolean {
    return this.#registered.has(found);
  }

  nameOf(value: unknown): Name | undefined {
    const name = this.#exports.get(value);
    // An export may be something that the program put there.
    const isCompared = name && this.compared?.modules.some(({ id }) => id === (name as { module: string }).module);
    return this.compared?.pathTo(value) ?? (isCompared ? undefined : name);
  }

  /** Notes that saved values hold a function or class of this script, and gives its package. */
  async meet(url: string): Promise<Package | undefined> {
    let found = packageAt(url);
    if (!found) return undefined;
    if (url.startsWith(IMPORTED_PACKAGE)) {
      const installed = (await this.#lookups.program.scripts.all()).map((script) => packageAt(script.url));
      found = installed.find((other) => other?.folder && other.id === found!.id) ?? found;
    }
    if (!this.#modules && (this.importsAll || await (this.#hasRegisteredCode ??= this.#findRegisteredCode()))) {
      await this.#readModules();
    }
    if (this.isImported(found)) this.#used.add(found);
    return found;
  }

  /** Notes that a saved value is named by a path from this module, and gives its package. */
  use(id: string): Package {
    const found = this.#modules!.find((module) => module.id === id)!.package;
    this.#used.add(found);
    return found;
  }

  /** Notes that a package's unexported value was reached. True if it cannot be described until the next pass. */
  mustCompare(found: Package, url?: string): boolean {
    if (
      !this.isImported(found) || this.#covered.has(found) || isZod4(url) ||
      (found.name === "zod" && url?.startsWith(IMPORTED_PACKAGE))
    ) return false;
    return this.#needsComparison = true;
  }

  /** Whether a package is in use that has to be compared and is not. Any package may have been set up. */
  async isBehind(): Promise<boolean> {
    for (const found of this.#used) {
      if (this.#needsComparison) break;
      if (this.#covered.has(found) || this.#registered.has(found)) continue;
      const own = this.#modules!.filter((module) => module.package === found);
      const isUntouched = found.name === "zod" && own.length === 1 &&
        await isUntouchedZod(this.#lookups.program, own[0]!.root);
      this.#needsComparison = !isUntouched;
    }
    return this.#needsComparison;
  }

  async compare(): Promise<void> {
    const { program, names } = this.#lookups;
    const [{ pristineSnapshot }, { compare, pathTo }] = await Promise.all([
      import("../packages/pristine.ts"),
      import("../packages/compare.ts"),
    ]);
    const modules = await this.#modulesInUse();
    this.#needsComparison = false;
    this.#secondSnapshot = undefined;
    for (const found of [...this.#used, ...await this.#withDependencies(modules.map((module) => module.package))]) {
      this.#covered.add(found);
    }
    if (modules.length === 0) return;
    try {
      const snapshot = await pristineSnapshot(modules);
      program.forgetValues();
      names().addAllGlobals();
      const live = {
        inspect: (values: readonly object[]) => program.inspect(values),
        isBuiltin: (value: unknown) => names().builtin(value) !== undefined,
      };
      const comparison = await compare(modules.map(({ root }) => root), snapshot, live);
      const { matches, differences, users, weakEntries } = comparison;
      const nameOf = (value: unknown): Name | undefined => {
        const found = matches.has(value) ? pathTo(matches.get(value)!) : undefined;
        return found && { kind: "import", module: modules[found.root]!.id, path: found.path };
      };
      this.compared = { matches, differences, users, weakEntries, modules, snapshot, pathTo: nameOf };
    } catch (error) {
      this.failure = messageOf(error);
    }
  }

  /** The snapshot of another load of the compared modules. */
  async secondSnapshot(): Promise<Snapshot> {
    if (!this.#secondSnapshot) {
      const { pristineSnapshot } = await import("../packages/pristine.ts");
      this.#secondSnapshot = await pristineSnapshot(this.compared!.modules, 1);
      this.#lookups.program.scripts.waits++;
    }
    return this.#secondSnapshot;
  }

  /** Whether an instance of an imported class can be given these private fields. */
  async canOpen(type: object, fields: readonly string[]): Promise<boolean> {
    if (!this.#opened.has(type)) {
      this.#opened.set(type, await openClass(type, fields, this.#lookups.program.inspector) !== undefined);
    }
    return this.#opened.get(type)!;
  }

  /** The package of each export through which the project uses one, imported or not. */
  async allExports(): Promise<Map<unknown, Package>> {
    if (!this.#modules) await this.#readModules();
    const packages = new Map(this.#modules!.map((module) => [module.id, module.package]));
    return new Map(
      [...indexExports(this.#modules!)].map((
        [value, name],
      ) => [value, packages.get((name as { module: string }).module)!]),
    );
  }

  /** What loading must import. `exact` has the packages whose internals are saved. */
  async imports(exact: ReadonlySet<Package>): Promise<Record<string, ImportOptions>> {
    const isExact = async (found: Package) =>
      exact.size > 0 && [...await this.#withDependencies([found])].some((other) => exact.has(other));
    const imports: Record<string, ImportOptions> = {};
    for (const { id, how, registered, package: found } of this.#used.size > 0 ? await this.#modulesInUse() : []) {
      imports[id] = {
        ...await isExact(found) ? { exact: true } : {},
        ...how === "require" ? { require: true } : {},
        ...registered === undefined ? {} : { registered },
      };
    }
    return imports;
  }

  /** Every module of the packages in use, as one may be imported only to set its package up. */
  async #modulesInUse(): Promise<PackageModule[]> {
    const all = this.#modules!.filter((module) => this.isImported(module.package));
    const roots = new Set(all.map((module) => module.package).filter((found) => this.#used.has(found)));
    for (const found of this.#used) {
      // A package that the project does not import itself is reached through one that it does.
      if (roots.has(found) || (await this.#withDependencies([...roots])).has(found)) continue;
      for (const module of all) {
        if ((await this.#withDependencies([module.package])).has(found)) roots.add(module.package);
      }
    }
    return all.filter((module) => roots.has(module.package));
  }

  /** These packages, and the loaded ones that they depend on at any depth. */
  async #withDependencies(packages: readonly Package[]): Promise<Set<Package>> {
    const loaded = new Set((await this.#lookups.program.scripts.all()).flatMap(({ url }) => packageAt(url) ?? []));
    const found = new Set(packages);
    for (const next of found) {
      const names = next.folder ? dependenciesOf(next) : [];
      for (const other of loaded) if (names.includes(other.name)) found.add(other);
    }
    return found;
  }

  /** Whether any function in `modules` is a package's. */
  async #findRegisteredCode(): Promise<boolean> {
    const functions = [...this.#lookups.names().registered.keys()].filter(isFunction);
    for (let start = 0; start < functions.length; start += FUNCTIONS_PER_LOOK) {
      const urls = await this.#lookups.program.urlsOf(functions.slice(start, start + FUNCTIONS_PER_LOOK));
      if (urls.some((url) => authorOf(url) === "package")) return true;
    }
    return false;
  }

  async #readModules(): Promise<void> {
    const { program, modules, names } = this.#lookups;
    const found: PackageModule[] = [];
    for (const module of await projectImports(program)) {
      const root = await rootOf(module);
      const isWhole = (given: object) =>
        [given, ownDefault(given)].some((value) => value === root || (value && value === ownDefault(root)));
      const registered = Object.keys(modules).find((key) => isWhole(modules[key]!));
      const isCode = (value: unknown) => isFunction(value) || types.isModuleNamespaceObject(value);
      const exports = [
        root,
        ...membersOf(root).map(([, value]) => value),
        ...membersOf(ownDefault(root)).map(([, value]) => value),
      ];
      const own = packageAt(module.url)!;
      if (registered !== undefined || exports.some((value) => isCode(value) && names().registered.has(value))) {
        this.#registered.add(own);
      }
      found.push({ ...module, package: own, root, registered });
    }
    program.scripts.waits++;
    this.#modules = found;
    this.#exports = indexExports(found.filter((module) => this.isImported(module.package)));
  }
}

function ownDefault(module: object): unknown {
  return membersOf(module).find(([key]) => key === "default")?.[1];
}

/** The modules of packages that the project's scripts, or an earlier load, have imported, in the order of loading. */
async function projectImports({ scripts }: Program): Promise<PackageImport[]> {
  const found = new Map<string, PackageImport>();
  for (const script of await scripts.all()) {
    if (script.url === "" || authorOf(script.url) !== "project" || isGraphkeep(script.url)) continue;
    for (const { specifier, how } of (await scripts.hints(script)).imports) {
      const url = scripts.resolve(specifier, script, how)?.url;
      const own = url === undefined ? undefined : packageAt(url);
      if (!own?.folder) continue;
      const id = own.id + subpathOf(specifier, url!);
      if (!found.has(id)) found.set(id, { id, url: url!, how });
    }
  }
  return [...new Map([...origins.imports, ...found]).values()];
}

/** Exports, the members of exported namespaces, and the prototypes of exported classes. */
function indexExports(modules: readonly PackageModule[]): NameIndex {
  const roots = modules.map(({ id, root }): [unknown, Name] => [root, { kind: "import", module: id, path: [] }]);
  return indexValues(new Map(), roots, (value, path) => {
    const isModule = path.length === 0 || types.isModuleNamespaceObject(value) || `${path}` === "default";
    if (isModule) return publicSlots(value).filter(([slot]) => typeof slot === "string");
    return isFunction(value) ? membersOf(value).filter(([key]) => key === "prototype") : [];
  });
}
