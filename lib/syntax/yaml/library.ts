/** The only file that imports the YAML library. It turns the library's events into a tree, which all else reads. */
import * as yaml from "js-yaml";
import { EVENT_ID, SCALAR_STYLE } from "js-yaml";
import { forHeap, isHeapNearlyFull, MAX_DEPTH, MAX_VALUES, TOO_DEEP } from "../../base/cursor.ts";
import { messageOf, type Reason, refusal } from "../../base/issues.ts";
import { errorAt } from "../position.ts";

export { COLLECTION_STYLE, EVENT_ID, SCALAR_STYLE } from "js-yaml";
export type ScalarStyle = yaml.ScalarStyle;
/** A node of the tree that is printed. */
export type OutputNode = yaml.Node;

export type YamlScalar = yaml.ScalarEvent;
/** A mapping's `children` are its keys and values in turn. */
export type YamlCollection = (yaml.MappingEvent | yaml.SequenceEvent) & { children: YamlNode[] };
/** The `target` is absent unless its anchor ends above the alias. */
export type YamlAlias = yaml.AliasEvent & { target: YamlNode | undefined };
/** A node of a parsed text. It holds offsets into that text. */
export type YamlNode = YamlScalar | YamlCollection | YamlAlias;

const NO_CHILDREN: YamlNode[] = [];

/** Parses a text, and returns the root of each of its documents. It refuses one with over `maxNodes` keys and values. */
export function compose(text: string, maxNodes: () => number = () => forHeap(MAX_VALUES)): YamlNode[] {
  const events: (yaml.Event | undefined)[] = eventsOf(text, maxNodes);
  const count = text.length < WATCHED_LENGTH
    ? 0
    : events.reduce((sum, it) => sum + Number(it!.type !== EVENT_ID.POP), -1);
  if (count > 0 && count > maxNodes()) throw tooManyNodes(maxNodes());
  const anchors = new Map<string, YamlNode>();
  // The nodes of the open collections are gathered at the start of the same array, so that a large text needs no second.
  let [next, gathered] = [0, 0];
  const children = (): YamlNode[] => {
    const first = gathered;
    for (let event; (event = events[next++]!).type !== EVENT_ID.POP;) {
      const node = event as YamlNode;
      events[next - 1] = undefined;
      if (node.type === EVENT_ID.ALIAS) node.target = anchors.get(anchorOf(text, node)!);
      else if (node.type !== EVENT_ID.SCALAR) node.children = children();
      if (node.type !== EVENT_ID.ALIAS && node.anchorStart !== -1) anchors.set(anchorOf(text, node)!, node);
      events[gathered++] = node;
    }
    events[next - 1] = undefined;
    const nodes = gathered === first ? NO_CHILDREN : events.slice(first, gathered) as YamlNode[];
    gathered = first;
    return nodes;
  };
  const roots: YamlNode[] = [];
  while (next++ < events.length) roots.push(...children());
  return roots;
}

/** The name of the anchor that a node has, or that an alias refers to. */
export function anchorOf(text: string, { anchorStart, anchorEnd }: YamlNode): string | undefined {
  return anchorStart === -1 ? undefined : text.slice(anchorStart, anchorEnd);
}

/** Where a node starts in the text, or -1 for an empty one. */
export function startOf(node: YamlNode): number {
  if (node.type === EVENT_ID.ALIAS) return node.anchorStart - 1;
  if (node.type !== EVENT_ID.SCALAR) return node.start;
  const isQuoted = node.style === SCALAR_STYLE.SINGLE_QUOTED || node.style === SCALAR_STYLE.DOUBLE_QUOTED;
  return isQuoted ? node.valueStart - 1 : node.valueStart;
}

export function isPlainScalar(node: YamlNode): node is YamlScalar {
  return node.type === EVENT_ID.SCALAR && node.style === SCALAR_STYLE.PLAIN;
}

