import { z } from "zod";
import type { ReasonParts } from "../base/issues.ts";
import type { StandardSchema } from "../base/library_types.ts";
import { isMapping } from "../base/mapping.ts";
import { Placeholder } from "../base/secrets/placeholder.ts";
import type { Schema } from "../base/types.ts";
import { withShorthand } from "../settings/slot.ts";
import { setting } from "./setting.ts";

/** One turn of the conversation that the `messages` field holds. */
export interface Message {
  /** Who speaks. */
  readonly role: "system" | "user" | "assistant" | "tool";
  /** Text, or AI SDK content parts. */
  // deno-lint-ignore no-explicit-any
  readonly content: any;
  /** `append_messages` drops a message whose id it has already seen. */
  readonly id?: string;
  /** The node that wrote it. */
  readonly node?: string;
}

/** The TypeScript type behind each field type. */
export interface FieldValues {
  /** Text. Starts empty. */
  string: string;
  /** A whole number. Starts at 0. */
  integer: number;
  /** Any number. Starts at 0. */
  number: number;
  /** Starts false. */
  boolean: boolean;
  /** An array. Starts empty. */
  list: unknown[];
  /** A plain object. Starts empty. */
  map: Record<string, unknown>;
  /** Anything. Starts as null. */
  any: unknown;
}

/** The type of a state field. */
export type FieldType = keyof FieldValues;

/** Gives a field's next value from its current one and a node's change. */
// deno-lint-ignore no-explicit-any
export type Reducer = (current: any, change: any) => unknown;

/** How a node's change is applied to a field. */
export type UpdateStrategy = "overwrite" | "append" | "append_messages" | Reducer;

/** One field of a graph's state. */
export interface StateField {
  /** What the field holds. */
  readonly type: FieldType;
  /** The type of a list's items, or of a map's values. */
  readonly items: FieldType;
  /** A finer check of the field's value. A Standard Schema also gives the field its TypeScript type. */
  readonly schema: Schema | null;
  /** The value at the start of a run. Absent means the type's empty value. */
  readonly default?: unknown;
  /** How changes are applied. */
  readonly update: UpdateStrategy;
  /** What the field is for. */
  readonly description: string;
}

/** State as it is declared: for each field, its type alone or its settings. */
export type StateDeclaration = Readonly<Record<string, FieldType | Partial<StateField>>>;

/** Turns literal types, such as that of `default: 0`, into the type that a field can hold. */
export type Widen<T> = T extends string ? string : T extends number ? number : T extends boolean ? boolean : T;

/** The TypeScript type of one declared field. */
export type ValueOf<Field> = Field extends FieldType ? FieldValues[Field]
  : Field extends { schema: StandardSchema<unknown, infer Output> } ? Output
  : Field extends { update: "append_messages" } ? Message[]
  : Field extends { type: "list"; items: infer Item extends FieldType } ? FieldValues[Item][]
  : Field extends { type: "map"; items: infer Item extends FieldType } ? Record<string, FieldValues[Item]>
  : Field extends { type: infer Type extends "string" | "integer" | "number" | "boolean" } ? FieldValues[Type]
  : Field extends { default: never[] } ? unknown[]
  : Field extends { default: infer Default }
    ? [keyof Default] extends [never] ? FieldValues[Field extends { type: "map" } ? "map" : "any"]
    : Widen<Default>
  : Field extends { type: infer Type extends FieldType } ? FieldValues[Type]
  : unknown;

/** The TypeScript type of a declared state. */
export type StateOf<Declared> = { -readonly [K in keyof Declared]: ValueOf<Declared[K]> } & { messages: Message[] };

const FIELD_TYPES: Readonly<Record<FieldType, { holds(value: unknown): boolean; empty(): unknown }>> = {
  string: { holds: (value) => typeof value === "string", empty: () => "" },
  integer: { holds: (value) => Number.isInteger(value) || typeof value === "bigint", empty: () => 0 },
  number: { holds: (value) => typeof value === "number", empty: () => 0 },
  boolean: { holds: (value) => typeof value === "boolean", empty: () => false },
  list: { holds: Array.isArray, empty: () => [] },
  map: { holds: isMapping, empty: () => ({}) },
  any: { holds: () => true, empty: () => null },
};

/** The field that a delta's key changes. With a `+` in front, a key adds to one of the dialects' shared lists. */
export function fieldChangedBy(key: string): string {
  return key[0] === "+" ? key.slice(1) : key;
}

/** Whether a value has the field's `type` and `items`. */
export function holdsType({ type, items }: Pick<StateField, "type" | "items">, value: unknown): boolean {
  if (!FIELD_TYPES[type].holds(value)) return false;
  return items === "any" || Object.values(value as object).every(FIELD_TYPES[items].holds);
}

/** The value that a field starts with when it declares no default. */
export function emptyValue(type: FieldType): unknown {
  return FIELD_TYPES[type].empty();
}

const fieldType = z.enum(Object.keys(FIELD_TYPES) as FieldType[]).default("any");

export const STATE_FIELD: z.ZodType = withShorthand(
  z.object({
    type: fieldType.describe("What the field holds"),
    items: fieldType.describe("The type of a list's items, or of a map's values"),
    schema: setting.schema().nullable().default(null).describe("A finer check of the value"),
    default: z.unknown().optional().describe("The value at the start of a run"),
    update: z.union([z.enum(["overwrite", "append", "append_messages"]), setting.fn<Reducer>("Reducer")])
      .default("overwrite").describe("How a node's change is applied"),
    description: z.string().default("").describe("What the field is for"),
  }),
  (type) => typeof type === "string" ? { type } : undefined,
);

/** The setting, if any, that contradicts the field's type, with what to do. */
export function fieldProblem(field: Partial<StateField>): readonly [setting: string, ...ReasonParts] | undefined {
  const { type = "any", items = "any", update } = field;
  if (typeof type !== "string" || typeof items !== "string") return ["type", "Give the field's type in full"];
  if (items !== "any" && type !== "list" && type !== "map") {
    return ["items", "Only a list or a map has items", "Set type"];
  }
  if (update === "append_messages" && type !== "list" && type !== "any") return ["update", "Set type to list"];
  if (update === "append" && type !== "list" && type !== "string" && type !== "any") {
    return ["update", "Only a list or a string can be appended to", "Change the type, or update with a function"];
  }
  if (
    field.default === undefined || field.default instanceof Placeholder || holdsType({ type, items }, field.default)
  ) {
    return undefined;
  }
  return [
    "default",
    `The default is not of type ${type}${items === "any" ? "" : ` of ${items}`}`,
    "Change one of them",
  ];
}
