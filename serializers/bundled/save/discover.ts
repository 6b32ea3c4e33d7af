/** One pass over everything that the live values reach. It runs none of the program's code but its reducers. */
import { types } from "node:util";
import { homeOf } from "../../inspector/homes.ts";
import type { FunctionEntry } from "../format.ts";
import { captureMembers, isNamespace } from "./captures.ts";
import { type Pass, REGISTER_IT } from "./context.ts";
import { checkTemplates, describeBound, describeFunction } from "./functions.ts";
import { type Node, part } from "./graph.ts";
import { constructorOf } from "./lineage.ts";
import { describeData, describeObject, fillWeakCollections, finishObjects, lineageOf } from "./objects.ts";
import { isNativeCode, ownValue } from "./program.ts";
import { describeReduced, mayBeReduced } from "./reducers.ts";
import { checkRegisteredState } from "./registered_state.ts";
import { shareVariables } from "./sharing.ts";
import { describeSurroundings, placeInClasses } from "./surroundings.ts";

/** Describes each value in the graph's queue, and all that it leads to. */
export async function discover(pass: Pass): Promise<void> {
  const { graph, program } = pass;
  const needClass: Node[] = [];
  for (let wave = graph.takeWave(); wave.length > 0; wave = graph.takeWave()) {
    await visitWave(pass, wave);
    if (!graph.isIdle) continue;
    fillWeakCollections(pass);
    if (!graph.isIdle) continue;
    const surrounded = pass.surrounded.splice(0).filter((node) => !node.claimed);
    if (surrounded.length > 0) await describeSurroundings(pass, surrounded);
    for (const node of surrounded) {
      if (program.functionSyntax(node.value as object).privateNames.size > 0) needClass.push(node);
    }
  }
  const unclaimed = needClass.filter((node) => !node.claimed);
  if (unclaimed.length > 0) await placeInClasses(pass, unclaimed);
  finishObjects(pass);
  checkTemplates(pass);
  await shareVariables(pass);
  await checkRegisteredState(pass);
  for (const node of pass.bindings.keys()) finishCaptures(pass, node);
}

async function visitWave(pass: Pass, wave: readonly Node[]): Promise<void> {
  const { graph, program } = pass;
  const rest = wave.filter((node) => {
    const { value } = node;
    if (typeof value === "function" || node.claimed) return !node.claimed;
    if (describeNamed(pass, node)) return false;
    if (typeof value === "symbol") return describeSymbol(pass, node);
    return types.isProxy(value) || mayBeReduced(pass, value as object) || !describeData(graph, node);
  });
  const inspected: object[] = [];
  for (const { value } of rest as { value: object }[]) {
    if (typeof value === "function" || types.isProxy(value) || types.isPromise(value)) inspected.push(value);
    else if ((await lineageOf(pass, value)).brands.length > 0) inspected.push(value);
  }
  await program.prefetch(inspected);
  // One at a time, so that the outcome never depends on which reply came first.
  for (const node of rest) if (!node.claimed) await visit(pass, node);
}

async function visit(pass: Pass, node: Node): Promise<void> {
  const value = node.value as object;
  if (typeof value === "function" && !types.isProxy(value)) return visitFunction(pass, node);
  if (describeNamed(pass, node)) return;
  if (types.isProxy(value)) return describeProxy(pass, node);
  if (isNamespace(value)) return captureMembers(pass, node, {});
  const owner = constructorOf(value);
  if (owner) {
    // The function describes its prototype when its own turn comes.
    node.entry = { kind: "part", of: pass.graph.linkObject(node, owner, part("its class")), key: "prototype" };
  } else if (!await describeReduced(pass, node) && !describeData(pass.graph, node)) {
    await describeObject(pass, node, await lineageOf(pass, value));
  }
}

async function visitFunction(pass: Pass, node: Node): Promise<void> {
  const { program, names } = pass;
  const fn = node.value as object;
  const internals = await program.internals(fn);
  const script = program.scriptOf(internals);
  const home = script ? homeOf(script.url) : "runtime";
  if (home === "package" && !names.of(fn)) await names.addPackageOf(script!);
  // What the program attached to a built-in or a package is not there in another process.
  const isPatch = home === "project" && names.of(fn)?.kind !== "registered";
  if (!isPatch && describeNamed(pass, node)) return;
  if ((home === "runtime" || mayBeReduced(pass, fn)) && await describeReduced(pass, node)) return;
  if (internals.slots.has("[[TargetFunction]]")) return describeBound(pass, node, internals);
  if (home !== "runtime" && !isNativeCode(fn)) return describeFunction(pass, node, internals);
  const name = ownValue(fn, "name");
  const what = typeof name === "string" && name !== "" ? `the built-in function ${name}` : "a built-in function";
  node.refuse(`is ${what}, which no global or module exports. ${REGISTER_IT}`, { unnamed: true });
}

function describeNamed(pass: Pass, node: Node): boolean {
  const name = pass.names.of(node.value);
  if (!name) return false;
  node.reset();
  pass.bindings.delete(node);
  pass.named.set(node, name);
  return true;
}

function describeSymbol({ graph }: Pass, node: Node): false {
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

async function describeProxy({ graph, program }: Pass, node: Node): Promise<void> {
  const { slots } = await program.internals(node.value as object);
  if (slots.get("[[IsRevoked]]")) return node.refuse("is a revoked proxy. Remove it");
  const target = graph.link(node, slots.get("[[Target]]"), part("its target"));
  node.entry = {
    kind: "native",
    type: "Proxy",
    args: [target, graph.link(node, slots.get("[[Handler]]"), part("its handler"))],
  };
}

/** Writes the source, now that the shared variables are known, and puts the captures in a fixed order. */
function finishCaptures({ graph, program, anonymous }: Pass, node: Node): void {
  const entry = node.entry as FunctionEntry<Node>;
  for (const key of ["captures", "variables"] as const) {
    if (entry[key] === undefined) continue;
    const sorted = Object.entries(entry[key]).sort(([a], [b]) => a < b ? -1 : 1);
    delete entry[key];
    if (sorted.length > 0) Object.assign(entry, { [key]: Object.fromEntries(sorted) });
  }
  if (typeof node.value !== "function") return;
  entry.source = program.functionSyntax(node.value).source(Object.keys(entry.variables ?? {}), anonymous.has(node));
  const secret = graph.secrets.refusal(entry.source, undefined, String(ownValue(node.value, "name")));
  if (secret) node.refuse(secret, { step: part("its source") });
}
