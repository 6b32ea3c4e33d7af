import type { ComponentTypeInfo } from "../graph/component.ts";
import type { NodeTypeInfo } from "../graph/node.ts";

/** The node types and components that one call knows, by their names in files. */
export interface Catalog {
  readonly nodeTypes: ReadonlyMap<string, NodeTypeInfo>;
  readonly components: ReadonlyMap<string, ComponentTypeInfo>;
  /** The state fields behind each reference that has been resolved. */
  readonly states?: ReadonlyMap<string, unknown>;
}

/** The `type` of a function node that a file refers to as a whole. */
export const REF_TYPE = "ref";

/** Keys beside the settings. `code` is the serializer's section, at the top of any document. */
export const GRAPH_KEYS: ReadonlySet<string> = new Set(["version", "written_by", "code"]);
export const NODE_KEYS: ReadonlySet<string> = new Set(["type", "name"]);
export const COMPONENT_KEYS: ReadonlySet<string> = new Set(["component"]);

export function byTypeName<T extends { readonly type: string }>(types: readonly T[]): Map<string, T> {
  const byName = new Map<string, T>();
  for (const type of types) {
    if (typeof type?.type !== "string") throw new TypeError("Expected a type from defineNodeType or defineComponent");
    if ((byName.get(type.type) ?? type) !== type || type.type === REF_TYPE) {
      throw new TypeError(`The type name ${type.type} is taken. Give yours another`);
    }
    byName.set(type.type, type);
  }
  return byName;
}
