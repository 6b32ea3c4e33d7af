/** Finds what a function takes from around it without a variable: `this`, `new.target`, `super` and private names. */
import type { FunctionEntry } from "../format.ts";
import { origins } from "../origins.ts";
import { isFunction, isObject } from "../reflect.ts";
import { NEW_TARGET } from "../syntax/functions.ts";
import { ITS_CLASS, part, type ValueNode, variable } from "./graph.ts";
import { ownersOf } from "./instances.ts";
import type { Pass } from "./pass.ts";
import type { Program } from "./program.ts";

/** Each is missing where it could not be found. */
interface Found {
  readonly self: { value: unknown } | undefined;
  readonly newTarget?: { value: unknown } | undefined;
  readonly home: object | undefined;
}

// V8's names for the hidden variables that hold these.
const HOMES = [".home_object", ".static_home_object"];
const NEW_TARGETS = [".new.target", "new.target"];

/** Runs late, because a method whose class turns up needs none of this, and so no heap snapshot. */
export async function describeContexts(pass: Pass, nodes: readonly ValueNode[]): Promise<void> {
  const { program, graph } = pass;
  const functions = nodes.map((node) => node.value as object);
  const found = await findContexts(pass, functions.filter((fn) => !origins.functions.has(fn)));
  for (const [index, fn] of functions.entries()) {
    const node = nodes[index]!;
    const entry = node.entry as FunctionEntry<ValueNode>;
    const { usesThis, usesSuper, usesNewTarget } = program.syntaxOf(fn);
    const loaded = origins.functions.get(fn);
    const { self, newTarget, home }: Found = loaded
      ? { self: { value: loaded.this }, home: loaded.home }
      : found.get(fn)!;
    if (usesThis && self) entry.this = graph.link(node, self.value, part("its this"));
    else if (usesThis) {
      node.refuse({ problem: "uses a `this` that is a primitive or a proxy", fix: "Copy it to a variable" });
    }
    if (usesNewTarget && newTarget) {
      (entry.captures ??= {})[NEW_TARGET] = graph.link(node, newTarget.value, variable(NEW_TARGET));
    } else if (usesNewTarget) {
      node.refuse({ problem: "reads a new.target that cannot be found", fix: "Copy it to a variable" });
    }
    if (usesSuper && home) {
      entry.super = graph.link(node, Object.getPrototypeOf(home), part("its super"));
      pass.homes.set(node, home);
    } else if (usesSuper) {
      node.refuse({ problem: "uses a `super` that cannot be found", fix: "Call the parent's method by name" });
    }
  }
}

/** Saved code can give an object another parent only if that object is saved, and `super` must then follow. */
export function linkHomes({ graph, homes }: Pass): void {
  for (const [node, home] of homes) {
    if (node.claimed || !graph.nodes.get(home)?.seen) continue;
    const entry = node.entry as FunctionEntry<ValueNode>;
    delete entry.super;
    entry.home = graph.linkObject(node, home, { ...part("its super"), deferred: true });
  }
}

