/** Unquoted YAML scalars, whose meaning depends on the type that is wanted. */
import { MAX_DEPTH } from "../base/cursor.ts";
import type { Reason } from "../base/issues.ts";
import { isMapping, mappingOf } from "../base/mapping.ts";
import { parseBoolean } from "../base/words.ts";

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
    if (typeof this.value !== "string" || !this.text.includes("_")) return this.value;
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

/** A YAML scalar as the named type reads it. State fields and JSON Schema name these types alike. */
function asType(value: unknown, type: unknown): unknown {
  if (type === "string") return textOf(value) ?? value;
  if (!(value instanceof UnquotedScalar)) return value;
  if (type === "boolean") return value.boolean ?? value;
  return type === "integer" || type === "number" ? value.number ?? value : value;
}

const BOOLEAN_KEYWORD =
  /^(?:(?:additional|unevaluated)(?:Properties|Items)|uniqueItems|nullable|deprecated|(?:read|write)Only)$/;

/** A JSON Schema from YAML, with each scalar read as its keyword wants. */
export function typedSchema(schema: unknown, depth = 0): unknown {
  if (depth > MAX_DEPTH) return schema;
  if (Array.isArray(schema)) return schema.map((item) => typedSchema(item, depth + 1));
  if (!isMapping(schema)) return schema;
  return mappingOf(Object.keys(schema), (key) => {
    const value = schema[key];
    if (value instanceof UnquotedScalar && BOOLEAN_KEYWORD.test(key)) return asType(value, "boolean");
    if ((key === "default" || key === "const") && typeof schema.type === "string") return asType(value, schema.type);
    if (key === "enum" && Array.isArray(value)) return value.map((item) => asType(item, schema.type));
    if (key === "required" && Array.isArray(value)) return value.map((item) => asType(item, "string"));
    return typedSchema(value, depth + 1);
  });
}

/** State fields from YAML, with each default read as its field's type. */
export function typedState(state: unknown): unknown {
  return !isMapping(state) ? state : mappingOf(Object.keys(state), (name) => {
    const field = state[name];
    if (!isMapping(field) || !("default" in field)) return field;
    const typed = Array.isArray(field.default)
      ? field.default.map((item) => asType(item, field.items))
      : asType(field.default, field.type);
    return { ...field, default: typed };
  });
}
