/** `specifier:export` references: finding one for a value, and the value for one. */
import { posix } from "node:path";
import { unescape } from "node:querystring";
import { pathToFileURL } from "node:url";
import { Cursor } from "../base/cursor.ts";
import { byOption, hintFor, messageOf, type Reason, spellingHint } from "../base/issues.ts";
import type { Modules } from "./serializer.ts";

/** Where references may lead. */
export interface ReferenceOptions {
  readonly modules: Modules;
  readonly allowImports?: boolean | readonly string[] | undefined;
  readonly base?: URL | undefined;
}

/** The value, or why there is none. */
export type Resolution = { readonly value: unknown } | { readonly problem: Reason };

// Where each imported value came from, so that its graph can be saved again without registering the module.
const imported = new WeakMap<object, { readonly location: URL | string; readonly name: string }>();

export function splitReference(reference: string): readonly [specifier: string, name: string] | undefined {
  const colon = reference.lastIndexOf(":");
  return colon > 0 && colon < reference.length - 1
    ? [reference.slice(0, colon), reference.slice(colon + 1)]
    : undefined;
}

/** Returns a function from a value to its reference. The first module that exports the value wins. */
export function referenceFinder(
  { modules, base }: ReferenceOptions,
  withImported = true,
): (value: unknown) => string | undefined {
  let index: Map<unknown, string> | undefined;
  return (value) => {
    index ??= indexExports(modules);
    const origin = withImported ? imported.get(value as object) : undefined;
    return index.get(value) ?? (origin && `${specifierOf(origin.location, base)}:${origin.name}`);
  };
}

function indexExports(modules: Modules): Map<unknown, string> {
  const index = new Map<unknown, string>();
  for (const [specifier, exports] of Object.entries(modules)) {
    for (const [name, value] of Object.entries(exports)) {
      if (!index.has(value) && name !== "" && !name.includes(":")) index.set(value, `${specifier}:${name}`);
    }
  }
  return index;
}

/** How the file at `base` refers to a module. */
export function specifierOf(location: URL | string, base: URL | undefined): string {
  if (typeof location === "string") return location;
  // A space or an accent stays as people type it. What would be read as a part of a URL stays escaped.
  const relative = posix.relative(new URL(".", base ?? workingFolder()).pathname, location.pathname)
    .replace(/%20|(?:%[89A-F][\dA-F])+/g, (escaped) => unescape(escaped));
  return (relative.startsWith("../") ? relative : `./${relative}`) + location.search;
}

/** A document for the file `to`, in which the relative references lead where they did from the file `from`. */
export function withReferencesMoved<T>(
  document: T,
  references: readonly string[],
  { from, to, named }: { from: URL; to: URL; named: Modules },
): T {
  if (from.protocol !== "file:" || new URL(".", from).href === new URL(".", to).href) return document;
  const moved = new Map<unknown, string>();
  for (const reference of references.filter((it) => /^\.\.?\//.test(it))) {
    const [specifier, name] = splitReference(reference)!;
    if (!Object.hasOwn(named, specifier)) moved.set(reference, `${specifierOf(new URL(specifier, from), to)}:${name}`);
  }
  const cursor = new Cursor();
  // Free data may quote a reference, and a serializer's data is its own.
  const move = (value: unknown, key?: string | number): unknown =>
    (key === "metadata" && cursor.path.at(-2) !== "nodes") || key === "$code" ||
      (key === "code" && cursor.path.length === 1)
      ? value
      : moved.get(value) ?? cursor.mapChildren(value, move);
  return moved.size > 0 ? move(document) as T : document;
}

function workingFolder(): URL {
  return pathToFileURL(`${globalThis.process.cwd()}/`);
}

/** Resolves without importing. Returns `undefined` if the module is not registered but may be imported. */
export function resolveRegistered(reference: string, options: ReferenceOptions): Resolution | undefined {
  const [specifier, name] = splitReference(reference)!;
  if (Object.hasOwn(options.modules, specifier)) return exportOf(options.modules[specifier]!, specifier, name);
  if (mayImport(specifier, options)) return undefined;
  const fix = `Pass modules: { ${JSON.stringify(specifier)}: ... }, or allowImports if you trust the file`;
  const details = { ...spellingHint(specifier, Object.keys(options.modules)), ...byOption("modules", specifier) };
  return { problem: [`${reference} is in a module that is not registered`, fix, details] };
}

function exportOf(exports: object, specifier: string, name: string): Resolution {
  if (Object.prototype.propertyIsEnumerable.call(exports, name)) {
    return { value: (exports as Record<string, unknown>)[name] };
  }
  return { problem: [`${specifier} has no export ${name}`, hintFor(name, Object.keys(exports))] };
}

function locate(specifier: string, base: URL | undefined): URL | string {
  if (!/^\.{0,2}\//.test(specifier)) return specifier;
  const from = base ?? workingFolder();
  return URL.canParse(specifier, from) ? new URL(specifier, from) : specifier;
}

/** Compares resolved locations, and only at a boundary, so neither `ok/../x` nor `ok-not` passes for `ok`. */
function mayImport(specifier: string, { allowImports = false, base }: ReferenceOptions): boolean {
  if (typeof allowImports === "boolean") return allowImports;
  const resolved = (text: string): string => {
    const location = String(locate(text, base));
    return URL.canParse(location) ? new URL(location).href : location;
  };
  const target = resolved(specifier);
  if (/(^|[/\\])(\.|%2e){2}([/\\]|$)|%2f|%5c/i.test(target)) return false;
  return allowImports.map(resolved).some((prefix) => {
    const boundary = prefix.startsWith("file:") ? /^($|[/.])/ : /^($|\/|@[\d^~])/;
    return target.startsWith(prefix) && (/[/:]$/.test(prefix) || boundary.test(target.slice(prefix.length)));
  });
}

export async function resolveByImport(reference: string, base: URL | undefined): Promise<Resolution> {
  const [specifier, name] = splitReference(reference)!;
  try {
    const location = locate(specifier, base);
    const resolution = exportOf(await importModule(String(location)), specifier, name);
    if ("value" in resolution && Object(resolution.value) === resolution.value) {
      imported.set(resolution.value as object, { location, name });
    }
    return resolution;
  } catch (error) {
    return { problem: `Importing ${specifier} failed: ${messageOf(error)}` };
  }
}

const MAIN_SCRIPT_WAIT_MS = 1000;

/** Importing the main script while it waits on a top-level `await` for this very load would never return. */
function importModule(location: string): Promise<object> {
  const loading: Promise<object> = import(location);
  if (!location.startsWith("file:") || location !== pathToFileURL(globalThis.process.argv[1] ?? ".").href) {
    return loading;
  }
  return new Promise((resolve, reject) => {
    const problem = new Error("it is the script that is running. Register its exports in modules");
    const timer = setTimeout(reject, MAIN_SCRIPT_WAIT_MS, problem);
    loading.then(resolve, reject).finally(() => clearTimeout(timer));
  });
}
