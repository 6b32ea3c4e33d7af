/** The options of saving and loading, and their defaults. */
import { inspect } from "node:util";
import { importReference } from "../../serializers/import_reference.ts";
import { type Issue, messageOf, refuseMisspelt } from "../base/issues.ts";
import type { PlaceholderOptions } from "../base/secrets/placeholder.ts";
import type { GuessOptions } from "../base/secrets/scanner.ts";
import { byTypeName, type CodecOptions } from "../codec/catalog.ts";
import type { AnyFunction, BatchSerializer, FunctionSerializer, Modules, SavedValue } from "../codec/serializer.ts";
import { BUILT_IN_CATALOG, BUILT_IN_MODULES, BUILT_IN_TYPES } from "../dialects/all.ts";
import type { ComponentTypeInfo } from "../graph/component.ts";
import type { NodeTypeInfo } from "../graph/node.ts";
import { isTool, type Tool, type Tools, toolsByName } from "../settings/tool.ts";

/** The options of every call that saves or loads. One object can serve both ways. */
export interface GraphIoOptions extends PlaceholderOptions, GuessOptions {
  /** How functions are stored. Default: `importReference()`. */
  readonly serializer?: FunctionSerializer | undefined;
  /**
   * Registered modules: each specifier with its exports. Their functions and schemas travel by name. The node types,
   * components and `tools` that they export need not be given again.
   */
  readonly modules?: Modules | undefined;
  /** Lets loading import, and so run, a module that is not registered: any, or those under these prefixes. */
  readonly allowImports?: boolean | readonly string[] | undefined;
  /** The only node types that the file may use, at any depth, by their names in native files. Default: any. */
  readonly allowTypes?: readonly string[] | undefined;
  /**
   * Where a file may include others from, beside its own folder: anywhere, nowhere at all, or in these folders.
   * Default: its project, which is the nearest folder with a `deno.json`, a `package.json` or a `.git`.
   */
  readonly allowIncludes?: boolean | readonly (string | URL)[] | undefined;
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

export function codecOptions(options: GraphIoOptions): CodecOptions {
  refuseMisspelt(options, ["allowTypes", "allowIncludes", "secrets"]);
  const { modules = {}, allowImports, allowTypes, allowIncludes, secrets, notSecret, attach, base } = options;
  const exported = exportedTypes(modules);
  const nodeTypes = withExported(options.nodeTypes, exported.nodeTypes);
  return {
    ...BUILT_IN_CATALOG,
    nodeTypes: nodeTypes.length > 0 ? byTypeName([...BUILT_IN_TYPES, ...nodeTypes]) : BUILT_IN_CATALOG.nodeTypes,
    components: byTypeName(withExported(options.components, exported.components)),
    serializer: asBatch(options.serializer ?? importReference()),
    modules: { ...BUILT_IN_MODULES, ...modules },
    builtInModules: BUILT_IN_MODULES,
    tools: new Map([...exportedTools(modules), ...toolsByName(options.tools)]),
    allowImports,
    allowTypes: allowTypes && new Set(allowTypes),
    allowIncludes,
    secrets,
    notSecret,
    attach,
    base,
  };
}

/** A type that the caller lists replaces an exported one of the same name. */
function withExported<T extends { readonly type: string }>(given: readonly T[] = [], exported: readonly T[]): T[] {
  return [...given, ...exported.filter(({ type }) => !given.some((listed) => listed?.type === type))];
}

/** Lets the codec treat a one-function-at-a-time serializer like any other. */
function asBatch(serializer: FunctionSerializer): BatchSerializer {
  if ("save" in serializer) return serializer;
  return {
    name: serializer.name ?? "custom",
    async save(values, { referenceTo, scanner }) {
      const saved: SavedValue[] = [];
      for (const { value } of values) {
        if (typeof value !== "function") {
          const reference = referenceTo(value);
          saved.push(reference === undefined ? { refusal: NOT_A_FUNCTION } : { reference });
          continue;
        }
        try {
          const data = await serializer.serialize(value as AnyFunction);
          const { what } = scanner.guess(
            inspect(data, { depth: null, maxStringLength: null, maxArrayLength: null }),
            undefined,
            value.name,
          ) ?? {};
          saved.push(what ? { refusal: `The function holds ${what}. ${READ_WHEN_RUN}` } : { data });
        } catch (error) {
          saved.push({ refusal: messageOf(error) });
        }
      }
      return { values: saved };
    },
    load: ({ values }) => Promise.all(values.map((data) => serializer.deserialize(data))),
  };
}

const READ_WHEN_RUN = "Read it when the function runs. If it is no secret, list the function's name in notSecret";
const NOT_A_FUNCTION = "This serializer takes functions only. Export the schema from a module and pass that in modules";

/** The node types and components that the modules export, alone or in lists. */
export function exportedTypes(modules: Modules): { nodeTypes: NodeTypeInfo[]; components: ComponentTypeInfo[] } {
  const types = Object.values(modules).flatMap((exports) => Object.values(exports)).flat()
    .filter((value) => typeof value === "function" && "type" in value && "fields" in value);
  return {
    nodeTypes: types.filter((type) => "declared" in type) as unknown as NodeTypeInfo[],
    components: types.filter((type) => "create" in type) as unknown as ComponentTypeInfo[],
  };
}

/** The tools in the modules' `tools` exports. A name that two modules give to different tools is left out. */
function exportedTools(modules: Modules): Map<string, Tool> {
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
