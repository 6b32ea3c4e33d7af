/** Finds what the project did to set its packages up. A bundled package starts afresh, without any of it. */
import { basename } from "node:path";
import { homeOf, packageFolder } from "../../inspector/homes.ts";
import type { Program } from "./program.ts";

const IMPORT_CLAUSE = /^import[^"']+/gm;
const BARE_IMPORT = /^import\s*["']([^"']+)["']/gm;
// A top-level assignment, or a call whose result is dropped: `axios.defaults.timeout = 1`, `dayjs.extend(utc)`.
const STATEMENT = /^(?:await )?([\w$]+)(?:\.[\w$]+)*(?=\(|(?:\[.*\])? (?:\?\?|\|\|)?= )/gm;
// These check a value. What zod's registry holds is saved with each schema.
const HARMLESS =
  /(?:^|[ .])(?:globalRegistry\.add|assert|expect|test|describe|it|parse|validate|string|number|object|array)(?:[A-Z]\w*)?$/;

export interface Setup {
  /** Files that are imported only for their effect. */
  readonly imports: string[];
  /** The first statement that changes one of the packages. */
  readonly change?: string;
}

/** `folders` are those of the packages to bundle. */
export async function findSetup(program: Program, folders: ReadonlySet<string | undefined>): Promise<Setup> {
  const scripts = (await program.scripts()).filter(({ url, isModule }) => isModule && homeOf(url) === "project");
  const sources = await Promise.all(scripts.map(({ id }) => program.inspector.source(id)));
  const imports = new Set<string>();
  for (const [index, script] of scripts.entries()) {
    const bundledFile = (specifier: string) => {
      const url = program.resolve(specifier, script)?.url;
      return url !== undefined && folders.has(packageFolder(url)) ? url : undefined;
    };
    for (const [, specifier] of sources[index]!.matchAll(BARE_IMPORT)) {
      const url = bundledFile(specifier!);
      if (url) imports.add(url);
    }
    const head = sources[index]!.match(IMPORT_CLAUSE)?.join() ?? "";
    for (const [statement, name] of sources[index]!.matchAll(STATEMENT)) {
      if (!head.includes(name!) || HARMLESS.test(statement)) continue;
      const source = (await program.scriptSyntax(script)).imports.get(name!);
      if (source && bundledFile(source.specifier)) {
        return { imports: [], change: `${statement} in ${basename(script.url)}` };
      }
    }
  }
  return { imports: [...imports] };
}
