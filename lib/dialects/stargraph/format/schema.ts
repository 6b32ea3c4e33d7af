/** The JSON Schema of authoring YAML. A kind's keys are those of its native type, but for what lowering renames. */
import type { Mapping } from "../../../base/mapping.ts";
import type { Catalog } from "../../../codec/catalog.ts";
import { byTag, describedEnum, object, ref, type SchemaWriter, TEXT } from "../../../codec/json_schema.ts";
import type { NodeTypeInfo } from "../../../graph/node.ts";
import { MODEL_STEP } from "../nodes/base.ts";
import { PYTHON_TYPES } from "../nodes/signature.ts";
import { doesNothing } from "../nodes/steps.ts";
import { LM, NAME } from "./draft.ts";
import { KINDS } from "./kinds.ts";
import { REFUSED } from "./node.ts";
import { FIELD } from "./short_form.ts";

const IGNORED = {
  description: "Accepted for Stargraph's files. It has no effect",
  deprecationMessage: "It has no effect",
};

const MODEL_KEYS = {
  model: { ...TEXT, description: "The model to use in place of the run's" },
  api_base: IGNORED,
  api_key_env: IGNORED,
};

/** By kind: the `keys` that lowering handles, the one that it `needs`, and the native key that it `fills` in. */
const LOWERED: Record<string, { readonly keys: Mapping; readonly fills?: string; readonly needs?: string }> = {
  dspy: { keys: { stub: { description: "Writes a fixed answer, and calls no model", allOf: [ref("boolean")] } } },
  subgraph: {
    keys: { spec: { type: "string", description: "The graph's file, from this file's folder" } },
    fills: "subgraph",
    needs: "spec",
  },
  interrupt: {
    keys: {
      timeout: { type: ["number", "string", "null"], description: "Seconds to wait, or a duration such as PT5M" },
      on_timeout: { type: "string", pattern: "^(halt|goto:.+)$", default: "halt", description: "halt, or goto:NODE" },
      requested_capability: IGNORED,
    },
  },
};

export function authoringSchema(writer: SchemaWriter, { nodeTypes }: Catalog): { root: Mapping; definitions: Mapping } {
  const own = [...KINDS].map(([kind, { type }]) => [kind, type] as const);
  const kinds = [...own, ...[...nodeTypes].filter(([name]) => !KINDS.has(name))];
  // A type that stands behind a kind is offered by the kind's name only.
  const offered = kinds.filter(([kind, type]) => KINDS.has(kind) || !own.some(([, ours]) => ours === type));
  const kind = {
    description: "What the node does",
    anyOf: [describedEnum(offered), { type: "string", pattern: "^std\\.|^.+:[^:]+$" }],
  };
  const allOf = byTag("kind", kinds.map(([kind]) => [kind, ref(`kind.${kind}`)]));
  const node = { type: "object", required: ["kind"], properties: { kind }, allOf };
  const definitions = kinds.map(([kind, type]) => [`kind.${kind}`, kindSchema(writer, kind, type)]);
  return { root: rootSchema(writer), definitions: { kind: node, ...Object.fromEntries(definitions) } };
}

function kindSchema(writer: SchemaWriter, kind: string, type: NodeTypeInfo): Mapping {
  // These kinds ignore their config, so any key passes.
  if (KINDS.has(kind) && doesNothing(type)) return {};
  const { keys = {}, fills, needs } = KINDS.has(kind) && LOWERED[kind] || {};
  const fields = type.fields.list.filter(({ fileKey }) => !Object.hasOwn(REFUSED, fileKey) && fileKey !== fills);
  return object({
    kind: {},
    ...Object.fromEntries(fields.map((field) => [field.fileKey, writer.field(field)])),
    ...KINDS.has(kind) && type.parent === MODEL_STEP && MODEL_KEYS,
    ...keys,
  }, [...fields.filter(({ required }) => required).map(({ fileKey }) => fileKey), ...needs ? [needs] : []]);
}

function rootSchema(writer: SchemaWriter): Mapping {
  const name = { pattern: NAME.source };
  const type = { enum: [...PYTHON_TYPES.keys()], description: "What the field holds" };
  const field = writer.settings(FIELD);
  const target = { ...TEXT, description: "A node's name, or done", examples: ["done"] };
  return object({
    id: { description: "The graph's name. Default: the file's", type: ["string", "number", "null"], ...name },
    state: {
      description: "The state's fields, each with its type",
      type: ["object", "null"],
      additionalProperties: { anyOf: [type, { ...field, properties: { ...field.properties as Mapping, type } }] },
    },
    nodes: {
      description: "The nodes, by name. Without a route, each leads to the next",
      type: "object",
      minProperties: 1,
      propertyNames: name,
      additionalProperties: ref("kind"),
    },
    routes: {
      description: "Where each node leads: to one target, or to a target for each verdict",
      type: ["object", "null"],
      additionalProperties: { anyOf: [target, { type: "object", additionalProperties: target }] },
    },
    lm: { description: "The model. Only its name is used", anyOf: [writer.settings(LM), { type: "null" }] },
  }, ["nodes"]);
}
