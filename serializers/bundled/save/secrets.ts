/** Recognises secrets and this machine's paths, so that saving refuses them. */
import type { Buffer } from "node:buffer";
import { fileURLToPath } from "node:url";
import { CAPTURE_CONTENT } from "../syntax/functions.ts";
import type { Refusal } from "./graph.ts";

const KEY_SHAPE = new RegExp(
  [
    String.raw`\b(?:sk|xai|pplx|tvly)-(?=[\w-]{0,200}[A-Z\d])[\w-]{20}`,
    String.raw`\b(?:[sr]k_(?:live|test)|whsec|gh[pousr]|github_pat|gsk|hf|npm|r8|lsv2_[a-z]{2})_[A-Za-z\d]{16}`,
    String.raw`\b(?:AKIA|ASIA)[A-Z\d]{16}\b`,
    String.raw`\bAIza[\w-]{35}`,
    String.raw`\b(?:xox[abprs]|glpat)-[\w-]{12}`,
    String.raw`\beyJ[\w-]{8,512}\.eyJ[\w-]{8,4096}\.[\w-]{8}`,
    String.raw`hooks\.slack\.com/services/T\w+/B\w+/\w{16}`,
    "-----BEGIN [A-Z ]{0,20}PRIVATE KEY-----",
  ].join("|"),
);
// A template's `${...}` or a `<placeholder>` is no password.
const URL_WITH_PASSWORD = /:\/\/[^\s:/@"'`]{0,256}:(?![$][{]|[<{])[^\s/@"'`]{1,256}@[\w[]/;
const ASSIGNMENT = /(?:key|token|secret|password)["']?(?:=|\s{0,3}[:=]\s{0,3}["'`])([\w+/.~-]{16,})/gi;

const SECRET_WORD =
  /(?:^|_)(?:[a-z]*(?:token|secret|password|passwd)|(?:api)?key|pwd|pass|passphrase|credential|auth|authorization)s?\d*(?:_|$)/;
// A bare `key` or a `cacheKey` is usually not a credential, so its value must look more random.
const CREDENTIAL_WORD =
  /(?:(?:api|access|private|signing|license)_?key|token|secret|pass(?:word|wd|phrase)|authorization)$/;
const CLIENT_KEY = new RegExp(
  "(?:^|_)(?:(?:api|access|secret|private|signing|license|subscription|service|admin|master|account|app|auth|anon)_?key" +
    "|(?:api|access|auth|bearer|refresh|session|id|bot|app|security)_?token|secret|pass(?:word|wd|phrase)|authorization)$",
);
const KEY_IN_QUERY = /^https?:\S*[?&](?:api[_-]?key|key|(?:access_)?token|secret|password)=[^&{$\s]/i;
const SENT_WITH_REQUESTS = /(headers|params|query|auth|credentials)$/i;
const PARSER_TOKEN =
  /(^|_)(last|next|prev|previous|current|first|start|end|stop|page|[be]os|pad|unk|sep|cls|mask)_token$/;
const NAMES_A_PLACE = /_(?:path|file|dir|url|name|prefix|header|sock|type|mode|method)$/;
const MIN_SECRET_LENGTH = 8;
const MIN_OPAQUE_LENGTH = 16;

/** A name in snake case. */
export function words(name: string): string {
  return name.replace(/([a-z\d])([A-Z])/g, "$1_$2").replace(/[^A-Za-z\d]+/g, "_").toLowerCase();
}

/** Whether a name marks what it holds as a key, token, secret or password. */
export function isSecretName(name: string): boolean {
  return /key|token|secret|pass|pwd|credential|auth/i.test(name) && SECRET_WORD.test(words(name));
}

function looksRandom(text: string): boolean {
  if (/^[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}$/i.test(text)) return true;
  if (/^[a-z]+([A-Z][a-z]+)+$/.test(text)) return false;
  // Words and identifiers seldom switch between letters and digits, or stay this short between capitals.
  return text.split(/[^A-Za-z\d]+/).some((run) =>
    run.length >= MIN_OPAQUE_LENGTH &&
    ((run.match(/\d[a-z]|[a-z]\d/gi)?.length ?? 0) >= 2 || (run.match(/[a-z][A-Z]/g)?.length ?? 0) * 5 >= run.length)
  );
}

function isOpaque(value: string, name: string): boolean {
  const text = value.replace(/^(Bearer|Basic|Token) /, "");
  if (text.length < MIN_OPAQUE_LENGTH || text.length > 4096 || /\s|:\/\/|^[./~<]/.test(text)) return false;
  if (looksRandom(text)) return true;
  return CREDENTIAL_WORD.test(words(name)) && (/\d/.test(text) || /[A-Za-z]{24}/.test(text));
}

function isSecretVariable([name, value]: [string, string]): boolean {
  return isSecretName(name) && !NAMES_A_PLACE.test(words(name)) && name !== "PWD" &&
    value.length >= (/^\d+$/.test(value) ? MIN_OPAQUE_LENGTH : MIN_SECRET_LENGTH);
}

/** A text that may be a secret. */
export interface Suspicion {
  readonly text: string;
  /** The variable or property that holds it. */
  readonly name: string | undefined;
  /**
   * - `known`: it has the value of a secret.
   * - `shape`: it looks like a secret. A constant of a package may too.
   * - `name`: only its name says so, which is enough when a package holds it, as a client holds its key.
   */
  readonly evidence: "known" | "shape" | "name";
  readonly refusal: Refusal;
}

/** Where a text is held. */
export interface TextPlace {
  /** The variable or property, or for an item the name of its list. */
  readonly name?: string | undefined;
  readonly isItem?: boolean;
  /** The name of the object that has the property. */
  readonly within?: string | undefined;
  /** A name by which `notSecret` may allow the text, but which says nothing about it. */
  readonly allowedAs?: string | undefined;
}

export class SecretScanner {
  readonly #allowed: ReadonlySet<string | undefined>;
  readonly #passed: readonly [string, string][];
  readonly #environment: readonly [string, string][];
  /** The folders of the saved code, each as a URL and as a path. */
  readonly #folders = new Map<string, string[]>();

  constructor(secrets: Readonly<Record<string, string>>, environment: [string, string][], allowed: readonly string[]) {
    this.#allowed = new Set(allowed);
    this.#passed = Object.entries(secrets).filter(([, value]) => value !== "");
    this.#environment = environment.filter(isSecretVariable).filter(([name]) => !this.#allowed.has(name));
  }

  /** From now on, paths into the folder of this URL are refused. A short one, such as `/app`, may be a route. */
  keepOutFolderOf(url: string): void {
    if (this.#folders.has(url) || !url.startsWith("file:")) return;
    const folder = new URL(".", url);
    const isDistinct = folder.pathname.split("/").length > 3;
    const spellings = isDistinct ? [folder.pathname, fileURLToPath(folder)] : [folder.href];
    this.#folders.set(url, spellings.map((spelling) => spelling.slice(0, -1)));
  }

  /** Why this captured text would tie the file to this machine, if it would. */
  pathRefusal(text: string, name: string | undefined): Refusal | undefined {
    if (!/[/\\]/.test(text) || this.#allowed.has(name)) return undefined;
    const holds = (folder: string) => text.split(folder).slice(1).some((rest) => !/^[\w.-]/.test(rest));
    if (![...this.#folders.values()].some((spellings) => spellings.some(holds))) return undefined;
    const problem = "holds a path into the project, which another machine lacks";
    return { problem, fix: CAPTURE_CONTENT, cause: "file", override: allowing(name, "meant") };
  }

  suspicion(text: string, { name, isItem, within, allowedAs }: TextPlace = {}): Suspicion | undefined {
    const suspect = (evidence: Suspicion["evidence"], what: string, allowName?: string) => ({
      text,
      name,
      evidence,
      refusal: secretRefusal(what, allowName),
    });
    const holds = (secret: string) => secret.length < 4 ? text === secret : text.includes(secret);
    const passed = this.#passed.find(([, secret]) => holds(secret));
    if (passed) return suspect("known", `the secret ${passed[0]}`);
    if (this.#allowed.size > 0 && [name, within, allowedAs].some((key) => this.#allowed.has(key))) return undefined;
    if (text.length >= MIN_SECRET_LENGTH) {
      const variable = this.#environment.find(([, secret]) => holds(secret))?.[0];
      if (variable) return suspect("known", `the value of the environment variable ${variable}`, variable);
      const shape = guess(text, name, within);
      if (shape) return suspect("shape", shape, name);
    }
    return isCredential(text, isItem ? undefined : name, within) ? suspect("name", "a key", name) : undefined;
  }

  /** The same for bytes and for packages' code, where only a known value counts. */
  knownIn(content: Buffer | string): Refusal | undefined {
    const found = [...this.#passed, ...this.#environment]
      .find(([, secret]) => secret.length >= MIN_SECRET_LENGTH && content.includes(secret));
    return found && secretRefusal(`the secret ${found[0]}`);
  }
}

function secretRefusal(what: string, allowName?: string): Refusal {
  const fix = "Read it when the function runs, as in `Deno.env.get(...)`, or export it from a registered module";
  return { problem: `holds ${what}`, fix, cause: "secret", override: allowing(allowName, "no secret") };
}

function allowing(name: string | undefined, verdict: string): string | undefined {
  return name ? `If it is ${verdict}, pass \`bundledSource({ notSecret: [${JSON.stringify(name)}] })\`` : undefined;
}

/** Whether a client would take this for its key, however ordinary it looks. */
function isCredential(text: string, name = "", within = ""): boolean {
  const isAuthorization = text[0] === "B" && /^(Bearer|Basic) [\w+/.~=-]+$/.test(text) &&
    !/ [A-Za-z][a-z]+$/.test(text);
  if (isAuthorization || (text.includes("=") && KEY_IN_QUERY.test(text))) return true;
  if (text === "" || !isSecretName(name) || words(text) === words(name)) return false;
  if (CLIENT_KEY.test(words(name)) || (SENT_WITH_REQUESTS.test(within) && !text.includes("\n"))) return true;
  // A parser has tokens too, and those are seldom words.
  return /(^|_)(token|auth|pass)$/.test(words(name)) && !PARSER_TOKEN.test(words(name)) &&
    /^[\w:.=+/-]{4,}$/.test(text);
}

function guess(text: string, name = "", within = ""): string | undefined {
  if (URL_WITH_PASSWORD.test(text)) return "a URL with a password";
  if (text.length < MIN_OPAQUE_LENGTH) return undefined;
  if (KEY_SHAPE.test(text)) return "what looks like an API key";
  const isNamed = (isSecretName(name) && isOpaque(text, name)) || (isSecretName(within) && isOpaque(text, ""));
  const hasNamed = () => [...text.matchAll(ASSIGNMENT)].some((match) => looksRandom(match[1]!));
  return isNamed || hasNamed() ? "a long opaque string that is named as a secret" : undefined;
}
