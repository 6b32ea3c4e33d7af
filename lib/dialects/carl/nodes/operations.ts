/** What the operators, functions and methods of a condition do. None can read an object's prototype. */
import { isRecord, ownValue } from "../../../base/mapping.ts";
import { isNumeric, looselyEqual, parseLongInteger, parseNumber } from "../../../base/words.ts";
import { str, truthy } from "./python.ts";

function kindOf(value: unknown): string {
  if (value === null || value === undefined) return "None";
  if (typeof value === "string") return "text";
  return Array.isArray(value) ? "a list" : isRecord(value) ? "a mapping" : "a number";
}

function unsupported(what: string, ...values: unknown[]): never {
  throw new TypeError(`${what} does not work on ${values.map(kindOf).join(" and ")}`);
}

/** JSON's integers past 2^53 reach a condition as text. Where a number is wanted, they count as one, exactly. */
function exact(value: unknown): unknown {
  return parseLongInteger(value) ?? value;
}

function equal(a: unknown, b: unknown): boolean {
  if (Array.isArray(a) && Array.isArray(b)) return a.length === b.length && a.every((item, at) => equal(item, b[at]));
  return isNumeric(a) || isNumeric(b) ? looselyEqual(exact(a), exact(b)) : looselyEqual(a, b);
}

function less(a: unknown, b: unknown): boolean {
  const [x, y] = [exact(a), exact(b)];
  if (isNumeric(x) && isNumeric(y)) return (x as number) < (y as number);
  return typeof a === "string" && typeof b === "string" ? a < b : unsupported("Ordering", a, b);
}

function itemsOf(value: unknown, what: string): unknown[] {
  if (typeof value === "string" || Array.isArray(value)) return [...value];
  return isRecord(value) ? Object.keys(value) : unsupported(what, value);
}

function isIn(item: unknown, holder: unknown): boolean {
  if (typeof holder !== "string") return itemsOf(holder, "in").some((other) => equal(item, other));
  return typeof item === "string" ? holder.includes(item) : unsupported("in", item, holder);
}

type Binary = (a: unknown, b: unknown) => unknown;

function isInteger(value: unknown): boolean {
  return typeof value === "bigint" || typeof value === "boolean" || Number.isSafeInteger(value);
}

/** Python's integers have no limit, so `whole` works out the result for two of them, if it is an integer too. */
function arithmetic(
  sign: string,
  compute: (a: number, b: number) => number,
  whole?: (a: bigint, b: bigint) => bigint | undefined,
): Binary {
  return (a, b) => {
    const [x, y] = [exact(a), exact(b)];
    const result = isNumeric(x) && isNumeric(y) ? compute(Number(x), Number(y)) : unsupported(sign, a, b);
    if (!Number.isFinite(result)) throw new RangeError(`${a} ${sign} ${b} has no finite result`);
    const integer = isInteger(x) && isInteger(y) ? whole?.(BigInt(x as number), BigInt(y as number)) : undefined;
    return integer === undefined ? result : Number.isSafeInteger(Number(integer)) ? Number(integer) : integer;
  };
}

const add = arithmetic("+", (a, b) => a + b, (a, b) => a + b);
const subtract = arithmetic("-", (a, b) => a - b, (a, b) => a - b);

/** The remainder has the divisor's sign, as in Python. */
function remainder(a: bigint, b: bigint): bigint {
  return (a % b + b) % b;
}

export const COMPARISONS: ReadonlyMap<string, Binary> = new Map<string, Binary>([
  ["==", equal],
  ["!=", (a, b) => !equal(a, b)],
  ["<", less],
  [">", (a, b) => less(b, a)],
  ["<=", (a, b) => less(a, b) || equal(a, b)],
  [">=", (a, b) => less(b, a) || equal(a, b)],
  ["in", isIn],
  ["not in", (a, b) => !isIn(a, b)],
  ["is", (a, b) => (a ?? null) === (b ?? null)],
  ["is not", (a, b) => (a ?? null) !== (b ?? null)],
]);

export const ARITHMETIC: Readonly<Record<string, Binary>> = {
  "+": (a, b) => typeof a === "string" && typeof b === "string" ? a + b : add(a, b),
  "-": subtract,
  "*": arithmetic("*", (a, b) => a * b, (a, b) => a * b),
  "/": arithmetic("/", (a, b) => a / b),
  "//": arithmetic("//", (a, b) => Math.floor(a / b), (a, b) => (a - remainder(a, b)) / b),
  "%": arithmetic("%", (a, b) => a - b * Math.floor(a / b), remainder),
  "**": arithmetic("**", (a, b) => a ** b, (a, b) => b < 0 ? undefined : a ** b),
};

