/**
 * Finds the variables that saved functions share. A variable that none of them assigns can be copied for each.
 * For the rest, the source and the current values usually tell, and a heap snapshot always does.
 */
import { peek, type Scope, scopeOf } from "../../inspector/session.ts";
import { type FunctionEntry, isObject } from "../format.ts";
import { origins } from "../origins.ts";
import { type Binding, capturesOf, type Pass } from "./context.ts";
import type { Node } from "./graph.ts";

/** The uses of one variable. */
type Group = readonly Binding[];

const functionOf = (binding: Binding) => binding.holder.value as object;
const isShared = (group: Group) => group.length > 1 && group.some((binding) => binding.written);

export async function shareVariables(pass: Pass): Promise<void> {
  const all = pass.bindings.values().flatMap((bindings) => bindings).toArray();
  const kinds = Object.groupBy(
    all,
    ({ loaded, scope = "Module" }) => loaded ? "loaded" : scope === "Module" ? "top" : "local",
  );
  const groups = [
    ...Map.groupBy(kinds.loaded ?? [], (binding) => binding.loaded).values(),
    ...await groupTopLevel(pass, kinds.top ?? []),
    ...await groupLocal(pass, kinds.local ?? []),
  ];
  for (const group of groups) {
    const writer = group.find((binding) => binding.written);
    if (!writer) continue;
    const constant = writer.loaded?.constant ?? (await declarationOf(pass, writer)).declaration?.constant ?? false;
    if (group.length > 1 || constant) share(pass, group, constant);
  }
  for (const node of pass.bindings.keys()) checkInsideClass(node);
}

async function declarationOf({ program }: Pass, binding: Binding) {
  const located = await program.locate(functionOf(binding));
  return { ...located, declaration: located.syntax.declaration(binding.name, located.place) };
}

function share({ graph }: Pass, group: Group, constant: boolean): void {
  const [{ holder, name }] = group as [Binding];
  const variable = graph.claim(group);
  const value = capturesOf(holder).captures![name]!;
  variable.entry = { kind: "variable", value, ...constant ? { constant } : {} };
  for (const { holder, name } of group) {
    const entry = capturesOf(holder);
    delete entry.captures![name];
    (entry.variables ??= {})[name] = variable;
    holder.edges.push({ step: { kind: "variable", name, deferred: true }, to: variable });
  }
}

/** A function that is evaluated inside a class can share only the variables that the class shares. */
function checkInsideClass(node: Node): void {
  const { inside, variables = {} } = node.entry as FunctionEntry<Node>;
  for (const [name, variable] of inside ? Object.entries(variables) : []) {
    if (capturesOf(inside!).variables?.[name] === variable) continue;
    node.refuse("is shared between closures that use private fields. Keep it in a field", {
      step: { kind: "variable", name },
    });
  }
}

/** A module runs once, so its variables are known by name. An import is the variable of the module behind it. */
async function groupTopLevel({ program }: Pass, bindings: readonly Binding[]): Promise<Group[]> {
  const writtenValues = new Set(bindings.filter((binding) => binding.written).map((binding) => binding.value));
  const writtenNames = new Set(bindings.filter((binding) => binding.written).map((binding) => binding.name));
  const groups = new Map<string, Binding[]>();
  for (const binding of bindings) {
    if (!writtenValues.has(binding.value) && !writtenNames.has(binding.name)) continue;
    let { through } = binding;
    if (binding.scope !== undefined) {
      const { script, syntax } = await program.locate(functionOf(binding));
      const source = syntax.imports.get(binding.name);
      if (!script.isModule) {
        binding.holder.refuse("was made by eval, and shares a variable. Write it as a plain function");
      }
      if (!source || binding.written) {
        groups.getOrInsert(`${script.id} ${binding.name}`, []).push(binding);
        continue;
      }
      through = { source, from: script };
    }
    const found = through
      ? [await program.declarationOf(through.source, through.from)]
      : await program.declarationsBehind(binding.holder.value as object, binding.name);
    const keys = new Set(found.flatMap((origin) => origin ? [`${origin.script.id} ${origin.local}`] : []));
    if (keys.size > 1) {
      binding.holder.refuse("is a module that cannot be told from another with the same exports. Import it by name");
    }
    for (const key of keys) groups.getOrInsert(key, []).push(binding);
  }
  return [...groups.values()];
}

async function groupLocal(pass: Pass, bindings: readonly Binding[]): Promise<Group[]> {
  const byName = [...Map.groupBy(bindings, ({ name, scope }) => `${name} ${scope}`).values()];
  const settled = byName.filter((group) => !isShared(group));
  const unsure: Group[] = [];
  for (const group of await splitByValues(pass, byName.filter(isShared))) {
    const split = isShared(group) ? await splitBySource(pass, group) : [{ group, sure: true }];
    for (const { group, sure } of split) (sure ? settled : unsure).push(group as Binding[]);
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
  const idOf = (scope: Scope, key: string) => ids.getOrInsert(peek(scope, key), ids.size);
  const signature = (binding: Binding) => {
    const scope = scopeOf(internals.get(functionOf(binding))!, binding.name)!;
    return Object.getOwnPropertyNames(scope.object).map((key) => `${key} ${idOf(scope, key)}`).join();
  };
  return groups.flatMap((group) => [...Map.groupBy(group, signature).values()]);
}

async function splitBySource(pass: Pass, group: Group): Promise<{ group: Group; sure: boolean }[]> {
  const apart = (group: Group) => group.map((binding) => ({ group: [binding], sure: true }));
  if (group.every((binding) => origins.functions.has(functionOf(binding)))) return apart(group);
  const scope = scopeOf(await pass.program.internals(functionOf(group[0]!)), group[0]!.name)!;
  const sites = [];
  for (const binding of group) sites.push({ binding, ...await declarationOf(pass, binding) });
  if (sites.some(({ declaration }) => !declaration)) return [{ group, sure: false }];
  return Map.groupBy(sites, ({ declaration }) => declaration).values().flatMap((same) => {
    const group = same.map(({ binding }) => binding);
    const { declaration, syntax, place } = same[0]!;
    // The values are equal already, so an object that only one scope can hold proves that there is only one.
    const hasWitness = declaration!.witnesses.some((name) =>
      Object.hasOwn(scope.object, name) && isObject(peek(scope, name))
    );
    if (!isShared(group) || declaration!.single || hasWitness) return [{ group, sure: true }];
    // One expression that runs once for each scope makes one closure for each scope.
    const isOneExpression = same.every((site) => site.place.start === place.start);
    return isOneExpression && syntax.isCreatedOnce(declaration!, place) ? apart(group) : [{ group, sure: false }];
  }).toArray();
}

async function splitBySnapshot({ program }: Pass, groups: readonly Group[]): Promise<Group[]> {
  const heap = await program.heap();
  const chains = (await heap.scopeChains(groups.flat().map(functionOf))).values();
  const scopeOfBinding = ({ holder, name }: Binding) => {
    const scope = heap.declaring(chains.next().value!, name);
    if (scope === undefined) holder.refuse("was changed while it was being saved. Save when the graph is not running");
    return scope;
  };
  return groups.flatMap((group) => [...Map.groupBy(group, scopeOfBinding).values()]);
}
