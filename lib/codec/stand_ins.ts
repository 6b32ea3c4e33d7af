/** What a graph that is read without its code holds in place of that code. Such a graph is called a sketch. */
import { isMapping, type Mapping } from "../base/mapping.ts";
import { defineNodeType, type NodeTypeInfo } from "../graph/node.ts";
import type { StoredCode } from "./document.ts";
import { splitReference } from "./references.ts";

/**
 * What the file held for each stand-in, which saving writes back unchanged. For a graph,
 * it is the reference to its state.
 */
export const storedForms: WeakMap<object, unknown> = new WeakMap();

/** Nodes that were read in a short form, which saving keeps: as `type: ref`, or without the type's `writesDefaultOf`. */
export const readInShortForm: WeakSet<object> = new WeakSet();

export function standInFor<T extends object>(stored: unknown, standIn: T): T {
  storedForms.set(standIn, stored);
  return standIn;
}

const UNKNOWN: NodeTypeInfo = defineNodeType({ type: "unknown" });

/** Whether a node's type was not registered, so that nothing is known of its own settings. */
export function isUnknownType(type: NodeTypeInfo): boolean {
  return type.parent === UNKNOWN;
}

export function unknownType(type: string): NodeTypeInfo {
  return { ...UNKNOWN, type, parent: UNKNOWN };
}

/** Passes for a function with the real one's name, and for a Standard Schema. It throws if it is called. */
export function codeStandIn(stored: StoredCode): () => never {
  const standIn = (): never => {
    throw new Error("The function is not loaded yet");
  };
  Object.defineProperties(standIn, { name: { value: nameOf(stored) }, "~standard": { value: { validate: standIn } } });
  return standInFor(stored, standIn);
}

/** A function's export, or the name that its saved code gives. */
function nameOf(stored: StoredCode): string {
  if (typeof stored === "string") return splitReference(stored)?.[1] ?? "";
  const { name, source } = isMapping(stored.$code) ? stored.$code : {} as Mapping;
  return typeof name === "string"
    ? name
    : /^(?:async )?function (\w+)/.exec(typeof source === "string" ? source : "")?.[1] ?? "";
}
