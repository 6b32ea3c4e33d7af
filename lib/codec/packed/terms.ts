/** Interning: equal values become one term, so that they can be compared and counted by identity. */
import { createHash } from "node:crypto";
import { frozen } from "../../base/frozen.ts";
import { throwIfAny } from "../../base/issues.ts";
import { cached, type Mapping } from "../../base/mapping.ts";
import { RunDataEncoder } from "./encoder.ts";
import { MAX_PACKED_DEPTH, PackedCursor, TOO_DEEP_TO_PACK } from "./format.ts";
import type { Piece } from "./matcher.ts";

/** A value in its stored form. Numbers and short texts stand for themselves. */
export type Item = Term | string | number | boolean | null;

/** One distinct text, list or mapping, with what its packer knows of it. */
export class Term {
  /** A text, a list's items, or a mapping's keys and values in turn. */
  readonly content: string | readonly Item[];
  readonly isMapping: boolean;
  readonly hash: number;
  /** About how many characters it takes when it is written out. */
  readonly size: number;
  readonly height: number;
  /** The next term with the same hash. */
  next: Term | undefined = undefined;
  /** Its number in the table, once it has one. */
  number: number | undefined = undefined;
  /** Counts up as terms are planned. It is 0 until then. */
  order = 0;
  /** Whether it occurs again, or a later term takes a piece of it. */
  isShared = false;
  /** The pieces that it takes from earlier terms. */
  pieces: readonly Piece[] | undefined = undefined;
  /** The pieces of it that the latest term to take any has taken. */
  copies: Piece[] | undefined = undefined;

  constructor(content: Term["content"], isMapping: boolean, hash: number) {
    let [size, height] = [content.length, 0];
    if (typeof content !== "string") {
      for (const item of content) {
        if (item instanceof Term) [size, height] = [size + item.size, Math.max(height, item.height)];
        else size += typeof item === "string" ? item.length : 4;
      }
      height++;
    }
    this.content = content;
    this.isMapping = isMapping;
    this.hash = hash;
    this.size = size;
    this.height = height;
  }
}

const MAX_SHORT_TEXT = 16;
/** V8 hashes a longer string by its length alone. */
const MAX_HASHED_TEXT = 16_383;

const mix = (hash: number, next: number): number => Math.imul(hash ^ (hash >>> 15) ^ next, 0x2c1b3c6d);

/** A hash of some items, which fits V8's small integers. */
export function hashOf(items: readonly Item[], start: number, end: number): number {
  let hash = 1;
  for (let index = start; index < end; index++) {
    const item = items[index];
    if (item instanceof Term) hash = mix(hash, item.hash);
    else if (typeof item === "number") hash = mix(mix(hash, item), item % 1 * 2 ** 31);
    else if (typeof item !== "string") hash = mix(hash, item === null ? -1 : item ? -2 : -3);
    else for (let at = 0; at <= item.length; at++) hash = mix(hash, at < item.length ? item.charCodeAt(at) : -4);
  }
  return hash >>> 2;
}

/** The long texts of one length. Digests are made only once there are two. */
interface SameLength {
  latest: Term;
  byDigest?: Map<string, Term>;
}

export class Interner extends RunDataEncoder {
  readonly #cursor: PackedCursor;
  readonly #containers = new Map<number, Term>();
  readonly #texts = new Map<string, Term>();
  readonly #longTexts = new Map<number, SameLength>();
  /** An object that cannot change is walked only once, and any other once in each call. */
  readonly #ofFrozen = new WeakMap<object, Item>();
  readonly #ofOthers = new Map<object, Item>();
  /** Whether all that has been walked of the current object is frozen. */
  #isFrozen = true;
  #count = 0;

  constructor(cursor: PackedCursor = new PackedCursor()) {
    super(cursor);
    this.#cursor = cursor;
  }

  /** Throws with the path of each value that cannot be stored exactly. */
  intern(value: unknown, ...path: string[]): Item {
    const cursor = this.#cursor;
    try {
      const item = cursor.below(path, () => this.encode(value));
      if (item instanceof Term && item.height > MAX_PACKED_DEPTH) cursor.fail("limit", TOO_DEEP_TO_PACK, ...path);
      throwIfAny(cursor.issues.splice(0));
      return item;
    } finally {
      cursor.path.length = cursor.issues.length = 0;
      if (this.#ofOthers.size > 0) this.#ofOthers.clear();
    }
  }

  override encode(value: unknown): Item {
    if (typeof value !== "object" || value === null) return this.#itemOf(super.encode(value));
    let item = this.#ofFrozen.get(value);
    if (item !== undefined) return item;
    if ((item = this.#ofOthers.get(value)) !== undefined) return (this.#isFrozen = false, item);
    const outer = this.#isFrozen;
    const isPlain = Array.isArray(value) || Object.getPrototypeOf(value) === Object.prototype;
    const isOwnCopy = !isPlain && frozen(value) === value;
    this.#isFrozen = isPlain && Object.isFrozen(value);
    item = this.#itemOf(super.encode(value));
    this.#isFrozen = (this.#isFrozen || isOwnCopy) && this.#cursor.issues.length === 0;
    (this.#isFrozen ? this.#ofFrozen : this.#ofOthers).set(value, item);
    this.#isFrozen &&= outer;
    return item;
  }

  /** The children of what the encoder gives are items already, but for the text in a marker. */
  #itemOf(encoded: unknown): Item {
    if (typeof encoded === "string") return encoded.length <= MAX_SHORT_TEXT ? encoded : this.#text(encoded);
    if (typeof encoded !== "object" || encoded === null || encoded instanceof Term) return encoded as Item;
    if (Array.isArray(encoded)) return this.#container(encoded, false);
    const items: Item[] = [];
    for (const key in encoded) items.push(this.#itemOf(key), this.#itemOf((encoded as Mapping)[key]));
    return this.#container(items, true);
  }

  #container(items: readonly Item[], isMapping: boolean): Term {
    const hash = hashOf(items, 0, items.length) ^ Number(isMapping);
    const first = this.#containers.get(hash);
    for (let term = first; term; term = term.next) {
      const { content } = term;
      const isAlike = term.isMapping === isMapping && content.length === items.length;
      if (isAlike && items.every((item, index) => item === content[index])) return term;
    }
    const term = new Term(items, isMapping, hash);
    term.next = first;
    this.#containers.set(hash, term);
    return term;
  }

  #text(text: string): Term {
    const make = (): Term => new Term(text, false, mix(0, ++this.#count));
    if (text.length <= MAX_HASHED_TEXT) return cached(this.#texts, text, make);
    const alike = cached<number, SameLength>(this.#longTexts, text.length, () => ({ latest: make() }));
    if (alike.latest.content === text) return alike.latest;
    alike.byDigest ??= new Map([[digestOf(alike.latest.content as string), alike.latest]]);
    return alike.latest = cached(alike.byDigest, digestOf(text), make);
  }
}

/** As UTF-8, which is far quicker, all lone surrogates would look alike. */
function digestOf(text: string): string {
  const encoding = text.isWellFormed() ? "utf8" : "utf16le";
  return encoding + createHash("sha256").update(text, encoding).digest("base64");
}
