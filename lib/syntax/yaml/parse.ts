/**
 * Builds values from the YAML library's events. Its own constructor would round large integers, move
 * numbered keys, stop at the first duplicate and let aliases grow without bound.
 *
 * @module
 */
import { MAX_DEPTH, TOO_DEEP } from "../../base/cursor.ts";
import {
  explain,
  GraphSerializationError,
  type Issue,
  type IssueCode,
  issueOf,
  messageOf,
  type Reason,
} from "../../base/issues.ts";
import { inOrder, isMapping, type Mapping, mayReorder, setKey } from "../../base/mapping.ts";
import { textOf } from "../../codec/bare.ts";
import { type Position, positionFinder } from "../position.ts";
import {
  type AliasEvent,
  type Event,
  EVENT_ID,
  type MappingEvent,
  parseEvents,
  SCALAR_STYLE,
  type ScalarEvent,
  type SequenceEvent,
  YAMLException,
} from "./library.ts";
import { resolvePlain } from "./scalar.ts";
import { scalarText } from "./text.ts";

export type NodeEvent = ScalarEvent | MappingEvent | SequenceEvent | AliasEvent;

/** A parsed text, and the problems that did not stop the parse. */
export interface Parsed {
  readonly value: unknown;
  readonly issues: readonly Issue[];
  readonly warnings?: readonly Issue[];
}

// Aliases may add this much text, or ten times the file's own, whichever is more.
const ALIAS_ALLOWANCE = 16 * 1024 * 1024;
const SIZE_OF_A_VALUE = 16;
const TYPED_TAGS = new Set(["!!int", "!!float", "!!bool", "!!null", "!!map", "!!seq"]);

