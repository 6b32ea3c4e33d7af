/** Python's regular expressions on JavaScript's engine. */
import { messageOf } from "../../../base/issues.ts";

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
    if (token === "$") return flags.includes("m") ? token : "(?=\\n?$)";
    if (token.startsWith("(?P=")) return `\\k<${token.slice(4, -1)}>`;
    return OUTSIDE[token] ?? literal(token).replace(/^\{,/, "{0,");
  });
  try {
    return new RegExp(source, `gu${flags}`);
  } catch (error) {
    throw new SyntaxError(`The pattern cannot be used: ${messageOf(error).split(": ").at(-1)}`);
  }
}

const MAX_SECONDS = 2;
let sandbox: { match?: () => unknown } | undefined;

/** Matches under a time limit, since a pattern from a file can backtrack for ever and no signal stops it. */
export async function withMatchLimit<T>(match: () => T): Promise<T> {
  const vm = await import("node:vm");
  sandbox ??= vm.createContext({});
  sandbox.match = match;
  try {
    return vm.runInContext("match()", sandbox, { timeout: MAX_SECONDS * 1000 });
  } catch (error) {
    if ((error as { code?: string }).code !== "ERR_SCRIPT_EXECUTION_TIMEOUT") throw error;
    throw new Error(`The pattern was still matching after ${MAX_SECONDS} s. Simplify it`);
  } finally {
    delete sandbox.match;
  }
}

/** Python's `re.findall`: each match, its only group, or the list of its groups. */
export function findAll(pattern: RegExp, text: string): unknown[] {
  return Array.from(text.matchAll(pattern), ([whole, ...groups]) => {
    const texts = groups.map((group) => group ?? "");
    return texts.length > 1 ? texts : texts[0] ?? whole;
  });
}
