/** Evaluates arithmetic by the rules of Python, without `eval`. */
import { suggest } from "../base/issues.ts";

/** Whole numbers are bigints, so that no digit of a large product is wrong. */
type Value = bigint | number;

const MAX_CHARS = 4096;
const MAX_EXPONENT = 1000;
const TOKEN = /(?:\d+(?:_\d+)*\.?\d*|\.\d+)(?:e[+-]?\d+)?|[a-z_]\w*|\*\*|\/\/|\S/giu;
const CONSTANTS = new Map([["pi", Math.PI], ["e", Math.E], ["tau", 2 * Math.PI]]);
const PRECEDENCE = new Map([["+", 1], ["-", 1], ["*", 2], ["/", 2], ["//", 2], ["%", 2], ["**", 4]]);
const SIGN_PRECEDENCE = 3;

type MathFunction = readonly [maxArgs: number, apply: (first: Value, ...rest: Value[]) => Value];

const FUNCTIONS = new Map<string, MathFunction>([
  ...(["sqrt", "sin", "cos", "tan", "asin", "acos", "atan", "log2", "log10", "exp"] as const)
    .map((name): [string, MathFunction] => [name, [1, (x) => Math[name](Number(x))]]),
  ["abs", [1, (x) => x < 0 ? -x : x]],
  ["floor", [1, (x) => typeof x === "bigint" ? x : BigInt(Math.floor(x))]],
  ["ceil", [1, (x) => typeof x === "bigint" ? x : BigInt(Math.ceil(x))]],
  ["min", [Infinity, (...all) => all.reduce((a, b) => b < a ? b : a)]],
  ["max", [Infinity, (...all) => all.reduce((a, b) => b > a ? b : a)]],
  ["log", [2, log]],
  ["round", [2, round]],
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
  // Both are bigints or both are numbers. The cast only quiets the compiler: the operators work on either.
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

/** The value of an arithmetic expression. A whole number too large for a JSON number is given as its digits. */
export function calculate(text: string): number | string {
  if (text.length > MAX_CHARS) throw new RangeError(`An expression can have at most ${MAX_CHARS} characters`);
  const tokens = [...text.matchAll(TOKEN)];
  const peek = (): string => tokens[0]?.[0] ?? "";
  const accept = (token: string): boolean => peek() === token && Boolean(tokens.shift());

  function unexpected(wanted: string): never {
    if (!tokens[0]) throw new SyntaxError(`Expected ${wanted} at the end`);
    const hint = { "^": ". Write ** for a power", ",": ". Write numbers without commas" }[peek()] ?? "";
    throw new SyntaxError(`Expected ${wanted} at character ${tokens[0].index + 1}, not ${peek()}${hint}`);
  }

  /** Reads the operators that bind tighter than `minPrecedence`. */
  function expression(minPrecedence = 0): Value {
    let value = operand();
    while ((PRECEDENCE.get(peek()) ?? 0) > minPrecedence) {
      const [operator] = tokens.shift()!;
      const right = expression(operator === "**" ? SIGN_PRECEDENCE : PRECEDENCE.get(operator));
      value = finite(operate(operator, value, right), operator);
    }
    return value;
  }

  function operand(): Value {
    if (accept("-")) return -expression(SIGN_PRECEDENCE);
    if (accept("+")) return expression(SIGN_PRECEDENCE);
    if (accept("(")) {
      const value = expression();
      return accept(")") ? value : unexpected(")");
    }
    const [token] = /^(\w|\.\d)/.test(peek()) ? tokens.shift()! : unexpected("a number");
    if (!/^[\d.]/.test(token)) return CONSTANTS.get(token) ?? call(token);
    const digits = token.replaceAll("_", "");
    return finite(/^\d+$/.test(digits) ? BigInt(digits) : Number(digits), token);
  }

  function call(name: string): Value {
    const [maxArgs = 0, apply] = FUNCTIONS.get(name) ?? [];
    if (!apply) {
      throw new SyntaxError(`Unknown name ${name}${suggest(name, [...FUNCTIONS.keys(), ...CONSTANTS.keys()])}`);
    }
    const args: [Value, ...Value[]] = accept("(") ? [expression()] : unexpected("(");
    while (accept(",")) args.push(expression());
    if (args.length > maxArgs) throw new SyntaxError(`Too many arguments for ${name}(): it takes ${maxArgs}`);
    return accept(")") ? finite(apply(...args), `${name}()`) : unexpected(")");
  }

  const value = expression();
  if (tokens.length > 0) unexpected("an operator");
  if (typeof value === "bigint" && !Number.isSafeInteger(Number(value))) return String(value);
  return Number(value) + 0; // Never -0.
}
