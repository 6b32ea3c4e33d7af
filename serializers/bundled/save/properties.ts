/** Describes how an object's own properties differ from those that its entry creates. */
import type { Changes, Property } from "../format.ts";
import { type Node, part, property, type ValueGraph } from "./graph.ts";

type Key = string | symbol;

/** What an entry creates by itself. */
export interface Baseline {
  /** `undefined` when the entry leaves the prototype open. */
  readonly prototype: object | null | undefined;
  readonly own?: ReadonlyMap<Key, PropertyDescriptor>;
  /** The properties to compare, if not all of the object's own. */
  readonly actual?: ReadonlyMap<Key, PropertyDescriptor>;
}

const FLAGS = ["writable", "enumerable", "configurable"] as const;
const FIELDS = [...FLAGS, "value", "get", "set"] as const;
/** Where a function has these does not depend on its source. */
const FUNCTION_KEYS: readonly Key[] = ["length", "name", "prototype"];

export function descriptorsOf(
  object: object,
  keys: readonly Key[] = Reflect.ownKeys(object),
): Map<Key, PropertyDescriptor> {
  return new Map(keys.map((key) => [key, Object.getOwnPropertyDescriptor(object, key)!]));
}

export function hidden(value: unknown, flags: PropertyDescriptor = {}): PropertyDescriptor {
  return { value, writable: true, enumerable: false, configurable: true, ...flags };
}

export function describeChanges(graph: ValueGraph, node: Node, baseline: Baseline): Changes<Node> {
  const object = node.value as object;
  const { own = new Map<Key, PropertyDescriptor>(), actual = descriptorsOf(object) } = baseline;
  const changes: Changes<Node> = {};
  const prototype = Object.getPrototypeOf(object);
  if (prototype !== baseline.prototype) changes.prototype = graph.link(node, prototype, part("its prototype"));

  // Deleting a property and defining it again is the only way to move it.
  const isMovable = (key: Key) => typeof object !== "function" || !FUNCTION_KEYS.includes(key);
  const reorder = own.size > 0 && !keepsOrder([...own.keys()].filter(isMovable), [...actual.keys()].filter(isMovable));
  const without = new Set(own.keys().filter((key) => !actual.has(key) || (reorder && isMovable(key))));
  if (without.size > 0) changes.without = [...without].map((key) => graph.link(node, key, part("a key")));

  for (const [key, descriptor] of actual) {
    const expected = without.has(key) ? undefined : own.get(key);
    if (expected && FIELDS.every((field) => Object.is(expected[field], descriptor[field]))) continue;
    if (typeof key === "string") graph.checkKey(node, key);
    const saved: Property<Node> = { key: typeof key === "string" ? key : graph.link(node, key, part("a key")) };
    if ("value" in descriptor) saved.value = graph.link(node, descriptor.value, property(key));
    if (descriptor.get) saved.get = graph.link(node, descriptor.get, property(key));
    if (descriptor.set) saved.set = graph.link(node, descriptor.set, property(key));
    const not = FLAGS.filter((flag) => descriptor[flag] === false);
    (changes.properties ??= []).push(not.length > 0 ? { ...saved, not } : saved);
  }
  if (!Object.isExtensible(object)) changes.inextensible = true;
  return changes;
}

/** Whether adding the other keys after those that exist already gives the actual order. */
function keepsOrder(existing: readonly Key[], actual: readonly Key[]): boolean {
  const wanted = new Set(actual);
  const trial = Object.fromEntries([...existing.filter((key) => wanted.has(key)), ...actual].map((key) => [key, 0]));
  const ordered = Reflect.ownKeys(Object.fromEntries(actual.map((key) => [key, 0])));
  return Reflect.ownKeys(trial).every((key, index) => key === ordered[index]);
}
