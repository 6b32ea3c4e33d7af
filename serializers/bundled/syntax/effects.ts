/** What a function may do to the value of an outside variable. Whatever is not known to be a read counts as more. */
import { ownerOfThis, parseFunction } from "./parse_function.ts";
import { type AnyNode, asNode, contains, namePath, staticName, type Tree, type Variable } from "./tree.ts";
import { membersRead } from "./uses.ts";

/** One mention of a variable. */
export interface Effect {
  /** The properties that lead from the variable to the value concerned. `undefined` stands for any of them. */
  readonly path: readonly (string | undefined)[];
  /**
   * - `read`: nothing changes, and the value goes nowhere.
   * - `escape`: the value goes where it may be changed.
   * - `assign`: something else is put in its place.
   * - `count`: a number in its place goes up or down.
   * - `call`: its `method` is called.
   */
  readonly kind: "read" | "escape" | "assign" | "count" | "call";
  readonly method?: string | undefined;
  /** Whether it happens only when the variable lacks something, in a function that then gives a result. */
  readonly onMiss: boolean;
  /** Whether it only empties the place. */
  readonly resets: boolean;
  /** Whether what is assigned may come from the caller. */
  readonly fromCaller?: boolean;
  /** Whether the value is the class in an `instanceof`. */
  readonly isInstanceTest?: boolean;
  /** Whether the value is only compared, or counted without its new value being used. */
  readonly staysPut?: boolean;
}

/** Methods of built-in types that change nothing and hand out no part of the object. */
const TESTING_METHOD = /^(has|hasOwnProperty|includes|(lastI|i)ndexOf|join|get[A-Z]\w*|to\w*String|toJSON|test|exec)$/;
/** Those that change nothing, but hand out items. */
const LISTING_METHOD =
  /^(at|concat|entries|every|filter|find(Last)?(Index)?|flat(Map)?|forEach|get|keys|map|reduce|slice|some|values|to[A-Z]\w*)$/;
const READING_CALL = /^(JSON\.stringify|Object\.(keys|hasOwn)|Array\.isArray|console\.\w+|String|structuredClone)$/;
const LISTING_CALL = /^(Object\.(values|entries)|Array\.from|Map|Set)$/;
const READING_PLACE = /^(TemplateLiteral|(ForIn|If|While|Switch|Expression)Statement)$/;
const COMPARISON = /^([<>]=?|[=!]==?)$/;
const PASSING_PLACE = /^(Chain|Logical|Conditional|Await)Expression$/;

/** What a method of an array, collection or other built-in type does. */
export function effectOfMethod(method: string | undefined): "read" | "list" | "change" {
  return TESTING_METHOD.test(method ?? "") ? "read" : LISTING_METHOD.test(method ?? "") ? "list" : "change";
}

/** The effects of a function on each outside variable, by name. Its own `this` counts as one. */
export function readEffects(source: string): Map<string, Effect[]> {
  const { tree, root, outside } = parseFunction(source);
  const mentions = outside.map(({ identifier }): [string, AnyNode] => [identifier.name, asNode(identifier)]);
  for (const node of tree.parents.keys()) {
    if (node.type !== "ThisExpression") continue;
    const owner = ownerOfThis(node, root, tree);
    if (!owner || owner === root || tree.parents.get(owner) === root) mentions.push(["this", node]);
  }
  const effects = new Map<string, Effect[]>();
  for (const [name, node] of mentions) {
    const others = mentions.filter(([other]) => other === name).map(([, mention]) => mention);
    const found = effectsAt(node, [], tree).map((effect) => ({ ...effect, onMiss: isOnMiss(node, others, tree) }));
    effects.set(name, [...effects.get(name) ?? [], ...found]);
  }
  return effects;
}

