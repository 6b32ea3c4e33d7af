/** Tells whether two texts are the same function, as different compilers spell it. It needs the parser alone. */
import { type AnyNode, type Comment, type ObjectExpression, parse, type TemplateLiteral } from "acorn";

/** Parses leniently, because a function's text is cut out of surroundings that made it legal. */
export const LENIENT = {
  ecmaVersion: "latest",
  allowImportExportEverywhere: true,
  allowReturnOutsideFunction: true,
  allowSuperOutsideMethod: true,
  checkPrivateFields: false,
} as const;

/** What says nothing of a node's meaning. */
const SPELLING = new Set(["start", "end", "loc", "raw", "shorthand"]);

/** The node of a saved function, class or method. Throws a `SyntaxError` for any other text. */
export function parseSource(source: string, kind: string, onComment: Comment[] = []): AnyNode {
  const text = kind === "method" ? `({${source}\n})` : `(${source}\n)`;
  const [statement, more] = parse(text, { ...LENIENT, locations: true, onComment }).body;
  const expression = statement?.type === "ExpressionStatement" && !more ? statement.expression : undefined;
  const nodes = kind === "method" ? (expression as ObjectExpression | undefined)?.properties : [expression];
  if (nodes?.length !== 1 || !nodes[0]) throw new SyntaxError("The text is not one function");
  return nodes[0];
}

/** A text that leaves out layout, comments and the spelling of literals. */
export function canonicalText(root: AnyNode): string {
  return JSON.stringify(root, (key, value) => {
    if (SPELLING.has(key) || typeof value === "bigint") return undefined;
    if (typeof value === "number") return `#${value}`;
    if (Array.isArray(value)) return value.filter((item) => item?.type !== "EmptyStatement");
    if (value?.type === "TaggedTemplateExpression") {
      const { quasis, expressions } = value.quasi as TemplateLiteral;
      return { tag: value.tag, texts: quasis.map(({ value }) => value.raw), expressions };
    }
    if (isVoidZero(value)) return { type: "Identifier", name: "undefined" };
    return textParts(value) || isSum(value) ? { sum: termsOf(value) } : value;
  });
}

/** What esbuild writes for `undefined`. */
export function isVoidZero(node: AnyNode | null): boolean {
  return node?.type === "UnaryExpression" && node.operator === "void" && node.argument.type === "Literal";
}

function isSum(node: AnyNode | null): node is AnyNode & { type: "BinaryExpression" } {
  return node?.type === "BinaryExpression" && node.operator === "+";
}

/** The pieces of a string or template. */
function textParts(node: AnyNode | null): (string | AnyNode)[] | undefined {
  if (node?.type === "Literal") return typeof node.value === "string" ? [node.value] : undefined;
  if (node?.type !== "TemplateLiteral") return undefined;
  return node.quasis.flatMap(({ value }, index) => [value.cooked!, ...node.expressions.slice(index, index + 1)]);
}

/** The terms of `a + b + c`. Texts next to each other are joined, as esbuild joins them. */
function termsOf(node: AnyNode): (AnyNode | (string | AnyNode)[])[] {
  const terms = isSum(node) ? termsOf(node.left) : [];
  const last = isSum(node) ? node.right : node;
  const inner = isSum(last) ? termsOf(last) : [textParts(last) ?? last];
  const [before, term] = [terms.at(-1), inner.length === 1 ? inner[0]! : last];
  if (Array.isArray(before) && Array.isArray(term)) before.push(`${before.pop()}${term[0]}`, ...term.slice(1));
  else terms.push(term);
  return terms;
}
