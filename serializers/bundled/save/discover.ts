/** One pass over everything that the live values reach. It runs none of the program's code but its reducers. */
import { types } from "node:util";
import { authorOf, isGraphkeep } from "../../inspector/authors.ts";
import { type Internals, scopeOf } from "../../inspector/internals.ts";
import type { NamedEntry, Slot } from "../format.ts";
import { origins } from "../origins.ts";
import { constructorOf, isFunction, isNativeCode, ownValue } from "../reflect.ts";
import { captureMembers, isNamespace } from "./captures.ts";
import { checkRequiredImports } from "./commonjs.ts";
import { checkSecrets } from "./credentials.ts";
import { checkTemplates, checkTextsRead, describeBound, describeFunction, finishFunction } from "./functions.ts";
import { markOwnGlobals } from "./globals.ts";
import { ITS_CLASS, part, type ValueNode } from "./graph.ts";
import { describeContexts, linkHomes, placeInClasses } from "./lexical.ts";
import type { Name } from "./names.ts";
import { recipeForWrapper } from "./native_wrappers.ts";
import { describeData, describeObject, fillWeakCollections, finishObjects } from "./objects.ts";
import { PackageSetup } from "./setup.ts";
import { MAKE_IT_LATER, type Pass } from "./pass.ts";
import type { Program } from "./program.ts";
import { prototypeChainOf } from "./prototypes.ts";
import { dropRandomPools } from "./randomness.ts";
import { describeReduced, mayBeReduced } from "./reducers.ts";
import { checkSharedWithNamed } from "./shared_with_named.ts";
import { shareVariables } from "./sharing.ts";

/** Describes each value in the graph's queue, and all that it leads to. False if it has to start again. */
export async function discover(pass: Pass): Promise<boolean> {
  const { graph, program, imported } = pass;
  const setup = new PackageSetup(pass);
  const { restarts } = program.scripts;
  const needClass: ValueNode[] = [];
  for (let wave = graph.takeWave(); wave.length > 0; wave = graph.takeWave()) {
    await visitWave(pass, wave);
    if (graph.isIdle && (await imported.isBehind() || program.scripts.restarts > restarts)) return false;
    if (graph.isIdle) await setup.describe();
    if (graph.isIdle) fillWeakCollections(pass);
    if (!graph.isIdle) continue;
    const needContext = pass.needContext.splice(0).filter((node) => !node.claimed);
    if (needContext.length > 0) await describeContexts(pass, needContext);
    needClass.push(...needContext.filter((node) => program.syntaxOf(node.value as object).privateNames.size > 0));
  }
  const unclaimed = needClass.filter((node) => !node.claimed);
  if (unclaimed.length > 0) await placeInClasses(pass, unclaimed);
  linkHomes(pass);
  await setup.attach();
  finishObjects(pass, await dropRandomPools(pass));
  checkTemplates(pass);
  checkRequiredImports(pass);
  await shareVariables(pass);
  await checkSharedWithNamed(pass);
  for (const node of pass.bindings.keys()) await finishFunction(pass, node);
  checkTextsRead(pass);
  markOwnGlobals(pass);
  await checkSecrets(pass);
  return program.scripts.restarts === restarts;
}

async function visitWave(pass: Pass, wave: readonly ValueNode[]): Promise<void> {
  const { graph, program } = pass;
  const rest = wave.filter((node) => {
    const { value } = node;
    if (typeof value === "function" || node.claimed) return !node.claimed;
    if (describeNamed(pass, node, pass.names.of(value))) return false;
    if (typeof value === "symbol") return describeSymbol(pass, node);
    return types.isProxy(value) || mayBeReduced(pass, value as object) || !describeData(graph, node);
  });
  await program.inspect(classesOf(rest.map(({ value }) => value as object)));
  const inspected: object[] = [];
  for (const { value } of rest as { value: object }[]) {
    if (typeof value === "function" || types.isProxy(value) || types.isPromise(value)) inspected.push(value);
    else if ((await prototypeChainOf(pass, value)).privateClasses.length > 0) inspected.push(value);
  }
  await program.inspect(inspected);
  // One at a time, so that the outcome never depends on which reply came first.
  for (const node of rest) if (!node.claimed) await visit(pass, node);
}

/** The class of each instance. Inspecting them together spares a few round trips for each. */
function classesOf(values: readonly object[]): object[] {
  const instances = values.filter((value) => typeof value === "object" && !types.isProxy(value));
  const prototypes = new Set<object | null>(instances.map(Object.getPrototypeOf));
  return [...prototypes].flatMap((prototype) =>
    prototype && !types.isProxy(prototype) && constructorOf(prototype) || []
  );
}

