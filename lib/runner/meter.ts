/** Holds the work that one step starts to the run's limits. */
import { AsyncLocalStorage } from "node:async_hooks";
import type { ModelCallRecord } from "../graph/step.ts";
import type { RunScope } from "./host.ts";
import type { RecordKind, Records } from "./journal.ts";
import { Slots } from "./slots.ts";

/** A tool call, nested node or nested graph that is under way. */
interface Frame {
  /** The slots of the step that started it. */
  readonly owner: Slots;
  readonly outer: Frame | undefined;
  /** For what it starts through that step's context. */
  slots?: Slots;
}

/** A tool or nested node may use its step's own context. That work is its child, and must not queue behind it. */
const frames = new AsyncLocalStorage<Frame>();

export class Meter {
  /** Whether a limit has ended some of the step's work. The step is then stopped, whatever its code catches. */
  wasRefused = false;
  readonly #scope: RunScope;
  readonly #slots: Slots;

  constructor(scope: RunScope) {
    this.#scope = scope;
    this.#slots = new Slots(scope.limits.pool);
  }

  /** Performs work once it has a slot. `earlier` is its record, if the step has begun it before. */
  async run<Kind extends RecordKind>(
    kind: Kind,
    work: Partial<Records[Kind]>,
    earlier: Records[Kind] | undefined,
    perform: () => Promise<Records[Kind]>,
  ): Promise<Records[Kind]> {
    const { limits, stop } = this.#scope;
    const isNesting = kind === "nested" || kind === "runs";
    if (kind === "questions" || (earlier && !isNesting)) return await perform();
    const outer = frames.getStore();
    const slots = this.#slotsIn(outer);
    const slot = slots.take();
    if (slot) await slot;
    try {
      const turn = limits.yieldIfDue();
      if (turn) await turn;
      stop.signal.throwIfAborted();
      if (kind === "modelCalls") {
        const call = () => (stop.signal.throwIfAborted(), perform() as Promise<ModelCallRecord>);
        return await limits.callModel((work as Partial<ModelCallRecord>).request!, call) as Records[Kind] ??
          this.refuse();
      }
      if (kind === "nested" && !earlier && !limits.startStep()) this.refuse();
      return await frames.run({ owner: this.#slots, outer }, perform);
    } finally {
      slots.release();
    }
  }

  refuse(): never {
    this.wasRefused = true;
    throw new Error(this.#scope.limits.failure!.message);
  }

  #slotsIn(frame: Frame | undefined): Slots {
    while (frame && frame.owner !== this.#slots) frame = frame.outer;
    return frame ? frame.slots ??= new Slots(this.#scope.limits.pool) : this.#slots;
  }
}
