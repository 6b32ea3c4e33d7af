/** Python's regular expressions. */
import type { RE2JS } from "re2js";
import { messageOf } from "../../../base/issues.ts";
import { linearPattern, withMatchLimit } from "../../../base/pattern.ts";

// Python's classes cover every script, and JavaScript's only ASCII.
const WORD = "\\p{L}\\p{N}_";
const IN_CLASS: Readonly<Record<string, string>> = { "\\w": WORD, "\\d": "\\p{Nd}", "\\D": "\\P{Nd}" };
const OUTSIDE: Readonly<Record<string, string>> = {
  ...IN_CLASS,
  "\\w": `[${WORD}]`,
  "\\W": `[^${WORD}]`,
  "\\b": `(?:(?<=[${WORD}])(?![${WORD}])|(?<![${WORD}])(?=[${WORD}]))`,
  "\\B": `(?:(?<=[${WORD}])(?=[${WORD}])|(?<![${WORD}])(?![${WORD}]))`,
  "\\A": "(?<![^])",
  "\\Z": "(?![^])",
  "(?P<": "(?<",
  "{": "\\{",
  "}": "\\}",
  "]": "\\]",
};
const TOKEN = /\[\^?\]?(?:\\[^]|[^\]\\])*\]|\\[^]|\(\?P<|\(\?P=\w+\)|\{(?:\d+,?\d*|,\d+)\}|[{}\]$]/gu;

/** With the `u` flag, only punctuation that means something may be escaped. */
function literal(token: string): string {
  return /^\\[^A-Za-z\d]$/u.test(token) ? `\\u{${token.codePointAt(1)!.toString(16)}}` : token;
}

function characterClass(token: string): string {
  let hasNonWord = false;
  const rest = token.replace(/^(\[\^?)\](?=[^])/, "$1\\]").replace(/\\[^]/gu, (escape) => {
    hasNonWord ||= escape === "\\W";
    // \W cannot be spelt inside a class. An empty class keeps its place.
    return escape === "\\W" ? "\\P{Any}" : IN_CLASS[escape] ?? literal(escape);
  });
  if (!hasNonWord) return rest;
  return `(?:${token[1] === "^" ? "" : `[^${WORD}]|`}(?=[${WORD}])${rest})`;
}

const AT_END = "(?=\\n?$)";
const MAX_PATTERN_CHARS = 10_000;

/** Throws a `SyntaxError` for a pattern that cannot be used. */
export function compilePattern(pattern: string): RegExp {
  if (pattern.length > MAX_PATTERN_CHARS) {
    throw new SyntaxError(`The pattern has more than ${MAX_PATTERN_CHARS} characters. Split it`);
  }
  const [prefix = "", flags = ""] = /^\(\?([ims]+)\)/.exec(pattern) ?? [];
  const source = pattern.slice(prefix.length).replace(TOKEN, (token) => {
    if (token[0] === "[") return characterClass(token);
    // Python's $ also matches before a last line break, and every history entry ends with one.
    if (token === "$") return flags.includes("m") ? token : AT_END;
    if (token.startsWith("(?P=")) return `\\k<${token.slice(4, -1)}>`;
    return OUTSIDE[token] ?? literal(token).replace(/^\{,/, "{0,");
  });
  try {
    return new RegExp(source, `gu${flags}`);
  } catch (error) {
    throw new SyntaxError(`The pattern cannot be used: ${messageOf(error).split(": ").at(-1)}`);
  }
}

/** Only a repeated group can take exponential time. Other patterns are far quicker on JavaScript's engine. */
const REPEATED_GROUP = /\)[*+{]/;

/** The linear-time form of a pattern that needs one and has one. */
async function linearIfNeeded(pattern: RegExp): Promise<RE2JS | undefined> {
  return REPEATED_GROUP.test(pattern.source) ? await linearPattern(pattern) : undefined;
}

/** Python's `re.search`: whether the pattern is found in each text. */
export async function searchEach(pattern: RegExp, texts: readonly string[]): Promise<boolean[]> {
  const { source, flags } = pattern;
  // The linear engine has no lookahead, and at the very end it makes no difference whether a line break is taken.
  const linear = await linearIfNeeded(
    source.endsWith(AT_END) ? new RegExp(`${source.slice(0, -AT_END.length)}\\n?$`, flags) : pattern,
  );
  const search = (): boolean[] => texts.map((text) => linear?.test(text) ?? text.search(pattern) >= 0);
  return await withMatchLimit(search, "The pattern", texts.length);
}

/** Python's `re.findall`: each match, its only group, or the list of its groups. */
export async function findAll(pattern: RegExp, text: string): Promise<unknown[]> {
  const linear = await linearIfNeeded(pattern);
  return await withMatchLimit(() =>
    Array.from(linear?.matchAll(text) ?? text.matchAll(pattern), ([whole, ...groups]) => {
      const texts = groups.map((group) => group ?? "");
      return texts.length > 1 ? texts : texts[0] ?? whole;
    })
  );
}
