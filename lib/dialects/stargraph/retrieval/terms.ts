import { stemmer } from "stemmer";
import { cached } from "../../../base/mapping.ts";

/** Scripts that put no space between words, or, as Korean does, none before a particle. */
const UNSPACED = "[\\p{scx=Han}\\p{scx=Hira}\\p{scx=Kana}\\p{sc=Hang}\\p{sc=Thai}\\p{sc=Laoo}\\p{sc=Khmr}\\p{sc=Mymr}]";
const LETTER = "[\\p{L}\\p{N}\\p{M}]";
const RUN = new RegExp(`([${LETTER}&&${UNSPACED}]+)|[${LETTER}--${UNSPACED}]+`, "gv");
/** Accents, Hebrew and Arabic vowel points and invisible hints, which people leave out when they type. */
const OPTIONAL_MARKS = /[\u0300-\u036f\u0591-\u05bd\u05c1\u05c2\u064b-\u0652]|[\u00ad\u0640\u200c]|\p{VS}/gu;
const NOT_ASCII = /[^\0-~]/;

const COMMON_WORDS = new Set(
  ("a an and are as at be by can did do does for from has have how i in is it me my of on or s that the this to " +
    "was we were what when where which who why will with you").split(" "),
);

function fold(text: string): string {
  if (!NOT_ASCII.test(text)) return text.toLowerCase();
  // Going through upper case also makes ß equal ss.
  return text.normalize("NFKD").toUpperCase().toLowerCase().replace(OPTIONAL_MARKS, "").normalize("NFC");
}

/** The words of a text. Where a script does not mark them, each character and each pair stands in for a word. */
function words(text: string): string[] {
  const folded = fold(text);
  if (!NOT_ASCII.test(folded)) return folded.match(/[a-z0-9]+/g) ?? [];
  const found: string[] = [];
  for (const [run, unspaced] of folded.matchAll(RUN)) {
    const characters = unspaced === undefined ? [run] : [...run];
    characters.forEach((character, index) => {
      if (characters.length === 1 || /\p{sc=Han}|\p{sc=Hang}/u.test(character)) found.push(character);
      if (index > 0) found.push(characters[index - 1] + character);
    });
  }
  return found;
}

/** Gives a function from text to the terms that index it. It remembers stems, since most words come again. */
export function documentTerms(): (text: string) => string[] {
  const stems = new Map<string, string>();
  return (text) => words(text).map((word) => cached(stems, word, stem));
}

/** The distinct terms of a question, without the commonest English words unless it has no others. */
export function queryTerms(query: string): string[] {
  const all = words(query);
  const keywords = all.filter((word) => !COMMON_WORDS.has(word));
  return [...new Set((keywords.length > 0 ? keywords : all).map(stem))];
}

function stem(word: string): string {
  return /^[a-z]{3,40}$/.test(word) ? stemmer(word) : word;
}
