/** Describes objects. Only kinds that are known to hold no hidden state are accepted. */
import { Buffer } from "node:buffer";
import { types } from "node:util";
import { type Entry, MARKER_KEYS, type Value } from "../format.ts";
import { type Pass, REGISTER_IT } from "./context.ts";
import { type Node, part, property, type ValueGraph } from "./graph.ts";
import { describePrivate, type Lineage, readLineage } from "./lineage.ts";
import { isStateKey, nativeType, recipeFor } from "./natives.ts";
import { type Baseline, describeChanges, descriptorsOf, hidden } from "./properties.ts";

/** An entry without its changes, and what that entry creates. */
type Shell = { entry: Entry<Node> } & Baseline;

const { isArray } = Array;
const { isRawJSON } = JSON as unknown as { isRawJSON(value: unknown): boolean };
/** Beyond this, listing a typed array's keys costs more than asking the inspector for them. */
const MOST_BYTES_TO_LIST = 4096;
// These are stored as values, because V8's `JSON.parse` can misread a key that has an escape.
const AWKWARD_KEY = /^__proto__$|["\\\p{Cc}\p{Cs}]/u;
const STACK_FRAMES = /\n {4}at .*/g;

/** Describes an array or object that a literal could have written. It is most of any large value, so it is quick. */
export function describeData(graph: ValueGraph, node: Node): boolean {
  const object = node.value as object;
  const list = isArray(object);
  if (Object.getPrototypeOf(object) !== (list ? Array.prototype : Object.prototype)) return false;
  const keys = Reflect.ownKeys(object);
  if (list ? keys.length !== object.length + 1 || keys.pop() !== "length" : types.isArgumentsObject(object)) {
    return false;
  }
  const frozen = !Object.isExtensible(object);
  if (list && Object.getOwnPropertyDescriptor(object, "length")!.writable === frozen) return false;
  for (const key of keys) {
    if (typeof key === "symbol" || AWKWARD_KEY.test(key) || MARKER_KEYS.has(key)) return false;
    const { writable, enumerable, configurable } = Object.getOwnPropertyDescriptor(object, key)!;
    if (!enumerable || writable !== !frozen || configurable === frozen) return false;
  }
  let value: Value<Node>[] | Record<string, Value<Node>>;
  if (list) {
    value = object.map((item, name) => graph.link(node, item, { kind: "item", name }));
  } else {
    value = {};
    for (const key of keys as string[]) {
      graph.checkKey(node, key);
      value[key] = graph.link(node, Reflect.get(object, key), property(key));
    }
  }
  node.entry = frozen ? { kind: "data", value, frozen } : { kind: "data", value };
  return true;
}

export async function lineageOf(pass: Pass, object: object): Promise<Lineage> {
  const prototype = Object.getPrototypeOf(object);
  if (!pass.lineages.has(prototype)) pass.lineages.set(prototype, await readLineage(pass, prototype));
  return pass.lineages.get(prototype)!;
}

export async function describeObject(pass: Pass, node: Node, lineage: Lineage): Promise<void> {
  const { graph } = pass;
  if (lineage.fromPackage) {
    return node.refuse(
      `is a ${lineage.name} that a package made. Pass \`bundledSource({ reducers })\` a way to rebuild it, ` +
        "create it inside the function, or export it from a module that is passed in `modules`",
      { unnamed: true },
    );
  }
  const shell = await shellOf(pass, node, lineage.base);
  if (!shell) {
    return node.refuse(`is a ${lineage.name || "native object"}, whose state cannot be copied. ${REGISTER_IT}`, {
      unnamed: true,
    });
  }
  const hasPrivate = lineage.brands.length > 0 || lineage.registered;
  node.entry = {
    ...shell.entry,
    ...describeChanges(graph, node, shell),
    ...hasPrivate ? await describePrivate(pass, node, lineage) : {},
  };
}

async function shellOf(pass: Pass, node: Node, base: object | null): Promise<Shell | undefined> {
  const { graph, program } = pass;
  const object = node.value as object;
  if (isArray(object)) {
    const own = new Map([["length", hidden(object.length, { configurable: false })]]);
    return { entry: { kind: "array", length: object.length }, prototype: Array.prototype, own };
  }
  if (types.isMap(object)) {
    const items = Map.prototype.entries.call(object).map(([key, value], index) =>
      linkPair(graph, node, [key, value, index])
    );
    return { entry: { kind: "Map", items: items.toArray() }, prototype: Map.prototype };
  }
  if (types.isSet(object)) {
    const items = Set.prototype.values.call(object).map((item, name) => graph.link(node, item, { kind: "item", name }));
    return { entry: { kind: "Set", items: items.toArray() }, prototype: Set.prototype };
  }
  if (types.isWeakMap(object) || types.isWeakSet(object)) {
    const entries = (await program.internals(object)).slots.get("[[Entries]]") as { key?: unknown; value: unknown }[];
    pass.weak.set(node, new Map(Array.from(entries, ({ key, value }) => [key ?? value, value])));
    return types.isWeakMap(object)
      ? { entry: { kind: "WeakMap", items: [] }, prototype: WeakMap.prototype }
      : { entry: { kind: "WeakSet", items: [] }, prototype: WeakSet.prototype };
  }
  if (types.isPromise(object)) return promiseShell(pass, node);
  if (types.isArgumentsObject(object)) return argumentsShell(node);
  if (types.isArrayBuffer(object)) {
    if (object.resizable || object.detached) return undefined;
    return { entry: { kind: "bytes", base64: "" }, prototype: ArrayBuffer.prototype };
  }
  if (isErrorPrototype(base)) return errorShell(object);
  if (base === null || base === Object.prototype) {
    const isNative = isRawJSON(object) || types.isGeneratorObject(object) || types.isBoxedPrimitive(object) ||
      types.isDate(object) || types.isRegExp(object) || types.isNativeError(object) || ArrayBuffer.isView(object);
    return isNative ? undefined : { entry: { kind: "object" }, prototype: Object.prototype };
  }
  if (types.isBigIntObject(object) || types.isSymbolObject(object)) {
    const args = [graph.link(node, Reflect.apply(Reflect.get(base, "valueOf"), object, []), part("its value"))];
    return { entry: { kind: "native", type: "Object", args }, prototype: base };
  }
  return nativeShell(pass, node, base);
}

function linkPair(graph: ValueGraph, node: Node, [key, value, index]: [unknown, unknown, number]): Value<Node> {
  if (typeof key !== "string") {
    return [graph.link(node, key, part("a key")), graph.link(node, value, { kind: "item", name: index })];
  }
  graph.checkKey(node, key);
  return [key, graph.link(node, value, property(key))];
}

/** Adds the entries whose keys the saved values can reach. No other can ever be looked up. */
export function fillWeakCollections({ graph, names, weak }: Pass): void {
  for (const [node, entries] of weak) {
    const { kind, items } = node.entry as Entry<Node> & { items: Value<Node>[] };
    const reached = entries.keys().filter((key) => graph.nodes.has(key) || names.of(key)).toArray();
    for (const key of reached.sort((a, b) => graph.nodeOf(a).order - graph.nodeOf(b).order)) {
      items.push(
        kind === "WeakMap"
          ? linkPair(graph, node, [key, entries.get(key), items.length])
          : graph.link(node, key, part("a key")),
      );
      entries.delete(key);
    }
  }
}

async function promiseShell({ graph, program }: Pass, node: Node): Promise<Shell | undefined> {
  const promise = node.value as object;
  const { slots } = await program.internals(promise);
  const state = slots.get("[[PromiseState]]");
  if (state === "pending") node.refuse("is a pending promise. Await it before saving, and capture its result");
  const value = graph.link(node, slots.get("[[PromiseResult]]"), part("its result"));
  const entry: Entry<Node> = { kind: "promise", value, ...state === "rejected" ? { rejected: true } : {} };
  // The runtime may note its own context under a symbol.
  return { entry, prototype: Promise.prototype, actual: descriptorsOf(promise, Object.getOwnPropertyNames(promise)) };
}

function argumentsShell(node: Node): Shell {
  const actual = descriptorsOf(node.value as object);
  if (actual.get("callee")?.value) node.refuse("is the arguments of a sloppy-mode function. Use a rest parameter");
  actual.delete("callee");
  if (actual.get(Symbol.iterator)?.value === Array.prototype.values) actual.delete(Symbol.iterator);
  return { entry: { kind: "arguments" }, prototype: Object.prototype, actual };
}

const ERROR_TYPES = [Error, EvalError, RangeError, ReferenceError, SyntaxError, TypeError, URIError, AggregateError];

function isErrorPrototype(base: object | null): boolean {
  return [...ERROR_TYPES, ...Object.values(Deno.errors)].some(({ prototype }) => prototype === base);
}

function errorShell(error: object): Shell {
  const actual = descriptorsOf(error);
  const stack = actual.get("stack");
  // The frames are paths on this machine. A getter that the program wrote is saved like any other.
  if (stack && (!stack.get || stack.get === Object.getOwnPropertyDescriptor(new Error(), "stack")!.get)) {
    const text = Reflect.get(error, "stack");
    actual.set("stack", hidden(typeof text === "string" ? text.replace(STACK_FRAMES, "") : text));
  }
  return types.isNativeError(error)
    ? { entry: { kind: "error" }, prototype: Error.prototype, actual }
    : { entry: { kind: "object" }, prototype: Object.prototype, actual };
}

async function nativeShell({ graph, program }: Pass, node: Node, base: object): Promise<Shell | undefined> {
  const object = node.value as object;
  const type = nativeType(base);
  if (type === undefined) return undefined;
  const isLarge = ArrayBuffer.isView(object) && Reflect.get(base, "byteLength", object) > MOST_BYTES_TO_LIST;
  const internals = isLarge || type === "TextDecoder" ? await program.internals(object) : undefined;
  const recipe = recipeFor(object, type, internals);
  if (!recipe) return undefined;
  if (type === "Headers" || type === "URLSearchParams") {
    for (const [key, value] of recipe.args[0] as string[][]) graph.checkText(node, value!, property(key!));
  }
  const keys = isLarge ? [...internals!.keys, ...Object.getOwnPropertySymbols(object)] : Reflect.ownKeys(object);
  return {
    entry: { kind: "native", ...recipe, args: recipe.args.map((arg) => graph.link(node, arg, part("its value"))) },
    prototype: base,
    own: new Map(type === "RegExp" ? [["lastIndex", hidden(0, { configurable: false })]] : []),
    actual: descriptorsOf(object, keys.filter((key) => !isStateKey(object, type, key))),
  };
}

/** Settles what depends on which other objects were reached. */
export function finishObjects({ graph }: Pass): void {
  const holders = new Map<Node, Node[]>();
  for (const node of graph.nodes.values()) {
    for (const { to } of node.edges) if (to.entry?.kind === "bytes") holders.getOrInsert(to, []).push(node);
    if (node.entry?.kind !== "native" || node.entry.type !== "URL") continue;
    const query = graph.nodes.get(Reflect.get(URL.prototype, "searchParams", node.value));
    query?.reset();
    if (query) {
      query.entry = { kind: "part", of: graph.linkObject(query, node.value!, part("its URL")), key: "searchParams" };
    }
  }
  for (const [node, views] of holders) {
    const bytes = bytesInUse(node, views);
    const secret = graph.secrets.knownIn(bytes);
    if (secret) node.refuse(secret);
    Object.assign(node.entry!, { base64: bytes.toString("base64") });
  }
}

/** Small Buffers are cut from a pool that also holds unrelated data, so only the parts that they cover are kept. */
function bytesInUse(node: Node, holders: readonly Node[]): Buffer {
  const bytes = Buffer.from(node.value as ArrayBuffer);
  const views = holders.map(({ entry }) =>
    entry?.kind === "native" && entry.type === "Buffer" ? entry.args : undefined
  );
  if (views.includes(undefined)) return bytes;
  const pieces: Buffer[] = [];
  let [end, skipped] = [0, 0];
  for (const view of (views as [unknown, number, number][]).sort((a, b) => a[1] - b[1])) {
    const [, offset, length] = view;
    skipped += Math.max(0, offset - end);
    pieces.push(bytes.subarray(Math.max(offset, end), offset + length));
    end = Math.max(end, offset + length);
    view[1] = offset - skipped;
  }
  return Buffer.concat(pieces);
}
