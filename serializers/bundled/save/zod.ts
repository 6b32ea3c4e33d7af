/** The reducer for zod. A schema or check is its constructor and its definition, plus a few things set afterwards. */
import { isObject } from "../format.ts";
import type { Reduction } from "../origins.ts";
import { ownValue } from "./program.ts";

interface ZodInternals {
  readonly constr: ZodConstructor;
  readonly def: { readonly check?: string; readonly fn?: unknown };
  readonly bag?: { Class?: unknown };
  readonly parent?: Zod;
}
type Zod = { readonly _zod: ZodInternals };
type ZodConstructor = new (def: object) => Zod;
type Registry = { get(schema: Zod): { id?: string } | undefined; add(schema: Zod, meta: object): void };
type Extras = { internals?: object; Class?: unknown; registry?: Registry; meta?: object };

/** Saved by value into each document that has a schema, so it must use nothing from this module. */
export function rebuildZod(Type: ZodConstructor, def: object, extras: Extras = {}): Zod {
  const schema = new Type(Object.defineProperties({}, Object.getOwnPropertyDescriptors(def)));
  if (extras.internals) Object.assign(schema._zod, extras.internals);
  if (extras.Class) schema._zod.bag!.Class = extras.Class;
  if (extras.registry) extras.registry.add(schema, extras.meta!);
  return schema;
}

export function reduceZod(value: object): Reduction | undefined {
  const internals = ownValue(value, "_zod") as ZodInternals | undefined;
  if (!isObject(internals) || typeof internals.constr !== "function") return reduceZod3(value);

  const descriptors: PropertyDescriptorMap = Object.getOwnPropertyDescriptors(internals.def);
  delete descriptors._cachedInner;
  // The getter resolves a shape's own getters, which are the user's code. `raw` is the shape as it was written.
  const shape = descriptors.shape &&
    ((descriptors.shape.get as { raw?: object })?.raw ?? Reflect.get(internals.def, "shape"));
  if (shape) descriptors.shape = { value: shape, writable: true, enumerable: true, configurable: true };

  const extras = { ...setAfterConstruction(internals), ...metadataOf(value as Zod) };
  const def = Object.defineProperties({}, descriptors);
  const args = [internals.constr, def, ...Object.keys(extras).length > 0 ? [extras] : []];
  return { rebuild: rebuildZod, args, late: shape ? [shape] : [] };
}

function setAfterConstruction(internals: ZodInternals): Extras {
  const { def, parent } = internals;
  const Class = def.check === "custom" ? internals.bag?.Class : undefined;
  const keys = ["toJSONSchema"];
  if (def.check === "describe" || def.check === "meta") keys.push("check", "onattach");
  if (def.check === "custom" && (!def.fn || Class)) keys.push("check");
  // JSON Schema output refers to an ancestor that has an id. No other matters, as metadata is saved resolved.
  let named = parent;
  while (named && registry()?.get(named)?.id === undefined) named = named._zod.parent;
  if (named) keys.push("parent");
  const found = keys.map((key) => [key, ownValue(internals, key)]).filter(([, value]) => value !== undefined);
  return { ...found.length > 0 ? { internals: Object.fromEntries(found) } : {}, ...Class ? { Class } : {} };
}

function registry(): Registry | undefined {
  return Reflect.get(globalThis, "__zod_globalRegistry");
}

function metadataOf(schema: Zod): Extras {
  if (!registry() && Reflect.get(schema, "meta")?.call(schema)) throw new Error("Descriptions need zod 4.2 or later");
  const meta = registry()?.get(schema);
  return meta ? { registry: registry()!, meta: { ...meta } } : {};
}

/** Zod 3 keeps everything in the definition. */
function reduceZod3(value: object): Reduction | undefined {
  const def = ownValue(value, "_def");
  if (!isObject(def) || !String(ownValue(def, "typeName")).startsWith("Zod")) return undefined;
  return { rebuild: rebuildZod, args: [Object.getPrototypeOf(value).constructor, def] };
}
