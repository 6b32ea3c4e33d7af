/** Chains are written for Python, so their conditions, patterns and templates keep Python's meaning. */
import { isMapping } from "../../../base/mapping.ts";
import { asText } from "../../../model/messages.ts";

const JSON_STRING = /"[^"\\]*(?:\\.[^"\\]*)*"/.source;
const STRING_OR_SEPARATOR = new RegExp(`${JSON_STRING}|[,:]`, "g");
const STRING_OR_NUMBER = new RegExp(`${JSON_STRING}|-?\\d[\\d.eE+-]*`, "g");

export function truthy(value: unknown): boolean {
  return Array.isArray(value) || isMapping(value) ? Object.keys(value).length > 0 : Boolean(value);
}

/** Python's `str`. */
export function str(value: unknown): string {
  return typeof value === "string" ? value : repr(value);
}

function repr(value: unknown): string {
  if (value === null || value === undefined) return "None";
  if (typeof value === "boolean") return value ? "True" : "False";
  if (Array.isArray(value)) return `[${value.map(repr).join(", ")}]`;
  if (isMapping(value)) return `{${Object.keys(value).map((key) => `${repr(key)}: ${repr(value[key])}`).join(", ")}}`;
  if (typeof value !== "string") return typeof value === "object" ? asText(value) : String(value);
  const quoted = JSON.stringify(value);
  if (value.includes("'") && !value.includes('"')) return quoted;
  return `'${quoted.slice(1, -1).replace(/\\.|'/g, (it) => it === '\\"' ? '"' : it === "'" ? "\\'" : it)}'`;
}

/** Text as it is, and anything else as JSON with the spaces that `json.dumps` writes, which conditions may test. */
export function resultText(value: unknown): string {
  if (typeof value === "string") return value;
  return asText(value).replace(STRING_OR_SEPARATOR, (token) => token.length === 1 ? `${token} ` : token);
}

/** The value of a text that is JSON, or else the text. An integer that a number would round, such as an id, is text. */
export function parsedOrSame(text: string): unknown {
  try {
    const value = JSON.parse(text);
    if (!/\d{16}/.test(text)) return value;
    const isLong = (token: string): boolean => /^-?\d+$/.test(token) && !Number.isSafeInteger(Number(token));
    return JSON.parse(text.replace(STRING_OR_NUMBER, (token) => isLong(token) ? `"${token}"` : token));
  } catch {
    return text;
  }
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

const FIELD = /^(\w+)((?:\[[^[\]]+\])*)(?::\.(\d\d?)f)?$/;

/** Compiles a `str.format` template with one name: `{input}`, `{input[key]}`, `{input:.2f}`, `{{` and `}}`. */
export function compileTemplate(template: string, name: string): (value: unknown) => string {
  const parts = template.split(/(\{\{|\}\}|\{[^{}]*\}|[{}])/).map((part, index) => {
    if (index % 2 === 0) return () => part;
    if (part === "{{" || part === "}}") return () => part[0];
    const [, field, keys = "", digits] = FIELD.exec(part.slice(1, -1)) ?? [];
    if (field !== name) throw new SyntaxError(`The template cannot fill ${part}. Write {${name}}, or double a brace`);
    const path = keys ? keys.slice(1, -1).split("][") : [];
    return (value: unknown) => {
      const found = valueAt(value, path);
      if (found === null && path.length > 0) throw new Error(`The ${name} has nothing for ${part}`);
      if (digits === undefined) return str(found);
      if (typeof found !== "number") throw new TypeError(`${part} needs a number`);
      return found.toFixed(Number(digits));
    };
  });
  return (value) => parts.map((part) => part(value)).join("");
}
