/** Scalars as people type them, whose meaning depends on the type that is wanted. */
import { MAX_DEPTH } from "../base/cursor.ts";
import type { Reason } from "../base/issues.ts";
import { isMapping, mappingOf } from "../base/mapping.ts";
import { inAnyCase, parseBoolean, parseNumber } from "../base/words.ts";
import { FORMATS, KEYWORDS, SCHEMA_TYPES } from "../settings/schema_keywords.ts";

/**
 * An unquoted YAML scalar whose meaning depends on what is wanted, such as `no`, `1.10` or `007`.
 * Scalars with one spelling for their value are plain values instead.
 */
export class UnquotedScalar {
  /** As typed. */
  readonly text: string;
  /** What it means in free data. `undefined` where YAML readers disagree, or no number holds it. */
  readonly value: string | number | bigint | boolean | undefined;

  constructor(text: string, value: string | number | bigint | boolean | undefined) {
    this.text = text;
    this.value = value;
  }

  /** What it means where a boolean is wanted. */
  get boolean(): boolean | undefined {
    return parseBoolean(this.text);
  }

  /** What it means where a number is wanted. */
  get number(): unknown {
    if (typeof this.value !== "string") return this.value;
    const number = Number(this.text.replaceAll("_", ""));
    return Math.abs(number) <= Number.MAX_SAFE_INTEGER ? number : undefined;
  }

  get ambiguity(): Reason {
    return [`The number ${this.text} has no single exact reading`, "Quote it if it is text, or drop any leading zeros"];
  }

  toString(): string {
    return this.text;
  }
}

/** Any scalar as it was typed, or `undefined` for null, a list or a mapping. */
export function textOf(value: unknown): string | undefined {
  if (typeof value === "string") return value;
  const isScalar = typeof value === "number" || typeof value === "boolean" || typeof value === "bigint";
  return isScalar || value instanceof UnquotedScalar ? String(value) : undefined;
}

/** The number that a quoted text spells. Anything else is returned as it is. */
export function unquotedNumber(value: unknown): unknown {
  return typeof value === "string" ? parseNumber(value) ?? value : value;
}

/** The boolean that a scalar spells. In quotes, only `true` and `false` do. Anything else is returned as it is. */
export function unquotedBoolean(value: unknown): unknown {
  if (value instanceof UnquotedScalar) return value.boolean ?? value;
  return typeof value === "string" && /^(?:true|false)$/i.test(value) ? parseBoolean(value) : value;
}

/** The choice that a scalar spells, if it spells one. */
export function choiceSpelt(value: unknown, choices: readonly unknown[]): unknown {
  if (choices.includes(value)) return value;
  const text = textOf(value);
  if (text === undefined) return undefined;
  const number = value instanceof UnquotedScalar ? value.number : unquotedNumber(value);
  return [text, unquotedBoolean(value), number].find((reading) => choices.includes(reading)) ??
    inAnyCase(text, choices);
}

/** A scalar as the named type reads it. State fields and JSON Schema name these types alike. */
function asType(value: unknown, type: unknown, isYaml: boolean): unknown {
  const name = typeof type === "string" ? type.toLowerCase() : "";
  if (name === "string") return isYaml ? textOf(value) ?? value : value;
  if (name === "boolean") return unquotedBoolean(value);
  if (name !== "integer" && name !== "number") return value;
  return value instanceof UnquotedScalar ? value.number ?? value : unquotedNumber(value);
}

/** A JSON Schema from a file, with each scalar read as its keyword wants. */
export function typedSchema(schema: unknown, isYaml: boolean, depth = 0): unknown {
  if (depth > MAX_DEPTH) return schema;
  const inner = (value: unknown): unknown => typedSchema(value, isYaml, depth + 1);
  if (Array.isArray(schema)) return schema.map(inner);
  if (!isMapping(schema)) return unquotedBoolean(schema);
  const each = (value: unknown, read: (item: unknown) => unknown): unknown =>
    Array.isArray(value) ? value.map(read) : read(value);
  return mappingOf(Object.keys(schema), (key) => {
    const value = schema[key];
    const kind = KEYWORDS.get(key);
    if (kind === "schema" || kind === "schemas") return inner(value);
    if (kind === "named" && isMapping(value)) return mappingOf(Object.keys(value), (name) => inner(value[name]));
    if (kind === "number" || kind === "boolean") return asType(value, kind, isYaml);
    // In `type: [string, null]`, YAML reads the name of the type as its value.
    if (key === "type") return each(value, (name) => inAnyCase(textOf(name ?? "null") ?? "", SCHEMA_TYPES) ?? name);
    if (key === "format" && typeof value === "string") return inAnyCase(value, FORMATS) ?? value;
    if (key === "default" || key === "const") return asType(value, schema.type, isYaml);
    if (key === "enum") return each(value, (item) => asType(item, schema.type, isYaml));
    return Array.isArray(value) && key === "required" || kind === "text"
      ? each(value, (item) => asType(item, "string", isYaml))
      : value;
  });
}

/** State fields from a file, with each default read as its field's type. */
export function typedState(state: unknown, isYaml: boolean): unknown {
  return !isMapping(state) ? state : mappingOf(Object.keys(state), (name) => {
    const field = state[name];
    if (!isMapping(field) || !("default" in field)) return field;
    const { default: start, items, type } = field;
    const item = (value: unknown): unknown => asType(value, items, isYaml);
    if (Array.isArray(start)) return { ...field, default: start.map(item) };
    const isMap = items !== undefined && isMapping(start) && !Object.keys(start)[0]?.startsWith("$");
    return {
      ...field,
      default: isMap ? mappingOf(Object.keys(start), (key) => item(start[key])) : asType(start, type, isYaml),
    };
  });
}
