/** Reads one function's text: what it takes from its surroundings, and what must change for it to stand alone. */
import { isBuiltin } from "node:module";
import type { Class, Function as FunctionNode, Property } from "acorn";
import { LOADER } from "../format.ts";
import { type ClassSyntax, insert, knownKey, lengthOf, readClass, replace } from "./classes.ts";
import { type AnyNode, applyEdits, asNode, contains, type Edit, parseTree, staticName, type Tree } from "./tree.ts";
import { findsFiles, type ImportRequest, newUse, noteImport, noteUse, requestOf, type Use } from "./uses.ts";

export interface FunctionSyntax {
  readonly kind: "function" | "method" | "class";
  readonly class: ClassSyntax | undefined;
  /** The `name` that the text gives. */
  readonly name: string | undefined;
  readonly length: number;
  readonly async: boolean;
  readonly generator: boolean;
  /** Outside variables, by name. */
  readonly uses: ReadonlyMap<string, Use>;
  /** How a named function uses its own name. In a declaration, that is an outside variable too. */
  readonly self: Use | undefined;
  readonly importMeta: Use | undefined;
  /** The modules that it imports, by the variable that stands for each in saved source. */
  readonly imports: ReadonlyMap<string, ImportRequest & { readonly use: Use }>;
  /** Every property that it names, of any object, and every string that it spells out. */
  readonly mentions: ReadonlySet<string>;
  /** The raw strings of each tagged template, as JSON. */
  readonly templates: readonly string[];
  readonly usesThis: boolean;
  readonly usesSuper: boolean;
  /** Private names that a class around the function declares. */
  readonly privateNames: ReadonlySet<string>;
  readonly refusal: string | undefined;
  /** The text to save, given the variables that are shared and whether the function's own name is one outside. */
  source(shared: readonly string[], anonymous: boolean): string;
}

/** What `arguments`, `import.meta` and, with a number, each imported module are called in saved source. */
export const [ARGUMENTS, IMPORT_META, IMPORTED] = ["$arguments", "$importMeta", "$imported"];

/** The way out for a function that depends on a file of the saving machine. */
export const CAPTURE_CONTENT = "Read the file before saving and capture its content, or take the path from the state";

// Of equal length, so that offsets are the same in both. The outer function gives `arguments` an owner.
const AS_EXPRESSION = "(function () { return ( ";
const AS_METHOD = "(function () { return ({";
const PRIVATE_METHOD = /^((?:async|get|set)?\s*\*?\s*)#/;

