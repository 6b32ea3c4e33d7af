/**
 * Turns a zod declaration into a `Shape`: the one description of a setting that constructors, saving,
 * loading, generated types and tests all read.
 *
 * @module
 */
import { z } from "zod";
import { cached, isDeepEqual, snakeCase } from "../base/mapping.ts";
import type { Encoding, Expand, Slot } from "./slot.ts";

interface Common {
  readonly nullable: boolean;
  /** Zod's built-in checks, such as a range or a length. JSON Schema can state them too. */
  readonly checks: z.ZodType | undefined;
  /** Custom checks, such as those of `.refine()`. */
  readonly refinements: z.ZodType | undefined;
  /** Whether a text is a path that starts at the graph's file. */
  readonly isPath?: boolean | undefined;
}

type Kind =
  | {
    readonly kind: "text" | "number" | "boolean" | "target" | "model" | "schema" | "tool" | "tools" | "node" | "graph";
  }
  | { readonly kind: "choice"; readonly values: readonly unknown[] }
  /** Free data. `expected` marks a value to compare with, where a bare `yes` or `no` is a boolean. */
  | { readonly kind: "data"; readonly expected?: boolean }
  /** A function in a union is `wrapped`: files hold it as `{ ref }`, to tell it from text. */
  | { readonly kind: "function"; readonly typeName: string; readonly wrapped?: boolean }
  | { readonly kind: "component"; readonly role: string | undefined }
  | { readonly kind: "encoded"; readonly stored: Shape; readonly encoding: Encoding<unknown, unknown> }
  | { readonly kind: "list"; readonly item: Shape; readonly form: "list" | "set" | "one_or_many" }
  | { readonly kind: "record"; readonly key: Shape; readonly value: Shape }
  | {
    readonly kind: "struct";
    readonly fields: Fields;
    readonly expand?: Expand;
    readonly meta?: z.GlobalMeta | undefined;
  }
  | { readonly kind: "union"; readonly options: readonly Shape[] };

export type Shape = Common & Kind;

export type ShapeOf<K extends Shape["kind"]> = Shape & { readonly kind: K };

export type LeafShape = Exclude<Shape, { kind: "list" | "record" | "struct" | "union" }>;

/** One declared setting. */
export interface Field {
  readonly key: string;
  readonly fileKey: string;
  /** Its position in the declaration, and so in files. */
  readonly index: number;
  readonly shape: Shape;
  readonly required: boolean;
  /** The default as declared, before it is built. */
  readonly declaredDefault: unknown;
  /** The default, if it is a scalar that is the same in code and in files. */
  readonly plainDefault: unknown;
  readonly description: string | undefined;
  /** Defaults in their other forms, worked out on first use. */
  readonly memo: { built?: unknown; stored?: unknown };
}

/** The settings of a node type, a component or a group. */
export interface Fields {
  readonly list: readonly Field[];
  readonly required: readonly Field[];
  readonly byKey: ReadonlyMap<string, Field>;
  readonly byFileKey: ReadonlyMap<string, Field>;
}

/** Settings as they are declared: a zod schema for each name. */
export type Declaration = Readonly<Record<string, z.ZodType>>;

type Definition = z.core.$ZodTypes["_zod"]["def"] & { readonly slot?: Slot };

export function fieldsOf(declaration: Declaration): Fields {
  const list = Object.entries(declaration).map(([key, schema], index) => fieldOf(key, schema, index));
  const byFileKey = new Map(list.map((field) => [field.fileKey, field]));
  const clash = list.find((field) => byFileKey.get(field.fileKey) !== field);
  if (clash) throw new TypeError(`Two settings would both be saved as ${clash.fileKey}. Rename one`);
  const byKey = new Map(list.map((field) => [field.key, field]));
  return { list, required: list.filter((field) => field.required), byKey, byFileKey };
}

function fieldOf(key: string, schema: z.ZodType, index: number): Field {
  let required = true;
  let declaredDefault: unknown;
  let description: string | undefined;
  for (let layer: z.ZodType | undefined = schema; layer !== undefined;) {
    const definition = layer._zod.def as Definition;
    description ??= layer.description;
    if (definition.type === "default" || definition.type === "prefault") {
      if (declaredDefault === undefined) declaredDefault = definition.defaultValue;
      if (!sameDefault(definition.defaultValue, definition.defaultValue)) {
        throw new TypeError(`The default of ${key} changes each time, and files leave defaults out. Make it required`);
      }
      required = false;
    } else if (definition.type === "optional") required = false;
    layer = "innerType" in definition ? definition.innerType as z.ZodType : undefined;
  }
  const shape = shapeOf(schema);
  const isPlain = declaredDefault === null || shape.kind === "text" || shape.kind === "number" ||
    shape.kind === "boolean";
  const plainDefault = isPlain ? declaredDefault : undefined;
  const memo = { built: undefined, stored: undefined };
  return { key, fileKey: snakeCase(key), index, shape, required, declaredDefault, plainDefault, description, memo };
}

// One schema always has one shape, so that shapes can be told apart by identity.
const shapes = new WeakMap<z.core.$ZodType, Shape>();

export function shapeOf(schema: z.core.$ZodType): Shape {
  return cached(shapes, schema, describe);
}

const UNCHECKED: Common = { nullable: false, checks: undefined, refinements: undefined };

