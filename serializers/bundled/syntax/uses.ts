/** How a function uses what it takes from outside: a variable, `import.meta`, or a module that it imports. */
import type { ImportExpression } from "acorn";
import { type AnyNode, asNode, type Place, staticName, type Tree } from "./tree.ts";

export interface Use {
  written: boolean;
  /** The properties that it reads by name. */
  readonly members: Set<string>;
  /** Whether it also uses the value in any other way. */
  whole: boolean;
  /** The places where it is called directly. */
  readonly calls: Place[];
  /** Every place that names it. */
  readonly places: (Place & { readonly isShorthand: boolean })[];
  /** The strings that it is called with, where a call has one literal argument. */
  readonly literals: Set<string>;
  /** Whether it is used in any other way than in such a call or in `typeof`. */
  beyondLiterals: boolean;
}

/** What a call of `import()` asks for. */
export interface ImportRequest {
  readonly specifier: string;
  /** From `{ with: { type } }`. */
  readonly type: string | undefined;
}

const IMPORT_OPTIONS = /^\{with:\{type:["'](\w+)["'],?\},?\}$/;
const OPENS_FILE = /^(read|open|l?stat|exists|create(Require|ReadStream)$|fetch$|Worker$)/;
const EXTENDS_PATH = /^(URL|parse|join|resolve)$/;
const SPELLS_PATH = /^(URL|String|fileURLToPath|fromFileUrl|resolve)$/;

export function newUse(): Use {
  return {
    written: false,
    members: new Set(),
    whole: false,
    calls: [],
    places: [],
    literals: new Set(),
    beyondLiterals: false,
  };
}

/** Adds what is done with the value of `node`. */
export function noteUse(use: Use, node: AnyNode, { parents }: Tree): void {
  const parent = parents.get(node)!;
  for (const member of membersRead(node, parent)) {
    if (member === undefined) use.whole = true;
    else use.members.add(member);
  }
  const callee = parent.type === "CallExpression" ? parent.callee : "tag" in parent ? parent.tag : undefined;
  if (callee === node) use.calls.push({ start: node.start, end: node.end });
  const property = parent.type === "AssignmentPattern" && parent.left === node ? parents.get(parent)! : parent;
  use.places.push({
    start: node.start,
    end: node.end,
    isShorthand: property.type === "Property" && property.shorthand,
  });
  const [only, more] = callee === node && parent.type === "CallExpression" ? parent.arguments : [];
  const literal = only && !more ? stringIn(only) : undefined;
  if (literal !== undefined) use.literals.add(literal);
  else use.beyondLiterals ||= parent.type !== "UnaryExpression";
}

function stringIn(node: AnyNode): string | undefined {
  if (node.type === "TemplateLiteral" && node.expressions.length === 0) {
    return node.quasis[0]!.value.cooked ?? undefined;
  }
  return node.type === "Literal" && typeof node.value === "string" ? node.value : undefined;
}

/** `undefined` stands for any use but reading one known property. */
export function membersRead(node: AnyNode, parent: AnyNode): (string | undefined)[] {
  if (parent.type === "MemberExpression" && parent.object === node) {
    return [staticName(parent.property, parent.computed)];
  }
  if (parent.type !== "VariableDeclarator" || parent.init !== node || parent.id.type !== "ObjectPattern") {
    return [undefined];
  }
  return parent.id.properties.map((part) => part.type === "Property" ? staticName(part.key, part.computed) : undefined);
}

/** Gives nothing when the request is computed. */
export function requestOf({ source, options }: ImportExpression, text: string): ImportRequest | undefined {
  const specifier = stringIn(source);
  const type = options
    ? IMPORT_OPTIONS.exec(text.slice(options.start, options.end).replace(/\s/g, ""))?.[1]
    : undefined;
  return specifier && (type || !options) ? { specifier, type } : undefined;
}

/** Adds what is done with the module that `call` imports. False when nothing is. */
export function noteImport(use: Use, call: AnyNode, tree: Tree): boolean {
  const isAwaited = tree.parents.get(call)!.type === "AwaitExpression";
  const module = isAwaited ? tree.parents.get(call)! : call;
  const parent = tree.parents.get(module)!;
  if (!isAwaited) use.whole = true;
  else if (parent.type === "VariableDeclarator" && parent.id.type === "Identifier") {
    const reads = tree.declaredBy(parent)[0]!.references.filter((reference) => reference.isRead());
    for (const { identifier } of reads) noteUse(use, asNode(identifier), tree);
  } else noteUse(use, module, tree);
  return parent.type !== "ExpressionStatement" && (use.whole || use.members.size > 0);
}

/** Whether this `import.meta` is the start of a path to a file, as in `new URL("./a", import.meta.url)`. */
export function findsFiles(meta: AnyNode, tree: Tree): boolean {
  const parent = tree.parents.get(meta)!;
  return leadsToFile(parent, membersRead(meta, parent).includes("dirname"), tree);
}

/** Follows a module's location, or its folder, through the calls and variables that it is handed to. */
function leadsToFile(node: AnyNode, isFolder: boolean, tree: Tree, seen: Set<AnyNode> = new Set()): boolean {
  if (seen.has(node)) return false;
  seen.add(node);
  if (node.type === "VariableDeclarator") {
    const reads = tree.declaredBy(node).flatMap(({ references }) => references).filter((use) => use.isRead());
    return reads.some(({ identifier }) => leadsToFile(asNode(identifier), isFolder, tree, seen));
  }
  const parent = tree.parents.get(node)!;
  if (parent.type === "VariableDeclarator") return leadsToFile(parent, isFolder, tree, seen);
  if (parent.type === "MemberExpression") {
    const key = staticName(parent.property, parent.computed);
    return key === "replace" || (/^(href|pathname)$/.test(key ?? "") && leadsToFile(parent, isFolder, tree, seen));
  }
  if (!("callee" in parent)) return isFolder && /^(TemplateLiteral|BinaryExpression|Property)$/.test(parent.type);
  const { callee } = parent;
  const name = staticName(callee.type === "MemberExpression" ? callee.property : callee, false) ?? "";
  if (OPENS_FILE.test(name) || (EXTENDS_PATH.test(name) && parent.arguments.length > 1)) return true;
  if (name === "dirname" || SPELLS_PATH.test(name)) {
    return leadsToFile(parent, isFolder || name === "dirname", tree, seen);
  }
  return isFolder && name !== "basename";
}
