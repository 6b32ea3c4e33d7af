import { explainingFileErrors } from "../../../base/files/paths.ts";
import { suggest } from "../../../base/issues.ts";
import { locateStore, type Reach } from "./locate.ts";
import type { Document, Source, Store } from "./store.ts";

export type { Store };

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
  readonly reach?: Reach | undefined;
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
  const { k, scanLimit = 256, signal, onWarning, reach } = options;
  const { indexOf } = await import("./passage_index.ts");
  const rankings = new Map<string, Document[]>();
  for (const store of stores) {
    signal?.throwIfAborted();
    const ranking = await explainingFileErrors(`read the store ${store.path}`, async () => {
      const source = await open(reach ? { ...store, path: locateStore(store.path, reach) } : store, signal);
      source.warnings.forEach((message) => onWarning?.(message));
      return (await indexOf(source, signal))(query, scanLimit);
    });
    rankings.set(store.tableName === undefined ? store.path : `${store.path}:${store.tableName}`, ranking);
  }
  signal?.throwIfAborted();
  return fuse(rankings).slice(0, k);
}

async function open(store: Store, signal: AbortSignal | undefined): Promise<Source> {
  if (store.provider === "folder") return await (await import("./folder.ts")).openFolder(store.path, signal);
  if (store.provider === "sqlite_doc") return (await import("./sqlite.ts")).openSqlite(store.path, store.tableName);
  throw new Error(`Unknown store provider ${store.provider}${suggest(store.provider, ["folder", "sqlite_doc"])}`);
}

/** Merges by rank, because the scores of different indexes cannot be compared. */
function fuse(rankings: ReadonlyMap<string, readonly Document[]>): Hit[] {
  const byId = new Map<string, { text: string; score: number; store: string }[]>();
  for (const [store, ranking] of rankings) {
    ranking.forEach(({ id, text }, index) => {
      const score = 1 / (RANK_OFFSET + index + 1);
      const namesakes = byId.get(id) ?? [];
      const same = namesakes.find((other) => other.text === text);
      if (same) same.score += score;
      else byId.set(id, [...namesakes, { text, score, store }]);
    });
  }
  return [...byId]
    .flatMap(([id, all]) => all.map(({ store, ...hit }) => ({ id: all.length > 1 ? `${store}:${id}` : id, ...hit })))
    .sort((a, b) => b.score - a.score || (a.id < b.id ? -1 : 1));
}
