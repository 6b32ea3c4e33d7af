/**
 * Finds the variables that saved functions share. A variable that none of them assigns can be copied for each.
 * For the rest, the source and the current values usually tell, and a heap snapshot always does.
 */
import { getOrCreate, groupBy } from "../../collections.ts";
import { peek, type Scope, scopeOf } from "../../inspector/internals.ts";
import { origins } from "../origins.ts";
import { isCompiledModule, isObject } from "../reflect.ts";
import { authorsName, compiledScript, exportedVariable, isInModule, variableNamed } from "./compiled.ts";
import { variable } from "./graph.ts";
import { type Binding, capturesOf, type Pass } from "./pass.ts";
import type { ModuleVariable } from "./scripts.ts";

/** The uses of one variable. */
type Group = readonly Binding[];

const functionOf = (binding: Binding) => binding.holder.value as object;
const isShared = (group: Group) => group.length > 1 && group.some((binding) => binding.written);

export async function shareVariables(pass: Pass): Promise<void> {
  const kinds = groupBy(
    [...pass.bindings.values()].flat(),
    ({ loaded, scope = "Module" }) => loaded ? "loaded" : scope === "Module" ? "top" : "local",
  );
  const groups = [
    ...groupBy(kinds.get("loaded") ?? [], (binding) => binding.loaded).values(),
    ...await groupTopLevel(pass, kinds.get("top") ?? []),
    ...await groupLocal(pass, kinds.get("local") ?? []),
  ];
  for (const group of groups) {
    const writer = group.find((binding) => binding.written);
    if (!writer) continue;
    const constant = writer.loaded?.constant ?? await isConstant(pass, writer);
    if (group.length > 1 || constant) share(pass, group, constant);
  }
}

async function isConstant(pass: Pass, binding: Binding): Promise<boolean> {
  // No package assigns to a constant on purpose, so its script need not be read to find out.
  if (binding.holder.package) return false;
  return await pass.program.scripts.mayBeAmong("constants", binding.script!, binding.name) &&
    (await declarationOf(pass, binding)).declaration?.constant === true;
}

async function declarationOf({ program }: Pass, binding: Binding) {
  const located = await program.locate(functionOf(binding));
  return { ...located, declaration: located.syntax.declaration(binding.name, located.place) };
}

function share({ graph }: Pass, group: Group, constant: boolean): void {
  const [{ holder, name }] = group as [Binding];
  const shared = graph.claim(group);
  const value = capturesOf(holder).captures![name]!;
  shared.entry = { kind: "variable", value, ...constant ? { constant } : {} };
  for (const { holder, name } of group) {
    const entry = capturesOf(holder);
    delete entry.captures![name];
    (entry.variables ??= {})[name] = shared;
    holder.edges.push({ step: variable(authorsName(holder.value as object, name)), to: shared });
  }
}

/** A module runs once, so its variables are known by name. An import is the variable of the module behind it. */
async function groupTopLevel(pass: Pass, bindings: readonly Binding[]): Promise<Group[]> {
  const keyOf = ({ script, local }: ModuleVariable) => `${script.id} ${local}`;
  const groups = new Map<string, Binding[]>();
  // Following an import is slow, so it is done only where the value could be that of an assigned export.
  const exportedValues = new Set<unknown>();
  for (const binding of bindings.filter(({ written }) => written)) {
    groups.set(keyOf({ script: binding.script!, local: binding.name }), []);
    if (await mayBeExported(pass, binding)) exportedValues.add(binding.value);
  }
  for (const binding of bindings) {
    const own = binding.script && groups.get(keyOf({ script: binding.script, local: binding.name }));
    if (own && !isInModule(binding.script!)) {
      binding.holder.refuse({
        problem: "was made by eval, and shares a variable",
        fix: "Write it as a plain function",
      });
    }
    own?.push(binding);
    if (own || !exportedValues.has(binding.value)) continue;
    const keys = new Set((await declarationsOf(pass, binding)).flatMap((found) => found ? [keyOf(found)] : []));
    if (keys.size > 1) {
      const problem = "is a module that cannot be told from another with the same exports";
      binding.holder.refuse({ problem, fix: "Import it by name" });
    }
    for (const key of keys) groups.get(key)?.push(binding);
  }
  return [...groups.values()];
}

