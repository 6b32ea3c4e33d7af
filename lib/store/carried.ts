/**
 * Each turn of a conversation repeats all the turns before it, in its first state, its requests and its last state.
 * So a turn's entries refer to what the thread carried in, and hold only what is new.
 *
 * @module
 */
import { cached, isDeepEqual, isMapping, type Mapping, mappingOf } from "../base/mapping.ts";
import type { State } from "../base/types.ts";

/** A field's name, and then keys inside it. */
type Path = readonly string[];

/** Some items of a list, as they are or as a model is sent them. */
type Range = readonly [path: Path, first: number, count: number, sent?: true];

/** A mapping, whose changed entries stand beside the reference; a range; or a text with more around it. */
type Reference = readonly [path: Path] | Range | readonly [path: Path, before: string, after: string];

/** A shorter text takes no more room than a reference. */
const MIN_TEXT = 200;
/** A mapping with more keys is a table, which is stored as its changes. A smaller one is looked into. */
const MAX_RECORD_KEYS = 16;
const MAX_PATH = 4;

interface List {
  readonly path: Path;
  readonly items: readonly unknown[];
  readonly isSent: boolean;
  /** Where each item first stands, by its `clueTo`. It is made when it is first needed. */
  places?: Map<unknown, number>;
}

const sentForms = new WeakMap<Mapping, Mapping>();

/** A message as requests usually have it. Stores depend on this, so it stays as it is even if requests change. */
function sentForm(item: unknown): unknown {
  if (!isMapping(item)) return item;
  return cached(sentForms, item, ({ role, content, parts, turn, providerOptions }) =>
    Object.freeze(
      parts && !content
        ? { role, parts }
        : { role, content: turn ?? content, ...Boolean(providerOptions) && { providerOptions } },
    ));
}

/** What an item and its copies are likely to share. */
function clueTo(item: unknown): unknown {
  return isMapping(item) ? item.id ?? item.content ?? item.parts ?? item : item;
}

/** Replaces the parts of values that a thread's fields have too. `tag` marks a reference, so no data may hold it. */
export class Referrer {
  readonly #tag: string;
  readonly #texts: [path: Path, text: string][] = [];
  readonly #lists: List[] = [];
  readonly #tables: [path: Path, table: Mapping, keys: string[]][] = [];
  readonly #wholes = new Map<object, Path>();
  readonly #done = new WeakMap<object, unknown>();

  constructor(fields: State, tag: string) {
    this.#tag = tag;
    for (const [field, value] of Object.entries(fields)) this.#learn([field], value);
    const { messages } = fields;
    if (Array.isArray(messages)) this.#lists.push({ path: ["messages"], items: messages.map(sentForm), isSent: true });
  }

  #learn(path: Path, value: unknown): void {
    if (typeof value === "string" && value.length >= MIN_TEXT) this.#texts.push([path, value]);
    if (Array.isArray(value) && value.length > 0) this.#lists.push({ path, items: value, isSent: false });
    if (!isMapping(value)) return;
    this.#wholes.set(value, path);
    const keys = Object.keys(value);
    if (keys.length > MAX_RECORD_KEYS) this.#tables.push([path, value, keys]);
    else if (path.length < MAX_PATH) { for (const key of keys) this.#learn([...path, key], value[key]); }
  }

  refer<T>(value: T): T {
    if (typeof value === "string") return value.length < MIN_TEXT ? value : this.#text(value) as T;
    if (!Array.isArray(value) && !isMapping(value)) return value;
    if (this.#wholes.has(value)) return this.#reference([this.#wholes.get(value)!]) as T;
    return cached(this.#done, value, () => {
      // A cycle is left for the encoder to refuse.
      this.#done.set(value, value);
      const changed = Array.isArray(value) ? this.#list(value) : this.#mapping(value);
      return Object.isFrozen(value) ? Object.freeze(changed) : changed;
    }) as T;
  }

  #reference(reference: Reference): Mapping {
    return Object.freeze({ [this.#tag]: Object.freeze(reference) });
  }

  #text(text: string): unknown {
    for (const [path, known] of this.#texts) {
      const at = text.indexOf(known);
      if (at >= 0) return this.#reference([path, text.slice(0, at), text.slice(at + known.length)]);
    }
    return text;
  }

  #mapping(mapping: Mapping): Mapping {
    for (const [path, table, known] of this.#tables) {
      const keys = Object.keys(mapping);
      if (!known.every((key, at) => key === keys[at])) continue;
      const changed = keys.filter((key, at) => at >= known.length || !isDeepEqual(mapping[key], table[key]));
      return mappingOf([...changed, this.#tag], (key) => key === this.#tag ? [path] : this.refer(mapping[key]));
    }
    return mapChanged(mapping, (item) => this.refer(item));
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

  /** The most items of a known list that these items repeat from `at` on. */
  #rangeAt(items: readonly unknown[], at: number): Range | undefined {
    let best: Range | undefined;
    for (const list of this.#lists) {
      const { path, items: known, isSent } = list;
      const countFrom = (first: number): number => {
        const most = Math.min(items.length - at, known.length - first);
        let count = 0;
        while (count < most && isDeepEqual(items[at + count], known[first + count])) count++;
        return count;
      };
      let [first, count] = [0, countFrom(0)];
      // What a turn adds to a list is short, and not worth looking for.
      if (count === 0 && items.length - at > 2) count = countFrom(first = placeIn(list, items[at]));
      if (count > (best?.[2] ?? 1)) best = isSent ? [path, first, count, true] : [path, first, count];
    }
    return best;
  }
}

function placeIn(list: List, item: unknown): number {
  if (!list.places) {
    list.places = new Map();
    for (let at = list.items.length - 1; at >= 0; at--) list.places.set(clueTo(list.items[at]), at);
  }
  return list.places.get(clueTo(item)) ?? list.items.length;
}

/** The reverse of `refer`. */
export function resolved<T>(root: T, fields: State, tag: string): T {
  const done = new Map<object, unknown>();
  const referenceIn = (value: unknown) => isMapping(value) ? value[tag] as Reference | undefined : undefined;
  const valueAt = (path: Path) => path.reduce((value, key) => value[key], fields);
  function visit(value: unknown): unknown {
    if (!Array.isArray(value) && !isMapping(value)) return value;
    return cached(done, value, () => {
      const [path, before, after] = referenceIn(value) ?? [];
      if (before !== undefined) return `${before}${valueAt(path!)}${after}`;
      const changed = Array.isArray(value)
        ? list(value)
        : path
        ? table(valueAt(path), value)
        : mapChanged(value, visit);
      return changed === value ? value : Object.freeze(changed);
    });
  }
  function table(known: Mapping, changes: Mapping): Mapping {
    const changed = Object.keys(changes).filter((key) => key !== tag);
    if (changed.length === 0) return known;
    const keys = [...Object.keys(known), ...changed.filter((key) => !Object.hasOwn(known, key))];
    return mappingOf(keys, (key) => Object.hasOwn(changes, key) ? visit(changes[key]) : known[key]);
  }
  function list(parts: readonly unknown[]): readonly unknown[] {
    const items: unknown[] = [];
    for (const part of parts) {
      const [path, first, count, isSent] = referenceIn(part) ?? [];
      if (typeof first !== "number") items.push(visit(part));
      else {
        const known = valueAt(path!);
        for (let at = first; at < first + Number(count); at++) items.push(isSent ? sentForm(known[at]) : known[at]);
      }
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
