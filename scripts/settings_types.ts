/**
 * Prints the built-in types' settings as TypeScript. JSR wants every export's type written out, and this
 * keeps the declaration the only place where a setting is spelt.
 *
 * @module
 */
import type { Dialect } from "../lib/dialects/dialect.ts";
import { BASE_FIELDS, type NodeTypeInfo } from "../lib/graph/node.ts";
import { type Field, type Shape, shapeOf } from "../lib/settings/shape.ts";

const IMPORTS: Readonly<Record<string, string>> = {
  Component: "../graph/component.ts",
  Graph: "../graph/graph.ts",
  GraphNode: "../graph/node.ts",
  WithShorthand: "../settings/slot.ts",
  ToolBinding: "../settings/tool.ts",
  "ModelChoice, Schema": "../base/types.ts",
};

const LEAVES: Readonly<Record<string, string>> = {
  text: "string",
  target: "string",
  number: "number",
  boolean: "boolean",
  model: "ModelChoice",
  schema: "Schema",
  tool: "ToolBinding",
  tools: "readonly ToolBinding[]",
  node: "GraphNode",
  graph: "Graph",
  data: "unknown",
};

/** The declarations of the groups of settings that have a title, by that title. */
const namedGroups = new Map<string, string>();

function pascalCase(name: string): string {
  return name.replace(/(?:^|[^a-z])([a-z])/g, (_, letter: string) => letter.toUpperCase());
}

function typeOf(shape: Shape): string {
  const hasNull = shape.kind === "data" || (shape.kind === "choice" && shape.values.includes(null));
  return bareTypeOf(shape) + (shape.nullable && !hasNull ? " | null" : "");
}

function bareTypeOf(shape: Shape): string {
  switch (shape.kind) {
    case "choice":
      return shape.values.map((value) => JSON.stringify(value)).join(" | ");
    case "function":
      return `signatures.${shape.typeName}`;
    case "component":
      return shape.role ? `Component<signatures.${pascalCase(shape.role)}>` : "Component";
    case "list":
      return shape.item.nullable || /^(union|choice)$/.test(shape.item.kind)
        ? `(${typeOf(shape.item)})[]`
        : `${typeOf(shape.item)}[]`;
    case "record":
      return `Record<string, ${typeOf(shape.value)}>`;
    case "union":
      return shape.options.map(typeOf).join(" | ");
    case "struct": {
      const shorts = [true, 1, ""].filter((short) => shape.expand?.(short)).map((short) => typeof short);
      const members = membersOf(shape.fields.list);
      const { title, description } = shape.meta ?? {};
      if (title) {
        if (!namedGroups.has(title)) {
          namedGroups.set(title, `/** ${description}. */\nexport type ${title} = ${members};`);
        }
        return title;
      }
      return shorts.length > 0 ? `WithShorthand<${members}, ${shorts.join(" | ")}>` : members;
    }
    default:
      return LEAVES[shape.kind]!;
  }
}

function membersOf(fields: readonly Field[]): string {
  const members = fields.map(({ key, shape, description, declaredDefault, required }) => {
    const byDefault = declaredDefault === undefined ? "" : ` Default: \`${JSON.stringify(declaredDefault)}\`.`;
    const comment = description ? `/** ${description}.${byDefault} */\n` : "";
    const isOptional = !required && declaredDefault === undefined;
    return comment + (isOptional ? `${key}?: ${typeOf(shape)} | undefined;` : `${key}: ${typeOf(shape)};`);
  });
  return `{\n${members.join("\n")}\n}`;
}

function ownFields(type: NodeTypeInfo): Field[] {
  return type.fields.list.filter((field) => !(type.parent?.fields ?? BASE_FIELDS).byKey.has(field.key));
}

function nameOf(type: NodeTypeInfo): string {
  return type.parent && ownFields(type).length === 0 ? nameOf(type.parent) : `${pascalCase(type.type)}Settings`;
}

/** The text of a dialect's `nodes/settings.gen.ts`. */
export function settingsTypes({ nodeTypes, graphSettings = {} }: Dialect): string {
  namedGroups.clear();
  for (const schema of Object.values(graphSettings)) typeOf(shapeOf(schema));
  const types = new Set(nodeTypes);
  for (const type of types) if (type.parent) types.add(type.parent);
  const declarations = [...types].filter((type) => ownFields(type).length > 0).map((type) =>
    `/** The settings of node type \`${type.type}\`, beside those that every node has. */\n` +
    `export type ${nameOf(type)} = ${type.parent ? `${nameOf(type.parent)} & ` : ""}${membersOf(ownFields(type))};`
  );
  const text = [...namedGroups.values(), ...declarations].join("\n\n");
  const code = text.replace(/\/\*\*.*/g, "");
  const imports = Object.entries(IMPORTS).flatMap(([names, path]) => {
    const used = names.split(", ").filter((name) => new RegExp(`\\b${name}\\b`).test(code));
    return used.length > 0 ? `import type { ${used.join(", ")} } from "../../${path}";` : [];
  });
  if (code.includes("signatures.")) imports.push('import type * as signatures from "./signatures.ts";');
  return ["// Generated from the node declarations by `deno task generate`. Do not edit.", ...imports, "", text].join(
    "\n",
  );
}
