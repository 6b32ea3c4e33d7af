/** Prints the reference pages of settings from their declarations: one for the core, and one for each other dialect. */
import { cached, isDeepEqual, isEmpty } from "../lib/base/mapping.ts";
import { checksOf } from "../lib/codec/json_schema.ts";
import { storedDefault } from "../lib/codec/saver.ts";
import { BUILT_IN_TYPES, DIALECTS } from "../lib/dialects/all.ts";
import type { Dialect } from "../lib/dialects/dialect.ts";
import { FUNCTION_TYPE } from "../lib/graph/function_node.ts";
import { GRAPH_FIELDS } from "../lib/graph/graph_settings.ts";
import { BASE_FIELDS, type NodeTypeInfo } from "../lib/graph/node.ts";
import { type Field, type Fields, type Shape, tagOf } from "../lib/settings/shape.ts";
import * as library from "../mod.ts";

const NOTICE = "<!-- Generated from the declarations by `deno task generate`. Do not edit. -->";

const INTRODUCTION = `Every setting of graphs, edges and the core node types, with its value, its default and its
meaning. Where no default is shown, a setting is empty, \`null\` or \`false\`. Keys are spelt as in files. In TypeScript
they are camelCase, so \`max_tokens\` is \`maxTokens\`.`;

const KINDS = `## Kinds of value

| Kind | In files | In TypeScript |
| --- | --- | --- |
| target | The name of a node in the same graph, or \`__end__\` | The name, or \`END\` |
| function | \`./module.ts:name\`, or \`{ ref: ./module.ts:name }\` where text or a mapping could stand too | The function |
| schema | A JSON Schema, or a reference to a Standard Schema | The schema |
| tool | The tool's name | The tool, or its name |
| model | A model id | The id, or a model in \`runtimeOnly()\` |
| component | A mapping with \`component\` and the component's settings | A call of its type |
| node | A mapping with \`name\`, \`type\` and the node's settings | A call of its type |
| graph | A mapping with the [graph's settings](#graph) | A \`Graph\` |

Any text may be \`{ $secret: NAME }\`. Any setting but targets and flags may be \`{ $runtime: NAME }\`.`;

/** The parts of a graph that have a section of their own. */
const PARTS: Readonly<Record<string, string>> = { state: "State field", edges: "Edge", loops: "Loop", joins: "Join" };

const BOUNDS = { minimum: "≥", exclusiveMinimum: ">", maximum: "≤", exclusiveMaximum: "<" };

/** Where each group of settings was first listed, by its keys and descriptions. */
const listedAt = new Map<string, string>();

/** The type that first listed each setting, by its whole row. */
const ownerOf = new Map<string, NodeTypeInfo>();

/** One setting in a list. */
interface Row {
  readonly key: string;
  readonly value: string;
  /** "required", its default, or nothing. */
  readonly byDefault?: string | undefined;
  readonly meaning: string;
}

/** The dialect of the native format shares its page with the settings that every graph has. */
export function referencePath(name: string, dialect: Dialect): string {
  return `docs/${dialect.defaultType ? "node" : name}-reference.md`;
}

export function referencePage(dialect: Dialect): string {
  listedAt.clear();
  ownerOf.clear();
  return [NOTICE, ...dialect.defaultType ? corePage(dialect) : dialectPage(dialect)].join("\n\n");
}

function corePage({ title, nodeTypes }: Dialect): string[] {
  const own = GRAPH_FIELDS.list.filter(({ key }) => !DIALECTS.some(({ graphSettings = {} }) => key in graphSettings));
  const parts = Object.entries(PARTS).flatMap((
    [key, title],
  ) => [`## ${title}`, list(rowsOfGroup(itemOf(GRAPH_FIELDS.byKey.get(key)!.shape), ""))]);
  return [
    "# Node reference",
    INTRODUCTION,
    KINDS,
    "## Graph",
    list(own.flatMap((field) => field.key in PARTS ? [partRow(field)] : rowsOf(field, ""))),
    ...parts,
    "## Every node",
    "`type` names the node's type, and is `prompt` if left out.",
    list(BASE_FIELDS.list.flatMap((field) => rowsOf(field, ""))),
    `## ${title}`,
    ...sectionsOf([FUNCTION_TYPE, ...nodeTypes]),
  ];
}

