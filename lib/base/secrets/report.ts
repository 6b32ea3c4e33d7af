/** Reports the secrets in a graph's document, and keeps them out of issues. */
import { byOption, type Issue, issueOf, mapTexts, type Path, type Reason } from "../issues.ts";
import { guessesIn } from "./guess.ts";
import { type GuessOptions, Scanner, type Secrets } from "./scanner.ts";
import { mapAllTexts } from "./walk.ts";

const MAX_CLEAN_TEXTS = 10_000;

/** Whether this path leads into a serializer's data, of which the serializer is the judge. */
function isCode(path: Path): boolean {
  return path.includes("$code") || (path[0] === "code" && path[1] === "shared");
}

/** An issue for each key and text that holds a given secret, or what looks like one. `references` are to code. */
export function secretsInDocument(
  document: unknown,
  scanner: Scanner,
  { notSecret = [], references }: GuessOptions & { references: readonly string[] },
): Issue[] {
  const issues: Issue[] = [];
  let names: Set<string> | undefined;
  // Keys, types, targets and references come again and again.
  const clean = new Set<string>();
  mapAllTexts(document, (text, place) => {
    const { path, under, form } = place;
    const report = (reason: Reason): void =>
      void issues.push({ ...issueOf("unsavable", [...path], reason), sensitive: true });
    const given = scanner.find(text, 0, place)?.name;
    if (given !== undefined) report([`This holds the secret ${given} in clear`, `Use secret("${given}")`]);
    if (given !== undefined || (text.length > 1000 && isCode(path))) return text;
    const isName = !under && text.length < 64;
    if (isName && clean.has(text)) return text;
    let guesses = guessesIn(text, under);
    if (isName && guesses.length === 0 && clean.size < MAX_CLEAN_TEXTS) clean.add(text);
    // In `inputs: { password: typed }` and `transitions: { password: reset }`, the value names a field or a node.
    if (under && guesses.length > 0 && (names ??= namesIn(document, references)).has(text)) guesses = guessesIn(text);
    if (guesses.length === 0 || isCode(path) || notSecret.some((name) => path.includes(name))) return text;
    const name = String(path.slice(0, form === "key" ? -1 : undefined).findLast(isAuthorsKey));
    const fix = form === "key"
      ? "Use another key"
      : 'Use secret("NAME") for the whole value, or {$secret: NAME} in a file';
    const override = `If it is no secret, pass notSecret: [${JSON.stringify(name)}]`;
    report([`This holds ${guesses[0]!.what}. ${fix}`, override, byOption("notSecret", name)]);
    return text;
  });
  return issues;
}

function namesIn(document: unknown, references: readonly string[]): Set<string> {
  const keys = new Set(references);
  mapAllTexts(document, (text, { form }) => (form === "key" && keys.add(text), text));
  return keys;
}

/** The issues with each given secret's name in place of its value. */
export function withoutSecrets(issues: readonly Issue[], secrets: Secrets | Scanner): readonly Issue[] {
  if (issues.length === 0) return issues;
  const scanner = secrets instanceof Scanner ? secrets : new Scanner(secrets);
  return issues.map((issue) =>
    mapTexts(issue, (text) => scanner.hide(scanner.replace(text, ({ name }) => `<${name}>`)))
  );
}

/** Neither a list's index nor a marker such as `$map`. */
function isAuthorsKey(key: unknown): boolean {
  return typeof key === "string" && !key.startsWith("$");
}
