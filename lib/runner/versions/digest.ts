/** Digests of code. Texts that differ only in comments, spacing, quotes, semicolons and trailing commas share one. */
import { createHash } from "node:crypto";
import jsTokens, { type Token } from "js-tokens";

// Bundled source wraps some calls, and gives some functions another name in their text.
const WRAPPED_CALL = /\$graphkeep\.plain\(([^()]*)\)/g;
const OWN_NAME = /^((?:async\s+)?function\b\s*\*?)[^(]*/;
const REWRITTEN = /\$(?:graphkeep|arguments|importMeta)|^class\b|^(?:async\s*)?\*?\s*\[?""/;

function unwrapped(source: string): string {
  return source.replace(WRAPPED_CALL, "$1").replace(OWN_NAME, "$1");
}

/** Whether this may be the text of a function that bundled source has changed past recognition. */
export function mayBeRewritten(source: string): boolean {
  return REWRITTEN.test(unwrapped(source));
}

function hash(text: string, length: number): string {
  return createHash("sha256").update(text).digest("base64url").slice(0, length);
}

/** `more` is whatever else tells the function apart. */
export function digestOfCode(source: string, more: readonly string[] = []): string {
  return hash(JSON.stringify([wordsOf(unwrapped(source)), more]), 16);
}

const BLANKS = new Set(["WhiteSpace", "LineTerminatorSequence", "SingleLineComment", "MultiLineComment"]);
/** A line break ends these statements. */
const ENDS_AT_LINE = /^(?:return|break|continue|yield)$/;
/** Without a semicolon before it, such a token would go on with the statement before. */
const GOES_ON = /^[([`+\-/*]/;

/** The tokens that bear on what the code does, each in one spelling. */
function wordsOf(source: string): string[] {
  const words: string[] = [];
  /** For each open bracket, the word before it. */
  const openers: (string | undefined)[] = [];
  let [closed, hasBreak, hasSemicolon] = [undefined as string | undefined, false, false];
  for (const token of jsTokens(source)) {
    const { type, value } = token;
    const last = words.at(-1) ?? "";
    if (BLANKS.has(type)) {
      hasBreak ||= /[\n\r\u2028\u2029]/.test(value);
    } else if (value === ";") {
      const isBody = last === "else" || (last === ")" && /^(?:if|for|while)$/.test(closed ?? ""));
      if (isBody || openers.at(-1) === "for") words.push(value);
      else hasSemicolon = true;
    } else {
      const isEnded = hasSemicolon || hasBreak;
      const isBareReturn = isEnded && ENDS_AT_LINE.test(last) && value !== "}";
      if (isBareReturn || (hasSemicolon && GOES_ON.test(value)) || (isEnded && /^(?:\+\+|--)$/.test(value))) {
        words.push(";");
      }
      [hasBreak, hasSemicolon] = [false, false];
      if (/^[([{]$/.test(value)) openers.push(value === "(" ? last : undefined);
      else if (/^[)\]}]$/.test(value)) {
        closed = openers.pop();
        // After another comma or a bracket, it makes a hole.
        if (last === "," && !/^[,[]$/.test(words.at(-2)!)) words.pop();
      } else if (value === "=>" && last === ")" && words.at(-3) === "(") words.splice(-3, 3, words.at(-2)!);
      words.push(spelling(token));
    }
  }
  return words;
}

function spelling({ type, value }: Token): string {
  if (type === "StringLiteral") return `"${value.slice(1, -1).replace(/\\(["'])|(\\[^])/g, "$1$2")}"`;
  return value.replaceAll("\r\n", "\n");
}

const VERSION_1_TOKEN = /\/\/.*|\/\*[^]*?\*\/|(["'`])(?:\\[^]|(?!\1)[^\\])*\1|[\p{ID_Continue}$]+|[^\s;]/gu;

export const VERSION_1_DIGEST_LENGTH = 12;

/** The digest that the paused runs of release 0.1.0 hold. */
export function version1Digest(source: string): string {
  const tokens = (unwrapped(source).match(VERSION_1_TOKEN) ?? []).filter((token) => !/^\/[/*]/.test(token));
  const code = tokens.map((token, index) => {
    if (token === "," && /^[)\]}]$/.test(tokens[index + 1]!)) return "";
    return `${token.length > 1 && token[0] === "'" ? `"${token.slice(1, -1)}"` : token} `;
  });
  return hash(code.join("").replace(/\( (\S+) \) = > /g, "$1 = > "), VERSION_1_DIGEST_LENGTH);
}
