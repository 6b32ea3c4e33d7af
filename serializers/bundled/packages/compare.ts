/**
 * Lays the live packages beside their pristine snapshot. What has a counterpart there exists in any process, and gets
 * a path. Where the two differ, the program or the package has changed something since it was loaded.
 */
import { types } from "node:util";
import { getOrCreate } from "../../collections.ts";
import type { Internals } from "../../inspector/internals.ts";
import { hasIdentity, isObject } from "../reflect.ts";
import { kindOf, type LiveSlot, publicSlots, summaryOf } from "../slots.ts";
import { type Held, hiddenSlots, labelOf, mayHide, type Snapshot, weakEntriesOf } from "./snapshot.ts";

/** A live value that the packages hold when they have just been loaded. */
export interface Match {
  readonly value: WeakKey;
  /** Its place in the snapshot. */
  readonly place: number;
  /** The last step of the path to it. A module has none. */
  readonly via: { readonly holder: Match; readonly slot: LiveSlot } | undefined;
}

/** A slot of a matched value, as it is now and as it was. */
export interface Difference {
  readonly holder: Match;
  readonly slot: LiveSlot;
  /** Missing if the slot was removed. */
  readonly now: { readonly value: unknown } | undefined;
  /** Missing if the slot was added. */
  readonly was: Held | undefined;
}

export interface Comparison {
  readonly matches: ReadonlyMap<unknown, Match>;
  readonly differences: readonly Difference[];
  /** The matched functions whose text names a variable, by its name. */
  readonly users: ReadonlyMap<string, readonly object[]>;
  /** The entries of the packages' weak collections whose keys are not the packages' own. */
  readonly weakEntries: readonly WeakEntry[];
}

export interface WeakEntry {
  readonly holder: Match;
  readonly key: WeakKey;
  readonly value: unknown;
}

export interface LiveProcess {
  inspect(values: readonly object[]): Promise<Internals[]>;
  /** Whether the value is the runtime's, and so no part of a package. */
  isBuiltin(value: unknown): boolean;
}

type Pair = Difference & { readonly now: { readonly value: unknown } };

export async function compare(roots: readonly object[], snapshot: Snapshot, live: LiveProcess): Promise<Comparison> {
  const comparer = new Comparer(snapshot, live);
  await comparer.run(roots);
  const { matches, differences, users, weakEntries } = comparer;
  return { matches, differences, users, weakEntries };
}

/** The root that a path to the value starts from, by its place, and that path. */
export function pathTo(match: Match): { root: number; path: LiveSlot[] } {
  const path: LiveSlot[] = [];
  for (; match.via; match = match.via.holder) path.unshift(match.via.slot);
  return { root: match.place, path };
}

class Comparer implements Comparison {
  readonly matches = new Map<unknown, Match>();
  readonly differences: Difference[] = [];
  readonly users = new Map<string, object[]>();
  weakEntries: WeakEntry[] = [];
  readonly #snapshot: Snapshot;
  readonly #live: LiveProcess;
  readonly #taken = new Set<number>();
  /** Matches whose public slots, and whose hidden ones, are still to be compared. */
  #open: Match[] = [];
  #hiding: Match[] = [];
  /** Objects of the right type with other contents. Each waits, as it may be another of the package's, moved here. */
  #altered: Pair[] = [];

  constructor(snapshot: Snapshot, live: LiveProcess) {
    this.#snapshot = snapshot;
    this.#live = live;
  }

  /** Public paths come first, because following a hidden one needs the inspector when the file is loaded. */
  async run(roots: readonly object[]): Promise<void> {
    roots.forEach((value, place) => this.#match({ value, place, via: undefined }));
    do {
      while (this.#open.length + this.#altered.length > 0) {
        for (const holder of this.#open) this.#compareSlots(holder, publicSlots(holder.value as object), false);
        this.#open = [];
        for (const pair of this.#altered.splice(0)) this.#comparePair(pair, true);
      }
      await this.#compareHidden(this.#hiding.splice(0));
      this.#compareWeak();
    } while (this.#open.length + this.#altered.length + this.#hiding.length > 0);
  }

  #match(match: Match): void {
    this.matches.set(match.value, match);
    this.#taken.add(match.place);
    if (!isObject(match.value) || !this.#snapshot[match.place]!.slots) return;
    this.#open.push(match);
    if (mayHide(match.value)) this.#hiding.push(match);
  }

  async #compareHidden(holders: readonly Match[]): Promise<void> {
    const found = await this.#live.inspect(holders.map(({ value }) => value as object));
    holders.forEach((holder, index) => {
      const [value, internals] = [holder.value as object, found[index]!];
      const slots = hiddenSlots(value, internals);
      for (const [slot] of slots) {
        if (typeof slot === "object" && "variable" in slot) {
          getOrCreate(this.users, slot.variable, () => []).push(value);
        }
      }
      this.#compareSlots(holder, slots, true);
      if (!types.isWeakMap(value) && !types.isWeakSet(value)) return;
      for (const [key, value] of weakEntriesOf(internals)) this.weakEntries.push({ holder, key, value });
    });
  }

  #compareWeak(): void {
    this.weakEntries = this.weakEntries.filter(({ holder, key, value }) => {
      const place = this.matches.get(key)?.place;
      if (place === undefined) return true;
      const was = this.#snapshot[holder.place]!.weak!.get(place);
      this.#comparePair({ holder, slot: { entry: key }, now: { value }, was }, false);
      return false;
    });
  }

  #compareSlots(holder: Match, slots: readonly [LiveSlot, unknown][], areHidden: boolean): void {
    const pristine = this.#snapshot[holder.place]!.slots!;
    const labels = new Set<string>();
    for (const [slot, value] of slots) {
      const label = labelOf(slot);
      // Of two symbols with one description, a path finds the first.
      if (labels.has(label)) continue;
      labels.add(label);
      this.#comparePair({ holder, slot, now: { value }, was: pristine.get(label) }, false);
    }
    // A hidden slot cannot be removed.
    for (const [label, was] of areHidden ? [] : pristine) {
      if (labels.has(label) || /^\{"(variable|private|internal)"/.test(label)) continue;
      this.differences.push({
        holder,
        slot: label[0] === "." ? label.slice(1) : JSON.parse(label),
        now: undefined,
        was,
      });
    }
  }

  #comparePair(pair: Pair, mayBeAltered: boolean): void {
    const { holder, slot, now: { value }, was } = pair;
    if (typeof was !== "number" || !hasIdentity(value)) {
      if (hasIdentity(value) || was !== kindOf(value)) this.differences.push(pair);
      return;
    }
    const item = this.#snapshot[was]!;
    const known = this.matches.get(value);
    // A worker has built-ins of its own, which need not look the same.
    if (known?.place === was || (this.#live.isBuiltin(value) && (!item.slots || item.kind.endsWith(kindOf(value))))) {
      return;
    }
    if (known || this.#taken.has(was) || item.kind !== kindOf(value)) this.differences.push(pair);
    else if (mayBeAltered || item.summary === summaryOf(value)) {
      this.#match({ value, place: was, via: { holder, slot } });
    } else this.#altered.push(pair);
  }
}
