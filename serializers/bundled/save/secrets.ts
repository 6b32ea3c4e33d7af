/** Recognises secrets and this machine's paths, so that saving refuses them. */
import type { Buffer } from "node:buffer";
import { fileURLToPath } from "node:url";
import { CAPTURE_CONTENT } from "../syntax/functions.ts";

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
const NAMES_A_PLACE = /_(?:path|file|dir|url|name|prefix|header|sock|type|mode|method)$/;
const SHORTEST_SECRET = 8;
const SHORTEST_OPAQUE = 16;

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
  // Words and identifiers seldom switch between letters and digits, or stay this short between capitals.
  return text.split(/[^A-Za-z\d]+/).some((run) =>
    run.length >= SHORTEST_OPAQUE &&
    ((run.match(/\d[a-z]|[a-z]\d/gi)?.length ?? 0) >= 2 || (run.match(/[a-z][A-Z]/g)?.length ?? 0) * 5 >= run.length)
  );
}

function isOpaque(value: string, name: string): boolean {
  const text = value.replace(/^(Bearer|Basic|Token) /, "");
  if (text.length < SHORTEST_OPAQUE || text.length > 4096 || /\s|:\/\/|^[./~<]/.test(text)) return false;
  if (looksRandom(text)) return true;
  return CREDENTIAL_WORD.test(words(name)) && (/\d/.test(text) || /[A-Za-z]{24}/.test(text));
}

function isSecretVariable([name, value]: [string, string]): boolean {
  return isSecretName(name) && !NAMES_A_PLACE.test(words(name)) && name !== "PWD" &&
    value.length >= (/^\d+$/.test(value) ? SHORTEST_OPAQUE : SHORTEST_SECRET);
}

export class SecretScanner {
  readonly #allowed: ReadonlySet<string>;
  readonly #passed: readonly [string, string][];
  readonly #environment: readonly [string, string][];
  /** The folders of the saved code, by a script in each, as URLs and as paths. */
  readonly #folders = new Map<string, string[]>();

  constructor(secrets: Readonly<Record<string, string>>, environment: [string, string][], allowed: readonly string[]) {
    this.#allowed = new Set(allowed);
    this.#passed = Object.entries(secrets).filter(([, value]) => value !== "");
    this.#environment = environment.filter(isSecretVariable).filter(([name]) => !this.#allowed.has(name));
  }

  /** From now on, paths into this script's folder are refused. A short one, such as `/app`, may be a route. */
  keepOutFolderOf(url: string): void {
    if (this.#folders.has(url) || !url.startsWith("file:")) return;
    const folder = new URL(".", url);
    const isDistinct = folder.pathname.split("/").length > 3;
    const spellings = isDistinct ? [folder.pathname, fileURLToPath(folder)] : [folder.href];
    this.#folders.set(url, spellings.map((spelling) => spelling.slice(0, -1)));
  }

  /** Why this captured text would tie the file to this machine, if it would. */
  pathRefusal(text: string, name: string | undefined): string | undefined {
    if (!/[/\\]/.test(text) || this.#allowed.has(name!)) return undefined;
    const holds = (folder: string) => text.split(folder).slice(1).some((rest) => !/^[\w.-]/.test(rest));
    if (!this.#folders.values().some((spellings) => spellings.some(holds))) return undefined;
    return `holds a path into the project, which another machine lacks. ${CAPTURE_CONTENT}${allowing(name, "meant")}`;
  }

  /** Why this text cannot be saved, if it cannot. `name` is what holds it, and `within` what holds that. */
  refusal(text: string, name?: string, within?: string): string | undefined {
    const holds = (secret: string) => secret.length < 4 ? text === secret : text.includes(secret);
    const passed = this.#passed.find(([, secret]) => holds(secret));
    if (passed) return `holds the secret ${passed[0]}. ${FIX}`;
    if (text.length < SHORTEST_SECRET || this.#allowed.has(name!) || this.#allowed.has(within!)) return undefined;
    const variable = this.#environment.find(([, secret]) => holds(secret))?.[0];
    const reason = variable ? `the value of the environment variable ${variable}` : guess(text, name, within);
    return reason && `holds ${reason}. ${FIX}${allowing(variable ?? name, "no secret")}`;
  }

  /** The same for bytes and for packages' code, where only a known value counts. */
  knownIn(content: Buffer | string): string | undefined {
    const found = [...this.#passed, ...this.#environment]
      .find(([, secret]) => secret.length >= SHORTEST_SECRET && content.includes(secret));
    return found && `holds the secret ${found[0]}. ${FIX}`;
  }
}

const FIX = "Read it when the function runs, as in `Deno.env.get(...)`, or export it from a registered module";

function allowing(name: string | undefined, verdict: string): string {
  return name ? `. If it is ${verdict}, pass \`bundledSource({ notSecret: [${JSON.stringify(name)}] })\`` : "";
}

function guess(text: string, name = "", within = ""): string | undefined {
  if (URL_WITH_PASSWORD.test(text)) return "a URL with a password";
  if (text.length < SHORTEST_OPAQUE) return undefined;
  if (KEY_SHAPE.test(text)) return "what looks like an API key";
  const isNamed = (isSecretName(name) && isOpaque(text, name)) || (isSecretName(within) && isOpaque(text, ""));
  const hasNamed = () => text.matchAll(ASSIGNMENT).some((match) => looksRandom(match[1]!));
  return isNamed || hasNamed() ? "a long opaque string that is named as a secret" : undefined;
}
