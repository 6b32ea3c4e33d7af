/** What an object's chain of prototypes says about it: its built-in type, and whose private fields it has. */
import { types } from "node:util";
import { authorOf, isGraphkeep } from "../../inspector/authors.ts";
import { peek, scopeOf } from "../../inspector/internals.ts";
import type { Changes } from "../format.ts";
import type { Package } from "../packages/resolve.ts";
import { constructorOf, isFunction, ownValue } from "../reflect.ts";
import { ITS_CLASS, property, type ValueNode } from "./graph.ts";
import { MAKE_IT_LATER, type Pass } from "./pass.ts";
import type { Program } from "./program.ts";

export interface PrototypeChain {
  /** The first prototype that the runtime made. */
  base: object | null;
  /** For messages: the name of the nearest class that is not a package's, as those are often minified. */
  name: string;
  /** The package of the nearest class that has one. */
  package: Package | undefined;
  /** Whether one of the project's classes or Graphkeep's travels by name, so that its private fields cannot be set. */
  isRegistered: boolean;
  /** Weak collections that those classes use, which may hold an instance's private state. */
  readonly sideTables: WeakSet<object>[];
  /** The classes that give an instance private members, base class first. */
  readonly privateClasses: object[];
}

export async function prototypeChainOf(pass: Pass, object: object): Promise<PrototypeChain> {
  const prototype = Object.getPrototypeOf(object);
  if (!pass.chains.has(prototype)) pass.chains.set(prototype, await readChain(pass, prototype));
  return pass.chains.get(prototype)!;
}

async function readChain({ program, names, imported }: Pass, first: object | null): Promise<PrototypeChain> {
  const chain: PrototypeChain = {
    base: null,
    name: "",
    package: undefined,
    isRegistered: false,
    sideTables: [],
    privateClasses: [],
  };
  for (let prototype = first; prototype && !types.isProxy(prototype); prototype = Object.getPrototypeOf(prototype)) {
    const owner = constructorOf(prototype);
    const script = owner && await program.scriptOf(owner);
    const author = script ? authorOf(script.url) : "runtime";
    const name = ownValue(prototype, Symbol.toStringTag) ?? (owner && ownValue(owner, "name"));
    if (typeof name === "string" && author !== "package") chain.name ||= name;
    if (owner ? author === "runtime" : await isNativeIterator(program, prototype)) return { ...chain, base: prototype };
    if (!owner) continue;
    const found = await imported.meet(script!.url);
    chain.package ??= found;
    if (author === "project" && (names.registered.has(owner) || isGraphkeep(script!.url))) {
      chain.isRegistered = true;
      chain.sideTables.push(...await sideTablesOf(program, owner));
    } else if (hasPrivateMembers(program, owner)) chain.privateClasses.unshift(owner);
  }
  return chain;
}

function hasPrivateMembers(program: Program, owner: object): boolean {
  return Function.prototype.toString.call(owner).includes("#") && program.syntaxOf(owner).class?.brands === true;
}

async function sideTablesOf(program: Program, owner: object): Promise<WeakSet<object>[]> {
  const internals = await program.internals(owner);
  const values = [...program.syntaxOf(owner).uses.keys()].map((name) => peek(scopeOf(internals, name), name));
  return values.filter((value) => types.isWeakMap(value) || types.isWeakSet(value)) as WeakSet<object>[];
}

/** The prototypes of iterators and generators have no constructor. */
async function isNativeIterator(program: Program, prototype: object): Promise<boolean> {
  const next = ownValue(prototype, "next");
  return isFunction(next) && await program.authorOf(next) === "runtime";
}

/** Shares an object's private fields out among the classes that declare them. */
export async function describePrivate(pass: Pass, node: ValueNode, chain: PrototypeChain): Promise<Changes<ValueNode>> {
  const { program, graph, names, imported } = pass;
  if (chain.privateClasses.length === 0 && !chain.isRegistered) return {};
  const { privateFields, hasPrivateMethods } = await program.internals(node.value as object);
  const isInSideTable = chain.sideTables.some((table) => table.has(node.value as object));
  if (privateFields.length === 0 && !hasPrivateMethods && !isInSideTable) return {};

  const fields = privateFields.values();
  const described = [];
  let isSettable = !chain.isRegistered;
  for (const owner of chain.privateClasses) {
    const declared = program.syntaxOf(owner).class!.privateFields;
    const values = declared.map((name) => {
      const [found, value] = fields.next().value ?? [];
      if (found !== name) {
        node.refuse({ problem: "has only some of its class's private fields", fix: "Save it once it is constructed" });
      }
      return [name, graph.link(node, value, property(name))];
    });
    if (names.of(owner)) isSettable &&= await imported.canOpen(owner, declared);
    described.push({ class: graph.linkObject(node, owner, ITS_CLASS), fields: Object.fromEntries(values) });
  }
  if (!isSettable || !fields.next().done) {
    node.refuse({ problem: "has private fields that only its constructor can set", fix: MAKE_IT_LATER });
  }
  return { private: described };
}
