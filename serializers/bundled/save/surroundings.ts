/** Finds what a function takes from around it without a variable: `this`, `super` and private names. */
import { type FunctionEntry, isObject } from "../format.ts";
import { origins } from "../origins.ts";
import type { Pass } from "./context.ts";
import { type Node, part } from "./graph.ts";
import { type Program, textOf } from "./program.ts";

/** Each is missing where it could not be found. */
type Found = { self: { value: unknown } | undefined; home: object | undefined };

const HOMES = [".home_object", ".static_home_object"];

/** Runs late, because a method whose class turns up needs none of this, and so no heap snapshot. */
export async function describeSurroundings({ program, graph }: Pass, nodes: readonly Node[]): Promise<void> {
  const functions = nodes.map((node) => node.value as object);
  const inHeap = await findInHeap(program, functions.filter((fn) => !origins.functions.has(fn)));
  for (const [index, fn] of functions.entries()) {
    const node = nodes[index]!;
    const entry = node.entry as FunctionEntry<Node>;
    const { usesThis, usesSuper } = program.functionSyntax(fn);
    const loaded = origins.functions.get(fn);
    const { self, home } = loaded ? { self: { value: loaded.this }, home: loaded.home } : inHeap.get(fn)!;
    if (usesThis && self) entry.this = graph.link(node, self.value, part("its this"));
    else if (usesThis) node.refuse("uses a `this` that is not an object. Copy it to a variable");
    if (usesSuper && home) entry.super = graph.link(node, Object.getPrototypeOf(home), part("its super"));
    else if (usesSuper) node.refuse("uses a `super` that cannot be found. Call the parent's method by name");
  }
}

async function findInHeap(program: Program, functions: readonly object[]): Promise<Map<object, Found>> {
  if (functions.length === 0) return new Map();
  const heap = await program.heap();
  const chains = await heap.scopeChains(functions);
  const thisScopes = chains.map((chain) => heap.declaring(chain, "this"));
  const selves = await heap.values(thisScopes.map((scope) => heap.slot(scope, "this")));
  const homeScopes = chains.map((chain) => heap.declaring(chain, ...HOMES));
  const homes = await heap.values(homeScopes.flatMap((scope) => HOMES.map((name) => heap.slot(scope, name))));
  return new Map(functions.map((fn, index) => {
    // At the top of a module, `this` is undefined and no scope holds it.
    const isTopLevel = thisScopes[index] === undefined && chains[index]!.length > 0;
    const self = isTopLevel ? { value: undefined } : selves[index];
    const candidates = homes.slice(2 * index, 2 * index + 2).map((home) => home?.value).filter(isObject);
    return [fn, { self, home: candidates.length === 2 ? sideOfClass(program, fn, candidates) : candidates[0] }];
  }));
}

/** A class has a home for its instance members and one for its static ones. The source tells which holds `fn`. */
function sideOfClass(program: Program, fn: object, [prototype, owner]: object[]): object | undefined {
  const users = program.functionSyntax(owner!).class!.elements.filter(({ text }) => text.includes(textOf(fn)));
  const sides = new Set(users.map((element) => element.static ? owner : prototype));
  return sides.size === 1 ? [...sides][0] : undefined;
}

/** Places each function that uses private names inside the class that declares them. */
export async function placeInClasses(pass: Pass, nodes: readonly Node[]): Promise<void> {
  const inHeap = await findOwners(pass, nodes.filter((node) => !origins.functions.has(node.value as object)));
  for (const node of nodes) {
    const owner = inHeap.get(node) ?? pass.graph.nodes.get(origins.functions.get(node.value as object)?.inside);
    if (owner) {
      (node.entry as FunctionEntry<Node>).inside = pass.graph.linkObject(
        node,
        owner.value as object,
        part("its class"),
      );
    } else {
      const names = [...pass.program.functionSyntax(node.value as object).privateNames].join(", ");
      node.refuse(`uses ${names} of a class that is not saved with it. Capture an instance too`);
    }
  }
}

async function findOwners({ program, bindings }: Pass, nodes: readonly Node[]): Promise<Map<Node, Node | undefined>> {
  if (nodes.length === 0) return new Map();
  const heap = await program.heap();
  const classes = bindings.keys().filter(({ entry }) => entry?.kind === "class").toArray();
  const classChains = await heap.scopeChains(classes.map((node) => node.value as object));
  const byScope = new Map(classes.map((node, index) => [classChains[index]![0], node]));
  const chains = await heap.scopeChains(nodes.map((node) => node.value as object));
  return new Map(nodes.map((node, index) => {
    const { privateNames } = program.functionSyntax(node.value as object);
    const owners = new Set(privateNames.values().map((name) => byScope.get(heap.declaring(chains[index]!, name))));
    return [node, owners.size === 1 ? [...owners][0] : undefined];
  }));
}
