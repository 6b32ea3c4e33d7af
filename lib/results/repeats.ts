/**
 * Every model request repeats the conversation so far, and the tools, and so does every run of a subgraph. Written
 * out, a result or a journal would grow with the square of its steps. So the items of those lists are numbered as
 * they first occur, and a packed list refers to the ones that it repeats.
 *
 * @module
 */
import { Cursor } from "../base/cursor.ts";
import { frozen } from "../base/frozen.ts";
import { refusal } from "../base/issues.ts";
import { cached, isMapping } from "../base/mapping.ts";
import type { State } from "../base/types.ts";
import { encodeValue } from "../codec/value_encoder.ts";
import type { ModelCallRecord, Run, Step } from "../graph/step.ts";
import { type Rewrite, rewriteStep } from "../runner/history.ts";
import { clip } from "../tools/sandbox/output.ts";

/** Items that have occurred before. */
type Range = [first: number, count: number];
/** A new message whose text begins as an earlier one's does, such as a ledger that has grown by a line. */
type Continuation = [earlier: number, characters: number, rest: string];
type TextMessage = { readonly role: unknown; readonly content: string };

const MIN_SHARED_TEXT = 500;
const TEXTS_TO_COMPARE = 4;
// A few bytes can stand for a long list, so a small file could otherwise fill the memory.
const MAX_UNPACKED_BYTES = 2 ** 30;
const BYTES_PER_ITEM = 8;

/** The items seen so far. Readers that unpack the same steps in the same order give them the same numbers. */
export class Repeats {
  readonly #items: unknown[] = [];
  /** Only packing needs these three, so `pack` brings them up to date. */
  readonly #numbers = new Map<string, number>();
  readonly #texts: [number, TextMessage][] = [];
  #numbered = 0;
  readonly #keys = new WeakMap<object, string>();
  #unpackedBytes = 0;

  get size(): number {
    return this.#items.length;
  }

  /** Does not remember the new items, since the steps may never be stored. Pass the current `size` to `unpack`. */
  pack(steps: readonly Step[]): Step[] {
    for (; this.#numbered < this.size; this.#numbered++) {
      const item = this.#items[this.#numbered];
      this.#numbers.set(this.#keyOf(item), this.#numbered);
      if (isLongText(item)) this.#texts.push([this.#numbered, item]);
    }
    const own = new Map<string, number>();
    const texts = this.#texts.slice(-TEXTS_TO_COMPARE);
    let bytes = 0;
    return mapLists(steps, (list) => {
      const packed: unknown[] = [];
      let range: Range | undefined;
      bytes = checkMemory(bytes + list.length * BYTES_PER_ITEM);
      for (const item of list) {
        const key = this.#keyOf(item);
        const number = this.#numbers.get(key) ?? own.get(key);
        if (number === undefined) {
          const continuation = isLongText(item) ? asContinuation(item, texts.slice(-TEXTS_TO_COMPARE)) : undefined;
          if (isLongText(item)) texts.push([this.size + own.size, item]);
          own.set(key, this.size + own.size);
          packed.push(continuation ?? (Array.isArray(item) ? [item] : item));
          bytes = checkMemory(bytes + (continuation?.[1] ?? 0));
          range = undefined;
        } else if (range && range[0] + range[1] === number) range[1]++;
        else packed.push(range = [number, 1]);
      }
      return packed;
    });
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

  /** Equal items have equal keys. An item that cannot be saved is refused later, where it is written. */
  #keyOf(item: unknown): string {
    const encode = (): string => JSON.stringify(encodeValue(item, new Cursor(), { maxValues: Infinity }));
    return typeof item === "object" && item !== null ? cached(this.#keys, item, encode) : encode();
  }
}

function isLongText(item: unknown): item is TextMessage {
  return isMapping(item) && typeof item.content === "string" && item.content.length >= MIN_SHARED_TEXT &&
    Object.keys(item).join() === "role,content";
}

function asContinuation(
  { role, content }: TextMessage,
  texts: readonly [number, TextMessage][],
): Continuation | undefined {
  let best: Continuation | undefined;
  for (const [number, earlier] of texts) {
    if (role !== earlier.role) continue;
    // Usually the whole earlier text is a prefix, which one comparison finds far faster than the loop.
    let same = content.slice(0, earlier.content.length) === earlier.content ? earlier.content.length : 0;
    while (content.charCodeAt(same) === earlier.content.charCodeAt(same)) same++;
    same = clip(content, same).length;
    if (same >= (best?.[1] ?? MIN_SHARED_TEXT)) best = [number, same, content.slice(same)];
  }
  return best;
}

function checkMemory(bytes: number): number {
  if (bytes <= MAX_UNPACKED_BYTES) return bytes;
  throw refusal("limit", [], ["The model requests take over 1 GiB of memory", "Send less with context_scope"]);
}

function damaged(): Error {
  const problem = "A request refers to a message that is not there. The file is damaged or was edited";
  return refusal("invalid_value", [], problem);
}

export function packRun<R extends Run<unknown>>(run: R): R {
  return withSteps(run, (steps) => new Repeats().pack(steps));
}

export function unpackRun<R extends Run<unknown>>(run: R): R {
  return withSteps(run, (steps) => new Repeats().unpack(steps, 0));
}

function withSteps<R extends Run<unknown>>(run: R, change: (steps: readonly Step[]) => Step[]): R {
  const all = change([...run.steps, ...run.unfinished]);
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
