/**
 * What Graphkeep knows of zod, which most graphs hold. The general mechanism could do without it, but it keeps a
 * schema readable and its save quick: a schema or check is its constructor and its definition.
 */
import { types } from "node:util";
import type { Match } from "../packages/compare.ts";
import { packageAt } from "../packages/resolve.ts";
import type { Reduction } from "../origins.ts";
import { descriptorsOf, isFunction, isObject, membersOf, ownValue, textOf } from "../reflect.ts";
import { pathText } from "../slots.ts";
import type { SaveSession } from "./pass.ts";
import type { Program } from "./program.ts";

interface ZodInternals {
  readonly constr: ZodConstructor;
  readonly def: { readonly check?: string; readonly fn?: unknown };
  readonly bag?: { Class?: unknown };
  readonly parent?: Zod;
}
type Zod = { readonly _zod: ZodInternals };
type ZodConstructor = new (def: object) => Zod;
type Registry = { get(schema: Zod): { id?: string } | undefined; add(schema: Zod, meta: object): void };
type Parts = { Type: ZodConstructor; def: object; internals?: ZodInternals };
type Extras = { internals?: object; Class?: unknown; registry?: Registry; meta?: object };

export type ZodReduction = Reduction & { readonly added?: ReadonlyMap<string | symbol, PropertyDescriptor> };

/** Every copy of zod in a process keeps descriptions in the one registry under this global. */
const REGISTRY = "__zod_globalRegistry";

/** Saved by value into each document that has a schema, so it must use nothing from this module. */
function rebuildZod(Type: ZodConstructor, def: object, extras: Extras = {}): Zod {
  const schema = new Type(Object.defineProperties({}, Object.getOwnPropertyDescriptors(def)));
  if (extras.internals) Object.assign(schema._zod, extras.internals);
  if (extras.Class) schema._zod.bag!.Class = extras.Class;
  if (extras.registry) extras.registry.add(schema, extras.meta!);
  return schema;
}

/** Saved in the same way. */
function shareRegistry(Type: new () => Registry, [key]: [string]): Registry {
  return (globalThis as unknown as Record<string, Registry>)[key] ??= new Type();
}

/** Whether the object is one that {@linkcode reduceZod} knows. */
export function isZod(value: object): boolean {
  return value === registry() || partsOf(value) !== undefined;
}

/** The constructor and definition of a schema or check. Zod 3 keeps everything in the definition. */
function partsOf(value: object): Parts | undefined {
  const internals = ownValue(value, "_zod") as ZodInternals | undefined;
  const def = ownValue(value, "_def");
  if (isObject(internals) && typeof internals.constr === "function" && !(value instanceof Error)) {
    return { Type: internals.constr, def: internals.def, internals };
  }
  if (!isObject(def) || !String(ownValue(def, "typeName")).startsWith("Zod")) return undefined;
  return { Type: Object.getPrototypeOf(value).constructor, def };
}

/** A copy of the definition, as it was written. */
function definitionOf({ def, internals }: Parts): { def: object; shape: object | undefined } {
  const descriptors: PropertyDescriptorMap = Object.getOwnPropertyDescriptors(def);
  delete descriptors._cachedInner;
  // The getter resolves a shape's own getters, which are the user's code. `raw` is the shape as it was written.
  const shape = internals && descriptors.shape &&
    ((descriptors.shape.get as { raw?: object })?.raw ?? Reflect.get(def, "shape"));
  if (shape) descriptors.shape = { value: shape, writable: true, enumerable: true, configurable: true };
  return { def: Object.defineProperties({}, descriptors), shape };
}

/** What the program may have given to a schema. Any other object gives nothing. */
export function contentsOf(value: object): object | undefined {
  const parts = partsOf(value);
  if (!parts) return undefined;
  const { def } = definitionOf(parts);
  // Zod gives most checks a condition of its own.
  Reflect.deleteProperty(def, "when");
  return [def, parts.internals?.bag?.Class];
}

export async function reduceZod({ program, zod }: SaveSession, value: object): Promise<ZodReduction | undefined> {
  if (value === registry()) return { rebuild: shareRegistry, args: [value.constructor, [REGISTRY]] };
  const parts = partsOf(value);
  if (!parts) return undefined;
  const { Type, internals } = parts;
  // An older zod 4 has a registry of its own, which only the general mechanism finds.
  if (internals && !isZod4((await program.urlsOf([Type]))[0])) return undefined;
  const { def, shape } = definitionOf(parts);
  const extras = internals ? { ...setAfterConstruction(internals, zod.keepsParents), ...metadataOf(value as Zod) } : {};
  const added = await addedProperties(program, value, () => rebuildZod(Type, def));
  const args = [Type, def, ...Object.keys(extras).length > 0 ? [extras] : []];
  return { rebuild: rebuildZod, args, late: shape ? [shape] : [], added };
}

/** The text of each function that a new schema has under a key, for each class. */
const usualProperties = new WeakMap<object, Map<string | symbol, string | undefined>>();

