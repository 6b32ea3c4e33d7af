/**
 * Builds values from YAML, and finds where a path is in the text. The library's own constructor would round large
 * integers, move numbered keys, stop at the first duplicate and let aliases grow without bound.
 *
 * @module
 */
import { forHeap, MAX_DEPTH, MAX_ISSUES, MAX_VALUES, TOO_DEEP } from "../../base/cursor.ts";
import { GraphSerializationError, type Issue, type IssueCode, issueOf, type Reason } from "../../base/issues.ts";
import { cached, inOrder, isMapping, type Mapping, mayReorder, setKey } from "../../base/mapping.ts";
import { textOf } from "../../codec/bare.ts";
import { positionFinder } from "../position.ts";
import {
  anchorOf,
  compose,
  EVENT_ID,
  isPlainScalar,
  SCALAR_STYLE,
  scalarText,
  startOf,
  type YamlAlias,
  type YamlNode,
  type YamlScalar,
} from "./library.ts";
import { isFromPyYaml, resolvePyYamlPlain } from "./pyyaml.ts";
import { resolvePlain } from "./scalar.ts";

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

export function parseYaml(text: string): Parsed {
  const path: (string | number)[] = [];
  const issues: Issue[] = [];
  const warnings: Issue[] = [];
  const anchored = new Map<
    YamlNode | undefined,
    { readonly value: unknown; readonly size: number; readonly values: number }
  >();
  const positionOf = positionFinder(text);
  const resolve = isFromPyYaml(text) ? resolvePyYamlPlain : resolvePlain;
  /** The size of what has been built so far, with every alias written out. */
  let size = 0;
  let values = 0;
  let aliasAllowance = Math.max(ALIAS_ALLOWANCE, 10 * text.length);

  function fail(node: YamlNode, reason: Reason, code: IssueCode = "syntax"): void {
    issues.push({ ...issueOf(code, [...path], reason), ...startOf(node) >= 0 && positionOf(startOf(node)) });
    if (issues.length === MAX_ISSUES) throw new GraphSerializationError(issues);
  }

  function stop(node: YamlNode, reason: Reason, code?: IssueCode): never {
    fail(node, reason, code);
    throw new GraphSerializationError(issues);
  }

  function valueOf(node: YamlNode): unknown {
    if (node.type === EVENT_ID.ALIAS) return aliased(node);
    const sizeBefore = size;
    const valuesBefore = values++;
    size += SIZE_OF_A_VALUE;
    const tag = node.tagStart === -1 ? undefined : text.slice(node.tagStart, node.tagEnd);
    if (tag !== undefined && tag !== "!!str" && !TYPED_TAGS.has(tag)) {
      fail(node, [`The tag ${tag} is not supported`, "Remove it, or quote text that starts with !"]);
    }
    let value: unknown;
    if (node.type === EVENT_ID.SCALAR) value = scalar(node, tag ? TYPED_TAGS.has(tag) : isPlainScalar(node));
    else if (path.length >= MAX_DEPTH) stop(node, TOO_DEEP, "limit");
    else value = node.type === EVENT_ID.MAPPING ? mapping(node.children) : list(node.children);
    if (node.anchorStart !== -1) anchored.set(node, { value, size: size - sizeBefore, values: values - valuesBefore });
    return value;
  }

  /** Each value takes the place of its node, so that the tree is freed as the values are built. */
  function list(children: unknown[]): unknown[] {
    for (let index = 0; index < children.length; index++) {
      path.push(index);
      children[index] = valueOf(children[index] as YamlNode);
      path.pop();
    }
    return children.length === 0 ? [] : children;
  }

  function scalar(node: YamlScalar, isTyped: boolean): unknown {
    const value = scalarText(text, node);
    const end = node.valueEnd;
    size += value.length;
    // In `Ask about order #12 first`, YAML takes the end of the sentence for a comment.
    const isCut = text[end + 1] === "#" && /^ #[\p{L}\p{N}]/u.test(text.slice(end, end + 4));
    if (isCut && warnings.length < MAX_ISSUES && isPlainScalar(node) && value.includes(" ")) {
      warnings.push({ ...issueOf("ignored", [...path], CUT_AT_COMMENT), ...positionOf(end + 1) });
    }
    return isTyped ? resolve(value) : value;
  }

  function mapping(children: (YamlNode | undefined)[]): Mapping {
    const result: Mapping = {};
    /** The keys in order, once there is one that an object may move. */
    let order: string[] | undefined;
    /** Keys that came from `<<`, which the mapping's own keys may replace. */
    let merged: Set<string> | undefined;
    for (let index = 0; index < children.length; index += 2) {
      const keyNode = children[index]!;
      const key = keyOf(keyNode);
      path.push(key);
      const value = valueOf(children[index + 1]!);
      children[index] = children[index + 1] = undefined;
      if (key === "<<" && isPlainScalar(keyNode)) {
        for (const [inherited, item] of mergedEntries(value, keyNode)) {
          if (Object.hasOwn(result, inherited)) continue;
          (merged ??= new Set()).add(inherited);
          order = addEntry(result, inherited, item, order);
        }
      } else if (result[key] === undefined || !Object.hasOwn(result, key)) order = addEntry(result, key, value, order);
      else if (merged?.delete(key)) setKey(result, key, value);
      else fail(keyNode, [`The key ${key} is given twice`, "Remove one"], "duplicate");
      path.pop();
    }
    return order ? inOrder(result, order) : result;
  }

  /** Keys are text as typed, so `no`, `2` and `null` can name nodes. */
  function keyOf(node: YamlNode): string {
    if (node.type !== EVENT_ID.SCALAR || node.anchorStart !== -1) {
      return textOf(valueOf(node)) ?? stop(node, ["A key must be text", "Text that starts with { needs quotes"]);
    }
    size += node.valueEnd - node.valueStart;
    return scalarText(text, node);
  }

  function mergedEntries(value: unknown, node: YamlNode): [string, unknown][] {
    const sources = [value].flat();
    if (sources.every(isMapping)) return sources.flatMap((source) => Object.entries(source));
    fail(node, ["Only mappings can be merged with <<", "Give an alias of one, or a list of them"]);
    return [];
  }

  function aliased(node: YamlAlias): unknown {
    const fix = "Define it first, or quote text that starts with *";
    const anchor = anchored.get(node.target) ??
      stop(node, [`No anchor &${anchorOf(text, node)} ends above this alias`, fix]);
    size += anchor.size;
    values += anchor.values;
    aliasAllowance -= anchor.size;
    return aliasAllowance < 0 || values > MAX_VALUES
      ? stop(node, ["Aliases repeat too much of the file", "Use fewer"], "limit")
      : anchor.value;
  }

  let value: unknown = null;
  for (const root of compose(text)) {
    const document = valueOf(root);
    if (value !== null && document !== null) stop(root, ["A file holds one document", "Remove the others"]);
    value ??= document;
  }
  return { value, issues, warnings };
}

