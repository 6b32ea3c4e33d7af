import type { ModelChoice, Schema, ZodType } from "../base/types.ts";
import { type Encoding, slot } from "../settings/slot.ts";
import type { ToolBinding } from "../settings/tool.ts";
import type { Component } from "./component.ts";
import type { Graph } from "./graph.ts";
import type { GraphNode } from "./node.ts";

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
  /** The path of a file or folder, from the graph's file. Saving the graph in another folder rewrites it. */
  path(): ZodType<string, string>;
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
  path: () => slot({ kind: "path" }),
  model: () => slot({ kind: "model" }),
  node: () => slot({ kind: "node" }),
  graph: () => slot({ kind: "graph" }),
  component: (role) => slot({ kind: "component", role }),
  encoded: (encoding) => slot({ kind: "encoded", encoding: encoding as Encoding<unknown, unknown> }),
};
