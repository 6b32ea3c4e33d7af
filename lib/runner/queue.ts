/** Tasks, and the order in which they may start. */
import { appendTo } from "../base/mapping.ts";
import type { Merge } from "../graph/edge.ts";
import type { Snapshot } from "../graph/snapshot.ts";
import type { Step } from "../graph/step.ts";
import type { Turn } from "../nodes/flagged.ts";

/** A step that is due. */
export interface Task {
  /** Becomes the step's id. */
  readonly id: number;
  readonly node: string;
  readonly wave: number;
  /** The branch's state. */
  readonly state: Snapshot;
  /** What the node sees instead, if its edge has a filter. */
  readonly sees: Snapshot | undefined;
  /** For a join with a merge function: that function, and the state of each branch. */
  readonly merging: { readonly merge: Merge; readonly states: readonly Snapshot[] } | undefined;
  /** Whether the step before it failed. */
  readonly afterFailure: boolean;
  /** Set from the second round of a turn on. */
  readonly turn: Turn | undefined;
  /** For a `cacheable` node: its latest steps that led to this one. */
  readonly cached: readonly Step[];
  /** In a resumed run: this step as it stood when it paused, was stopped or failed. */
  readonly earlier: Step | undefined;
}

/** First in, first out, except that a task may wait until every task of an earlier wave has finished. */
export class TaskQueue<Entry extends { readonly task: Task }> {
  /** By task id, until the task has its step. */
  readonly #pending: (Entry | undefined)[] = [];
  readonly #ready: number[] = [];
  #taken = 0;
  /** For each wave, how many of its tasks have not finished. */
  readonly #unfinished: number[] = [];
  #lowestWave = 0;
  /** By wave, the tasks that wait for the earlier waves. */
  readonly #waiting = new Map<number, number[]>();

  get nextId(): number {
    return this.#pending.length;
  }

  get(id: number): Entry | undefined {
    return this.#pending[id];
  }

  /** The tasks that have no step yet. */
  pending(): Task[] {
    return this.#pending.filter((entry) => entry !== undefined).map(({ task }) => task);
  }

  add(entry: Entry, waitsForEarlier: boolean): void {
    const { id, wave } = entry.task;
    this.#pending.push(entry);
    this.#unfinished[wave] = (this.#unfinished[wave] ?? 0) + 1;
    this.#lowestWave = Math.min(this.#lowestWave, wave);
    if (waitsForEarlier) appendTo(this.#waiting, wave, id);
    else this.#ready.push(id);
  }

  /** Leaves an id unused. */
  skip(): void {
    this.#pending.push(undefined);
  }

  /** Later waves still wait for a task that has paused instead of finishing. */
  remove({ id, wave }: Task, isFinished: boolean): void {
    this.#pending[id] = undefined;
    if (isFinished) this.#unfinished[wave]!--;
  }

  take(): Entry | undefined {
    if (this.#waiting.size > 0) {
      while (this.#lowestWave < this.#unfinished.length && !this.#unfinished[this.#lowestWave]) this.#lowestWave++;
      for (const id of this.#waiting.get(this.#lowestWave) ?? []) this.#ready.push(id);
      this.#waiting.delete(this.#lowestWave);
    }
    let entry: Entry | undefined;
    while (!entry && this.#taken < this.#ready.length) entry = this.#pending[this.#ready[this.#taken++]!];
    return entry;
  }
}
