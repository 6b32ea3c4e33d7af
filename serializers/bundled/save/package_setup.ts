/** Finds what the project did to set its packages up. A bundled package starts afresh, without any of it. */
import { basename } from "node:path";
import { homeOf, packageFolder } from "../../inspector/homes.ts";
import type { Program } from "./program.ts";

const BARE_IMPORT = /^import\s*["']([^"']+)["']/gm;
// A top-level statement such as `dayjs.extend(utc)` or `axios.defaults.timeout = 1`.
const SETTING_UP =
  /^([\w$]+)(?:\.[\w$]+)*\.(?:(?:extend|use|config|configure|locale|mixin|(?:set|register)(?:[A-Z]\w*)?)(?=\()|[\w$]+(?= = ))/gm;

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
    for (const [statement, name] of sources[index]!.matchAll(SETTING_UP)) {
      const source = (await program.scriptSyntax(script)).imports.get(name!);
      if (source && bundledFile(source.specifier)) {
        return { imports: [], change: `${statement} in ${basename(script.url)}` };
      }
    }
  }
  return { imports: [...imports] };
}
