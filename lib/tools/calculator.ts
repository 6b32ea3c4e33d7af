import { suggest } from "../base/issues.ts";

/** Whole numbers are bigints, so that no digit of a large product is wrong. */
type Value = bigint | number;

const MAX_CHARS = 4096;
const MAX_EXPONENT = 1000;
const TOKEN = /(?:\d+(?:_\d+)*\.?\d*|\.\d+)(?:e[+-]?\d+)?|[a-z_]\w*|\*\*|\/\/|\S/giu;
const CONSTANTS = new Map([["pi", Math.PI], ["e", Math.E], ["tau", 2 * Math.PI]]);
const PRECEDENCE = new Map([["+", 1], ["-", 1], ["*", 2], ["/", 2], ["//", 2], ["%", 2], ["**", 4]]);
const SIGN_PRECEDENCE = 3;

interface MathFunction {
  readonly most: number;
  readonly apply: (first: Value, ...rest: Value[]) => Value;
}

function unary(apply: (value: Value) => Value): MathFunction {
  return { most: 1, apply };
}

const FUNCTIONS = new Map<string, MathFunction>([
  ...(["sqrt", "sin", "cos", "tan", "asin", "acos", "atan", "log2", "log10", "exp"] as const)
    .map((name): [string, MathFunction] => [name, unary((x) => Math[name](Number(x)))]),
  ["abs", unary((x) => x < 0 ? -x : x)],
  ["floor", unary((x) => typeof x === "bigint" ? x : BigInt(Math.floor(x)))],
  ["ceil", unary((x) => typeof x === "bigint" ? x : BigInt(Math.ceil(x)))],
  ["min", { most: Infinity, apply: (...all) => all.reduce((a, b) => b < a ? b : a) }],
  ["max", { most: Infinity, apply: (...all) => all.reduce((a, b) => b > a ? b : a) }],
  ["log", { most: 2, apply: log }],
  ["round", { most: 2, apply: round }],
]);

function log(x: Value, base?: Value): number {
  if (base === undefined) return Math.log(Number(x));
  const result = base > 0 ? Math.log(Number(x)) / Math.log(Number(base)) : NaN;
  const whole = Math.round(result);
  return Number(base) ** whole === Number(x) ? whole : result; // log(1000, 10) is 3, not just below it.
}

/** Halves go to the even neighbour. */
function round(x: Value, digits: Value = 0n): Value {
  if (typeof digits !== "bigint" || digits > 20 || digits < -300) {
    throw new RangeError("The digits of round() must be a whole number from -300 to 20");
  }
  const places = Math.max(0, Number(digits));
  const options = { maximumFractionDigits: places, roundingMode: "halfEven", useGrouping: false } as const;
  // Shifted as text, because dividing would round it once more.
  const [mantissa, exponent = 0] = String(x).split("e");
  const shifted = `${mantissa}e${Number(exponent) + Math.min(0, Number(digits))}` as `${number}`;
  const text = new Intl.NumberFormat("en", options).format(shifted);
  if (digits <= 0) return BigInt(text) * 10n ** -digits;
  return typeof x === "bigint" ? x : Number(text);
}

function operate(operator: string, left: Value, right: Value): Value {
  if (Number(right) === 0 && ["/", "//", "%"].includes(operator)) throw new RangeError("Division by zero");
  if (operator === "**" && Math.abs(Number(right)) > MAX_EXPONENT) {
    throw new RangeError(`An exponent must be between -${MAX_EXPONENT} and ${MAX_EXPONENT}`);
  }
  const exact = typeof left === "bigint" && typeof right === "bigint" &&
    !(operator === "/" && left % right !== 0n) && !(operator === "**" && right < 0);
  // Both are of one kind, and the operators below work alike on either.
  const [a, b] = (exact ? [left, right] : [Number(left), Number(right)]) as [number, number];
  if (operator === "+") return a + b;
  if (operator === "-") return a - b;
  if (operator === "*") return a * b;
  if (operator === "/") return a / b;
  if (operator === "**") return a ** b;
  let remainder = a % b;
  if (remainder && (remainder < 0) !== (b < 0)) remainder += b;
  if (operator === "%") return remainder;
  return exact ? (a - remainder) / b : Math.round((a - remainder) / b);
}

