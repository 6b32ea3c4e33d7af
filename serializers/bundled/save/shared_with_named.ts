/**
 * A tool or a registered module goes on using its own classes, symbols and state after loading. If saved code held
 * one of those too, it would get a copy, and the two would drift apart. That is refused.
 */
import { types } from "node:util";
import { groupBy } from "../../collections.ts";
import { authorOf, isGraphkeep } from "../../inspector/authors.ts";
import { peek, type Scope, scopeOf, scopesOf, type ScriptInfo } from "../../inspector/internals.ts";
import { type Package, packageAt } from "../packages/resolve.ts";
import { hiddenSlots, mayHide } from "../packages/snapshot.ts";
import { hasIdentity, isFunction, isNativeCode, isObject, membersOf, ownValue, textOf } from "../reflect.ts";
import { PROTOTYPE, publicSlots } from "../slots.ts";
import { type Effect, effectOfMethod } from "../syntax/effects.ts";
import { reachable, type ValueNode, variable } from "./graph.ts";
import { isSameScope } from "./imported_variables.ts";
import type { Binding, Pass } from "./pass.ts";
import { declarationsOf } from "./sharing.ts";
import { contentsOf, isZod } from "./zod.ts";

/** One use of a variable by a function that travels by name. */
interface NamedUse {
  readonly fn: object;
  readonly script: ScriptInfo;
  readonly scope: Scope;
  readonly name: string;
  readonly value: unknown;
  /** The tool or export that leads to the function. */
  readonly owner: string;
}

/** All that the values which travel by name lead to. */
interface NamedSide {
  /** Each value, with the tool or export that leads to it. */
  readonly owners: Map<unknown, string>;
  readonly uses: NamedUse[];
  /** Objects with a method that may change them. */
  readonly receivers: [object: object, method: object][];
  readonly packages: Map<Package, string>;
}

const EXPORT_IT = "Export it from a module that is passed in `modules`";

export async function checkSharedWithNamed(pass: Pass): Promise<void> {
  const exports = Object.entries(pass.modules).flatMap(([module, exports]) =>
    membersOf(exports).map(([name, value]): [string, unknown] => [`the registered export ${module}:${name}`, value])
  );
  const roots = [...Object.entries(pass.byName), ...exports];
  const bindings = [...pass.bindings].flatMap(([holder, own]) => holder.package ? [] : own);
  if (roots.length === 0 || (bindings.length === 0 && pass.graph.nodes.size === pass.bindings.size)) return;
  const named = await walkNamed(pass, roots);
  await checkVariables(pass, bindings, named);
  checkPackageClasses(pass, bindings, named);

  const isCopied = ({ entry }: ValueNode) =>
    entry && !/^(global|builtin|registered|import|graphkeep|namespace|part|member)$/.test(entry.kind);
  const shared = [...pass.graph.nodes.values()].filter((node) => named.owners.has(node.value) && isCopied(node));
  const ownState = shared.length > 0 ? stateOfPackages(pass) : undefined;
  const changed = shared.length > 0 ? changeableObjects(pass, bindings, named) : new Set();
  for (const node of shared) {
    const { value } = node;
    const what = identityKind(pass, node);
    if (ownState!.has(node) || (!what && !changed.has(value))) continue;
    const problem = `is ${what ?? "an object that may be changed, and"} that ${named.owners.get(value)} holds too`;
    node.refuse({ problem, fix: what ? EXPORT_IT : `${EXPORT_IT}, or freeze all of it`, cause: "shared" });
  }
}

/** What the value is, if code tells it from others like it by identity alone. */
function identityKind({ codec }: Pass, { value, package: owner }: ValueNode): string | undefined {
  if (typeof value === "symbol") return "a symbol";
  const recipe = codec.recipeFor(value as object);
  if (recipe) return "rebuild" in recipe && recipe.rebuild.name === "defineService" ? "a service" : undefined;
  return isClass(value) && !owner ? "a class" : undefined;
}

/** What copied packages hold for all their objects. Both sides may reach it, and each has a whole package of its own. */
function stateOfPackages({ graph }: Pass): Set<ValueNode> {
  const edges = [...graph.nodes.values()].flatMap((node) => node.package ? node.edges : []);
  const state = reachable(
    edges.filter(({ step, to }) => step.common && !to.isProjectCode).map(({ to }) => to),
    (node) => node.isProjectCode,
  );
  return new Set([...state].filter((node) => !node.isProjectCode));
}

