/** Finds what the program did to the globals and built-ins that a function relies on. Another process has none of it. */
import { types } from "node:util";
import globals from "globals";
import { getOrCreate } from "../../collections.ts";
import { type Author, authorOf } from "../../inspector/authors.ts";
import { peek, scopeOf } from "../../inspector/internals.ts";
import { UNNAMED_GLOBALS } from "../named.ts";
import { SYMBOL_PREFIX } from "../format.ts";
import { origins } from "../origins.ts";
import { isFunction, isNativeCode, isObject, ownValue, textOf } from "../reflect.ts";
import type { Use } from "../syntax/uses.ts";
import type { Subject } from "./functions.ts";
import { reachable, ValueNode, variable } from "./graph.ts";
import { isStandardGlobal, STORAGE_GLOBALS } from "./names.ts";
import type { Pass } from "./pass.ts";

/** A member of a built-in, or a global. */
interface Member {
  readonly holder: object;
  /** The name of the holder, such as `Array.prototype`. That of the global object is empty. */
  readonly path: string;
  readonly key: string | symbol;
}

/** One that the runtime did not put there. */
export interface Patch extends Member {
  readonly descriptor: PropertyDescriptor;
  /** Whether it can be defined again without taking anything away from the loading process. */
  readonly isAddition: boolean;
}

/** Methods that the language calls without the source naming them. */
const IMPLICIT = new Set(["toString", "valueOf", "toJSON", "toISOString", "then", "next", "return", "exec", "join"]);
/** A package that replaces one of these is a mock. One that replaces another method is a polyfill or a monitor. */
const NEVER_POLYFILLED = /^(Math\.random|Date\.now|performance\.now|[^.]*)$/;
const BODY_METHOD = /^(json|text|bytes|arrayBuffer|blob|formData)$/;
/** Packages get the global object from helpers such as `getGlobal()`. */
export const REACHES_GLOBAL = /global/i;
const STANDARD_ALIAS = /^(constructor|prototype|keys|trimLeft|trimRight|toGMTString)$/;
const USUAL_DATA = new Set(["name", "length", "message", "stackTraceLimit"]);
const UNDO = "Undo the change before saving. If the loading process makes it too, export the new function from a " +
  "module that is passed in `modules`";

/** The runtime's own functions, once they are known to be. */
const genuine = new WeakSet<object>();
let languageHolders: [object, string][] | undefined;
let hostPrototypes: Map<string, Member[]> | undefined;
let pristineGlobal: Promise<object> | undefined;

/** Carries or refuses each change that the function may meet. `used` has the globals that it names. */
export async function captureGlobals(pass: Pass, subject: Subject, used: ReadonlyMap<string, Use>): Promise<void> {
  const { node, syntax } = subject;
  const holders = builtinsHeld(pass, subject, used);
  // Code that a package has generated means that package's global, and the loading process may have another.
  for (const [name, { written }] of subject.script.url === "" && !origins.functions.has(subject.fn) ? used : []) {
    const value = isStandardGlobal(name) || written ? undefined : ownValue(globalThis, name);
    if (isObject(value)) (subject.entry.captures ??= {})[name] = pass.graph.link(node, value, variable(name));
  }
  const members = [...used.keys()].map((key): Member => ({ holder: globalThis, path: "", key }));
  for (const [holder, path, use] of holders) {
    for (const key of use.whole ? keysInReach(subject, holder) : use.members) members.push({ holder, path, key });
  }
  for (const key of origins.functions.get(subject.fn)?.globals.keys() ?? []) {
    members.push({ holder: globalThis, path: "", key });
  }
  if (node.package && REACHES_GLOBAL.test(textOf(subject.fn))) {
    const added = [...syntax.mentions].filter((key) => !isStandardGlobal(key) && Object.hasOwn(globalThis, key));
    members.push(...added.map((key) => ({ holder: globalThis, path: "", key })));
  }
  for (const patch of await findPatches(pass, members)) capturePatch(pass, node, patch);

  if (!pass.patches.has(syntax)) {
    const onHost = [...syntax.methods].flatMap(hostMethodsNamed);
    const mayMeet = ({ key, path }: Patch) =>
      /prototype$/i.test(path) && (typeof key === "symbol" || IMPLICIT.has(key) || syntax.mentions.has(key) ||
        syntax.callsComputed || path === "Object.prototype");
    pass.patches.set(syntax, [...(await languagePatches(pass)).filter(mayMeet), ...await findPatches(pass, onHost)]);
  }
  for (const patch of pass.patches.get(syntax)!) capturePatch(pass, node, patch);
}

