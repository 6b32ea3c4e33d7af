/** Writes described nodes as a flat table, with plain data in place wherever only one thing holds it. */
import { getOrCreate } from "../../collections.ts";
import { type Entry, FORMAT_VERSION, type RootEntry, type Shared } from "../format.ts";
import { isObject, ownValue } from "../reflect.ts";
import { IMPORTED } from "../syntax/functions.ts";
import { reachable, ValueNode } from "./graph.ts";

/** Documents have a limit of depth. */
const MAX_INLINE_DEPTH = 16;
/** Beyond these, YAML is neither read by anyone nor quick, so entries are packed as JSON. */
const MAX_VALUES_SHOWN = 200;
const MAX_DATA_ENTRIES_SHOWN = 1000;
/** Beyond this, the code of packages would bury the project's, so it is compressed. */
const MAX_PACKAGE_FUNCTIONS_SHOWN = 30;
/** No entry refers to one of these, but it changes a value that is saved. */
const UNREFERENCED = new Set(["part", "member", "setup"]);

/** `roots` gives each live value's id. Ids are names from the code, so they stay put when the graph changes. */
export async function emit(
  roots: ReadonlyMap<ValueNode, string>,
  nodes: ReadonlySet<ValueNode>,
  rebuild: readonly ValueNode[],
): Promise<{ values: Map<ValueNode, RootEntry>; shared: Shared }> {
  const writer = new Writer(roots, nodes);
  const shown = nodesToShow(roots, nodes);
  const values = new Map<ValueNode, RootEntry>();
  const entries: [string, Entry][] = [];
  const packed: string[] = [];
  const compressed: [string, Entry][] = [];
  let dataShown = 0;
  // Writing an entry gives ids to those that it refers to, and this loop then reaches them.
  for (const [node, id] of writer.ids) {
    const isCode = roots.has(node) || "source" in node.entry!;
    const entry = writer.write(node.entry, 0, isCode) as Entry;
    for (const { to } of node.edges) if (UNREFERENCED.has(to.entry!.kind)) writer.idOf(to);
    if (roots.has(node)) values.set(node, { id, ...entry });
    else if (!shown.has(node)) compressed.push([id, entry]);
    else if (isCode || (writer.isSmall(entry) && ++dataShown <= MAX_DATA_ENTRIES_SHOWN)) entries.push([id, entry]);
    else packed.push(JSON.stringify([id, entry]));
  }

  const shared: Shared = { version: FORMAT_VERSION };
  if (entries.length > 0) shared.entries = Object.fromEntries(entries);
  if (packed.length > 0) shared.packed = packed.join("\n");
  if (compressed.length > 0) shared.packages = await compress(compressed);
  if (rebuild.length > 0) shared.rebuild = rebuild.map((node) => writer.idOf(node));
  return { values, shared };
}

/** All but the code of packages and what only that code holds. */
function nodesToShow(roots: ReadonlyMap<ValueNode, string>, nodes: ReadonlySet<ValueNode>): ReadonlySet<ValueNode> {
  const isPackageCode = ({ package: owner, entry }: ValueNode) =>
    owner !== undefined && ("source" in entry! || /^(part|member)$/.test(entry!.kind));
  if ([...nodes].filter(isPackageCode).length <= MAX_PACKAGE_FUNCTIONS_SHOWN) return nodes;
  const shown = reachable([...roots.keys(), ...[...nodes].filter((node) => node.isProjectCode)], isPackageCode);
  return new Set([...shown].filter((node) => !isPackageCode(node)));
}

/** Closures of one source are put together, because deflate finds only repeats that are near. */
async function compress(entries: [string, Entry][]): Promise<string> {
  const { deflateSync } = await import("node:zlib");
  const groups = new Map<string, string[]>();
  for (const [id, entry] of entries) {
    getOrCreate(groups, "source" in entry ? entry.source : entry.kind, () => []).push(JSON.stringify([id, entry]));
  }
  return deflateSync([...groups.values()].flat().join("\n")).toString("base64");
}

class Writer {
  readonly ids = new Map<ValueNode, string>();
  readonly #holders = new Map<ValueNode, number>();
  readonly #hints: Map<ValueNode, string>;
  readonly #taken = new Map<string, number>([["__proto__", 1]]);

  constructor(roots: ReadonlyMap<ValueNode, string>, nodes: ReadonlySet<ValueNode>) {
    this.#hints = new Map(roots);
    for (const root of roots.keys()) this.#holders.set(root, 2);
    for (const node of nodes) {
      for (const { to, step } of node.edges) {
        this.#holders.set(to, (this.#holders.get(to) ?? 0) + 1);
        // A name that saving made up is a variable only in a loaded copy, which must get the same ids.
        const isNamed = step.kind === "variable" && !String(step.name).startsWith(IMPORTED);
        if (isNamed && !this.#hints.has(to)) this.#hints.set(to, String(step.name));
      }
    }
    for (const root of roots.keys()) this.idOf(root);
  }

  idOf(node: ValueNode): string {
    return getOrCreate(this.ids, node, () => {
      const hint = this.#hints.get(node) ?? hintOf(node);
      const count = (this.#taken.get(hint) ?? 0) + 1;
      this.#taken.set(hint, count);
      return count === 1 ? hint : `${hint}~${count}`;
    });
  }

  /** Counts the values in a part as it would be written, and stops once there are too many. */
  isSmall(part: unknown, budget = { left: MAX_VALUES_SHOWN }): boolean {
    if (--budget.left < 0) return false;
    if (part instanceof ValueNode) return !this.#isInline(part) || this.isSmall(dataOf(part), budget);
    return !isObject(part) ||
      (Array.isArray(part) ? part : Object.values(part)).every((item) => this.isSmall(item, budget));
  }

  write(part: unknown, depth: number, keepSmall: boolean): unknown {
    if (!isObject(part)) return part;
    if (part instanceof ValueNode) {
      const inline = this.#isInline(part) && depth < MAX_INLINE_DEPTH && (!keepSmall || this.isSmall(part));
      return inline ? this.write(dataOf(part), depth + 1, false) : { $ref: this.idOf(part) };
    }
    if (Array.isArray(part)) return part.map((item) => this.write(item, depth, keepSmall));
    const object: Record<string, unknown> = {};
    for (const key of Object.keys(part)) object[key] = this.write(Reflect.get(part, key), depth, keepSmall);
    return object;
  }

  #isInline(node: ValueNode): boolean {
    return node.entry!.kind === "data" && !node.entry!.frozen && this.#holders.get(node) === 1;
  }
}

function hintOf({ entry, value }: ValueNode): string {
  if (entry!.kind === "part") return entry!.key;
  if (entry!.kind === "import" && typeof entry!.path.at(-1) === "string") return entry!.path.at(-1) as string;
  const name = typeof value === "function" && entry!.kind !== "native" ? ownValue(value, "name") : undefined;
  return typeof name === "string" && /^[\w$]{1,40}$/.test(name) ? name : entry!.kind;
}

function dataOf(node: ValueNode): unknown {
  return (node.entry as Entry<ValueNode> & { kind: "data" }).value;
}
