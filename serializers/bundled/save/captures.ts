/** Captures one variable, minding where a module got it from. */
import { types } from "node:util";
import { getOrCreate } from "../../collections.ts";
import { origins, type Variable } from "../origins.ts";
import { descriptorsOf, hasIdentity, isCompiledModule, isObject, membersOf } from "../reflect.ts";
import type { Use } from "../syntax/uses.ts";
import { captureCommonJs } from "./commonjs.ts";
import { compiledScript, exportedVariable, isInModule } from "./compiled.ts";
import { property, type Step, type ValueNode, variable } from "./graph.ts";
import { importedVariable } from "./imported_variables.ts";
import { type Binding, capturesOf, type NamespaceSource, NOT_INITIALISED, type Pass } from "./pass.ts";
import type { ModuleVariable } from "./scripts.ts";
import { declarationsOf } from "./sharing.ts";

type Exported = NonNullable<Variable["export"]>;

interface Site {
  readonly use: Use;
  readonly step?: Step;
  /** For a variable that stands for an `import()`: its specifier. */
  readonly specifier?: string;
}

export function isNamespace(value: unknown): value is object {
  return isObject(value) &&
    (origins.namespaces.has(value) || types.isModuleNamespaceObject(value) || isCompiledModule(value));
}

export async function capture(pass: Pass, binding: Binding, site: Site): Promise<void> {
  const { graph, names, imported } = pass;
  const { holder, name, value } = binding;
  const { use, specifier, step = variable(name) } = site;
  const script = binding.script!;
  const isTopLevel = binding.scope === "Module" && isInModule(script);

  const exported = binding.loaded?.export ?? (isTopLevel && !holder.package && await registeredVariable(pass, binding));
  if (exported && Object.hasOwn(pass.modules, exported.module)) return captureExport(pass, binding, exported);
  const packageVariable = holder.package && await importedVariable(pass, binding);
  if (packageVariable) return captureShared(binding, packageVariable);
  const isHiddenState = isTopLevel && hasIdentity(value) && typeof value !== "function" && !isNamespace(value);
  if (holder.package && isHiddenState && !names.of(value)) imported.mustCompare(holder.package);

  const captures = capturesOf(holder).captures ??= {};
  const standIn = captureCommonJs(pass, binding, use);
  if (standIn) return void (captures[name] = standIn);
  pass.bindings.get(holder)!.push(binding);
  if (!isNamespace(value) || names.of(value)) {
    captures[name] = graph.link(holder, value, step);
    return;
  }
  const namespace = graph.nodeOf(value);
  holder.edges.push({ step, to: captures[name] = namespace });
  const through = specifier !== undefined ? { script, specifier } : isTopLevel ? { script, local: name } : undefined;
  captureMembers(pass, namespace, { members: use.whole ? undefined : use.members, through });
}

/** Captures some exports of a module, so that those which no function uses stay behind. */
export function captureMembers(
  pass: Pass,
  node: ValueNode,
  { members, through }: { members?: Iterable<string> | undefined; through?: NamespaceSource | undefined },
): void {
  const namespace = node.value as Record<string, unknown>;
  const loaded = origins.namespaces.get(namespace);
  if (node.entry?.kind !== "namespace") node.entry = { kind: "namespace" };
  const bindings = getOrCreate(pass.bindings, node, () => []);
  const captures = capturesOf(node).captures ??= {};
  for (const name of members ?? exportsOf(pass, namespace)) {
    if (!(name in namespace) || Object.hasOwn(captures, name)) continue;
    const step = { ...property(name), deferred: true, common: true };
    try {
      const value = namespace[name];
      bindings.push({ holder: node, name, value, written: false, loaded: loaded?.get(name), through });
      captures[name] = pass.graph.link(node, value, step);
    } catch {
      node.refuse({ ...NOT_INITIALISED, step });
    }
  }
}

/** Deno's namespace of a built-in module may have helpers that the module itself does not export. */
function exportsOf({ names }: Pass, namespace: object): string[] {
  if (isCompiledModule(namespace)) return Object.keys(namespace);
  const exports = descriptorsOf(namespace, "default" in namespace ? ["default"] : []).get("default")?.value;
  const name = names.builtin(exports);
  const isBuiltin = name?.kind === "builtin" && name.path.length === 0;
  return Object.getOwnPropertyNames(namespace).filter((key) => !isBuiltin || key === "default" || key in exports);
}

const registeredValues = new WeakMap<Pass, Set<unknown>>();

/** The registered export that a top-level variable is, unless its value can travel by name just as well. */
async function registeredVariable(pass: Pass, binding: Binding): Promise<Exported | undefined> {
  const { name: local, value, script } = binding;
  const { program: { scripts }, modules } = pass;
  const allValues = () => new Set(Object.values(modules).flatMap(membersOf).map(([, value]) => value));
  if (!getOrCreate(registeredValues, pass, allValues).has(value)) return undefined;
  const [origin] = await declarationsOf(pass, binding);
  if (!origin) return undefined;
  const syntax = await scripts.syntax(origin.script);
  if (isObject(value) && !syntax.topLevelDeclaration(origin.local)?.reassigned) return undefined;
  if (compiledScript(script)?.isCommonJs) return await compiledExportOf(pass, origin, value);
  const source = (await scripts.syntax(script!)).imports.get(local);
  const exporter = await scripts.syntax(source ? scripts.resolve(source.specifier, script!)! : script!);
  const name = source?.name ?? [...syntax.exports].find(([, exported]) => exported === local)?.[0];
  // A registered specifier is only a label, so a module is recognised by what it exports.
  const isSame = (exports: object) =>
    membersOf(exports).some((member) => member[0] === name && Object.is(member[1], value)) &&
    (exporter.stars.length > 0 || Object.getOwnPropertyNames(exports).every((key) => exporter.exports.has(key)));
  const module = Object.keys(modules).find((module) => isSame(modules[module]!));
  return module === undefined ? undefined : { module, name: name! };
}

async function compiledExportOf(
  { program, modules }: Pass,
  origin: ModuleVariable,
  value: unknown,
): Promise<Exported | undefined> {
  for (const [module, exports] of Object.entries(modules)) {
    for (const [name, held] of membersOf(exports)) {
      const found = Object.is(held, value) ? await exportedVariable(program, exports, name) : undefined;
      if (found?.script.id === origin.script.id && found.local === origin.local) return { module, name };
    }
  }
  return undefined;
}

function captureExport({ graph }: Pass, binding: Binding, exported: Exported): void {
  if (binding.written) {
    const problem = `belongs to the registered module ${exported.module}`;
    binding.holder.refuse({ problem, fix: "Export the function from there too", step: variable(binding.name) });
  }
  const node = graph.claim(`export ${exported.module}:${exported.name}`);
  node.entry = { kind: "export", ...exported };
  captureShared(binding, node);
}

function captureShared({ holder, name }: Binding, shared: ValueNode): void {
  (capturesOf(holder).variables ??= {})[name] = shared;
  holder.edges.push({ step: { ...variable(name), common: true }, to: shared });
}
