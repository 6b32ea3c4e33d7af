/** What the `std.*` types start from, and how they read and write named state fields. */
import { z } from "zod";
import { suggest } from "../../../base/issues.ts";
import { type Mapping, mappingOf } from "../../../base/mapping.ts";
import type { State } from "../../../base/types.ts";
import { parseBoolean, parseNumber } from "../../../base/words.ts";
import type { NodeContext, NodeOutcome } from "../../../graph/context.ts";
import { defineNodeType, type NodeType } from "../../../graph/node.ts";
import { stateField } from "../../../graph/snapshot.ts";
import { emptyValue, type FieldType, type StateField } from "../../../graph/state.ts";
import type { NodeTraits } from "../../../graph/traits.ts";
import { asText } from "../../../model/messages.ts";
import { MODEL_SETTINGS } from "../../../nodes/settings.ts";
import type { StdModelSettings } from "./settings.gen.ts";

/** Common to all: no budget of their own, since the run's step limit guards loops, and no prefix in pictures. */
export const STD: { readonly defaults: { maxIterations: null } } & Pick<NodeTraits<unknown>, "caption"> = {
  defaults: { maxIterations: null },
  caption: ({ type }) => ({ kind: type.type.replace(/^std\./, "") }),
};

/** The parent of the types that call the model. */
export const MODEL_STEP: NodeType<StdModelSettings> = defineNodeType({
  type: "std.model",
  settings: MODEL_SETTINGS,
  ...STD,
});

/** The setting that names the one field that the model is shown. */
export function inputField(name: string): z.ZodDefault<z.ZodString> {
  return z.string().default(name).describe("The state field that the model is shown");
}

/** The traits of a type whose output has `denied` after a person's no, and which may write any verdict. */
export const SHOWS_DENIAL: Pick<NodeTraits<unknown>, "deniedWhen" | "verdicts"> = {
  deniedWhen: { kind: "output", key: "denied" },
  verdicts: () => undefined,
};

/** A field's value. Throws if the state has no such field. */
export function readField(context: { readonly state: State }, name: string): unknown {
  const value = stateField(context, name);
  if (value !== undefined) return value;
  const hint = suggest(name, Object.keys(context.state));
  throw new Error(`The state has no field ${name}. Declare it, or write it first${hint}`);
}

/** Converts a value to a field's type. One that does not convert is given back. */
export function asType(type: FieldType, value: unknown): unknown {
  if (value === null || value === undefined) return value;
  if (type === "string") return asText(value);
  if (typeof value !== "string") return value;
  if (type === "boolean") return parseBoolean(value) ?? value;
  return type === "number" || type === "integer" ? parseNumber(value) ?? value : value;
}

/** Converts each value to the type of its declared field, so that a score suits both `str` and `float`. */
export function asDeclared(values: Mapping, fields: Readonly<Record<string, StateField>>): Mapping {
  return mappingOf(Object.keys(values), (name) => {
    const type = fields[name]?.type ?? "any";
    return asType(type, values[name]) ?? emptyValue(type);
  });
}

/** The outcome of a node whose output is the fields that it writes. */
export function writeFields({ graph }: NodeContext<unknown>, values: Mapping): NodeOutcome {
  return { output: values, delta: asDeclared(values, graph.settings.state) };
}
