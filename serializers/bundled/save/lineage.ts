/** What an object's chain of prototypes says about it: its built-in type, and whose private fields it has. */
import { types } from "node:util";
import { homeOf } from "../../inspector/homes.ts";
import { peek, scopeOf } from "../../inspector/session.ts";
import type { Changes } from "../format.ts";
import type { Names } from "./names.ts";
import { type Node, part, property, type ValueGraph } from "./graph.ts";
import { ownValue, type Program } from "./program.ts";

export interface Lineage {
  /** The first prototype that the runtime made. */
  readonly base: object | null;
  /** The name of the nearest class, for messages. */
  readonly name: string;
  /** Whether a package made one of the prototypes. */
  readonly fromPackage: boolean;
  /** Whether one of the classes travels by name, so that its private fields cannot be set. */
  readonly registered: boolean;
  /** Weak collections that those classes use, which may hold an instance's private state. */
  readonly sideTables: readonly WeakSet<object>[];
  /** The classes that give an instance private members, base class first. */
  readonly brands: readonly object[];
}

interface Lookups {
  readonly program: Program;
  readonly names: Names;
  readonly graph: ValueGraph;
}

/** The function whose `prototype` this is. */
export function constructorOf(prototype: object): object | undefined {
  const owner = ownValue(prototype, "constructor");
  if (typeof owner !== "function" || types.isProxy(owner)) return undefined;
  // An arrow or a method has a prototype only if one was assigned, and that one can be deleted.
  const { value, configurable } = Object.getOwnPropertyDescriptor(owner, "prototype") ?? {};
  return value === prototype && !configurable ? owner : undefined;
}

export async function readLineage({ program, names }: Lookups, first: object | null): Promise<Lineage> {
  const lineage = {
    base: null as object | null,
    name: "",
    fromPackage: false,
    registered: false,
    sideTables: [] as WeakSet<object>[],
    brands: [] as object[],
  };
  for (let prototype = first; prototype && !types.isProxy(prototype); prototype = Object.getPrototypeOf(prototype)) {
    const owner = constructorOf(prototype);
    const label = ownValue(prototype, Symbol.toStringTag) ?? (owner && ownValue(owner, "name"));
    if (typeof label === "string") lineage.name ||= label;
    const script = owner && program.scriptOf(await program.internals(owner));
    const home = script ? homeOf(script.url) : "runtime";
    if (owner ? home === "runtime" : await isNativeIterator(program, prototype)) return { ...lineage, base: prototype };
    if (!owner) continue;
    if (home === "package") {
      lineage.fromPackage = true;
      await names.addPackageOf(script!);
    } else if (names.of(owner)) {
      lineage.registered = true;
      lineage.sideTables.push(...await sideTablesOf(program, owner));
    } else if (program.functionSyntax(owner).class?.brands) lineage.brands.unshift(owner);
  }
  return lineage;
}

async function sideTablesOf(program: Program, owner: object): Promise<WeakSet<object>[]> {
  const internals = await program.internals(owner);
  const values = program.functionSyntax(owner).uses.keys().map((name) => peek(scopeOf(internals, name), name));
  return values.filter((value) => types.isWeakMap(value) || types.isWeakSet(value)).toArray() as WeakSet<object>[];
}

/** The prototypes of iterators and generators have no constructor. */
async function isNativeIterator(program: Program, prototype: object): Promise<boolean> {
  const next = ownValue(prototype, "next");
  return typeof next === "function" && !types.isProxy(next) && await program.homeOf(next) === "runtime";
}

/** Shares an object's private fields out among the classes that declare them. */
export async function describePrivate(
  { program, graph }: Lookups,
  node: Node,
  lineage: Lineage,
): Promise<Changes<Node>> {
  const { privateFields, hasPrivateMethods } = await program.internals(node.value as object);
  const isInSideTable = lineage.sideTables.some((table) => table.has(node.value as object));
  if (privateFields.length === 0 && !hasPrivateMethods && !isInSideTable) return {};
  const fields = privateFields.values();
  const described = lineage.brands.map((owner) => {
    const values = program.functionSyntax(owner).class!.privateFields.map((name) => {
      const [found, value] = fields.next().value ?? [];
      if (found !== name) node.refuse("has only some of its class's private fields. Save it once it is constructed");
      return [name, graph.link(node, value, property(name))];
    });
    return { class: graph.linkObject(node, owner, part("its class")), fields: Object.fromEntries(values) };
  });
  if (lineage.registered || !fields.next().done) {
    node.refuse(
      `is a ${lineage.name} with private fields that only its constructor can set. ` +
        "Add a reducer for it, or export it from a module that is passed in `modules`",
    );
  }
  return { private: described };
}
