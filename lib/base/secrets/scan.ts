/** Keeps the values of known secrets out of files and messages. */
import type { Cursor } from "../cursor.ts";
import { type Issue, mapTexts } from "../issues.ts";
import type { PlaceholderOptions } from "./placeholder.ts";
import { TextSet } from "./text_set.ts";

type Secrets = PlaceholderOptions["secrets"];

// Anything shorter would match ordinary words.
const MIN_SECRET = 8;

/** The secrets that are long enough to recognise, with the name of each value. */
function recognisable(secrets: Secrets = {}): { values: TextSet; names: Map<string, string> } | undefined {
  const names = new Map<string, string>();
  for (const [name, value = ""] of Object.entries(secrets)) {
    if (value?.length >= MIN_SECRET && value !== name && !names.has(value)) names.set(value, name);
  }
  return names.size === 0 ? undefined : { values: new TextSet(names.keys()), names };
}

function nameIn(text: string, known: ReturnType<typeof recognisable>): string | undefined {
  const match = known?.values.find(text);
  return match && known!.names.get(match.found);
}

/** The name of a secret that the text holds in clear. */
export function secretIn(text: string, secrets: Secrets): string | undefined {
  return nameIn(text, recognisable(secrets));
}

/** Reports each key and text of a document that holds a secret. */
export function refuseSecrets(document: unknown, secrets: Secrets, cursor: Cursor): void {
  const known = recognisable(secrets);
  const check = (text: string): void => {
    const name = nameIn(text, known);
    if (name === undefined) return;
    cursor.fail("unsavable", [`This holds the secret ${name} in clear`, `Use secret("${name}")`, { sensitive: true }]);
  };
  const search = (value: unknown, key?: string | number): void => {
    if (typeof key === "string") check(key);
    if (typeof value === "string") check(value);
    else cursor.mapChildren(value, search);
  };
  if (known) search(document);
}

/** The issues with each secret's name in place of its value. */
export function withoutSecrets(issues: readonly Issue[], secrets: Secrets): readonly Issue[] {
  const known = issues.length > 0 && recognisable(secrets);
  if (!known) return issues;
  const clean = (text: string): string => known.values.replace(text, (value) => `<${known.names.get(value)}>`);
  return issues.map((issue) => mapTexts(issue, clean));
}
