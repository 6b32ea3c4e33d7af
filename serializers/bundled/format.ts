/**
 * What bundled source stores. A saved batch is a flat table of entries that refer to each other by id.
 * The entry of a setting's own value sits at that setting; the rest sit in {@linkcode Shared}.
 */

/** Version 1 has fewer kinds of entry, and holds packages as `bundles`. */
export const FORMAT_VERSION = 2;

/** The one name that saved source may use to reach the loader. */
export const LOADER = "$graphkeep";

/** The `module` of an `import` entry whose path starts at a global that an imported package defines. */
export const GLOBALS_MODULE = "globalThis";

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
  /** Each refers to a `variable`, `export` or `imported variable` entry, which others may share. */
  variables?: Record<string, R>;
}

export interface FunctionEntry<R = Ref> extends Captures<R> {
  kind: "function" | "method" | "class";
  source: string;
  /** The package that the source comes from, as `name@version`. */
  package?: string;
  /** Present when the source does not give the function this name. */
  name?: string;
  sloppy?: true;
  this?: Value<R>;
  /** Where `super.x` looks. */
  super?: Value<R>;
  /** Takes the place of `super` when the object that the function was written in is saved too. */
  home?: R;
  /** The class whose private names the source uses. */
  inside?: R;
  /** Captures that are computed field names, and so must exist before the class does. */
  early?: string[];
  /** Globals and members of built-ins that the saving program added, by path. They are defined where missing. */
  globals?: Record<string, Value<R>>;
  /** Those of them that hold what a package knows of the saved classes, so that no other value will do. */
  ownGlobals?: string[];
}

/** A property's key. A symbol is known by its description. */
export type SlotKey = string | { readonly symbol: string };

/** One place in an object or function that holds a value. A path of slots leads from a module to a value in it. */
export type Slot<R = Ref> =
  | SlotKey
  | { readonly getter: SlotKey }
  | { readonly setter: SlotKey }
  /** Under a key of a `Map`, `Set`, `WeakMap` or `WeakSet`. */
  | { readonly entry: string | R }
  /** A position among a collection's keys and values, where the keys are not strings. */
  | { readonly item: number }
  /** Such as `[[Prototype]]` or `[[BoundThis]]`. */
  | { readonly internal: string }
  | { readonly private: string }
  | { readonly variable: string };

/** Where a value that travels by name is found. An `import` names a key of {@linkcode Shared.imports}. */
export type NamedEntry<R = Ref> =
  | { kind: "global"; path: Slot<R>[] }
  | { kind: "builtin" | "registered" | "import" | "graphkeep"; module: string; path: Slot<R>[] };

/** One thing that the saving program did to an imported package. */
export interface SetupStep<R = Ref> {
  /** One of the package's objects, or an `imported variable` entry. */
  of: R;
  /** What the place holds in the package as installed, summarised. Missing if it does not exist there. */
  was?: string;
  /** What else the package may have put there by itself. */
  or?: string;
  /** What it holds in a process with the same set-up, where `now` is an object or function. */
  same?: string;
  /** The place is left alone if it holds anything else. Otherwise that is an error. */
  optional?: true;
  /** The place, unless `of` is a variable: a property, a collection's key, or a private field and its class. */
  at?: { key: Value<R> } | { entry: Value<R> } | { private: string; class: R };
  /** What it holds now. Missing if it was removed. */
  now?: Omit<Property<R>, "key">;
  /** The place is a counter, which is raised to `now` and never lowered. */
  counter?: true;
}

export type Entry<R = Ref> =
  & Changes<R>
  & (
    | FunctionEntry<R>
    | NamedEntry<R>
    | { kind: "data"; value: Value<R>; frozen?: true }
    | { kind: "object" | "error" | "arguments" }
    | { kind: "array"; length: number }
    | { kind: "Map" | "WeakMap" | "Set" | "WeakSet"; items: Value<R>[] }
    | { kind: "promise"; value: Value<R>; rejected?: true }
    | { kind: "bytes"; base64: string }
    /** Each load draws its own. */
    | { kind: "random bytes"; length: number }
    | { kind: "symbol"; description?: string; registered?: true }
    /** A built-in type of the globals or of `module`, made by `new` or by its static `method`. */
    | { kind: "native"; module?: string; type?: string; method?: string; args: Value<R>[] }
    | { kind: "bound"; target: Value<R>; this: Value<R>; args: Value<R>[] }
    /** An object that another entry's value comes with, such as a function's prototype. */
    | { kind: "part"; of: R; key: string }
    | { kind: "member"; of: R; key: Value<R>; part: "value" | "get" | "set"; static?: true }
    | { kind: "reduced"; rebuild: Value<R>; args: Value<R>[]; late?: Value<R>[] }
    | { kind: "lazy"; factory: R }
    | { kind: "namespace" } & Captures<R>
    /**
     * A `require` that knows the built-in modules, these `modules`, and the text of `files` that run when they are
     * first required. If it is `open`, it looks for any other package in the loading process.
     */
    | { kind: "require"; modules: Record<string, Value<R>>; files?: Record<string, string>; open?: true }
    | { kind: "variable"; value: Value<R>; constant?: true }
    /** A variable that a registered module exports, read each time it is used. */
    | { kind: "export"; module: string; name: string }
    /** A variable of an imported package, which the function `of` can see. */
    | { kind: "imported variable"; of: R; name: string }
    | { kind: "setup"; package: string; steps: SetupStep<R>[] } & Pick<FunctionEntry<R>, "globals" | "ownGlobals">
    /** Version 1: an export of one of the bundles. */
    | { kind: "package"; bundle: number; module: string; path: string[] }
  );

/** What is stored at a setting. */
export type RootEntry = Entry & { id: string };

/** How to load one module of an imported package. */
export interface ImportOptions {
  /** The saved values hold the package's internals, so no other version will do. */
  exact?: true;
  /** The program got it from `require`, which may lead to another file than `import` does. */
  require?: true;
  /** It was in `node_modules`, and may be private. A public package of that name must not be fetched in its place. */
  local?: true;
  /** Its key in `modules` when it was saved. */
  registered?: string;
}

/** What is stored once for the document. */
export interface Shared {
  version: number;
  /** The sources were laid out afresh, so they are not spelled like the functions that were saved. */
  formatted?: true;
  /** The modules of imported packages, as `name@version` or `name@version/subpath`, in the order to load them. */
  imports?: Record<string, ImportOptions>;
  entries?: Record<string, Entry>;
  /** Entries too large or too many to be worth reading: one JSON `[id, entry]` a line. */
  packed?: string;
  /** The entries of copied package code: the same lines, deflated and in base64. */
  packages?: string;
  /** The licence notices of the packages whose code is copied, by `name@version`. */
  licences?: Record<string, string>;
  /** Digests of those packages' constants that look like secrets, so that a loaded copy can be saved again. */
  constants?: string[];
  /** The ids of `reduced` entries, in the order in which they can be rebuilt. */
  rebuild?: string[];
  /** Version 1: CommonJS modules, with one export for each `package` entry. */
  bundles?: string[];
}
