/** Finds what was asked for in a reply's text: JSON, a program or a label. Models wrap these in prose and fences. */
import { normalizeWords, spells } from "../base/words.ts";

function tryJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

/** The contents of each fenced block, with its language. */
function fencedBlocks(text: string): { language: string; body: string }[] {
  return [...text.matchAll(/^[ \t]*(`{3,})[ \t]*(\w*)[^\n`]*\n([\s\S]*?)\1[ \t\r]*$/gm)]
    .map(([, , language, body]) => ({ language: language!.toLowerCase(), body: body! }));
}

/** The reply as JSON, or else its last object (or list), or `undefined`. */
export function jsonIn(text: string, wanted: "object" | "array" = "object"): unknown {
  const whole = tryJson(text);
  if (whole !== undefined) return whole;
  const last = lastSpan(text, wanted === "array" ? /\[/g : /\{\s*(?:["'}]|\w+\s*:)/g);
  // A broken last object is no reason to trust an earlier draft, or a part of it.
  return tryJson(last ?? fencedBlocks(text).at(-1)?.body ?? "");
}

/** The last bracketed span that starts with `opening`, and is not inside another. */
function lastSpan(text: string, opening: RegExp): string | undefined {
  let last: string | undefined;
  for (let start; (start = opening.exec(text)?.index) !== undefined;) {
    let end = start;
    let depth = 0;
    let quoted = false;
    do {
      const char = text[end++]!;
      if (char === '"') quoted = !quoted;
      else if (quoted) end += Number(char === "\\");
      else depth += Number("{[".includes(char)) - Number("}]".includes(char));
    } while (depth > 0 && end < text.length);
    last = text.slice(start, end);
    opening.lastIndex = end;
  }
  return last;
}

/** The JavaScript in a reply: its last block in that language, or else its last block, or else all of it. */
export function programIn(reply: string): string {
  const blocks = fencedBlocks(reply);
  return (blocks.findLast(({ language }) => /^(m?js|javascript)$/.test(language)) ?? blocks.at(-1))?.body ?? reply;
}

// Chinese and Japanese have no spaces, so each of their characters counts as a word.
const WORD =
  /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}]|(?:(?![\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}])[\p{L}\p{N}\p{M}])+/gu;

function wordsOf(text: string): string {
  return ` ${text.normalize("NFKC").toLowerCase().match(WORD)?.join(" ") ?? ""} `;
}

/**
 * The label that a reply is, whatever its case, quotes or full stop. With `inSentence`, the one label that the reply
 * mentions. That does not suit a verdict or an approval, since a sentence can negate a label in many ways.
 */
export function labelIn(reply: unknown, labels: readonly string[], { inSentence = false } = {}): string | undefined {
  if (typeof reply !== "string") return labels.find((label) => spells(label, reply));
  const spelledAs = (words: string): string | undefined => labels.find((label) => normalizeWords(label) === words);
  const whole = labels.find((label) => label === reply.trim()) ?? spelledAs(normalizeWords(reply));
  if (whole !== undefined || inSentence) return whole ?? onlyMentioned(reply, labels);
  return labels.find((label) => spells(label, reply)) ??
    spelledAs(normalizeWords(reply).replace(/^["'*`]{1,3}|["'*`.。!]{1,5}$/g, ""));
}

/** Matches whole words, so "unsafe" and "not safe" do not mention `safe`. Several labels give `undefined`. */
function onlyMentioned(reply: string, labels: readonly string[]): string | undefined {
  const spelled = labels.map((label) => [label, wordsOf(label)] as const).filter(([, words]) => words.trim() !== "");
  const named: string[] = [];
  let rest = wordsOf(reply);
  // Longest first, so that "needs work" does not also name "work".
  for (const [label, words] of spelled.sort(([, a], [, b]) => b.length - a.length)) {
    rest = rest.replaceAll(` not${words}`, " | ");
    if (!rest.includes(words)) continue;
    named.push(label, ...spelled.filter((other) => other[0] !== label && other[1] === words).map(([twin]) => twin));
    while (rest.includes(words)) rest = rest.replaceAll(words, " | ");
  }
  return named.length === 1 ? named[0] : undefined;
}
