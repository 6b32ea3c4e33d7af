/**
 * Finds the `this` of an arrow that a class gives each instance, as in `run = () => this.step`, without a heap
 * snapshot. The arrow keeps its instance alive, so if the class has only one, that is it. Holding the arrow proves
 * nothing by itself, because instances can swap theirs.
 */
import { EventEmitter } from "node:events";
import { types } from "node:util";
import { getOrCreate } from "../../collections.ts";
import { authorOf } from "../../inspector/authors.ts";
import { origins } from "../origins.ts";
import { constructorOf, isFunction, ownValue, textOf } from "../reflect.ts";
import type { Program } from "./program.ts";

export interface Owner {
  readonly instance: object;
  /** The class that the arrow is written in. */
  readonly type: object;
}

/** The owner of every function, or nothing if one of them needs a snapshot, which then serves for all. */
export async function ownersOf(program: Program, arrows: readonly object[]): Promise<Map<object, Owner> | undefined> {
  const classTexts = new Map<object, string>();
  for (const arrow of arrows) {
    const { usesSuper, usesNewTarget } = program.syntaxOf(arrow);
    const { url } = (await program.scriptOf(arrow))!;
    if (usesSuper || usesNewTarget || url === "" || authorOf(url) !== "project") return undefined;
    const { syntax, place } = await program.locate(arrow);
    const text = syntax.classInitialising(place);
    if (text === undefined) return undefined;
    classTexts.set(arrow, text);
  }

  const candidates = await instancesOf(program, new Set(classTexts.values()));
  const owners = new Map<object, Owner>();
  for (const [arrow, text] of classTexts) {
    const [owner, another] = candidates.get(text) ?? [];
    if (!owner || another || !await holds(program, owner.instance, arrow)) return undefined;
    if (await mayGetAnotherObject(program, owner.type)) return undefined;
    owners.set(arrow, owner);
  }
  return owners;
}

/** The live instances of the classes that have these texts. Copies that were loaded from a file are other classes. */
async function instancesOf(program: Program, texts: ReadonlySet<string>): Promise<Map<string, Owner[]>> {
  const found = new Map<string, Owner[]>();
  const classes = new Map<object, object[]>();
  const wantedAbove = (prototype: object | null): object[] =>
    prototype === null || types.isProxy(prototype) ? [] : getOrCreate(classes, prototype, () => {
      const type = constructorOf(prototype);
      const isWanted = type && texts.has(textOf(type)) && !origins.functions.has(type);
      return [...isWanted ? [type] : [], ...wantedAbove(Object.getPrototypeOf(prototype))];
    });
  for (const instance of await program.inspector.allObjects()) {
    for (const type of wantedAbove(Object.getPrototypeOf(instance))) {
      if (!constructorOf(instance)) getOrCreate(found, textOf(type), () => []).push({ instance, type });
    }
  }
  return found;
}

async function holds(program: Program, instance: object, arrow: object): Promise<boolean> {
  return Reflect.ownKeys(instance).some((key) => ownValue(instance, key) === arrow) ||
    (await program.internals(instance)).privateFields.some(([, value]) => value === arrow);
}

/** A parent's constructor may return a proxy, say, which is then `this` in place of the instance. */
async function mayGetAnotherObject(program: Program, type: object): Promise<boolean> {
  const parent = Object.getPrototypeOf(type);
  if (parent === Function.prototype || parent === Error || parent === EventEmitter) return false;
  if (!isFunction(parent) || origins.functions.has(parent) || await program.authorOf(parent) === "runtime") return true;
  return program.syntaxOf(parent).class?.returnsObject !== false || await mayGetAnotherObject(program, parent);
}