async function visit(pass: Pass, node: ValueNode): Promise<void> {
  const { value } = node;
  if (isFunction(value)) return visitFunction(pass, node);
  if (describeNamed(pass, node, pass.names.of(value))) return;
  if (types.isProxy(value)) {
    if (!pass.codec.recipeFor(value as object) || !await describeReduced(pass, node)) await describeProxy(pass, node);
    return;
  }
  if (isNamespace(value)) return captureMembers(pass, node, {});
  const owner = constructorOf(value as object);
  if (owner) {
    // The function describes its prototype when its own turn comes.
    node.entry = { kind: "part", of: pass.graph.linkObject(node, owner, ITS_CLASS), key: "prototype" };
  } else if (!await describeReduced(pass, node) && !describeData(pass.graph, node)) {
    await describeObject(pass, node, await prototypeChainOf(pass, value as object));
  }
}

async function visitFunction(pass: Pass, node: ValueNode): Promise<void> {
  const { program, names, imported, graph } = pass;
  const fn = node.value as object;
  const internals = await program.internals(fn);
  const script = program.scripts.of(internals);
  const author = script ? authorOf(script.url) : "runtime";
  if (author === "runtime" && !names.of(fn)) names.addBuiltins();
  if (author === "package") node.package = await imported.meet(script!.url);
  // What a program or a package has attached to a built-in is not there in another process.
  const isPatch = author !== "runtime" && /^(global|builtin)$/.test(names.of(fn)?.kind ?? "");
  if (describeNamed(pass, node, isPatch ? imported.nameOf(fn) : names.of(fn))) return;

  const factory = origins.factories.get(fn);
  if (factory) {
    node.entry = { kind: "lazy", factory: graph.linkObject(node, factory, { ...part("its factory"), common: true }) };
    return;
  }
  if (mayBeReduced(pass, fn) && await describeReduced(pass, node)) return;
  if (internals.slots.has("[[TargetFunction]]")) return describeBound(pass, node, internals);
  if (script && isGraphkeep(script.url) && !standsAlone(program, fn, internals)) {
    return node.refuse({
      problem: "is a part of Graphkeep that it does not export",
      fix: MAKE_IT_LATER,
      cause: "unnamed",
    });
  }
  if (author !== "runtime" && !isNativeCode(fn)) {
    if (node.package && imported.mustCompare(node.package, script!.url)) return;
    return describeFunction(pass, node, internals);
  }
  const recipe = await recipeForWrapper(program, fn);
  if (recipe) {
    node.entry = {
      kind: "native",
      ...recipe,
      args: recipe.args.map((arg) => graph.link(node, arg, part("its value"))),
    };
    return;
  }
  const name = ownValue(fn, "name");
  const what = typeof name === "string" && name.length > 2 ? `the built-in function ${name}` : "a built-in function";
  node.refuse({ problem: `is ${what}, which no global or module exports`, fix: MAKE_IT_LATER, cause: "unnamed" });
}

/** Whether a copy of one of Graphkeep's functions needs nothing else of Graphkeep, and no one tests for the original. */
function standsAlone(program: Program, fn: object, internals: Internals): boolean {
  const { kind, uses, usesThis } = program.syntaxOf(fn);
  return kind === "function" && !usesThis && [...uses.keys()].every((name) => !scopeOf(internals, name));
}

function describeNamed({ bindings, graph, imported }: Pass, node: ValueNode, name: Name | undefined): boolean {
  if (!name) return false;
  node.reset();
  bindings.delete(node);
  const path = name.path.map((slot) =>
    typeof slot === "object" && "entry" in slot && typeof slot.entry !== "string"
      ? { entry: graph.linkObject(node, slot.entry, part("")) }
      : slot as Slot<ValueNode>
  );
  node.entry = { ...name, path } as NamedEntry<ValueNode>;
  if (name.kind === "import") node.package = imported.use(name.module) ?? node.package;
  return true;
}

function describeSymbol({ graph }: Pass, node: ValueNode): false {
  const { description } = node.value as symbol;
  const registered = Symbol.keyFor(node.value as symbol) !== undefined;
  graph.checkKey(node, description ?? "");
  node.entry = {
    kind: "symbol",
    ...description === undefined ? {} : { description },
    ...registered ? { registered } : {},
  };
  return false;
}

async function describeProxy({ graph, program }: Pass, node: ValueNode): Promise<void> {
  const { slots } = await program.internals(node.value as object);
  if (slots.get("[[IsRevoked]]")) return node.refuse({ problem: "is a revoked proxy", fix: "Remove it" });
  const target = graph.link(node, slots.get("[[Target]]"), part("its target"));
  const handler = graph.link(node, slots.get("[[Handler]]"), part("its handler"));
  node.entry = { kind: "native", type: "Proxy", args: [target, handler] };
}
