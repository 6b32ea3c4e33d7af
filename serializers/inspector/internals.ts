/** What the inspector reports about scripts and values. */

/** A script or module that V8 has compiled. Code from `eval` has no URL. */
export interface ScriptInfo {
  readonly id: string;
  readonly url: string;
  readonly isModule: boolean;
}

/** A copy of the variables of one scope. Reading one that is not yet initialised throws. */
export interface Scope {
  readonly description: string;
  readonly object: Readonly<Record<string, unknown>>;
}

/** Where a function's parameters start, from 0. */
export interface Location {
  readonly scriptId: string;
  readonly lineNumber: number;
  readonly columnNumber?: number;
}

/** The hidden parts of one value. */
export interface Internals {
  /** Internal slots by name, such as `[[Scopes]]` or `[[BoundThis]]`. */
  readonly slots: Map<string, unknown>;
  /** Private fields in the order of their creation, so a base class's come first. */
  readonly privateFields: [name: string, value: unknown][];
  /** Own string keys that are not indices. */
  readonly keys: readonly string[];
  hasPrivateMethods: boolean;
}

/** Where the function is defined. Native and bound functions have no location. */
export function locationOf(internals: Internals): Location | undefined {
  return internals.slots.get("[[FunctionLocation]]") as Location | undefined;
}

/** A function's scopes, innermost first. */
export function scopesOf(internals: Internals): readonly Scope[] {
  return internals.slots.get("[[Scopes]]") as Scope[] | undefined ?? [];
}

/** The innermost scope of a function that holds this variable. Globals have none. */
export function scopeOf(internals: Internals, name: string): Scope | undefined {
  return scopesOf(internals).find(({ description, object }) => description !== "Global" && Object.hasOwn(object, name));
}

/** A variable's value, or `undefined` if it has none yet. */
export function peek(scope: Scope | undefined, name: string): unknown {
  try {
    return scope?.object[name];
  } catch {
    return undefined;
  }
}
