import type { Document } from "./store.ts";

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
export function passagesOf(document: Document): Document[] {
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
