/** Describes objects. Only kinds that are known to hold no hidden state are accepted. */
import { Buffer } from "node:buffer";
import { types } from "node:util";
import { getOrCreate } from "../../collections.ts";
import { type Entry, MARKER_KEYS, type Value } from "../format.ts";
import { origins } from "../origins.ts";
import { weakEntriesOf } from "../packages/snapshot.ts";
import { descriptorsOf, entriesOf, isExotic, membersOf } from "../reflect.ts";
import { A_KEY, part, property, type ValueGraph, type ValueNode } from "./graph.ts";
import { nativeType, recipeFor } from "./natives.ts";
import { MAKE_IT_LATER, type Pass } from "./pass.ts";
import { type Baseline, describeChanges, hidden } from "./properties.ts";
import { describePrivate, type PrototypeChain } from "./prototypes.ts";

/** An entry without its changes, and what that entry creates. */
type Blank = { entry: Entry<ValueNode> } & Baseline;

const PLAIN: Blank = { entry: { kind: "object" }, prototype: Object.prototype };
/** An object with one of these prototypes has hidden state only if it is of a kind that can be recognised. */
const TRANSPARENT_BASES = new Set([null, ...[Object, Function, Array, Map, Set].map(({ prototype }) => prototype)]);
/** What packages call a number that means something only in this process. 0 to 2 are the standard streams. */
const HANDLE = /^(fd|(__wbg_)?ptr)$/;
const { isArray } = Array;
const { isRawJSON = () => false } = JSON as { isRawJSON?: (value: unknown) => boolean };
/** Beyond this, listing a typed array's keys costs more than asking the inspector for them. */
const MAX_BYTES_TO_LIST = 4096;
// These are stored as values, because V8's `JSON.parse` can misread a key that has an escape.
const AWKWARD_KEY = /^__proto__$|["\\\p{Cc}\p{Cs}]/u;

/** Describes an array or object that a literal could have written. It is most of any large value, so it is quick. */
export function describeData(graph: ValueGraph, node: ValueNode): boolean {
  const object = node.value as object;
  const list = isArray(object);
  if (Object.getPrototypeOf(object) !== (list ? Array.prototype : Object.prototype)) return false;
  const keys = Reflect.ownKeys(object);
  if (list ? keys.length !== object.length + 1 || keys.pop() !== "length" : isExotic(object)) {
    return false;
  }
  const frozen = !Object.isExtensible(object);
  if (list && Object.getOwnPropertyDescriptor(object, "length")!.writable === frozen) return false;
  for (const key of keys) {
    if (typeof key === "symbol" || AWKWARD_KEY.test(key) || MARKER_KEYS.has(key)) return false;
    const { writable, enumerable, configurable } = Object.getOwnPropertyDescriptor(object, key)!;
    if (!enumerable || writable !== !frozen || configurable === frozen) return false;
  }
  let value: Value<ValueNode>[] | Record<string, Value<ValueNode>>;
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

export async function describeObject(pass: Pass, node: ValueNode, chain: PrototypeChain): Promise<void> {
  node.package = chain.package;
  if (chain.package && pass.imported.mustCompare(chain.package)) return;
  if (
    chain.package &&
    membersOf(node.value).some(([key, value]) => HANDLE.test(key) && typeof value === "number" && value > 2)
  ) {
    return node.refuse({ problem: "refers to an open file or to WebAssembly memory", fix: MAKE_IT_LATER });
  }
  const blank = await blankOf(pass, node, chain.base);
  if (!blank) {
    const problem = `is ${/^[AEIO]/.test(chain.name) ? "an" : "a"} ${
      chain.name || "native object"
    }, whose state cannot be copied`;
    return node.refuse({ problem, fix: MAKE_IT_LATER, cause: "unnamed" });
  }
  node.entry = {
    ...blank.entry,
    ...describeChanges(pass.graph, node, blank),
    ...await describePrivate(pass, node, chain),
  };
}

async function blankOf(pass: Pass, node: ValueNode, base: object | null): Promise<Blank | undefined> {
  const { graph, program } = pass;
  const object = node.value as object;
  if (isArray(object)) {
    const own = new Map([["length", hidden(object.length, { configurable: false })]]);
    return { entry: { kind: "array", length: object.length }, prototype: Array.prototype, own };
  }
  if (types.isMap(object)) {
    const items = entriesOf(object).map(([key, value], index) => linkPair(graph, node, [key, value, index]));
    return { entry: { kind: "Map", items }, prototype: Map.prototype };
  }
  if (types.isSet(object)) {
    const items = entriesOf(object).map(([item], name) => graph.link(node, item, { kind: "item", name }));
    return { entry: { kind: "Set", items }, prototype: Set.prototype };
  }
  if (types.isWeakMap(object) || types.isWeakSet(object)) {
    pass.weak.set(node, new Map(weakEntriesOf(await program.internals(object))));
    return types.isWeakMap(object)
      ? { entry: { kind: "WeakMap", items: [] }, prototype: WeakMap.prototype }
      : { entry: { kind: "WeakSet", items: [] }, prototype: WeakSet.prototype };
  }
  if (types.isPromise(object)) return promiseBlank(pass, node);
  if (types.isArgumentsObject(object)) return argumentsBlank(node);
  if (types.isArrayBuffer(object)) {
    if (object.resizable || object.detached) return undefined;
    return { entry: { kind: "bytes", base64: "" }, prototype: ArrayBuffer.prototype };
  }
  if (isErrorPrototype(base)) {
    return types.isNativeError(object) ? { entry: { kind: "error" }, prototype: Error.prototype } : PLAIN;
  }
  if (TRANSPARENT_BASES.has(base) && !isExotic(object)) return isRawJSON(object) ? undefined : PLAIN;
  if (base === null || base === Object.prototype) return undefined;
  if (types.isBigIntObject(object) || types.isSymbolObject(object)) {
    const args = [graph.link(node, Reflect.apply(Reflect.get(base, "valueOf"), object, []), part("its value"))];
    return { entry: { kind: "native", type: "Object", args }, prototype: base };
  }
  if (base === WeakRef.prototype) return weakRefBlank(graph, node);
  if (base === FinalizationRegistry.prototype) return registryBlank(pass, node);
  // In `Child.prototype = Object.create(Stream.prototype)`, no constructor has given the object any state.
  const isOnlyPrototype = node.isPrototype && !isExotic(object) &&
    !(await program.internals(object)).privateFields.length;
  return isOnlyPrototype ? PLAIN : nativeBlank(pass, node, base);
}

function linkPair(
  graph: ValueGraph,
  node: ValueNode,
  [key, value, index]: [unknown, unknown, number],
): Value<ValueNode> {
  if (typeof key !== "string") {
    return [graph.link(node, key, A_KEY), graph.link(node, value, { kind: "item", name: index })];
  }
  graph.checkKey(node, key);
  return [key, graph.link(node, value, property(key))];
}

/** Adds the entries whose keys the saved values can reach. No other can ever be looked up. */
export function fillWeakCollections({ graph, names, weak }: Pass): void {
  for (const [node, entries] of weak) {
    const { kind, items } = node.entry as Entry<ValueNode> & { items: Value<ValueNode>[] };
    const reached = [...entries.keys()].filter((key) => graph.nodes.has(key) || names.of(key));
    for (const key of reached.sort((a, b) => graph.nodeOf(a).order - graph.nodeOf(b).order)) {
      const saved = graph.link(node, key, { ...A_KEY, deferred: true });
      const step = { kind: "item", name: items.length, deferred: true } as const;
      items.push(kind === "WeakMap" ? [saved, graph.link(node, entries.get(key), step)] : saved);
      entries.delete(key);
    }
  }
}

async function promiseBlank({ graph, program }: Pass, node: ValueNode): Promise<Blank | undefined> {
  const promise = node.value as object;
  const { slots } = await program.internals(promise);
  const state = slots.get("[[PromiseState]]");
  if (state === "pending") {
    node.refuse({ problem: "is a pending promise", fix: "Await it before saving, and capture its result" });
  }
  const value = graph.link(node, slots.get("[[PromiseResult]]"), part("its result"));
  const entry: Entry<ValueNode> = { kind: "promise", value, ...state === "rejected" ? { rejected: true } : {} };
  // The runtime may note its own context under a symbol.
  return { entry, prototype: Promise.prototype, actual: descriptorsOf(promise, Object.getOwnPropertyNames(promise)) };
}

/** No reference can be made empty, so the copy of an empty one gets a `deref` of its own. */
function weakRefBlank(graph: ValueGraph, node: ValueNode): Blank {
  const actual = descriptorsOf(node.value as object);
  const target = actual.has("deref") ? undefined : WeakRef.prototype.deref.call(node.value);
  if (target === undefined) actual.set("deref", actual.get("deref") ?? hidden(Function.prototype));
  const args = [graph.link(node, target ?? Math, part("its target"))];
  return { entry: { kind: "native", type: "WeakRef", args }, prototype: WeakRef.prototype, actual };
}

/** What is registered in it stays behind, like the objects that nothing saved leads to. */
async function registryBlank({ graph, program }: Pass, node: ValueNode): Promise<Blank | undefined> {
  const heap = await program.heap();
  const [callback] = await heap.values(
    [await heap.hiddenFunction(node.value as object)],
    () => graph.objectsWithCode(),
  );
  const args = callback && [graph.link(node, callback.value, part("its callback"))];
  return args &&
    { entry: { kind: "native", type: "FinalizationRegistry", args }, prototype: FinalizationRegistry.prototype };
}

function argumentsBlank(node: ValueNode): Blank {
  const actual = descriptorsOf(node.value as object);
  if (actual.get("callee")?.value) {
    node.refuse({ problem: "is the arguments of a sloppy-mode function", fix: "Use a rest parameter" });
  }
  actual.delete("callee");
  if (actual.get(Symbol.iterator)?.value === Array.prototype.values) actual.delete(Symbol.iterator);
  return { entry: { kind: "arguments" }, prototype: Object.prototype, actual };
}

const ERROR_TYPES = [Error, EvalError, RangeError, ReferenceError, SyntaxError, TypeError, URIError, AggregateError];

function isErrorPrototype(base: object | null): boolean {
  return [...ERROR_TYPES, ...Object.values(globalThis.Deno?.errors ?? {})].some(({ prototype }) => prototype === base);
}

async function nativeBlank({ graph, program }: Pass, node: ValueNode, base: object): Promise<Blank | undefined> {
  const object = node.value as object;
  const type = nativeType(base);
  if (type === undefined) return undefined;
  const isLarge = ArrayBuffer.isView(object) && Reflect.get(base, "byteLength", object) > MAX_BYTES_TO_LIST;
  const internals = isLarge || type.needsInspector ? await program.internals(object) : undefined;
  const recipe = recipeFor(object, type, internals);
  if (!recipe) return undefined;
  if (recipe.type === "Headers" || recipe.type === "URLSearchParams") {
    for (const [key, value] of recipe.args[0] as string[][]) graph.checkText(node, value!, property(key!));
  }
  const keys = isLarge ? [...internals!.keys, ...Object.getOwnPropertySymbols(object)] : Reflect.ownKeys(object);
  const isProperty = (key: string | symbol) => !type.isStateKey?.(key, object);
  const sample = type.sample?.() ?? {};
  return {
    entry: { kind: "native", ...recipe, args: recipe.args.map((arg) => graph.link(node, arg, part("its value"))) },
    prototype: base,
    own: descriptorsOf(sample, Reflect.ownKeys(sample).filter(isProperty)),
    actual: descriptorsOf(object, keys.filter(isProperty)),
  };
}

/** Settles what depends on which other objects were reached. `random` has the buffers whose bytes must not travel. */
export function finishObjects({ graph }: Pass, random: ReadonlySet<unknown>): void {
  const holders = new Map<ValueNode, ValueNode[]>();
  for (const node of graph.nodes.values()) {
    for (const { to } of node.edges) if (to.entry?.kind === "bytes") getOrCreate(holders, to, () => []).push(node);
    if (node.entry?.kind !== "native" || node.entry.type !== "URL") continue;
    const query = graph.nodes.get(Reflect.get(URL.prototype, "searchParams", node.value));
    query?.reset();
    if (query) {
      query.entry = { kind: "part", of: graph.linkObject(query, node.value!, part("its URL")), key: "searchParams" };
    }
  }
  for (const [node, views] of holders) {
    const isRandom = (view: ValueNode) => random.has(view.value) || origins.randomBytes.has(node.value as object);
    for (const view of views.filter(isRandom)) drawAfresh(graph, view);
    const bytes = bytesInUse(node, views.filter((view) => !isRandom(view)));
    const secret = graph.secrets.knownIn(bytes);
    if (secret) node.refuse(secret);
    Object.assign(node.entry!, { base64: bytes.toString("base64") });
  }
}

/** Gives a typed array a buffer of its own, which each load fills with random bytes. */
function drawAfresh(graph: ValueGraph, view: ValueNode): void {
  const { args } = view.entry as Entry<ValueNode> & { kind: "native" };
  const buffer = graph.claim({});
  buffer.entry = { kind: "random bytes", length: (view.value as ArrayBufferView).byteLength };
  view.edges = [...view.edges.filter(({ to }) => to !== args[0]), { step: part("its value"), to: buffer }];
  args.splice(0, 2, buffer, 0);
}

/** Small Buffers are cut from a pool that also holds unrelated data, so only the parts that they cover are kept. */
function bytesInUse(node: ValueNode, holders: readonly ValueNode[]): Buffer {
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
