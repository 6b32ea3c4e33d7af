import { z } from "zod";
import type { Component } from "./component.ts";
import type { Graph } from "./graph.ts";
import type { ZodType } from "./library_types.ts";
import type { GraphNode } from "./node.ts";
import type { ToolBinding } from "./tool.ts";
import type { ModelChoice, Schema } from "./types.ts";

/** How a setting that is not plain data is stored. */
export interface Encoding<Value, Stored> {
  /** The form in files. */
  readonly stored: ZodType<Stored>;
  /** Gives the stored form, or throws to refuse the value. */
  encode(value: Value): Stored;
  /** Rebuilds the value. */
  decode(stored: Stored): Value;
}

/** A group of settings that can also be given in a short form, such as `true` for all defaults. */
export type WithShorthand<Full, Short> = Full & { readonly "~shorthand"?: Short };

/** What a zod schema cannot say about a setting. It rides on the schema's definition, which zod's wrappers keep. */
export type Slot =
  | { readonly kind: "target" | "schema" | "tool" | "tools" | "model" | "node" | "graph" | "expected" }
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

/** The kinds of setting that plain zod schemas cannot declare. */
export interface SettingKinds {
  /** A function or class, stored by the serializer. `typeName` names its signature in generated references. */
  fn<F extends (...args: never[]) => unknown>(typeName?: string): ZodType<F, F>;
  /** A Standard Schema, stored by the serializer, or a plain JSON Schema, stored inline. */
  schema(): ZodType<Schema, Schema>;
  /** One tool, stored by name. */
  tool(): ZodType<ToolBinding, ToolBinding>;
  /** A list of tools, stored by name. */
  tools(): ZodType<readonly ToolBinding[], readonly ToolBinding[]>;
  /** The name of a node in the same graph, or `END`. A missing one fails the save and the load. */
  target(): ZodType<string, string>;
  /** A model id. A live model runs, but is refused on save because it may carry a key. */
  model(): ZodType<ModelChoice, ModelChoice>;
  /** A nested node. */
  node(): ZodType<GraphNode, GraphNode>;
  /** A nested graph. */
  graph(): ZodType<Graph, Graph>;
  /** A component. With a `role`, only components defined with that role fit. */
  component<T>(role?: string): ZodType<Component<T>, Component<T>>;
  /** Any other value, with its own way to be stored. */
  encoded<Value, Stored>(encoding: Encoding<Value, Stored>): ZodType<Value, Value>;
}

/**
 * Declares settings that hold more than plain data. Each call gives a zod schema, so `.default()`,
 * `.nullable()`, `.describe()` and `z.array()` work on it.
 *
 * ```ts
 * import { defineNodeType, setting } from "@graphkeep/graphkeep";
 * import { z } from "zod";
 *
 * const webhookNode = defineNodeType({
 *   type: "webhook",
 *   settings: {
 *     url: setting.encoded({ stored: z.string(), encode: (url: URL) => url.href, decode: (href) => new URL(href) }),
 *     onFailure: setting.target().nullable().default(null),
 *   },
 * });
 * ```
 */
export const setting: SettingKinds = {
  fn: (typeName = "function") => slot({ kind: "function", typeName }),
  schema: () => slot({ kind: "schema" }),
  tool: () => slot({ kind: "tool" }),
  tools: () => slot({ kind: "tools" }),
  target: () => slot({ kind: "target" }),
  model: () => slot({ kind: "model" }),
  node: () => slot({ kind: "node" }),
  graph: () => slot({ kind: "graph" }),
  component: (role) => slot({ kind: "component", role }),
  encoded: (encoding) => slot({ kind: "encoded", encoding: encoding as Encoding<unknown, unknown> }),
};

/** A group of settings with a short form. Files and nodes hold the full form. */
export function withShorthand<Full, Short>(
  full: ZodType<Full>,
  expand: Expand,
): ZodType<WithShorthand<Full, Short>> {
  return slot<WithShorthand<Full, Short>>({ kind: "shorthand", full, expand });
}

/** A list whose only item is held, and written, without the list. */
export function oneOrMany<T>(list: ZodType<T[]>): ZodType<T | readonly T[]> {
  return slot<T | readonly T[]>({ kind: "one_or_many", list });
}

/** A list of words whose order means nothing. It is kept sorted, without repeats. */
export function setOf<T extends string>(item: ZodType<T>): ZodType<readonly T[], readonly T[]> {
  return slot({ kind: "set", list: z.array(item) });
}
