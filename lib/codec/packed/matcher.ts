/**
 * Finds the parts of a text or a list that earlier ones have too, as a compressor does. Only new parts are indexed,
 * so the index grows with what is new.
 *
 * @module
 */
import { hashOf, type Term } from "./terms.ts";

/** `length` characters or items at `from` in `source` are those at `at` in `target`. */
export interface Piece {
  readonly source: Term;
  readonly from: number;
  readonly target: Term;
  readonly at: number;
  readonly length: number;
}

interface Place {
  term: Term;
  offset: number;
}

/** A `block` is indexed at every `stride`. No piece is shorter than a stride, and no term shorter than `minimum`. */
const TEXT = { block: 64, stride: 128, minimum: 512 };
const ITEMS = { block: 8, stride: 8, minimum: 8 };
/** A narrower mapping is a record, which is easier to read whole. */
const MIN_FIELDS = 32;
const MAX_SKIPPED_STRIDES = 64;
const MAX_COPIES = 32;

function sizesOf({ content }: Term): typeof TEXT {
  return typeof content === "string" ? TEXT : ITEMS;
}

export function isMatchable(term: Term): boolean {
  return term.content.length >= (term.isMapping ? 2 * MIN_FIELDS : sizesOf(term).minimum);
}

function keyAt({ content }: Term, at: number): string | number {
  return typeof content === "string" ? content.slice(at, at + TEXT.block) : hashOf(content, at, at + ITEMS.block);
}

export class Matcher {
  readonly #places = new Map<string | number, Place>();
  readonly #isSource: (term: Term) => boolean;

  /** `isSource` tells whether a reader will have the term by the time that it needs a piece of it. */
  constructor(isSource: (term: Term) => boolean) {
    this.#isSource = isSource;
  }

  /** The pieces that a term can take from earlier ones, in order. */
  find(target: Term): Piece[] {
    const { block, stride } = sizesOf(target);
    const pieces: Piece[] = [];
    for (let [at, done, misses] = [0, 0, 0]; at + block <= target.content.length;) {
      const place = this.#places.get(keyAt(target, at));
      const piece = place && this.#isSource(place.term) && widened(this.#latest(place, block), target, at, done);
      if (piece && piece.length >= stride) {
        pieces.push(piece);
        [at, done, misses] = [piece.at + piece.length, piece.at + piece.length, 0];
      } else {
        // A stride of misses shows that this part is new. A later hit is widened backwards, so little is lost.
        at += 1 + (++misses % stride === 0 ? Math.min((at - done) >> 2, MAX_SKIPPED_STRIDES * stride) : 0);
      }
    }
    return pieces;
  }

  /** Moves a place on to its latest copy, which also has what has been added around it since. */
  #latest(place: Place, block: number): Place {
    const covers = ({ from, length }: Piece): boolean => from <= place.offset && place.offset + block <= from + length;
    for (let copy; (copy = place.term.copies?.find(covers));) {
      if (copy.target.order <= place.term.order || !this.#isSource(copy.target)) break;
      place.offset += copy.at - copy.from;
      place.term = copy.target;
    }
    return place;
  }

  /** Lets later terms take pieces of this one. */
  add(term: Term, pieces: readonly Piece[]): void {
    let done = 0;
    for (const piece of pieces) {
      const { source, at, length } = piece;
      if (source.copies?.[0]?.target !== term) source.copies = [];
      if (source.copies!.length < MAX_COPIES) source.copies!.push(piece);
      this.#index(term, done, at);
      done = at + length;
    }
    this.#index(term, done, term.content.length);
  }

  #index(term: Term, start: number, end: number): void {
    const { block, stride } = sizesOf(term);
    // Backwards, so that of equal blocks the first stays, from which a match runs furthest.
    for (let count = Math.ceil((end - start) / stride); count-- > 0;) {
      const offset = Math.min(start + count * stride, term.content.length - block);
      this.#places.set(keyAt(term, offset), { term, offset });
    }
  }
}

/** The longest piece around a place that starts at `done` or later. */
function widened({ term: source, offset }: Place, target: Term, found: number, done: number): Piece {
  const [old, own, shift] = [source.content, target.content, offset - found];
  let [at, end] = [found, found];
  while (at > done && own[at - 1] === old[at - 1 + shift]) at--;
  if (typeof own === "string") {
    // The engine compares long slices far faster than a loop can.
    for (let step = 1, isGrowing = true; step >= 1; step = isGrowing ? step * 2 : step >> 1) {
      const next = end + step;
      if (next <= own.length && own.slice(end, next) === old.slice(end + shift, next + shift)) end = next;
      else isGrowing = false;
    }
    // Half of a surrogate pair is not text that YAML or a database takes.
    if (own.codePointAt(at - 1)! > 0xffff) at++;
    if (own.codePointAt(end - 1)! > 0xffff) end--;
  } else while (end < own.length && own[end] === old[end + shift]) end++;
  return { source, from: at + shift, target, at, length: end - at };
}