function dialectPage({ title, nodeTypes, graphSettings = {} }: Dialect): string[] {
  const rows = Object.keys(graphSettings).flatMap((key) => rowsOf(GRAPH_FIELDS.byKey.get(key)!, ""));
  return [
    `# ${title}`,
    "[Node reference](node-reference.md) says how to read this page, and has the settings of every node.",
    ...rows.length > 0 ? ["## Graph", list(rows)] : [],
    "## Types",
    ...sectionsOf(nodeTypes),
  ];
}

function sectionsOf(members: readonly NodeTypeInfo[]): string[] {
  const types = members.toSorted((a, b) => a.type < b.type ? -1 : 1);
  // An abstract parent gets a section too, if it has more than one setting of its own.
  const bases = [...new Set(types.flatMap(({ parent }) => parent ?? []))]
    .filter((parent) => !types.includes(parent) && parent.fields.list.length > BASE_FIELDS.list.length + 1);
  const listed = [...bases, ...types];
  return listed.flatMap((type) => sectionOf(type, listed));
}

function anchorOf(title: string): string {
  return `#${title.toLowerCase().replaceAll(".", "").replaceAll(" ", "-")}`;
}

function sectionOf(type: NodeTypeInfo, listed: readonly NodeTypeInfo[]): string[] {
  const parent = listed.find((other) => other === type.parent);
  const inherited: Fields = parent?.fields ?? BASE_FIELDS;
  const own = type.fields.list.filter(({ key }) => !inherited.byKey.has(key));
  const changed = type.fields.list.filter((field) =>
    !own.includes(field) &&
    !isDeepEqual(storedDefault(field) ?? null, storedDefault(inherited.byKey.get(field.key)!) ?? null)
  );
  const notes = [
    BUILT_IN_TYPES.includes(type) ? `${constructorOf(type)}${type.summary}.` : "What the types below have in common.",
    parent && `Extends ${link(parent)}.`,
    changed.length > 0 &&
    `Defaults: ${changed.map((field) => code(`${field.fileKey}: ${shown(storedDefault(field))}`)).join(", ")}.`,
  ];
  const rows = own.flatMap((field) => rowsOf(field, ""));
  const items = rows.length > 0 ? [listOfType(type, rows)] : [];
  return [`### ${code(type.type)}`, notes.filter(Boolean).join(" "), ...items];
}

/** Several settings that an earlier type has too become one line that links to it. */
function listOfType(type: NodeTypeInfo, rows: readonly Row[]): string {
  const byOwner = Map.groupBy(rows, (row) => cached(ownerOf, JSON.stringify(row), () => type));
  const shared = [...byOwner].filter(([owner, rows]) => owner !== type && rows.length > 1);
  return [
    list(rows.filter((row) => !shared.some(([, rows]) => rows.includes(row)))),
    ...shared.map(([owner, rows]) => `- ${rows.map(({ key }) => code(key)).join(", ")}: As in ${link(owner)}`),
  ].join("\n");
}

function constructorOf(type: NodeTypeInfo): string {
  const name = type === FUNCTION_TYPE
    ? "functionNode"
    : Object.entries(library).find(([, value]) => value === type)?.[0];
  return name ? `${code(name)}: ` : "";
}

function link({ type }: NodeTypeInfo): string {
  return `[${code(type)}](${anchorOf(type)})`;
}

function partRow(field: Field): Row {
  const title = PARTS[field.key]!;
  const part = `[${title.toLowerCase()}](${anchorOf(title)})`;
  return { ...rowsOf(field, "")[0]!, value: `${field.shape.kind === "list" ? "list" : "mapping"} of ${part}` };
}