/** Every change to the language's own built-ins. */
export async function languagePatches(pass: Pass): Promise<readonly Patch[]> {
  if (!pass.patches.has("language")) {
    const members: Member[] = [];
    for (const [holder, path] of languageHolders ??= listLanguageHolders()) {
      for (const key of Reflect.ownKeys(holder)) {
        const descriptor = Object.getOwnPropertyDescriptor(holder, key)!;
        if (!isAsExpected(key, descriptor) || isMoved(path, key, descriptor)) members.push({ holder, path, key });
      }
    }
    pass.patches.set("language", await findPatches(pass, members));
  }
  return pass.patches.get("language")!;
}

/** An addition travels with the code. A replacement would change the loading process for all of its code. */
export function capturePatch({ graph }: Pass, node: ValueNode, { path, key, descriptor, isAddition }: Patch): void {
  const shown = `${path || "globalThis"}.${String(key)}`;
  const step = { ...variable(shown), common: true };
  const hasName = typeof key === "string" ? !key.includes(".") : path === "" && Symbol.keyFor(key) !== undefined;
  if (!isAddition) {
    return node.refuse({ problem: "is a built-in that this program has changed", fix: UNDO, step, cause: "patch" });
  }
  if (!hasName || !("value" in descriptor)) {
    const problem = "was added by this program in a way that cannot be repeated";
    return node.refuse({ problem, fix: "Import it instead", step });
  }
  const name = typeof key === "symbol" ? SYMBOL_PREFIX + Symbol.keyFor(key) : path ? shown : key;
  const entry = node.entry as { globals?: Record<string, unknown> };
  const loaded = origins.functions.get(node.value as object)?.globals.get(name);
  (entry.globals ??= {})[name] ??= graph.link(
    node,
    loaded?.isDefined === false ? loaded.value : descriptor.value,
    step,
  );
}

/** Marks each global in which alone a package keeps notes on the project's classes, as decorators do. */
export function markOwnGlobals({ graph, bindings }: Pass): void {
  const verdicts = new Map<ValueNode, boolean>();
  const holdsClass = (value: ValueNode) =>
    ![...bindings.values()].flat().some((binding) => binding.value === value.value) &&
    [...reachable([value], (node) => node.isProjectCode)].some((node) =>
      node.isProjectCode && node.entry!.kind === "class"
    );
  for (const { entry, package: owner } of graph.nodes.values()) {
    if (!owner || !entry || !("globals" in entry)) continue;
    const own = Object.entries(entry.globals ?? {}).filter(([name, value]) =>
      !name.startsWith(SYMBOL_PREFIX) && value instanceof ValueNode && getOrCreate(verdicts, value, holdsClass)
    );
    if (own.length > 0) entry.ownGlobals = own.map(([name]) => name).sort();
  }
}

/** The built-in objects that the function has in hand, as globals or in its variables. */
function builtinsHeld(
  { names }: Pass,
  { syntax, internals }: Subject,
  used: ReadonlyMap<string, Use>,
): [holder: object, path: string, use: Use][] {
  const held: [object, string, Use][] = [];
  for (const [name, use] of syntax.uses) {
    const isReadable = isStandardGlobal(name) && !STORAGE_GLOBALS.has(name);
    const value = used.has(name) ? isReadable && Reflect.get(globalThis, name) : peek(scopeOf(internals, name), name);
    if (!isObject(value) || types.isProxy(value)) continue;
    const known = names.builtin(value);
    if (value === globalThis) held.push([value, "", use]);
    else if (used.has(name)) held.push([value, name, use]);
    else if (known) held.push([value, [..."module" in known ? [known.module] : [], ...known.path].join("."), use]);
  }
  return held;
}

/** A computed key comes from the function's text or from one of its variables. */
function keysInReach({ syntax, internals }: Subject, holder: object): (string | symbol)[] {
  const captured = [...syntax.uses.keys()].map((name) => peek(scopeOf(internals, name), name));
  const keys = new Set([...syntax.mentions, ...captured]);
  return Reflect.ownKeys(holder).filter((key) =>
    keys.has(key) || (typeof key === "symbol" && keys.has(Symbol.keyFor(key) ?? key))
  );
}

function listLanguageHolders(): [object, string][] {
  const named = Object.keys(globals.builtin).map((name): [string, unknown] => [name, ownValue(globalThis, name)]);
  return [...named, ...Object.entries(UNNAMED_GLOBALS)].flatMap(([name, value]): [object, string][] => {
    if (!isObject(value) || value === globalThis || types.isProxy(value) || name === "EventEmitter") return [];
    const prototype = ownValue(value, "prototype");
    return isObject(prototype) ? [[value, name], [prototype, `${name}.prototype`]] : [[value, name]];
  });
}

