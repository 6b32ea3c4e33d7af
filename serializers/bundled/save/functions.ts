/** Describes a function or class by its source and the variables that the source uses. */
import { getOrCreate } from "../../collections.ts";
import { type Internals, peek, type Scope, scopeOf, scopesOf, type ScriptInfo } from "../../inspector/internals.ts";
import { type FunctionEntry, LOADER } from "../format.ts";
import { origins } from "../origins.ts";
import { isFunction, isObject, ownValue, textOf } from "../reflect.ts";
import { ASSIGN_IN_CONSTRUCTOR } from "../syntax/classes.ts";
import { ARGUMENTS, COMPUTED_IMPORT, type FunctionSyntax, SHARED } from "../syntax/functions.ts";
import type { Use } from "../syntax/uses.ts";
import { capture } from "./captures.ts";
import { describeOwnParts, functionBaseline, storedName } from "./classes.ts";
import { authorsName, compiledScript, restoredOf } from "./compiled.ts";
import { captureGlobals } from "./globals.ts";
import { part, type ValueNode, variable } from "./graph.ts";
import { captureImportMeta, captureImports } from "./module_access.ts";
import { NOT_INITIALISED, type Pass } from "./pass.ts";
import { describeChanges } from "./properties.ts";
import { namesInFile } from "./scripts.ts";
import { MAYBE_NOT_INITIALISED, mayBeUninitialised } from "./uninitialised.ts";
import { schemasWithIds } from "./zod.ts";

/** A function that is being described. */
export interface Subject {
  readonly node: ValueNode;
  readonly fn: object;
  readonly internals: Internals;
  readonly script: ScriptInfo;
  readonly syntax: FunctionSyntax;
  readonly entry: FunctionEntry<ValueNode>;
}

