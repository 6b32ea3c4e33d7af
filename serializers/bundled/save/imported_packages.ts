/**
 * The packages that travel by name: all of them with `packages: "import"`, and otherwise those in `modules`.
 *
 * Their exports are named at once. All else needs a comparison with the packages as installed, which is slow, so a
 * pass only notes that it needs one, and the save then makes it and starts a new pass.
 */
import { messageOf } from "../../../lib/base/issues.ts";
import type { Modules } from "../../../lib/codec/serializer.ts";
import { authorOf, IMPORTED_PACKAGE } from "../../inspector/authors.ts";
import type { ImportOptions } from "../format.ts";
import { openClass } from "../packages/private_fields.ts";
import { isFetched, type Package, packageAt } from "../packages/resolve.ts";
import { isFunction } from "../reflect.ts";
import type { Compared } from "./installed.ts";
import type { Name, NameIndex, Names } from "./names.ts";
import {
  exportedCode,
  indexExports,
  mainModule,
  type PackageModule,
  projectModules,
  withDependencies,
} from "./package_modules.ts";
import type { Program } from "./program.ts";
import { isUntouchedZod, isZod4 } from "./zod.ts";

interface Lookups {
  readonly program: Program;
  readonly modules: Modules;
  readonly names: () => Names;
}

const FUNCTIONS_PER_LOOK = 50;

export class ImportedPackages {
  /** Whether the option asks for every package to be imported. */
  readonly importsAll: boolean;
  compared: Compared | undefined;
  /** Why the packages could not be compared, if they could not. */
  failure: string | undefined;
  readonly #lookups: Lookups;
  #modules: PackageModule[] | undefined;
  #exports: NameIndex = new Map();
  /** The packages that `modules` holds, or holds an export of. */
  readonly #registered = new Set<Package>();
  readonly #met = new Set<Package>();
  /** The imported packages that saved values use. */
  readonly #used = new Set<Package>();
  /** The packages that no known module leads to. Nothing could import them, so they are copied. */
  readonly #unreachable = new Set<Package>();
  /** The packages that the comparison covers. */
  readonly #covered = new Set<Package>();
  readonly #opened = new Map<object, boolean>();
  #needsComparison = false;

  constructor(lookups: Lookups, importsAll: boolean) {
    this.#lookups = lookups;
    this.importsAll = importsAll;
  }

  /** Grows as more is named. */
  get size(): number {
    return this.#exports.size;
  }

