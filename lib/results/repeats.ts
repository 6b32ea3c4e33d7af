/**
 * Reads how version 1 stored what repeats. The messages and tools of each request, and the messages of each subgraph
 * run, were numbered as they first occurred, and later lists refer to them.
 *
 * @module
 */
import { frozen } from "../base/frozen.ts";
import { refusal } from "../base/issues.ts";
import { isMapping } from "../base/mapping.ts";
import type { State } from "../base/types.ts";
import type { ModelCallRecord, Run, Step } from "../graph/step.ts";
import { type Rewrite, rewriteStep } from "../runner/history.ts";

/** Items that have occurred before. */
type Range = [first: number, count: number];
/** A new message whose text begins as an earlier one's does, such as a ledger that has grown by a line. */
type Continuation = [earlier: number, characters: number, rest: string];
type TextMessage = { readonly role: unknown; readonly content: string };

const MIN_SHARED_TEXT = 500;
// A few bytes can stand for a long list, so a small file could otherwise fill the memory.
const MAX_UNPACKED_BYTES = 2 ** 30;
const BYTES_PER_ITEM = 8;

/** The items seen so far. Readers that unpack the same steps in the same order give them the same numbers. */
export class Repeats {
  readonly #items: unknown[] = [];
  #unpackedBytes = 0;

  get size(): number {
    return this.#items.length;
  }

  /** `known` is what `size` was when the steps were packed. Parallel steps may have added items since. */
  unpack(steps: readonly Step[], known: number): Step[] {
    const shift = this.size - known;
    const itemAt = (number: number): unknown => {
      const place = number < known ? number : number + shift;
      if (!Number.isInteger(place) || place < 0 || place >= this.size) throw damaged();
      return this.#items[place];
    };
    return mapLists(steps, (packed) => {
      const list: unknown[] = [];
      for (const item of packed) {
        if (Array.isArray(item) && item.length === 2) {
          const [first, count] = item as Range;
          if (!Number.isInteger(first) || !Number.isInteger(count) || count < 1 || count > this.size) throw damaged();
          this.#unpackedBytes = checkMemory(this.#unpackedBytes + count * BYTES_PER_ITEM);
          for (let at = 0; at < count; at++) list.push(itemAt(first + at));
          continue;
        }
        const whole = !Array.isArray(item) ? item : item.length === 1 ? item[0] : this.#continued(item, itemAt);
        // Many lists will hold this one object.
        list.push(this.#items[this.#items.push(frozen(whole)) - 1]);
      }
      return list;
    });
  }

  #continued(continuation: unknown[], itemAt: (number: number) => unknown): TextMessage {
    const [number, characters, rest] = continuation as Continuation;
    const earlier = itemAt(number);
    if (!isLongText(earlier) || typeof rest !== "string" || !Number.isInteger(characters) || characters < 0) {
      throw damaged();
    }
    this.#unpackedBytes = checkMemory(this.#unpackedBytes + characters);
    return { role: earlier.role, content: earlier.content.slice(0, characters) + rest };
  }
}

function isLongText(item: unknown): item is TextMessage {
  return isMapping(item) && typeof item.content === "string" && item.content.length >= MIN_SHARED_TEXT &&
    Object.keys(item).sort().join() === "content,role";
}

function checkMemory(bytes: number): number {
  if (bytes <= MAX_UNPACKED_BYTES) return bytes;
  throw refusal("limit", [], ["The model requests take over 1 GiB of memory", "Send less with context_scope"]);
}

function damaged(): Error {
  const problem = "A request refers to a message that is not there. The file is damaged or was edited";
  return refusal("invalid_value", [], problem);
}

export function unpackRun<R extends Run<unknown>>(run: R): R {
  const all = new Repeats().unpack([...run.steps, ...run.unfinished], 0);
  return { ...run, steps: all.slice(0, run.steps.length), unfinished: all.slice(run.steps.length) };
}

/** Passes each list that is packed through `change`, always in the same order. */
function mapLists(steps: readonly Step[], change: (list: readonly unknown[]) => unknown[]): Step[] {
  const inState = (state: State): State =>
    Array.isArray(state.messages) ? { ...state, messages: change(state.messages) } : state;
  const inCall = ({ request, ...call }: ModelCallRecord): ModelCallRecord => {
    const lists = { messages: change(request.messages), ...request.tools && { tools: change(request.tools) } };
    return { request: { ...request, ...lists } as typeof request, ...call };
  };
  const rewrite: Rewrite = {
    step: (step) => step.modelCalls.length === 0 ? step : { ...step, modelCalls: step.modelCalls.map(inCall) },
    run: (run) => ({ ...run, inputs: inState(run.inputs), state: inState(run.state) }),
  };
  return steps.map((step) => rewriteStep(step, rewrite));
}
