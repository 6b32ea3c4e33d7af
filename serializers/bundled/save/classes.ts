/** The parts of a function that its source creates: its prototype and, for a class, its members. */
import { types } from "node:util";
import { groupBy } from "../../collections.ts";
import { peek, scopeOf, scopesOf } from "../../inspector/internals.ts";
import type { Changes } from "../format.ts";
import { constructorOf, descriptorsOf, isFunction, isObject, ownValue } from "../reflect.ts";
import type { ClassSyntax, Member } from "../syntax/classes.ts";
import type { FunctionSyntax } from "../syntax/functions.ts";
import { restoredOf } from "./compiled.ts";
import type { Pass } from "./pass.ts";
import { ITS_CLASS, part, property, type ValueNode } from "./graph.ts";
import { describeChanges, hidden } from "./properties.ts";

type Own = Map<string | symbol, PropertyDescriptor>;

const FUNCTION_PROTOTYPES = [() => {}, async () => {}, function* () {}, async function* () {}].map(
  Object.getPrototypeOf,
);

/** The prototype that a function with this text starts with. */
function defaultPrototype(fn: object): { prototype?: object } {
  return FUNCTION_PROTOTYPES[Number(types.isAsyncFunction(fn)) + 2 * Number(types.isGeneratorFunction(fn))];
}

export function functionBaseline(name: unknown, length: unknown): Own {
  return new Map([["length", hidden(length, { writable: false })], ["name", hidden(name, { writable: false })]]);
}

/** The name to store, where the function's `name` is an ordinary one that its source does not give. */
export function storedName(fn: object, syntax: FunctionSyntax): string | undefined {
  const name = ownValue(fn, "name");
  const isMember = syntax.class?.members.some((member) => member.static && member.key === "name");
  return typeof name === "string" && name !== syntax.name && !isMember ? name : undefined;
}

/** How a function, its prototype and its members differ from what evaluating its source gives. */
export async function describeOwnParts(
  pass: Pass,
  node: ValueNode,
  syntax: FunctionSyntax,
): Promise<Changes<ValueNode>> {
  const fn = node.value as object;
  const own = functionBaseline(storedName(fn, syntax) ?? syntax.name, syntax.length);
  const prototype = ownValue(fn, "prototype");
  if (isObject(prototype) && !types.isProxy(prototype) && ownsPrototype(fn, prototype, syntax)) {
    own.set("prototype", hidden(prototype, { writable: !syntax.class, configurable: false }));
    await describePrototype(pass, node, syntax);
  }
  if (syntax.class) await addMembers(pass, node, { own, syntax: syntax.class, isStatic: true });
  const parent = syntax.class?.derived ? undefined : defaultPrototype(fn);
  // Older engines give each sloppy function these two, which tell of the call that is under way.
  const isLegacy = (key: string | symbol) =>
    (key === "arguments" || key === "caller") && !Object.getOwnPropertyDescriptor(fn, key)!.configurable;
  const keys = Reflect.ownKeys(fn).filter((key) => !isLegacy(key));
  const changes = describeChanges(pass.graph, node, { prototype: parent, own, actual: descriptorsOf(fn, keys) });
  if (!syntax.class?.privateNames.size) return changes;

  const { privateFields } = await pass.program.internals(fn);
  const fields = privateFields.map(([name, value]) => [name, pass.graph.link(node, value, property(name))]);
  if (syntax.class.brands && await mayBrandOthers(pass, fn)) {
    const problem = "is a class that adds private fields to an object that another constructor returns";
    node.refuse({ problem, fix: "Use a WeakMap", cause: "code" });
  }
  return fields.length > 0 ? { ...changes, private: [{ class: node, fields: Object.fromEntries(fields) }] } : changes;
}

function ownsPrototype(fn: object, prototype: object, syntax: FunctionSyntax): boolean {
  if (syntax.class || constructorOf(prototype) === fn) return true;
  return syntax.generator && Object.getPrototypeOf(prototype) === defaultPrototype(fn).prototype;
}

async function mayBrandOthers({ program }: Pass, fn: object): Promise<boolean> {
  let parent = Object.getPrototypeOf(fn);
  for (; isFunction(parent); parent = Object.getPrototypeOf(parent)) {
    if (await program.authorOf(parent) === "project" && program.syntaxOf(parent).class?.returnsObject) return true;
  }
  return false;
}

