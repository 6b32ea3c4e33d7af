/** Tasks, and the order in which those that are due may start. */
import { frozen } from "../base/frozen.ts";
import { addTo } from "../base/mapping.ts";
import type { State } from "../base/types.ts";
import { Snapshot } from "../graph/snapshot.ts";
import type { Turn } from "../nodes/flagged.ts";

export interface Task {
  /** Becomes the step's id. */
  readonly id: number;
  readonly node: string;
  readonly wave: number;
  /** The branch's state. */
  readonly state: Snapshot;
  /** What the node sees instead, behind a filter. */
  readonly sees: Snapshot | undefined;
  /** For a join with a merge function: its group, and what each branch shows it. */
  readonly merging: { readonly group: string; readonly states: readonly Snapshot[] } | undefined;
  /** Whether the step before it failed. */
  readonly afterFailure: boolean;
  /** Set from the second round of a turn on. */
  readonly turn: Turn | undefined;
}

export function snapshotOf(state: State): Snapshot {
  return new Snapshot().withAll(frozen(state));
}

export class Agenda<Entry extends { readonly task: Task }> {
  /** By task id, until the task has its step. */
  readonly #open: (Entry | undefined)[] = [];
  readonly #queue: number[] = [];
  #taken = 0;
  /** For each wave, how many of its tasks are not over. */
  readonly #waves: number[] = [];
  #lowestWave = 0;
  /** The tasks that wait for the waves before their own. */
  readonly #held = new Map<number, number[]>();

  get nextId(): number {
    return this.#open.length;
  }

  get(id: number): Entry | undefined {
    return this.#open[id];
  }

  /** The entries that have no step yet. */
  all(): Entry[] {
    return this.#open.filter((entry) => entry !== undefined);
  }

  add(entry: Entry, waitsForEarlier: boolean): void {
    const { id, wave } = entry.task;
    this.#open.push(entry);
    this.#waves[wave] = (this.#waves[wave] ?? 0) + 1;
    this.#lowestWave = Math.min(this.#lowestWave, wave);
    if (!waitsForEarlier) this.#queue.push(id);
    else addTo(this.#held, wave, id);
  }

  /** A task that is not `over` has paused, and later waves still wait for it. */
  remove({ id, wave }: Task, over: boolean): void {
    this.#open[id] = undefined;
    if (over) this.#waves[wave]!--;
  }

  take(): Entry | undefined {
    if (this.#held.size > 0) {
      while (this.#lowestWave < this.#waves.length && !this.#waves[this.#lowestWave]) this.#lowestWave++;
      for (const id of this.#held.get(this.#lowestWave) ?? []) this.#queue.push(id);
      this.#held.delete(this.#lowestWave);
    }
    while (this.#taken < this.#queue.length) {
      const entry = this.#open[this.#queue[this.#taken++]!];
      if (entry) return entry;
    }
  }
}
