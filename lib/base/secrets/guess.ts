/** Finds secrets that nobody has named. Every repeat in these patterns is bounded, or cannot backtrack far. */
import { Buffer } from "node:buffer";
import { isPlaceholder, isSecretUnder, kindOfName, looksRandom, type NameKind, SCHEME } from "./names.ts";

/** A part of a text that looks like a secret. */
export interface Guess {
  readonly start: number;
  readonly end: number;
  /** What it looks like, in words that follow "holds". */
  readonly what: string;
  /** Whether only a name says so. */
  readonly isByName: boolean;
}

/** What stands in place of a guess. Unlike the mark of a given secret, it is never undone. */
export const BLOT = "[secret]";

const KEY_START_ENDS = "-_./AJz";
/** Each well-known kind of key: how it starts, up to one of `KEY_START_ENDS`, and what follows. */
const KEY_SHAPES: readonly (readonly [start: string, rest: string])[] = [
  ["(?:sk|xai|pplx|tvly)-", String.raw`(?=[\w-]{0,200}[A-Za-z\d]{16})(?=[\w-]{0,200}[A-Z\d])[\w-]{20,}`],
  ["(?:[sr]k_(?:live|test)|whsec|gh[pousr]|github_pat|gsk|hf|npm|r8|lsv2_[a-z]{2})_", String.raw`[A-Za-z\d]{16}\w*`],
  ["(?:AKIA|ASIA)", String.raw`[A-Z\d]{16}\b`],
  ["AIz", String.raw`a[\w-]{35,}`],
  [String.raw`(?:(?:xox[abprs]|xapp|glpat)-|ya29\.)`, String.raw`[\w-]{12,}`],
  [String.raw`SG\.`, String.raw`[\w-]{22}\.[\w-]{43}`],
  ["eyJ", String.raw`[\w-]{8,512}\.eyJ[\w-]{8,4096}\.[\w-]{8,}`],
  [String.raw`hooks\.slack\.com/services/`, String.raw`T\w{1,20}/B\w{1,20}/\w{16,}`],
];
const KEY_START = KEY_SHAPES.map(([start]) => start).join("|");
// In JSON text and in a URL, a key may follow an escape such as `\n` or `%20`.
const WORD_START = String.raw`(?:\b|(?<=\\[nrt]|%[\dA-F]{2}))`;
const KEY = new RegExp(
  String.raw`${WORD_START}(?:${KEY_SHAPES.map((it) => it.join("")).join("|")})`,
  "g",
);
const PRIVATE_KEY =
  /-----BEGIN [A-Z ]{0,20}PRIVATE KEY(?: BLOCK)?-----(?=(?:\s|\\[nr]){0,99}[\w+/:-]{9})(?:[\w\s+/=\\:,]|-(?!-))*(?:-----END [A-Z ]{0,40}-----)?/g;