/** A closing bracket at the start of a line, after a line that holds more than a comment. */
const OUTDENTED_BRACKET = /^( *[^\s#].*)(\r?\n)(?= *[\]}])/gm;
const TRAILING_COMMENT = /^((?:"[^"]*"|'[^']*'|[^"'#]|(?<=\S)#)*)((?<=\s)#.*)$/;
const MAX_COMMENTED_LINE = 1000;

export function eventsOf(text: string): Event[] {
  try {
    return strictEventsOf(text);
  } catch (error) {
    // YAML 1.2 wants a closing bracket indented past its key. People, and YAML 1.1 readers, do not. Joining such
    // lines moves no offset, so the values can still be taken from the text as it is.
    if (!messageOf(error).includes("deficient indentation")) throw error;
    const joined = text.replace(OUTDENTED_BRACKET, (both, line: string) => {
      const kept = line.length > MAX_COMMENTED_LINE ? line : line.replace(TRAILING_COMMENT, "$1");
      return kept.padEnd(both.length);
    });
    return strictEventsOf(joined, text).map((event) =>
      event.type === EVENT_ID.SCALAR ? { ...event, fast: false } : event
    );
  }
}

function strictEventsOf(text: string, typed = text): Event[] {
  try {
    // The library counts scalars and keys as levels, so the exact limit is checked later.
    return parseEvents(text, { maxDepth: MAX_DEPTH + 5 });
  } catch (error) {
    if (!(error instanceof YAMLException)) throw error;
    const position = positionFinder(typed)(error.mark?.position ?? 0);
    const deep = error.reason.includes("maxDepth");
    const reason: Reason = deep ? TOO_DEEP : [`Not valid YAML: ${error.reason}`, fixFor(error.reason, typed)];
    // The library's error is left out, because it quotes lines that could hold a secret.
    throw new GraphSerializationError([{ ...issueOf(deep ? "limit" : "syntax", [], reason), ...position }]);
  }
}

function fixFor(reason: string, text: string): string | undefined {
  if (/^\s*```/.test(text)) return "Remove the Markdown fence around it";
  if (/^\u00a0|:\u00a0/m.test(text)) return "Replace its no-break spaces with plain ones";
  if (reason.includes("missed comma")) return "Add the comma, or quote text that holds { or [";
  if (reason.includes("deficient")) return "Indent this line further, or close the quote or bracket above it";
  if (reason.includes("tab")) return "Indent with spaces";
  return /indentation|mapping|key/.test(reason)
    ? 'Check the indentation, and quote text that holds ": " or starts with {'
    : undefined;
}

/** Where a node starts in the text, or -1 for an empty one. */
export function startOf(event: NodeEvent): number {
  if (event.type === EVENT_ID.ALIAS) return event.anchorStart - 1;
  if (event.type !== EVENT_ID.SCALAR) return event.start;
  const quoted = event.style === SCALAR_STYLE.SINGLE_QUOTED || event.style === SCALAR_STYLE.DOUBLE_QUOTED;
  return quoted ? event.valueStart - 1 : event.valueStart;
}

export function parseYaml(text: string): Parsed {
  return new Constructor(text).stream();
}

class Constructor {
  readonly #text: string;
  readonly #events: Event[];
  readonly #issues: Issue[] = [];
  readonly #warnings: Issue[] = [];
  readonly #path: (string | number)[] = [];
  readonly #anchors = new Map<string, { readonly value: unknown; readonly size: number }>();
  #positionOf: ((offset: number) => Position) | undefined;
  #next = 0;
  /** The size of what has been built so far, with every alias written out. */
  #size = 0;
  #aliasAllowance: number;

  constructor(text: string) {
    this.#text = text;
    this.#events = eventsOf(text);
    this.#aliasAllowance = Math.max(ALIAS_ALLOWANCE, 10 * text.length);
  }

  stream(): Parsed {
    let value: unknown = null;
    while (this.#next < this.#events.length) {
      const root = this.#events[++this.#next] as NodeEvent;
      const document = this.#value();
      this.#next++;
      if (value !== null && document !== null) {
        this.#stop("syntax", ["A file holds one document", "Remove the others"], root);
      }
      value ??= document;
    }
    return { value, issues: this.#issues, warnings: this.#warnings };
  }

  #value(): unknown {
    const event = this.#events[this.#next++] as NodeEvent;
    if (event.type === EVENT_ID.ALIAS) return this.#alias(event);
    const before = this.#size;
    this.#size += SIZE_OF_A_VALUE;
    const tag = event.tagStart === -1 ? undefined : this.#tag(event);
    let value: unknown;
    if (event.type === EVENT_ID.SCALAR) {
      const text = scalarText(this.#text, event);
      this.#size += text.length;
      if (this.#text[event.valueEnd + 1] === "#") this.#warnIfCut(text, event);
      value = (tag === undefined ? event.style === SCALAR_STYLE.PLAIN : TYPED_TAGS.has(tag))
        ? resolvePlain(text)
        : text;
    } else {
      if (this.#path.length >= MAX_DEPTH) this.#stop("limit", TOO_DEEP, event);
      value = event.type === EVENT_ID.MAPPING ? this.#mapping() : this.#list();
    }
    if (event.anchorStart !== -1) this.#anchors.set(this.#anchorOf(event), { value, size: this.#size - before });
    return value;
  }

  /** In `Ask about order #12 first`, YAML takes the end of the sentence for a comment. */
  #warnIfCut(text: string, { style, valueEnd }: ScalarEvent): void {
    if (style !== SCALAR_STYLE.PLAIN || !text.includes(" ")) return;
    if (!/^ #[\p{L}\p{N}]/u.test(this.#text.slice(valueEnd, valueEnd + 4))) return;
    const reason: Reason = [
      "The text ends at #, which starts a comment",
      "Quote the text to keep the rest, or put a space after #",
    ];
    this.#positionOf ??= positionFinder(this.#text);
    this.#warnings.push({
      code: "ignored",
      path: [...this.#path],
      ...explain(reason),
      ...this.#positionOf(valueEnd + 1),
    });
  }

  #list(): unknown[] {
    const items: unknown[] = [];
    const level = this.#path.push(0) - 1;
    while (this.#events[this.#next]!.type !== EVENT_ID.POP) this.#path[level] = items.push(this.#value());
    this.#path.pop();
    this.#next++;
    return items;
  }

  #mapping(): Mapping {
    const mapping: Mapping = {};
    let order: string[] | undefined;
    /** Keys that came from `<<`, which the mapping's own keys may replace. */
    let merged: Set<string> | undefined;
    for (let event; (event = this.#events[this.#next]!).type !== EVENT_ID.POP;) {
      const key = this.#key(event as NodeEvent);
      this.#path.push(key);
      const value = this.#value();
      if (key === "<<" && isMergeKey(event)) {
        for (const [inherited, item] of this.#mergedEntries(value, event as NodeEvent)) {
          if (Object.hasOwn(mapping, inherited)) continue;
          (merged ??= new Set()).add(inherited);
          order = add(mapping, inherited, item, order);
        }
      } else if (mapping[key] === undefined || !Object.hasOwn(mapping, key)) order = add(mapping, key, value, order);
      else if (merged?.delete(key)) setKey(mapping, key, value);
      else this.#fail("duplicate", [`The key ${key} is given twice`, "Remove one"], event as NodeEvent);
      this.#path.pop();
    }
    this.#next++;
    return order ? inOrder(mapping, order) : mapping;
  }

  /** Keys are text as typed, so `no`, `2` and `null` can name nodes. */
  #key(event: NodeEvent): string {
    if (event.type === EVENT_ID.SCALAR && event.anchorStart === -1) {
      this.#next++;
      this.#size += event.valueEnd - event.valueStart;
      return scalarText(this.#text, event);
    }
    return textOf(this.#value()) ??
      this.#stop("syntax", ["A key must be text", "Text that starts with { needs quotes"], event);
  }

  #mergedEntries(value: unknown, event: NodeEvent): [string, unknown][] {
    const sources = [value].flat();
    if (sources.every(isMapping)) return sources.flatMap((source) => Object.entries(source));
    this.#fail("syntax", ["Only mappings can be merged with <<", "Give an alias of one, or a list of them"], event);
    return [];
  }

  #alias(event: AliasEvent): unknown {
    const name = this.#anchorOf(event);
    const anchor = this.#anchors.get(name) ??
      this.#stop(
        "syntax",
        [`No anchor &${name} ends above this alias`, "Define it first, or quote text that starts with *"],
        event,
      );
    this.#size += anchor.size;
    this.#aliasAllowance -= anchor.size;
    if (this.#aliasAllowance < 0) this.#stop("limit", ["Aliases repeat too much of the file", "Use fewer"], event);
    return anchor.value;
  }

  #anchorOf(event: NodeEvent): string {
    return this.#text.slice(event.anchorStart, event.anchorEnd);
  }

  #tag(event: Exclude<NodeEvent, AliasEvent>): string {
    const tag = this.#text.slice(event.tagStart, event.tagEnd);
    if (tag !== "!!str" && !TYPED_TAGS.has(tag)) {
      this.#fail("syntax", [`The tag ${tag} is not supported`, "Remove it, or quote text that starts with !"], event);
    }
    return tag;
  }

  #fail(code: IssueCode, reason: Reason, event: NodeEvent): void {
    this.#positionOf ??= positionFinder(this.#text);
    const offset = startOf(event);
    this.#issues.push({ ...issueOf(code, [...this.#path], reason), ...offset < 0 ? {} : this.#positionOf(offset) });
  }

  #stop(code: IssueCode, reason: Reason, event: NodeEvent): never {
    this.#fail(code, reason, event);
    throw new GraphSerializationError(this.#issues);
  }
}

/** Adds an entry, and gives the order of keys if the object can no longer be trusted with it. */
function add(mapping: Mapping, key: string, value: unknown, order: string[] | undefined): string[] | undefined {
  if (order === undefined && mayReorder(key)) order = Object.keys(mapping);
  order?.push(key);
  setKey(mapping, key, value);
  return order;
}

export function isMergeKey(event: Event): boolean {
  return event.type === EVENT_ID.SCALAR && event.style === SCALAR_STYLE.PLAIN;
}
