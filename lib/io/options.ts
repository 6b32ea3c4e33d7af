/** The options of saving and loading, and their defaults. */
import { importReference } from "../../serializers/import_reference.ts";
import { formatIssue, type Issue } from "../base/issues.ts";
import type { PlaceholderOptions } from "../base/secrets/placeholder.ts";
import { asBatch } from "../codec/batch.ts";
import { byTypeName, type Catalog } from "../codec/catalog.ts";
import type { CodecOptions } from "../codec/options.ts";
import type { FunctionSerializer, Modules } from "../codec/serializer.ts";
import { BUILT_IN_MODULES } from "../dialects/promptise/format/schemas.ts";
import type { ComponentTypeInfo } from "../graph/component.ts";
import type { NodeTypeInfo } from "../graph/node.ts";
import { BUILT_IN_TYPES } from "../nodes/builtin_types.ts";
import { type Tools, toolsByName } from "../settings/tool.ts";
import { exportedTools, exportedTypes } from "./module_exports.ts";

/** The options of every call that saves or loads. One object can serve both ways. */
export interface GraphIoOptions extends PlaceholderOptions {
  /** How functions are stored. Default: `importReference()`. */
  readonly serializer?: FunctionSerializer | undefined;
  /**
   * Registered modules: each specifier with its exports. Their functions and schemas travel by name. The node types,
   * components and `tools` that they export need not be given again.
   */
  readonly modules?: Modules | undefined;
  /** Lets loading import, and so run, a module that is not registered: any, or those under these prefixes. */
  readonly allowImports?: boolean | readonly string[] | undefined;
  /** The tools that the file names. */
  readonly tools?: Tools | undefined;
  /** Your own node types. */
  readonly nodeTypes?: readonly NodeTypeInfo[] | undefined;
  /** Your own component types. */
  readonly components?: readonly ComponentTypeInfo[] | undefined;
  /** For text and plain data: the file that relative specifiers start from. Default: the working folder. */
  readonly base?: URL | undefined;
  /** Receives warnings. Default: they are printed with `console.warn`. */
  readonly onWarning?: ((warning: Issue) => void) | undefined;
}

export const BUILT_IN_CATALOG: Catalog = { nodeTypes: byTypeName(BUILT_IN_TYPES), components: new Map() };

export function codecOptions(options: GraphIoOptions): CodecOptions {
  const { modules = {}, allowImports, secrets, attach, base } = options;
  const exported = exportedTypes(modules);
  const nodeTypes = withExported(options.nodeTypes, exported.nodeTypes);
  return {
    nodeTypes: nodeTypes.length > 0 ? byTypeName([...BUILT_IN_TYPES, ...nodeTypes]) : BUILT_IN_CATALOG.nodeTypes,
    components: byTypeName(withExported(options.components, exported.components)),
    serializer: asBatch(options.serializer ?? importReference()),
    modules: { ...BUILT_IN_MODULES, ...modules },
    tools: new Map([...exportedTools(modules), ...toolsByName(options.tools)]),
    allowImports,
    secrets,
    attach,
    base,
  };
}

/** A type that the caller lists stands in for an exported one of its name. */
function withExported<T extends { readonly type: string }>(given: readonly T[] = [], exported: readonly T[]): T[] {
  return [...given, ...exported.filter(({ type }) => !given.some((listed) => listed?.type === type))];
}

export function warn(warnings: readonly Issue[], { onWarning }: GraphIoOptions): void {
  for (const warning of warnings) {
    if (onWarning) onWarning(warning);
    else console.warn(formatIssue(warning));
  }
}
