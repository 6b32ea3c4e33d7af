/** What loading remembers about the values it made, so that they can be saved again. */
import type { AnyFunction } from "../../lib/codec/serializer.ts";

/** A variable that loaded functions share. */
export interface Variable {
  value: unknown;
  readonly constant?: boolean;
  /** Set when the variable is an export of a registered module. */
  readonly export?: { readonly module: string; readonly name: string };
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

/** Says how to rebuild an object that a package made, or gives `undefined` for one that it does not know. */
export type Reducer = (value: object) => Reduction | undefined;

/** Where a value travels by name from. */
export type Name =
  | { readonly kind: "global"; readonly path: string[] }
  | { readonly kind: "builtin" | "registered"; readonly module: string; readonly path: string[] }
  | { readonly kind: "package"; readonly url: string; readonly path: string[] }
  | { readonly kind: "bundled"; readonly bundle: string; readonly module: string; readonly path: string[] };

export const origins = {
  /** Each of these has a scope of its own. `inside` is the class whose private names it uses. */
  functions: new WeakMap<object, { this: unknown; home: object; inside: object | undefined }>(),
  /** The objects through which functions reach shared variables. */
  scopes: new WeakMap<object, ReadonlyMap<string, Variable>>(),
  /** The stand-ins for modules. */
  namespaces: new WeakMap<object, ReadonlyMap<string, Variable>>(),
  names: new WeakMap<WeakKey, Name>(),
  reductions: new WeakMap<object, Reduction>(),
};
