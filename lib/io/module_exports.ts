/** What registered modules offer beside the targets of references, so that one option is enough to load a graph. */
import type { Modules } from "../codec/serializer.ts";
import type { ComponentTypeInfo } from "../graph/component.ts";
import type { NodeTypeInfo } from "../graph/node.ts";
import { isTool, type Tool, type Tools, toolsByName } from "../settings/tool.ts";

/** The node types and components that the modules export, alone or in lists. */
export function exportedTypes(modules: Modules): { nodeTypes: NodeTypeInfo[]; components: ComponentTypeInfo[] } {
  const types = Object.values(modules).flatMap((exports) => Object.values(exports)).flat()
    .filter((value) => typeof value === "function" && "type" in value && "fields" in value);
  return {
    nodeTypes: types.filter((type) => "routesByOutput" in type) as unknown as NodeTypeInfo[],
    components: types.filter((type) => "create" in type) as unknown as ComponentTypeInfo[],
  };
}

/** The tools in the modules' `tools` exports. A name that two modules give to different tools is left out. */
export function exportedTools(modules: Modules): Map<string, Tool> {
  const found = new Map<string, Tool | null>();
  for (const { tools } of Object.values(modules) as { tools?: unknown }[]) {
    if (typeof tools !== "object" || tools === null) continue;
    const listed = Array.isArray(tools) ? tools.filter((tool) => isTool(tool) && "name" in tool && tool.name) : tools;
    for (const [name, tool] of toolsByName(listed as Tools)) {
      if (isTool(tool)) found.set(name, !found.has(name) || found.get(name) === tool ? tool : null);
    }
  }
  return new Map([...found].filter((entry): entry is [string, Tool] => entry[1] !== null));
}
