/** What one save or load knows: its types, and the caller's other options. */
import type { PlaceholderOptions } from "../base/secrets/placeholder.ts";
import type { GuessOptions } from "../base/secrets/scanner.ts";
import type { ComponentTypeInfo } from "../graph/component.ts";
import type { NodeTypeInfo } from "../graph/node.ts";
import type { Tool } from "../settings/tool.ts";
import { REF_TYPE } from "./document.ts";
import type { ReferenceOptions } from "./references.ts";
import type { BatchSerializer, Modules } from "./serializer.ts";
import type { Migration } from "./version.ts";

/** The node types and components that one call knows, by their names in files. */
export interface Catalog {
  readonly nodeTypes: ReadonlyMap<string, NodeTypeInfo>;
  readonly components: ReadonlyMap<string, ComponentTypeInfo>;
  /** The state fields behind each reference that has been resolved. */
  readonly states?: ReadonlyMap<string, unknown>;
  /** The node types that load without being registered. */
  readonly builtIn?: ReadonlySet<NodeTypeInfo>;
  /** The type of a node that names none. */
  readonly defaultType?: string | undefined;
  readonly migrations?: readonly Migration[];
}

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

export const NO_TYPES: Catalog = { nodeTypes: new Map(), components: new Map() };

/** What the caller lets a file do. */
export interface LoadLimits {
  readonly allowTypes?: ReadonlySet<string> | undefined;
  readonly allowIncludes?: boolean | readonly (string | URL)[] | undefined;
}

/** The caller's options with every default chosen. The codec has no defaults of its own. */
export interface CodecOptions extends Catalog, ReferenceOptions, PlaceholderOptions, GuessOptions, LoadLimits {
  readonly serializer: BatchSerializer;
  /** Those of `modules` that every process has. */
  readonly builtInModules: Modules;
  readonly tools: ReadonlyMap<string, Tool>;
}