/** A closing bracket at the start of a line, after a line that holds more than a comment. */
const OUTDENTED_BRACKET = /^( *[^\s#].*)(\r?\n)(?= *[\]}])/gm;
const TRAILING_COMMENT = /^((?:"[^"]*"|'[^']*'|[^"'#]|(?<=\S)#)*)((?<=\s)#.*)$/;
const MAX_COMMENTED_LINE = 1000;

function eventsOf(text: string, maxNodes: () => number): yaml.Event[] {
  try {
    return strictEventsOf(text, maxNodes);
  } catch (error) {
    // YAML 1.2 wants a closing bracket indented past its key, but people and YAML 1.1 readers do not. Joining it to the
    // line above changes no offset, so the values can still be taken from the original text.
    if (!messageOf(error).includes("deficient indentation")) throw error;
    const joined = text.replace(OUTDENTED_BRACKET, (both, line: string) => {
      const kept = line.length > MAX_COMMENTED_LINE ? line : line.replace(TRAILING_COMMENT, "$1");
      return kept.padEnd(both.length);
    });
    const events = strictEventsOf(joined, maxNodes, text);
    for (const event of events) if (event.type === EVENT_ID.SCALAR) event.fast = false;
    return events;
  }
}

/** A shorter text cannot pass any limit on its nodes. */
const WATCHED_LENGTH = 500_000;
const NODES_BETWEEN_LOOKS = 100_000;
/** The library reads a node up to three times, as a key and then as a value. */
const MAX_READS = 3;

function tooManyNodes(limit: number): Error {
  return refusal("limit", [], [`More than ${limit.toLocaleString("en")} keys and values`, "Move bulky data elsewhere"]);
}

/**
 * The library keeps over 100 bytes for each node and has no limit on their number, so it could fill the heap before
 * they can be counted. It does compare its depth with `maxDepth` at each one. This stands in for that number.
 */
function watchingDepth(maxDepth: number, maxNodes: number): number {
  let reads = 0;
  const valueOf = (): number => {
    if (++reads % NODES_BETWEEN_LOOKS !== 0) return maxDepth;
    if (reads > MAX_READS * maxNodes) throw tooManyNodes(maxNodes);
    if (isHeapNearlyFull()) {
      throw refusal("limit", [], ["Too many keys and values for this heap", "Move bulky data elsewhere"]);
    }
    return maxDepth;
  };
  return { valueOf } as unknown as number;
}

function strictEventsOf(text: string, maxNodes: () => number, typed = text): yaml.Event[] {
  try {
    // The library counts scalars and keys as levels, so the exact limit is checked later.
    const maxDepth = MAX_DEPTH + 5;
    return yaml.parseEvents(text, {
      maxDepth: text.length < WATCHED_LENGTH ? maxDepth : watchingDepth(maxDepth, maxNodes()),
    });
  } catch (error) {
    if (!(error instanceof yaml.YAMLException)) throw error;
    const isDeep = error.reason.includes("maxDepth");
    const reason: Reason = isDeep ? TOO_DEEP : [`Not valid YAML: ${error.reason}`, fixFor(error.reason, typed)];
    // The library's error is left out, because it quotes lines that could hold a secret.
    throw errorAt(typed, error.mark?.position ?? 0, isDeep ? "limit" : "syntax", reason);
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

const LONG = 65_536;

/** The library uses up to 100 bytes of memory for each line or escape, so long scalars are read in other ways. */
export function scalarText(source: string, event: YamlScalar): string {
  const { valueStart, valueEnd, style } = event;
  if (valueEnd - valueStart <= LONG || event.fast) return yaml.getScalarValue(source, event);
  if (style === SCALAR_STYLE.LITERAL_BLOCK) return inPieces(source, event);
  try {
    if (style === SCALAR_STYLE.DOUBLE_QUOTED) return JSON.parse(source.slice(valueStart - 1, valueEnd + 1));
  } catch {
    // It has a line break, or an escape that only YAML knows.
  }
  return yaml.getScalarValue(source, event);
}

/** Reads a literal block in pieces. Each starts at a line that is not blank, so only the last needs chomping. */
function inPieces(source: string, event: YamlScalar): string {
  const nextLine = /\n(?= *\S)/g;
  const pieces: string[] = [];
  for (let valueStart = event.valueStart;;) {
    nextLine.lastIndex = valueStart + LONG;
    const valueEnd = nextLine.test(source) ? nextLine.lastIndex : Infinity;
    if (valueEnd >= event.valueEnd) return [...pieces, yaml.getScalarValue(source, { ...event, valueStart })].join("");
    const piece = yaml.getScalarValue(source, { ...event, valueStart, valueEnd, chomping: yaml.CHOMPING_MODE.KEEP });
    // Reading a character makes V8 flatten the string, which frees its parts.
    piece.charCodeAt(0);
    pieces.push(piece);
    valueStart = valueEnd;
  }
}

/** Prints a tree whose styles are chosen already. The library only checks that each is legal for its text. */
export function present(contents: OutputNode): string {
  const scalarStyleRules = [yaml.DEFAULT_SCALAR_STYLE_RULES.fallbackToDoubleQuoted];
  return yaml.present([{ contents, directives: [] }], {
    schema: yaml.FAILSAFE_SCHEMA,
    scalarStyleRules,
    lineWidth: -1,
  });
}
