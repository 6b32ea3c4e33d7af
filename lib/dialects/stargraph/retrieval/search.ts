/** Searches stores of documents, where the graph is allowed to. */
import { existsSync, realpathSync } from "node:fs";
import { relative, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { isHidden, realPathInside } from "../../../base/files/confine.ts";
import { withFileErrors } from "../../../base/files/paths.ts";
import { byOption, ExplainedError } from "../../../base/issues.ts";
import { appendTo } from "../../../base/mapping.ts";
import { indexOf } from "./passage_index.ts";
import { type Document, openFolder, openSqlite, type Store } from "./stores.ts";

/** A passage that matches a query. */
export interface Hit {
  /** The document's id or path, with `#n` for one of several passages, and the store's path first if ids clash. */
  readonly id: string;
  /** The passage, at most 1,500 characters. */
  readonly text: string;
  /** The sum of `1 / (60 + rank)` over the stores that hold it. */
  readonly score: number;
}

/** How much a search gives. */
export interface SearchOptions {
  /** Where the stores may be. Default: anywhere, from the working folder. */
  readonly access?: StoreAccess | undefined;
  /** The most passages to give. */
  readonly k: number;
  /** How many of each store's best passages are merged. Every document is searched regardless. Default 256. */
  readonly scanLimit?: number | undefined;
  /** Stops the search. */
  readonly signal?: AbortSignal | undefined;
  /** Told about documents that could not be searched, such as PDF files. */
  readonly onWarning?: ((message: string) => void) | undefined;
}

const RANK_OFFSET = 60;

/** The passages that best match `query`, the best first. Stores are only read, and indexed in memory. */
export async function searchStores(stores: readonly Store[], query: string, options: SearchOptions): Promise<Hit[]> {
  const { k, scanLimit = 256, signal, onWarning, access } = options;
  const rankings = new Map<string, Document[]>();
  for (const store of stores) {
    signal?.throwIfAborted();
    const ranking = await withFileErrors(`read the store ${store.path}`, async () => {
      const path = access ? locateStore(store.path, access) : store.path;
      const source = store.provider === "folder" ? await openFolder(path, signal) : openSqlite(path, store.tableName);
      source.warnings.forEach((message) => onWarning?.(message));
      return (await indexOf(source, signal))(query, scanLimit);
    });
    rankings.set(store.tableName === undefined ? store.path : `${store.path}:${store.tableName}`, ranking);
  }
  signal?.throwIfAborted();
  return fuse(rankings).slice(0, k);
}

/** Reciprocal rank fusion. It goes by rank because the scores of different indexes cannot be compared. */
function fuse(rankings: ReadonlyMap<string, readonly Document[]>): Hit[] {
  const byId = new Map<string, { text: string; score: number; store: string }[]>();
  for (const [store, ranking] of rankings) {
    ranking.forEach(({ id, text }, index) => {
      const score = 1 / (RANK_OFFSET + index + 1);
      const same = byId.get(id)?.find((other) => other.text === text);
      if (same) same.score += score;
      else appendTo(byId, id, { text, score, store });
    });
  }
  return [...byId]
    .flatMap(([id, all]) => all.map(({ store, ...hit }) => ({ id: all.length > 1 ? `${store}:${id}` : id, ...hit })))
    .sort((a, b) => b.score - a.score || (a.id < b.id ? -1 : 1));
}

/** Where a graph's stores may be. */
interface StoreAccess {
  /** The graph's file. Relative paths start in its folder, which is always allowed. */
  readonly file?: URL | undefined;
  /** The folders that the caller allows. */
  readonly folders?: readonly (string | URL)[] | undefined;
}

/** Where a store really is. What a search finds goes to a model, so a graph cannot name just any folder. */
function locateStore(path: string, { file, folders = [] }: StoreAccess): string {
  const home = file ? [fileURLToPath(new URL(".", file))] : [];
  const wanted = resolve(...home, path);
  for (const folder of [...home, ...folders].filter(existsSync).map((folder) => realpathSync(folder))) {
    const real = realPathInside(folder, wanted);
    if (real === undefined || isHidden(relative(folder, real))) continue;
    if (existsSync(real)) return real;
    throw new Error(`There is no store ${wanted}. Give its path from the ${file ? "graph's file" : "working folder"}`);
  }
  throw new ExplainedError([
    `The store ${wanted} is hidden, or outside the folders that this graph may search`,
    `To send its text to the model, pass services: [allowStores([${JSON.stringify(wanted)}])]`,
    byOption("allowStores", wanted),
  ]);
}
