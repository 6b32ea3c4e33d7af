/** The one walk over data in search of secrets. */
import { Buffer } from "node:buffer";
import type { Path } from "../issues.ts";
import { cached, type Mapping, mappingOf, setKey } from "../mapping.ts";
import { kindOfName, type NameKind } from "./names.ts";

/** Where a text stands. One object is reused for a whole walk. */
export interface Place {
  readonly path: Path;
  /** The kind of name that it stands under. */
  readonly under: NameKind | undefined;
  /** Bytes come as Latin-1 text. In them and in a `URL`, only ASCII without spaces may be put in. */
  readonly form: "value" | "key" | "url" | "bytes";
}

export type ChangeText = (text: string, place: Place) => string;

/** To remember a smaller object costs more than to walk it again, and there may be millions. */
const WORTH_REMEMBERING = 6;

/** Holds a URL that is no longer one without its secret. */
const WRAPPER = "redacted:";

/** Keys whose values stand under their holder's name, as in `{ name: "Cookie", value: "..." }`. */
const VALUE_KEYS = new Set(["default", "const", "value"]);

/**
 * Passes every text of a value through `change`: strings, keys, bytes and URLs. What does not change keeps its
 * identity. Frozen objects in which nothing changed are added to `unchanged`, and those in it are passed over.
 */
