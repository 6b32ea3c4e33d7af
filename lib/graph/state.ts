import { z } from "zod";
import { isRecord } from "../base/mapping.ts";
import type { Schema, StandardSchema, Undeclared } from "../base/types.ts";
import { withShorthand } from "../settings/slot.ts";
import type { ContentPart, ProviderOptions } from "./calls.ts";
import { setting } from "./setting.ts";

/** One turn of the conversation that the `messages` field holds. */
export interface Message {
  /** Who speaks. */
  readonly role: "system" | "user" | "assistant" | "tool";
  /** Text, or AI SDK content parts. */
  // deno-lint-ignore no-explicit-any
  readonly content?: any;
  /** What a message from `useChat` has in place of `content`. */
  // deno-lint-ignore no-explicit-any
  readonly parts?: readonly any[];
  /** The whole turn that an answer came in, with its reasoning and ids. It is sent while `content` is that answer. */
  readonly turn?: readonly ContentPart[];
  /** What the provider is to get with this message, such as a cache mark. */
  readonly providerOptions?: ProviderOptions;
  /** `append_messages` drops a message whose id it has already seen, but a user's only if it also says the same. */
  readonly id?: string;
  /** The node that wrote it. */
  readonly node?: string;
}

/** @internal The TypeScript type behind each field type. */
export interface FieldValues {
  string: string;
  integer: number;
  number: number;
  boolean: boolean;
  list: unknown[];
  map: Record<string, unknown>;
  any: unknown;
}

/** The type of a state field. Without a default, one starts as `""`, 0, `false`, `[]`, `{}` or, for `any`, `null`. */
export type FieldType = keyof FieldValues;

/** Gives a field's next value from its current one and a node's change. */
export type Reducer<Value = Undeclared> = (current: Value, change: Value) => Value;

/** How a node's change is applied to a field. */
export type UpdateStrategy = "overwrite" | "append" | "append_messages" | Reducer;

/** One field of a graph's state. */
export interface StateField {
  /** What the field holds. */
  readonly type: FieldType;
  /** The type of a list's items, or of a map's values. */
  readonly items: FieldType;
  /** A finer check of the field's value, whose defaults and conversions apply. A Standard Schema also gives the field its TypeScript type. */
  readonly schema: Schema | null;
  /** The value at the start of a run. Absent means the type's empty value. */
  readonly default?: unknown;
  /** How changes are applied. */
  readonly update: UpdateStrategy;
  /** Whether a `thread` keeps the value from run to run, as it always does `messages`. */
  readonly carry?: boolean;
  /** What the field is for. */
  readonly description: string;
}

/** State as it is declared: for each field, its type alone or its settings. */
export type StateDeclaration = Readonly<Record<string, FieldType | Partial<StateField>>>;

/** @internal What `new Graph` takes as `state`. The compiler infers `Declared` back through these mapped types. */
export type StateOption<Declared> =
  | Declared & StandardSchema<object>
  | {
    [Name in keyof Declared]:
      | Declared[Name] & FieldType
      // A field with nothing but an `update` function gives the compiler nothing to infer from.
      | CheckedField<Declared[Name]> & (unknown extends Declared[Name] ? Partial<StateField> : object);
  };

/** @internal Types a field's `update` function by its other settings, and makes a misspelt setting an error. */
export type CheckedField<Field> = {
  [Key in keyof Field]: Key extends "update" ? UpdateFor<ValueOf<Field>, Field[Key]>
    : Key extends keyof StateField ? Field[Key] & StateField[Key]
    : never;
};

/** @internal The update strategies for a value. Parameters that the caller annotated stay as they are. */
export type UpdateFor<Value, Given> =
  | Exclude<UpdateStrategy, Reducer>
  | (Given extends Reducer ? (...args: never) => Value : Reducer<unknown extends Value ? Undeclared : Value>);

/** @internal Turns literal types, such as that of `default: 0`, into the type that a field can hold. */
export type Widen<T> = T extends string ? string : T extends number ? number : T extends boolean ? boolean : T;

/** @internal The TypeScript type of one declared field. */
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

/** @internal The values of the declared fields. A property of a `z.object()` that may be undefined is null instead. */
export type ValuesOf<Declared> = Declared extends StandardSchema<infer In, infer Out>
  ? { -readonly [K in keyof In & keyof Out]: Exclude<Out[K], undefined> | (undefined extends Out[K] ? null : never) }
  : { -readonly [K in keyof Declared]: ValueOf<Declared[K]> };

/** The TypeScript type of a declared state. A graph that declares none takes any field. */
export type StateOf<Declared> = string extends keyof Declared ? Undeclared
  : ValuesOf<Declared> & { messages: Message[] };

const FIELD_TYPES: Readonly<Record<FieldType, { holds(value: unknown): boolean; empty(): unknown }>> = {
  string: { holds: (value) => typeof value === "string", empty: () => "" },
  integer: { holds: (value) => Number.isInteger(value) || typeof value === "bigint", empty: () => 0 },
  number: { holds: (value) => typeof value === "number", empty: () => 0 },
  boolean: { holds: (value) => typeof value === "boolean", empty: () => false },
  list: { holds: Array.isArray, empty: () => [] },
  map: { holds: isRecord, empty: () => ({}) },
  any: { holds: () => true, empty: () => null },
};

/** The field that a delta's key changes. With a `+` in front, a key adds to one of the dialects' shared lists. */
export function fieldChangedBy(key: string): string {
  return key[0] === "+" ? key.slice(1) : key;
}

/** Whether a value has the field's `type` and `items`. */
export function matchesType({ type, items }: Pick<StateField, "type" | "items">, value: unknown): boolean {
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
    carry: z.boolean().default(false).describe("Whether a thread keeps the value from run to run"),
    description: z.string().default("").describe("What the field is for"),
  }),
  (type) => typeof type === "string" ? { type } : undefined,
);
