/** The types that settings, nodes and edges share. */
import type { StandardSchemaV1 } from "@standard-schema/spec";
import type { z } from "zod";

/** A run's state: one plain object. In a function setting's signature, it stands for the state that the graph declares. */
// deno-lint-ignore no-explicit-any
export type State = Record<string, any>;

/** @internal Stands for a type that nothing declares, such as the state of a graph without a `state` option. */
// deno-lint-ignore no-explicit-any
export type Undeclared = any;

/** A value, or a promise of one. */
export type Awaitable<T> = T | Promise<T>;

/** A JSON Schema as plain data. Files hold it inline. */
export type JsonSchema = { readonly [keyword: string]: unknown };

/** Any Standard Schema (zod, Valibot, ArkType) or a plain JSON Schema. */
export type Schema = StandardSchema | JsonSchema;

/** An AI SDK language model. It can run, but it cannot be saved. */
export interface ModelObject {
  /** The provider's id for the model. */
  readonly modelId: string;
}

/** A model id, or a live model. */
export type ModelChoice = string | ModelObject;

/** The target that ends a branch. */
export const END = "__end__";

// `deno doc --lint` accepts another package's type in a public signature only through an ignored alias.

/** @ignore */
export type ZodType<Output = unknown, Input = unknown> = z.ZodType<Output, Input>;

/** @ignore */
export type ZodRawShape = z.ZodRawShape;

/** @ignore */
export type ZodOutput<Schema> = z.output<Schema>;

/** @ignore */
export type StandardSchema<Input = unknown, Output = Input> = StandardSchemaV1<Input, Output>;
