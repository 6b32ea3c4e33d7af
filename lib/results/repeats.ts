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
import { isMapping } from "../base/mapping.ts";
import type { State } from "../base/types.ts";
import { encodeValue } from "../codec/value_encoder.ts";
import type { Run, Step } from "../graph/step.ts";
import { clip } from "../tools/sandbox/output.ts";

/** Items that have occurred before. */
type Range = [first: number, count: number];
/** A new message whose text begins as an earlier one's does, such as a ledger that has grown by a line. */
type Sequel = [earlier: number, characters: number, rest: string];
type ListChange = (list: readonly unknown[]) => unknown[];
type TextMessage = { readonly role: unknown; readonly content: string };

const MIN_SHARED_TEXT = 500;
const TEXTS_TO_COMPARE = 4;
// A few bytes can stand for a long list, so a small file could otherwise fill the memory.
const MAX_UNPACKED_BYTES = 2 ** 30;
const BYTES_PER_ITEM = 8;

/** The items so far. All who unpack the same steps in order number them alike. */
export class Repeats {
  readonly #items: unknown[] = [];
  /** Only a writer needs these, so they are filled late. */
  readonly #numbers = new Map<string, number>();
  readonly #texts: [number, TextMessage][] = [];
  #numbered = 0;
  readonly #keys = new WeakMap<object, string>();
  #unpackedBytes = 0;

  get size(): number {
    return this.#items.length;
  }

  /** Learns nothing, since the steps may never reach the journal. Unpack them with the present `size`. */
  pack(steps: readonly Step[]): Step[] {
    for (; this.#numbered < this.size; this.#numbered++) {
      const item = this.#items[this.#numbered];
      this.#numbers.set(this.#keyOf(item), this.#numbered);
      if (isLongText(item)) this.#texts.push([this.#numbered, item]);
    }
    const own = new Map<string, number>();
    const texts = this.#texts.slice(-TEXTS_TO_COMPARE);
    let bytes = 0;
    return withLists(steps, (list) => {
      const packed: unknown[] = [];
      let range: Range | undefined;
      bytes = within(bytes + list.length * BYTES_PER_ITEM);
      for (const item of list) {
        const key = this.#keyOf(item);
        const number = this.#numbers.get(key) ?? own.get(key);
        if (number === undefined) {
          const sequel = isLongText(item) ? sequelOf(item, texts.slice(-TEXTS_TO_COMPARE)) : undefined;
          if (isLongText(item)) texts.push([this.size + own.size, item]);
          own.set(key, this.size + own.size);
          packed.push(sequel ?? (Array.isArray(item) ? [item] : item));
          bytes = within(bytes + (sequel?.[1] ?? 0));
          range = undefined;
        } else if (range && range[0] + range[1] === number) range[1]++;
        else packed.push(range = [number, 1]);
      }
      return packed;
    });
  }

  /** `known` is the writer's `size`. Steps that ran beside these may have added to it since. */
  unpack(steps: readonly Step[], known: number): Step[] {
    const shift = this.size - known;
    const itemAt = (number: number): unknown => {
      const place = number < known ? number : number + shift;
      if (!Number.isInteger(place) || place < 0 || place >= this.size) throw damaged();
      return this.#items[place];
    };
    return withLists(steps, (packed) => {
      const list: unknown[] = [];
      for (const item of packed) {
        if (Array.isArray(item) && item.length === 2) {
          const [first, count] = item as Range;
          if (!Number.isInteger(first) || !Number.isInteger(count) || count < 1 || count > this.size) throw damaged();
          this.#unpackedBytes = within(this.#unpackedBytes + count * BYTES_PER_ITEM);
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

  #continued(sequel: unknown[], itemAt: (number: number) => unknown): TextMessage {
    const [number, characters, rest] = sequel as Sequel;
    const earlier = itemAt(number);
    if (!isLongText(earlier) || typeof rest !== "string" || !Number.isInteger(characters) || characters < 0) {
      throw damaged();
    }
    this.#unpackedBytes = within(this.#unpackedBytes + characters);
    return { role: earlier.role, content: earlier.content.slice(0, characters) + rest };
  }

  /** What cannot be encoded is refused when the item's first place is written. */
  #keyOf(item: unknown): string {
    const isObject = typeof item === "object" && item !== null;
    let key = isObject ? this.#keys.get(item) : undefined;
    if (key === undefined) {
      key = JSON.stringify(encodeValue(item, new Cursor(), { maxValues: Infinity }));
      if (isObject) this.#keys.set(item, key);
    }
    return key;
  }
}

function isLongText(item: unknown): item is TextMessage {
  return isMapping(item) && typeof item.content === "string" && item.content.length >= MIN_SHARED_TEXT &&
    Object.keys(item).join() === "role,content";
}

function sequelOf({ role, content }: TextMessage, texts: readonly [number, TextMessage][]): Sequel | undefined {
  let best: Sequel | undefined;
  for (const [number, earlier] of texts) {
    if (role !== earlier.role) continue;
    // Most often the whole of it, which the engine compares far faster than a loop does.
    let same = content.slice(0, earlier.content.length) === earlier.content ? earlier.content.length : 0;
    while (content.charCodeAt(same) === earlier.content.charCodeAt(same)) same++;
    same = clip(content, same).length;
    if (same >= (best?.[1] ?? MIN_SHARED_TEXT)) best = [number, same, content.slice(same)];
  }
  return best;
}

function within(bytes: number): number {
  if (bytes <= MAX_UNPACKED_BYTES) return bytes;
  throw refusal("limit", [], ["The model requests take over 1 GiB of memory", "Send less with context_scope"]);
}

function damaged(): Error {
  return refusal(
    "invalid_value",
    [],
    "A request refers to a message that is not there. The file is damaged or was edited",
  );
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

function withLists(steps: readonly Step[], change: ListChange): Step[] {
  const inState = (state: State): State =>
    Array.isArray(state.messages) ? { ...state, messages: change(state.messages) } : state;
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
      ...runs && {
        runs: runs.map((run) => ({
          ...run,
          inputs: inState(run.inputs),
          state: inState(run.state),
          steps: withLists(run.steps, change),
          unfinished: withLists(run.unfinished, change),
        })),
      },
    };
  });
}
