/*! Shop, with a notice in its source */
import { AsyncLocalStorage } from "node:async_hooks";

const BRAND = Symbol("brand");
const ledgers = new WeakMap();
const context = new AsyncLocalStorage();
let serial = 0;

class a {
  constructor(name) { this.name = name; this[BRAND] = true; }
  label() { return `${this.name}!`; }
}
export const tag = (name) => new a(name);
export const isTag = (value) => value instanceof a && value[BRAND];

export class Money {
  #cents;
  #round = (n) => Math.round(n * this.#scale()) / this.#scale();
  constructor({ cents }) {
    if (!Number.isInteger(cents)) throw new TypeError("Whole cents only");
    this.#cents = cents;
    let calls = 0;
    this.bump = () => this.#cents += ++calls;
    this.bumps = () => calls + 0 * this.#cents;
  }
  #scale() { return 10; }
  plus(other) { return this.#round(this.#cents + other.#cents); }
}
export class Price extends Money {
  #currency;
  constructor(options) { super({ cents: options.cents }); this.#currency = options.currency; }
  get currency() { return this.#currency; }
}
export class Account {
  constructor(owner) { ledgers.set(this, { owner, lines: [] }); }
  post(line) { return ledgers.get(this).lines.push(line) + ledgers.get(this).owner; }
}
export function memoize(fn) {
  const seen = new Map();
  return (key) => seen.has(key) ? seen.get(key) : seen.set(key, fn(key)).get(key);
}
export const numbered = (prefix) => () => prefix + ++serial;
export const lastSerial = () => serial;
export const within = (store, fn) => context.run(store, () => fn(context.getStore()));
export const unused = () => "UNUSED_CODE";
const hashes = Object.create(null), codes = new Map();
let lastHash = 0;
const nextHash = () => ++lastHash;
export const hashOf = (key) => hashes[key] ??= nextHash();
export function codeOf(word) {
  if (!codes.has(word)) codes.set(word, codes.size);
  return codes.get(word);
}
export const zones = { keys: new Set(["XN--W4R85EL8FHU5DNRA"].map((zone) => zone.toLowerCase())) };
export const zoneCheck = () => { const keys = [...zones.keys]; return (zone) => keys.includes(zone); };