/** Follows the value of `node` outwards, to what is done with it. */
function effectsAt(node: AnyNode, path: Effect["path"], tree: Tree): Omit<Effect, "onMiss">[] {
  const parent = tree.parents.get(node)!;
  const one = (
    kind: Effect["kind"],
    at = path,
    more: Partial<Effect> = {},
  ) => [{ path: at, kind, resets: false, ...more }];
  const count = () => one("count", path, { staysPut: tree.parents.get(parent)!.type === "ExpressionStatement" });
  const items = [...path, undefined];
  if (parent.type === "MemberExpression") {
    if (parent.object !== node) return one("read");
    const key = staticName(parent.property, parent.computed);
    const call = tree.parents.get(parent)!;
    const isCall = call.type === "CallExpression" && call.callee === parent;
    return isCall
      ? one("call", path, { method: key, resets: key === "clear" })
      : effectsAt(parent, [...path, key], tree);
  }
  if (parent.type === "ConditionalExpression" && parent.test === node) return one("read");
  if (PASSING_PLACE.test(parent.type)) return effectsAt(parent, path, tree);
  switch (parent.type) {
    case "BinaryExpression":
      return one("read", path, {
        isInstanceTest: parent.operator === "instanceof" && parent.right === node,
        staysPut: COMPARISON.test(parent.operator),
      });
    case "UpdateExpression":
      return count();
    case "UnaryExpression":
      return one(parent.operator === "delete" ? "assign" : "read");
    case "AssignmentExpression":
      if (parent.left !== node) return one("escape");
      return /^[+-]=$/.test(parent.operator)
        ? count()
        : one("assign", path, { resets: isEmpty(parent.right), fromCaller: isFromCaller(parent.right, tree) });
    case "SpreadElement":
    case "ForOfStatement":
      return one("escape", items);
    case "VariableDeclarator": {
      if (parent.id.type !== "Identifier") {
        return membersRead(node, parent).flatMap((key) => one("escape", [...path, key]));
      }
      const reads = tree.declaredBy(parent)[0]!.references.filter((use) => use.isRead());
      const later = reads.map(({ identifier }) => asNode(identifier)).filter((read) => read.start > parent.end);
      return later.length < reads.length ? one("escape") : later.flatMap((read) => effectsAt(read, path, tree));
    }
    case "CallExpression":
    case "NewExpression": {
      const callee = parent.callee === node ? undefined : namePath(parent.callee)?.join(".") ?? "";
      if (callee === undefined || READING_CALL.test(callee)) return one("read");
      return one("escape", LISTING_CALL.test(callee) ? items : path);
    }
    default:
      // The target of a destructuring assignment.
      if (isInPattern(node, tree)) return one("assign", path, { fromCaller: true });
      return one(READING_PLACE.test(parent.type) ? "read" : "escape");
  }
}

function isInPattern(node: AnyNode, { parents }: Tree): boolean {
  const parent = parents.get(node)!;
  if (parent.type === "AssignmentPattern") return parent.left === node;
  const holder = parent.type === "Property" && parent.value === node ? parents.get(parent)! : parent;
  return /Pattern$|^RestElement$/.test(holder.type);
}

/** Whether an expression reads `this` or a parameter, or a local variable that may hold something of those. */
function isFromCaller(expression: AnyNode, tree: Tree, seen: Set<Variable> = new Set()): boolean {
  if ([...tree.parents.keys()].some((node) => node.type === "ThisExpression" && contains(expression, node))) {
    return true;
  }
  const scopes = [tree.scope];
  for (const scope of scopes) scopes.push(...scope.childScopes);
  return scopes.flatMap(({ references }) => references).some(({ identifier, resolved }) => {
    if (!resolved || seen.has(resolved) || !contains(expression, asNode(identifier))) return false;
    seen.add(resolved);
    return resolved.defs[0]?.type !== "Variable" ||
      resolved.references.some(({ writeExpr }) => writeExpr && isFromCaller(asNode(writeExpr), tree, seen));
  });
}

function isEmpty(node: AnyNode): boolean {
  if (node.type === "Literal") return node.value === null;
  return node.type === "UnaryExpression" ? node.operator === "void" : namePath(node)?.[0] === "undefined";
}

/** Recognises `if (!cache.has(key)) cache.set(...)`, `cache ??= ...` and `if (cached) return cached; cached = ...`. */
function isOnMiss(node: AnyNode, mentions: readonly AnyNode[], tree: Tree): boolean {
  const { parents } = tree;
  const reads = mentions.filter((mention) => mention !== node).flatMap((
    mention,
  ) => [mention, ...aliasesOf(mention, tree)]);
  const tests = (test: AnyNode) => reads.some((read) => contains(test, read));
  let isGuarded = false;
  for (let child = node, parent = parents.get(node); parent; child = parent, parent = parents.get(parent)) {
    if (parent.type.includes("Function")) return isGuarded && givesResult(parent, tree);
    if (parent.type === "AssignmentExpression") isGuarded ||= /^(\?\?|\|\|)=$/.test(parent.operator);
    else if (parent.type === "LogicalExpression") isGuarded ||= parent.right === child && tests(parent.left);
    else if (parent.type === "IfStatement" || parent.type === "ConditionalExpression") isGuarded ||= tests(parent.test);
    else if (parent.type === "BlockStatement") {
      isGuarded ||= parent.body.some((earlier) =>
        earlier.end <= child.start && earlier.type === "IfStatement" && tests(earlier.test) &&
        returns(earlier.consequent)
      );
    }
  }
  return false;
}

/** The mentions of a local variable whose first value comes from this mention. */
function aliasesOf(mention: AnyNode, tree: Tree): AnyNode[] {
  let node = tree.parents.get(mention)!;
  while (/^(Member|Call|Chain)Expression$/.test(node.type)) node = tree.parents.get(node)!;
  if (node.type !== "VariableDeclarator") return [];
  return tree.declaredBy(node).flatMap(({ references }) => references.map(({ identifier }) => asNode(identifier)));
}

function returns(statement: AnyNode): boolean {
  const last = statement.type === "BlockStatement" ? statement.body.at(-1) : statement;
  return last?.type === "ReturnStatement" && Boolean(last.argument);
}

function givesResult(fn: AnyNode, { parents }: Tree): boolean {
  if (fn.type === "ArrowFunctionExpression" && fn.expression) return true;
  return [...parents.keys()].some((node) => node.type === "ReturnStatement" && contains(fn, node) && returns(node));
}
