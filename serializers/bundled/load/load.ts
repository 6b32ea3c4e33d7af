/** Reads a stored batch, imports the packages that it names, and rebuilds its values. */
import { Buffer } from "node:buffer";
import type { LoadContext, StoredBatch } from "../../../lib/codec/serializer.ts";
import { type Entry, FORMAT_VERSION, type RootEntry, type Shared } from "../format.ts";
import { importGraphkeep } from "../graphkeep.ts";
import { origins } from "../origins.ts";
import type { Imported } from "./imported.ts";
import { Rebuild } from "./rebuild.ts";

export async function load(batch: StoredBatch, context: LoadContext): Promise<unknown[]> {
  const shared = (batch.shared ?? {}) as unknown as Shared;
  if (shared.version !== 1 && shared.version !== FORMAT_VERSION) {
    throw new Error(
      `The saved code has format version ${shared.version}, and this release reads up to version ${FORMAT_VERSION}. ` +
        "Upgrade Graphkeep to open it",
    );
  }
  const entries = new Map<string, Entry>(Object.entries(shared.entries ?? {}));
  for (const lines of [shared.packed, shared.packages && await inflate(shared.packages)]) {
    for (const line of lines ? lines.split("\n") : []) entries.set(...JSON.parse(line) as [string, Entry]);
  }
  const ids = (batch.values as unknown as RootEntry[]).map((root, index) => {
    if (typeof root?.id !== "string") throw new Error("The saved code has no id. Save the graph again");
    // A setting that was copied and then edited is a value of its own.
    const known = entries.get(root.id);
    const id = known && JSON.stringify(known) !== JSON.stringify(root) ? `${root.id} ${index}` : root.id;
    entries.set(id, root);
    return id;
  });
  for (const [id, licence] of Object.entries(shared.licences ?? {})) origins.licences.set(id, licence);
  for (const digest of shared.constants ?? []) origins.constants.add(digest);
  const graphkeep = new Map<string, object>();
  for (const entry of entries.values()) {
    if (entry.kind === "graphkeep") graphkeep.set(entry.module, await importGraphkeep(entry.module, context));
  }
  const rebuild = (imported?: Imported) => {
    const copied = new Set(Object.keys(shared.licences ?? {}));
    const outside = { modules: context.modules, bundles: shared.bundles ?? [], copied, imported, graphkeep };
    const values = new Rebuild(entries, outside).run(shared.rebuild ?? []);
    for (const value of shared.formatted ? values.values() : []) {
      if (typeof value === "function" && origins.functions.has(value)) origins.formatted.add(value);
    }
    return ids.map((id) => values.get(id));
  };
  if (shared.imports === undefined) return rebuild();
  // Only a file that names packages pays for the code that finds them.
  const { withImported } = await import("./imported.ts");
  return await withImported(shared.imports, { entries, context }, rebuild);
}

async function inflate(base64: string): Promise<string> {
  const { inflateSync } = await import("node:zlib");
  try {
    return inflateSync(Buffer.from(base64, "base64")).toString();
  } catch (cause) {
    throw new Error("The saved code of packages is damaged. Save the graph again", { cause });
  }
}