async function describePrototype(pass: Pass, owner: ValueNode, syntax: FunctionSyntax): Promise<void> {
  const fn = owner.value as object;
  const node = pass.graph.claim(ownValue(fn, "prototype"));
  node.package = owner.package;
  const own: Own = new Map(syntax.generator ? [] : [["constructor", hidden(fn)]]);
  if (syntax.class) await addMembers(pass, owner, { own, syntax: syntax.class, isStatic: false });
  const parent = syntax.class?.derived ? undefined : defaultPrototype(fn).prototype ?? Object.prototype;
  const changes = describeChanges(pass.graph, node, { prototype: parent, own });
  node.entry = { kind: "part", of: pass.graph.linkObject(node, fn, ITS_CLASS), key: "prototype", ...changes };
  if (Object.keys(changes).length > 0) owner.edges.push({ step: property("prototype"), to: node });
}

/** Adds what a class's source defines on one side, and claims the methods that are still there. */
async function addMembers(
  pass: Pass,
  owner: ValueNode,
  side: { own: Own; syntax: ClassSyntax; isStatic: boolean },
): Promise<void> {
  const holder = side.isStatic ? owner.value as object : ownValue(owner.value as object, "prototype") as object;
  const functions = [...descriptorsOf(holder).values()].flatMap(({ value, get, set }) => [value, get, set])
    .filter((value) => isFunction(value) && !pass.graph.nodes.get(value)?.claimed);
  if (restoredOf(owner.value as object)) await pass.program.inspect(functions);
  const candidates = await withSameVariables(pass, owner.value as object, [...new Set(functions)]);
  const byText = groupBy(candidates, (fn) => pass.program.textOf(fn));
  const members = side.syntax.members.filter((member) => member.static === side.isStatic);
  // Fields are defined after all methods.
  for (const member of members.toSorted((a, b) => Number(!a.method) - Number(!b.method))) {
    const { key, method } = member;
    if (!method) {
      side.own.set(key, hidden(member.value, { enumerable: true }));
      continue;
    }
    const live = byText.get(method.text)?.shift();
    // A method that is gone must differ from whatever took its place.
    const fn = live ?? (() => {});
    const { get, set } = side.own.get(key) ?? {};
    const accessor = { get, set, enumerable: false, configurable: true, [method.part]: fn } as PropertyDescriptor;
    side.own.set(key, method.part === "value" ? hidden(fn) : accessor);
    if (live) describeMember(pass, owner, { fn, member });
  }
}

/** Leaves out a method that was copied from another class with the same source. */
async function withSameVariables({ program }: Pass, owner: object, functions: object[]): Promise<object[]> {
  const names = [...program.syntaxOf(owner).uses.keys()];
  // A class at the top of a module is made only once.
  const isOnlyOne = scopesOf(await program.internals(owner)).every(({ description }) =>
    /^(Module|Global)$/.test(description)
  );
  if (names.length === 0 || isOnlyOne) return functions;
  const [expected, ...actual] = (await program.inspector.inspect([owner, ...functions]))
    .map((internals) => names.map((name) => peek(scopeOf(internals, name), name)));
  return functions.filter((_, index) => actual[index]!.every((value, at) => Object.is(value, expected![at])));
}

function describeMember(pass: Pass, owner: ValueNode, { fn, member }: { fn: object; member: Member }): void {
  const { graph } = pass;
  const { part: slot, length } = member.method!;
  const node = graph.claim(fn);
  node.package = owner.package;
  pass.bindings.delete(node);
  const name = `${slot === "value" ? "" : `${slot} `}${
    typeof member.key === "string" ? member.key : `[${member.key.description}]`
  }`;
  const own = functionBaseline(name, length);
  const prototype = ownValue(fn, "prototype");
  if (types.isGeneratorFunction(fn)) own.set("prototype", hidden(prototype, { configurable: false }));
  const changes = describeChanges(graph, node, { prototype: defaultPrototype(fn), own });
  node.entry = {
    kind: "member",
    of: graph.linkObject(node, owner.value as object, ITS_CLASS),
    key: graph.link(node, member.key, part("its key")),
    part: slot,
    ...member.static ? { static: true } : {},
    ...changes,
  };
  if (Object.keys(changes).length > 0) owner.edges.push({ step: property(member.key), to: node });
}
