/** The connection to an SQLite file. */
import { mkdirSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import type { DatabaseSync, StatementSync } from "node:sqlite";
import { setTimeout as sleep } from "node:timers/promises";
import { fileError, fileProblem } from "../base/files/paths.ts";
import { GraphSerializationError, refusal } from "../base/issues.ts";
import { cached } from "../base/mapping.ts";
import { checkSchema, type Database, PLACES_PER_RUN, schemaStatements } from "./sql.ts";

/** How long a statement waits for another process's write, which may be deleting a great many runs. */
const BUSY_MS = 60_000;
/** How long wiping waits for readers. It holds up every writer meanwhile. */
const WIPE_MS = 1000;
export const IN_MEMORY = ":memory:";

const SCHEMA = schemaStatements({
  serial: "integer",
  entries: `CREATE TABLE IF NOT EXISTS graphkeep_entries (place integer PRIMARY KEY, body text NOT NULL);
    CREATE TRIGGER IF NOT EXISTS graphkeep_run_deleted AFTER DELETE ON graphkeep_runs BEGIN
      DELETE FROM graphkeep_entries
        WHERE place >= old.number * ${PLACES_PER_RUN} AND place < (old.number + 1) * ${PLACES_PER_RUN};
    END`,
});

/** `node:sqlite`, where the runtime has it. */
export function sqliteModule(): typeof import("node:sqlite") | undefined {
  return globalThis.process.getBuiltinModule?.("node:sqlite");
}

/** Taken for a path, a server's address would become folders that are named after its password. */
export function checkIsNoAddress(path: string): void {
  const [, scheme] = /^(?!file:)([a-z][\w+.-]+):\/\//i.exec(path) ?? [];
  if (scheme === undefined) return;
  throw refusal("invalid_value", ["store"], [`This is a ${scheme}:// address`, "Give the path of an SQLite file"]);
}

/** Whether this is a database that holds no store. Looking changes nothing in it. */
export function isOtherDatabase(path: string): boolean {
  let connection: DatabaseSync | undefined;
  try {
    connection = new (sqliteModule()!.DatabaseSync)(path, { readOnly: true });
    const tables = connection.prepare("SELECT name FROM sqlite_schema").all();
    return tables.length > 0 && !tables.some(({ name }) => name === "graphkeep_schema");
  } catch {
    // Opening it as a store says what is wrong.
    return false;
  } finally {
    connection?.close();
  }
}

export async function openSqlite(path: string, synchronous: string): Promise<Database> {
  const sqlite = sqliteModule();
  if (!sqlite) {
    const fix = "Use Deno, Node 22.13 or later, or postgresStore";
    throw refusal("invalid_value", ["store"], ["This runtime has no node:sqlite", fix]);
  }
  if (synchronous !== "normal" && synchronous !== "full") {
    throw refusal("invalid_value", ["synchronous"], 'Give "normal" or "full"');
  }
  let connection: DatabaseSync | undefined;
  try {
    if (path !== IN_MEMORY) createPrivate(path);
    connection = new sqlite.DatabaseSync(path);
    const database = databaseOf(connection, path);
    await setUp(connection, synchronous);
    await checkSchema(database);
    return database;
  } catch (cause) {
    connection?.close();
    if (cause instanceof GraphSerializationError) throw cause;
    throw fileError(path, "file", `Cannot open the store: ${fileProblem(cause)}`, cause);
  }
}

/** SQLite gives its journal files the mode of this one. */
function createPrivate(path: string): void {
  try {
    // Opening and closing a file that exists would drop this process's locks on it.
    writeFileSync(path, "", { flag: "wx", mode: 0o600 });
  } catch (error) {
    const { code } = error as { code?: string };
    if (code === "EEXIST") return;
    if (code !== "ENOENT" || !mkdirSync(dirname(path), { recursive: true, mode: 0o700 })) throw error;
    createPrivate(path);
  }
}

async function setUp(connection: DatabaseSync, synchronous: string): Promise<void> {
  // Each step writes one page, so small pages are quicker, and they waste less on rows of a few kilobytes.
  const pragmas = `PRAGMA busy_timeout = ${BUSY_MS}; PRAGMA page_size = 1024; PRAGMA journal_mode = WAL;
    PRAGMA synchronous = ${synchronous}; PRAGMA secure_delete = ON;
    PRAGMA wal_autocheckpoint = 4000; PRAGMA journal_size_limit = 4500000`;
  // Changing the journal's mode does not wait for another process that is doing the same.
  for (const deadline = Date.now() + BUSY_MS;; await sleep(10)) {
    try {
      connection.exec(pragmas);
      break;
    } catch (error) {
      if (!String(error).includes("database is locked") || Date.now() > deadline) throw error;
    }
  }
  if (connection.prepare("SELECT 1 FROM sqlite_schema WHERE name = 'graphkeep_schema'").get()) return;
  connection.exec(`BEGIN IMMEDIATE; ${SCHEMA} COMMIT`);
}

function databaseOf(connection: DatabaseSync, path: string): Database {
  const statements = new Map<string, StatementSync>();
  const prepare = (text: string): StatementSync => connection.prepare(text);
  function execute<T>(text: string, use: (statement: StatementSync) => T): T {
    try {
      return use(cached(statements, text, prepare));
    } catch (cause) {
      throw fileError(path, "file", `The store has failed: ${fileProblem(cause)}`, cause);
    }
  }
  return {
    now: "CAST(round(unixepoch('subsec') * 1000) AS integer)",
    // A write locks the whole file.
    lock: "",
    all: (text, parameters) => execute(text, (statement) => statement.all(...parameters)),
    run: (text, parameters) => execute(text, (statement) => Number(statement.run(...parameters).changes)),
    isUniqueViolation: (error) => String(error).includes("UNIQUE constraint failed"),
    wipe: () =>
      connection.exec(
        `PRAGMA busy_timeout = ${WIPE_MS}; PRAGMA wal_checkpoint(TRUNCATE); PRAGMA busy_timeout = ${BUSY_MS}`,
      ),
    close: () => connection.close(),
  };
}
