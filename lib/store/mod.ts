/**
 * Stores, which keep runs through a crash, and conversations from run to run.
 *
 * ```ts
 * import { Graph, humanNode, resumeGraph, runGraph } from "@graphkeep/graphkeep";
 * import { sqliteStore } from "@graphkeep/graphkeep/store";
 * import assert from "node:assert/strict";
 *
 * const graph = new Graph("order").addNode(humanNode("approve", { promptTemplate: "Pay?" })).setEntry("approve");
 * const store = await sqliteStore(":memory:");
 *
 * await runGraph(graph, { store, id: "order-17" });
 * assert.equal((await resumeGraph(graph, "order-17", { store, answer: "yes" })).status, "done");
 * await store.close();
 * ```
 *
 * @module
 */
import { type FilePath, pathOf } from "../base/files/paths.ts";
import { refusal } from "../base/issues.ts";
import type { Store } from "../runner/store.ts";
import { openPostgres, type PostgresClient } from "./postgres.ts";
import type { StoreOptions } from "./runs.ts";
import { SqlBackend } from "./sql.ts";
import { checkIsNoAddress, openSqlite } from "./sqlite.ts";
import { storeOn } from "./store.ts";

export type { RunFilter, Store, StoredRun, StoredStatus } from "../runner/store.ts";
export type { PostgresClient } from "./postgres.ts";
export type { StoreOptions } from "./runs.ts";

/** The options of `sqliteStore`. */
export interface SqliteStoreOptions extends StoreOptions {
  /** With `"normal"`, the default, a write outlasts its process. With `"full"` it outlasts a power cut too. */
  readonly synchronous?: "normal" | "full" | undefined;
}

/**
 * Opens a store in an SQLite file, and makes the file if there is none. The processes of one machine can share it.
 * It needs Deno, or Node 22.13 or later.
 *
 * @throws {FormatNewerError} If a later release made the file.
 */
export async function sqliteStore(path: FilePath, options: SqliteStoreOptions = {}): Promise<Store> {
  // An environment variable that is not set must not make a file called "undefined".
  if (!path) throw refusal("missing_value", ["path"], "Give the path of the store's file");
  checkIsNoAddress(String(path));
  const database = await openSqlite(pathOf(path), options.synchronous ?? "normal");
  try {
    return storeOn(new SqlBackend(database), options);
  } catch (error) {
    database.close();
    throw error;
  }
}

/**
 * Opens a store in PostgreSQL, for several machines to share. It makes its tables, named `graphkeep_*`, if they are
 * not there.
 *
 * @throws {FormatNewerError} If a later release made the tables.
 */
export async function postgresStore(client: PostgresClient, options: StoreOptions = {}): Promise<Store> {
  return storeOn(new SqlBackend(await openPostgres(client)), options);
}