const URL_PASSWORD = /:\/\/[^\s:/?#"'`]{0,256}:([^\s/"`]{1,256})@(?=[\w[%]|[$]?[{])/dg;
/** A generated password that nobody escaped. What follows a port is a path. */
const URL_PASSWORD_WITH_SLASH = /:\/\/[\w.-]{0,64}:(?!\d*\/|\w*port\/)([\w+=/-]{7,256}[\w+=])@[\w[]/dgi;
const CURL_LOGIN = /\bcurl [^\n]{0,500}?(?<= )(?:-u|--user) ["']?[\w.@-]{0,64}:([^\s"'`]{4,256})/dg;
const BASIC = /\bBasic ([A-Za-z\d+/]{7,4096}={0,2})/dg;
const URL_TOKEN = /https?:\/\/([\w-]{16,256})@/dg;
const BEARER = /\bBearer ([\w+/.~=-]{8,4096})/dg;

const NAME_END = "key|token|secret|pass(?:word|wd|phrase)?|pwd|authorization|auth|cookie|credential|[?&]sig(?:nature)?";
const SEPARATOR = String.raw`(?:\\?["'])?[ \t]{0,3}[:=][ \t]{0,3}`;
/** The end of a name, what joins it to its value, and the value, with or without quotes. */
const ASSIGNMENT = new RegExp(
  String.raw`(${NAME_END})(${SEPARATOR}| (?=[^\s-]))` +
    String
      .raw`(?:\\?(["'\x60])((?:(?!\\?\3)[^\n]){1,4096})\\?\3|((?:(?:Bearer|Basic|Token) )?[^\s"'\x60\\&;,<>)\]}]{1,4096}))`,
  "dgi",
);

// Most texts match neither of these. Each looks back from a rare character, which is five times as fast as trying its
// alternatives at every letter.
const ANY_SHAPE = new RegExp(
  `[${KEY_START_ENDS}@B](?:(?<=${KEY_START}|://[^\\s@]{1,512}@|-----B)|(?<=B)(?:earer|asic) |(?<= -)(?:u|-user) )`,
);
const ANY_NAME = new RegExp(
  String.raw`[:=](?<=(?:${NAME_END})(?:\\?["'])?[ \t]{0,3}.)|--(?:[\w-]{0,30}-)?(?:${NAME_END}) `,
  "i",
);

/**
 * The guesses in a text, in order and without overlaps. `under` is the kind of name that the text stands under.
 * In code, a weak name counts too.
 */
export function guessesIn(text: string, under?: NameKind, isCode = false): Guess[] {
  const found: Guess[] = [];
  if (text.length < 4) return found;
  if (ANY_SHAPE.test(text)) addShapes(text, found);
  if (under && (isCode || under !== "weak") && isSecretUnder(under, text)) {
    found.push(named(SCHEME.exec(text)?.[0].length ?? 0, text.length, text));
  } else if (ANY_NAME.test(text)) addAssignments(text, isCode, found);
  if (found.length < 2) return found;
  const merged: Guess[] = [];
  for (const guess of found.sort((a, b) => a.start - b.start)) {
    const last = merged.at(-1);
    if (!last || guess.start >= last.end) merged.push(guess);
    else {merged[merged.length - 1] = {
        ...last.isByName ? guess : last,
        start: last.start,
        end: Math.max(last.end, guess.end),
      };}
  }
  return merged;
}

function named(start: number, end: number, value: string): Guess {
  const what = `${looksRandom(value) ? "a long opaque string" : "a value"} that is named as a secret`;
  return { start, end, what, isByName: true };
}

function addShapes(text: string, found: Guess[]): void {
  const add = (pattern: RegExp, what: string, accepts: (value: string) => boolean): void => {
    for (const match of text.matchAll(pattern)) {
      const [start, end] = match.indices?.[1] ?? [match.index, match.index + match[0].length];
      if (accepts(text.slice(start, end))) found.push({ start, end, what, isByName: false });
    }
  };
  add(KEY, "what looks like an API key", (key) => !/EXAMPLE$|[xX]{12}/.test(key));
  add(PRIVATE_KEY, "a private key", () => true);
  add(
    URL_PASSWORD,
    "a URL with a password",
    (word) => !/^(?:pass|pwd?)$/i.test(word) && !isPlaceholder(word.padEnd(4, "1")),
  );
  add(URL_PASSWORD_WITH_SLASH, "a URL with a password", (word) => word.includes("/") && /\d/.test(word));
  add(CURL_LOGIN, "a password", (word) => !isPlaceholder(word));
  add(BASIC, "a login in base64", isLogin);
  add(URL_TOKEN, "a URL with a token", looksRandom);
  add(BEARER, "a bearer token", (token) => isSecretUnder("maybe", token.replace(/\.$/, "")));
}

function isLogin(base64: string): boolean {
  const [, password] = /^[!-9;-~]*:([ -~]+)$/.exec(Buffer.from(base64, "base64").toString("latin1")) ?? [];
  return password !== undefined && !isPlaceholder(password);
}

function addAssignments(text: string, isCode: boolean, found: Guess[]): void {
  for (let match; (match = ASSIGNMENT.exec(text));) {
    const [, ending, separator, quote] = match as unknown as [string, string, string, string | undefined];
    const before = /[?&]?[\w-]*$/.exec(text.slice(Math.max(0, match.index - 40), match.index))![0];
    let [start, end] = match.indices![quote ? 4 : 5]!;
    const name = before + ending;
    const isQuery = /^[?&]/.test(name) && separator === "=";
    let kind = isQuery && /^.(?:key|sig|signature)$/i.test(name) ? "query" as const : kindOfName(name);
    if (separator === " " && !/^--(?!no-)/.test(name)) kind = undefined;
    // A header's cookies run to the end of its line.
    if (!quote && /cookie$/i.test(name)) {
      end += /^(?:; ?[\w.-]+=[^\s;"'\\]*)*/.exec(text.slice(end, end + 4096))![0].length;
    }
    const value = text.slice(start, end);
    const isSecret = kind === "query"
      ? value.length >= 8 && /\d/.test(value) && /[A-Z]/.test(value) && /[a-z]/.test(value) || looksRandom(value)
      : kind !== undefined && (isCode || kind !== "weak") && isSecretUnder(kind, value) &&
        (quote !== undefined || isQuery || isLiteral(value, separator, name));
    if (isSecret) found.push(named(start + (SCHEME.exec(value)?.[0].length ?? 0), end, value));
    else ASSIGNMENT.lastIndex = match.index + ending.length;
  }
}

/** Without quotes, `password: see` may be prose, and `token = next(it)` is code. `DB_PASSWORD=swordfish` is neither. */
function isLiteral(value: string, separator: string, name: string): boolean {
  if (/^[\w.$]*[([{]|^[A-Za-z_$][\w$]*(?:\??\.[A-Za-z_$]+[\w$]{0,2})+[.!:]?$|^[=>!:]/.test(value)) return false;
  if (SCHEME.test(value) || (separator === "=" && /^(?:--.*|[A-Z\d_]+|P(?:assword|wd))$/.test(name))) return true;
  return /\d/.test(value)
    ? !/^\d{1,5}\W*$|^[a-z_]+\d$/.test(value) || /^pass/i.test(name)
    : /[a-z][!@#%^*=]\w/i.test(value);
}

export function blotted(text: string, guesses: readonly Pick<Guess, "start" | "end">[]): string {
  let [result, done] = ["", 0];
  for (const { start, end } of guesses) [result, done] = [result + text.slice(done, start) + BLOT, end];
  return result + text.slice(done);
}

/** The text with whatever looks like a secret blotted out. */
export function hideGuesses(text: string): string {
  return blotted(text, guessesIn(text));
}

/** Whether a saved text is `original`, apart from what was blotted out of it. */
export function isBlottedFrom(saved: string, original: string): boolean {
  const [first, ...pieces] = saved.split(BLOT) as [string, ...string[]];
  const last = pieces.pop();
  if (last === undefined) return saved === original;
  let at = original.startsWith(first) ? first.length : Infinity;
  for (const piece of pieces) {
    const index = original.indexOf(piece, at + 1);
    at = index < 0 ? Infinity : index + piece.length;
  }
  return at < original.length - last.length && original.endsWith(last);
}

const UNFINISHED_SHAPE = new RegExp(
  String.raw`(?:${WORD_START}(?:${KEY_START})[\w./-]*|://[^\s/]*|://[\w.-]*:\S*|(?:Bearer|Basic| -u| --user) \S*)$`,
);
const UNFINISHED_VALUE = new RegExp(
  String
    .raw`(?:(?:${NAME_END})${SEPARATOR}(?:\\?["'][^"'\n]*|(?:(?:Bearer|Basic|Token) )?\S*)|--[\w-]*(?:${NAME_END}) \S*|cookie: .*)$`,
  "i",
);

/** Whether a text that is still being written may end in the first part of a secret. */
export function endsUnfinished(text: string): boolean {
  const begin = text.lastIndexOf("-----BEGIN");
  if (begin >= 0 && !/-----END [A-Z ]*-----/.test(text.slice(begin))) return true;
  return UNFINISHED_SHAPE.test(text) || UNFINISHED_VALUE.test(text);
}