function toNumber(value: unknown, what: "int" | "float"): number {
  if (typeof value !== "string") return isNumeric(value) ? Number(value) : unsupported(what, value);
  const number = what === "int" && /[.e]/i.test(value) ? undefined : parseNumber(value);
  if (number === undefined) throw new TypeError(`${what} cannot read ${JSON.stringify(value.slice(0, 60))}`);
  return number;
}

function extreme(what: string, beats: Binary): (...args: unknown[]) => unknown {
  return (...args) => {
    const items = args.length === 1 ? itemsOf(args[0], what) : args;
    if (items.length === 0) throw new RangeError(`${what} needs at least one item`);
    return items.reduce((best, item) => beats(item, best) ? item : best);
  };
}

/** A function with its minimum and maximum number of arguments. A method's receiver comes first, and is not counted. */
type Callable = readonly [fewest: number, most: number, call: (...args: unknown[]) => unknown];

export const FUNCTIONS: ReadonlyMap<string, Callable> = new Map<string, Callable>([
  ["len", [1, 1, (value) => itemsOf(value, "len").length]],
  ["str", [1, 1, str]],
  ["int", [1, 1, (value) => typeof exact(value) === "bigint" ? exact(value) : Math.trunc(toNumber(value, "int"))]],
  ["float", [1, 1, (value) => toNumber(exact(value), "float")]],
  ["abs", [
    1,
    1,
    (value) => isNumeric(exact(value)) ? (less(value, 0) ? subtract : add)(0, value) : unsupported("abs", value),
  ]],
  ["min", [1, Infinity, extreme("min", less)]],
  ["max", [1, Infinity, extreme("max", (a, b) => less(b, a))]],
  ["sum", [1, 2, (items, start = 0) => itemsOf(items, "sum").reduce(add, start)]],
  ["bool", [1, 1, truthy]],
]);

function textMethod(
  name: string,
  fewest: number,
  most: number,
  call: (...texts: string[]) => unknown,
): [string, Callable] {
  const checked = (...args: unknown[]): unknown =>
    args.every((arg) => typeof arg === "string") ? call(...args) : unsupported(name, ...args);
  return [name, [fewest, most, checked]];
}

/** A test that takes one text, or a tuple of which any may fit. */
function affixMethod(name: string, fits: (text: string, part: string) => boolean): [string, Callable] {
  const [, [, , test]] = textMethod(name, 1, 1, fits);
  return [name, [1, 1, (text, parts) => [parts].flat().some((part) => test(text, part))]];
}

function strip(text: string, unwanted?: string): string {
  if (unwanted === undefined) return text.trim();
  const letters = [...text];
  const isKept = (letter: string): boolean => !unwanted.includes(letter);
  return letters.slice(letters.findIndex(isKept), letters.findLastIndex(isKept) + 1).join("");
}

function split(text: string, by?: string): string[] {
  if (by === "") throw new RangeError("split needs a separator that is not empty");
  return by === undefined ? text.match(/\S+/g) ?? [] : text.split(by);
}

export const METHODS: ReadonlyMap<string, Callable> = new Map<string, Callable>([
  textMethod("lower", 0, 0, (text) => text.toLowerCase()),
  textMethod("upper", 0, 0, (text) => text.toUpperCase()),
  textMethod("strip", 0, 1, strip),
  textMethod("isdigit", 0, 0, (text) => /^\p{Nd}+$/u.test(text)),
  affixMethod("startswith", (text, start) => text.startsWith(start)),
  affixMethod("endswith", (text, end) => text.endsWith(end)),
  textMethod("count", 1, 1, (text, part) => part === "" ? [...text].length + 1 : text.split(part).length - 1),
  textMethod("split", 0, 1, split),
  ["get", [1, 2, (mapping, key, otherwise = null) => {
    if (!isRecord(mapping)) return unsupported("get", mapping);
    return Object.hasOwn(mapping, key as string) ? mapping[key as string] : otherwise;
  }]],
]);

/** `holder[from:to]`. */
export function slice(holder: unknown, from: unknown, to: unknown): unknown {
  if (isRecord(holder) || ![from ?? 0, to ?? 0].every(Number.isInteger)) unsupported("Slicing", holder, from, to);
  const items = itemsOf(holder, "Slicing").slice(from as number ?? 0, to as number ?? Infinity);
  return typeof holder === "string" ? items.join("") : items;
}

/** `holder[key]`, and `holder.key` of a mapping. */
export function itemAt(holder: unknown, key: unknown): unknown {
  if (!isRecord(holder) && !Number.isInteger(key)) unsupported("Indexing", holder, key);
  const item = isRecord(holder) ? ownValue(holder, key as string) : itemsOf(holder, "Indexing").at(key as number);
  if (item === undefined) throw new RangeError(`The value has no item ${str(key)}`);
  return item;
}
