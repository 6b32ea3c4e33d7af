/** The declaration of a graph's own settings and parts. */
import { z } from "zod";
import type { DialectSettings } from "../dialects/all.ts";
import { type Declaration, type Fields, fieldsOf, type Shape, type ShapeOf } from "../settings/shape.ts";
import { oneOrMany } from "../settings/slot.ts";
import { EDGE, JOIN, LOOP } from "./edge.ts";
import { setting } from "./setting.ts";
import { STATE_FIELD, type StateField } from "./state.ts";

/** What a graph is, apart from its nodes and wiring. A dialect's own settings are there only if they were given. */
export type GraphSettings = DialectSettings & {
  /** The graph's name. */
  readonly name: string;
  /** `static` follows the wiring. `autonomous` does too, but lets the model order nodes that have no wiring. */
  readonly mode: "autonomous" | "static";
  /** What the graph is for. */
  readonly description: string;
  /** The id of the model to take from the run's `models` when it has no `model`. */
  readonly model: string | null;
  /** Whether keys of a node's output, such as `route`, may pick among the node's own routes. */
  readonly routeByOutput: boolean;
  /** The most steps in one run. `null` leaves it to the runner. */
  readonly maxSteps: number | null;
  /** The most nodes that run at once. `null` leaves it to the runner. */
  readonly maxConcurrency: number | null;
  /** The most seconds for one run. */
  readonly timeout: number | null;
  /** Whether a failure that nothing handles keeps every other step from starting. */
  readonly failFast: boolean;
  /** Free data for your own use. */
  readonly metadata: Readonly<Record<string, unknown>>;
  /** The declared state fields. */
  readonly state: Readonly<Record<string, StateField>>;
};

const LEADING = {
  name: z.string().default("graph").describe("The graph's name"),
  mode: z.enum(["autonomous", "static"]).default("static").describe("Whether a model may order unwired nodes"),
  description: z.string().default("").describe("What the graph is for"),
  model: z.string().nullable().default(null).describe("The id of the model to use when the run gives none"),
  routeByOutput: z.boolean().default(true).describe("Whether keys of a node's output may pick among its routes"),
  maxSteps: z.int().min(1).nullable().default(null).describe("The most steps in one run"),
  maxConcurrency: z.int().min(1).nullable().default(null).describe("The most nodes that run at once"),
  timeout: z.number().positive().nullable().default(null).describe("The most seconds for one run"),
  failFast: z.boolean().default(false).describe("Whether an unhandled failure keeps every other step from starting"),
};

const TRAILING = {
  metadata: z.record(z.string(), z.unknown()).default({}).describe("Free data for your own use"),
  state: z.record(z.string(), STATE_FIELD).default({}).describe("The state's fields"),
};

const PARTS = {
  entry: oneOrMany(z.array(setting.target())).default([]).describe("The node, or nodes, where a run starts"),
  nodes: z.record(z.string(), setting.node()).default({}).describe("The nodes, by name"),
  edges: z.array(EDGE).default([]).describe("The edges"),
  loops: z.record(setting.target(), LOOP).default({}).describe("Budgets, by node"),
  joins: z.record(setting.target(), JOIN).default({}).describe("How nodes take the branches that reach them"),
};

/** The settings that every graph has. */
export const COMMON_FIELDS: Fields = fieldsOf({ ...LEADING, ...TRAILING });

/** The settings that a graph may have. */
export let SETTING_FIELDS: Fields = COMMON_FIELDS;

/** A whole graph as one group of settings, which is how files hold it. */
export let GRAPH_FIELDS: Fields = fieldsOf({ ...LEADING, ...TRAILING, ...PARTS });

/** Lets graphs take the settings that dialects declare. The list of dialects calls this once, as it loads. */
export function acceptDialectSettings(declared: Declaration): void {
  SETTING_FIELDS = fieldsOf({ ...LEADING, ...declared, ...TRAILING });
  GRAPH_FIELDS = fieldsOf({ ...LEADING, ...declared, ...TRAILING, ...PARTS });
}

export const EDGE_SHAPE: Shape = (GRAPH_FIELDS.byKey.get("edges")!.shape as ShapeOf<"list">).item;

export function entryShape(key: string): Shape {
  return (GRAPH_FIELDS.byKey.get(key)!.shape as ShapeOf<"record">).value;
}

/** The shape of a graph's own nodes. Unlike nested ones, they take their names from their keys. */
export const NAMED_BY_KEY: Shape = entryShape("nodes");
