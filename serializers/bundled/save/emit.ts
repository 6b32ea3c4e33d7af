/** Writes described nodes as a flat table, with plain data in place wherever only one thing holds it. */
import { type Entry, FORMAT_VERSION, isObject, type RootEntry, type Shared } from "../format.ts";
import { IMPORTED } from "../syntax/functions.ts";
import { Node } from "./graph.ts";
import { ownValue } from "./program.ts";

/** Documents have a limit of depth. */
const DEEPEST_INLINE = 16;
/** Beyond these, YAML is neither read by anyone nor quick, so entries are packed as JSON. */
const MOST_VALUES_SHOWN = 200;
const MOST_DATA_ENTRIES_SHOWN = 1000;

/** `roots` gives each live value's id. Ids are names from the code, so they stay put when the graph changes. */
export function emit(
  roots: ReadonlyMap<Node, string>,
  nodes: ReadonlySet<Node>,
  rebuild: readonly Node[],
): { values: Map<Node, RootEntry>; shared: Shared } {
  const holders = new Map<Node, number>(roots.keys().map((root) => [root, 2]));
  const hints = new Map(roots);
  for (const node of nodes) {
    for (const { to, step } of node.edges) {
      holders.set(to, (holders.get(to) ?? 0) + 1);
      // A name that saving made up is a variable only in a loaded copy, which must get the same ids.
      const isNamed = step.kind === "variable" && !String(step.name).startsWith(IMPORTED);
      if (isNamed && !hints.has(to)) hints.set(to, String(step.name));
    }
  }
  const isInline = (node: Node) => node.entry!.kind === "data" && !node.entry!.frozen && holders.get(node) === 1;

  const ids = new Map<Node, string>();
  const taken = new Map<string, number>([["__proto__", 1]]);
  const idOf = (node: Node) =>
    ids.getOrInsertComputed(node, () => {
      const hint = hints.get(node) ?? hintOf(node);
      const count = (taken.get(hint) ?? 0) + 1;
      taken.set(hint, count);
      return count === 1 ? hint : `${hint}~${count}`;
    });

  /** Counts the values in a part as it would be written, and stops once there are too many. */
  const isSmall = (part: unknown, budget = { left: MOST_VALUES_SHOWN }): boolean => {
    if (--budget.left < 0) return false;
    if (part instanceof Node) return !isInline(part) || isSmall(dataOf(part), budget);
    return !isObject(part) || (Array.isArray(part) ? part : Object.values(part)).every((item) => isSmall(item, budget));
  };

  const write = (part: unknown, depth: number, keepSmall: boolean): unknown => {
    if (!isObject(part)) return part;
    if (part instanceof Node) {
      const inline = isInline(part) && depth < DEEPEST_INLINE && (!keepSmall || isSmall(part));
      return inline ? write(dataOf(part), depth + 1, false) : { $ref: idOf(part) };
    }
    if (Array.isArray(part)) return part.map((item) => write(item, depth, keepSmall));
    const object: Record<string, unknown> = {};
    for (const key of Object.keys(part)) object[key] = write(Reflect.get(part, key), depth, keepSmall);
    return object;
  };

  roots.keys().forEach(idOf);
  const values = new Map<Node, RootEntry>();
  const entries: [string, Entry][] = [];
  const packed: string[] = [];
  let dataShown = 0;
  // Writing an entry gives ids to those that it refers to, and this loop then reaches them.
  for (const [node, id] of ids) {
    const isCode = roots.has(node) || "source" in node.entry!;
    const entry = write(node.entry, 0, isCode) as Entry;
    for (const { to } of node.edges) if (to.entry!.kind === "part" || to.entry!.kind === "member") idOf(to);
    if (roots.has(node)) values.set(node, { id, ...entry });
    else if (isCode || (isSmall(entry) && ++dataShown <= MOST_DATA_ENTRIES_SHOWN)) entries.push([id, entry]);
    else packed.push(JSON.stringify([id, entry]));
  }

  const shared: Shared = { version: FORMAT_VERSION };
  if (entries.length > 0) shared.entries = Object.fromEntries(entries);
  if (packed.length > 0) shared.packed = packed.join("\n");
  if (rebuild.length > 0) shared.rebuild = rebuild.map(idOf);
  return { values, shared };
}

function hintOf({ entry, value }: Node): string {
  if (entry!.kind === "part") return entry!.key;
  const name = typeof value === "function" && entry!.kind !== "native" ? ownValue(value, "name") : undefined;
  return typeof name === "string" && /^[\w$]{1,40}$/.test(name) ? name : entry!.kind;
}

function dataOf(node: Node): unknown {
  return (node.entry as Entry<Node> & { kind: "data" }).value;
}