const CUT_AT_COMMENT: Reason = [
  "The text ends at #, which starts a comment",
  "Quote the text to keep the rest, or put a space after #",
];

/** Adds an entry, and returns the order of keys if the object can no longer be trusted with it. */
function addEntry(mapping: Mapping, key: string, value: unknown, order: string[] | undefined): string[] | undefined {
  if (order === undefined && mayReorder(key)) order = Object.keys(mapping);
  order?.push(key);
  setKey(mapping, key, value);
  return order;
}

/** The tree of a larger text would not fit in memory beside its graph, so its issues keep only their paths. */
const MAX_LOCATED_NODES = 500_000;

/** A key with its value. A list's item is its own key. */
type Pair = readonly [key: YamlNode, value: YamlNode];

/**
 * Gives each issue that has no position that of its path, or of the longest part of the path that the text has. It
 * parses again, so a load without issues pays nothing for positions.
 */
export function locateIssues(issues: readonly Issue[], text: string): readonly Issue[] {
  if (issues.every((issue) => issue.line !== undefined)) return issues;
  let root: YamlNode | undefined;
  try {
    [root] = compose(text, () => forHeap(MAX_LOCATED_NODES));
  } catch (error) {
    if (error instanceof GraphSerializationError) return issues;
    throw error;
  }
  const positionOf = positionFinder(text);
  const indexed = new Map<YamlNode, Map<string, Pair>>();
  const resolve = (node: YamlNode): YamlNode => node.type === EVENT_ID.ALIAS && node.target || node;

  function pairsOf(node: YamlNode): Map<string, Pair> {
    const children = "children" in node ? node.children : [];
    if (node.type === EVENT_ID.SEQUENCE) return new Map(children.map((item, index) => [`${index}`, [item, item]]));
    const own: [string, Pair][] = [];
    const merged: YamlNode[][] = [];
    for (let index = 0; index < children.length; index += 2) {
      const [key, value] = [children[index]!, resolve(children[index + 1]!)];
      const name = key.type === EVENT_ID.SCALAR ? scalarText(text, key) : "";
      if (name !== "<<" || !isPlainScalar(key)) own.push([name, [key, children[index + 1]!]]);
      else merged.push(value.type === EVENT_ID.SEQUENCE ? value.children : [value]);
    }
    // Reversed, so that the first of a repeated key wins.
    return new Map([...own, ...merged.flat().flatMap((source) => [...indexOf(source)])].reverse());
  }
  const indexOf = (node: YamlNode): Map<string, Pair> => cached(indexed, resolve(node), pairsOf);

  /** A wrong scalar is shown at the value, and anything else at its key. */
  function offsetOf({ path, code }: Issue): number {
    if (!root) return 0;
    let [key, value] = [root, root];
    for (const name of path) {
      const pair = indexOf(value).get(`${name}`) ?? indexOf(value).get(`$${name}`);
      if (!pair) break;
      [key, value] = pair;
    }
    const isInline = value.type === EVENT_ID.SCALAR && value.style <= SCALAR_STYLE.DOUBLE_QUOTED;
    return Math.max(0, startOf(key), isInline && code !== "unknown_key" && code !== "ignored" ? startOf(value) : -1);
  }
  return issues.map((issue) => issue.line === undefined ? { ...issue, ...positionOf(offsetOf(issue)) } : issue);
}
