/** Describes a function or class by its source and the variables that the source uses. */
import { homeOf } from "../../inspector/homes.ts";
import { type Internals, scopeOf, type ScriptInfo } from "../../inspector/session.ts";
import type { FunctionEntry } from "../format.ts";
import { origins } from "../origins.ts";
import { ARGUMENTS, type FunctionSyntax } from "../syntax/functions.ts";
import type { Use } from "../syntax/uses.ts";
import { capture } from "./captures.ts";
import { describeOwnParts, functionBaseline, storedName } from "./classes.ts";
import { type Pass, REGISTER_IT } from "./context.ts";
import { captureGlobal, capturePatch, globalKeys, patchesUsed } from "./globals.ts";
import { type Node, part } from "./graph.ts";
import { captureImportMeta, captureImports } from "./module_access.ts";
import { ownValue } from "./program.ts";
import { describeChanges } from "./properties.ts";
import { rebuildZod } from "./zod.ts";

/** A function that is being described. */
interface Subject {
  readonly node: Node;
  readonly fn: object;
  readonly internals: Internals;
  readonly script: ScriptInfo;
  readonly syntax: FunctionSyntax;
  readonly entry: FunctionEntry<Node>;
}

export function describeBound({ graph }: Pass, node: Node, { slots }: Internals): void {
  const args = Array.from(slots.get("[[BoundArgs]]") as ArrayLike<unknown>);
  const target = slots.get("[[TargetFunction]]") as object;
  node.entry = {
    kind: "bound",
    target: graph.link(node, target, part("the function that it binds")),
    this: graph.link(node, slots.get("[[BoundThis]]"), part("its bound this")),
    args: args.map((arg, index) => graph.link(node, arg, part(`bound argument ${index + 1}`))),
    // The target may not have its own name yet when it is bound, so name and length are always stored.
    ...describeChanges(graph, node, { prototype: Function.prototype, own: functionBaseline(undefined, undefined) }),
  };
}

export async function describeFunction(pass: Pass, node: Node, internals: Internals): Promise<void> {
  const { program, graph } = pass;
  const fn = node.value as object;
  const script = program.scriptOf(internals)!;
  const syntax = program.functionSyntax(fn);
  const isForeign = homeOf(script.url) === "package" && fn !== rebuildZod;
  // In a CommonJS file nothing tells the package's own state from a closure's.
  if (isForeign && (!script.isModule || syntax.class)) {
    return node.refuse(`is a part of a package that the package does not export. ${REGISTER_IT}`, { unnamed: true });
  }
  if (syntax.refusal) return node.refuse(syntax.refusal);

  const name = storedName(fn, syntax);
  const entry: FunctionEntry<Node> = { kind: syntax.kind, source: "", ...name === undefined ? {} : { name } };
  if (name) graph.checkKey(node, name);
  if (!isForeign) graph.secrets.keepOutFolderOf(script.url);
  if (!script.isModule && !syntax.class) {
    const { syntax: around, place } = await program.locate(fn);
    if (!around.isStrict(place)) entry.sloppy = true;
  }
  node.entry = entry;
  pass.bindings.set(node, []);
  const subject = { node, fn, internals, script, syntax, entry };

  const uses = new Map(syntax.uses);
  if (syntax.self && await isOwnNameReassigned(pass, subject)) {
    uses.set(syntax.name!, syntax.self);
    pass.anonymous.add(node);
    entry.name = String(ownValue(fn, "name"));
  }
  for (const [name, use] of uses) await captureVariable(pass, subject, { name, use, isForeign });
  if (syntax.importMeta) captureImportMeta(pass, subject, syntax.importMeta);
  if (syntax.imports.size > 0) await captureImports(pass, subject, syntax);
  for (const patch of patchesUsed(pass, syntax)) await capturePatch(pass, node, patch);
  if (syntax.class) await captureForDefinition(pass, subject);
  if (syntax.usesThis || syntax.usesSuper || syntax.privateNames.size > 0) pass.surrounded.push(node);
  Object.assign(entry, await describeOwnParts(pass, node, syntax));
}

