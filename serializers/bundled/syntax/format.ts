/** Lays out a function that Node's type stripping has left full of gaps, or that tsx has put on one line. */
import type { AnyNode, Comment } from "acorn";
import { print } from "esrap";
import language from "esrap/languages/ts";
import { canonicalText, isVoidZero, parseSource } from "./canonical.ts";

const ESCAPE = /\\(?:x([89A-F][\dA-F])|u([\dA-F]{4})|u\{([\dA-F]+)\}|[^])/g;
const VISIBLE = /^[\p{L}\p{M}\p{N}\p{P}\p{S}]$/u;

/** `isMinified` also respells what esbuild has shortened or escaped. A text that would change its meaning is kept. */
export function formatSource(source: string, kind: string, isMinified: boolean): string {
  const comments: Comment[] = [];
  const root = parseSource(source, kind, comments);
  const meaning = canonicalText(root);
  if (isMinified) respell(root, !/\bundefined\b(?!["'])/.test(source));
  try {
    const { code } = print(root as never, language({ quotes: "double", comments: comments as never }), {
      indent: "  ",
    });
    return canonicalText(parseSource(code, kind)) === meaning ? code : source;
  } catch {
    // The printer does not know all that the parser does.
    return source;
  }
}

function respell(node: AnyNode, hasUndefined: boolean): void {
  if (hasUndefined && isVoidZero(node)) return void Object.assign(node, { type: "Identifier", name: "undefined" });
  if (node.type === "Literal" && typeof node.value === "number") node.raw = String(node.value);
  if (node.type === "Literal" && typeof node.value === "string") node.raw = unescaped(node.raw!);
  if (node.type === "TemplateElement") node.value.raw = unescaped(node.value.raw);
  if (node.type === "Property" && !node.computed && node.key.type === "Identifier" && node.key.name !== "__proto__") {
    const variable = node.value.type === "AssignmentPattern" ? node.value.left : node.value;
    node.shorthand = variable.type === "Identifier" && variable.name === node.key.name;
  }
  // A tag sees how its template is spelled.
  const children = node.type === "TaggedTemplateExpression" ? [node.tag, node.quasi.expressions] : Object.values(node);
  for (const child of children.flat()) if (typeof child?.type === "string") respell(child, hasUndefined);
}

function unescaped(raw: string): string {
  return raw.replace(ESCAPE, (escape, ...digits) => {
    const character = String.fromCodePoint(parseInt(digits[0] ?? digits[1] ?? digits[2] ?? "0", 16));
    return VISIBLE.test(character) ? character : escape;
  });
}
