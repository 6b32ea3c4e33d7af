/** How a function uses what it takes from outside: a variable, `import.meta`, or a module that it imports. */
import type { ImportExpression } from "acorn";
import { type AnyNode, asNode, staticName, type Tree } from "./tree.ts";

export interface Use {
  written: boolean;
  /** The properties that it reads by name. */
  readonly members: Set<string>;
  /** Whether it also uses the value in any other way. */
  whole: boolean;
  /** The places where it is called directly. */
  readonly calls: AnyNode[];
}

/** What a call of `import()` asks for. */
export interface ImportRequest {
  readonly specifier: string;
  /** From `{ with: { type } }`. */
  readonly type: string | undefined;
}

const IMPORT_OPTIONS = /^\{with:\{type:["'](\w+)["'],?\},?\}$/;
const READING_METHOD = new RegExp(
  "^(at|concat|entries|every|filter|find(Last)?(Index)?|flat(Map)?|forEach|get|has|includes|(lastI|i)ndexOf|join|keys|" +
    "map|reduce|slice|some|values|to[A-Z]\\w*|(starts|ends)With|split|trim|replace(All)?|test|(safeP|p)arse)$",
);
const READING_PLACE = /^(Binary|Conditional|Logical)Expression$|^(TemplateLiteral|SpreadElement|For(Of|In)Statement)$/;
const OPENS_FILE = /^(read|open|l?stat|exists|create(Require|ReadStream)$|fetch$|Worker$)/;
const EXTENDS_PATH = /^(URL|parse|join|resolve)$/;
const SPELLS_PATH = /^(URL|String|fileURLToPath|fromFileUrl|resolve)$/;

export function newUse(): Use {
  return { written: false, members: new Set(), whole: false, calls: [] };
}

/** Adds what is done with the value of `node`. */
export function noteUse(use: Use, node: AnyNode, { parents }: Tree): void {
  const parent = parents.get(node)!;
  for (const member of membersRead(node, parent)) {
    if (member === undefined) use.whole = true;
    else use.members.add(member);
  }
  const callee = parent.type === "CallExpression" ? parent.callee : "tag" in parent ? parent.tag : undefined;
  if (callee === node) use.calls.push(node);
}

/** `undefined` stands for any use but reading one known property. */
function membersRead(node: AnyNode, parent: AnyNode): (string | undefined)[] {
  if (parent.type === "MemberExpression" && parent.object === node) {
    return [staticName(parent.property, parent.computed)];
  }
  if (parent.type !== "VariableDeclarator" || parent.init !== node || parent.id.type !== "ObjectPattern") {
    return [undefined];
  }
  return parent.id.properties.map((part) => part.type === "Property" ? staticName(part.key, part.computed) : undefined);
}

/** Whether this mention of a variable leaves the object in it as it is, and hands that object to no one. */
export function isOnlyRead(variable: AnyNode, { parents }: Tree): boolean {
  let [node, parent] = [variable, parents.get(variable)!];
  while ((parent.type === "MemberExpression" && parent.object === node) || parent.type === "ChainExpression") {
    [node, parent] = [parent, parents.get(parent)!];
  }
  if (parent.type === "CallExpression" && parent.callee === node) {
    return node.type === "MemberExpression" && READING_METHOD.test(staticName(node.property, node.computed) ?? "");
  }
  if (node === variable) return READING_PLACE.test(parent.type) || !membersRead(node, parent).includes(undefined);
  if (parent.type === "UnaryExpression") return parent.operator !== "delete";
  return parent.type !== "UpdateExpression" && !(parent.type === "AssignmentExpression" && parent.left === node);
}

/** Gives nothing when the request is computed. */
export function requestOf({ source, options }: ImportExpression, text: string): ImportRequest | undefined {
  const isPlainTemplate = source.type === "TemplateLiteral" && source.expressions.length === 0;
  const specifier = isPlainTemplate ? source.quasis[0]!.value.cooked : staticName(source, true);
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
