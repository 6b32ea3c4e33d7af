/** What zod cannot say about a setting: that it holds a target or a function, say, or has a short form. */
import { z } from "zod";
import type { ZodType } from "../base/types.ts";

/** How a setting that is not plain data is stored. */
export interface Encoding<Value, Stored> {
  /** The form in files. */
  readonly stored: ZodType<Stored>;
  /** Gives the stored form, or throws to refuse the value. */
  encode(value: Value): Stored;
  /** Rebuilds the value. */
  decode(stored: Stored): Value;
}

/** @internal A group of settings that can also be given in a short form, such as `true` for all defaults. */
export type WithShorthand<Full, Short> = Full & { readonly "~shorthand"?: Short };

/** Stored on a schema's definition, where it survives wrappers such as `.default()`. */
export type Slot =
  | { readonly kind: "target" | "schema" | "tool" | "tools" | "model" | "node" | "graph" | "expected" | "path" }
  | { readonly kind: "function"; readonly typeName: string }
  | { readonly kind: "component"; readonly role: string | undefined }
  | { readonly kind: "encoded"; readonly encoding: Encoding<unknown, unknown> }
  | { readonly kind: "shorthand"; readonly full: ZodType; readonly expand: Expand }
  | { readonly kind: "one_or_many" | "set"; readonly list: ZodType };

/** Gives the settings that a short form stands for, or `undefined` when it is none. */
export type Expand = (short: boolean | number | string) => Record<string, unknown> | undefined;

export function slot<T>(slot: Slot): ZodType<T, T> {
  const definition = { type: "custom", check: "custom", fn: () => true, slot } as const;
  return new z.ZodCustom(definition) as ZodType<T, T>;
}

/** A group of settings with a short form. Files and nodes hold the full form. */
export function withShorthand<Full, Short>(
  full: ZodType<Full>,
  expand: Expand,
): ZodType<WithShorthand<Full, Short>> {
  return slot<WithShorthand<Full, Short>>({ kind: "shorthand", full, expand });
}

/** A list that is normalized to its only item when it has just one. */
export function oneOrMany<T>(list: ZodType<T[]>): ZodType<T | readonly T[]> {
  return slot<T | readonly T[]>({ kind: "one_or_many", list });
}

/** A list of words whose order means nothing. It is kept sorted, without repeats. */
export function setOf<T extends string>(item: ZodType<T>): ZodType<readonly T[], readonly T[]> {
  return slot({ kind: "set", list: z.array(item) });
}
