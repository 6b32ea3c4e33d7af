/** Tells which differences between a live package and the installed one are known not to be set-up. */
import { types } from "node:util";
import { authorOf, isGraphkeep } from "../../inspector/authors.ts";
import { peek, scopeOf } from "../../inspector/internals.ts";
import { type Difference, type Match, pathTo } from "../packages/compare.ts";
import { type Package, packageAt } from "../packages/resolve.ts";
import { type Held, labelOf, type Snapshot } from "../packages/snapshot.ts";
import { classOf, constructorOf, isFunction, isObject, textOf } from "../reflect.ts";
import { type LiveSlot, pathText } from "../slots.ts";
import { type Effect, effectOfMethod } from "../syntax/effects.ts";
import { usersOf } from "./imported_variables.ts";
import { nativeType } from "./natives.ts";
import type { Pass } from "./pass.ts";
import type { Program } from "./program.ts";
import { drawsRandomBytes, isSliced } from "./randomness.ts";
import { isDefaultConfig, isZod4 } from "./zod.ts";

/** The runtime's classes whose contents are a package's to decide. */
const CONTAINER = /^(Object|Array|Function|(Weak)?(Map|Set)|EventEmitter|\w+Function)$/;
const READS_CLOCK = /now\(\)|new Date\b/i;
const DRAWS_AT_RANDOM = /Math\.random|randomUUID|randomBytes|getRandomValues/;
const MIN_GENERATOR_STATE = 16;
/** No clock or random source gives one of these. */
const PLAIN_VALUE = /^(undefined|null|true|false|-?\d{1,3}|"")$/;

/** The script and package of the nearest code on the path to a value, or else the package of its module. */
export async function authorOfMatch(pass: Pass, match: Match): Promise<{ url: string | undefined; package: Package }> {
  for (let at: Match | undefined = match; at; at = at.via?.holder) {
    const fn = isFunction(at.value) ? at.value : classOf(at.value);
    const [url] = fn ? await pass.program.urlsOf([fn]) : [];
    if (url !== undefined && packageAt(url)) return { url, package: packageAt(url)! };
  }
  const { modules } = pass.imported.compared!;
  return { url: undefined, package: (modules[pathTo(match).root] ?? modules[0]!).package };
}

/** Whether a match is zod's configuration. */
export function isZodConfig({ via }: Match): boolean {
  return via !== undefined && pathText([via.slot]).endsWith("globalConfig");
}

export async function isIncidental(pass: Pass, difference: Difference): Promise<boolean> {
  const { holder, slot, now } = difference;
  const object = holder.value as object;
  // An export follows a variable, which is compared in its own right.
  const isExport = holder.via === undefined || types.isModuleNamespaceObject(object) ||
    (typeof slot === "string" && now !== undefined && Object.getOwnPropertyDescriptor(object, slot)?.get !== undefined);
  if (isExport || await isRuntimeState(pass, holder) || await isZodFilling(pass, difference)) return true;
  return typeof slot === "object" && "variable" in slot
    ? await isScratchVariable(pass, difference, slot.variable)
    : await isCacheEntry(pass, difference);
}

/** The insides of a timer, a socket or an error belong to one process. */
async function isRuntimeState({ program }: Pass, match: Match): Promise<boolean> {
  for (let at: Match | undefined = match; at; at = at.via?.holder) {
    const type = typeof at.value === "object" && !constructorOf(at.value) ? classOf(at.value) : undefined;
    if (type && !CONTAINER.test(Reflect.get(type, "name")) && await program.authorOf(type) === "runtime") return true;
  }
  return false;
}

/** Zod fills its own prototypes, tables and configuration as schemas are made, and does so again after loading. */
async function isZodFilling(pass: Pass, { holder, slot, now }: Difference): Promise<boolean> {
  if (isZodConfig(holder)) return await isDefaultConfig(pass.program, slot, now?.value);
  if (!isZod4((await authorOfMatch(pass, holder)).url)) return false;
  const isZodFunction = isFunction(now?.value) && isZod4((await pass.program.urlsOf([now.value]))[0]);
  return isZodFunction || !now || !constructorOf(holder.value as object);
}

/** The places where the package's functions assign the variable. */
export function writesTo({ program }: Pass, users: readonly object[], name: string): Effect[] {
  return users.flatMap((user) => program.effectsOn(user, name))
    .filter(({ path, kind }) => path.length === 0 && (kind === "assign" || kind === "count"));
}

/** Each function that names a variable reports its difference, and only one that assigns it can account for it. */
async function isScratchVariable(pass: Pass, { holder, now }: Difference, name: string): Promise<boolean> {
  const fn = holder.value as object;
  const use = pass.program.syntaxOf(fn).uses.get(name);
  if (!use?.written) return true;
  const mayBePool = typeof now!.value === "string"
    ? isSliced(use)
    : typeof now!.value === "number" || ArrayBuffer.isView(now!.value);
  if (mayBePool && await drawsRandomBytes(pass.program, fn)) return true;
  const writes = writesTo(pass, await usersOf(pass, fn, name), name);
  if (writes.some(({ fromCaller }) => fromCaller)) return false;
  const isTiming = typeof now!.value === "number" && READS_CLOCK.test(textOf(fn));
  return isTiming || (isInert(now!.value) && onlyFillCache(writes));
}

