/**
 * Makes a class's source safe to evaluate again. Whatever ran when the class was defined is cut out, because its
 * results are saved as values. A class with private members also gains a way to make an instance without running
 * the constructor. Any other class keeps its text.
 */
import type { Class, MethodDefinition, PropertyDefinition } from "acorn";
import { LOADER } from "../format.ts";
import { type AnyNode, type Edit, insert, namePath, type Problem, replace, staticName, type Tree } from "./tree.ts";

/** A property that evaluating the class creates. */
export interface Member {
  readonly key: string | symbol;
  readonly static: boolean;
  /** For a method or accessor: its slot in the descriptor, its text, and its `length`. */
  readonly method?: { readonly part: "value" | "get" | "set"; readonly text: string; readonly length: number };
  /** For a static field: the value that the saved source gives it. */
  readonly value?: unknown;
}

export interface ClassSyntax {
  readonly members: readonly Member[];
  /** The text of everything in the body. */
  readonly elements: readonly { readonly text: string; readonly static: boolean }[];
  readonly derived: boolean;
  /** The variable after `extends`. */
  readonly heritage: string | undefined;
  /** The keys of computed instance fields, such as `["keys", "id"]`, by the variable that stands for each. */
  readonly fieldKeys: ReadonlyMap<string, readonly string[]>;
  readonly privateNames: ReadonlySet<string>;
  /** The private instance fields, in order. */
  readonly privateFields: readonly string[];
  /** Whether an instance has any private member. */
  readonly brands: boolean;
  /** Whether the constructor may return an object of its choice. */
  readonly returnsObject: boolean;
  readonly length: number;
  /** Parts of the text that are replaced, so the variables in them are not used. */
  readonly cuts: readonly Edit[];
  readonly insertions: readonly Edit[];
  readonly refusal: Problem | undefined;
}

export const ASSIGN_IN_CONSTRUCTOR = "Assign that field in the constructor";

const HOOK = `static { ${LOADER}.open((code) => eval(code)); }`;

/** The key of a member, if it is a literal, a well-known symbol or `Symbol.for` a literal. */
export function knownKey({ key, computed }: { key: AnyNode; computed: boolean }): string | symbol | undefined {
  if (key.type === "CallExpression" && namePath(key.callee)?.join(".") === "Symbol.for") {
    const description = key.arguments[0] && staticName(key.arguments[0], true);
    return description === undefined ? undefined : Symbol.for(description);
  }
  if (key.type !== "MemberExpression") return staticName(key, computed);
  if (key.object.type !== "Identifier" || key.object.name !== "Symbol") return undefined;
  const symbol = Reflect.get(Symbol, staticName(key.property, key.computed) ?? "");
  return typeof symbol === "symbol" ? symbol : undefined;
}

/** The `length` of a function with these parameters. */
export function lengthOf(params: readonly AnyNode[]): number {
  const optional = params.findIndex(({ type }) => type === "AssignmentPattern" || type === "RestElement");
  return optional < 0 ? params.length : optional;
}

