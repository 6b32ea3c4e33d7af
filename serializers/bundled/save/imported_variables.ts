/** The variables of imported packages: who uses one, what for, and how a loading process can reach it. */
import globals from "globals";
import { peek, type Scope, scopeOf } from "../../inspector/internals.ts";
import { isFunction, isObject, ownValue, textOf } from "../reflect.ts";
import { part, type ValueNode } from "./graph.ts";
import type { Binding, Pass } from "./pass.ts";

/** Calling one of these does not run its body, or runs it later. */
const NOT_PLAIN_CALL = /^(class\b|async\b|(function\s*)?\*)/;

/** The package's own functions that use the very variable that `fn` has under this name. */
export async function usersOf({ program, imported }: Pass, fn: object, name: string): Promise<object[]> {
  const script = await program.scriptOf(fn);
  const scope = scopeOf(await program.internals(fn), name)!;
  const users = [];
  for (const other of imported.compared?.users.get(name) ?? []) {
    if (await program.scriptOf(other) !== script || !program.syntaxOf(other).uses.has(name)) continue;
    if (isSameScope(scope, scopeOf(await program.internals(other), name)!)) users.push(other);
  }
  return users;
}

/** The inspector gives copies of scopes, so two are taken for one when all their variables are equal. */
export function isSameScope(a: Scope, b: Scope): boolean {
  if (a.description !== b.description) return false;
  const names = Object.getOwnPropertyNames(a.object);
  return a.description === "Module" || (names.length === Object.getOwnPropertyNames(b.object).length &&
    names.every((name) => Object.hasOwn(b.object, name) && Object.is(peek(a, name), peek(b, name))));
}

/** The node of a package's variable that a copied closure must share with the package, as something assigns it. */
export async function importedVariable(
  pass: Pass,
  { holder, name, written, loaded }: Binding,
): Promise<ValueNode | undefined> {
  if (loaded?.seenBy) {
    const users = pass.imported.mustCompare(holder.package!) ? [] : await usersOf(pass, loaded.seenBy, name);
    return users.length > 0 ? variableNode(pass, users, name) : undefined;
  }
  if (
    !pass.imported.compared?.users.has(name) || !scopeOf(await pass.program.internals(holder.value as object), name)
  ) {
    return undefined;
  }
  const isWrittenBy = (fn: object) => pass.program.syntaxOf(fn).uses.get(name)?.written;
  const mayBeWritten = written ||
    pass.imported.compared.users.get(name)!.some((fn) => mayAssign(fn, name) && isWrittenBy(fn));
  const users = mayBeWritten ? await usersOf(pass, holder.value as object, name) : [];
  return users.length > 0 && (written || users.some(isWrittenBy)) ? variableNode(pass, users, name) : undefined;
}

/** A quick look that spares parsing most functions. */
function mayAssign(fn: object, name: string): boolean {
  const word = name.replaceAll("$", "\\$");
  return new RegExp(`(\\+\\+|--)\\s*${word}|${word}\\s*(\\+\\+|--|[-+*/%&|^?<>]*=(?![=>]))|[\\]}]\\s*=[^=]`).test(
    textOf(fn),
  );
}

/** Loading reaches the variable from inside a call of a function that can see it, and then puts its value back. */
export async function variableNode(pass: Pass, users: readonly object[], name: string): Promise<ValueNode> {
  const { graph } = pass;
  const key = `variable ${name} of ${graph.nodeOf(users[0]).order}`;
  if (graph.nodes.has(key)) return graph.nodeOf(key);
  const node = graph.claim(key);
  const fn = await firstHarmless(pass, users) ?? await firstHarmless(pass, await neighboursOf(pass, users[0]!, name)) ??
    await firstConfinedTo(pass, users, name);
  if (fn) node.entry = { kind: "imported variable", of: graph.linkObject(node, fn, part("")), name };
  else node.refuse({ problem: "is a variable that no other process can reach", fix: "", cause: "code" });
  return node;
}

function callable(functions: readonly object[]): object[] {
  return functions.filter((fn) => !NOT_PLAIN_CALL.test(textOf(fn))).sort((a, b) => textOf(a).length - textOf(b).length);
}

async function firstHarmless({ program }: Pass, functions: readonly object[]): Promise<object | undefined> {
  for (const fn of callable(functions)) if (await program.inspector.isHarmless(fn)) return fn;
  return undefined;
}

/** The package's functions that can see the variable and have no variable of their own by that name. */
async function neighboursOf({ program, imported }: Pass, user: object, name: string): Promise<object[]> {
  const script = await program.scriptOf(user);
  const scope = scopeOf(await program.internals(user), name)!;
  const neighbours = [];
  for (const fn of imported.compared!.matches.keys()) {
    if (!isFunction(fn) || await program.scriptOf(fn) !== script || textOf(fn).split(/[^\w$]+/).includes(name)) {
      continue;
    }
    const own = scopeOf(await program.internals(fn), name);
    if (own && isSameScope(scope, own)) neighbours.push(fn);
  }
  return neighbours;
}

/** A function that only fills the variable when it is empty, or that has nothing else within its reach to change. */
async function firstConfinedTo(pass: Pass, users: readonly object[], name: string): Promise<object | undefined> {
  const { program } = pass;
  for (const fn of callable(users)) {
    const { uses, takesNothing } = program.syntaxOf(fn);
    const internals = await program.internals(fn);
    let isConfined = true;
    for (const [other, { written }] of uses) {
      const value = scopeOf(internals, other) ? peek(scopeOf(internals, other), other) : ownValue(globalThis, other);
      const isInert = !isObject(value) || (isFunction(value) && await program.inspector.isHarmless(value));
      isConfined &&= other === name ||
        (!written && isInert && (scopeOf(internals, other) !== undefined || other in globals.builtin));
    }
    const writes = program.effectsOn(fn, name).filter(({ kind }) => kind === "assign");
    if (isConfined || (takesNothing && writes.length > 0 && writes.every(({ onMiss }) => onMiss))) return fn;
  }
  return undefined;
}
