/** What the codec's scanner cannot know: the environment, where packages' clients keep keys, and this machine's paths. */
import { fileURLToPath } from "node:url";
import type { SecretScanner } from "../../../lib/codec/serializer.ts";
import { CAPTURE_CONTENT } from "../syntax/functions.ts";
import type { Refusal } from "./graph.ts";

const CLIENT_KEY = new RegExp(
  "(?:^|_)(?:(?:api|access|secret|private|signing|license|subscription|service|admin|master|account|app|auth|anon)_?key" +
    "|(?:api|access|auth|bearer|refresh|session|id|bot|app|security)_?token|secret|pass(?:word|wd|phrase)|authorization)$",
);
const KEY_IN_QUERY = /^https?:\S*[?&](?:api[_-]?key|key|(?:access_)?token|secret|password)=[^&{$\s]/i;
const SENT_WITH_REQUESTS = /(headers|params|query|auth|credentials)$/i;
const PARSER_TOKEN =
  /(^|_)(last|next|prev|previous|current|first|start|end|stop|page|[be]os|pad|unk|sep|cls|mask)_token$/;
const NAMES_A_PLACE = /_(?:path|file|dir|url|name|prefix|header|sock|type|mode|method)$/;
/** Settings such as `USE_AUTH=enabled` and `MAX_TOKENS=4096`, which nobody declared to be secrets. */
const SETTING = /^(?:\d{1,15}|[A-Za-z]{1,7}|[^]{1,5})$/;

/** A name in snake case. */
export function words(name: string): string {
  return name.replace(/([a-z\d])([A-Z])/g, "$1_$2").replace(/[^A-Za-z\d]+/g, "_").toLowerCase();
}

/** A text that may be a secret. */
export interface Suspicion {
  readonly text: string;
  /** The variable or property that holds it. */
  readonly name: string | undefined;
  /**
   * - `known`: it has the value of a secret.
   * - `shape`: it looks like a secret. A constant of a package may too.
   * - `name`: only its name says so.
   * - `client`: it counts only when a package holds it, as a client holds its key.
   * - `bare`: it is named just `key`, so it counts only when what holds it looks like a package's client.
   */
  readonly evidence: "known" | "shape" | "name" | "client" | "bare";
  /** Whether a client would take it for its key, whatever else marks it. */
  readonly isCredential: boolean;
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

export class CaptureScanner {
  readonly #allowed: ReadonlySet<string | undefined>;
  readonly #given: SecretScanner;
  readonly #environment: SecretScanner;
  /** The folders of the saved code, each as a URL and as a path. */
  readonly #folders = new Map<string, string[]>();

  constructor(given: SecretScanner, environment: [string, string][], allowed: readonly string[]) {
    this.#allowed = new Set(allowed);
    this.#given = given;
    const isSecret = ([name, value]: [string, string]) =>
      given.isSecretName(name) && !NAMES_A_PLACE.test(words(name)) && !/^(OLD)?PWD$/.test(name) &&
      !SETTING.test(value) &&
      !this.#allowed.has(name);
    this.#environment = given.with(Object.fromEntries(environment.filter(isSecret)));
  }

  isSecretName(name: string): boolean {
    return this.#given.isSecretName(name);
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
    const own = !isItem && name !== undefined && this.isSecretName(name) ? name : undefined;
    const suspect = (evidence: Suspicion["evidence"], what: string, allowName?: string) => ({
      text,
      name,
      evidence,
      isCredential: evidence !== "known" && isCredential(text, own, within),
      refusal: secretRefusal(what, allowName),
    });
    const given = this.#given.find(text);
    if (given !== undefined) return suspect("known", `the secret ${given}`);
    if (this.#allowed.size > 0 && [name, within, allowedAs].some((key) => this.#allowed.has(key))) return undefined;
    const variable = this.#environment.find(text);
    if (variable) return suspect("known", `the value of the environment variable ${variable}`, variable);
    const guess = this.#given.guess(text, name, within);
    // A name can be looked up in a package's source only where it is the text's own.
    if (guess) {
      return suspect(guess.isByName && !isItem && /^\w{1,15}$/.test(text) ? "name" : "shape", guess.what, name);
    }
    if (isCredential(text, own, within)) return suspect("client", "a key", name);
    return own !== undefined && words(own).replace(/^_/, "") === "key" && /^\S+$/.test(text)
      ? suspect("bare", "a key", name)
      : undefined;
  }

  /** The same for bytes and for packages' code, where only a known value counts. */
  knownIn(content: Uint8Array | string): Refusal | undefined {
    const name = this.#given.find(content) ?? this.#environment.find(content);
    return name === undefined ? undefined : secretRefusal(`the secret ${name}`);
  }
}

function secretRefusal(what: string, allowName?: string): Refusal {
  const fix = "Read it when the function runs, as in `process.env.NAME`, or export it from a module in `modules`";
  return { problem: `holds ${what}`, fix, cause: "secret", override: allowing(allowName, "no secret") };
}

function allowing(name: string | undefined, verdict: string): string | undefined {
  return name ? `If it is ${verdict}, pass \`bundledSource({ notSecret: [${JSON.stringify(name)}] })\`` : undefined;
}

/** Whether a client would take this for its key, however ordinary it looks. `name` is given if it is a secret's. */
function isCredential(text: string, name: string | undefined, within = ""): boolean {
  const isAuthorization = text[0] === "B" && /^(Bearer|Basic) [\w+/.~=-]+$/.test(text) &&
    !/ [A-Za-z][a-z]+$/.test(text);
  if (isAuthorization || (text.includes("=") && KEY_IN_QUERY.test(text))) return true;
  if (text === "" || name === undefined || words(text) === words(name)) return false;
  if (CLIENT_KEY.test(words(name)) || (SENT_WITH_REQUESTS.test(within) && !text.includes("\n"))) return true;
  // A parser has tokens too, and those are seldom words.
  return /(^|_)(token|auth|pass)$/.test(words(name)) && !PARSER_TOKEN.test(words(name)) &&
    /^[\w:.=+/-]{4,}$/.test(text);
}