  isImported(found: Package): boolean {
    return found.folder !== undefined && !this.#unreachable.has(found) &&
      (this.importsAll || this.#registered.has(found));
  }

  isRegistered(found: Package): boolean {
    return this.#registered.has(found);
  }

  nameOf(value: unknown): Name | undefined {
    const name = this.#exports.get(value);
    // What looks like an export may be something that the program put there. The comparison knows.
    const isCompared = name && this.compared?.modules.some(({ id }) => id === moduleOf(name));
    return this.compared?.nameOf(value) ?? (isCompared ? undefined : name);
  }

  /** Notes that saved values hold a function or class of this script, and gives its package. */
  async meet(url: string): Promise<Package | undefined> {
    const own = packageAt(url);
    const found = url.startsWith(IMPORTED_PACKAGE) ? await this.#installed(own!) : own;
    if (!found?.folder || this.#met.has(found)) return found;
    this.#met.add(found);
    if (!this.#modules && (this.importsAll || await this.#hasRegisteredCode())) await this.#readModules();
    if (this.isImported(found)) await this.#findWayTo(found);
    if (this.isImported(found)) this.#used.add(found);
    return found;
  }

  /** Notes that a saved value is named by a path from this module, and gives its package. */
  use(id: string): Package | undefined {
    const found = this.#modules!.find((module) => module.id === id)?.package;
    if (found) this.#used.add(found);
    return found;
  }

  /** Notes that a package's unexported value was reached. True if it cannot be described until the next pass. */
  mustCompare(found: Package, url?: string): boolean {
    if (!this.isImported(found) || this.#covered.has(found) || isZod4(url)) return false;
    return this.#needsComparison = true;
  }

  /** Whether a package is in use that has to be compared and is not. Any package may have been set up. */
  async isBehind(): Promise<boolean> {
    for (const found of this.#used) {
      if (this.#needsComparison || this.#covered.has(found) || this.#registered.has(found)) continue;
      const [own, ...more] = this.#modules!.filter((module) => module.package === found);
      const isSimple = found.name === "zod" && own !== undefined && more.length === 0;
      this.#needsComparison = !(isSimple && await isUntouchedZod(this.#lookups.program, own.root));
    }
    return this.#needsComparison;
  }

  async compare(): Promise<void> {
    const { program, names } = this.#lookups;
    const modules = await this.#modulesInUse();
    const packages = await withDependencies(program.scripts, modules.map((module) => module.package));
    for (const found of [...this.#used, ...packages]) this.#covered.add(found);
    this.#needsComparison = false;
    try {
      this.compared = await (await import("./installed.ts")).compareWithInstalled(modules, program, names());
    } catch (error) {
      this.failure = messageOf(error);
    }
  }

  /** Whether an instance of an imported class can be given these private fields. */
  async canOpen(type: object, fields: readonly string[]): Promise<boolean> {
    const { inspector } = this.#lookups.program;
    if (!this.#opened.has(type)) this.#opened.set(type, await openClass(type, fields, inspector) !== undefined);
    return this.#opened.get(type)!;
  }

  /** The package of each export through which the project uses one, imported or not. */
  async allExports(): Promise<Map<unknown, Package>> {
    if (!this.#modules) await this.#readModules();
    const packages = new Map(this.#modules!.map((module) => [module.id, module.package]));
    return new Map([...indexExports(this.#modules!)].map(([value, name]) => [value, packages.get(moduleOf(name))!]));
  }

  /** What loading must import. `exact` has the packages whose internals are saved. */
  async imports(exact: ReadonlySet<Package>): Promise<Record<string, ImportOptions>> {
    const imports: Record<string, ImportOptions> = {};
    for (const { id, how, registered, package: found } of this.#used.size > 0 ? await this.#modulesInUse() : []) {
      const needed = exact.size > 0 ? await withDependencies(this.#lookups.program.scripts, [found]) : [];
      imports[id] = {
        ...[...needed].some((other) => exact.has(other)) && { exact: true },
        ...how === "require" && { require: true },
        ...!isFetched(found) && { local: true },
        ...registered !== undefined && { registered },
      };
    }
    return imports;
  }

  /** Every module of the packages in use, as one may be imported only to set its package up. */
  async #modulesInUse(): Promise<PackageModule[]> {
    const { scripts } = this.#lookups.program;
    const all = this.#modules!.filter((module) => this.isImported(module.package));
    const roots = new Set(all.map((module) => module.package).filter((found) => this.#used.has(found)));
    for (const found of this.#used) {
      // A package that the project does not import itself is reached through one that it does.
      if (roots.has(found) || (await withDependencies(scripts, roots)).has(found)) continue;
      for (const module of all) {
        if ((await withDependencies(scripts, [module.package])).has(found)) roots.add(module.package);
      }
    }
    return all.filter((module) => roots.has(module.package));
  }

  async #findWayTo(found: Package): Promise<void> {
    const { program: { scripts }, modules } = this.#lookups;
    const known = this.#modules!.map((module) => module.package);
    if (known.includes(found) || (await withDependencies(scripts, known)).has(found)) return;
    const main = await mainModule(scripts, found, modules);
    if (main) this.#setModules([...this.#modules!, main]);
    else this.#unreachable.add(found);
  }

  /** The installed package that a loaded closure came from. */
  async #installed(named: Package): Promise<Package> {
    const loaded = (await this.#lookups.program.scripts.all()).map(({ url }) => packageAt(url));
    return loaded.find((other) => other?.folder && other.id === named.id) ?? named;
  }

  /** Whether any function in `modules` is a package's. */
  async #hasRegisteredCode(): Promise<boolean> {
    const functions = [...this.#lookups.names().registered.keys()].filter(isFunction);
    for (let start = 0; start < functions.length; start += FUNCTIONS_PER_LOOK) {
      const urls = await this.#lookups.program.urlsOf(functions.slice(start, start + FUNCTIONS_PER_LOOK));
      if (urls.some((url) => authorOf(url) === "package")) return true;
    }
    return false;
  }

  async #readModules(): Promise<void> {
    const { program, modules, names } = this.#lookups;
    const found = await projectModules(program.scripts, modules);
    for (const module of found) {
      const isRegistered = module.registered !== undefined ||
        exportedCode(module).some((value) => names().registered.has(value));
      if (isRegistered) this.#registered.add(module.package);
    }
    this.#setModules(found);
  }

  #setModules(modules: PackageModule[]): void {
    this.#modules = modules;
    this.#exports = indexExports(modules.filter((module) => this.isImported(module.package)));
    this.#lookups.program.scripts.restarts++;
  }
}

function moduleOf(name: Name): string {
  return "module" in name ? name.module : "";
}
