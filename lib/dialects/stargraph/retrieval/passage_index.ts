/** Splits documents into passages, and indexes them for BM25 search. */
import { setImmediate } from "node:timers/promises";
import MiniSearch from "minisearch";
import type { Document, OpenStore } from "./stores.ts";
import { documentTerms, queryTerms } from "./terms.ts";

/** Gives the passages that best match a query, the best first. */
export type PassageIndex = (query: string, most: number) => Document[];

const MAX_CACHED_INDEXES = 8;
const MAX_BLOCKING_MS = 20;

/** The indexes used last, the oldest first. */
const recentIndexes = new Map<string, { version: string; index: Promise<PassageIndex> }>();

/** The index of a store, built once for each version of it. */
export async function indexOf(source: OpenStore, signal: AbortSignal | undefined): Promise<PassageIndex> {
  const { key, version } = source;
  const known = recentIndexes.get(key);
  const entry = known?.version === version ? known : { version, index: build(source, signal) };
  recentIndexes.delete(key);
  recentIndexes.set(key, entry);
  if (recentIndexes.size > MAX_CACHED_INDEXES) recentIndexes.delete(recentIndexes.keys().next().value!);
  try {
    return await entry.index;
  } catch (error) {
    if (recentIndexes.get(key) === entry) recentIndexes.delete(key);
    if (entry !== known) throw error;
    return await indexOf(source, signal); // Another search began that build, and may only have been cancelled.
  }
}

async function build(source: OpenStore, signal: AbortSignal | undefined): Promise<PassageIndex> {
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

const MAX_CHARS = 1500;
const OVERLAP = 150;
/** Places to cut, the best first: before a heading, then after a paragraph, a line, a sentence and a word. */
const BREAKS = [/\n(?=#{1,6} )/g, /\n\s*\n/g, /\n/g, /[.!?]\s|[。！？]/g, /\s/g];

function betweenCharacters(text: string, index: number): number {
  return /[\uDC00-\uDFFF]/.test(text.charAt(index)) ? index - 1 : index;
}

/** Where the passage that begins at `start` ends, and where the next begins. */
function cut(text: string, start: number): [end: number, next: number] {
  const from = start + MAX_CHARS / 2;
  const window = text.slice(from, start + MAX_CHARS);
  const rank = BREAKS.findIndex((pattern) => window.search(pattern) >= 0);
  const last = rank < 0 ? undefined : [...window.matchAll(BREAKS[rank]!)].at(-1);
  const end = last ? from + last.index + last[0].length : betweenCharacters(text, start + MAX_CHARS);
  if (rank === 0) return [end, end];
  // Within a section, the next passage repeats the last words, so that what spans the cut is whole in one.
  const space = text.slice(end - OVERLAP, end - 1).search(/\s/);
  return [end, betweenCharacters(text, end - OVERLAP + space + 1)];
}

/** A document in pieces that fit a prompt. When there are several, their ids end in `#1`, `#2` and so on. */
function passagesOf(document: Document): Document[] {
  const text = document.text.replace(/\r\n?/g, "\n").trim();
  const pieces: string[] = [];
  let start = 0;
  while (text.length - start > MAX_CHARS) {
    const [end, next] = cut(text, start);
    pieces.push(text.slice(start, end).trim());
    start = next;
  }
  pieces.push(text.slice(start).trim());
  return pieces.filter(Boolean)
    .map((text, index, all) => ({ id: all.length === 1 ? document.id : `${document.id}#${index + 1}`, text }));
}
