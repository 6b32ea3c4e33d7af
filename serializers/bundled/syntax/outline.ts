/**
 * What a script's tokens rule out. They can be read from a TypeScript file, whereas parsing needs the compiled text,
 * and so the debugger, which is slow to start. Each set may hold too much, but never too little.
 */
import jsTokens from "js-tokens";

export interface Outline {
  /** The names that `const`, `using` or `import` declares. */
  readonly constants: ReadonlySet<string>;
  readonly exported: ReadonlySet<string>;
  readonly functionExpressions: ReadonlySet<string>;
}

/** Where a token stands in a declaration such as `const names, [pattern] = value`. */
type Position = "names" | "pattern" | "value" | "outside";

const OPENS = /^[([{]$/;
const CLOSES = /^[)\]}]$/;
const BLANK = /Comment$|^WhiteSpace$|^LineTerminatorSequence$/;
/** The tokenizer takes the slash in TypeScript's `a! / b` for the start of a regular expression. */
const MISREAD = /[\w$)\]]!\s*\/(?!\/)/;

/** Gives nothing if the tokens are in doubt. The text must not be JSX. */
export function readOutline(text: string): Outline | undefined {
  const words = MISREAD.test(text) ? undefined : wordsOf(text);
  return words && {
    constants: namesDeclaredBy(["const", "using", "import"], words),
    exported: namesDeclaredBy(["export"], words),
    functionExpressions: functionExpressionsIn(words),
  };
}

/** Names and punctuation. A template is a pair of parentheses, and any other literal is `0`. */
function wordsOf(text: string): string[] | undefined {
  const words: string[] = [];
  let depth = 0;
  for (const token of jsTokens(text)) {
    const { type, value } = token;
    if (type === "Invalid" || ("closed" in token && !token.closed)) return undefined;
    if (BLANK.test(type)) continue;
    const isKept = type === "IdentifierName" || type === "Punctuator";
    const word = isKept ? value : type === "TemplateHead" ? "(" : type === "TemplateTail" ? ")" : "0";
    depth += OPENS.test(word) ? 1 : CLOSES.test(word) ? -1 : 0;
    if (depth < 0 || word.includes("\\")) return undefined;
    words.push(word);
  }
  return depth === 0 ? words : undefined;
}

function namesDeclaredBy(keywords: readonly string[], words: readonly string[]): Set<string> {
  const names = new Set<string>();
  const around: Position[] = [];
  let position: Position = "outside";
  for (const word of words) {
    if (position === "names" || position === "pattern") names.add(word);
    if (position !== "pattern") position = keywords.includes(word) ? "names" : positionAfter(word, position);
    if (CLOSES.test(word)) position = around.pop()!;
    if (!OPENS.test(word)) continue;
    around.push(position);
    position = position === "names" || position === "pattern" ? "pattern" : "outside";
  }
  return names;
}

/** A declaration without a semicolon seems to go on, which only adds names. */
function positionAfter(word: string, position: Position): Position {
  if (position === "outside" || word === ";") return "outside";
  if (word === ",") return "names";
  return /^([=(]|of|in)$/.test(word) ? "value" : position;
}

/** A function that starts a statement is a declaration. Any other may be an expression. */
function functionExpressionsIn(words: readonly string[]): Set<string> {
  const names = new Set<string>();
  const brackets: string[] = [];
  words.forEach((word, index) => {
    if (OPENS.test(word)) brackets.push(word);
    if (CLOSES.test(word)) brackets.pop();
    if (word !== "function") return;
    const before = words[index - (words[index - 1] === "async" ? 2 : 1)] ?? ";";
    // The head of a `for` has semicolons too.
    const isDeclaration = /^([;{}]|export)$/.test(before) && brackets.at(-1) !== "(";
    if (!isDeclaration) names.add(words[index + (words[index + 1] === "*" ? 2 : 1)]!);
  });
  return names;
}