/** A setting, and then the settings inside it. */
function rowsOf(field: Field, prefix: string, note = ""): Row[] {
  const { fileKey, shape, required, description = "" } = field;
  const stored = storedDefault(field);
  const isBlank = stored === undefined || stored === false || isEmpty(stored);
  const byDefault = required ? "required" : isBlank ? undefined : `default ${code(shown(stored))}`;
  const step = shape.kind === "list" ? "[]." : shape.kind === "record" ? ".NAME." : ".";
  const row = (more: string): Row => (
    { key: prefix + fileKey, value: kindOf(shape), byDefault, meaning: note + description + more }
  );
  const group = itemOf(shape);
  if (group.kind === "struct" && group.fields.list.length > 2) {
    const content = JSON.stringify(group.fields.list.map(({ key, description }) => [key, description]));
    if (listedAt.has(content)) return [row(`. It has the settings of ${code(listedAt.get(content)!)}`)];
    listedAt.set(content, prefix + fileKey);
  }
  return [row(""), ...rowsOfGroup(group, prefix + fileKey + step)];
}

function itemOf(shape: Shape): Shape {
  return shape.kind === "list" ? shape.item : shape.kind === "record" ? shape.value : shape;
}

function rowsOfGroup(shape: Shape, prefix: string): Row[] {
  if (shape.kind === "struct") return shape.fields.list.flatMap((field) => rowsOf(field, prefix));
  if (shape.kind !== "union") return [];
  const tags = shape.options.flatMap((option) => tagOf(option) ?? []);
  const kinds = tags.map((tag) => kindOf(tag.shape)).join(", ");
  return [
    ...tags.length > 0
      ? [{ key: prefix + tags[0]!.fileKey, value: kinds, byDefault: "required", meaning: "Picks the settings below" }]
      : [],
    ...shape.options.flatMap((option) => {
      const tag = tagOf(option);
      const fields = option.kind === "struct" ? option.fields.list.filter((field) => field !== tag) : [];
      return fields.flatMap((field) => rowsOf(field, prefix, tag ? `For ${kindOf(tag.shape)}: ` : ""));
    }),
  ];
}

function kindOf(shape: Shape): string {
  switch (shape.kind) {
    case "number": {
      const checks = checksOf(shape);
      const bounds = Object.entries(BOUNDS).flatMap(([key, sign]) => key in checks ? `${sign} ${checks[key]}` : []);
      return `${checks.type ?? "number"} ${bounds.join(", ")}`.trim();
    }
    case "choice":
      return shape.values.map((value) => code(String(value))).join(", ");
    case "list":
      return `${shape.form === "one_or_many" ? `${kindOf(shape.item)}, or ` : ""}list of ${kindOf(shape.item)}`;
    case "record":
      return `mapping of ${kindOf(shape.value)}`;
    case "union":
      return [...new Set(shape.options.map(kindOf))].join(" or ");
    case "encoded":
      return kindOf(shape.stored);
    default:
      return ({ struct: "mapping", tools: "list of tool", data: "any" } as Record<string, string>)[shape.kind] ??
        shape.kind;
  }
}

function shown(value: unknown): string {
  if (Array.isArray(value)) return `[${value.map(shown).join(", ")}]`;
  return typeof value === "string" && /^[\w.]+$/.test(value) ? value : JSON.stringify(value);
}

function code(text: string): string {
  return `\`${text}\``;
}

/** Settings with the same meaning, such as those that have no effect, share a line. */
function list(rows: readonly Row[]): string {
  return [...Map.groupBy(rows, ({ key, meaning }) => meaning || key).values()].map((same) => {
    const keys = same.map(({ key, value, byDefault }) =>
      `${code(key)} (${[value, byDefault].filter(Boolean).join("; ")})`
    );
    const line = [keys.join(", "), same[0]!.meaning].filter(Boolean).join(": ");
    return `- ${line.replace(/`[^`]*`|[*<]|(?<=\s)\$/g, (match) => match[0] === "`" ? match : `\\${match}`)}`;
  }).join("\n");
}
