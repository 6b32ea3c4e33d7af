/**
 * A global that the project added is defined when its code is loaded. If the process has one of that name already,
 * the code will use that one, which is right only if it is the same thing.
 */
import { getOrCreate } from "../collections.ts";
import { globalAt } from "./named.ts";
import { isFunction, isNativeCode, isObject, ownValue, textOf } from "./reflect.ts";
import { SYMBOL_PREFIX } from "./format.ts";
import { kindOf, pathText, PROTOTYPE, publicSlots, shortened } from "./slots.ts";

/** What each global has held when this process saved or defined it. The code may have changed it since. */
const earlierStates = new Map<string, Set<string>>();

function placeOf(name: string): [holder: object, key: string | symbol] {
  if (name.startsWith(SYMBOL_PREFIX)) return [globalThis, Symbol.for(name.slice(SYMBOL_PREFIX.length))];
  const path = name.split(".");
  return [globalAt(path.slice(0, -1)) as object, path.at(-1)!];
}

/** Defines a global, or with a dotted name a member of one. False if another value is there. */
export function defineIfMissing(name: string, value: unknown): boolean {
  const [holder, key] = placeOf(name);
  if (Object.hasOwn(holder, key)) return Object.is(ownValue(holder, key), value);
  Object.defineProperty(holder, key, { value, writable: true, configurable: true, enumerable: holder === globalThis });
  return true;
}

export function rememberGlobal(name: string): void {
  getOrCreate(earlierStates, name, () => new Set()).add(stateOf(ownValue(...placeOf(name))));
}

/** Throws unless this process's global is like the saved one, once was, or is the built-in that it stood in for. */
export function assertSameGlobal(name: string, saved: unknown): void {
  const [own, state] = [ownValue(...placeOf(name)), stateOf(saved)];
  if (earlierStates.get(name)?.has(state) || state === stateOf(own) || (isFunction(own) && isNativeCode(own))) return;
  throw new Error(
    `The saved code brings the global ${name}, which this process has set to something else. Load it in a process of ` +
      "its own, or export the value from a module in `modules` when saving and loading, to use this one's",
  );
}

/** A digest of all the data that a value leads to. A function counts by its text, whatever its layout. */
function stateOf(root: unknown): string {
  const objects = new Set(isObject(root) ? [root] : []);
  const describe = (value: unknown) => isFunction(value) ? textOf(value).replace(/[\s;]/g, "") : kindOf(value);
  let text = describe(root);
  for (const object of objects) {
    for (const [slot, value] of typeof object === "function" ? [] : publicSlots(object)) {
      if (slot === PROTOTYPE) continue;
      text += `,${pathText([slot])}:${describe(value)}`;
      if (isObject(value)) objects.add(value);
    }
    text += ";";
  }
  return shortened(text);
}
