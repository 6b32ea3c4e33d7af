/** A store's relative path starts at the file that holds it, so it must be written anew for another folder. */
import { isAbsolute, relative, resolve, sep } from "node:path";
import { fileURLToPath } from "node:url";
import { isMapping, type Mapping } from "../base/mapping.ts";

/** Every store with a relative path in a read document, nested nodes and graphs included. */
export function relativeStores(document: Mapping): Mapping[] {
  const stores = new Set<Mapping>();
  // A set visits what is added to it meanwhile, and visits once what YAML aliases share.
  const parts = new Set<Mapping>([document]);
  for (const part of parts) {
    for (const store of part.type === "std.rag" && Array.isArray(part.stores) ? part.stores : []) {
      if (typeof store?.path === "string" && !isAbsolute(store.path)) stores.add(store);
    }
    for (const value of Object.values(part)) if (isMapping(value) || Array.isArray(value)) parts.add(value as Mapping);
  }
  return [...stores];
}

/** Keeps each store where it is, for a document that moves from one file to another. */
export function moveStores(document: Mapping, from: URL, to: URL): void {
  const [source, target] = [from, to].map((file) => fileURLToPath(new URL(".", file))) as [string, string];
  if (source === target) return;
  for (const store of relativeStores(document)) {
    store.path = relative(target, resolve(source, store.path as string)).replaceAll(sep, "/") || ".";
  }
}