/** After `fib = memoize(fib)`, the `fib` inside `function fib` is no longer the function itself. */
async function isOwnNameReassigned({ program }: Pass, { fn, internals, syntax }: Subject): Promise<boolean> {
  if (!scopeOf(internals, syntax.name!)) return false;
  const { syntax: around, place } = await program.locate(fn);
  const declaration = around.declaration(syntax.name!, place);
  return declaration !== undefined && declaration.reassigned && around.declares(declaration, place);
}

/** In `function again() { return () => again }` as an expression, the inspector does not list the arrow's `again`. */
async function namesOuterExpression({ program }: Pass, { fn }: Subject, name: string): Promise<boolean> {
  const { syntax, place } = await program.locate(fn);
  return syntax.declaration(name, place)?.variable.scope.functionExpressionScope === true;
}

async function captureVariable(
  pass: Pass,
  subject: Subject,
  { name, use, isForeign }: { name: string; use: Use; isForeign: boolean },
): Promise<void> {
  const { node, internals, script } = subject;
  const step = { kind: "variable", name } as const;
  const scope = scopeOf(internals, name);
  const mayBeHidden = (!scope && !(name in globalThis)) || (await pass.program.innerFunctionNames(script)).has(name);
  if (mayBeHidden && await namesOuterExpression(pass, subject, name)) {
    const heap = await pass.program.heap();
    const [chain] = await heap.scopeChains([subject.fn]);
    const [found] = await heap.values([heap.functionNamed(chain!, name)]);
    if (!found || use.written) return node.refuse("is the name of a function expression. Make it a const", { step });
    const binding = { holder: node, name, value: found.value, written: false, scope: "Function name" };
    return capture(pass, binding, { use, script, isForeign });
  }
  if (!scope) {
    // A package that keeps state in a global sets it up again when it is loaded.
    if (!isForeign) {
      for (const key of globalKeys(subject, name, use)) captureGlobal(pass, node, key);
    }
    return;
  }
  const loaded = origins.scopes.get(scope.object)?.get(name);
  if (scope.description.startsWith("With") && !loaded) {
    return node.refuse("comes from a with statement. Remove the statement", { step });
  }
  let value: unknown;
  try {
    value = scope.object[name];
  } catch {
    return node.refuse("is not initialised yet. Save after its declaration has run", { step });
  }
  const binding = { holder: node, name: name === "arguments" ? ARGUMENTS : name, value, written: use.written, loaded };
  await capture(pass, { ...binding, scope: scope.description }, { use, script, isForeign });
}

/** Captures what evaluating a class reads: the name after `extends`, and the names of computed fields. */
async function captureForDefinition({ graph, program }: Pass, subject: Subject): Promise<void> {
  const { node, fn, syntax, entry, internals } = subject;
  const { heritage, fieldKeys } = syntax.class!;
  if (heritage !== undefined && !syntax.uses.has(heritage)) {
    const step = { kind: "variable", name: heritage } as const;
    (entry.captures ??= {})[heritage] = graph.link(node, Object.getPrototypeOf(fn), step);
  }
  for (const name of fieldKeys) {
    const { syntax: around, place } = await program.locate(fn);
    const isSettled = origins.functions.has(fn) || around.declaration(name, place)?.reassigned === false;
    if (!isSettled || !scopeOf(internals, name)) {
      node.refuse("names a field, and its value then is not known. Assign that field in the constructor", {
        step: part(`variable ${name}`),
      });
    }
    (entry.early ??= []).push(name);
  }
}

/** A tagged template passes the same array each time, but a loaded one cannot pass the array that was saved. */
export function checkTemplates({ graph, program, bindings }: Pass): void {
  const functions = bindings.keys().filter(({ value }) => typeof value === "function");
  const templates = new Set(functions.flatMap(({ value }) => program.functionSyntax(value as object).templates));
  if (templates.size === 0) return;
  for (const node of graph.nodes.values()) {
    const raw = node.entry?.kind === "array" ? ownValue(node.value as object, "raw") : undefined;
    const strings = graph.nodes.get(raw)?.entry;
    if (strings?.kind !== "data" || !Array.isArray(strings.value)) continue;
    if (strings.value.every((text) => typeof text === "string") && templates.has(JSON.stringify(strings.value))) {
      node.refuse("is the strings of a tagged template that is saved too. Keep a copy, as in `[...strings]`");
    }
  }
}