export function readFunction(original: string): FunctionSyntax {
  let text = `${AS_EXPRESSION}${original}\n)})`;
  let tree: Tree;
  try {
    tree = parseTree(text, "script");
  } catch {
    text = `${AS_METHOD}${original.replace(PRIVATE_METHOD, "$1_")}\n})})`;
    tree = parseTree(text, "script");
  }
  const { parents } = tree;
  const [start, end] = [AS_METHOD.length, AS_METHOD.length + original.length];
  const root = parents.keys().find((node) => node.start === start && node.end === end)!;
  const method = root.type === "Property" ? root as Property : undefined;
  const fn = (method?.value ?? root) as FunctionNode;
  const classSyntax = root.type === "ClassExpression" ? readClass(root as Class, text, tree) : undefined;

  const cuts = [...classSyntax?.cuts ?? []];
  if (method && knownKey(method) === undefined) cuts.push(replace(method.key, '""'));
  const edits: Edit[] = [...cuts, ...classSyntax?.insertions ?? []];
  const isKept = (node: AnyNode) => !cuts.some((cut) => contains(cut, node));
  let refusal = classSyntax?.refusal;

  const uses = new Map<string, Use>();
  const wrapper = tree.scope.childScopes[0]!;
  const ownName = classSyntax ? undefined : fn.id?.name;
  const selfReferences = ownName === undefined ? [] : wrapper.childScopes[0]!.set.get(ownName)!.references;
  for (const reference of [...wrapper.through, ...wrapper.set.get("arguments")!.references, ...selfReferences]) {
    const node = asNode(reference.identifier);
    const { name } = reference.identifier;
    if (name === LOADER || !isKept(node)) continue;
    const use = uses.getOrInsertComputed(name, newUse);
    noteUse(use, node, tree);
    use.written ||= reference.isWrite();
    if (name === "eval" && use.calls.length > 0) refusal = "calls eval, which can read any variable. Remove the call";
    if (name === "arguments") {
      const parent = parents.get(node)!;
      edits.push(replace(node, parent.type === "Property" && parent.shorthand ? `${name}: ${ARGUMENTS}` : ARGUMENTS));
    }
  }

  let [usesThis, usesSuper] = [false, false];
  const privateNames = new Set<string>();
  const mentions = new Set<string>();
  const imports = new Map<string, ImportRequest & { use: Use }>();
  const templates: string[] = [];
  let importMeta: Use | undefined;
  for (const [node, parent] of parents) {
    if (!contains(root, node) || !isKept(node)) continue;
    if (node.type === "MemberExpression") {
      mentions.add(staticName(node.property, node.computed) ?? "");
    } else if (node.type === "Literal" && typeof node.value === "string") {
      mentions.add(node.value);
    } else if (node.type === "TaggedTemplateExpression") {
      templates.push(JSON.stringify(node.quasi.quasis.map(({ value }) => value.raw)));
    } else if (node.type === "ThisExpression") {
      usesThis ||= !ownerOfThis(node, root, tree);
    } else if (node.type === "Super") {
      const owner = ownerOfThis(node, root, tree);
      usesThis ||= !owner;
      usesSuper ||= !owner || owner === method?.value;
      if (!owner && parent?.type === "CallExpression") refusal = "calls the super() of a constructor around it";
    } else if (node.type === "MetaProperty" && node.meta.name === "new") {
      if (!ownerOfThis(node, root, tree)) {
        refusal = "reads the new.target of a function around it. Copy it to a variable";
      }
    } else if (node.type === "MetaProperty") {
      noteUse(importMeta ??= newUse(), node, tree);
      if (findsFiles(node, tree)) refusal = `looks for a file beside its module. ${CAPTURE_CONTENT}`;
      edits.push(replace(node, IMPORT_META));
    } else if (node.type === "PrivateIdentifier") {
      if (!isDeclared(node, tree)) privateNames.add(`#${node.name}`);
    } else if (node.type === "ImportExpression") {
      const request = requestOf(node, text);
      if (request && isBuiltin(request.specifier)) continue;
      const [name, use] = [`${IMPORTED}${imports.size + 1}`, newUse()];
      if (!request) refusal = "calls import() with a computed argument. Write each specifier out";
      else if (!noteImport(use, node, tree)) refusal = "calls import() only to run a module. Call an export instead";
      else imports.set(name, { ...request, use });
      edits.push(replace(node, `${LOADER}.imported(${name})`));
    } else if (node.type === "WithStatement") {
      refusal = "has a with statement, which hides the variables that it uses. Remove the statement";
    }
  }

  const self = selfReferences.length > 0 ? uses.get(ownName!) : undefined;
  const key = method && !method.computed && method.kind === "init" ? staticName(method.key, false) : undefined;
  return {
    kind: classSyntax ? "class" : method ? "method" : "function",
    class: classSyntax,
    name: method ? key : fn.id?.name ?? "",
    length: classSyntax?.length ?? lengthOf(fn.params),
    async: fn.async === true,
    generator: fn.generator === true,
    uses: new Map(uses.entries().filter(([, use]) => use !== self)),
    self,
    importMeta,
    imports,
    mentions,
    templates,
    usesThis,
    usesSuper,
    privateNames,
    refusal,
    source(shared, anonymous) {
      const calls = shared.flatMap((name) => uses.get(name)?.calls ?? []);
      const plain = calls.flatMap((call) => [insert(call.start, `${LOADER}.plain(`), insert(call.end, ")")]);
      const all = [...edits, ...plain, ...anonymous ? [replace(fn.id!, "")] : []];
      return applyEdits(text.slice(0, end), all).slice(start);
    },
  };
}

/** The part of `root` that gives this node its `this`, if one does. */
function ownerOfThis(node: AnyNode, root: AnyNode, { parents }: Tree): AnyNode | undefined {
  for (let child = node; child !== root; child = parents.get(child)!) {
    const parent = parents.get(child)!;
    if (/^(FunctionExpression|FunctionDeclaration|StaticBlock)$/.test(parent.type)) return parent;
    if (parent.type === "PropertyDefinition" && parent.value === child) return parent;
  }
  return undefined;
}

function isDeclared(name: AnyNode & { name: string }, { parents }: Tree): boolean {
  for (let node = parents.get(name); node; node = parents.get(node)) {
    if (node.type !== "ClassBody") continue;
    const keys = node.body.flatMap((element) => element.type === "StaticBlock" ? [] : [element.key]);
    if (keys.some((key) => key.type === "PrivateIdentifier" && key.name === name.name)) return true;
  }
  return false;
}
