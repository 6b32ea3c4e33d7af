/** Decides what becomes of each entry of a list or mapping when a document changes. */
import { appendTo, isDeepEqual, isMapping, type Mapping, ownValue } from "../../base/mapping.ts";
import { FLAG_SHORTHAND_KEYS } from "../../graph/flags.ts";
import type { EntrySpan, ValueSpan } from "./spans.ts";

/** One entry of the new text. `before` and `after` are canonical values, so a spelled-out default is in neither. */
export type EditStep =
  | { readonly action: "keep" | "remove"; readonly entry: EntrySpan }
  | { readonly action: "change"; readonly entry: EntrySpan; readonly before: unknown; readonly after: unknown }
  | { readonly action: "add"; readonly key: string; readonly after: unknown };

/** The steps, in the new text's order, or `undefined` when the value must be written afresh. */
export function planEdit(span: ValueSpan, before: unknown, after: unknown): EditStep[] | undefined {
  const steps = span.kind === "mapping"
    ? isMapping(before) && isMapping(after) && planMapping(span.entries, before, after)
    : Array.isArray(before) && Array.isArray(after) && planList(span.entries, before, after);
  return steps && steps.some((step) => step.action !== "remove") ? steps : undefined;
}

function planMapping(typed: readonly EntrySpan[], before: Mapping, after: Mapping): EditStep[] | undefined {
  const shared = (one: Mapping, other: Mapping): string[] =>
    Object.keys(one).filter((key) => Object.hasOwn(other, key));
  const keepsOrder = isDeepEqual(shared(before, after), shared(after, before));
  // An alias must stay below its anchor.
  if (!keepsOrder && typed.some(holdsAnchor)) return undefined;
  const entries = keepsOrder ? typed : inOrderOf(after, typed);

  const written = new Set(entries.map((entry) => entry.key));
  const differs = (key: string): boolean => !isDeepEqual(ownValue(before, key), ownValue(after, key));
  // `inject_tools: true` and the like are part of `flags`, so they go when it changes.
  const isStaleFlag = (key: string): boolean =>
    FLAG_SHORTHAND_KEYS.includes(key) && !(key in before) && differs("flags");
  // A key that the mapping has without spelling it out came from a merge, and cannot be removed here.
  const isInherited = (key: string): boolean =>
    !written.has(key) && !(key === "flags" && [...written].some(isStaleFlag));
  if (Object.keys(before).some((key) => !Object.hasOwn(after, key) && isInherited(key))) return undefined;

  /** The new keys that follow each written one. Those under `undefined` come first. */
  const following = new Map<string | undefined, EditStep[]>();
  let previous: string | undefined;
  for (const key of Object.keys(after)) {
    if (written.has(key)) previous = key;
    else if (differs(key)) appendTo(following, previous, { action: "add", key, after: after[key] });
  }
  const steps = entries.flatMap((entry): EditStep[] => {
    const [was, now] = [ownValue(before, entry.key), ownValue(after, entry.key)];
    const removed = isStaleFlag(entry.key) || (now === undefined && was !== undefined);
    return [removed ? { action: "remove", entry } : changeOf(entry, was, now), ...following.get(entry.key) ?? []];
  });
  const first = following.get(undefined) ?? [];
  // Settings have no order of their own, so a new one goes last, where it moves nothing.
  return "type" in after && previous === undefined ? [...steps, ...first] : [...first, ...steps];
}

function holdsAnchor({ value }: EntrySpan): boolean {
  return value.anchor !== undefined || value.entries.some(holdsAnchor);
}

/** Sorts entries by the mapping's keys. An entry that the mapping lacks stays behind the one that it followed. */
function inOrderOf(mapping: Mapping, entries: readonly EntrySpan[]): EntrySpan[] {
  const places = new Map(Object.keys(mapping).map((key, index) => [key, index]));
  let place = -1;
  return entries.map((entry) => ({ entry, place: place = places.get(entry.key) ?? place }))
    .sort((a, b) => a.place - b.place).map(({ entry }) => entry);
}

function changeOf(entry: EntrySpan, before: unknown, after: unknown): EditStep {
  if (isDeepEqual(before, after)) return { action: "keep", entry };
  return { action: "change", entry, before, after: entry.key === "flags" ? inTypedOrder(entry, after) : after };
}

/** Keeps the flags that stay in the order in which they were typed. */
function inTypedOrder({ value }: EntrySpan, flags: unknown): unknown {
  if (!Array.isArray(flags)) return flags;
  const typed = value.entries.map((item) => item.value.text).filter((flag) => flags.includes(flag));
  return [...new Set([...typed, ...flags])];
}

function planList(entries: readonly EntrySpan[], canonical: unknown[], after: unknown[]): EditStep[] | undefined {
  // Flags are sorted when they are read, so words are matched as they are written.
  const isWords = canonical.every((item) => typeof item === "string");
  const before = isWords ? entries.map((entry) => entry.value.text) : canonical;
  if (before.length !== entries.length) return undefined;

  /** The indexes at which each old item stands, last first. */
  const places = new Map<string, number[]>();
  for (let index = before.length - 1; index >= 0; index--) appendTo(places, JSON.stringify(before[index]), index);
  const steps: EditStep[] = [];
  let next = 0;
  let pending: unknown[] = [];
  /** Pairs the pending new items with the old ones before `until`, and adds or removes the rest. */
  const catchUp = (until: number): void => {
    for (const item of pending) {
      if (next < until) steps.push(changeOf(entries[next]!, before[next++], item));
      else steps.push({ action: "add", key: "", after: item });
    }
    while (next < until) steps.push({ action: "remove", entry: entries[next++]! });
    pending = [];
  };
  for (const item of after) {
    const indexes = places.get(JSON.stringify(item)) ?? [];
    while (indexes.at(-1)! < next) indexes.pop();
    const index = indexes.pop();
    if (index === undefined) pending.push(item);
    else {
      catchUp(index);
      steps.push({ action: "keep", entry: entries[next++]! });
    }
  }
  catchUp(entries.length);
  return steps;
}
