/** Decides what becomes of each entry of a list or mapping when a document changes. */
import { addTo, isMapping, type Mapping, ownValue, sameData } from "../../base/mapping.ts";
import { FLAG_SHORTHAND_KEYS } from "../../graph/flags.ts";
import type { Entry, Syntax } from "./syntax.ts";

/** One entry of the new text. `before` and `after` are canonical values, so a spelled-out default is in neither. */
export type Step =
  | { readonly action: "keep" | "remove"; readonly entry: Entry }
  | { readonly action: "change"; readonly entry: Entry; readonly before: unknown; readonly after: unknown }
  | { readonly action: "add"; readonly key: string; readonly after: unknown };

/** The steps, in the new text's order, or `undefined` when the value must be written afresh. */
export function planEdit(syntax: Syntax, before: unknown, after: unknown): Step[] | undefined {
  let steps: Step[] | undefined;
  if (syntax.kind === "mapping" && isMapping(before) && isMapping(after)) {
    steps = planMapping(syntax.entries, before, after);
  }
  if (syntax.kind === "list" && Array.isArray(before) && Array.isArray(after)) {
    steps = planList(syntax.entries, before, after);
  }
  return steps?.some((step) => step.action !== "remove") ? steps : undefined;
}

function planMapping(typed: readonly Entry[], before: Mapping, after: Mapping): Step[] | undefined {
  const shared = (one: Mapping, other: Mapping): string[] =>
    Object.keys(one).filter((key) => Object.hasOwn(other, key));
  const keepsOrder = sameData(shared(before, after), shared(after, before));
  // An alias must stay below its anchor.
  if (!keepsOrder && typed.some(holdsAnchor)) return undefined;
  const entries = keepsOrder ? typed : inOrderOf(after, typed);

  const written = new Set(entries.map((entry) => entry.key));
  const differs = (key: string): boolean => !sameData(ownValue(before, key), ownValue(after, key));
  // `inject_tools: true` and the like are part of `flags`, so they go when it changes.
  const isStaleFlag = (key: string): boolean =>
    FLAG_SHORTHAND_KEYS.includes(key) && !(key in before) && differs("flags");
  const isInherited = (key: string): boolean =>
    !written.has(key) && !(key === "flags" && [...written].some(isStaleFlag));
  if (Object.keys(before).some((key) => !Object.hasOwn(after, key) && isInherited(key))) return undefined;

  /** The new keys that follow each written one. Those under `undefined` come first. */
  const following = new Map<string | undefined, Step[]>();
  let previous: string | undefined;
  for (const key of Object.keys(after)) {
    if (written.has(key)) previous = key;
    else if (differs(key)) {
      const step: Step = { action: "add", key, after: after[key] };
      addTo(following, previous, step);
    }
  }
  const steps = entries.flatMap((entry): Step[] => {
    const [was, now] = [ownValue(before, entry.key), ownValue(after, entry.key)];
    const removed = isStaleFlag(entry.key) || (now === undefined && was !== undefined);
    return [removed ? { action: "remove", entry } : changeOf(entry, was, now), ...following.get(entry.key) ?? []];
  });
  const first = following.get(undefined) ?? [];
  // Settings have no order of their own, so a new one goes last, where it moves nothing.
  return "type" in after && previous === undefined ? [...steps, ...first] : [...first, ...steps];
}

function holdsAnchor({ value }: Entry): boolean {
  return value.anchor !== undefined || value.entries.some(holdsAnchor);
}

/** An entry that the mapping lacks stays behind the one that it followed. */
function inOrderOf(mapping: Mapping, entries: readonly Entry[]): Entry[] {
  const places = new Map(Object.keys(mapping).map((key, index) => [key, index]));
  let place = -1;
  return entries.map((entry) => ({ entry, place: place = places.get(entry.key) ?? place }))
    .sort((a, b) => a.place - b.place).map(({ entry }) => entry);
}

function changeOf(entry: Entry, before: unknown, after: unknown): Step {
  if (sameData(before, after)) return { action: "keep", entry };
  return { action: "change", entry, before, after: entry.key === "flags" ? inTypedOrder(entry, after) : after };
}

function inTypedOrder({ value }: Entry, flags: unknown): unknown {
  if (!Array.isArray(flags)) return flags;
  return [
    ...new Set([...value.entries.map((item) => item.value.text).filter((flag) => flags.includes(flag)), ...flags]),
  ];
}

function planList(entries: readonly Entry[], canonical: unknown[], after: unknown[]): Step[] | undefined {
  // Flags are sorted when they are read, so words are matched as they are written.
  const isWords = canonical.every((item) => typeof item === "string");
  const before = isWords ? entries.map((entry) => entry.value.text) : canonical;
  if (before.length !== entries.length) return undefined;

  /** For each item, where it stands, last place first. */
  const places = new Map<string, number[]>();
  for (let index = before.length - 1; index >= 0; index--) {
    const item = JSON.stringify(before[index]);
    addTo(places, item, index);
  }
  const steps: Step[] = [];
  let next = 0;
  let pending: unknown[] = [];
  /** Between two items that stay, the others are paired off in order. */
  const catchUp = (until: number): void => {
    for (const item of pending) {
      steps.push(
        next < until ? changeOf(entries[next]!, before[next++], item) : { action: "add", key: "", after: item },
      );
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
