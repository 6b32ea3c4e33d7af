import type { ComponentTypeInfo } from "../graph/component.ts";
import type { NodeTypeInfo } from "../graph/node.ts";

/** The node types and components that one call knows, by their names in files. */
export interface Catalog {
  readonly nodeTypes: ReadonlyMap<string, NodeTypeInfo>;
  readonly components: ReadonlyMap<string, ComponentTypeInfo>;
}

/** The `type` of a function node that a file refers to as a whole. */
export const REF_TYPE = "ref";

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
