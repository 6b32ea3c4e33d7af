/** Gives the JSON Schema of declared settings, in the form that files hold them. */
import { z } from "zod";
import { cached, type Mapping } from "../base/mapping.ts";
import { type Field, type Fields, isWiring, type Shape, type ShapeOf, takesText } from "../settings/shape.ts";
import { mayBeBlank } from "./reader.ts";
import { storedDefault } from "./saver.ts";

export function ref(name: string): Mapping {
  return { $ref: `#/definitions/${encodeURIComponent(name.replaceAll("~", "~0").replaceAll("/", "~1"))}` };
}

export function object(properties: Mapping, required: readonly string[] = []): Mapping {
  return { type: "object", properties, ...required.length > 0 && { required }, additionalProperties: false };
}

/** Applies the schema that belongs to the value of one key. Editors then offer that schema's keys alone. */
export function byTag(key: string, cases: Iterable<readonly [string, Mapping]>, byDefault?: string): Mapping[] {
  return [...cases].map(([tag, then]) => ({
    if: { properties: { [key]: { const: tag } }, ...tag !== byDefault && { required: [key] } },
    then,
  }));
}

/** An enum of names, with the summary of each for editors to show. */
export function describedEnum(choices: readonly (readonly [name: string, { readonly summary: string }])[]): Mapping {
  return { enum: choices.map(([name]) => name), enumDescriptions: choices.map(([, { summary }]) => summary) };
}

function marker(key: string, description: string): Mapping {
  return object({ [key]: { type: "string", description } }, [key]);
}

// YAML's `404` is text where text is wanted, and its `yes` is a boolean where one is wanted.
export const TEXT: Mapping = { type: ["string", "number"] };
const YES_OR_NO = "^([Yy]es|YES|[Nn]o|NO|[Oo]n|ON|[Oo]ff|OFF)$";

/** The definitions that a `SchemaWriter` refers to, apart from `graph`, `node` and the components. */
export const LEAF_DEFINITIONS: Mapping = {
  boolean: { anyOf: [{ type: "boolean" }, { type: "string", pattern: YES_OR_NO }] },
  number: marker("$number", "A number that JSON cannot hold, such as -0"),
  secret: marker("$secret", "The name of a secret. The secrets option gives its value"),
  runtime: marker("$runtime", "The name of a value that the attach option gives"),
  reference: { type: "string", pattern: "^.+:[^:]+$", description: "An export of a module, as in ./code.ts:name" },
  function: { anyOf: [ref("reference"), object({ $code: { description: "What a serializer saved" } }, ["$code"])] },
};

/** The forms of the kinds that look the same whatever their declaration. */
const FIXED_OPTIONS = {
  target: [TEXT],
  model: [TEXT],
  tool: [TEXT],
  boolean: [ref("boolean")],
  data: [{}],
  tools: [{ type: "array", items: TEXT }],
  schema: [ref("reference"), { type: "object" }],
  node: [{ type: "object", required: ["name"], allOf: [ref("node")] }],
  graph: [ref("graph")],
};

export function componentDefinition(role: string | undefined): string {
  return role === undefined ? "component" : `component for ${role}`;
}

export class SchemaWriter {
  /** The component roles that settings ask for. Each needs a definition. */
  readonly roles: Set<string | undefined> = new Set();
  /** Settings that several types share, by their definitions' names. */
  readonly shared: Mapping = {};
  readonly #names = new Map<string, string>();

  /** `more` holds the keys that stand beside the settings. */
  settings(fields: Fields, more: Mapping = {}): Mapping {
    const properties = Object.fromEntries(fields.list.map((field) => [field.fileKey, this.field(field)]));
    return object({ ...more, ...properties }, fields.required.map((field) => field.fileKey));
  }

  field(field: Field): Mapping {
    const byDefault = storedDefault(field);
    return this.#share(field.fileKey, {
      ...field.description && { description: field.description },
      ...byDefault !== undefined && byDefault !== null && { default: byDefault },
      ...this.shape(field.shape, mayBeBlank(field)),
    });
  }

  /** Most settings are inherited by many types, and one copy keeps the schema small. */
  #share(key: string, schema: Mapping): Mapping {
    return ref(cached(this.#names, key + JSON.stringify(schema), () => {
      let name = `setting.${key}`;
      for (let number = 2; name in this.shared; number++) name = `setting.${key}.${number}`;
      this.shared[name] = schema;
      return name;
    }));
  }

  shape(shape: Shape, takesBlank = false): Mapping {
    if (shape.kind === "data") return {};
    const options = [
      ...this.#options(shape),
      ...shape.nullable || takesBlank ? [{ type: "null" }] : [],
      ...isWiring(shape) ? [] : [...takesText(shape) ? [ref("secret")] : [], ref("runtime")],
    ];
    // Draft 7 ignores whatever stands beside $ref.
    return options.length === 1 && !("$ref" in options[0]!) ? options[0]! : { anyOf: options };
  }

  /** The forms that a file may give the value in. */
  #options(shape: Shape): Mapping[] {
    switch (shape.kind) {
      case "text":
        return [{ ...checksOf(shape), ...TEXT }];
      case "number":
        return [{ type: "number", ...checksOf(shape) }, ref("number")];
      case "choice":
        return [{ enum: shape.values }];
      case "function":
        return [shape.wrapped ? object({ ref: ref("function") }, ["ref"]) : ref("function")];
      case "component":
        this.roles.add(shape.role);
        return [ref(componentDefinition(shape.role))];
      case "encoded":
        return this.#options(shape.stored);
      case "union":
        return shape.options.flatMap((option) => this.#options(option));
      case "record":
        return [{ type: "object", additionalProperties: this.shape(shape.value) }];
      case "struct":
        return [this.settings(shape.fields), ...this.#shortForms(shape)];
      case "list": {
        const list = { type: "array", items: this.shape(shape.item), ...lengthsOf(shape) };
        return shape.form === "one_or_many" ? [...this.#options(shape.item), list] : [list];
      }
      default:
        return FIXED_OPTIONS[shape.kind];
    }
  }

  /** A short form stands for one setting, so it takes what that setting takes. */
  #shortForms({ expand, fields }: ShapeOf<"struct">): Mapping[] {
    return [true, 1, "text"].flatMap((sample) => {
      const key = Object.entries(expand?.(sample) ?? {}).find(([, value]) => value === sample)?.[0];
      if (key !== undefined) return this.#options(fields.byKey.get(key)!.shape);
      return expand?.(sample) ? [{ type: typeof sample }] : [];
    });
  }
}

/** Patterns are left out, since JSON Schema has no place for their flags. */
export function checksOf({ checks }: Shape): Mapping {
  if (!checks) return {};
  const all = z.toJSONSchema(checks, { target: "draft-7", io: "input", unrepresentable: "any" });
  const kept = Object.entries(all).filter(([key, value]) =>
    /^(type|(exclusiveM|m)(in|ax)imum|multipleOf|(min|max)Length)$/.test(key) &&
    Math.abs(value as number) !== Number.MAX_SAFE_INTEGER
  );
  return Object.fromEntries(kept);
}

function lengthsOf({ checks }: Shape): Mapping {
  const definitions = (checks?._zod.def.checks ?? []).map((check) => check._zod.def as unknown as Mapping);
  const minItems = definitions.findLast(({ check }) => check === "min_length")?.minimum;
  const maxItems = definitions.findLast(({ check }) => check === "max_length")?.maximum;
  return { ...minItems !== undefined && { minItems }, ...maxItems !== undefined && { maxItems } };
}
