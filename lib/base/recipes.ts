/** Remembers the call that made each of Graphkeep's own objects, so that saved code can hold one. */

/** How to make a value again: `rebuild(...args)`. */
export interface Recipe {
  /** An export of Graphkeep, or any other function that can be saved. */
  // deno-lint-ignore no-explicit-any
  readonly rebuild: (...args: any[]) => unknown;
  /** Its arguments. */
  readonly args: readonly unknown[];
}

const recorded = new WeakMap<object, Recipe & { readonly properties: object }>();

export function madeBy<T extends object>(value: T, rebuild: Recipe["rebuild"], ...args: unknown[]): T {
  recorded.set(value, { rebuild, args, properties: { ...value } });
  return value;
}

/** The call that made the value, unless its properties have been changed since. */
export function recordedRecipe(value: object): Recipe | undefined {
  const recipe = recorded.get(value);
  if (!recipe) return undefined;
  const entries = Object.entries(recipe.properties);
  const isUnchanged = Object.keys(value).length === entries.length &&
    entries.every(([key, was]) => Object.is(Object.getOwnPropertyDescriptor(value, key)?.value, was));
  return isUnchanged ? recipe : undefined;
}
