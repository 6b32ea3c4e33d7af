/** A provider's JSON mode is only an aid: the prompt holds the schema, and we check the reply. */
import { isMapping, type Mapping, mappingOf } from "../base/mapping.ts";
import type { JsonSchema } from "../base/types.ts";
import type { ModelRequest, ProviderOptions } from "../graph/calls.ts";

interface Format {
  readonly responseFormat?: { readonly type: "json"; readonly schema?: JsonSchema };
  readonly providerOptions?: ProviderOptions;
}

/** The mode is left off where it would be refused, or would keep the model from calling a tool. */
export function responseFormatOf({ schema, tools = [] }: ModelRequest, model: object): Format {
  if (schema?.type !== "object" || tools.length > 0) return {};
  const strict = strictForm(schema);
  if (strict) return { responseFormat: { type: "json", schema: strict } };
  // An OpenAI-compatible model says so if its server takes a schema. Some of those refuse the mode without one.
  if (!(model as Mapping).supportsStructuredOutputs) return { responseFormat: { type: "json" } };
  return {
    responseFormat: { type: "json", schema: portableForm(schema) },
    providerOptions: { openaiCompatible: { strictJsonSchema: false } },
  };
}

const STRICT_KEYWORDS = ["type", "title", "description", "enum", "properties", "required", "additionalProperties"];

/** The schema as strict modes take it, with every object closed. One with optional or open parts has no such form. */
function strictForm(schema: unknown): JsonSchema | undefined {
  if (!isMapping(schema) || schema.type === undefined) return undefined;
  const { items, properties, required, additionalProperties } = schema;
  if (Object.keys(schema).some((key) => key !== "items" && !STRICT_KEYWORDS.includes(key))) return undefined;
  const types = [schema.type].flat();
  if (types.includes("array")) {
    const strictItems = strictForm(items);
    return strictItems && { ...schema, items: strictItems };
  }
  if (!types.includes("object")) return schema;
  if (!isMapping(properties) || !Array.isArray(required) || additionalProperties) return undefined;
  const keys = Object.keys(properties);
  const closed = mappingOf(keys, (key) => required.includes(key) ? strictForm(properties[key]) : undefined);
  if (keys.length !== required.length || Object.values(closed).includes(undefined)) return undefined;
  return { ...schema, properties: closed, additionalProperties: false };
}

/**
 * The schema's structure alone, which allows all that the schema does. Servers compile a schema to a grammar, and each
 * refuses some patterns, formats, bounds or references. llama.cpp also takes an object as closed unless told otherwise.
 */
function portableForm(schema: unknown): JsonSchema {
  if (!isMapping(schema)) return {};
  const { type, properties, required = [], additionalProperties, items, anyOf = schema.oneOf } = schema;
  if ("const" in schema || Array.isArray(schema.enum)) return { enum: schema.enum ?? [schema.const] };
  if (Array.isArray(type)) return { anyOf: type.map((one) => portableForm({ ...schema, type: one })) };
  if (type === undefined) return Array.isArray(anyOf) ? { anyOf: anyOf.map(portableForm) } : {};
  if (type === "array") return { type, items: portableForm(schema.prefixItems ? undefined : items) };
  if (type !== "object") return { type };
  const named = isMapping(properties) ? properties : {};
  const keys = [...new Set([...Object.keys(named), ...Array.isArray(required) ? required : []])];
  const mayHaveOthers = keys.length === 0 || anyOf || schema.allOf || schema.$ref || schema.patternProperties;
  return {
    type,
    properties: mappingOf(keys, (key) => portableForm(named[key])),
    required: keys.filter((key) => Array.isArray(required) && required.includes(key)),
    additionalProperties: Boolean(additionalProperties || mayHaveOthers),
  };
}