function finite(value: Value, what: string): Value {
  if (Number.isFinite(Number(value))) return value;
  throw new RangeError(`The result of ${what} is not a finite real number`);
}

class Calculation {
  readonly #tokens: RegExpExecArray[];
  #next = 0;

  constructor(expression: string) {
    this.#tokens = [...expression.matchAll(TOKEN)];
  }

  result(): Value {
    const value = this.#expression(0);
    if (this.#peek() !== "") throw this.#unexpected("an operator");
    return value;
  }

  #peek(): string {
    return this.#tokens[this.#next]?.[0] ?? "";
  }

  #accept(token: string): boolean {
    if (this.#peek() !== token) return false;
    this.#next++;
    return true;
  }

  #unexpected(wanted: string): SyntaxError {
    const token = this.#tokens[this.#next];
    if (token === undefined) return new SyntaxError(`Expected ${wanted} at the end`);
    const hint = { "^": ". Write ** for a power", ",": ". Write numbers without commas" }[token[0]] ?? "";
    return new SyntaxError(`Expected ${wanted} at character ${token.index + 1}, not ${token[0]}${hint}`);
  }

  /** Reads operators that bind tighter than `floor`. */
  #expression(floor: number): Value {
    let value = this.#operand();
    for (;;) {
      const operator = this.#peek();
      const precedence = PRECEDENCE.get(operator) ?? 0;
      if (precedence <= floor) return value;
      this.#next++;
      const right = this.#expression(operator === "**" ? SIGN_PRECEDENCE : precedence);
      value = finite(operate(operator, value, right), operator);
    }
  }

  #operand(): Value {
    if (this.#accept("-")) return -this.#expression(SIGN_PRECEDENCE);
    if (this.#accept("+")) return this.#expression(SIGN_PRECEDENCE);
    if (this.#accept("(")) return this.#closed(this.#expression(0));
    const token = this.#peek();
    if (!/^(\w|\.\d)/.test(token)) throw this.#unexpected("a number");
    this.#next++;
    if (/^[\d.]/.test(token)) {
      const digits = token.replaceAll("_", "");
      return finite(/^\d+$/.test(digits) ? BigInt(digits) : Number(digits), token);
    }
    return CONSTANTS.get(token) ?? this.#call(token);
  }

  #call(name: string): Value {
    const known = FUNCTIONS.get(name);
    if (known === undefined) {
      throw new SyntaxError(`Unknown name ${name}${suggest(name, [...FUNCTIONS.keys(), ...CONSTANTS.keys()])}`);
    }
    if (!this.#accept("(")) throw this.#unexpected("(");
    const args: [Value, ...Value[]] = [this.#expression(0)];
    while (this.#accept(",")) args.push(this.#expression(0));
    if (args.length > known.most) throw new SyntaxError(`Too many arguments for ${name}(): it takes ${known.most}`);
    return finite(known.apply(...this.#closed(args)), `${name}()`);
  }

  #closed<T>(value: T): T {
    if (!this.#accept(")")) throw this.#unexpected(")");
    return value;
  }
}

/** The value of an arithmetic expression. A whole number too large for a JSON number is given as its digits. */
export function calculate(expression: string): number | string {
  if (expression.length > MAX_CHARS) throw new RangeError(`An expression can have at most ${MAX_CHARS} characters`);
  const value = new Calculation(expression).result();
  if (typeof value === "bigint" && !Number.isSafeInteger(Number(value))) return String(value);
  return Number(value) + 0; // Never -0.
}
