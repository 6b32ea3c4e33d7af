import { setImmediate } from "node:timers/promises";
import MiniSearch from "minisearch";
import { passagesOf } from "./passages.ts";
import type { Document, Source } from "./store.ts";
import { documentTerms, queryTerms } from "./terms.ts";

/** Gives the passages that best match a query, the best first. */
export type PassageIndex = (query: string, most: number) => Document[];

const MAX_KEPT = 8;
const MAX_BLOCKING_MS = 20;

/** The indexes used last, the oldest first. */
const kept = new Map<string, { version: string; index: Promise<PassageIndex> }>();

/** The index of a store, built once for each version of it. */
export async function indexOf(source: Source, signal: AbortSignal | undefined): Promise<PassageIndex> {
  const { key, version } = source;
  const known = kept.get(key);
  const entry = known?.version === version ? known : { version, index: build(source, signal) };
  kept.delete(key);
  kept.set(key, entry);
  if (kept.size > MAX_KEPT) kept.delete(kept.keys().next().value!);
  try {
    return await entry.index;
  } catch (error) {
    if (kept.get(key) === entry) kept.delete(key);
    if (entry !== known) throw error;
    return await indexOf(source, signal); // Another search began that build, and may only have been cancelled.
  }
}

async function build(source: Source, signal: AbortSignal | undefined): Promise<PassageIndex> {
  const passages: Document[] = [];
  const index = new MiniSearch({
    fields: ["text"],
    tokenize: documentTerms(),
    processTerm: (term) => term,
    searchOptions: { tokenize: queryTerms },
  });
  let resumed = performance.now();
  for (const document of source.documents()) {
    // A document's name often says what its passages do not repeat.
    const title = document.id.replace(/\.\w+$/, "");
    for (const passage of passagesOf(document)) {
      index.add({ id: passages.push(passage) - 1, text: `${title}\n${passage.text}` });
      if (performance.now() - resumed < MAX_BLOCKING_MS) continue;
      await setImmediate();
      signal?.throwIfAborted();
      resumed = performance.now();
    }
  }
  return (query, most) =>
    index.search(query)
      // MiniSearch multiplies BM25 by the number of terms matched, which lets filler words beat the rare one.
      .map(({ id, score, queryTerms }) => ({ id, score: score / queryTerms.length }))
      .sort((a, b) => b.score - a.score || a.id - b.id)
      .slice(0, most)
      .map(({ id }) => passages[id]!);
}