export function mapAllTexts<T>(root: T, change: ChangeText, unchanged?: WeakSet<object>): T {
  const place = { path: [] as (string | number)[], under: undefined as Place["under"], form: "value" as Place["form"] };
  const copies = new Map<object, unknown>();
  const open: object[] = [];
  /** For an object that contains itself, the copy that was handed out before it was done. */
  const early = new Map<object, object>();
  /** How much has been walked: values, and characters by the hundred. */
  let work = 0;
  let mayChangeLater = false;

  function text(value: string, form: Place["form"], under?: NameKind): string {
    work += value.length / 100;
    place.form = form;
    place.under = under;
    return change(value, place);
  }

  function at(key: string | number, value: unknown, under: NameKind | undefined): unknown {
    place.path.push(key);
    const changed = visit(value, under);
    place.path.pop();
    return changed;
  }

  function visit(value: unknown, under: NameKind | undefined): unknown {
    work++;
    if (typeof value === "string") return text(value, "value", under);
    if (typeof value === "number" && under === "password") {
      const changed = text(String(value), "value", under);
      return changed === String(value) ? value : changed;
    }
    if (typeof value !== "object" || value === null) return value;
    if (!under && unchanged?.has(value)) return value;
    if (!under && copies.has(value)) return (mayChangeLater = true, copies.get(value));
    if (open.includes(value)) return cached(early, value, emptyLike);
    const [outer, workBefore] = [mayChangeLater, work];
    mayChangeLater = !unchanged || !Object.isFrozen(value);
    open.push(value);
    let copy = inside(value, under);
    open.pop();
    if (early.size > 0 && early.has(value)) copy = fill(early.get(value)!, copy);
    if (!under && (copy !== value || work - workBefore > WORTH_REMEMBERING)) {
      if (copy === value && !mayChangeLater) unchanged!.add(value);
      else copies.set(value, copy);
    }
    mayChangeLater ||= outer;
    return copy;
  }

  function inside(value: object, under: NameKind | undefined): object {
    if (Array.isArray(value)) return isByteList(value) ? bytes(value) : list(value, under);
    const prototype = Object.getPrototypeOf(value);
    if (prototype === Object.prototype || prototype === null) return mapping(value as Mapping, under);
    if (prototype === Map.prototype || prototype === Set.prototype) {
      const items = [...value as Iterable<unknown>];
      const changed = list(items, under);
      return changed === items ? value : new prototype.constructor(changed);
    }
    if (value instanceof URL) {
      const { href } = value;
      const before = href.startsWith(WRAPPER) ? decodeURIComponent(href.slice(WRAPPER.length)) : href;
      const after = text(before, "url");
      if (after === before) return value;
      return new URL(
        URL.canParse(after) && new URL(after).href === after ? after : WRAPPER + encodeURIComponent(after),
      );
    }
    return isByteView(value) || value instanceof ArrayBuffer ? bytes(value) : value;
  }

  function list(items: readonly unknown[], under: NameKind | undefined): readonly unknown[] {
    // In a list of pairs, such as headers or a map's entries, the first of each names the second.
    const isPair = items.length === 2 && typeof place.path.at(-1) === "number";
    let copy: unknown[] | undefined;
    for (let index = 0; index < items.length; index++) {
      const item = items[index];
      const changed = at(index, item, isPair ? (index === 1 ? kindOf(items[0]) : undefined) : under);
      if (!Object.is(changed, item)) (copy ??= [...items])[index] = changed;
    }
    return copy ?? items;
  }

  function mapping(value: Mapping, under: NameKind | undefined): Mapping {
    const keys = Object.keys(value);
    // All of `cookies` or `api_keys` may be secrets, but `password: { type: string }` only describes one.
    const inherited = under === "maybe" && /s$/.test(String(place.path.at(-1))) ? under : undefined;
    let entries: [string, unknown][] | undefined;
    for (let index = 0; index < keys.length; index++) {
      const key = keys[index]!;
      const item = value[key];
      const kind = VALUE_KEYS.has(key) ? kindOf(value.name ?? value.key) ?? under : kindOf(key) ?? inherited;
      place.path.push(key);
      const newKey = text(key, "key");
      const changed = visit(item, kind);
      place.path.pop();
      if (newKey === key && Object.is(changed, item)) continue;
      (entries ??= Object.entries(value))[index] = [newKey, changed];
    }
    if (!entries) return value;
    // Two keys that were blotted alike must stay two.
    const names = new Set<string>();
    for (const [key] of entries) names.add(names.has(key) ? `${key} ${names.size}` : key);
    return Object.setPrototypeOf(mappingOf([...names], (_, index) => entries[index]![1]), Object.getPrototypeOf(value));
  }

  function bytes(value: ArrayBufferView | ArrayBuffer | number[]): object {
    const view = ArrayBuffer.isView(value) ? value : new Uint8Array(value);
    const before = Buffer.from(view.buffer, view.byteOffset, view.byteLength).toString("latin1");
    const after = text(before, "bytes");
    if (after === before) return value;
    const changed = Buffer.from(after, "latin1");
    if (value instanceof Buffer) return changed;
    if (Array.isArray(value)) return [...changed];
    const { buffer } = new Uint8Array(changed);
    return value instanceof ArrayBuffer ? buffer : new (value.constructor as Uint8ArrayConstructor)(buffer);
  }

  return visit(root, undefined) as T;
}

function isByteView(value: object): value is ArrayBufferView {
  return ArrayBuffer.isView(value) && ((value as Partial<Uint8Array>).BYTES_PER_ELEMENT ?? 1) === 1;
}

/** Text as JSON writes a `Buffer`. A list with a number below that of a tab is not text. */
function isByteList(items: unknown[]): items is number[] {
  if (items.length < 4) return false;
  for (const item of items) {
    if (!Number.isInteger(item) || (item as number) < 9 || (item as number) > 255) return false;
  }
  return true;
}

function emptyLike(value: object): object {
  if (value instanceof Map || value instanceof Set) return value instanceof Map ? new Map() : new Set();
  return Array.isArray(value) ? [] : Object.create(Object.getPrototypeOf(value));
}

function fill(empty: object, from: object): object {
  if (empty instanceof Map) { for (const [key, item] of from as typeof empty) empty.set(key, item); }
  else if (empty instanceof Set) { for (const item of from as typeof empty) empty.add(item); }
  else for (const [key, item] of Object.entries(from)) setKey(empty as Mapping, key, item);
  return empty;
}

function kindOf(name: unknown): NameKind | undefined {
  return typeof name === "string" ? kindOfName(name) : undefined;
}
