/** Where documents are kept. */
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

/** A store that has been looked at but not read. */
export interface Source {
  /** The same for every spelling of one store's path. */
  readonly key: string;
  /** Changes whenever the documents may have. */
  readonly version: string;
  /** What is in the store but cannot be searched. */
  readonly warnings: readonly string[];
  documents(): Iterable<Document>;
}

/** The change time also catches an edit that keeps the size and restores the modification time. */
export function versionOf(stats: { ino: number; size: number; mtimeMs: number; ctimeMs: number }): string {
  return `${stats.ino}:${stats.size}:${stats.mtimeMs}:${stats.ctimeMs}`;
}

const MAX_MEGABYTES = 100;

/** The index is in memory, so a store's size is bounded. */
export function checkSize(bytes: number, path: string): void {
  if (bytes <= MAX_MEGABYTES * 1e6) return;
  throw new RangeError(`The store ${path} holds over ${MAX_MEGABYTES} MB of text. Search a part of it`);
}
