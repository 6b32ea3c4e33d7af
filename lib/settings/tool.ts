/** An AI SDK tool, or a plain function that takes the call's arguments. */
// deno-lint-ignore no-explicit-any
export type Tool = ((args: any, ...rest: any[]) => unknown) | {
  readonly inputSchema?: unknown;
  readonly execute?: unknown;
};

/** A tool that carries its own name: a named function, or a tool object with a `name`. */
export type NamedTool = Tool & { readonly name: string };

/** Tools by name, or a list of named tools. */
export type Tools = Readonly<Record<string, Tool>> | readonly NamedTool[];

/** A tool as a setting holds it. Files hold the name only. */
export class ToolBinding {
  /** The name that files and models use. */
  readonly name: string;
  /** The tool itself. When it is absent, the run's `tools` option gives it. */
  readonly tool: Tool | undefined;

  /** Settings make these from the tools that they are given. */
  constructor(name: string, tool?: Tool) {
    this.name = name;
    this.tool = tool;
  }
}

export function isTool(value: unknown): value is Tool {
  return typeof value === "function" ||
    (typeof value === "object" && value !== null && ("execute" in value || "inputSchema" in value));
}

/** The `tools` option as a map. */
export function toolsByName(tools: Tools = {}): Map<string, Tool> {
  if (!Array.isArray(tools)) return new Map(Object.entries(tools));
  const byName = new Map<string, Tool>();
  for (const tool of tools as readonly NamedTool[]) {
    if (!tool.name) throw new TypeError("A tool in the tools list has no name. Pass tools as { name: tool }");
    if ((byName.get(tool.name) ?? tool) !== tool) {
      throw new TypeError(`Two tools are named ${tool.name}. Pass tools as { name: tool }, with different names`);
    }
    byName.set(tool.name, tool);
  }
  return byName;
}
