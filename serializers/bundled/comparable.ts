/** Takes out of two documents' saved code what differs without meaning anything, so that `diff` shows only the rest. */
import { Buffer } from "node:buffer";
import { createHash } from "node:crypto";
import { inflateSync } from "node:zlib";
import { getOrCreate } from "../collections.ts";
import { isObject } from "./reflect.ts";
import { canonicalText, parseSource } from "./syntax/canonical.ts";

type Stored = Record<string, unknown>;

/**
 * Gives a function that changes one document's code in place: each setting's `$code`, and the section's `shared`.
 * Call it for both. A source becomes the first one that it saw of the same meaning. It runs none of the code.
 */
export function codeComparer(): (values: readonly unknown[], shared: unknown) => void {
  const spellings = new Map<string, unknown>();
  return (values, section) => {
    const shared = mappingIn(section);
    // Inserting an edge changes an id.
    for (const value of values) delete mappingIn(value).id;
    for (const entry of [...values, ...Object.values(mappingIn(shared.entries))].map(mappingIn)) {
      const meaning = meaningOf(entry);
      if (meaning !== undefined) entry.source = getOrCreate(spellings, meaning, () => entry.source);
      // This is a digest of the text that one runtime compiled.
      for (const step of Array.isArray(entry.steps) ? entry.steps : []) delete mappingIn(step).same;
    }
    delete shared.formatted;
    // This tells how the saving program had installed a package.
    for (const options of Object.values(mappingIn(shared.imports))) delete mappingIn(options).local;
    // Packages and their licences run to pages, and each runtime compresses in its own way.
    if (typeof shared.packages === "string") shared.packages = inflated(shared.packages);
    for (const key of ["bundles", "packages", "licences"]) if (key in shared) shared[key] = withDigests(shared[key]);
  };
}

function mappingIn(value: unknown): Stored {
  return isObject(value) ? value as Stored : {};
}

function meaningOf({ source, kind }: Stored): string | undefined {
  try {
    return typeof source === "string" ? canonicalText(parseSource(source, String(kind))) : undefined;
  } catch {
    // What has been edited by hand may not parse.
    return undefined;
  }
}

/** A file may come from anyone, so what would fill the memory is compared as it stands. */
function inflated(base64: string): string {
  try {
    return inflateSync(Buffer.from(base64, "base64"), { maxOutputLength: 2 ** 28 }).toString();
  } catch {
    return base64;
  }
}

function withDigests(value: unknown): unknown {
  if (typeof value === "string") {
    return `${value.length} characters of packages, SHA-256 ${createHash("sha256").update(value).digest("hex")}`;
  }
  if (Array.isArray(value)) return value.map(withDigests);
  return isObject(value)
    ? Object.fromEntries(Object.entries(value).map(([key, part]) => [key, withDigests(part)]))
    : value;
}
