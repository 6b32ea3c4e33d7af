/** Compares the live packages with the packages as installed. Only a save that needs it loads this module. */
import { GLOBALS_MODULE } from "../format.ts";
import { compare, type Comparison, pathTo } from "../packages/compare.ts";
import { pristineSnapshot } from "../packages/pristine.ts";
import { globalsRoot, type Snapshot } from "../packages/snapshot.ts";
import { membersOf } from "../reflect.ts";
import type { Name, Names } from "./names.ts";
import type { PackageModule } from "./package_modules.ts";
import type { Program } from "./program.ts";

/** The live packages beside their pristine snapshot, whose first items are these modules. */
export interface Compared extends Comparison {
  readonly modules: readonly PackageModule[];
  readonly snapshot: Snapshot;
  nameOf(value: unknown): Name | undefined;
  /** The snapshot of another load, in which times and random numbers differ. */
  secondSnapshot(): Promise<Snapshot>;
}

export async function compareWithInstalled(
  modules: readonly PackageModule[],
  program: Program,
  names: Names,
): Promise<Compared> {
  const snapshot = await pristineSnapshot(modules);
  program.forgetValues();
  names.addAllGlobals();
  const labels = [...snapshot[modules.length]!.slots!.keys()].reverse();
  const globals = globalsRoot(labels.filter((label) => label[0] === ".").map((label) => label.slice(1)));
  const added = new Set(membersOf(globals).map(([, value]) => value));
  const comparison = await compare([...modules.map(({ root }) => root), globals], snapshot, {
    inspect: (values) => program.inspect(values),
    isBuiltin: (value) => !added.has(value) && names.builtin(value) !== undefined,
  });

  let second: Snapshot | undefined;
  return {
    ...comparison,
    modules,
    snapshot,
    nameOf(value) {
      if (!comparison.matches.has(value)) return undefined;
      const { root, path } = pathTo(comparison.matches.get(value)!);
      if (root < modules.length) return { kind: "import", module: modules[root]!.id, path };
      return { kind: "import", module: GLOBALS_MODULE, path: [...String(path[0]).split("."), ...path.slice(1)] };
    },
    async secondSnapshot() {
      if (!second) program.scripts.restarts++;
      return second ??= await pristineSnapshot(modules, 1);
    },
  };
}
