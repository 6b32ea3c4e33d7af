/** Finds what was asked for in a reply's text: JSON, a program or a label. Models wrap these in prose and fences. */
import { normalizeWords, spells } from "../base/words.ts";
import { isMapping } from "../base/mapping.ts";
import { readJson } from "./json.ts";

const FENCED = /^[ \t]*(`{3,}|~{3,})[ \t]*(\w*)[^\n`]*\n([^]*?)\1[ \t\r]*$|```(json)?[ \t]*([{[][^\n`]*)```/gm;

/** The contents of each fenced block, with its language. A short value may have its fences on its own line. */
function fencedBlocks(text: string): { language: string; body: string }[] {
  return [...text.matchAll(FENCED)].map((match) => ({
    language: (match[2] ?? match[4] ?? "").toLowerCase(),
    body: match[3] ?? match[5]!,
  }));
}

const OPENINGS = { object: /\{\s*(?:["'}]|\w+\s*:)/g, array: /\[/g };

/**
 * The JSON in a reply, or `undefined`: all of it, or else its last fenced value, or else its last object or list. A
 * broken last value is no reason to trust an earlier draft, or a part of it.
 */
export function jsonIn(text: string, wanted: "object" | "array" | "any" = "object"): unknown {
  const whole = readJson(text);
  if (whole !== undefined) return whole;
  const fenced = fencedBlocks(text).filter(({ language, body }) =>
    language.startsWith("json") || readJson(body) !== undefined
  ).map(({ body }) => body.trim());
  const found = fenced.findLast((body) => wanted === "any" || body[0] === (wanted === "array" ? "[" : "{"));
  return readJson(found ?? lastValue(text, OPENINGS[wanted === "array" ? wanted : "object"]) ?? fenced.at(-1) ?? "");
}

/** The object that closes a reply in prose. The prose may hold JSON too, so this is the one that has any of `keys`. */
export function closingObjectIn(text: string, keys: readonly string[]): unknown {
  const hasKey = (value: unknown): boolean => isMapping(value) && keys.some((key) => Object.hasOwn(value, key));
  const found = jsonIn(text);
  if (hasKey(found)) return found;
  const last = readJson(spansIn(text, OPENINGS.object).at(-1)?.text ?? "");
  return hasKey(last) ? last : found;
}

/** A value that stands by itself, on its own lines or after a colon, wins over brackets within a sentence. */
function lastValue(text: string, opening: RegExp): string | undefined {
  const spans = spansIn(text, opening);
  const standsAlone = ({ start, text: { length } }: Span): boolean =>
    /[\n:][ \t*`]*$/.test(start === 0 ? "\n" : text.slice(Math.max(0, start - 20), start)) &&
    /^[ \t\r*`.]*(\n|$)/.test(text.slice(start + length, start + length + 20));
  const last = spans.at(-1);
  // An object with keys is seldom a part of a sentence, so a later one is a correction.
  return (last && /^\[?\s*\{\s*[^\s}]/.test(last.text) ? last : spans.findLast(standsAlone) ?? last)?.text;
}

interface Span {
  readonly start: number;
  readonly text: string;
}

/** The bracketed spans that start with `opening`, and are not inside another. */
function spansIn(text: string, opening: RegExp): Span[] {
  const spans: Span[] = [];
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
    spans.push({ start, text: text.slice(start, end) });
    opening.lastIndex = end;
  }
  return spans;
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
