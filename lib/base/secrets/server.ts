/**
 * A server's headers, URL and arguments, where a hint of a credential is enough. Loading refuses these too, so a wider
 * rule would keep old files from opening. A `secret()` is not a string, so it passes.
 *
 * @module
 */
import type { ReasonParts } from "../issues.ts";
import { isMapping, type Mapping } from "../mapping.ts";
import { hintsAtCredential } from "./names.ts";

const VALUE = /(^|:)\s*(bearer|basic|token)\s+\S|^(sk|pk|gh[pousr]|xox[a-z])[-_]|^eyJ/i;

// Programs have many options such as --auth-mode and --key-file, so only one that ends in the word counts.
const OPTION = /^(?:--?)?[\w-]*(?:api[-_]?key|access[-_]key|token|secret|password|authorization|cookie)$/i;

const FIX = 'Write {"$secret": "NAME"} in a file, or secret("NAME") in code';
const SENSITIVE = { sensitive: true } as const;

/** Says where the credential is, without showing it. `ignored` holds the server's unknown keys, such as `env`. */
export function credentialIn({ headers, url, args }: Mapping, ignored: unknown): ReasonParts | undefined {
  const header = keyOfCredential(headers);
  if (header !== undefined) return [`The header ${header} is a credential`, FIX, SENSITIVE];
  if (isInUrl(url)) return ["The url holds a credential", FIX, SENSITIVE];
  const place = Array.isArray(args) ? args.findIndex((word, index) => isInArgument(word, args[index - 1])) : -1;
  if (place >= 0) return [`Argument ${place + 1} holds a credential`, FIX, SENSITIVE];
  const key = [ignored, ...Object.values(ignored ?? {})].map(keyOfCredential).find((it) => it !== undefined);
  if (key === undefined) return undefined;
  return [`${key} is a credential, in a key that has no effect`, "Remove it, and give it by mcp({ env })", SENSITIVE];
}

function keyOfCredential(values: unknown): string | undefined {
  return Object.entries(isMapping(values) ? values : {})
    .find(([name, value]) =>
      typeof value === "string" && value !== "" && (hintsAtCredential(name) || VALUE.test(value))
    )?.[0];
}

function isInUrl(url: unknown): boolean {
  if (typeof url !== "string" || !URL.canParse(url)) return false;
  const { protocol, username, password, searchParams } = new URL(url);
  // Over HTTP, a token may stand in for the user.
  if (password || (username && protocol.startsWith("http"))) return true;
  return keyOfCredential(Object.fromEntries(searchParams)) !== undefined;
}

/** `--token X`, `--token=X`, `API_KEY=X`, `Authorization: X` or a URL. `${NAME}` is for the program to fill. */
function isInArgument(word: unknown, before: unknown): boolean {
  if (typeof word !== "string" || /\$\{\w+\}$/.test(word)) return false;
  const [, name = ""] = /^([\w-]+)[=:]./.exec(word) ?? [];
  const followsOption = typeof before === "string" && /^--?(?!no-)\w/.test(before) && OPTION.test(before);
  return (followsOption && !word.startsWith("-")) || OPTION.test(name) || VALUE.test(word) || isInUrl(word);
}

/** Replaces the user and the query's values in each URL of a text. `isCredential` picks among the query's names. */
export function hideInAddresses(text: string, mark: string, isCredential = (_name: string) => true): string {
  return text.replace(/(?<=:\/\/)[^\s/]{1,512}(?=@)/g, mark)
    .replace(
      /([?&])([\w.-]{1,40})=[^\s&)]+/g,
      (whole, start, name) => isCredential(name) ? `${start}${name}=${mark}` : whole,
    );
}
