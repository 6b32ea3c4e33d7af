/** The JSON Schemas of graph files. */
import { CARRIED_KEYS } from "../codec/carried.ts";
import { describeChoices, refusal } from "../base/issues.ts";
import type { Mapping } from "../base/mapping.ts";
import type { JsonSchema } from "../base/types.ts";
import type { Catalog } from "../codec/catalog.ts";
import { REF_TYPE } from "../codec/document.ts";
import {
  byTag,
  componentDefinition,
  describedEnum,
  LEAF_DEFINITIONS,
  object,
  ref,
  SchemaWriter,
  TEXT,
} from "../codec/json_schema.ts";
import { FORMAT_VERSION } from "../codec/version.ts";
import { DIALECTS, FILE_FORMATS, formatsWith } from "../dialects/all.ts";
import { GRAPH_FIELDS } from "../graph/graph_settings.ts";
import { codecOptions } from "../io/options.ts";
import type { SchemaOptions } from "./types.ts";

const HEADER: Mapping = {
  version: { description: "The format's version", enum: [FORMAT_VERSION, 1] },
  written_by: { description: "The release that saved the file. It has no effect" },
};

const CODE_SECTION: Mapping = {
  description: "What the serializer saved for the whole file",
  ...object({
    serializer: { type: "string" },
    modules: { type: "array", items: TEXT },
    signatures: {
      description: "Each signer's public key, with its signature",
      type: "object",
      additionalProperties: { type: "string" },
    },
    ...Object.fromEntries(CARRIED_KEYS.map((key) => [key, { description: "What a self-contained file carries" }])),
    shared: {},
  }, ["serializer"]),
};

export async function schemaOf({ dialect = "native", ...types }: SchemaOptions): Promise<JsonSchema> {
  const describe = await FILE_FORMATS.get(dialect)?.schema?.();
  if (dialect !== "native" && !describe) {
    const fix = `Use ${describeChoices(["native", ...formatsWith("schema")])}`;
    throw refusal("invalid_value", [], [`There is no schema for ${dialect}`, fix]);
  }
  const catalog = codecOptions(types);
  const writer = new SchemaWriter();
  const definitions = nativeDefinitions(writer, catalog);
  const top = { ...HEADER, code: CODE_SECTION };
  const graph = graphDefinition(writer, top);
  const native = { type: "object", if: { required: ["graph"] }, then: object({ ...top, graph }), else: graph };
  const own = describe?.(writer, typesFor(dialect, catalog));
  return structuredClone({
    $schema: "http://json-schema.org/draft-07/schema#",
    title: `Graphkeep graph, ${dialect} format`,
    ...own?.root ?? native,
    definitions: {
      ...own?.definitions,
      ...definitions,
      ...componentDefinitions(writer, catalog),
      ...LEAF_DEFINITIONS,
      ...writer.shared,
    },
  });
}

/** Leaves out the types of dialects that have formats, unless this format is one of theirs. */
function typesFor(format: string, catalog: Catalog): Catalog {
  const foreign = DIALECTS.flatMap(({ formats, nodeTypes }) => formats && !(format in formats) ? nodeTypes : []);
  return { ...catalog, nodeTypes: new Map([...catalog.nodeTypes].filter(([, type]) => !foreign.includes(type))) };
}

/** A graph's own nodes take their names from their keys, and may be blank. */
function graphDefinition(writer: SchemaWriter, header: Mapping): Mapping {
  const graph = writer.settings(GRAPH_FIELDS, header);
  const properties = graph.properties as Mapping;
  const about = (key: string): Mapping => ({ description: GRAPH_FIELDS.byKey.get(key)!.description });
  const nodes = { ...about("nodes"), type: ["object", "null"], additionalProperties: ref("node") };
  const state = { ...about("state"), anyOf: [properties.state, ref("reference")] };
  return { ...graph, properties: { ...properties, state, nodes } };
}

function nativeDefinitions(writer: SchemaWriter, { nodeTypes, defaultType, migrations = [] }: Catalog): Mapping {
  const own = { type: {}, name: { ...TEXT, description: "The node's name. A nested node needs one" } };
  const refNode = { summary: "A function node that a module exports" };
  const renamed = migrations.flatMap(({ renamedTypes }) => Object.entries(renamedTypes));
  const cases = [...[...nodeTypes.keys(), REF_TYPE].map((type) => [type, type] as const), ...renamed];
  const oldNames = renamed.map(([old, now]) => ({
    type: "string",
    pattern: `^${old}$`,
    deprecationMessage: `Version ${FORMAT_VERSION} spells it ${now}`,
  }));
  const anyOf = [describedEnum([...nodeTypes, [REF_TYPE, refNode]]), ref("reference"), ...oldNames];
  const types = [...nodeTypes].map(([type, { fields }]) => [`node.${type}`, writer.settings(fields, own)]);
  return {
    graph: graphDefinition(writer, HEADER),
    node: {
      type: ["object", "null"],
      properties: { type: { description: "The node's type", default: defaultType, anyOf } },
      if: { type: "object" },
      then: { allOf: byTag("type", cases.map(([name, type]) => [name, ref(`node.${type}`)]), defaultType) },
    },
    ...Object.fromEntries(types),
    [`node.${REF_TYPE}`]: object({ ...own, ref: ref("function") }, ["ref"]),
  };
}

function componentDefinitions(writer: SchemaWriter, { components }: Catalog): Mapping {
  const types = [...components.values()];
  const definitions: Mapping = {};
  for (const { type, fields } of types) definitions[`component.${type}`] = writer.settings(fields, { component: {} });
  for (const role of writer.roles) {
    const names = types.filter((type) => role === undefined || type.role === role).map(({ type }) => type);
    // With none registered there is nothing to check against, so any component passes.
    definitions[componentDefinition(role)] = {
      type: "object",
      required: ["component"],
      properties: { component: { description: "The component's type", ...names.length > 0 ? { enum: names } : TEXT } },
      ...names.length > 0 && { allOf: byTag("component", names.map((name) => [name, ref(`component.${name}`)])) },
    };
  }
  return definitions;
}
