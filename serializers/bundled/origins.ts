/** What loading remembers about the values it made, so that they can be saved again. */
import type { AnyFunction } from "../../lib/codec/serializer.ts";

/** A variable that loaded functions share. */
export interface Variable {
  value: unknown;
  readonly constant?: boolean;
  /** Set when the variable is an export of a registered module. */
  readonly export?: { readonly module: string; readonly name: string };
  /** Set when the variable is an imported package's: a function of the package that can see it. */
  readonly seenBy?: object;
}

/** How to make an object again: `rebuild(...args)`. */
export interface Reduction {
  /** Makes the object at load. It is saved like any other function, with what it captures. */
  readonly rebuild: AnyFunction;
  /** Its arguments. They are saved like any captured value. */
  readonly args?: readonly unknown[];
  /** Objects in `args` that `rebuild` only stores. They may lead back to the object, and are then filled in later. */
  readonly late?: readonly object[];
}

/** Says how to rebuild an object, or gives `undefined` for one that it does not know. */
export type Reducer = (value: object) => Reduction | undefined;

/** What a loaded function takes from around it without a variable. */
export interface FunctionContext {
  readonly this: unknown;
  /** The object whose prototype `super` reads. */
  home: object;
  /** The class whose private names it uses. */
  readonly inside: object | undefined;
  /** The globals that came with it. One is not defined where the loading process had its own. */
  readonly globals: Map<string, { readonly value: unknown; readonly isDefined: boolean }>;
}

/** A module of a package, as a program imports it. */
export interface PackageImport {
  /** `name@version`, or `name@version/subpath`. */
  readonly id: string;
  /** The file that it leads to. */
  readonly url: string;
  readonly how: "import" | "require";
}

export const origins = {
  /** Each of these has a scope of its own. */
  functions: new WeakMap<object, FunctionContext>(),
  /** The objects through which functions reach shared variables. */
  scopes: new WeakMap<object, ReadonlyMap<string, Variable>>(),
  /** The stand-ins for ES modules. */
  namespaces: new WeakMap<object, ReadonlyMap<string, Variable>>(),
  /** The stand-ins for `require`, with the text of the files that each can run. */
  requires: new WeakMap<object, Readonly<Record<string, string>>>(),
  /** The factory behind each getter from `lazy`. */
  factories: new WeakMap<object, AnyFunction>(),
  reductions: new WeakMap<object, Reduction>(),
  /** The summary that the original had, of each value that was put into an imported package. */
  summaries: new WeakMap<object, string>(),
  /** Functions from a file whose sources were laid out afresh. */
  formatted: new WeakSet<object>(),
  randomBytes: new WeakSet<object>(),
  /** The `node:` modules that loaded code uses. */
  builtins: new Set<string>(),
  /** The modules that loading imported, by id. */
  imports: new Map<string, PackageImport>(),
  /** Digests of the constants of copied packages that look like secrets. */
  constants: new Set<string>(),
  /** The licence notices of copied packages, by `name@version`. */
  licences: new Map<string, string>(),
};