/** A class, or a function that is written as one. */
function isClass(value: unknown): boolean {
  if (!isFunction(value)) return false;
  const prototype = ownValue(value, "prototype");
  if (!isObject(prototype) || types.isProxy(prototype) || types.isGeneratorFunction(value)) return false;
  return /^class\b|\bthis\.[\w$]+\s*=[^=]/.test(textOf(value)) || Reflect.ownKeys(prototype).length > 1 ||
    Object.getPrototypeOf(prototype) !== Object.prototype;
}

async function walkNamed({ program, names, codec }: Pass, roots: readonly [string, unknown][]): Promise<NamedSide> {
  const side: NamedSide = { owners: new Map(), uses: [], receivers: [], packages: new Map() };
  let wave: object[] = [];
  const add = (value: unknown, owner: string) => {
    if (
      !hasIdentity(value) || side.owners.has(value) || names.builtin(value) || names.of(value)?.kind === "graphkeep"
    ) return;
    side.owners.set(value, owner);
    if (isObject(value)) wave.push(value);
  };
  for (const [owner, value] of roots) add(value, owner);
  /** The functions that a package's closure holds. Only the project's are followed, or all of it would be. */
  const behindPackage = new Set<unknown>();
  while (wave.length > 0) {
    const values = wave;
    wave = [];
    await program.inspect(values.filter(mayHide));
    for (const value of values) {
      const owner = side.owners.get(value)!;
      const recipe = codec.recipeFor(value);
      if (recipe) {
        for (const part of "args" in recipe ? [recipe.rebuild, ...recipe.args] : []) add(part, owner);
        continue;
      }
      const internals = mayHide(value) ? await program.internals(value) : undefined;
      const script = internals && program.scripts.of(internals);
      if (script && (authorOf(script.url) !== "project" || isGraphkeep(script.url))) {
        if (packageAt(script.url)) side.packages.set(packageAt(script.url)!, owner);
        const [scope] = scopesOf(internals);
        if (behindPackage.has(value) || !/^(Closure|Block)/.test(scope!.description)) continue;
        for (const [slot, held] of hiddenSlots(value, internals)) {
          if (!Object.hasOwn(scope!.object, Object.values(slot)[0]!) || !isFunction(held)) continue;
          behindPackage.add(held);
          add(held, owner);
        }
        continue;
      }
      const schema = types.isProxy(value) ? undefined : contentsOf(value);
      for (const [slot, held] of publicSlots(schema ?? value)) {
        const type = slot === PROTOTYPE && isObject(held) && !types.isProxy(held) && ownValue(held, "constructor");
        add(type || held, owner);
        if (isFunction(held) && !isNativeCode(held) && typeof value !== "function") side.receivers.push([value, held]);
      }
      if (!internals) continue;
      for (const [slot, held] of hiddenSlots(value, internals)) if (!("variable" in Object(slot))) add(held, owner);
      for (const name of script ? program.syntaxOf(value).uses.keys() : []) {
        const scope = scopeOf(internals, name);
        add(peek(scope, name), owner);
        if (scope) side.uses.push({ fn: value, script: script!, scope, name, value: peek(scope, name), owner });
      }
    }
  }
  return side;
}

/** Refuses each captured variable that named code uses too, if anything assigns it. */
async function checkVariables(pass: Pass, bindings: readonly Binding[], { uses }: NamedSide): Promise<void> {
  const byValue = groupBy(uses, ({ value }) => value);
  for (const binding of bindings) {
    for (const use of byValue.get(binding.value) ?? []) {
      if (!await isSameAssignedVariable(pass, binding, use)) continue;
      const fix = "Keep it in an object, and export that from a module that is passed in `modules`";
      binding.holder.refuse({ problem: `is shared with ${use.owner}`, fix, step: variable(binding.name) });
      break;
    }
  }
}

async function isSameAssignedVariable(pass: Pass, binding: Binding, use: NamedUse): Promise<boolean> {
  const { program } = pass;
  const { holder, name, scope = "Module" } = binding;
  if (scope !== use.scope.description || binding.loaded) return false;
  if (scope !== "Module") {
    const fn = holder.value as object;
    if (name !== use.name || binding.script !== use.script) return false;
    if (!isSameScope(scopeOf(await program.internals(fn), name)!, use.scope)) return false;
    const { syntax, place } = await program.locate(fn);
    return syntax.declaration(name, place)?.assignedByClosure === true;
  }
  const [theirs] = await declarationsOf(pass, { ...binding, name: use.name, script: use.script });
  const isSame = (await declarationsOf(pass, binding)).some((own) =>
    own && own.script.id === theirs?.script.id && own.local === theirs.local
  );
  return isSame &&
    (await program.scripts.syntax(theirs!.script)).topLevelDeclaration(theirs!.local)?.reassigned ===
      true;
}