function hostMethodsNamed(key: string): Member[] {
  if (!BODY_METHOD.test(key)) return (hostPrototypes ??= indexHostPrototypes()).get(key) ?? [];
  return [Request, Response].map(({ name, prototype }) => ({ holder: prototype, path: `${name}.prototype`, key }));
}

/** The methods of the host's classes, such as `URL`, by name. It leaves out those that Deno loads on first use. */
function indexHostPrototypes(): Map<string, Member[]> {
  const index = new Map<string, Member[]>();
  for (const name of Object.getOwnPropertyNames(globalThis)) {
    const type = isStandardGlobal(name) && !(name in globals.builtin) ? ownValue(globalThis, name) : undefined;
    const holder = isFunction(type) ? ownValue(type, "prototype") : undefined;
    for (const key of isObject(holder) ? Object.getOwnPropertyNames(holder) : []) {
      if (key !== "constructor" && isFunction(ownValue(holder!, key))) {
        getOrCreate(index, key, () => []).push({ holder: holder!, path: `${name}.prototype`, key });
      }
    }
  }
  return index;
}

/** A quick test that nearly every member of a built-in passes. */
function isAsExpected(key: string | symbol, { get, value = get, configurable }: PropertyDescriptor): boolean {
  if (typeof value !== "function") return !configurable || typeof key === "symbol" || USUAL_DATA.has(key);
  if (!genuine.has(value) && isFunction(value) && isNativeCode(value) && !isBound(value)) genuine.add(value);
  return genuine.has(value);
}

/** Whether one of the language's functions sits under another name, as after `Math.round = Math.floor`. */
function isMoved(path: string, key: string | symbol, { value }: PropertyDescriptor): boolean {
  return typeof key === "string" && genuine.has(value) && ownValue(value, "name") !== key &&
    !STANDARD_ALIAS.test(key) &&
    path.split(".")[0]! in globals.builtin && isNativeCode(value);
}

function isBound(fn: object): boolean {
  return String(ownValue(fn, "name")).startsWith("bound ");
}

async function findPatches(pass: Pass, members: readonly Member[]): Promise<Patch[]> {
  const patches: Patch[] = [];
  for (const member of members) {
    const { holder, path, key } = member;
    const descriptor = Object.getOwnPropertyDescriptor(holder, key);
    const isAddedGlobal = path === "" && (typeof key === "symbol" || !isStandardGlobal(key));
    if (descriptor && isAddedGlobal) patches.push({ ...member, descriptor, isAddition: true });
    if (!descriptor || isAddedGlobal) continue;
    const isUsual = isAsExpected(key, descriptor);
    const moved = isMoved(path, key, descriptor);
    if (isUsual && !moved) continue;

    const value = descriptor.get ?? descriptor.value;
    const author = moved ? "project" : typeof value === "function" ? await authorOfPatch(pass, value) : undefined;
    if (author === "runtime") genuine.add(value);
    // What a registered module exports, the loading process has too, and puts in place itself.
    if (author === "runtime" || pass.names.registered.has(value)) continue;
    // Only for the language's own built-ins is there a clean copy to compare with.
    const isAddition = path.split(".")[0]! in globals.builtin && !Object.hasOwn(await pristineHolder(path), key);
    const isPolyfill = author === "package" && !NEVER_POLYFILLED.test([path, String(key)].filter(Boolean).join("."));
    const matters = isAddition ? typeof key === "string" || author === "project" : author !== undefined && !isPolyfill;
    if (matters) patches.push({ ...member, descriptor, isAddition });
  }
  return patches;
}

async function authorOfPatch(pass: Pass, fn: object): Promise<Author> {
  if (types.isProxy(fn)) return "project";
  if (isNativeCode(fn) && !isBound(fn)) return "runtime";
  const internals = await pass.program.internals(fn);
  const target = internals.slots.get("[[TargetFunction]]");
  return target ? authorOfPatch(pass, target) : authorOf(pass.program.scripts.of(internals)?.url ?? "node:");
}

/** The same holder in a new realm, which has the language's built-ins and nothing else. */
async function pristineHolder(path: string): Promise<object> {
  const realm = await (pristineGlobal ??= import("node:vm").then((vm) => vm.runInNewContext("globalThis")));
  return Object(path.split(".").reduce<unknown>((parent, key) => Reflect.get(Object(parent), key), realm));
}