const STARTS_STRICT = /^(?:\s|#!.*|\/\/.*|\/\*(?:[^*]|\*(?!\/))*\*\/)*["']use strict["']/;
/** Holds the schemas that a function may find in zod's registry. No source reads it. */
const REGISTERED = "$registered";
const NO_NAMES: ReadonlyMap<string, string> = new Map();
const READS_TEXT = /(?:\bString\(|\$\{|\btoString\.call\()\s*([\w$]+)\s*[)}]|(?<![\w$.])([\w$]+)\??\.toString\(/g;
const PARAMETERS = /^[^({=]*\(([\w$\s,]*)/;

export function describeBound({ graph }: Pass, node: ValueNode, { slots }: Internals): void {
  const args = Array.from(slots.get("[[BoundArgs]]") as ArrayLike<unknown>);
  const target = slots.get("[[TargetFunction]]") as object;
  // A bound key is known by the name of its parameter.
  const parameters = args.length > 0 ? PARAMETERS.exec(textOf(target))?.[1]?.match(/[\w$]+/g) ?? [] : [];
  const stepTo = (index: number) =>
    parameters[index] ? { ...variable(parameters[index]), deferred: false } : part(`bound argument ${index + 1}`);
  node.entry = {
    kind: "bound",
    target: graph.link(node, target, part("the function that it binds")),
    this: graph.link(node, slots.get("[[BoundThis]]"), part("its bound this")),
    args: args.map((arg, index) => graph.link(node, arg, stepTo(index))),
    // The target may not have its own name yet when it is bound, so name and length are always stored.
    ...describeChanges(graph, node, { prototype: Function.prototype, own: functionBaseline(undefined, undefined) }),
  };
}

export async function describeFunction(pass: Pass, node: ValueNode, internals: Internals): Promise<void> {
  const { program, graph, names } = pass;
  const fn = node.value as object;
  const script = program.scripts.of(internals)!;
  const syntax = program.syntaxOf(fn);
  // A package's computed import is of a built-in or of what its user installs, and fails aloud if that is missing.
  const problem = syntax.refusal ?? (syntax.importsComputed && !node.package ? COMPUTED_IMPORT : undefined);
  if (problem) return node.refuse({ ...problem, cause: "code" });

  const entry: FunctionEntry<ValueNode> = { kind: syntax.kind, source: "" };
  node.entry = entry;
  pass.bindings.set(node, []);
  const subject = { node, fn, internals, script, syntax, entry };
  const isAnonymous = syntax.self !== undefined && await isOwnNameReassigned(pass, subject);
  const name = isAnonymous ? String(ownValue(fn, "name")) : storedName(fn, syntax);
  if (name !== undefined) entry.name = name;
  if (name) graph.checkKey(node, name);
  graph.secrets.keepOutFolderOf(node.package?.folder ?? script.url);
  if (node.package) {
    entry.package = node.package.id;
    getOrCreate(pass.copied, node.package, () => new Set()).add(script);
  }
  names.noteImports(await program.scripts.hints(script));

  const uses = new Map(syntax.uses);
  if (isAnonymous) {
    uses.set(syntax.name!, syntax.self!);
    pass.anonymous.add(node);
  }
  const globals = new Map<string, Use>();
  for (const [name, use] of uses) if (!await captureVariable(pass, subject, { name, use })) globals.set(name, use);
  if (await isSloppy(pass, subject, globals)) entry.sloppy = true;
  await captureGlobals(pass, subject, globals);
  if (syntax.importMeta) captureImportMeta(pass, subject, syntax.importMeta);
  if (syntax.imports.size > 0) await captureImports(pass, subject);
  if (!node.package && (syntax.mentions.has("globalRegistry") || syntax.uses.has("globalRegistry"))) {
    (entry.captures ??= {})[REGISTERED] = graph.link(node, schemasWithIds(), variable(REGISTERED));
  }
  if (syntax.class) await captureForDefinition(pass, subject);
  if (syntax.usesThis || syntax.usesSuper || syntax.usesNewTarget || syntax.privateNames.size > 0) {
    pass.needContext.push(node);
  }
  Object.assign(entry, await describeOwnParts(pass, node, syntax));
}

async function isSloppy(
  { program }: Pass,
  { node, fn, script, syntax, internals }: Subject,
  globals: ReadonlyMap<string, Use>,
): Promise<boolean> {
  if (compiledScript(script)?.isCommonJs && !syntax.class) {
    // The author wrote an ES module, which tsx makes sloppy. It is saved as strict where that changes nothing.
    const mayMatter = syntax.dependsOnMode || syntax.self?.written || [...globals.values()].some((use) => use.written);
    const located = mayMatter ? await program.locate(fn) : undefined;
    return located !== undefined && !located.syntax.isStrict(located.place);
  }
  const scopes = scopesOf(internals).filter(({ description }) => !/^(Global|Script)$/.test(description));
  // Code from a direct `eval` is as strict as the code around the call, whose scopes it has.
  if (script.isModule || syntax.class || scopes.at(-1)?.description === "Module") return false;
  const text = await program.scripts.text(script);
  if (STARTS_STRICT.test(text)) return false;
  const { syntax: around, place } = await program.locate(fn);
  if (around.isStrict(place)) return false;
  if (
    script.url === "" &&
    Object.keys(scopes.at(-1)?.object ?? {}).some((name) => !text.includes(name) && name !== "arguments")
  ) {
    node.refuse({ problem: "was made by eval, and may or may not be strict", fix: "Write it as a plain function" });
  }
  return true;
}

/** After `fib = memoize(fib)`, the `fib` inside `function fib` is no longer the function itself. */
async function isOwnNameReassigned({ program }: Pass, { fn, internals, syntax, script }: Subject): Promise<boolean> {
  const name = syntax.name!;
  const scope = scopeOf(internals, name);
  if (!scope) return false;
  // Most recursive functions are never assigned to, and then the script need not be parsed.
  const written = namesInFile(script, name).join("|").replaceAll("$", "\\$");
  const assignment = new RegExp(
    `(?<![\\w$.])(?:${written})\\s*([?|&]{0,2}=(?![=>])|[,\\]}][^;()]*[\\]}]\\s*=[^=]|[\\]}]\\s*=[^=])`,
  );
  if (peek(scope, name) === fn && !assignment.test(await program.scripts.text(script))) return false;
  const { syntax: around, place } = await program.locate(fn);
  const declaration = around.declaration(name, place);
  return declaration !== undefined && declaration.reassigned && around.declares(declaration, place);
}

/** In `function again() { return () => again }` as an expression, the inspector does not list the arrow's `again`. */
async function namesOuterExpression({ program }: Pass, { fn, script }: Subject, name: string): Promise<boolean> {
  if (script.url !== "" && !await program.scripts.mayNameExpression(script, name)) return false;
  const { syntax, place } = await program.locate(fn);
  return syntax.declaration(name, place)?.variable.scope.functionExpressionScope === true;
}

/** Code that was loaded inside a class reaches its shared variables through the loader. */
function sharedScopeOf({ fn, internals }: Subject, name: string): Scope | undefined {
  const loader = textOf(fn).includes(SHARED + name) ? peek(scopeOf(internals, LOADER), LOADER) : undefined;
  const object = (loader as { shared?: Scope["object"] } | undefined)?.shared;
  return object && name in object ? { description: "With", object } : undefined;
}

/** False if the name is that of a global. */
async function captureVariable(
  pass: Pass,
  subject: Subject,
  { name, use }: { name: string; use: Use },
): Promise<boolean> {
  const { node, internals, script } = subject;
  const shown = authorsName(subject.fn, name);
  const step = variable(shown);
  const scope = sharedScopeOf(subject, name) ?? scopeOf(internals, name);
  const mayBeHidden = (!scope && !(name in globalThis)) ||
    await pass.program.scripts.mayNameExpression(script, name);
  if (mayBeHidden && await namesOuterExpression(pass, subject, name)) {
    const heap = await pass.program.heap();
    const [chain] = await heap.scopeChains([subject.fn]);
    const [found] = await heap.values([heap.functionNamed(chain!, name)], () => pass.graph.objectsWithCode());
    if (!found || use.written) {
      node.refuse({ problem: "is the name of a function expression", fix: "Make it a const", step });
    } else {
      const binding = { holder: node, name, value: found.value, written: false, scope: "Function name", script };
      await capture(pass, binding, { use, step });
    }
    return true;
  }
  if (!scope) return false;
  const loaded = origins.scopes.get(scope.object)?.get(name);
  if (scope.description.startsWith("With") && !loaded) {
    node.refuse({ problem: "comes from a with statement", fix: "Remove the statement", step });
    return true;
  }
  let value: unknown;
  try {
    value = scope.object[name];
  } catch {
    node.refuse({ ...NOT_INITIALISED, step });
    return true;
  }
  if (value === undefined && !node.package && await mayBeUninitialised(pass.program, subject.fn, name)) {
    node.refuse({ ...MAYBE_NOT_INITIALISED, step });
  }
  const binding = { holder: node, name: name === "arguments" ? ARGUMENTS : name, value, written: use.written };
  // The outermost scope of a CommonJS file is the function around it.
  const common = scope === scopesOf(internals).findLast(({ description }) => !/^(Global|Script)$/.test(description));
  await capture(pass, { ...binding, scope: scope.description, script, loaded }, {
    use,
    step: { ...variable(name === "arguments" ? ARGUMENTS : shown), common },
  });
  return true;
}

/** Captures what evaluating a class reads: the name after `extends`, and the names of computed fields. */
async function captureForDefinition({ graph, program }: Pass, subject: Subject): Promise<void> {
  const { node, fn, syntax, entry, internals } = subject;
  const { heritage, fieldKeys } = syntax.class!;
  if (heritage !== undefined && !syntax.uses.has(heritage)) {
    (entry.captures ??= {})[heritage] = graph.link(node, Object.getPrototypeOf(fn), {
      ...variable(authorsName(fn, heritage)),
      common: true,
    });
  }
  for (const [name, [first, ...keys]] of fieldKeys) {
    const { syntax: around, place } = await program.locate(fn);
    const isSettled = origins.functions.has(fn) || around.declaration(first!, place)?.reassigned === false;
    const start = peek(scopeOf(internals, first!), first!);
    const key = keys.reduce((holder, key) => isObject(holder) ? ownValue(holder, key) : undefined, start);
    if (!isSettled || key === undefined) {
      const problem = "names a field, and its value then is not known";
      node.refuse({ problem, fix: ASSIGN_IN_CONSTRUCTOR, step: variable(first!), cause: "code" });
    }
    if (keys.length > 0) (entry.captures ??= {})[name] = graph.link(node, key, variable(name));
    (entry.early ??= []).push(name);
  }
}

/** Writes the source, now that the shared variables are known, and puts the captures in a fixed order. */
export async function finishFunction(pass: Pass, node: ValueNode): Promise<void> {
  const { graph, program, anonymous } = pass;
  const [fn, entry] = [node.value as object, node.entry as FunctionEntry<ValueNode>];
  const shared = Object.keys(entry.variables ?? {});
  const names = restoredOf(fn)?.names ?? NO_NAMES;
  for (const key of ["captures", "variables", "globals"] as const) {
    const named = Object.entries(entry[key] ?? {}).map(([name, value]) => [names.get(name) ?? name, value]);
    delete entry[key];
    if (named.length > 0) {
      Object.assign(entry, { [key]: Object.fromEntries(named.sort(([a], [b]) => a! < b! ? -1 : 1)) });
    }
  }
  if (typeof fn !== "function") return;
  const syntax = program.syntaxOf(fn);
  const compact = node.package !== undefined;
  const qualified = entry.inside !== undefined;
  entry.source = syntax.source({ shared, qualified, anonymous: anonymous.has(node), compact, names });
  if (entry.early) entry.early = entry.early.map((name) => names.get(name) ?? name);
  if (!anonymous.has(node) && entry.name === names.get(syntax.name!)) delete entry.name;
  const compiled = compact ? undefined : compiledScript(await program.scriptOf(fn));
  if (compiled) entry.source = compiled.format(entry.source, entry.kind);
  if (compiled || origins.formatted.has(fn)) pass.formatted.add(node);
  // A package's source is public, and may well show what a key looks like.
  if (!compact) graph.checkKey(node, entry.source, part("its source"), String(ownValue(fn, "name")));
  else {
    const secret = graph.secrets.knownIn(entry.source);
    if (secret) node.refuse(secret);
  }
}

/** A tagged template passes the same array each time, but a loaded one cannot pass the array that it passed before. */
export function checkTemplates({ graph, program, bindings, weak }: Pass): void {
  const functions = [...bindings.keys()].filter(({ value }) => typeof value === "function");
  const templates = new Set(functions.flatMap(({ value }) => program.syntaxOf(value as object).templates));
  if (templates.size === 0) return;
  const isTemplate = (value: unknown) => {
    const raw = Array.isArray(value) ? ownValue(value, "raw") : undefined;
    return Array.isArray(raw) && Object.isFrozen(raw) && raw.every((text) => typeof text === "string") &&
      templates.has(JSON.stringify(raw));
  };
  const fix = "Keep a copy, as in `[...strings]`";
  for (const node of graph.nodes.values()) {
    if (node.entry?.kind !== "array" || !isTemplate(node.value)) continue;
    node.refuse({ problem: "is the strings of a tagged template that is saved too", fix });
  }
  for (const [node, entries] of weak) {
    // A package keeps what it has parsed there, and parses it again.
    const isProjects = functions.some((holder) => holder.isProjectCode && holder.edges.some(({ to }) => to === node));
    if (!isProjects || ![...entries.keys()].some(isTemplate)) continue;
    const problem = "is the strings of a tagged template that is saved too";
    node.refuse({ problem, fix: 'Use a Map, with `strings.join("")` as the key', step: part("a key") });
  }
}

/** A function whose source had to change would give another text after loading. */
export function checkTextsRead({ graph, program, bindings }: Pass): void {
  for (const [holder, own] of bindings) {
    for (const { name, value } of holder.isProjectCode ? own : []) {
      const entry = isFunction(value) ? graph.nodes.get(value)?.entry : undefined;
      if (!entry || !("source" in entry) || entry.source === textOf(value as object)) continue;
      const read = Array.from(
        program.textOf(holder.value as object).matchAll(READS_TEXT),
        (match) => match[1] ?? match[2],
      );
      if (!read.includes(name)) continue;
      holder.refuse({
        problem: "is read as text, and a copy of it would have another text",
        fix: "Capture the text itself, as in `const text = String(fn)`",
        step: variable(name),
      });
    }
  }
}