/** Whether it is an entry of a private cache, which the package would make again when it needed it. */
async function isCacheEntry(pass: Pass, { holder: { via }, now, was }: Difference): Promise<boolean> {
  if (was !== undefined || !isInert(now?.value) || typeof via?.slot !== "object" || !("variable" in via.slot)) {
    return false;
  }
  const name = via.slot.variable;
  const users = await usersOf(pass, via.holder.value as object, name);
  const isRead = ({ kind, path, method }: Effect) =>
    kind === "read" || (kind === "escape" && path.length > 0) ||
    (kind === "call" && effectOfMethod(method) !== "change");
  const writesOf = (user: object) => pass.program.effectsOn(user, name).filter((effect) => !isRead(effect));
  if (!onlyFillCache(users.flatMap(writesOf))) return false;
  for (const filler of users.filter((user) => writesOf(user).some(({ onMiss }) => onMiss))) {
    if (isNumbering(pass.program.effectsOn(filler, name)) || await inventsValues(pass.program, filler)) return false;
  }
  return true;
}

/** As in `ids.set(key, ids.size)`. */
function isNumbering(effects: readonly Effect[]): boolean {
  return effects.some(({ path, staysPut }) => /^(size|length)$/.test(path.join()) && !staysPut);
}

/**
 * Whether a function, or one that it calls, takes a serial number or a random one. A table of those is filled as a
 * cache is, but another process would give its keys other values.
 */
async function inventsValues(program: Program, first: object): Promise<boolean> {
  const functions = new Set([first]);
  for (const fn of functions) {
    if (DRAWS_AT_RANDOM.test(textOf(fn))) return true;
    const internals = await program.internals(fn);
    for (const [name, { calls }] of program.syntaxOf(fn).uses) {
      const [value, effects] = [peek(scopeOf(internals, name), name), program.effectsOn(fn, name)];
      if (calls.length > 0 && isFunction(value) && await program.authorOf(value) === "package") functions.add(value);
      const counters = new Set(effects.filter(({ kind }) => kind === "count").map(({ path }) => path.join()));
      if (effects.some(({ path, kind, staysPut }) => counters.has(path.join()) && kind !== "assign" && !staysPut)) {
        return true;
      }
    }
  }
  return false;
}

/** Whether nothing can be set up through the value. */
function isInert(value: unknown): boolean {
  if (!isObject(value) || ArrayBuffer.isView(value)) return true;
  return classOf(value) !== undefined &&
    /^(RegExp|Intl\.|Text)/.test(nativeType(Object.getPrototypeOf(value))?.type ?? "");
}

function onlyFillCache(writes: readonly Effect[]): boolean {
  return writes.some(({ onMiss }) => onMiss) && writes.every(({ onMiss, resets }) => onMiss || resets);
}

/** Whether the difference may be a time or a random number from when the package was loaded. */
export function mayVaryByLoad({ holder, now, was }: Difference): boolean {
  const isScalar = typeof now?.value === "number" || typeof now?.value === "string" || types.isDate(now?.value) ||
    ArrayBuffer.isView(now?.value);
  return isScalar && was !== undefined &&
    (isNumberPool(holder.value) || !PLAIN_VALUE.test(typeof was === "string" ? was : ""));
}

function isNumberPool(value: unknown): boolean {
  return Array.isArray(value) && value.length >= MIN_GENERATOR_STATE && value.every(Number.isInteger);
}

/** Whether a difference that varies by load is in a random generator, and the project speaks of a seed. */
export async function mayBeSeeded(
  { program: { scripts } }: Pass,
  { holder: { value }, now }: Difference,
): Promise<boolean> {
  const isGenerator = ArrayBuffer.isView(now?.value) ? !types.isUint8Array(now.value) : isNumberPool(value);
  for (const script of isGenerator ? await scripts.all() : []) {
    const isProjects = script.url !== "" && authorOf(script.url) === "project" && !isGraphkeep(script.url);
    if (isProjects && /seed/i.test(await scripts.text(script))) return true;
  }
  return false;
}

/** Compares two loads of the same packages. What differs between them is no one's set-up. */
export class TwoLoads {
  readonly #first: Snapshot;
  readonly #second: Snapshot;
  readonly #matches: ReadonlyMap<unknown, Match>;

  constructor(first: Snapshot, second: Snapshot, matches: ReadonlyMap<unknown, Match>) {
    this.#first = first;
    this.#second = second;
    this.#matches = matches;
  }

  differAt({ holder, slot, was }: Difference): boolean {
    const place = this.#placeOf(holder);
    return place === undefined || describe(this.#first, was) !== describe(this.#second, this.#heldIn(place, slot));
  }

  /** Whether they differ just around the value, as they do all over a table that is ordered by random hashes. */
  differNear(match: Match): boolean {
    return [match, match.via?.holder].some((near) =>
      near && describe(this.#first, near.place) !== describe(this.#second, this.#placeOf(near))
    );
  }

  #placeOf({ place, via }: Match): number | undefined {
    const holder = via ? this.#placeOf(via.holder) : undefined;
    const held = via ? holder === undefined ? undefined : this.#heldIn(holder, via.slot) : place;
    return typeof held === "number" ? held : undefined;
  }

  #heldIn(place: number, slot: LiveSlot): Held | undefined {
    const key = typeof slot === "object" && "entry" in slot ? this.#matches.get(slot.entry) : undefined;
    const item = this.#second[place]!;
    return key ? item.weak?.get(this.#placeOf(key) ?? -1) : item.slots?.get(labelOf(slot));
  }
}

function describe(snapshot: Snapshot, held: Held | undefined): string | undefined {
  return typeof held === "number" ? snapshot[held]!.summary : held;
}
