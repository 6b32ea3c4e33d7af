/** Saves stand-ins for CommonJS's `module` and `require`, which lead to every file of the process. */
import { readdirSync, readFileSync } from "node:fs";
import Module, { isBuiltin } from "node:module";
import { join } from "node:path";
import { types } from "node:util";
import { messageOf } from "../../../lib/base/issues.ts";
import { getOrCreate } from "../../collections.ts";
import type { Entry } from "../format.ts";
import { specifierFrom } from "../load/require.ts";
import { origins } from "../origins.ts";
import { isCompiledModule, isFunction, isObject, ownValue, textOf } from "../reflect.ts";
import type { Use } from "../syntax/uses.ts";
import { compiledScript } from "./compiled.ts";
import { part, type ValueNode, variable } from "./graph.ts";
import type { Binding, Pass } from "./pass.ts";

type RequireEntry = Entry<ValueNode> & { kind: "require" };

/** The start of a path that is being put together, as in `require("./locale/" + name)`. */
const COMPUTED_PATH = /\(\s*["'`](\.\.?\/[^"'`$]*)(?:["']\s*\+|\$\{)/g;
const LITERAL_REQUIRE = /\brequire\(["']([^"']+)["']\)/g;

/** Gives nothing if the variable holds neither. */
export function captureCommonJs(pass: Pass, binding: Binding, use: Use): ValueNode | undefined {
  const { value } = binding;
  if (isFunction(value)) return isRequire(value) ? captureRequire(pass, binding, use) : undefined;
  const isModule = isObject(value) && !types.isProxy(value) && Object.getPrototypeOf(value) === Module.prototype;
  return isModule ? captureModule(pass, binding, use) : undefined;
}

function isRequire(fn: object): boolean {
  return origins.requires.has(fn) ||
    (Object.hasOwn(fn, "cache") && ownValue(fn, "cache") === Reflect.get(Module, "_cache"));
}

function captureModule({ graph, standIns }: Pass, { holder, name, value }: Binding, use: Use): ValueNode {
  const step = { ...variable(name), common: true };
  // A package tests whether there is a `module`, to learn where it runs.
  if ((use.whole && !holder.package) || [...use.members].some((member) => member !== "exports")) {
    holder.refuse({
      problem: "is used for more than its exports",
      fix: "Read only `module.exports`",
      step,
      cause: "code",
    });
  }
  const standIn = getOrCreate(standIns, value as object, (module) => ({ exports: ownValue(module, "exports") }));
  return graph.linkObject(holder, standIn, step);
}

/**
 * Each module that the function requires by a literal is loaded now, and saved like an import. A package may compute
 * a specifier too: a name is then looked up where the file is loaded, and a folder of its own files travels as text.
 */
function captureRequire(pass: Pass, { holder, name, value }: Binding, use: Use): ValueNode {
  const { graph } = pass;
  const step = { ...variable(name), common: true };
  const node = graph.nodes.get(value)?.claimed ? graph.nodeOf(value) : graph.claim(value);
  const entry = (node.entry ??= { kind: "require", modules: {} }) as RequireEntry;
  holder.edges.push({ step, to: node });
  const specifiers = [...use.literals];
  const folders = Array.from(textOf(holder.value as object).matchAll(COMPUTED_PATH), (match) => match[1]!);
  if (use.beyondLiterals && (!holder.package || folders.some((folder) => !/\w\/$/.test(folder)))) {
    holder.refuse({
      problem: "is called with a computed argument",
      fix: "Write each specifier out",
      step,
      cause: "code",
    });
  } else if (use.beyondLiterals) {
    entry.open = true;
    for (const folder of folders) specifiers.push(...addFiles(entry, value as NodeJS.Require, folder));
  }
  for (const specifier of specifiers) addModule(pass, node, specifier);
  return node;
}

/** Adds the scripts in a folder, and gives what they require, as seen from the file that owns `require`. */
function addFiles(entry: RequireEntry, require: NodeJS.Require, folder: string): string[] {
  const files = origins.requires.get(require) ?? Object.fromEntries(
    readdirSync(join(require.resolve.paths("./_")![0]!, folder)).filter((name) => name.endsWith(".js")).sort()
      .map((name) => [folder + name.slice(0, -3), readFileSync(require.resolve(folder + name), "utf8")]),
  );
  entry.files = { ...entry.files, ...files };
  return Object.entries(files).flatMap(([file, text]) =>
    Array.from(text.matchAll(LITERAL_REQUIRE), ([, specifier]) => specifierFrom(file, specifier!))
  ).filter((specifier) => !Object.hasOwn(files, specifier));
}

function addModule({ graph, program }: Pass, node: ValueNode, specifier: string): void {
  const { modules } = node.entry as RequireEntry;
  if (isBuiltin(specifier) || Object.hasOwn(modules, specifier)) return;
  const step = { ...part(`the module ${specifier}`), deferred: true, common: true };
  try {
    modules[specifier] = graph.link(node, (node.value as NodeJS.Require)(specifier), step);
    program.scripts.refresh();
  } catch (error) {
    // An optional package that is not installed is missing after loading too.
    if (Reflect.get(Object(error), "code") === "MODULE_NOT_FOUND") return;
    const problem = `cannot be loaded (${messageOf(error)})`;
    node.refuse({ problem, fix: "Mend it, or remove the require()", step, cause: "code" });
  }
}

/** Under tsx, an import from a plain CommonJS file follows the property. Its copy cannot, if saved code assigns that. */
export function checkRequiredImports({ graph, bindings, program }: Pass): void {
  for (const { holder, name, script, scope } of [...bindings.values()].flat()) {
    const [module, member] = scope === "Module" && compiledScript(script)?.imports.get(name) || [];
    if (!module || member === "default") continue;
    // With a default import beside it, the exports are in a wrapper.
    const exports = isCompiledModule(module) ? ownValue(module, "default") : module;
    if (!isObject(exports) || !graph.nodes.get(exports)?.seen) continue;
    const isWriter = ({ value, edges }: ValueNode) =>
      isFunction(value) &&
      edges.some(({ step, to }) =>
        step.kind === "variable" &&
        (to.value === exports || (step.name === "module" && to.edges[0]?.to.value === exports)) &&
        program.effectsOn(value, String(step.name)).some(({ kind, path }) =>
          (kind === "assign" || kind === "count") && path.length > 0 && (path.at(-1) ?? member) === member
        )
      );
    if (![...bindings.keys()].some(isWriter)) continue;
    const fix = "Import the module's default export, and read the property from that";
    holder.refuse({ problem: "is a property that its CommonJS file assigns", fix, step: variable(name) });
  }
}
