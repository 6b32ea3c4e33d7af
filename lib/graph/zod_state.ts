/** Turns `state: z.object({...})` into the fields that a graph holds and a file saves. */
import { isDeepStrictEqual } from "node:util";
import { z } from "zod";
import { type Reason, refusal } from "../base/issues.ts";
import { isMapping, type Mapping, mappingOf } from "../base/mapping.ts";

/** The zod types, checks and formats that a JSON Schema can stand for. Any other schema goes to the serializer. */
const PORTABLE = new RegExp(
  "^(string|number|boolean|null|enum|literal|array|object|record|union|any|unknown|optional|nullable|default|" +
    "readonly|(greater|less)_than|(min|max)_length|length_equals|(number|string)_format|safeint|regex|email|uuid)$",
);

const SCALARS: Readonly<Record<string, () => z.ZodType>> = {
  string: z.string,
  integer: z.int,
  number: z.number,
  boolean: z.boolean,
};

/** What declares each field, by name, if the value can declare a state at all. */
export function fieldDeclarations(declared: unknown): Mapping | undefined {
  return declared instanceof z.core.$ZodObject ? declared._zod.def.shape : isMapping(declared) ? declared : undefined;
}

/** The fields that a zod object declares. Any other declaration is returned as it is. */
export function fieldsOfState(declared: unknown): unknown {
  if (!("~standard" in Object(declared))) return declared;
  if (!(declared instanceof z.core.$ZodObject) || declared._zod.def.checks?.length) {
    const fix = "Give a z.object() of zod 4 with no refinement of its own, or declare each field as { schema }";
    throw refusal("invalid_value", ["state"], ["State is checked field by field", fix]);
  }
  const { shape } = declared._zod.def;
  return mappingOf(Object.keys(shape), (name) => fieldOf(name, shape[name]!));
}

function fieldOf(name: string, declared: z.core.$ZodType): Mapping {
  const refuse = (reason: Reason): Error => refusal("invalid_value", ["state", name], reason);
  // State holds no undefined, so an optional field starts as null.
  const schema = declared._zod.optout ? z.nullable(declared) : declared;
  const features: string[] = [];
  const json = jsonSchemaOf(schema, features);
  const isPortable = features.every((feature) => PORTABLE.test(feature));
  const [start, again] = [0, 1].map(() => declared._zod.optin && z.safeParse(declared, undefined).data);
  if (!isDeepStrictEqual(start, again)) {
    throw refuse(["The default changes each time, and a graph holds only one", "Pass it in the run's inputs"]);
  }
  // The state holds what the schema gives, which after a conversion is not what it takes.
  const held = isPortable ? json : jsonSchemaOf(schema, [], "output");
  const type = typeOf(held);
  const items = held.prefixItems || held.properties ? "any" : typeOf(held.items ?? held.additionalProperties);
  const { description, update, carry } = metadataOf(declared);
  const field = { type, items, default: start, update, carry, description };
  if (!isPortable) return { ...field, schema };
  // A field that has no schema is quicker to check and to read.
  return isDeepStrictEqual(json, jsonSchemaOf(plainSchema(type, items))) ? field : { ...field, schema: json };
}

/** Adds the name of each type, check and format that the schema uses to `features`. */
function jsonSchemaOf(schema: z.core.$ZodType, features: string[] = [], io: "input" | "output" = "input"): Mapping {
  const { $schema: _, default: __, ...json } = z.toJSONSchema(schema, {
    io,
    unrepresentable: "any",
    metadata: z.registry(),
    override({ zodSchema, jsonSchema }) {
      for (const { _zod } of [zodSchema, ...zodSchema._zod.def.checks ?? []]) {
        const { type, check, format, coerce, pattern } = _zod.def as object as Mapping & { pattern?: RegExp };
        const words = [type, check, format, coerce && "coerce", pattern && !isPortablePattern(pattern) && "pattern"];
        const { def } = _zod as { def: object & { defaultValue?: unknown } };
        if (type === "default" && !isDeepStrictEqual(def.defaultValue, def.defaultValue)) words.push("changing");
        features.push(...words.filter((word) => typeof word === "string"));
      }
      // Validators disagree on formats, and zod writes its own pattern beside each.
      delete jsonSchema.format;
    },
  });
  return json;
}

/** JSON Schema reads every pattern with the flag `u` alone. */
function isPortablePattern({ source, flags }: RegExp): boolean {
  try {
    return new RegExp(source, "u").flags.includes(flags);
  } catch {
    return false;
  }
}

function typeOf(json: unknown): string {
  const type = String((json as Mapping | undefined)?.type);
  return type === "array" ? "list" : type === "object" ? "map" : type in SCALARS ? type : "any";
}

/** The schema that checks no more than a field's `type` and `items` do. */
function plainSchema(type: string, items = "any"): z.ZodType {
  if (type === "list") return z.array(plainSchema(items));
  return type === "map" ? z.record(z.string(), plainSchema(items)) : SCALARS[type]?.() ?? z.unknown();
}

/** What `.describe()` and `.meta()` gave, also before a `.default()` or an `.optional()`. */
function metadataOf(schema: z.core.$ZodType): Mapping {
  const { innerType } = schema._zod.def as { innerType?: z.core.$ZodType };
  return { ...innerType && metadataOf(innerType), ...z.globalRegistry.get(schema) };
}
