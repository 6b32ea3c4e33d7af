/** What unquoted YAML scalars mean. */
import { UnquotedScalar } from "../../codec/bare.ts";

/** The spellings of null and of the booleans. */
const WORDS = new Map<string, unknown>([["", null], ["~", null]]);
for (const word of ["null", "true", "false", "yes", "no", "on", "off"]) {
  const value = word === "true" || word === "false" ? word === "true" : undefined;
  for (const text of [word, word[0]!.toUpperCase() + word.slice(1), word.toUpperCase()]) {
    WORDS.set(text, word === "null" ? null : text === String(value) ? value : new UnquotedScalar(text, value ?? text));
  }
}

const MAX_WORD_LENGTH = 5;
/** The code of `9`. Every number starts with it, or with a character that comes before it. */
const NINE = 57;

/** What an unquoted scalar means under YAML 1.2, keeping the spelling where that could matter. */
export function resolvePlain(text: string): unknown {
  if (text.charCodeAt(0) <= NINE) return resolveNumber(text);
  const word = text.length <= MAX_WORD_LENGTH ? WORDS.get(text) : undefined;
  return word === undefined ? text : word;
}

function resolveNumber(text: string): unknown {
  if (!/^[-+]?\.?[\diInN]/.test(text)) return text;
  const number = Number(text);
  if (String(number) === text && Math.abs(number) <= Number.MAX_SAFE_INTEGER) return number;
  if (/^[-+]?\d+$|^0x[\da-fA-F]+$|^0o[0-7]+$/.test(text)) {
    // YAML 1.1 reads 010 as eight, and YAML 1.2 as ten.
    if (/^[-+]?0\d/.test(text) && Math.abs(number) > 7) return new UnquotedScalar(text, undefined);
    return new UnquotedScalar(text, Number.isSafeInteger(number) ? number : BigInt(text));
  }
  if (/^[-+]?(\.\d+|\d+(\.\d*)?)([eE][-+]?\d+)?$/.test(text)) {
    const digits = /^([-+]?\d{16,})\.0*$/.exec(text)?.[1];
    const exact = Number.isFinite(number) && (digits === undefined || BigInt(digits) === BigInt(number));
    return new UnquotedScalar(text, exact ? number : undefined);
  }
  if (/^[-+]?\.(inf|Inf|INF)$/.test(text)) return new UnquotedScalar(text, text[0] === "-" ? -Infinity : Infinity);
  if (/^\.(nan|NaN|NAN)$/.test(text)) return new UnquotedScalar(text, NaN);
  return /^[-+]?[1-9]\d*(_\d+)+(\.\d+)?$/.test(text) ? new UnquotedScalar(text, text) : text;
}
