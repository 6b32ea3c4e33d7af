/** The tasks that are due, in the order in which they may start. */
import { addTo } from "../base/lists.ts";
import type { Task } from "./task.ts";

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
