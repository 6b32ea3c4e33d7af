/** Keeps the values of known secrets out of files and messages. */
import type { Cursor } from "../graph/cursor.ts";
import type { Issue } from "../graph/issues.ts";
import { isMapping } from "../graph/mapping.ts";
import type { PlaceholderOptions } from "../graph/placeholder.ts";

type Secrets = PlaceholderOptions["secrets"];

// Anything shorter would match ordinary words.
const SHORTEST_SECRET = 8;

function recognisable(secrets: Secrets = {}): [name: string, value: string][] {
  return Object.entries(secrets)
    .filter((entry): entry is [string, string] => (entry[1]?.length ?? 0) >= SHORTEST_SECRET && entry[1] !== entry[0]);
}

/** The name of a secret that the text holds in clear. */
export function secretIn(text: string, secrets: Secrets): string | undefined {
  return recognisable(secrets).find(([, value]) => text.includes(value))?.[0];
}

export function refuseSecrets(document: unknown, secrets: Secrets, cursor: Cursor): void {
  const known = recognisable(secrets);
  const check = (text: string): void => {
    const name = known.find(([, value]) => text.includes(value))?.[0];
    if (name !== undefined) cursor.fail("unsavable", `This holds the secret ${name} in clear. Use secret("${name}")`);
  };
  const search = (value: unknown): void => {
    if (typeof value === "string") check(value);
    else if (Array.isArray(value) || isMapping(value)) {
      for (const [key, item] of Array.isArray(value) ? value.entries() : Object.entries(value)) {
        cursor.path.push(key);
        if (typeof key === "string") check(key);
        search(item);
        cursor.path.pop();
      }
    }
  };
  if (known.length > 0) search(document);
}

/** The issues with each secret's name in place of its value. */
export function withoutSecrets(issues: readonly Issue[], secrets: Secrets): readonly Issue[] {
  const known = recognisable(secrets);
  const clean = (text: string): string =>
    known.reduce((rest, [name, value]) => rest.replaceAll(value, () => `<${name}>`), text);
  return known.length === 0 ? issues : issues.map((issue) => ({
    ...issue,
    message: clean(issue.message),
    path: issue.path.map((key) => typeof key === "string" ? clean(key) : key),
  }));
}
