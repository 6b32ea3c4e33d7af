/** Captures one variable, minding where a module imported it from. */
import { types } from "node:util";
import type { ScriptInfo } from "../../inspector/session.ts";
import { isObject } from "../format.ts";
import { origins } from "../origins.ts";
import type { Import } from "../syntax/scripts.ts";
import type { Use } from "../syntax/uses.ts";
import { type Binding, capturesOf, type Pass, REGISTER_IT } from "./context.ts";
import type { Node, Step } from "./graph.ts";
import { membersOf } from "./names.ts";

interface Site {
  readonly use: Use;
  readonly script: ScriptInfo;
  /** Whether the function is a closure that a package made. */
  readonly isForeign: boolean;
  /** For a variable that stands for an `import()`: what that imports, and what messages call it. */
  readonly imported?: Import;
  readonly step?: Step;
}

export function isNamespace(value: unknown): value is object {
  return isObject(value) && (origins.namespaces.has(value) || types.isModuleNamespaceObject(value));
}

export async function capture(pass: Pass, binding: Binding, site: Site): Promise<void> {
  const { graph, names, program } = pass;
  const { holder, name, value } = binding;
  const { use, script, isForeign, step = { kind: "variable", name, deferred: true } } = site;
  const isTopLevel = binding.scope === "Module" && script.isModule;
  const hasIdentity = isObject(value) || typeof value === "symbol";
  // Reading the module takes time, so it is skipped where the answer cannot matter.
  const matters = isTopLevel &&
    (isForeign || (hasIdentity && typeof value !== "function") || isRegisteredValue(pass, value));
  const syntax = matters ? await program.scriptSyntax(script) : undefined;
  const source = site.imported ?? syntax?.imports.get(name);
  if (source) await names.addImport(source.specifier, script);

  const exported = binding.loaded?.export ?? (syntax && await registeredVariable(pass, binding, script));
  if (exported && Object.hasOwn(pass.modules, exported.module)) return captureExport(pass, binding, exported);
  if (isForeign && isTopLevel) {
    const isState = syntax!.declaration(name, (await program.locate(holder.value as object)).place)?.reassigned ||
      (hasIdentity && typeof value !== "function" && !isNamespace(value) && !names.of(value));
    if (isState) holder.refuse(`is a package's own state, which the bundle would not share. ${REGISTER_IT}`, { step });
  }

  pass.bindings.get(holder)!.push(binding);
  const captures = capturesOf(holder).captures ??= {};
  if (!isNamespace(value) || (use.whole && (!source || names.of(value))) || names.of(value)?.kind === "registered") {
    captures[name] = graph.link(holder, value, step);
    return;
  }
  const namespace = graph.nodeOf(value);
  holder.edges.push({ step, to: captures[name] = namespace });
  if (!pass.named.has(namespace)) {
    const members = use.whole ? undefined : use.members;
    await captureMembers(pass, namespace, { members, through: source && { source, from: script } });
  }
}

/** Captures some exports of a module, so that those which no function uses stay behind. */
export async function captureMembers(
  pass: Pass,
  node: Node,
  { members, through }: {
    members?: Iterable<string> | undefined;
    through?: { source: Import; from: ScriptInfo } | undefined;
  },
): Promise<void> {
  const namespace = node.value as Record<string, unknown>;
  const loaded = origins.namespaces.get(namespace);
  node.entry ??= { kind: "namespace" };
  const bindings = pass.bindings.getOrInsert(node, []);
  const captures = capturesOf(node).captures ??= {};
  const specifier = through?.source.name === "*" ? through.source.specifier : undefined;
  if (specifier) await pass.names.addImport(specifier, through!.from);
  for (const name of members ?? Object.getOwnPropertyNames(namespace)) {
    if (!(name in namespace) || Object.hasOwn(captures, name)) continue;
    const step: Step = { kind: "property", name };
    try {
      const value = namespace[name];
      const route = specifier ? { source: { specifier, name }, from: through!.from } : undefined;
      bindings.push({ holder: node, name, value, written: false, loaded: loaded?.get(name), through: route });
      captures[name] = pass.graph.link(node, value, step);
    } catch {
      node.refuse("is not initialised yet. Save after its declaration has run", { step });
    }
  }
}

const registeredValues = new WeakMap<Pass, Set<unknown>>();

function isRegisteredValue(pass: Pass, value: unknown): boolean {
  const all = () => new Set(Object.values(pass.modules).flatMap(membersOf).map(([, value]) => value));
  return registeredValues.getOrInsertComputed(pass, all).has(value);
}

/** The registered export that a top-level variable is, unless its value can travel by name just as well. */
async function registeredVariable(
  pass: Pass,
  { name: local, value }: Binding,
  script: ScriptInfo,
): Promise<{ module: string; name: string } | undefined> {
  const { program, modules } = pass;
  if (!isRegisteredValue(pass, value)) return undefined;
  const source = (await program.scriptSyntax(script)).imports.get(local);
  const origin = source ? await program.declarationOf(source, script) : { script, local };
  if (!origin) return undefined;
  const syntax = await program.scriptSyntax(origin.script);
  if (isObject(value) && !syntax.declaration(origin.local, { start: 0, end: 0 })?.reassigned) return undefined;
  const exporter = await program.scriptSyntax(source ? program.resolve(source.specifier, script)! : script);
  const name = source?.name ?? syntax.exports.keys().find((name) => syntax.exports.get(name) === local);
  // A registered specifier is only a label, so a module is recognised by what it exports.
  const isSame = (exports: object) =>
    membersOf(exports).some((member) => member[0] === name && Object.is(member[1], value)) &&
    (exporter.stars.length > 0 || Object.getOwnPropertyNames(exports).every((key) => exporter.exports.has(key)));
  const module = Object.keys(modules).find((module) => isSame(modules[module]!));
  return module === undefined ? undefined : { module, name: name! };
}

function captureExport({ graph }: Pass, binding: Binding, exported: { module: string; name: string }): void {
  const step: Step = { kind: "variable", name: binding.name };
  if (binding.written) {
    binding.holder.refuse(`belongs to the registered module ${exported.module}. Export the function from there too`, {
      step,
    });
  }
  const node = graph.claim(`export ${exported.module}:${exported.name}`);
  node.entry = { kind: "export", ...exported };
  binding.holder.edges.push({ step, to: (capturesOf(binding.holder).variables ??= {})[binding.name] = node });
}
