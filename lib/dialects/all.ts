/** The listed dialects taken together. The core asks here, and never asks a dialect itself. */
import * as listed from "./mod.ts";
import type { Mapping } from "../base/mapping.ts";
import { byTypeName, type Catalog } from "../codec/catalog.ts";
import type { Modules } from "../codec/serializer.ts";
import { FUNCTION_TYPE } from "../graph/function_node.ts";
import type { Graph } from "../graph/graph.ts";
import { acceptDialectSettings, type GraphSettings } from "../graph/graph_settings.ts";
import type { GraphNode, NodeTypeInfo } from "../graph/node.ts";
import type { CommandParts, Dialect, FileFormat } from "./dialect.ts";

export const DIALECTS: readonly Dialect[] = Object.values(listed);

/** @ignore */
export type Declared = NonNullable<(typeof listed)[keyof typeof listed]["~types"]>;

/** The kinds of document that loading reads. */
export type FormatName = "native" | Declared["reads"];

/** The formats that a graph can be written in. */
export type Format = "yaml" | "json" | Declared["writes"];

/** @ignore */
export type AllOf<Union> = (Union extends unknown ? (each: Union) => void : never) extends (all: infer All) => void
  ? All
  : never;

/** The settings that dialects add to graphs. */
export type DialectSettings = AllOf<Declared["settings"]>;

acceptDialectSettings(Object.assign({}, ...DIALECTS.map(({ graphSettings }) => graphSettings)));

/** Every type that loads without being registered. */
export const BUILT_IN_TYPES: readonly NodeTypeInfo[] = [
  FUNCTION_TYPE,
  ...DIALECTS.flatMap(({ nodeTypes }) => nodeTypes),
];

export const BUILT_IN_CATALOG: Catalog = {
  nodeTypes: byTypeName(BUILT_IN_TYPES),
  components: new Map(),
  builtIn: new Set(BUILT_IN_TYPES),
  defaultType: DIALECTS.find(({ defaultType }) => defaultType)?.defaultType?.type,
  migrations: DIALECTS.flatMap(({ migrations = [] }) => migrations),
};

export const BUILT_IN_MODULES: Modules = Object.assign({}, ...DIALECTS.map(({ modules }) => modules));

export const FILE_FORMATS: ReadonlyMap<string, FileFormat> = new Map(
  DIALECTS.flatMap(({ formats = {} }) => Object.entries(formats)),
);

/** The names of the formats that have this part. */
export function formatsWith(part: "write" | "schema"): string[] {
  return [...FILE_FORMATS].filter(([, format]) => format[part]).map(([name]) => name);
}

export function formatOf(source: Mapping): FormatName {
  for (const [name, { detect }] of FILE_FORMATS) if (detect(source)) return name as FormatName;
  return "native";
}

/** The dialects whose own settings a graph has. */
export function dialectsOf(settings: Readonly<Mapping>): Dialect[] {
  return DIALECTS.filter(({ graphSettings = {} }) => Object.keys(graphSettings).some((key) => settings[key]));
}

/** The inputs that a graph takes as text, whether or not its state declares them. */
export function textInputsOf(settings: GraphSettings): string[] {
  return dialectsOf(settings).flatMap(({ command }) => command?.textInput?.field ?? []);
}

export const COMMAND_PARTS: readonly CommandParts[] = DIALECTS.flatMap(({ command }) => command ?? []);

export const SHARED_LISTS: ReadonlyMap<string, number> = new Map(
  DIALECTS.flatMap(({ sharedLists = {} }) => Object.entries(sharedLists)),
);

export const poolNodeOf: (graph: Graph) => GraphNode | undefined =
  DIALECTS.find(({ poolNode }) => poolNode)?.poolNode ?? (() => undefined);

export const repeatedTurn: NonNullable<Dialect["repeatedTurn"]> =
  DIALECTS.find(({ repeatedTurn }) => repeatedTurn)?.repeatedTurn ?? (() => undefined);

export function isToolField(graph: Graph, field: string): boolean {
  return DIALECTS.some(({ toolFields }) => toolFields?.(graph).has(field));
}

export const runFlagged: NonNullable<Dialect["runFlagged"]> =
  DIALECTS.find(({ runFlagged }) => runFlagged)?.runFlagged ?? (({ run, state }) => run(state));

export const ORDERING: Dialect["ordering"] = DIALECTS.find(({ ordering }) => ordering)?.ordering;

/** The examples that dialects have for a verb of the command. */
export function dialectExamples(verb: string): (readonly [purpose: string, args: string])[] {
  return COMMAND_PARTS.flatMap(({ examples }) => examples?.[verb] ?? []);
}