/** A copied package's class is another class than the one that named code makes objects of, or tests them with. */
function checkPackageClasses({ graph, program }: Pass, bindings: readonly Binding[], named: NamedSide): void {
  const testers = [
    ...bindings.filter(({ holder }) => holder.isProjectCode).map(({ holder, name, value }) => ({
      fn: holder.value as object,
      name,
      value,
    })),
    ...named.uses,
  ];
  for (const { fn, name, value } of testers) {
    if (!textOf(fn).includes("instanceof")) continue;
    for (const { path } of program.effectsOn(fn, name).filter(({ isInstanceTest }) => isInstanceTest)) {
      for (const type of valuesAt(value, path)) {
        const node = graph.nodes.get(type);
        const owner = node?.package && node.entry && "source" in node.entry && named.packages.get(node.package);
        if (!owner || hasOwnInstanceTest(type as object)) continue;
        node.refuse({
          problem: `is a class that ${owner} has its own copy of, so instanceof would fail`,
          fix: "",
          cause: "code",
        });
      }
    }
  }
}

function hasOwnInstanceTest(type: object): boolean {
  for (; type !== null && type !== Function.prototype; type = Object.getPrototypeOf(type)) {
    if (Object.hasOwn(type, Symbol.hasInstance)) return true;
  }
  return false;
}

/** The objects that either side may change, as far as the source of its functions tells. */
function changeableObjects({ program, graph }: Pass, bindings: readonly Binding[], named: NamedSide): Set<unknown> {
  const changed = new Set<unknown>();
  const exposed = new Set<unknown>();
  const expose = (start: unknown) => {
    for (const pending = [start]; pending.length > 0;) {
      const value = pending.pop();
      if (!isObject(value) || typeof value === "function" || exposed.has(value) || isImmutable(value)) continue;
      exposed.add(value);
      if (!Object.isFrozen(value) || types.isMap(value) || types.isSet(value) || mayHide(value)) changed.add(value);
      for (const held of childrenOf(value)) pending.push(held);
    }
  };
  const apply = (start: unknown, { path, kind, method }: Effect) => {
    if (kind === "assign" || kind === "count") {
      for (const holder of path.length > 0 ? valuesAt(start, path.slice(0, -1)) : []) changed.add(holder);
    }
    for (const value of kind === "escape" || kind === "call" ? valuesAt(start, path) : []) {
      // A function that a plain object holds changes it only through `this`, which is looked at by itself.
      const callee = kind === "call" && isObject(value) && !types.isProxy(value) &&
        Object.getPrototypeOf(value) === Object.prototype;
      const effect = kind === "call" && isBuiltinData(value) ? effectOfMethod(method) : "change";
      if (effect === "list") childrenOf(value as object).forEach(expose);
      else if (effect === "change" && !callee) expose(value);
    }
  };
  for (const { fn, name, value } of named.uses) for (const effect of program.effectsOn(fn, name)) apply(value, effect);
  for (const { holder, name, value } of bindings) {
    if (!holder.isProjectCode) expose(value);
    else for (const effect of program.effectsOn(holder.value as object, name)) apply(value, effect);
  }
  const saved = [...graph.nodes.values()].flatMap(({ value, edges }) =>
    edges.filter(({ step, to }) => step.kind === "property" && to.isProjectCode).map(({ to }) =>
      [value, to.value] as [object, object]
    )
  );
  for (const [object, method] of [...named.receivers, ...saved]) {
    if (textOf(method).includes("this")) {
      for (const effect of program.effectsOn(method, "this")) apply(object, effect);
    }
  }
  // These reach an object through no variable.
  for (const { entry } of graph.nodes.values()) {
    const held = entry?.kind === "bound" ? [entry.this, ...entry.args] : entry && "source" in entry ? [entry.this] : [];
    for (const node of held) expose((node as ValueNode | undefined)?.value);
  }
  return changed;
}

function isImmutable(value: object): boolean {
  return !types.isProxy(value) && (types.isRegExp(value) || isZod(value));
}

function isBuiltinData(value: unknown): boolean {
  return isObject(value) && !types.isProxy(value) &&
    [Object, Array, Map, Set, Date, URL].some(({ prototype }) => prototype === Object.getPrototypeOf(value));
}

function childrenOf(value: object): unknown[] {
  return publicSlots(value).filter(([slot]) => slot !== PROTOTYPE).map(([, held]) => held);
}

/** The values that a path of properties may lead to. */
function valuesAt(start: unknown, path: Effect["path"]): unknown[] {
  return path.reduce<unknown[]>(
    (values, key) =>
      values.filter(isObject).flatMap((value) =>
        types.isProxy(value) ? [value] : key === undefined ? childrenOf(value) : [ownValue(value, key)]
      ),
    [start],
  );
}
