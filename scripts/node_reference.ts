/** Prints the reference page of settings from their declarations. */
import { isDeepEqual } from "../lib/base/mapping.ts";
import { checksOf } from "../lib/codec/json_schema.ts";
import { storedDefault } from "../lib/codec/saver.ts";
import { BUILT_IN_TYPES, DIALECTS } from "../lib/dialects/all.ts";
import { FUNCTION_TYPE } from "../lib/graph/function_node.ts";
import { GRAPH_FIELDS } from "../lib/graph/graph_settings.ts";
import { BASE_FIELDS, type NodeTypeInfo } from "../lib/graph/node.ts";
import { type Field, type Fields, type Shape, tagOf } from "../lib/settings/shape.ts";
import * as library from "../mod.ts";

const INTRODUCTION = `<!-- Generated from the declarations by \`deno task generate\`. Do not edit. -->

# Node reference

Every setting of graphs, edges and the built-in node types. Keys are spelt as in files. In TypeScript they are
camelCase, so \`max_tokens\` is \`maxTokens\`. A file leaves out whatever has its default.`;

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

/** The node types of each dialect, by its title. The native format's dialect comes first, with `function` added. */
const FAMILIES: ReadonlyMap<string, readonly NodeTypeInfo[]> = new Map(
  DIALECTS.toSorted((a, b) =>
    Number(!a.defaultType) - Number(!b.defaultType) || b.nodeTypes.length - a.nodeTypes.length
  )
    .map(({ title, nodeTypes, defaultType }) => [title, defaultType ? [FUNCTION_TYPE, ...nodeTypes] : nodeTypes]),
);

/** Where each group of settings was first listed, by its keys and descriptions. */
const listedAt = new Map<string, string>();

export function nodeReference(): string {
  listedAt.clear();
  const parts = Object.entries(PARTS).flatMap((
    [key, title],
  ) => [`## ${title}`, table(rowsOfGroup(itemOf(GRAPH_FIELDS.byKey.get(key)!.shape), ""))]);
  const titles = ["Kinds of value", "Graph", ...Object.values(PARTS), "Every node", ...FAMILIES.keys()];
  return [
    INTRODUCTION,
    titles.map((title) => `[${title}](${anchorOf(title)})`).join(" · "),
    KINDS,
    "## Graph",
    table(GRAPH_FIELDS.list.flatMap((field) => field.key in PARTS ? [partRow(field)] : rowsOf(field, ""))),
    ...parts,
    "## Every node",
    "`type` names the node's type, and is `prompt` if left out.",
    table(BASE_FIELDS.list.flatMap((field) => rowsOf(field, ""))),
    ...[...FAMILIES].flatMap(([title, types]) => familyOf(title, types)),
  ].join("\n\n");
}

function familyOf(title: string, members: readonly NodeTypeInfo[]): string[] {
  const types = members.toSorted((a, b) => a.type < b.type ? -1 : 1);
  // An abstract parent gets a section too, if it has more than one setting of its own.
  const bases = [...new Set(types.flatMap(({ parent }) => parent ?? []))]
    .filter((parent) => !types.includes(parent) && parent.fields.list.length > BASE_FIELDS.list.length + 1);
  const index = types.map((type) => [link(type), constructorOf(type), type.summary]);
  const listed = [...bases, ...types];
  return [
    `## ${title}`,
    table([["Type", "Constructor", "What it does"], ...index], false),
    ...listed.flatMap((type) => sectionOf(type, listed)),
  ];
}

function anchorOf(title: string): string {
  return `#${title.toLowerCase().replaceAll(".", "").replaceAll(" ", "-")}`;
}

function sectionOf(type: NodeTypeInfo, listed: readonly NodeTypeInfo[]): string[] {
  const parent = listed.find((other) => other === type.parent);
  const inherited: Fields = parent?.fields ?? BASE_FIELDS;
  const own = type.fields.list.filter(({ key }) => !inherited.byKey.has(key));
  const changed = type.fields.list.filter((field) =>
    !own.includes(field) && !isDeepEqual(storedDefault(field), storedDefault(inherited.byKey.get(field.key)!))
  );
  const notes = [
    !BUILT_IN_TYPES.includes(type) && "What the types below have in common.",
    parent && `It has the settings of ${link(parent)}.`,
    changed.length > 0 &&
    `Its own defaults: ${changed.map((field) => code(`${field.fileKey}: ${shown(storedDefault(field))}`)).join(", ")}.`,
  ];
  const rows = own.flatMap((field) => rowsOf(field, ""));
  return [`### ${code(type.type)}`, notes.filter(Boolean).join(" "), ...rows.length > 0 ? [table(rows)] : []];
}

function constructorOf(type: NodeTypeInfo): string {
  const name = type === FUNCTION_TYPE
    ? "functionNode"
    : Object.entries(library).find(([, value]) => value === type)?.[0];
  return name ? code(name) : "";
}

function link({ type }: NodeTypeInfo): string {
  return `[${code(type)}](${anchorOf(type)})`;
}

function partRow(field: Field): string[] {
  const title = PARTS[field.key]!;
  const part = `[${title.toLowerCase()}](${anchorOf(title)})`;
  const [key, , ...rest] = rowsOf(field, "")[0]!;
  return [key!, `${field.shape.kind === "list" ? "list" : "mapping"} of ${part}`, ...rest];
}

/** A setting, and then the settings inside it. */
function rowsOf(field: Field, prefix: string, note = ""): string[][] {
  const { fileKey, shape, required, description = "" } = field;
  const byDefault = storedDefault(field);
  const defaultText = required ? "required" : byDefault === undefined ? "" : code(shown(byDefault));
  const step = shape.kind === "list" ? "[]." : shape.kind === "record" ? ".NAME." : ".";
  const row = (
    more: string,
  ): string[] => [code(prefix + fileKey), kindOf(shape), defaultText, note + description + more];
  const group = itemOf(shape);
  if (group.kind === "struct" && group.fields.list.length > 5) {
    const content = JSON.stringify(group.fields.list.map(({ key, description }) => [key, description]));
    if (listedAt.has(content)) return [row(`. It has the settings of ${code(listedAt.get(content)!)}`)];
    listedAt.set(content, prefix + fileKey);
  }
  return [row(""), ...rowsOfGroup(group, prefix + fileKey + step)];
}

function itemOf(shape: Shape): Shape {
  return shape.kind === "list" ? shape.item : shape.kind === "record" ? shape.value : shape;
}

function rowsOfGroup(shape: Shape, prefix: string): string[][] {
  if (shape.kind === "struct") return shape.fields.list.flatMap((field) => rowsOf(field, prefix));
  if (shape.kind !== "union") return [];
  const tags = shape.options.flatMap((option) => tagOf(option) ?? []);
  const kinds = tags.map((tag) => kindOf(tag.shape)).join(", ");
  return [
    ...tags.length > 0 ? [[code(prefix + tags[0]!.fileKey), kinds, "required", "Picks the settings below"]] : [],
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

function table(rows: readonly (readonly string[])[], isSettings = true): string {
  const [header, ...body] = isSettings ? [["Setting", "Value", "Default", "Meaning"], ...rows] : rows;
  const cell = (text: string): string =>
    text.replace(/`[^`]*`|[*<]|(?<=\s)\$/g, (match) => match[0] === "`" ? match : `\\${match}`).replaceAll("|", "\\|");
  return [header!, header!.map(() => "---"), ...body].map((row) => `| ${row.map(cell).join(" | ")} |`).join("\n");
}