async function findContexts(pass: Pass, functions: readonly object[]): Promise<Map<object, Found>> {
  const { program, graph } = pass;
  if (functions.length === 0) return new Map();
  const owners = program.hasHeap ? undefined : await ownersOf(program, functions);
  if (owners) {
    for (const [fn, { type }] of owners) pass.writtenIn.set(fn, type);
    return new Map(functions.map((fn) => [fn, { self: { value: owners.get(fn)!.instance }, home: undefined }]));
  }
  const heap = await program.heap();
  const chains = await heap.scopeChains(functions);
  /** For each function, the values of these names in the innermost scope that has one of them. */
  const valuesOf = async (...names: string[]) => {
    const scopes = chains.map((chain) => heap.declaring(chain, ...names));
    const values = await heap.values(
      scopes.flatMap((scope) => names.map((name) => heap.slot(scope, name))),
      () => graph.objectsWithCode(),
    );
    return scopes.map((_, index) => values.slice(index * names.length, (index + 1) * names.length));
  };
  const [selves, newTargets, homes] = [
    await valuesOf("this"),
    await valuesOf(...NEW_TARGETS),
    await valuesOf(...HOMES),
  ];
  await program.inspect([...functions, ...homes.flat().map((home) => home?.value).filter(isFunction)]);
  return new Map(functions.map((fn, index) => {
    // At the top of a module, `this` is undefined and no scope holds it.
    const isTopLevel = heap.declaring(chains[index]!, "this") === undefined && chains[index]!.length > 0;
    const candidates = homes[index]!.map((home) => home?.value).filter(isObject);
    return [fn, {
      self: isTopLevel ? { value: undefined } : selves[index]![0],
      newTarget: newTargets[index]!.find(Boolean),
      home: candidates.length === 2 ? sideOfClass(program, fn, candidates) : candidates[0],
    }];
  }));
}

/** A class has a home for its instance members and one for its static ones. The source tells which holds `fn`. */
function sideOfClass(program: Program, fn: object, [prototype, owner]: object[]): object | undefined {
  const users = program.syntaxOf(owner!).class!.elements.filter(({ text }) => text.includes(program.textOf(fn)));
  const sides = new Set(users.map((element) => element.static ? owner : prototype));
  return sides.size === 1 ? [...sides][0] : undefined;
}

/** Places each function that uses private names inside the class that declares them. */
export async function placeInClasses(pass: Pass, nodes: readonly ValueNode[]): Promise<void> {
  const isKnown = (node: ValueNode) => origins.functions.has(node.value as object) || classAround(pass, node);
  const inHeap = await findOwners(pass, nodes.filter((node) => !isKnown(node)));
  for (const node of nodes) {
    const owner = inHeap.get(node) ?? classAround(pass, node) ??
      pass.graph.nodes.get(origins.functions.get(node.value as object)?.inside);
    if (owner) {
      (node.entry as FunctionEntry<ValueNode>).inside = pass.graph.linkObject(node, owner.value as object, ITS_CLASS);
    } else {
      const names = [...pass.program.syntaxOf(node.value as object).privateNames].join(", ");
      node.refuse({ problem: `uses ${names} of a class that is not saved with it`, fix: "Capture an instance too" });
    }
  }
}

/** The class that an arrow is written in, if it is saved and declares all of the arrow's private names. */
function classAround({ program, graph, writtenIn }: Pass, node: ValueNode): ValueNode | undefined {
  const type = graph.nodes.get(writtenIn.get(node.value as object));
  if (type?.entry?.kind !== "class") return undefined;
  const declared = program.syntaxOf(type.value as object).class!.privateNames;
  return [...program.syntaxOf(node.value as object).privateNames].every((name) => declared.has(name))
    ? type
    : undefined;
}

async function findOwners(
  { program, graph }: Pass,
  nodes: readonly ValueNode[],
): Promise<Map<ValueNode, ValueNode | undefined>> {
  if (nodes.length === 0) return new Map();
  const heap = await program.heap();
  const all = [...graph.nodes.values()];
  // An imported class can be entered if an instance with its private fields is saved.
  const opened = all.flatMap(({ entry }) => entry?.private?.map((fields) => fields.class) ?? []);
  const classes = [...new Set([...all.filter(({ entry }) => entry?.kind === "class"), ...opened])];
  const classChains = await heap.scopeChains(classes.map((node) => node.value as object));
  const byScope = new Map(classes.map((node, index) => [classChains[index]![0], node]));
  const chains = await heap.scopeChains(nodes.map((node) => node.value as object));
  return new Map(nodes.map((node, index) => {
    const { privateNames } = program.syntaxOf(node.value as object);
    const owners = new Set([...privateNames].map((name) => byScope.get(heap.declaring(chains[index]!, name)!)));
    return [node, owners.size === 1 ? [...owners][0] : undefined];
  }));
}
