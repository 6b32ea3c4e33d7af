/**
 * Bounds how much work runs at once, at any depth. Work that starts other work lends it its own slot, and only a second
 * piece beside the first needs one from the pool. So a parent that waits for its children never keeps them waiting.
 *
 * @module
 */

/** The slots of one run. */
export class SlotPool {
  /** The run itself holds the first slot. */
  free: number;
  /** Those whose work waits for a slot, in the order in which they are served. */
  readonly waiting: Set<Slots> = new Set();

  constructor(size: number) {
    this.free = Math.floor(size) - 1;
  }
}

/** The slots of whatever starts work: a graph's run, or a step. It must hold a slot itself. */
export class Slots {
  readonly #pool: SlotPool;
  readonly #queue: (() => void)[] = [];
  #running = 0;

  constructor(pool: SlotPool) {
    this.#pool = pool;
  }

  /** Takes a slot for one piece of work. Gives a promise only if it has to wait. */
  take(): Promise<void> | undefined {
    if (this.#running > 0 && this.#pool.free === 0) {
      this.#pool.waiting.add(this);
      return new Promise((resolve) => this.#queue.push(resolve));
    }
    if (this.#running++ > 0) this.#pool.free--;
    return undefined;
  }

  release(): void {
    if (this.#queue.length > 0) return this.#startNext();
    if (--this.#running === 0) return;
    const pool = this.#pool;
    if (pool.waiting.size === 0) return void pool.free++;
    const next = pool.waiting.values().next().value!;
    next.#running++;
    next.#startNext();
  }

  #startNext(): void {
    this.#queue.shift()!();
    if (this.#queue.length === 0) this.#pool.waiting.delete(this);
  }
}
