/** Judges a value by the name that it stands under. */

/**
 * How much a name says of its value.
 * - `password`: any text is one, even a plain word.
 * - `key`: any text without spaces is one.
 * - `maybe`: the word has other meanings too, so the value must not look like a word.
 * - `weak`: as `cacheKey`. It counts only in code, and for a long random value.
 */
export type NameKind = "password" | "key" | "maybe" | "weak";

const HINT = /key|token|secret|pass|pwd|credential|auth|cookie/i;

const KEY_PREFIX = "api|access|secret|private|signing|license|subscription|master|account|encryption|auth|admin";
const TOKEN_PREFIX = "api|access|auth|bearer|refresh|session|id|bot|app|security|private|secret";

const KINDS: readonly (readonly [NameKind, RegExp])[] = [
  ["password", /(?:pass(?:word|wd|phrase)|(?:db|smtp|mysql|redis|mail|user|admin)_(?:pass|pwd))\d*$/],
  ["key", new RegExp(`(?:^|_)(?:(?:${KEY_PREFIX})_?key|(?:${TOKEN_PREFIX})_?token|(?:client|api|app)_?secret)\\d*$`)],
  // A parser, a tokenizer and a paged API have tokens too.
  ["weak", /(?:last|next|prev|previous|current|first|start|end|stop|page|continuation|sync|[be]os|pad|mask)_?tokens?$/],
  ["maybe", /(?:token|secrets?|(?:^|_)(?:authorization|auth|pwd|(?:cookie|credential|password|api_?key)s?))\d*$/],
  ["weak", /(?:^|_)(?:[a-z]*(?:token|secret|passw(?:or)?d)|(?:api)?key|pwd|pass|credential|auth)s?\d*(?:_|$)/],
];

/** A name in snake case. */
function words(name: string): string {
  return name.replace(/([a-z\d])([A-Z])/g, "$1_$2").replace(/[^A-Za-z\d]+/g, "_").toLowerCase();
}

const MAX_NAME = 100;

export function kindOfName(name: string): NameKind | undefined {
  if (name.length > MAX_NAME || !HINT.test(name) || name[0] === "$") return undefined;
  const spelt = words(name);
  return KINDS.find(([, pattern]) => pattern.test(spelt))?.[0];
}

/** For the headers and query of a request to a server, where a name that only hints at a credential is enough. */
export function hintsAtCredential(name: string): boolean {
  return /auth(?!or(?!i[sz]))|token(?!s|i[sz])|key(?!word)|secret|passw|cookie|credential|signature|jwt/i.test(name);
}

/** What people write where a secret would go: a template, a reference, a mask, a type or a state. */
const PLACEHOLDER = new RegExp(
  [
    String.raw`^[<[(]|^\$(?:[{(]|[A-Z_]+$|[a-z_]+(?:$|[.[]))|\{\{|\{[\w.]*\}|^%\w+%$|^%[(s]|\[secret`,
    String.raw`\*\*\*|\.\.\.|…|•|xxxx|XXXX|(?:^|[-_])(?:YOUR|your)[-_]|^[./~]+[\w.-]+/|^\w+://`,
  ].join("|"),
);
const STATE_OR_TYPE = new Set(
  `none null nil undefined true false str string text bytes number integer float bool boolean list dict object array
  required optional missing invalid valid unknown empty unset hidden redacted masked expired reset changed incorrect
  wrong correct weak strong medium done pass fail failed error enabled disabled same test dummy example sample
  placeholder default`.split(/\s+/),
);

/** Whether a text is words, or an identifier that is made of them. */
export function isWords(text: string): boolean {
  return /^[A-Z]?[a-z]+(?:[ _.-]?[A-Z][a-z]+|[ _.-][a-z]+)*$|^[A-Z]+(?:_[A-Z\d]+)+$/.test(text);
}

const MAX_VALUE = 4096;

/** Whether a value only says that a secret goes here, as `${DB_PASSWORD}`, `your-api-key` and `required` do. */
export function isPlaceholder(value: string): boolean {
  if (value.length < 4 || value.length > MAX_VALUE || PLACEHOLDER.test(value)) return true;
  if (STATE_OR_TYPE.has(value.toLowerCase())) return true;
  // `user_password` and `OPENAI_API_KEY` name a secret. `super-secret-pw` may well be one.
  return isWords(value) && /(?:_here|key|token|secret|pass(?:word|wd)?|pwd)$/.test(words(value));
}

/** Whether a text has a long run that no person made up. */
export function looksRandom(text: string): boolean {
  if (/^[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}$/i.test(text)) return true;
  if (/^[a-z]+([A-Z][a-z]+)+$/.test(text)) return false;
  // Words and identifiers seldom switch between letters and digits, or stay this short between capitals.
  return text.split(/[^A-Za-z\d]+/).some((run) =>
    run.length >= 16 &&
    ((run.match(/\d[a-z]|[a-z]\d/gi)?.length ?? 0) >= 2 || (run.match(/[a-z][A-Z]/g)?.length ?? 0) * 5 >= run.length)
  );
}

export const SCHEME = /^(?:Bearer|Basic|Token|Bot|ApiKey) +(?=\S+$)/i;

/** Whether a value under a name of this kind is a secret. */
export function isSecretUnder(kind: NameKind, text: string): boolean {
  const value = text.trim().replace(SCHEME, "");
  if (isPlaceholder(value)) return false;
  if (kind === "weak") return !/\s/.test(value) && looksRandom(value);
  if (/\s/.test(value)) {
    // A passphrase is a few lower-case words. A description has capitals, stops or small words.
    const isPhrase = /^[a-z\d]+(?: [a-z\d]+){2,7}$/.test(value) &&
      !/\b(?:an?|the|of|to|for|is|be|if|or|in|not?|must|users?|password)\b/.test(value);
    return kind === "password" ? isPhrase : /^[\w.-]+=[^\s;]+; /.test(value);
  }
  // Scripts without spaces write a whole sentence as one word.
  if (/^[^ -~]+$/.test(value)) return false;
  if (kind !== "maybe") return true;
  const hasScheme = SCHEME.test(text.trim());
  if (isWords(value)) return hasScheme ? /^Bearer/.test(text.trim()) : /^[a-z]{24,}$/.test(value);
  return hasScheme || (value.length >= 6 && /[A-Za-z]/.test(value) && !/^[A-Z]{0,12}$/.test(value));
}