async function mayBeExported({ program }: Pass, { script, name, holder }: Binding): Promise<boolean> {
  if (compiledScript(script)?.isCommonJs) return true;
  if (!holder.package) {
    return await program.scripts.mayBeAmong("exported", script!, name) &&
      [...(await program.scripts.syntax(script!)).exports.values()].includes(name);
  }
  const exports = (await program.scripts.text(script!)).match(
    /\bexport\s*(\{[^}]*|(let|var)\b[^;]*|(async )?function[^(]*)/g,
  );
  return exports?.some((text) => text.split(/[^\w$]+/).includes(name)) ?? false;
}

/** The variables that a top-level variable or an export may be. */
export async function declarationsOf({ program }: Pass, binding: Binding): Promise<(ModuleVariable | undefined)[]> {
  const { scripts } = program;
  const { name, script, through } = binding;
  if (compiledScript(script)?.isCommonJs) return [await variableNamed(program, script!, name)];
  if (!script && isCompiledModule(functionOf(binding))) {
    return [await exportedVariable(program, functionOf(binding), name)];
  }
  if (script) {
    const source = (await scripts.syntax(script)).imports.get(name);
    return [source ? await scripts.declarationOf(source, script) : { script, local: name }];
  }
  const source = through &&
    ("local" in through
      ? (await scripts.syntax(through.script)).imports.get(through.local)
      : { ...through, name: "*" });
  return source?.name === "*"
    ? [await scripts.declarationOf({ specifier: source.specifier, name }, through!.script)]
    : await scripts.declarationsBehind(binding.holder.value as object, name);
}

async function groupLocal(pass: Pass, bindings: readonly Binding[]): Promise<Group[]> {
  const written = new Set(bindings.filter(({ written }) => written).map(({ name }) => name));
  const candidates = bindings.filter(({ name }) => written.has(name));
  const byName = [...groupBy(candidates, ({ name, scope }) => `${name} ${scope}`).values()];
  const settled: Group[] = byName.filter((group) => !isShared(group));
  const unsure: Group[] = [];
  for (const group of await splitByValues(pass, byName.filter(isShared))) {
    const split = isShared(group) ? await splitBySource(pass, group) : [{ group, sure: true }];
    for (const { group, sure } of split) (sure ? settled : unsure).push(group);
  }
  return unsure.length === 0 ? settled : [...settled, ...await splitBySnapshot(pass, unsure)];
}

/** Scopes whose variables differ are not the same scope. */
async function splitByValues({ program }: Pass, groups: readonly Group[]): Promise<Group[]> {
  // They are read again together, because the program may have changed them between two earlier looks.
  const functions = [...new Set(groups.flat().map(functionOf))];
  const internals = new Map(
    (await program.inspector.inspect(functions)).map((found, index) => [functions[index], found]),
  );
  const ids = new Map<unknown, number>();
  const idOf = (scope: Scope, key: string) => getOrCreate(ids, peek(scope, key), () => ids.size);
  const signature = (binding: Binding) => {
    const scope = scopeOf(internals.get(functionOf(binding))!, binding.name)!;
    return Object.getOwnPropertyNames(scope.object).map((key) => `${key} ${idOf(scope, key)}`).join();
  };
  return groups.flatMap((group) => [...groupBy(group, signature).values()]);
}

async function splitBySource(pass: Pass, group: Group): Promise<{ group: Group; sure: boolean }[]> {
  const apart = (group: Group) => group.map((binding) => ({ group: [binding], sure: true }));
  if (group.every((binding) => origins.functions.has(functionOf(binding)))) return apart(group);
  const scope = scopeOf(await pass.program.internals(functionOf(group[0]!)), group[0]!.name)!;
  const sites = [];
  for (const binding of group) sites.push({ binding, ...await declarationOf(pass, binding) });
  if (sites.some(({ declaration }) => !declaration)) return [{ group, sure: false }];
  return [...groupBy(sites, ({ declaration }) => declaration).values()].flatMap((same) => {
    const group = same.map(({ binding }) => binding);
    const { declaration, syntax, place } = same[0]!;
    // The values are equal already, so an object that only one scope can hold proves that there is only one.
    const hasOwnObject = declaration!.freshVariables.some((name) =>
      Object.hasOwn(scope.object, name) && isObject(peek(scope, name))
    );
    if (!isShared(group) || declaration!.enteredOnce || hasOwnObject) return [{ group, sure: true }];
    // One expression that runs once for each scope makes one closure for each scope.
    const isOneExpression = same.every((site) => site.place.start === place.start);
    return isOneExpression && syntax.isCreatedOnce(declaration!, place) ? apart(group) : [{ group, sure: false }];
  });
}

async function splitBySnapshot({ program }: Pass, groups: readonly Group[]): Promise<Group[]> {
  const heap = await program.heap();
  const chains = (await heap.scopeChains(groups.flat().map(functionOf))).values();
  const scopeOfBinding = ({ holder, name }: Binding) => {
    const scope = heap.declaring(chains.next().value!, name);
    if (scope === undefined) {
      holder.refuse({ problem: "was changed while it was being saved", fix: "Save when the graph is not running" });
    }
    return scope;
  };
  return groups.flatMap((group) => [...groupBy(group, scopeOfBinding).values()]);
}
