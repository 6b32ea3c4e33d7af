/** The JSON Schemas of graph files. */
import { refusal } from "../base/issues.ts";
import type { Mapping } from "../base/mapping.ts";
import type { JsonSchema } from "../base/types.ts";
import { type Catalog, REF_TYPE } from "../codec/catalog.ts";
import { byTag, componentDefinition, LEAF_DEFINITIONS, object, ref, SchemaWriter, TEXT } from "../codec/json_schema.ts";
import { FORMAT_VERSION } from "../codec/version.ts";
import { authoringSchema } from "../dialects/stargraph/format/schema.ts";
import { GRAPH_FIELDS } from "../graph/graph_settings.ts";
import { codecOptions } from "../io/options.ts";
import type { SchemaOptions } from "./types.ts";

const HEADER: Mapping = {
  version: { description: "The format's version", enum: [FORMAT_VERSION, 1] },
  written_by: { description: "The release that saved the file. It has no effect" },
};

const CODE_SECTION: Mapping = {
  description: "What the serializer saved for the whole file",
  ...object({ serializer: { type: "string" }, modules: { type: "array", items: TEXT }, shared: {} }, ["serializer"]),
};

export function schemaOf({ dialect = "native", ...types }: SchemaOptions): JsonSchema {
  if (dialect !== "native" && dialect !== "authoring") {
    throw refusal("invalid_value", [], [`There is no schema for ${dialect}`, "Use native or authoring"]);
  }
  const catalog = codecOptions(types);
  const writer = new SchemaWriter();
  const definitions = nativeDefinitions(writer, catalog);
  const top = { ...HEADER, code: CODE_SECTION };
  const graph = graphDefinition(writer, top);
  const native = { type: "object", if: { required: ["graph"] }, then: object({ ...top, graph }), else: graph };
  const authoring = dialect === "authoring" ? authoringSchema(writer, catalog) : undefined;
  return structuredClone({
    $schema: "http://json-schema.org/draft-07/schema#",
    title: `Graphkeep graph, ${dialect} format`,
    ...authoring?.root ?? native,
    definitions: {
      ...authoring?.definitions,
      ...definitions,
      ...componentDefinitions(writer, catalog),
      ...LEAF_DEFINITIONS,
      ...writer.shared,
    },
  });
}

/** A graph's own nodes take their names from their keys, and may be blank. */
function graphDefinition(writer: SchemaWriter, header: Mapping): Mapping {
  const graph = writer.settings(GRAPH_FIELDS, header);
  const { description } = GRAPH_FIELDS.byKey.get("nodes")!;
  const nodes = { description, type: ["object", "null"], additionalProperties: ref("node") };
  const properties = graph.properties as Mapping;
  const state = {
    description: GRAPH_FIELDS.byKey.get("state")!.description,
    anyOf: [properties.state, ref("reference")],
  };
  return { ...graph, properties: { ...properties, state, nodes } };
}

function nativeDefinitions(writer: SchemaWriter, { nodeTypes }: Catalog): Mapping {
  const own = { type: {}, name: { ...TEXT, description: "The node's name. A nested node needs one" } };
  const types = [
    ...[...nodeTypes.values()].map(({ type, summary, fields }) => ({
      type,
      summary,
      schema: writer.settings(fields, own),
    })),
    {
      type: REF_TYPE,
      summary: "A function node that a module exports",
      schema: object({ ...own, ref: ref("function") }, ["ref"]),
    },
  ];
  const cases = types.map(({ type }) => [type, ref(`node.${type}`)] as const);
  const oldName = { type: "string", pattern: "^fanout$", deprecationMessage: "Version 2 spells it fan_out" };
  const type = {
    description: "The node's type",
    default: "prompt",
    anyOf: [
      {
        enum: types.map(({ type }) => type),
        enumDescriptions: types.map(({ summary }) => summary),
      },
      ref("reference"),
      oldName,
    ],
  };
  return {
    graph: graphDefinition(writer, HEADER),
    node: {
      type: ["object", "null"],
      properties: { type },
      if: { type: "object" },
      then: { allOf: byTag("type", [...cases, ["fanout", ref("node.fan_out")]], "prompt") },
    },
    ...Object.fromEntries(types.map(({ type, schema }) => [`node.${type}`, schema])),
  };
}

function componentDefinitions(writer: SchemaWriter, { components }: Catalog): Mapping {
  const types = [...components.values()];
  const definitions: Mapping = {};
  for (const { type, fields } of types) {
    definitions[`component.${type}`] = writer.settings(fields, { component: {} });
  }
  for (const role of writer.roles) {
    const names = types.filter((type) => role === undefined || type.role === role).map(({ type }) => type);
    // With none registered there is nothing to check against, so any component passes.
    definitions[componentDefinition(role)] = {
      type: "object",
      required: ["component"],
      properties: { component: { description: "The component's type", ...names.length > 0 ? { enum: names } : TEXT } },
      ...names.length > 0 && {
        allOf: byTag("component", names.map((name) => [name, ref(`component.${name}`)])),
      },
    };
  }
  return definitions;
}
