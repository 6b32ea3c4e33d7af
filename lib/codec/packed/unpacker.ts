/** Rebuilds packed values. What the table holds is frozen, since many places may share it. */
import { frozen, frozenInPlace } from "../../base/frozen.ts";
import { type Path, throwIfAny } from "../../base/issues.ts";
import { isMapping, type Mapping, mappingOf } from "../../base/mapping.ts";
import { markerOf } from "../markers.ts";
import { decodeValue, reviveMarker } from "../value_decoder.ts";
import {
  DAMAGED,
  isPackingKey,
  joinedBytes,
  MAX_JOINED_BYTES,
  MAX_PACKED_DEPTH,
  PackedCursor,
  TOO_DEEP_TO_PACK,
  TOO_MUCH_JOINED,
} from "./format.ts";

type Sequence = string | readonly unknown[];

/** V8 holds no longer string. */
const MAX_TEXT = 2 ** 29 - 24;

export class Unpacker {
  readonly table: unknown[] = [];
  /** How deep each entry nests. */
  readonly #heights: number[] = [];
  /** The keys and values in turn, of each mapping that was written so. */
  readonly #pairs = new WeakMap<object, readonly unknown[]>();
  #cursor = new PackedCursor();
  /** How deep the values that were decoded last nest. */
  #height = 0;
  #joinedBytes = 0;
  #known = 0;
  #shift = 0;

  /**
   * `known` is the size of the writer's table before these entries. Writers that work side by side may have added
   * others since. Throws if the value is damaged.
   */
  unpack(value: unknown, shared: unknown = [], path: Path = [], known: number = this.table.length): unknown {
    const cursor = this.#cursor = new PackedCursor(["shared"]);
    [this.#known, this.#shift] = [known, this.table.length - known];
    if (!Array.isArray(shared) || !(this.#shift >= 0)) this.#damaged("The table of shared values is not whole");
    for (const [index, entry] of (Array.isArray(shared) ? shared : []).entries()) {
      this.#height = 0;
      this.table.push(frozenInPlace(cursor.below([index], () => this.#decode(entry, true))));
      this.#heights.push(this.#height);
    }
    throwIfAny(cursor.issues);
    cursor.path.splice(0, 1, ...path);
    const decoded = this.#decode(value, false);
    throwIfAny(cursor.issues);
    return decoded;
  }

  #decode(stored: unknown, freezes: boolean): unknown {
    const cursor = this.#cursor;
    if (typeof stored !== "object" || stored === null) return stored;
    if (!Array.isArray(stored) && !isMapping(stored)) return decodeValue(stored, cursor);
    const key = packingKeyOf(stored);
    const siblings = this.#height;
    this.#height = 0;
    const children = cursor.mapChildren(stored, (child) => this.#decode(child, freezes)) as Mapping;
    // The lists and mappings that spell a marker out are no part of its value.
    this.#height += key === "$joined" ? -2 : key === "$shared" || key === "$pairs" ? 0 : 1;
    const marker = markerOf(stored);
    let value: unknown = children;
    if (key) value = this.#revive(key, children[key]);
    else if (marker) value = reviveMarker(marker, children[marker], cursor);
    if (this.#height > MAX_PACKED_DEPTH) cursor.stop(TOO_DEEP_TO_PACK);
    this.#height = Math.max(this.#height, siblings);
    if (value === children) return freezes ? Object.freeze(value) : value;
    if (!freezes || key === "$shared") return value;
    return key === "$joined" || key === "$pairs" ? frozenInPlace(value) : frozen(value);
  }

  #revive(key: string, content: unknown): unknown {
    if (key === "$shared") return this.#entry(content) ?? this.#damaged("This refers to a value that is not there");
    if (key === "$joined") return this.#joined(content);
    if (key === "$pairs") return this.#mapping(content);
    if (key !== "$url") return { [key.slice(1)]: content };
    return typeof content === "string" && URL.canParse(content) ? new URL(content) : this.#damaged("This is no URL");
  }

  #entry(number: unknown): unknown {
    const place = typeof number !== "number" ? -1 : number < this.#known ? number : number + this.#shift;
    if (!Object.hasOwn(this.table, place)) return undefined;
    this.#height = Math.max(this.#height, this.#heights[place]!);
    return this.table[place];
  }

  #joined(content: unknown): Sequence | undefined {
    const parts = Array.isArray(content) ? content.map((part) => this.#part(part)) : [];
    const isText = typeof parts[0] === "string";
    if (parts.length === 0 || !parts.every((part) => isText ? typeof part === "string" : Array.isArray(part))) {
      return this.#damaged("This joins pieces that are not there");
    }
    const length = parts.reduce((sum, part) => sum + part!.length, 0);
    if (isText && length > MAX_TEXT) this.#cursor.stop(TOO_MUCH_JOINED);
    // Unlike `join`, `+` copies no text until it is read.
    if (isText) return (parts as string[]).reduce((text, part) => text + part);
    const list: unknown[] = [];
    for (const part of parts) for (let index = 0; index < part!.length; index++) list.push(part![index]);
    return list;
  }

  #part(part: unknown): Sequence | undefined {
    if (!Array.isArray(part)) return (isMapping(part) ? part.items : part) as Sequence;
    const [number, from, length] = part;
    const entry = this.#entry(number);
    const source = isMapping(entry) ? this.#pairs.get(entry) : entry;
    if (typeof source !== "string" && !Array.isArray(source)) return undefined;
    const fits = Number.isInteger(from) && Number.isInteger(length) && from >= 0 && length > 0;
    if (!fits || from + length > source.length) return undefined;
    this.#joinedBytes += joinedBytes(typeof source === "string", length);
    if (this.#joinedBytes > MAX_JOINED_BYTES) this.#cursor.stop(TOO_MUCH_JOINED);
    return length === source.length ? source : source.slice(from, from + length);
  }

  #mapping(pairs: unknown): Mapping | undefined {
    const keys = Array.isArray(pairs) && pairs.length % 2 === 0 && pairs.filter((_, index) => index % 2 === 0);
    if (!keys || !keys.every((key) => typeof key === "string")) return this.#damaged("These are not keys and values");
    const mapping = mappingOf(keys, (_, index) => pairs[2 * index + 1]);
    this.#pairs.set(mapping, pairs);
    return mapping;
  }

  #damaged(problem: string): undefined {
    return this.#cursor.fail("invalid_value", `${problem}. ${DAMAGED}`);
  }
}

function packingKeyOf(stored: object): string | undefined {
  if (Array.isArray(stored)) return undefined;
  for (const key in stored) return isPackingKey(key) && Object.keys(stored).length === 1 ? key : undefined;
  return undefined;
}
