/**
 * Every model request repeats the conversation so far, and the tools. Written out, the journal would grow with the
 * square of the steps. So a packed request holds, in place of what an earlier one had, `[first, count]`.
 *
 * @module
 */
import type { Run, Step } from "../graph/step.ts";
import { encode } from "./protocol.ts";

type Range = [first: number, count: number];
type ListChange = (list: readonly unknown[]) => unknown[];

/** The messages and tools of the requests so far. All who unpack the same steps in order number them alike. */
export class Repeats {
  readonly #items: unknown[] = [];
  /** Only a writer needs these, so they are filled late. */
  readonly #numbers = new Map<string, number>();
  #numbered = 0;
  readonly #keys = new WeakMap<object, string>();

  get size(): number {
    return this.#items.length;
  }

  /** Learns nothing, since the steps may never reach the journal. Unpack them with the present `size`. */
  pack(steps: readonly Step[]): Step[] {
    for (; this.#numbered < this.size; this.#numbered++) {
      this.#numbers.set(this.#keyOf(this.#items[this.#numbered]), this.#numbered);
    }
    const own = new Map<string, number>();
    return withLists(steps, (list) => {
      const packed: unknown[] = [];
      for (const item of list) {
        const key = this.#keyOf(item);
        const number = this.#numbers.get(key) ?? own.get(key);
        const last = packed.at(-1) as Range;
        if (number === undefined) {
          own.set(key, this.size + own.size);
          packed.push(item);
        } else if (Array.isArray(last) && last[0] + last[1] === number) last[1]++;
        else packed.push([number, 1]);
      }
      return packed;
    });
  }

  /** `known` is the writer's `size`. Steps that ran beside these may have added to it since. */
  unpack(steps: readonly Step[], known: number): Step[] {
    const shift = this.size - known;
    return withLists(steps, (list) =>
      list.flatMap((item) => {
        if (!Array.isArray(item)) return this.#items[this.#items.push(item) - 1];
        const [first, count] = item as Range;
        return Array.from({ length: count }, (_, at) => this.#items[first + at + (first + at < known ? 0 : shift)]);
      }));
  }

  #keyOf(item: unknown): string {
    let key = this.#keys.get(item as object);
    if (key === undefined) this.#keys.set(item as object, key = encode(item));
    return key;
  }
}

export function packRun<R extends Run>(run: R): R {
  return withSteps(run, (steps) => new Repeats().pack(steps));
}

export function unpackRun<R extends Run>(run: R): R {
  return withSteps(run, (steps) => new Repeats().unpack(steps, 0));
}

function withSteps<R extends Run>(run: R, change: (steps: readonly Step[]) => Step[]): R {
  const all = change([...run.steps, ...run.unfinished]);
  return { ...run, steps: all.slice(0, run.steps.length), unfinished: all.slice(run.steps.length) };
}

function withLists(steps: readonly Step[], change: ListChange): Step[] {
  return steps.map((step) => {
    const { modelCalls, nested, runs } = step;
    if (modelCalls.length === 0 && !nested && !runs) return step;
    return {
      ...step,
      modelCalls: modelCalls.map((call) => {
        const { messages, tools } = call.request;
        const request = { ...call.request, messages: change(messages), ...tools && { tools: change(tools) } };
        return { ...call, request: request as typeof call.request };
      }),
      ...nested && { nested: withLists(nested, change) },
      ...runs && { runs: runs.map((run) => withSteps(run, (inner) => withLists(inner, change))) },
    };
  });
}
