/**
 * What bundled source stores. A saved batch is a flat table of entries that refer to each other by id.
 * The entry of a setting's own value sits at that setting; the rest sit in {@linkcode Shared}.
 */

export const FORMAT_VERSION = 1;

/** The one name that saved source may use to reach the loader. */
export const LOADER = "$graphkeep";

/** Starts the name of a global whose key is `Symbol.for` the rest. */
export const SYMBOL_PREFIX = "@@";

/** How an entry refers to another. While saving, the same shapes hold live nodes instead. */
export type Ref = { readonly $ref: string };

/** A primitive that JSON lacks, as JavaScript writes it: `undefined`, `NaN`, `-0`, `Infinity` or `1n`. */
export type Marker = { readonly $js: string };

/** Plain data is written in place. A plain object with a key that looks like a marker gets an entry. */
export type Value<R = Ref> =
  | null
  | boolean
  | number
  | string
  | Marker
  | R
  | Value<R>[]
  | { [key: string]: Value<R> };

export const MARKER_KEYS: ReadonlySet<string> = new Set(["$ref", "$js"]);

/** An own property. Flags are true unless listed in `not`. */
export interface Property<R = Ref> {
  key: Value<R>;
  value?: Value<R>;
  get?: Value<R>;
  set?: Value<R>;
  not?: ("writable" | "enumerable" | "configurable")[];
}

/** How an object differs from what its entry creates. */
export interface Changes<R = Ref> {
  prototype?: Value<R>;
  without?: Value<R>[];
  properties?: Property<R>[];
  /** Private fields, for each class that declares some, base class first. */
  private?: { class: R; fields: Record<string, Value<R>> }[];
  inextensible?: true;
}

/** The variables that a function reads from outside, or the members of a module that are used. */
export interface Captures<R = Ref> {
  /** Each has a copy of its own. */
  captures?: Record<string, Value<R>>;
  /** Each refers to a `variable` or `export` entry, which others may share. */
  variables?: Record<string, R>;
}

export interface FunctionEntry<R = Ref> extends Captures<R> {
  kind: "function" | "method" | "class";
  source: string;
  /** Present when the source does not give the function this name. */
  name?: string;
  sloppy?: true;
  this?: Value<R>;
  /** Where `super.x` looks. */
  super?: Value<R>;
  /** The class whose private names the source uses. */
  inside?: R;
  /** Captures that are computed field names, and so must exist before the class does. */
  early?: string[];
  /** Globals and methods of built-ins that the saving program added, by path. They are defined where missing. */
  globals?: Record<string, Value<R>>;
}

/** Where a value that travels by name is found: a global, a `node:` module, a registered module or a bundle. */
export type NamedEntry =
  | { kind: "global"; path: string[] }
  | { kind: "builtin" | "registered"; module: string; path: string[] }
  | { kind: "package"; bundle: number; module: string; path: string[] };

export type Entry<R = Ref> =
  & Changes<R>
  & (
    | FunctionEntry<R>
    | NamedEntry
    | { kind: "data"; value: Value<R>; frozen?: true }
    | { kind: "object" | "error" | "arguments" }
    | { kind: "array"; length: number }
    | { kind: "Map" | "WeakMap" | "Set" | "WeakSet"; items: Value<R>[] }
    | { kind: "promise"; value: Value<R>; rejected?: true }
    | { kind: "bytes"; base64: string }
    | { kind: "symbol"; description?: string; registered?: true }
    /** A built-in type, made by `new` or by its static `method`. */
    | { kind: "native"; type: string; method?: string; args: Value<R>[] }
    | { kind: "bound"; target: Value<R>; this: Value<R>; args: Value<R>[] }
    /** An object that another entry's value comes with, such as a function's prototype. */
    | { kind: "part"; of: R; key: string }
    | { kind: "member"; of: R; key: Value<R>; part: "value" | "get" | "set"; static?: true }
    | { kind: "reduced"; rebuild: Value<R>; args: Value<R>[]; late?: Value<R>[] }
    | { kind: "namespace" } & Captures<R>
    | { kind: "variable"; value: Value<R>; constant?: true }
    /** A variable that a registered module exports, read each time it is used. */
    | { kind: "export"; module: string; name: string }
  );

/** What is stored at a setting. */
export type RootEntry = Entry & { id: string };

/** What is stored once for the document. */
export interface Shared {
  version: number;
  entries?: Record<string, Entry>;
  /** Entries too large or too many to be worth reading: one JSON `[id, entry]` a line. */
  packed?: string;
  /** The ids of `reduced` entries, in the order in which they can be rebuilt. */
  rebuild?: string[];
  /** Bundled packages, each a CommonJS module with one export for each {@linkcode bundleKey}. */
  bundles?: string[];
}

export function bundleKey({ module, path }: { module: string; path: readonly string[] }): string {
  return [module, ...path].join(" ");
}

export function isObject(value: unknown): value is object {
  return typeof value === "function" || (typeof value === "object" && value !== null);
}
