/** Free data whose type is declared beside it, so that an unquoted `no` or `42` has one meaning after all. */
import { MAX_DEPTH } from "../base/cursor.ts";
import { isMapping, mappingOf } from "../base/mapping.ts";
import { Bare, textOf } from "./bare.ts";

/** A YAML scalar as the named type reads it. State fields and JSON Schema name these types alike. */
function asType(value: unknown, type: unknown): unknown {
  if (type === "string") return textOf(value) ?? value;
  if (!(value instanceof Bare)) return value;
  return (type === "boolean" ? value.boolean : type === "integer" || type === "number" ? value.number : undefined) ??
    value;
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
    if (value instanceof Bare && BOOLEAN_KEYWORD.test(key)) return asType(value, "boolean");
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
