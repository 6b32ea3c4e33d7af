import { realpathSync, statSync } from "node:fs";
import process from "node:process";
import type { DatabaseSync } from "node:sqlite";
import { decodeText } from "../../../base/files/text.ts";
import { suggest } from "../../../base/issues.ts";
import { checkSize, type Document, type Source, versionOf } from "./store.ts";

/** The rows of a table with the columns `doc_id` and `content`, as Stargraph's `sqlite_doc` store writes it. */
export function openSqlite(path: string, table = "documents"): Source {
  const file = realpathSync(path);
  const stats = statSync(file);
  if (!stats.isFile()) throw new Error(`The store ${path} is not a file. For a folder, use the provider folder`);
  const sqlite = process.getBuiltinModule?.("node:sqlite");
  if (sqlite === undefined) {
    throw new Error("A sqlite_doc store needs node:sqlite. Use Deno, Node 22.13 or later, or a folder store");
  }
  // New rows may be in the write-ahead log alone. A reader leaves an empty one behind.
  const log = statSync(`${file}-wal`, { throwIfNoEntry: false });
  return {
    key: `${file}\0${table}`,
    version: `${versionOf(stats)} ${log?.size ? `${log.size}:${log.mtimeMs}` : ""}`,
    warnings: [],
    documents() {
      const database = new sqlite.DatabaseSync(file, { readOnly: true });
      try {
        return readTable(database, table, path);
      } finally {
        database.close();
      }
    },
  };
}

/** Reads all rows at once, so that no writer waits while they are indexed. */
function readTable(database: DatabaseSync, table: string, path: string): Document[] {
  const names = (sql: string, ...values: string[]): string[] =>
    database.prepare(sql).all(...values).map((row) => String(row.name));
  database.exec("PRAGMA busy_timeout = 2000");
  const columns = names("SELECT lower(name) AS name FROM pragma_table_info(?)", table);
  if (columns.length === 0) {
    const tables = names("SELECT name FROM sqlite_master WHERE type IN ('table', 'view')");
    throw new Error(`The store ${path} has no table ${table}${suggest(table, tables)}`);
  }
  if (!columns.includes("doc_id") || !columns.includes("content")) {
    throw new Error(`The table ${table} in ${path} needs the columns doc_id and content; it has ${columns.join(", ")}`);
  }
  const rows = database.prepare(`
    SELECT CAST(doc_id AS TEXT) AS id, content, ${columns.includes("is_text") ? "is_text" : 1} AS is_text
    FROM "${table.replaceAll('"', '""')}" WHERE content IS NOT NULL ORDER BY id`);
  const documents: Document[] = [];
  let size = 0;
  for (const { id, content, is_text } of rows.iterate()) {
    const text = content instanceof Uint8Array ? decodeText(content) : String(content);
    if (text !== undefined) documents.push({ id: String(id), text });
    else if (is_text) throw new Error(`The document ${id} in ${path} is not UTF-8 text. Store it as UTF-8`);
    checkSize(size += text?.length ?? 0, path);
  }
  return documents;
}
