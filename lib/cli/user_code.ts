/** The flags that bring in the user's own code. Nothing else makes the command import or evaluate anything. */
import { existsSync } from "node:fs";
import { dirname, relative, resolve, sep } from "node:path";
import { pathToFileURL } from "node:url";
import { messageOf } from "../base/issues.ts";
import type { FunctionSerializer } from "../codec/serializer.ts";
import { exportedTypes, type GraphIoOptions } from "../io/options.ts";
import { isTool, type Tool, type Tools, toolsByName } from "../settings/tool.ts";
import { asUsage, type FlagValues, splitPair, UsageError } from "./verb.ts";

export const INCLUDE_FLAG = {
  "allow-include": {
    value: "FOLDER",
    many: true,
    help: "Let the graph include files from this folder, in place of its project",
  },
} as const;

export const TYPE_FLAG = {
  "allow-type": { value: "TYPE", many: true, help: "Refuse a graph that uses any node type but those given" },
} as const;

export const MODULE_FLAG = {
  module: {
    short: "m",
    value: "[NAME=]FILE",
    many: true,
    help: "Import your code: its exports for references, its node types and components, and its export named tools. " +
      "NAME is what the graph calls the module, if not its path",
  },
} as const;

export const TRUST_KEY_FLAG = {
  "trust-key": {
    value: "KEY",
    many: true,
    help: "Refuse bundled source unless this public key has signed it. KEY is its file, or the ed25519: text itself",
  },
} as const;

export const TRUST_FLAG = {
  trust: { help: "Evaluate the source code that is bundled in the file. It runs with all your permissions" },
  ...TRUST_KEY_FLAG,
} as const;

export const NOT_SECRET_FLAG = {
  "not-secret": { value: "KEY", many: true, help: "Take nothing below this setting, field or node for a secret" },
} as const;

type Exports = Readonly<Record<string, unknown>>;

/** The options of loading, and what the modules offer to a run. */
export interface UserCode extends GraphIoOptions {
  readonly modules: Readonly<Record<string, Exports>>;
  readonly tools: Readonly<Record<string, Tool>>;
}

/** `graphFile` is where the graph's relative references start. */
export async function loadUserCode(
  flags:
    & FlagValues<typeof MODULE_FLAG>
    & Partial<FlagValues<typeof TRUST_FLAG & typeof INCLUDE_FLAG & typeof TYPE_FLAG & typeof NOT_SECRET_FLAG>>,
  graphFile?: string,
): Promise<UserCode> {
  const exact: [string, Exports][] = [];
  const asTyped: [string, Exports][] = [];
  for (const text of flags.module) {
    const [name, file] = (existsSync(text) ? undefined : splitPair(text)) ?? [undefined, text];
    const exports = await importFile(file);
    exact.push([name ?? specifierFrom(dirname(graphFile ?? "."), file), exports]);
    if (name === undefined) asTyped.push([file, exports], [specifierFrom(".", file), exports]);
  }
  // A name from the graph's file comes first in the order, and wins over the same name from the working folder.
  const modules = Object.fromEntries([...exact, ...asTyped, ...exact]);
  return {
    modules,
    allowIncludes: listed(flags["allow-include"]),
    allowTypes: listed(flags["allow-type"])?.flatMap((types) => types.split(",")),
    notSecret: flags["not-secret"],
    tools: toolsOf(modules),
    ...exportedTypes(modules),
    attach: Object.assign({}, ...exportsNamed(modules, "attach")),
    serializer: await serializerFor(flags, onlyExport(modules, "serializer") as FunctionSerializer | undefined),
  };
}

async function serializerFor(
  flags: Partial<FlagValues<typeof TRUST_FLAG>>,
  exported: FunctionSerializer | undefined,
): Promise<FunctionSerializer | undefined> {
  const keys = listed(flags["trust-key"]);
  if (keys && flags.trust) throw new UsageError("--trust runs any code, signed or not. Give --trust-key alone");
  if (keys && exported) {
    throw new UsageError(
      "A module exports a serializer, which --trust-key cannot restrict. Give that serializer trust",
    );
  }
  if (exported || !(keys || flags.trust)) return exported;
  const trust = keys && await (await import("./keys.ts")).trustedKeys(keys);
  return (await import("../../serializers/bundled_source.ts")).bundledSource({ trust });
}

/** The values of a flag that may be repeated, if it was given at all. */
export function listed(values: readonly string[] | undefined): readonly string[] | undefined {
  return values?.length ? values : undefined;
}

function specifierFrom(folder: string, file: string): string {
  const path = relative(folder, file).replaceAll(sep, "/");
  return path.startsWith("../") ? path : `./${path}`;
}

async function importFile(file: string): Promise<Exports> {
  if (!existsSync(file)) throw new UsageError(`There is no file ${file}. Give --module the path of your code`);
  try {
    return await import(pathToFileURL(resolve(file)).href);
  } catch (error) {
    const needsDeno = (error as { code?: unknown } | null)?.code === "ERR_UNKNOWN_FILE_EXTENSION";
    const fix = needsDeno ? ". This Node does not run TypeScript: use Deno, or give a JavaScript file" : "";
    throw new UsageError(`Importing ${file} failed: ${messageOf(error)}${fix}`);
  }
}

function exportsNamed(modules: UserCode["modules"], name: string): unknown[] {
  return [...new Set(Object.values(modules).map((exports) => exports[name]))].filter((value) => value !== undefined);
}

export function onlyExport(modules: UserCode["modules"], name: string): unknown {
  const found = exportsNamed(modules, name);
  if (found.length > 1) throw new UsageError(`Several modules export ${name}. Keep one`);
  return found[0];
}

function toolsOf(modules: UserCode["modules"]): Record<string, Tool> {
  const all = new Map<string, Tool>();
  for (const tools of exportsNamed(modules, "tools")) {
    if (typeof tools !== "object" || tools === null) throw new UsageError("Export tools as an object: { name: tool }");
    for (const [name, tool] of asUsage(() => toolsByName(tools as Tools))) {
      if (!isTool(tool)) throw new UsageError(`tools.${name} is not a tool. Export a function or an AI SDK tool`);
      if ((all.get(name) ?? tool) !== tool) throw new UsageError(`Two modules have a tool named ${name}. Rename one`);
      all.set(name, tool);
    }
  }
  return Object.fromEntries(all);
}
