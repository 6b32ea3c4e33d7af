/** Node 20 shows a variable that is not initialised yet as `undefined`, so there the source has to rule that out. */
import { authorOf } from "../../inspector/authors.ts";
import { scopeOf, type ScriptInfo } from "../../inspector/internals.ts";
import { origins } from "../origins.ts";
import type { Problem } from "../syntax/tree.ts";
import type { Program } from "./program.ts";

export const MAYBE_NOT_INITIALISED: Problem = {
  problem: "is undefined, which this version of Node cannot tell from not initialised",
  fix: "Declare it before the function is made, or save on Node 22 or later",
};

let isBlind: boolean | undefined;

/** Whether a variable of the function that seems to be `undefined` may have no value at all. */
export async function mayBeUninitialised(program: Program, fn: object, name: string): Promise<boolean> {
  if (origins.functions.has(fn) || !(isBlind ??= await showsAsUndefined(program))) return false;
  const { script, syntax, place } = await program.locate(fn);
  const declaration = syntax.declaration(name, place);
  if (declaration?.variable.defs[0]?.type !== "ImportBinding") {
    return declaration !== undefined && syntax.mayPrecede(declaration, place);
  }
  // A module has run before those that import it, unless they import each other.
  const origin = await program.scripts.declarationOf(syntax.imports.get(name)!, script);
  return origin !== undefined && (await importedBy(program, origin.script)).has(script.id);
}

async function showsAsUndefined({ inspector }: Program): Promise<boolean> {
  const [internals] = await inspector.inspect([() => later]);
  const later = true;
  try {
    return scopeOf(internals!, "later")!.object.later === undefined;
  } catch {
    return false;
  }
}

/** The ids of the project's scripts that this one leads to. */
async function importedBy({ scripts }: Program, start: ScriptInfo): Promise<Set<string>> {
  const found = new Map([[start.id, start]]);
  for (const script of found.values()) {
    for (const { specifier } of (await scripts.hints(script)).imports) {
      const next = scripts.resolve(specifier, script);
      if (next && authorOf(next.url) === "project") found.set(next.id, next);
    }
  }
  return new Set(found.keys());
}