/** What the program has put on a schema. Zod itself adds only what the schema inherits, once that is first read. */
async function addedProperties(
  program: Program,
  schema: object,
  makeFresh: () => object,
): Promise<Map<string | symbol, PropertyDescriptor>> {
  const prototype = Object.getPrototypeOf(schema);
  const textIn = ({ value }: PropertyDescriptor) => isFunction(value) ? textOf(value) : undefined;
  if (!usualProperties.has(prototype)) {
    usualProperties.set(prototype, new Map([...descriptorsOf(makeFresh())].map(([key, own]) => [key, textIn(own)])));
  }
  const usual = usualProperties.get(prototype)!;
  const added = new Map<string | symbol, PropertyDescriptor>();
  for (const [key, descriptor] of descriptorsOf(schema)) {
    const isKnownKey = usual.has(key) || key in prototype;
    const isReplaced = isFunction(descriptor.value) && textIn(descriptor) !== usual.get(key) &&
      await program.authorOf(descriptor.value) === "project";
    if (!isKnownKey || isReplaced) added.set(key, descriptor);
  }
  return added;
}

function setAfterConstruction(internals: ZodInternals, keepsParents: boolean): Extras {
  const { def, parent } = internals;
  const Class = def.check === "custom" ? internals.bag?.Class : undefined;
  const keys = ["toJSONSchema"];
  if (def.check === "describe" || def.check === "meta") keys.push("check", "onattach");
  if (def.check === "custom" && (!def.fn || Class)) keys.push("check");
  // JSON Schema output refers to an ancestor that has an id. No other matters, as metadata is saved resolved.
  let named = parent;
  while (named && registry()?.get(named)?.id === undefined) named = named._zod.parent;
  if (named || keepsParents) keys.push("parent");
  const found = keys.map((key) => [key, ownValue(internals, key)]).filter(([, value]) => value !== undefined);
  return { ...found.length > 0 ? { internals: Object.fromEntries(found) } : {}, ...Class ? { Class } : {} };
}

function registry(): Registry | undefined {
  return Reflect.get(globalThis, REGISTRY);
}

function metadataOf(schema: Zod): Extras {
  const meta = registry()?.get(schema);
  return meta ? { registry: registry()!, meta: { ...meta } } : {};
}

/**
 * Whether a script is part of zod 4.2 or later, which keeps descriptions in the shared registry, and fills its
 * prototypes and its configuration as schemas are made.
 */
export function isZod4(url: string | undefined): boolean {
  const found = url === undefined ? undefined : packageAt(url);
  return found?.name === "zod" && !/^(3\.|4\.[01]\.)/.test(found.version) && !url!.startsWith(`${found.folder}v3/`);
}

/** The schemas that code finds by listing the shared registry. */
export function schemasWithIds(): unknown[] {
  return [...(ownValue(registry() ?? {}, "_idmap") as Map<string, unknown> | undefined)?.values() ?? []];
}

/** Whether the object is a registry that the program made. What it says of a schema, it says of those made from it. */
export function isOwnRegistry(value: object): boolean {
  return value !== registry() && Object.hasOwn(value, "_idmap") && types.isWeakMap(ownValue(value, "_map"));
}

/** The configuration object of a module of zod 4. */
export function configOf(module: object): object | undefined {
  return (ownValue(module, "globalConfig") ?? ownValue(Object(ownValue(module, "core")), "globalConfig")) as object;
}

/** What zod puts in its configuration as `localeError`, unless something is there. */
export async function defaultLocale(program: Program, matches: Iterable<Match>): Promise<object | undefined> {
  for (const { value, via } of matches) {
    if (!isFunction(value) || !via || pathText([via.slot]) !== "en" || !isZod4((await program.urlsOf([value]))[0])) {
      continue;
    }
    return (value as () => { localeError: object })().localeError;
  }
  return undefined;
}

/** Whether zod puts this value in its configuration by itself. */
export async function isDefaultConfig(program: Program, key: unknown, value: unknown): Promise<boolean> {
  if (key === "memoizer") return true;
  return key === "localeError" && isFunction(value) &&
    /\/locales\/en\.c?js$/.test((await program.scriptOf(value))?.url ?? "");
}

/** Whether a module is zod 4, with its own configuration and nothing added to its classes. */
export async function isUntouchedZod(program: Program, module: object): Promise<boolean> {
  const config = configOf(module);
  if (!config) return false;
  for (const [key, value] of membersOf(config)) if (!await isDefaultConfig(program, key, value)) return false;
  const prototypes = membersOf(module).map(([, type]) => isFunction(type) ? ownValue(type, "prototype") : undefined);
  const members = prototypes.filter(isObject).flatMap((prototype) => [...descriptorsOf(prototype).values()])
    .map(({ value, get }) => get ?? value);
  if (!members.every(isFunction)) return false;
  // Zod makes most of them from a few sources.
  const samples = [...new Map(members.map((fn) => [textOf(fn), fn])).values()];
  return (await program.inspect(samples)).every((internals) => isZod4(program.scripts.of(internals)?.url));
}
