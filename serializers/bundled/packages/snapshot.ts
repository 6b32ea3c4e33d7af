/** Describes everything that a package's modules hold, through properties, collections and closures alike. */
import { createRequire } from "node:module";
import { fileURLToPath } from "node:url";
import { types } from "node:util";
import { type Internals, locationOf, peek, scopesOf } from "../../inspector/internals.ts";
import type { Inspector } from "../../inspector/session.ts";
import type { PackageImport } from "../origins.ts";
import { hasIdentity, isFunction, isNativeCode, isObject, ownValue, textOf } from "../reflect.ts";
import { kindOf, type LiveSlot, publicSlots, summaryOf } from "../slots.ts";

/** A value with an identity, by its place in the snapshot, or a primitive as {@linkcode kindOf} writes it. */
export type Held = number | string;

export interface SnapshotItem {
  readonly kind: string;
  readonly summary: string;
  /** By {@linkcode labelOf} each slot. The runtime's own objects have none. */
  slots: Map<string, Held> | undefined;
  /** The entries of a weak collection, by the place of each key. */
  weak?: Map<number, Held>;
}

/** The first items are the modules themselves, and then the globals that loading them has added. */
export type Snapshot = readonly SnapshotItem[];

const HIDDEN_SLOTS = ["[[TargetFunction]]", "[[BoundThis]]", "[[BoundArgs]]", "[[Target]]", "[[Handler]]"];
const WORD = /(?<![^.]\.)[\p{ID_Start}$_][\p{ID_Continue}$]*/gu;
/** The package's data ends here: these lead to the whole process. */
const PROCESS_WIDE = /^(process|Module|Window|DedicatedWorkerGlobalScope|Console|WriteStream|ReadStream|Socket)$/;

export function labelOf(slot: LiveSlot): string {
  return typeof slot === "string" ? `.${slot}` : JSON.stringify(slot);
}

/** The exports of a CommonJS file that has been loaded. */
export function loadedCommonJs(url: string): { exports: unknown } | undefined {
  const module = createRequire(url).cache[fileURLToPath(url)];
  return module && !types.isModuleNamespaceObject(module.exports) ? module : undefined;
}

/** What paths into a module start from: its namespace, or for CommonJS an object whose `default` is its exports. */
export async function rootOf({ url, how }: PackageImport): Promise<object> {
  if (how === "require") return { default: createRequire(url)(fileURLToPath(url)) };
  const commonJs = loadedCommonJs(url);
  const namespace = commonJs
    ? undefined
    : await import(url, url.endsWith(".json") ? { with: { type: "json" } } : undefined);
  return loadedCommonJs(url) ? { default: loadedCommonJs(url)!.exports } : namespace;
}

/** An object that holds each of these globals under its dotted name. */
export function globalsRoot(names: readonly string[]): object {
  const valueAt = (name: string) =>
    name.split(".").reduce<unknown>((holder, key) => ownValue(Object(holder), key), globalThis);
  return Object.fromEntries(names.map((name) => [name, valueAt(name)]));
}

/** Whether the value may hold something that only the inspector can read. */
export function mayHide(value: object): boolean {
  if (typeof value === "function" || types.isProxy(value) || types.isWeakMap(value) || types.isWeakSet(value)) {
    return true;
  }
  for (let type = Object.getPrototypeOf(value); type && !types.isProxy(type); type = Object.getPrototypeOf(type)) {
    const owner = ownValue(type, "constructor");
    if (isFunction(owner) && /^class\b[^]*#/.test(textOf(owner))) return true;
  }
  return false;
}

/** The slots that only the inspector can read. Of a function's variables, these are the ones that its text names. */
export function hiddenSlots(value: object, internals: Internals): [LiveSlot, unknown][] {
  const slots = internals.privateFields.map(([name, held]): [LiveSlot, unknown] => [{ private: name }, held]);
  for (const internal of HIDDEN_SLOTS) {
    if (internals.slots.has(internal)) slots.push([{ internal }, internals.slots.get(internal)]);
  }
  if (!locationOf(internals)) return slots;
  const scopes = scopesOf(internals).filter(({ description }) => description !== "Global");
  for (const variable of new Set(textOf(value).match(WORD))) {
    const scope = scopes.find(({ object }) => Object.hasOwn(object, variable));
    if (scope) slots.push([{ variable }, peek(scope, variable)]);
  }
  return slots;
}

export function weakEntriesOf(internals: Internals): [WeakKey, unknown][] {
  const entries = internals.slots.get("[[Entries]]") as ArrayLike<{ key?: WeakKey; value: unknown }> | undefined;
  return Array.from(entries ?? [], ({ key, value }) => [key ?? value as WeakKey, value]);
}

/** Takes the snapshot of modules that nothing has used yet. */
export async function takeSnapshot(roots: readonly object[], inspector: Inspector): Promise<Snapshot> {
  const scripts = await inspector.scripts();
  const items: SnapshotItem[] = [];
  const places = new Map<unknown, number>();
  const weak = new Map<SnapshotItem, [WeakKey, unknown][]>();
  let wave: object[] = [];
  const hold = (value: unknown): Held => {
    if (!hasIdentity(value)) return kindOf(value);
    if (!places.has(value)) {
      const kind = kindOf(value);
      places.set(value, items.push({ kind, summary: summaryOf(value), slots: undefined }) - 1);
      if (isObject(value) && value !== globalThis && !PROCESS_WIDE.test(kind)) wave.push(value);
    }
    return places.get(value)!;
  };
  const isRuntimeCode = (value: object, internals: Internals) =>
    isFunction(value) && !internals.slots.has("[[TargetFunction]]") &&
    (isNativeCode(value) || /^(ext|node):/.test(scripts.get(locationOf(internals)?.scriptId ?? "")?.url ?? ""));

  roots.forEach(hold);
  while (wave.length > 0) {
    const values = wave;
    wave = [];
    const hiding = values.filter(mayHide);
    const found = new Map((await inspector.inspect(hiding)).map((internals, index) => [hiding[index], internals]));
    for (const value of values) {
      const [item, internals] = [items[places.get(value)!]!, found.get(value)];
      if (internals && isRuntimeCode(value, internals)) continue;
      const slots = [...publicSlots(value), ...internals ? hiddenSlots(value, internals) : []];
      // Of two symbols with one description, a path finds the first.
      item.slots = new Map(slots.map(([slot, held]) => [labelOf(slot), hold(held)] as const).reverse());
      if (!types.isWeakMap(value) && !types.isWeakSet(value)) continue;
      weak.set(item, weakEntriesOf(internals!));
      for (const [, held] of weak.get(item)!) hold(held);
    }
  }
  for (const [item, entries] of weak) {
    item.weak = new Map(entries.flatMap(([key, held]) => places.has(key) ? [[places.get(key)!, hold(held)]] : []));
  }
  return items;
}
