/**
 * Each turn of a conversation repeats all the turns before it, in its first state, its requests and its last state.
 * So a turn's entries refer to what the thread carried in, and hold only what is new.
 *
 * @module
 */
import { cached, isDeepEqual, isMapping, type Mapping, mappingOf } from "../base/mapping.ts";
import type { State } from "../base/types.ts";

/** A field's whole value, some items of its list, or its text with more around it. */
type Reference = [field: string] | [field: string, first: number, count: number] | [
  field: string,
  before: string,
  after: string,
];

/** A shorter text takes no more room than a reference. */
const MIN_TEXT = 200;

/** Replaces the parts of values that a thread's fields have too. `tag` marks a reference, so no data may hold it. */
export class Referrer {
  readonly #fields: State;
  readonly #tag: string;
  readonly #texts: [field: string, text: string][] = [];
  /** The field of each list and mapping. */
  readonly #wholes = new Map<object, string>();
  /** Where each item of a list stands, by the item itself and by its `id`. */
  readonly #places = new Map<unknown, readonly [field: string, index: number]>();
  readonly #lists: string[] = [];
  readonly #done = new WeakMap<object, unknown>();

  constructor(fields: State, tag: string) {
    this.#fields = fields;
    this.#tag = tag;
    for (const [field, value] of Object.entries(fields)) {
      if (typeof value === "string" && value.length >= MIN_TEXT) this.#texts.push([field, value]);
      if (isMapping(value)) this.#wholes.set(value, field);
      if (!Array.isArray(value)) continue;
      this.#lists.push(field);
      value.forEach((item, index) => {
        if (typeof item === "object" && item !== null) this.#places.set(item.id ?? item, [field, index]);
      });
    }
  }

  refer<T>(value: T): T {
    if (typeof value === "string") return value.length < MIN_TEXT ? value : this.#text(value) as T;
    if (!Array.isArray(value) && !isMapping(value)) return value;
    if (this.#wholes.has(value)) return this.#reference([this.#wholes.get(value)!]) as T;
    return cached(this.#done, value, () => {
      // A cycle is left for the encoder to refuse.
      this.#done.set(value, value);
      const changed = Array.isArray(value) ? this.#list(value) : mapChanged(value, (item) => this.refer(item));
      return Object.isFrozen(value) ? Object.freeze(changed) : changed;
    }) as T;
  }

  #reference(reference: Reference): Mapping {
    return Object.freeze({ [this.#tag]: Object.freeze(reference) });
  }

  #text(text: string): unknown {
    for (const [field, known] of this.#texts) {
      const at = text.indexOf(known);
      if (at >= 0) return this.#reference([field, text.slice(0, at), text.slice(at + known.length)]);
    }
    return text;
  }

  #list(items: readonly unknown[]): readonly unknown[] {
    const parts: unknown[] = [];
    for (let at = 0; at < items.length;) {
      const range = this.#rangeAt(items, at);
      parts.push(range ? this.#reference(range) : this.refer(items[at]));
      at += range?.[2] ?? 1;
    }
    return parts.length === items.length && parts.every((part, at) => part === items[at]) ? items : parts;
  }

  /** The items of a field's list that these items repeat from `at` on. A copy of the list is known by its start. */
  #rangeAt(items: readonly unknown[], at: number): [string, number, number] | undefined {
    const item = items[at];
    const place = this.#places.get((item as Mapping | undefined)?.id ?? item);
    for (const [field, first] of place ? [place] : this.#lists.map((field) => [field, 0] as const)) {
      const known: readonly unknown[] = this.#fields[field];
      const most = Math.min(items.length - at, known.length - first);
      let count = 0;
      while (count < most && isDeepEqual(items[at + count], known[first + count])) count++;
      if (count > (place ? 0 : 1)) return [field, first, count];
    }
    return undefined;
  }
}

/** The reverse of `refer`. */
export function resolved<T>(root: T, fields: State, tag: string): T {
  const done = new Map<object, unknown>();
  const referenceIn = (value: unknown) => isMapping(value) ? value[tag] as Reference | undefined : undefined;
  function visit(value: unknown): unknown {
    const [field, before, after] = referenceIn(value) ?? [];
    if (field !== undefined) return before === undefined ? fields[field] : before + fields[field] + after;
    if (!Array.isArray(value) && !isMapping(value)) return value;
    return cached(done, value, () => {
      const changed = Array.isArray(value) ? list(value) : mapChanged(value, visit);
      return changed === value ? value : Object.freeze(changed);
    });
  }
  function list(parts: readonly unknown[]): readonly unknown[] {
    const items: unknown[] = [];
    for (const part of parts) {
      const [field, first, count] = referenceIn(part) ?? [];
      if (typeof first !== "number") items.push(visit(part));
      else for (let at = 0, known = fields[field!]; at < Number(count); at++) items.push(known[first + at]);
    }
    return items.length === parts.length && items.every((item, at) => item === parts[at]) ? parts : items;
  }
  return visit(root) as T;
}

/** The mapping itself if no value changes. */
function mapChanged(mapping: Mapping, change: (value: unknown) => unknown): Mapping {
  const keys = Object.keys(mapping);
  const values = keys.map((key) => change(mapping[key]));
  return keys.every((key, at) => Object.is(mapping[key], values[at]))
    ? mapping
    : mappingOf(keys, (_, at) => values[at]);
}
