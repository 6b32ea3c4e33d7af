/** Packs values. What it writes depends on their content alone, so a loaded value packs to the same bytes. */
import { tooLarge } from "../../base/cursor.ts";
import { refusal } from "../../base/issues.ts";
import { type Mapping, mappingOf } from "../../base/mapping.ts";
import { joinedBytes, MAX_JOINED_BYTES, type Packed, TOO_MUCH_JOINED } from "./format.ts";
import { isMatchable, Matcher } from "./matcher.ts";
import { Interner, type Item, Term } from "./terms.ts";

/** A smaller value is written out each time, which is easier to read. */
const MIN_SHARED_SIZE = 200;
/** Parsers limit nesting, so what is deeper than this goes in the table. */
const MAX_INLINE_DEPTH = 80;

export interface PackOptions {
  /** Where the value stands, for errors. */
  readonly path?: readonly string[];
  /** The keys of the value to write out whole, for those who read the file, and the most that each may take. */
  readonly whole?: { readonly keys: readonly string[]; readonly maxBytes: number };
  /** Keeps the new entries out of this packer's table, since they may never be stored. */
  readonly isDraft?: boolean;
}

export class Packer {
  /** How many entries the table has. */
  size = 0;
  readonly #interner = new Interner();
  readonly #matcher = new Matcher((term) => term.number !== undefined || term.order > this.#orderBefore);
  /** Whether more values will follow. Any large term may then be wanted again, so each goes in the table. */
  readonly #isOpen: boolean;
  #order = 0;
  /** Terms of a higher order are part of the value that is being packed. */
  #orderBefore = 0;
  #joinedBytes = 0;
  #added: Term[] = [];
  #shared: unknown[] = [];

  constructor({ isOpen }: { readonly isOpen: boolean }) {
    this.#isOpen = isOpen;
  }

  /** Throws with the path of each value that cannot be stored exactly, and the table is then as it was. */
  pack(value: unknown, { path = [], whole, isDraft }: PackOptions = {}): Packed {
    const root = this.#interner.intern(value, ...path);
    if (!(root instanceof Term)) return { value: root, shared: [] };
    const isWhole = (key: string): boolean => whole?.keys.includes(key) ?? false;
    const joinedBefore = this.#joinedBytes;
    [this.#orderBefore, this.#added, this.#shared] = [this.#order, [], []];
    if (root.isMapping) {
      mapValues(root, (item, key) => {
        if (!isWhole(key)) return this.#plan(item);
        if (!(item instanceof Term) || item.size <= whole!.maxBytes) return;
        throw refusal("limit", [...path, key], tooLarge(whole!.maxBytes));
      });
    } else this.#plan(root);
    if (this.#joinedBytes > MAX_JOINED_BYTES) {
      this.#joinedBytes = joinedBefore;
      throw refusal("limit", [], TOO_MUCH_JOINED);
    }
    const packed = root.isMapping
      ? mapValues(root, (item, key) => this.#write(item, 1, isWhole(key)))
      : this.#write(root, 0, false);
    if (isDraft) {
      for (const term of this.#added) term.number = undefined;
      [this.size, this.#joinedBytes] = [this.size - this.#added.length, joinedBefore];
    }
    return { value: packed, shared: this.#shared };
  }

  /** Takes in the table's next entry, which another packer wrote. */
  learn(value: unknown): void {
    const term = this.#interner.intern(value);
    const number = this.size++;
    if (!(term instanceof Term) || term.number !== undefined) return;
    this.#orderBefore = this.#order;
    const isNew = term.order === 0 && term.size >= MIN_SHARED_SIZE;
    const pieces = isNew && isMatchable(term) ? this.#matcher.find(term) : undefined;
    if (pieces) this.#matcher.add(term, pieces);
    if (pieces?.length) this.#joinedBytes += bytesOf(term);
    term.order ||= ++this.#order;
    term.number = number;
  }

  /** Finds what repeats, in the order in which `#write` will come to it. */
  #plan(term: Item): void {
    if (!(term instanceof Term) || term.size < MIN_SHARED_SIZE || term.number !== undefined) return;
    if (term.order > this.#orderBefore) return void (term.isShared = true);
    const pieces = isMatchable(term) ? this.#matcher.find(term) : undefined;
    term.pieces = pieces?.length ? pieces : undefined;
    term.isShared = this.#isOpen;
    if (term.pieces) this.#joinedBytes += bytesOf(term);
    for (const part of partsOf(term)) {
      if (typeof part === "string") continue;
      if ("source" in part) part.source.isShared = true;
      else for (const item of part) this.#plan(item);
    }
    term.order = ++this.#order;
    if (pieces) this.#matcher.add(term, pieces);
  }

  #write(term: Item, depth: number, isWhole: boolean): unknown {
    if (!(term instanceof Term)) return term;
    if (depth >= MAX_INLINE_DEPTH && term.height > 0 && isWhole) return this.#entry(this.#body(term, 0, true));
    if (isWhole) return this.#body(term, depth, true);
    if (term.number !== undefined) return { $shared: term.number };
    if (!term.isShared && (depth < MAX_INLINE_DEPTH || term.height === 0)) return this.#body(term, depth, false);
    const reference = this.#entry(this.#body(term, 0, false));
    term.number = reference.$shared;
    this.#added.push(term);
    return reference;
  }

  #entry(body: unknown): { $shared: number } {
    this.#shared.push(body);
    return { $shared: this.size++ };
  }

  #body(term: Term, depth: number, isWhole: boolean): unknown {
    const { content, isMapping } = term;
    const pieces = !isWhole && term.pieces;
    // Pieces count a mapping's keys in order, which a database may not keep.
    const isPairs = isMapping && !isWhole && isMatchable(term) && (Boolean(pieces) || term.isShared);
    if (isMapping && !isPairs) return mapValues(term, (item) => this.#write(item, depth + 1, isWhole));
    const below = depth + 1 + Number(isPairs) + (pieces ? 3 : 0);
    const each = (items: readonly Item[]): unknown[] => items.map((item) => this.#write(item, below, isWhole));
    const body = !pieces ? typeof content === "string" ? content : each(content) : {
      $joined: partsOf(term).map((part) => {
        if (typeof part === "string") return part;
        return "source" in part ? [part.source.number, part.from, part.length] : { items: each(part) };
      }),
    };
    return isPairs ? { $pairs: body } : body;
  }
}

function bytesOf({ content }: Term): number {
  return joinedBytes(typeof content === "string", content.length);
}

/** A term's pieces, with what is new before, between and after them. */
function partsOf({ content, pieces }: Term): (Term["content"] | NonNullable<Term["pieces"]>[number])[] {
  if (!pieces) return [content];
  let done = 0;
  const parts = pieces.flatMap((piece) => [content.slice(done, piece.at), (done = piece.at + piece.length, piece)]);
  return [...parts, content.slice(done)].filter(({ length }) => length > 0);
}

function mapValues({ content }: Term, change: (item: Item, key: string) => unknown): Mapping {
  const keys: string[] = [];
  for (let index = 0; index < content.length; index += 2) {
    const key = content[index];
    keys.push((key instanceof Term ? key.content : key) as string);
  }
  return mappingOf(keys, (key, index) => change(content[2 * index + 1]!, key));
}
