/** Checks values against either kind of schema, and gives the JSON Schema that a model is shown. */
import type { StandardJSONSchemaV1, StandardSchemaV1 } from "@standard-schema/spec";
import { z } from "zod";
import { formatPath, messageOf } from "../base/issues.ts";
import { cached, isRecord } from "../base/mapping.ts";
import type { JsonSchema, Schema } from "../base/types.ts";
import { isJsonSchema } from "../settings/build.ts";
import { asData } from "./json.ts";
import { loadSdk } from "./sdk.ts";
import { compile, type Validate } from "./validator.ts";

/** A value that fits, with the schema's defaults and conversions applied, or what is wrong with it. */
export type Checked<T = unknown> = { readonly value: T; readonly problem?: undefined } | { readonly problem: string };

const MAX_PROBLEMS = 8;
const validators = new WeakMap<JsonSchema, Promise<Validate>>();
const converted = new WeakMap<object, JsonSchema | undefined>();

function isStandard(schema: Schema): schema is StandardSchemaV1 {
  return !isJsonSchema(schema);
}

/** Checks a value. It throws only when the schema itself is broken. */
export async function checkSchema(schema: Schema, value: unknown): Promise<Checked> {
  if (!isStandard(schema)) return await checkJsonSchema(schema, value);
  const result = await schema["~standard"].validate(value);
  if (!result.issues) return { value: result.value };
  return mismatch(result.issues.map(({ path = [], message }) => {
    const keys = path.map((step) => typeof step === "object" ? step.key : step);
    return [formatPath(keys.map((key) => typeof key === "number" ? key : String(key))), message];
  }));
}

async function checkJsonSchema(schema: JsonSchema, value: unknown): Promise<Checked> {
  try {
    const validate = await cached(validators, schema, compile);
    const measured = { size: 0 };
    const errors = await validate(withoutUndefined(value, measured), measured.size);
    if (errors.length === 0) return { value };
    // Each enclosing keyword repeats the failure of what it holds.
    const causes = errors.filter(({ keyword }) => !["properties", "items", "prefixItems", "$ref"].includes(keyword));
    return mismatch((causes.length > 0 ? causes : errors).map((
      { instanceLocation, error },
    ) => [decodeURI(instanceLocation.slice(2)), error.replace(/\.$/, "")]));
  } catch (error) {
    const message = messageOf(error);
    if (message.startsWith("Instances of")) return { problem: `The value is not JSON data. ${message.slice(0, -1)}` };
    throw new TypeError(`The JSON Schema cannot be used: ${message.split("\n")[0]}`);
  }
}

/** In JSON, a property that is undefined is absent. It also adds up the value's size. */
function withoutUndefined(value: unknown, measured: { size: number }): unknown {
  measured.size += typeof value === "string" ? 1 + value.length / 20 : 1;
  if (!isRecord(value)) return Array.isArray(value) ? value.map((item) => withoutUndefined(item, measured)) : value;
  const defined = Object.entries(value).filter(([, item]) => item !== undefined);
  return Object.fromEntries(defined.map(([key, item]) => [key, withoutUndefined(item, measured)]));
}

function mismatch(problems: readonly (readonly [where: string, what: string])[]): Checked {
  const lines = problems.slice(0, MAX_PROBLEMS).map(([where, what]) => where ? `${where}: ${what}` : what);
  if (problems.length > lines.length) lines.push(`and ${problems.length - lines.length} more`);
  return { problem: lines.join("; ") };
}

/** The JSON Schema of what a schema accepts, or `undefined` for a Standard Schema that cannot give one. */
export async function jsonSchemaOf(schema: Schema): Promise<JsonSchema | undefined> {
  if (!isStandard(schema)) return schema;
  if (!converted.has(schema)) {
    const full = await convert(schema);
    converted.set(schema, full && asData<JsonSchema>({ ...full, $schema: undefined }));
  }
  return converted.get(schema);
}

async function convert(schema: StandardSchemaV1): Promise<object | undefined> {
  const { jsonSchema, vendor } = schema["~standard"] as Partial<StandardJSONSchemaV1["~standard"]>;
  if (jsonSchema) return jsonSchema.input({ target: "draft-07", libraryOptions: { unrepresentable: "any" } });
  if (vendor !== "zod") return undefined;
  // Neither zod/mini nor zod 3 converts itself.
  return "_zod" in schema
    ? z.toJSONSchema(schema as z.ZodType, { target: "draft-07", io: "input", unrepresentable: "any" })
    : await (await loadSdk()).asSchema(schema).jsonSchema;
}
