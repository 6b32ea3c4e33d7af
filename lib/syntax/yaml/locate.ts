/** Finds where a path is in a text. It parses again, so a load without issues pays nothing for positions. */
import type { Issue, Path } from "../../base/issues.ts";
import { positionFinder } from "../position.ts";
import { type Event, EVENT_ID, getScalarValue, SCALAR_STYLE } from "./library.ts";
import { eventsOf, isMergeKey, type NodeEvent, startOf } from "./parse.ts";

/** An entry of a mapping or an item of a list, as indexes of events. An item is its own key. */
interface Entry {
  readonly key: number;
  readonly value: number;
}

/** Gives each issue that has no position that of its path, or of the nearest part of it that the text has. */
export function locateIssues(issues: readonly Issue[], text: string): Issue[] {
  if (issues.every((issue) => issue.line !== undefined)) return [...issues];
  const outline = new Outline(text);
  const positionOf = positionFinder(text);
  return issues.map((issue) => issue.line === undefined ? { ...issue, ...positionOf(outline.offsetOf(issue)) } : issue);
}

class Outline {
  readonly #text: string;
  readonly #events: Event[];
  /** For each node's event, the index just after the node. */
  readonly #ends: Uint32Array;
  readonly #aliased = new Map<number, number>();
  readonly #entries = new Map<number, Map<string, Entry>>();

  constructor(text: string) {
    this.#text = text;
    this.#events = eventsOf(text);
    this.#ends = new Uint32Array(this.#events.length);
    const open: number[] = [];
    const anchors = new Map<string, number>();
    this.#events.forEach((event, index) => {
      this.#ends[event.type === EVENT_ID.POP ? open.pop()! : index] = index + 1;
      if (event.type === EVENT_ID.POP) return;
      if (event.type !== EVENT_ID.SCALAR && event.type !== EVENT_ID.ALIAS) open.push(index);
      if (event.type === EVENT_ID.DOCUMENT || event.anchorStart === -1) return;
      const anchor = text.slice(event.anchorStart, event.anchorEnd);
      if (event.type === EVENT_ID.ALIAS) this.#aliased.set(index, anchors.get(anchor) ?? index);
      else anchors.set(anchor, index);
    });
  }

  /** A wrong scalar is shown at the value, and anything else at its key. */
  offsetOf({ path, code }: { path: Path; code: string }): number {
    let entry: Entry = { key: 1, value: 1 };
    for (const key of path) {
      const inner = this.#entriesOf(entry.value).get(String(key));
      if (inner === undefined) break;
      entry = inner;
    }
    const [key, value] = [this.#events[entry.key], this.#events[entry.value]] as (NodeEvent | undefined)[];
    if (key === undefined) return 0;
    const atValue = code !== "unknown_key" && code !== "ignored" && value!.type === EVENT_ID.SCALAR;
    return Math.max(0, startOf(key), atValue && value!.style <= SCALAR_STYLE.DOUBLE_QUOTED ? startOf(value!) : -1);
  }

  #entriesOf(node: number): Map<string, Entry> {
    const index = this.#aliased.get(node) ?? node;
    let entries = this.#entries.get(index);
    if (entries) return entries;
    this.#entries.set(index, entries = new Map());
    const type = this.#events[index]?.type;
    if (type !== EVENT_ID.MAPPING && type !== EVENT_ID.SEQUENCE) return entries;
    const merges: number[] = [];
    for (let key = index + 1, value; key < this.#ends[index]! - 1; key = this.#ends[value]!) {
      value = type === EVENT_ID.MAPPING ? this.#ends[key]! : key;
      const event = this.#events[key]!;
      const name: string = type === EVENT_ID.SEQUENCE || event.type !== EVENT_ID.SCALAR
        ? String(entries.size)
        : getScalarValue(this.#text, event);
      if (name === "<<" && isMergeKey(event)) merges.push(value);
      else if (!entries.has(name)) entries.set(name, { key, value });
    }
    for (const source of merges.flatMap((merge) => this.#mergeSources(merge))) {
      for (const [name, entry] of this.#entriesOf(source)) if (!entries.has(name)) entries.set(name, entry);
    }
    return entries;
  }

  #mergeSources(merge: number): number[] {
    const isList = this.#events[this.#aliased.get(merge) ?? merge]!.type === EVENT_ID.SEQUENCE;
    return isList ? [...this.#entriesOf(merge).values()].map((item) => item.value) : [merge];
  }
}