function describe(schema: z.core.$ZodType): Shape {
  const definition = schema._zod.def as Definition;
  const all = (definition.checks ?? []) as z.core.$ZodCheck<unknown>[];
  const refinements = all.filter((check) => check._zod.def.check === "custom");
  const checks = all.filter((check) => !refinements.includes(check));
  const shape = { ...UNCHECKED, checks: schemaWith(checks), refinements: schemaWith(refinements) };
  const wrapping = (inner: Shape): Shape => ({
    ...inner,
    checks: both(inner.checks, shape.checks),
    refinements: both(inner.refinements, shape.refinements),
  });
  if (definition.slot) return wrapping(slotShape(definition.slot));
  switch (definition.type) {
    case "optional":
    case "default":
    case "prefault":
    case "readonly":
      return wrapping(shapeOf(definition.innerType));
    case "nullable":
      return { ...wrapping(shapeOf(definition.innerType)), nullable: true };
    case "string":
    case "number":
    case "boolean": {
      const checked = all.length > 0 || "format" in definition;
      const kind = definition.type === "string" ? "text" : definition.type;
      return { ...UNCHECKED, checks: checked ? schema as z.ZodType : undefined, kind };
    }
    case "enum":
    case "null":
    case "literal": {
      const values = [...schema._zod.values!];
      return { ...shape, nullable: values.includes(null), kind: "choice", values };
    }
    case "array":
      return { ...shape, kind: "list", item: shapeOf(definition.element), form: "list" };
    case "record":
      return { ...shape, kind: "record", key: shapeOf(definition.keyType), value: shapeOf(definition.valueType) };
    case "object": {
      if (definition.catchall && definition.catchall._zod.def.type !== "never") break;
      const fields = fieldsOf(definition.shape as Declaration);
      return { ...shape, kind: "struct", fields, meta: z.globalRegistry.get(schema) };
    }
    case "union": {
      const options = definition.options.map(shapeOf)
        .map((option) => option.kind === "function" ? { ...option, wrapped: true } : option);
      return { ...shape, nullable: options.some((option) => option.nullable), kind: "union", options };
    }
    case "any":
    case "unknown":
      return { ...shape, nullable: true, kind: "data" };
    case "pipe":
    case "transform":
    case "catch":
      throw new TypeError(
        "A setting cannot convert its value, because saving could not undo it. Use setting.encoded()",
      );
  }
  // Any other schema is free data that the schema checks as a whole.
  return { ...UNCHECKED, refinements: schema as z.ZodType, kind: "data" };
}

function slotShape(slot: Slot): Shape {
  switch (slot.kind) {
    case "path":
      return { ...UNCHECKED, kind: "text", isPath: true };
    case "expected":
      return { ...UNCHECKED, nullable: true, kind: "data", expected: true };
    case "encoded":
      return { ...UNCHECKED, ...slot, stored: shapeOf(slot.encoding.stored) };
    case "shorthand":
      return { ...shapeOf(slot.full) as ShapeOf<"struct">, expand: slot.expand };
    case "one_or_many":
    case "set":
      return { ...shapeOf(slot.list) as ShapeOf<"list">, form: slot.kind };
    default:
      return { ...UNCHECKED, ...slot } as Shape;
  }
}

/** Compares two reads of a default. Zod copies the default on each read, or calls it if it is a function. */
function sameDefault(first: unknown, second: unknown): boolean {
  return isDeepEqual(first, second) || (typeof first === "object" && JSON.stringify(first) === JSON.stringify(second));
}

function schemaWith(checks: z.core.$ZodCheck<unknown>[]): z.ZodType | undefined {
  return checks.length > 0 ? z.unknown().check(...checks) : undefined;
}

function both(first: z.ZodType | undefined, second: z.ZodType | undefined): z.ZodType | undefined {
  return first && second ? first.pipe(second) : first ?? second;
}

const WANTED: Readonly<Record<Exclude<Shape["kind"], "choice" | "union" | "encoded">, string>> = {
  text: "text",
  number: "a number",
  boolean: "true or false",
  target: "a node name",
  model: "a model id",
  schema: "a schema",
  tool: "a tool name",
  tools: "a list of tools",
  node: "a node",
  graph: "a graph",
  data: "a value",
  function: "a function",
  component: "a component",
  list: "a list",
  record: "a mapping",
  struct: "a mapping",
};

/** What the shape takes, in words for a message. */
export function wantedBy(shape: Shape): string {
  if (shape.kind === "choice") return shape.values.map(String).join(" or ");
  if (shape.kind === "union") return [...new Set(shape.options.map(wantedBy))].join(" or ");
  if (shape.kind === "list" && shape.form === "one_or_many") return `${wantedBy(shape.item)}, or a list of them`;
  return shape.kind === "encoded" ? wantedBy(shape.stored) : WANTED[shape.kind];
}

/** The field that tells this option of a union from the others. */
export function tagOf(shape: Shape): Field | undefined {
  return shape.kind === "struct" ? shape.fields.required.find((field) => field.shape.kind === "choice") : undefined;
}

/** Whether the setting decides the graph's structure: it holds targets, nodes or flags. */
export function isWiring(shape: Shape): boolean {
  if (shape.kind === "list") return shape.form === "set" || isWiring(shape.item);
  if (shape.kind === "record") return isWiring(shape.key) || isWiring(shape.value);
  if (shape.kind === "struct") return shape.fields.required.some((field) => isWiring(field.shape));
  return shape.kind === "target" || shape.kind === "node";
}

export function takesText(shape: Shape): boolean {
  if (shape.kind === "union") return shape.options.some(takesText);
  return shape.kind === "text" || shape.kind === "model" || shape.kind === "data";
}
