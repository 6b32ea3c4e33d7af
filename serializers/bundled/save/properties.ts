/** Describes how an object's own properties differ from those that its entry creates. */
import type { Changes, Property } from "../format.ts";
import { descriptorsOf } from "../reflect.ts";
import { A_KEY, ITS_PROTOTYPE, property, type Step, type ValueGraph, type ValueNode } from "./graph.ts";

type Key = string | symbol;

/** What an entry creates by itself. */
export interface Baseline {
  /** `undefined` when the entry leaves the prototype open. */
  readonly prototype: object | null | undefined;
  readonly own?: ReadonlyMap<Key, PropertyDescriptor>;
  /** The properties to compare, if not all of the object's own. */
  readonly actual?: ReadonlyMap<Key, PropertyDescriptor>;
}

const STACK_FRAMES = /\n {4}at .*/g;
const FLAGS = ["writable", "enumerable", "configurable"] as const;
const FIELDS = [...FLAGS, "value", "get", "set"] as const;
/** Where a function has these does not depend on its source. */
const FUNCTION_KEYS: readonly Key[] = ["length", "name", "prototype"];

export function hidden(value: unknown, flags: PropertyDescriptor = {}): PropertyDescriptor {
  return { value, writable: true, enumerable: false, configurable: true, ...flags };
}

export function describeChanges(graph: ValueGraph, node: ValueNode, baseline: Baseline): Changes<ValueNode> {
  const object = node.value as object;
  const { own = new Map<Key, PropertyDescriptor>(), actual = descriptorsOf(object) } = baseline;
  const changes: Changes<ValueNode> = {};
  const prototype = Object.getPrototypeOf(object);
  if (prototype !== baseline.prototype) changes.prototype = graph.link(node, prototype, ITS_PROTOTYPE);

  // Deleting a property and defining it again is the only way to move it.
  const isMovable = (key: Key) => typeof object !== "function" || !FUNCTION_KEYS.includes(key);
  const reorder = own.size > 0 && !keepsOrder([...own.keys()].filter(isMovable), [...actual.keys()].filter(isMovable));
  const without = new Set([...own.keys()].filter((key) => !actual.has(key) || (reorder && isMovable(key))));
  if (without.size > 0) changes.without = [...without].map((key) => graph.link(node, key, A_KEY));

  for (const [key, found] of actual) {
    const descriptor = key === "stack" ? withoutFrames(object, found) : found;
    const expected = without.has(key) ? undefined : own.get(key);
    if (expected && FIELDS.every((field) => Object.is(expected[field], descriptor[field]))) continue;
    if (typeof key === "string") graph.checkKey(node, key);
    (changes.properties ??= []).push({
      key: typeof key === "string" ? key : graph.link(node, key, A_KEY),
      ...describeProperty(graph, node, { descriptor, step: property(key) }),
    });
  }
  if (!Object.isExtensible(object)) changes.inextensible = true;
  return changes;
}

/** The frames are paths on this machine. A getter that the program wrote is saved like any other. */
function withoutFrames(object: object, stack: PropertyDescriptor): PropertyDescriptor {
  const isV8Getter = stack.get !== undefined &&
    stack.get === Object.getOwnPropertyDescriptor(new Error(), "stack")!.get;
  const text = isV8Getter ? Reflect.get(object, "stack") : stack.value;
  if (!isV8Getter && (typeof text !== "string" || stack.enumerable)) return stack;
  return hidden(typeof text === "string" ? text.replace(STACK_FRAMES, "") : text);
}

export function describeProperty(
  graph: ValueGraph,
  node: ValueNode,
  { descriptor, step }: { descriptor: PropertyDescriptor; step: Step },
): Omit<Property<ValueNode>, "key"> {
  const saved: Omit<Property<ValueNode>, "key"> = {};
  if ("value" in descriptor) saved.value = graph.link(node, descriptor.value, step);
  if (descriptor.get) saved.get = graph.link(node, descriptor.get, step);
  if (descriptor.set) saved.set = graph.link(node, descriptor.set, step);
  const not = FLAGS.filter((flag) => descriptor[flag] === false);
  return not.length > 0 ? { ...saved, not } : saved;
}

/** Whether adding the other keys after those that exist already gives the actual order. */
function keepsOrder(existing: readonly Key[], actual: readonly Key[]): boolean {
  const wanted = new Set(actual);
  const trial = Object.fromEntries([...existing.filter((key) => wanted.has(key)), ...actual].map((key) => [key, 0]));
  const ordered = Reflect.ownKeys(Object.fromEntries(actual.map((key) => [key, 0])));
  return Reflect.ownKeys(trial).every((key, index) => key === ordered[index]);
}
