/** A registered function goes on using its module's own variables, so a saved copy of one would drift from them. */
import { types } from "node:util";
import { peek, scopeOf } from "../../inspector/session.ts";
import { isObject } from "../format.ts";
import type { Binding, Pass } from "./context.ts";
import { isNativeCode } from "./program.ts";
import { membersOf } from "./names.ts";

/** A function's use of a top-level variable, and the registered export that leads to that function. */
interface Reach {
  readonly fn: object;
  readonly name: string;
  readonly value: unknown;
  readonly exported: string;
}

/** Refuses each captured top-level variable that registered code also uses, unless nothing changes it. */
export async function checkRegisteredState(pass: Pass): Promise<void> {
  if (Object.keys(pass.modules).length === 0) return;
  const copied = pass.bindings.values().flatMap((bindings) => bindings)
    .filter(({ scope, value }) => scope === "Module" && !pass.names.of(value)).toArray();
  if (copied.length === 0) return;
  const reaches = Map.groupBy(await variablesOfRegistered(pass), ({ value }) => value);
  for (const binding of copied) {
    for (const reach of reaches.get(binding.value) ?? []) {
      if (!await isSharedState(pass, binding, reach)) continue;
      binding.holder.refuse(
        `is shared with the registered function ${reach.exported}. Export this function or that variable beside it`,
        { step: { kind: "variable", name: binding.name } },
      );
      break;
    }
  }
}

async function isSharedState({ program }: Pass, { holder, name, value }: Binding, reach: Reach): Promise<boolean> {
  if (!isObject(value) && name !== reach.name) return false;
  const [ours, theirs] = [await program.locate(holder.value as object), await program.locate(reach.fn)];
  const [own, other] = [ours.syntax.declaration(name, ours.place), theirs.syntax.declaration(reach.name, theirs.place)];
  if (!own || !other) return false;
  if (ours.script.id === theirs.script.id && name === reach.name && own.reassigned) return true;
  const isOpen = typeof value === "object" && value !== null && (types.isProxy(value) || !isFrozenData(value));
  return isOpen && (ours.syntax.mayChange(own) || theirs.syntax.mayChange(other));
}

function isFrozenData(value: object): boolean {
  return types.isModuleNamespaceObject(value) ||
    (Object.isFrozen(value) && !membersOf(value).some(([, v]) => isObject(v)));
}

/** The top-level variables that the project's registered functions use, directly or through their helpers. */
async function variablesOfRegistered({ program, modules }: Pass): Promise<Reach[]> {
  const reaches: Reach[] = [];
  const functions = new Map<object, string>();
  const add = (value: unknown, exported: string) => {
    if (typeof value === "function" && !types.isProxy(value) && !isNativeCode(value)) {
      functions.getOrInsert(value, exported);
    }
  };
  for (const [key, value] of Object.values(modules).flatMap(membersOf)) add(value, key);
  await program.prefetch([...functions.keys()]);
  for (const [fn, exported] of functions) {
    if (await program.homeOf(fn) !== "project") continue;
    const internals = await program.internals(fn);
    for (const name of program.functionSyntax(fn).uses.keys()) {
      const scope = scopeOf(internals, name);
      const value = peek(scope, name);
      add(value, exported);
      if (scope?.description === "Module") reaches.push({ fn, name, value, exported });
    }
  }
  return reaches;
}
