/** Graphkeep's own modules. Saved code names them, and gets those of the process that loads it. */
import type { LoadContext } from "../../lib/codec/serializer.ts";

export const MAIN_MODULE = "@graphkeep/graphkeep";
/** What the codec's recipes call. No program can import it. */
export const BUILDERS_MODULE = "builders";

/** The file of each export that few programs use, from Graphkeep's root and without its ending. */
const OTHER_FILES: Readonly<Record<string, string>> = Object.fromEntries(
  ["cli", "testing", "mcp", "restate", "store", "tools"].map((name) => [`${MAIN_MODULE}/${name}`, `lib/${name}/mod`]),
);

/** The URLs of those exports. They are computed, so that Deno does not download what they import. */
export const OTHER_MODULES: ReadonlyMap<string, string> = new Map(
  Object.entries(OTHER_FILES).map(([name, file]) => [
    name,
    new URL(`../../${file}${import.meta.url.slice(-3)}`, import.meta.url).href,
  ]),
);

/** The modules that any program which saves or loads closures has in memory, or can have at little cost. */
export const USUAL_MODULES: readonly string[] = [MAIN_MODULE, `${MAIN_MODULE}/bundled-source`, BUILDERS_MODULE];

export async function importGraphkeep(name: string, { builders }: Pick<LoadContext, "builders">): Promise<object> {
  if (name === BUILDERS_MODULE) return builders;
  if (name === MAIN_MODULE) return await import("../../mod.ts");
  if (name === `${MAIN_MODULE}/bundled-source`) return await import("../bundled_source.ts");
  if (OTHER_MODULES.has(name)) return await import(OTHER_MODULES.get(name)!);
  throw new Error(`The saved code needs ${name}, which this release does not have. Upgrade Graphkeep`);
}
