/** Reads the two kinds of store: a folder of text files, and a SQLite table. */
import { readFileSync, realpathSync, statSync } from "node:fs";
import { basename, extname, join } from "node:path";
import process from "node:process";
import type { DatabaseSync } from "node:sqlite";
import { isHidden, walkInside } from "../../../base/files/confine.ts";
import { decodeText } from "../../../base/files/contents.ts";
import { suggest } from "../../../base/issues.ts";

/** Where documents are recentIndexes. */
export interface Store {
  /** A folder of text files, or a SQLite file with the columns `doc_id` and `content`. */
  readonly provider: "folder" | "sqlite_doc";
  /** The folder or file. */
  readonly path: string;
  /** The table of a SQLite store. Default `documents`. */
  readonly tableName?: string | undefined;
}

export interface Document {
  readonly id: string;
  readonly text: string;
}

/** A store whose documents have been found, but not yet read. */
export interface OpenStore {
  /** The same for every spelling of one store's path. */
  readonly key: string;
  /** Changes whenever the documents may have. */
  readonly version: string;
  /** What is in the store but cannot be searched. */
  readonly warnings: readonly string[];
  documents(): Iterable<Document>;
}

/** The change time also catches an edit that keeps the size and restores the modification time. */
function fileVersion(stats: { ino: number; size: number; mtimeMs: number; ctimeMs: number }): string {
  return `${stats.ino}:${stats.size}:${stats.mtimeMs}:${stats.ctimeMs}`;
}

const MAX_MEGABYTES = 100;

/** The index is in memory, so a store's size is bounded. */
function checkStoreSize(bytes: number, path: string): void {
  if (bytes <= MAX_MEGABYTES * 1e6) return;
  throw new RangeError(`The store ${path} holds over ${MAX_MEGABYTES} MB of text. Search a part of it`);
}

const TEXT = ".md .markdown .mdx .txt .text .rst .adoc .org .tex .csv .tsv .json .jsonl .yaml .yml .html .htm .xml"
  .split(" ");
/** Documents that cannot be searched. A user would expect them to be, so they get a warning. */
const UNREADABLE = ".pdf .doc .docx .odt .rtf .ppt .pptx .xls .xlsx .epub".split(" ");
const MAX_ENTRIES = 100_000;

function isWanted(name: string): boolean {
  return !isHidden(name) && basename(name) !== "node_modules";
}

/** The text files below a folder, each named by its path from there. */
export async function openFolder(path: string, signal: AbortSignal | undefined): Promise<OpenStore> {
  const folder = realpathSync(path);
  if (!statSync(folder).isDirectory()) {
    throw new Error(`The store ${path} is not a folder. For a SQLite file, use the provider sqlite_doc`);
  }
  const ids = new Map<string, string>();
  const versions: string[] = [];
  const skipped: string[] = [];
  let entries = 0;
  let bytes = 0;
  for await (const { name, real, isFolder } of walkInside(folder, folder, isWanted)) {
    signal?.throwIfAborted();
    if (++entries > MAX_ENTRIES) {
      throw new RangeError(`The store ${path} holds over ${MAX_ENTRIES} files. Search a part of it`);
    }
    if (isFolder || !isWanted(name)) continue;
    const ending = extname(name).toLowerCase();
    if (real === undefined || UNREADABLE.includes(ending)) skipped.push(name);
    if (real === undefined || !TEXT.includes(ending) || ids.has(real)) continue;
    const stats = statSync(real);
    if (!stats.isFile()) continue;
    checkStoreSize(bytes += stats.size, path);
    ids.set(real, name);
    versions.push(name, fileVersion(stats));
  }
  if (ids.size === 0) throw new Error(`The store ${path} has no documents. Add files that end in ${TEXT.join(" ")}`);
  const listed = skipped.slice(0, 5).join(", ") + (skipped.length > 5 ? ` and ${skipped.length - 5} more` : "");
  return {
    key: folder,
    version: versions.join("\0"),
    warnings: listed ? [`Not searched in ${path}: ${listed}. Only text files that are inside the folder are read`] : [],
    *documents() {
      for (const [real, id] of ids) {
        const text = decodeText(readFileSync(real));
        if (text === undefined) {
          throw new Error(`The document ${join(path, id)} is binary or not UTF-8. Save it as UTF-8 text`);
        }
        yield { id, text };
      }
    },
  };
}

/** The rows of a table with the columns `doc_id` and `content`, as Stargraph's `sqlite_doc` store writes it. */
export function openSqlite(path: string, table = "documents"): OpenStore {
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
    version: `${fileVersion(stats)} ${log?.size ? `${log.size}:${log.mtimeMs}` : ""}`,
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
    checkStoreSize(size += text?.length ?? 0, path);
  }
  return documents;
}
