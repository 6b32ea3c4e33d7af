/** Parses the text of one function, method or class, apart from the script that it came from. */
import type { Reference } from "eslint-scope";
import { type AnyNode, asNode, parseTree, type Tree } from "./tree.ts";

export interface ParsedFunction {
  /** The function's text inside a wrapper. All offsets are into this. */
  readonly text: string;
  readonly tree: Tree;
  /** A function, a class, or the property that is a method. */
  readonly root: AnyNode;
  /** Each mention of a variable that is declared outside. */
  readonly outside: readonly Reference[];
  /** Each mention of the function's own name. */
  readonly self: readonly Reference[];
}

// Of equal length, so that offsets are the same in both. The outer function gives `arguments` an owner.
const AS_EXPRESSION = "(function () { return ( ";
const AS_METHOD = "(function () { return ({";
const PRIVATE_METHOD = /^((?:async|get|set)?\s*\*?\s*)#/;
const LIKELY_METHOD = /^(?!(async\s*)?(function\b|\()|class\b)[\w$#*\s]+[([]/;

/** Throws a `SyntaxError` if the text cannot stand alone. */
export function parseFunction(source: string): ParsedFunction {
  const forms = [`${AS_EXPRESSION}${source}\n)})`, `${AS_METHOD}${source.replace(PRIVATE_METHOD, "$1_")}\n})})`];
  if (LIKELY_METHOD.test(source)) forms.reverse();
  try {
    return parseWrapped(forms[0]!, source.length);
  } catch {
    return parseWrapped(forms[1]!, source.length);
  }
}

function parseWrapped(text: string, length: number): ParsedFunction {
  const tree = parseTree(text, "script");
  const root = nodeAt(tree, AS_METHOD.length, AS_METHOD.length + length);
  const wrapper = tree.scope.childScopes[0]!;
  const ownName = root.type === "FunctionExpression" ? root.id?.name : undefined;
  // The scope analyser gives an `arguments` in a default value to the function around.
  const isOuter = ({ identifier }: Reference) =>
    identifier.name !== "arguments" || !ownerOfThis(asNode(identifier), root, tree);
  return {
    text,
    tree,
    root,
    outside: [...wrapper.through, ...wrapper.set.get("arguments")!.references].filter(isOuter),
    self: ownName === undefined ? [] : wrapper.childScopes[0]!.set.get(ownName)!.references,
  };
}

function nodeAt({ parents }: Tree, start: number, end: number): AnyNode {
  for (const node of parents.keys()) if (node.start === start && node.end === end) return node;
  throw new SyntaxError("The text is not one function");
}

/** The part of `root` that gives this node its `this`, if one does. */
export function ownerOfThis(node: AnyNode, root: AnyNode, { parents }: Tree): AnyNode | undefined {
  for (let child = node; child !== root; child = parents.get(child)!) {
    const parent = parents.get(child)!;
    if (/^(FunctionExpression|FunctionDeclaration|StaticBlock)$/.test(parent.type)) return parent;
    if (parent.type === "PropertyDefinition" && parent.value === child) return parent;
  }
  return undefined;
}