export function readClass(node: Class, text: string, tree: Tree): ClassSyntax {
  const slice = ({ start, end }: AnyNode) => text.slice(start, end);
  const elements = node.body.body.filter((element) => element.type !== "StaticBlock");
  const privates = elements.filter(({ key }) => key.type === "PrivateIdentifier");
  const brands = privates.some((element) => !element.static);
  // A class that was loaded before already has its hook and its guards.
  const hook = node.body.body.find((element) => slice(element).replace(/\s+/g, " ") === HOOK);
  const guard = brands && !hook;
  const members: Member[] = [];
  const fieldKeys = new Map<string, string[]>();
  const cuts: Edit[] = [];
  const insertions: Edit[] = [];
  let refusal: Problem | undefined;

  const readMethod = (method: MethodDefinition, index: number) => {
    if (method.key.type === "PrivateIdentifier") return;
    const key = knownKey(method) ?? `$key${index}`;
    if (knownKey(method) === undefined) cuts.push(replace(method.key, JSON.stringify(key)));
    const own = method.static ? slice(method).replace(/^static(\s|\/\*[^]*?\*\/|\/\/.*)*/, "") : slice(method);
    const part = method.kind === "get" || method.kind === "set" ? method.kind : "value";
    members.push({ key, static: method.static, method: { part, text: own, length: lengthOf(method.value.params) } });
  };
  const readStaticField = (field: PropertyDefinition) => {
    const key = knownKey(field);
    if (key === undefined && field.computed) return void cuts.push(replace(field, ";"));
    const literal = field.value?.type === "Literal" && !field.value.regex ? field.value : undefined;
    if (field.value && !literal) {
      cuts.push(replace({ start: field.key.end, end: field.end }, field.computed ? "];" : ";"));
    }
    if (key !== undefined) members.push({ key, static: true, value: literal?.value });
  };
  const readField = ({ key, computed, value }: PropertyDefinition) => {
    if (computed && knownKey({ key, computed }) === undefined) {
      const path = namePath(key);
      if (path) {
        const variable = path.length === 1 ? path[0]! : `$field${fieldKeys.size + 1}`;
        fieldKeys.set(variable, path);
        if (path.length > 1) cuts.push(replace(key, variable));
      } else refusal = { problem: "is a class that computes the name of a field", fix: ASSIGN_IN_CONSTRUCTOR };
    }
    // A function or literal runs nothing, and a function takes its name from the field only when it stands alone.
    if (guard && value && !/FunctionExpression$|^Literal$/.test(value.type)) {
      insertions.push(insert(value.start, `${LOADER}.blank ? void 0 : (`), insert(value.end, ")"));
    }
  };

  let constructor: MethodDefinition | undefined;
  for (const [index, element] of node.body.body.entries()) {
    if (element.type === "StaticBlock") cuts.push(replace(element, element === hook ? slice(hook) : ";"));
    else if (element.type === "PropertyDefinition") (element.static ? readStaticField : readField)(element);
    else if (element.kind === "constructor") constructor = element;
    else readMethod(element, index);
  }
  if (guard && constructor) {
    // The original becomes an arrow, so that not even its parameters' defaults run for a blank instance.
    const { start, body, params } = constructor.value;
    const blank = `if (${LOADER}.blank) return${node.superClass ? " super()" : ""};`;
    const close = text.slice(params.at(-1)?.end ?? start, body.start).replace(/\/\*[^]*?\*\/|\/\/.*/g, blanks);
    const afterParams = body.start - close.length + close.lastIndexOf(")") + 1;
    insertions.push(
      insert(start, `(...${LOADER}Args) { ${blank} return (`),
      insert(afterParams, " =>"),
      insert(body.end, `)(...${LOADER}Args); }`),
    );
  }
  if (privates.length > 0 && !hook) insertions.push(insert(node.body.end - 1, `; ${HOOK}\n`));

  const parent = node.superClass;
  if (parent) cuts.push(replace(parent, /^(Identifier|Literal)$/.test(parent.type) ? slice(parent) : "class {}"));
  const privateName = ({ key }: (typeof privates)[number]) => slice(key);
  return {
    members,
    elements: node.body.body.map((part) => ({ text: slice(part), static: part.type === "StaticBlock" || part.static })),
    derived: Boolean(parent),
    heritage: parent?.type === "Identifier" ? parent.name : undefined,
    fieldKeys,
    privateNames: new Set(privates.map(privateName)),
    privateFields: privates.filter((field) => field.type === "PropertyDefinition" && !field.static).map(privateName),
    brands,
    returnsObject: !hook && constructor !== undefined && returnsValue(constructor.value, tree),
    length: constructor && !guard ? lengthOf(constructor.value.params) : 0,
    cuts,
    insertions,
    refusal,
  };
}

function blanks(comment: string): string {
  return " ".repeat(comment.length);
}

function returnsValue(fn: AnyNode, { parents }: Tree): boolean {
  return [...parents.keys()].some((node) => {
    if (node.type !== "ReturnStatement" || !node.argument || node.argument.type === "ThisExpression") return false;
    let owner = parents.get(node)!;
    while (!owner.type.includes("Function")) owner = parents.get(owner)!;
    return owner === fn;
  });
}
