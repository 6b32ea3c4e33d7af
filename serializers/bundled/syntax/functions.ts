/** Reads one function's text: what it takes from its surroundings, and what must change for it to stand alone. */
import { isBuiltin } from "node:module";
import type { Class, Function as FunctionNode, Property } from "acorn";
import { LOADER } from "../format.ts";
import { type ClassSyntax, insert, knownKey, lengthOf, readClass, replace } from "./classes.ts";
import { type AnyNode, applyEdits, asNode, contains, type Edit, parseTree, staticName, type Tree } from "./tree.ts";

/** How a function uses one outside variable. */
export interface Use {
  written: boolean;
  /** The properties that it reads by name. */
  readonly members: Set<string>;
  /** Whether it also uses the value in any other way. */
  whole: boolean;
  /** The places where it is called directly. */
  readonly calls: AnyNode[];
}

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
  readonly usesThis: boolean;
  readonly usesSuper: boolean;
  /** Private names that a class around the function declares. */
  readonly privateNames: ReadonlySet<string>;
  readonly refusal: string | undefined;
  /** The text to save, given the variables that are shared and whether the function's own name is one outside. */
  source(shared: readonly string[], anonymous: boolean): string;
}

/** What `arguments` and `import.meta` are called in saved source, where neither can be declared. */
export const [ARGUMENTS, IMPORT_META] = ["$arguments", "$importMeta"];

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
    const use = noteUse(uses, name, { node, parent: parents.get(node)! });
    use.written ||= reference.isWrite();
    if (name === "eval" && use.calls.length > 0) refusal = "calls eval, which can read any variable. Remove the call";
    if (name === "arguments") {
      const parent = parents.get(node)!;
      edits.push(replace(node, parent.type === "Property" && parent.shorthand ? `${name}: ${ARGUMENTS}` : ARGUMENTS));
    }
  }

  let [usesThis, usesSuper] = [false, false];
  const privateNames = new Set<string>();
  for (const [node, parent] of parents) {
    if (!contains(root, node) || !isKept(node)) continue;
    if (node.type === "ThisExpression") {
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
      noteUse(uses, "import.meta", { node, parent: parent! });
      edits.push(replace(node, IMPORT_META));
    } else if (node.type === "PrivateIdentifier") {
      if (!isDeclared(node, tree)) privateNames.add(`#${node.name}`);
    } else if (node.type === "ImportExpression") {
      if (node.source.type !== "Literal" || !isBuiltin(String(node.source.value))) {
        refusal = "calls import() for a module that the loading process may lack. Use a static import";
      }
    } else if (node.type === "WithStatement") {
      refusal = "has a with statement, which hides the variables that it uses. Remove the statement";
    }
  }

  const [self, importMeta] = [uses.get(ownName ?? ""), uses.get("import.meta")];
  const outside = new Map(
    [...uses].filter(([, use]) => use !== importMeta && (use !== self || !selfReferences.length)),
  );
  const key = method && !method.computed && method.kind === "init" ? staticName(method.key, false) : undefined;
  return {
    kind: classSyntax ? "class" : method ? "method" : "function",
    class: classSyntax,
    name: method ? key : fn.id?.name ?? "",
    length: classSyntax?.length ?? lengthOf(fn.params),
    async: fn.async === true,
    generator: fn.generator === true,
    uses: outside,
    self: selfReferences.length > 0 ? self : undefined,
    importMeta,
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

function noteUse(uses: Map<string, Use>, name: string, { node, parent }: { node: AnyNode; parent: AnyNode }): Use {
  const use = uses.getOrInsertComputed(name, () => ({ written: false, members: new Set(), whole: false, calls: [] }));
  const isObject = parent.type === "MemberExpression" && parent.object === node;
  const member = isObject ? staticName(parent.property, parent.computed) : undefined;
  if (member === undefined) use.whole = true;
  else use.members.add(member);
  const callee = parent.type === "CallExpression" ? parent.callee : "tag" in parent ? parent.tag : undefined;
  if (callee === node) use.calls.push(node);
  return use;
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
