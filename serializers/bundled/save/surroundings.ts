/** Finds what a function takes from around it without a variable: `this`, `super` and private names. */
import type { Heap, HeapNode } from "../../inspector/heap.ts";
import { type FunctionEntry, isObject } from "../format.ts";
import type { Pass } from "./context.ts";
import { type Node, part } from "./graph.ts";

const HOMES = [".home_object", ".static_home_object"];

/** Runs late, because a method whose class turns up needs none of this, and so no heap snapshot. */
export async function describeSurroundings({ program, graph }: Pass, nodes: readonly Node[]): Promise<void> {
  const heap = await program.heap();
  const chains = await heap.scopeChains(nodes.map((node) => node.value as object));
  const selves = await heap.values(chains.map((chain) => heap.slot(heap.declaring(chain, "this"), "this")));
  const homes = await heap.values(chains.flatMap((chain) => homeSlots(heap, chain)));
  for (const [index, node] of nodes.entries()) {
    const { usesThis, usesSuper } = program.functionSyntax(node.value as object);
    const entry = node.entry as FunctionEntry<Node>;
    if (usesThis) {
      // At the top of a module, `this` is undefined and no scope holds it.
      const self = heap.declaring(chains[index]!, "this") === undefined && chains[index]!.length > 0
        ? { value: undefined }
        : selves[index];
      if (self) entry.this = graph.link(node, self.value, part("its this"));
      else node.refuse("uses a `this` that is not an object. Copy it to a variable");
    }
    if (usesSuper) {
      const found = homes.slice(2 * index, 2 * index + 2).map((home) => home?.value).filter(isObject);
      const isStatic = typeof selves[index]?.value === "function";
      const home = found.length === 2 && usesThis ? found[Number(isStatic)] : found.length === 1 ? found[0] : undefined;
      if (home) entry.super = graph.link(node, Object.getPrototypeOf(home), part("its super"));
      else node.refuse("is a method that uses `super`, taken from its class. Capture the class or an instance instead");
    }
  }
}

function homeSlots(heap: Heap, chain: readonly HeapNode[]): (HeapNode | undefined)[] {
  const scope = heap.declaring(chain, ...HOMES);
  return HOMES.map((name) => heap.slot(scope, name));
}

/** Places each function that uses private names inside the class that declares them. */
export async function placeInClasses({ program, graph, bindings }: Pass, nodes: readonly Node[]): Promise<void> {
  const heap = await program.heap();
  const classes = bindings.keys().filter(({ entry }) => entry?.kind === "class").toArray();
  const classChains = await heap.scopeChains(classes.map((node) => node.value as object));
  const byScope = new Map(classes.map((node, index) => [classChains[index]![0], node]));
  const chains = await heap.scopeChains(nodes.map((node) => node.value as object));
  for (const [index, node] of nodes.entries()) {
    const { privateNames } = program.functionSyntax(node.value as object);
    const owners = new Set(privateNames.values().map((name) => byScope.get(heap.declaring(chains[index]!, name))));
    const [owner] = owners;
    if (owner && owners.size === 1) {
      (node.entry as FunctionEntry<Node>).inside = graph.linkObject(node, owner.value as object, part("its class"));
    } else {
      node.refuse(`uses ${[...privateNames].join(", ")} of a class that is not saved with it. Capture an instance too`);
    }
  }
}
