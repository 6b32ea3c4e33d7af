/** Chains are written for Python, so their conditions, patterns and templates keep Python's meaning. */
import { isRecord } from "../../../base/mapping.ts";
import { asText, readJson } from "../../../model/json.ts";
import { fillTemplate, matchAt, slotsOf, splitTemplate } from "../../../nodes/template.ts";

const JSON_STRING = /"[^"\\]*(?:\\.[^"\\]*)*"/.source;
/** A string, a separator, or a fraction that JavaScript spells otherwise than Python. */
const JSON_TOKEN = new RegExp(`${JSON_STRING}|[,:]|(?<![\\d.])(?:0\\.0000\\d+|[\\d.]+e-\\d+)`, "g");
const UNPRINTABLE_OR_QUOTE = /(?! )[\p{C}\p{Z}\\'"]/gu;
const ESCAPES: Readonly<Record<string, string>> = { "\n": "\\n", "\r": "\\r", "\t": "\\t", "\\": "\\\\" };

export function truthy(value: unknown): boolean {
  return Array.isArray(value) || isRecord(value) ? Object.keys(value).length > 0 : Boolean(value);
}

/** Python's `str`. */
export function str(value: unknown): string {
  return typeof value === "string" ? value : repr(value);
}

function repr(value: unknown): string {
  if (value === null || value === undefined) return "None";
  if (typeof value === "boolean") return value ? "True" : "False";
  if (Array.isArray(value)) return `[${value.map(repr).join(", ")}]`;
  if (isRecord(value)) return `{${Object.keys(value).map((key) => `${repr(key)}: ${repr(value[key])}`).join(", ")}}`;
  if (typeof value === "number") return numberText(value);
  if (typeof value !== "string") return typeof value === "object" ? asText(value) : String(value);
  const quote = value.includes("'") && !value.includes('"') ? '"' : "'";
  const escape = (it: string): string => it === quote ? `\\${it}` : /['"]/.test(it) ? it : ESCAPES[it] ?? hexEscape(it);
  return quote + value.replace(UNPRINTABLE_OR_QUOTE, escape) + quote;
}

function hexEscape(character: string): string {
  const hex = character.codePointAt(0)!.toString(16);
  const [letter, digits] = hex.length <= 2 ? ["x", 2] : hex.length <= 4 ? ["u", 4] : ["U", 8];
  return `\\${letter}${hex.padStart(digits, "0")}`;
}

/** Below 0.0001 Python writes an exponent, of at least two digits. */
function numberText(value: number): string {
  return value !== 0 && Math.abs(value) < 1e-4 ? value.toExponential().replace(/e-(\d)$/, "e-0$1") : String(value);
}

/** Text as it is, and anything else as JSON with the spaces that `json.dumps` writes, which conditions may test. */
export function resultText(value: unknown): string {
  if (typeof value === "string") return value;
  return asText(value).replace(JSON_TOKEN, (token) => {
    if (token[0] === '"') return token;
    return token.length === 1 ? `${token} ` : numberText(Number(token));
  });
}

/** Parses JSON, and gives any other text back. An integer too large for a number, such as an id, stays text. */
export function parseIfJson(text: string): unknown {
  const value = readJson(text);
  return value === undefined ? text : value;
}

/** Follows keys and list positions through a value's own data. A miss gives null. */
export function valueAt(value: unknown, path: readonly string[]): unknown {
  for (const key of path) {
    const holds = typeof value === "object" && value !== null && Object.prototype.propertyIsEnumerable.call(value, key);
    if (!holds) return null;
    value = (value as Record<string, unknown>)[key];
  }
  return value ?? null;
}

const FORMAT_SLOTS = { slot: /\{(\w+)((?:\[[^[\]{}]+\])*)(?::\.(\d\d?)f)?\}/y };

/** Compiles a `str.format` template with one name: `{input}`, `{input[key]}`, `{input:.2f}`, `{{` and `}}`. */
export function compileTemplate(source: string, name: string): (value: unknown) => string {
  const template = splitTemplate(source, FORMAT_SLOTS);
  const [stray] = template.strays.slice(0, 1).flatMap((index) => matchAt(/\{[^{}]*\}|./y, source, index)!);
  const wrong = slotsOf(template).find(({ field }) => field !== name)?.text ?? stray;
  if (wrong) throw new SyntaxError(`The template cannot fill ${wrong}. Write {${name}}, or double a brace`);
  return (value) =>
    fillTemplate(template, ({ text, options: [keys, digits] }) => {
      const found = valueAt(value, keys ? keys.slice(1, -1).split("][") : []);
      if (found === null && keys) throw new Error(`The ${name} has nothing for ${text}`);
      if (digits === undefined) return str(found);
      if (typeof found !== "number") throw new TypeError(`${text} needs a number`);
      return found.toFixed(Number(digits));
    });
}
