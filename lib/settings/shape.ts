/**
 * Turns a zod declaration into a `Shape`: the one description of a setting that constructors, saving,
 * loading, generated types and tests all read.
 *
 * @module
 */
import { z } from "zod";
import { sameData, snakeCase } from "../base/mapping.ts";
import type { Encoding, Expand, Slot } from "./slot.ts";

interface Common {
  readonly nullable: boolean;
  /** Zod's own checks, such as a range or a length. They hold for the file's form too. */
  readonly checks: z.ZodType | undefined;
  /** Checks that need the live value. */
  readonly refinements: z.ZodType | undefined;
  /** The `typeof` of values that every walk leaves as they are. Most settings take this short cut. */
  readonly asIs?: "string" | "boolean" | undefined;
  /** Whether a text is a path that starts at the graph's file. */
  readonly isPath?: boolean | undefined;
}

type Kind =
  | {
    readonly kind: "text" | "number" | "boolean" | "target" | "model" | "schema" | "tool" | "tools" | "node" | "graph";
  }
  | { readonly kind: "choice"; readonly values: readonly unknown[] }
  /** Free data. `expected` marks a value to compare with, where a bare `yes` or `no` is a boolean. */
  | { readonly kind: "data"; readonly expected: boolean }
  /** Where text could stand in its place, a function is `wrapped`: files hold `{ ref }`. */
  | { readonly kind: "function"; readonly typeName: string; readonly wrapped: boolean }
  | { readonly kind: "component"; readonly role: string | undefined }
  | { readonly kind: "encoded"; readonly stored: Shape; readonly encoding: Encoding<unknown, unknown> }
  | { readonly kind: "list"; readonly item: Shape; readonly form: "list" | "set" | "one_or_many" }
  | { readonly kind: "record"; readonly key: Shape; readonly value: Shape }
  | {
    readonly kind: "struct";
    readonly fields: Fields;
    readonly expand: Expand | undefined;
    readonly meta?: z.GlobalMeta | undefined;
  }
  | { readonly kind: "union"; readonly options: readonly Shape[] };

export type Shape = Common & Kind;

export type ShapeOf<K extends Shape["kind"]> = Shape & { readonly kind: K };

/** One declared setting. */
export interface Field {
  readonly key: string;
  readonly fileKey: string;
  /** Its place in files. */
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
  return {
    key,
    fileKey: snakeCase(key),
    index,
    shape,
    required,
    declaredDefault,
    plainDefault,
    description,
    memo: { built: undefined, stored: undefined },
  };
}

// Shapes with the same properties in the same order share one layout, which keeps the walks' loads fast.
const LAYOUT = Object.fromEntries(
  "kind nullable checks refinements asIs isPath values expected typeName wrapped role stored encoding item form key value fields expand meta options"
    .split(" ").map((key) => [key, undefined]),
);

function laidOut(shape: Shape): Shape {
  const { kind, checks, refinements, isPath } = shape;
  const asIs = kind === "text" || kind === "model" ? "string" : kind === "boolean" ? kind : undefined;
  return Object.assign({ ...LAYOUT }, shape, { asIs: checks || refinements || isPath ? undefined : asIs });
}

// Every node type repeats the base settings, and all are declared while the package is imported.
const shapes = new WeakMap<z.core.$ZodType, Shape>();

export function shapeOf(schema: z.core.$ZodType): Shape {
  if (!shapes.has(schema)) shapes.set(schema, laidOut(describe(schema)));
  return shapes.get(schema)!;
}

function describe(schema: z.core.$ZodType): Shape {
  const definition = schema._zod.def as Definition;
  const all = (definition.checks ?? []) as z.core.$ZodCheck<unknown>[];
  const refinements = all.filter((check) => check._zod.def.check === "custom");
  const checks = all.filter((check) => !refinements.includes(check));
  const shape = { nullable: false, checks: checking(checks), refinements: checking(refinements) };
  const around = (inner: Shape): Shape => ({
    ...inner,
    checks: both(inner.checks, shape.checks),
    refinements: both(inner.refinements, shape.refinements),
  });
  if (definition.slot) return around(slotShape(definition.slot));
  switch (definition.type) {
    case "optional":
    case "default":
    case "prefault":
    case "readonly":
      return around(shapeOf(definition.innerType));
    case "nullable":
      return { ...around(shapeOf(definition.innerType)), nullable: true };
    case "string":
    case "number":
    case "boolean": {
      const checked = all.length > 0 || "format" in definition;
      const kind = definition.type === "string" ? "text" : definition.type;
      return { nullable: false, checks: checked ? schema as z.ZodType : undefined, refinements: undefined, kind };
    }
    case "enum":
    case "literal": {
      const values = [...schema._zod.values!];
      return { ...shape, nullable: values.includes(null), kind: "choice", values };
    }
    case "array":
      return { ...shape, kind: "list", item: shapeOf(definition.element), form: "list" };
    case "record":
      return { ...shape, kind: "record", key: shapeOf(definition.keyType), value: shapeOf(definition.valueType) };
    case "object":
      if (definition.catchall && definition.catchall._zod.def.type !== "never") break;
      return {
        ...shape,
        kind: "struct",
        fields: fieldsOf(definition.shape as Declaration),
        expand: undefined,
        meta: z.globalRegistry.get(schema),
      };
    case "union": {
      const options = definition.options.map(shapeOf)
        .map((option) => option.kind === "function" ? laidOut({ ...option, wrapped: true }) : option);
      return { ...shape, nullable: options.some((option) => option.nullable), kind: "union", options };
    }
    case "null":
      return { ...shape, nullable: true, kind: "choice", values: [null] };
    case "any":
    case "unknown":
      return { ...shape, nullable: true, kind: "data", expected: false };
    case "pipe":
    case "transform":
    case "catch":
      throw new TypeError(
        "A setting cannot convert its value, because saving could not undo it. Use setting.encoded()",
      );
  }
  return { nullable: false, checks: undefined, refinements: schema as z.ZodType, kind: "data", expected: false };
}

function slotShape(slot: Slot): Shape {
  const shape = { nullable: false, checks: undefined, refinements: undefined };
  switch (slot.kind) {
    case "function":
      return { ...shape, ...slot, wrapped: false };
    case "path":
      return { ...shape, kind: "text", isPath: true };
    case "expected":
      return { ...shape, nullable: true, kind: "data", expected: true };
    case "encoded":
      return { ...shape, ...slot, stored: shapeOf(slot.encoding.stored) };
    case "shorthand":
      return { ...shapeOf(slot.full) as ShapeOf<"struct">, expand: slot.expand };
    case "one_or_many":
    case "set":
      return { ...shapeOf(slot.list) as ShapeOf<"list">, form: slot.kind };
    default:
      return { ...shape, ...slot } as Shape;
  }
}

/** Zod copies a default at each reading, and calls one that is a function. */
function sameDefault(first: unknown, second: unknown): boolean {
  return sameData(first, second) || (typeof first === "object" && JSON.stringify(first) === JSON.stringify(second));
}

function checking(checks: z.core.$ZodCheck<unknown>[]): z.ZodType | undefined {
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
