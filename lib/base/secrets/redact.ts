/** Takes the given secrets out of a run, in a way that resuming can undo. */
import { formsOf } from "./forms.ts";
import { MARK, type Scanner, spelt } from "./scanner.ts";
import { TextSet } from "./text_set.ts";
import { mapAllTexts, type Place } from "./walk.ts";

/** Text that already looks like a mark is escaped. Otherwise a model could forge one and get the secret on resume. */
const ESCAPED = `${MARK}\\`;

export interface Redacted<T> {
  readonly value: T;
  /** The secrets that were taken out, sorted. Absent if the value is as it was, and so needs no restoring. */
  readonly names?: readonly string[];
}

/** `earlier` has the names of a redaction that the value has been through already. */
export function redact<T>(value: T, scanner: Scanner, earlier?: readonly string[]): Redacted<T> {
  const names = new Set(earlier);
  const change = (text: string, place: Place): string =>
    scanner.replace(
      text,
      ({ name, label }) => (names.add(name), spelt(`${MARK}${label}]`, place)),
      (part) => earlier ? part : escapeMarks(part, place),
      place,
    );
  const redacted = scanner.hasGiven ? mapAllTexts(value, change) : value;
  return earlier || names.size > 0 ? { value: redacted, names: [...names].sort() } : { value };
}

/** Makes values that were redacted one by one fit to be restored as one, by escaping those that had no secret. */
export function together<T>(parts: readonly Redacted<T>[]): { values: T[]; names?: readonly string[] } {
  if (!parts.some(({ names }) => names)) return { values: parts.map(({ value }) => value) };
  const values = parts.map(({ value, names }) => names ? value : mapAllTexts(value, escapeMarks));
  return { values, names: [...new Set(parts.flatMap(({ names }) => names ?? []))].sort() };
}

function escapeMarks(text: string, place: Place): string {
  return text.replaceAll(spelt(MARK, place), spelt(ESCAPED, place));
}

/** Undoes a redaction, given the values of the secrets that it took out. */
export function restore<T>(value: T, secrets: Iterable<readonly [name: string, value: string]>): T {
  const originals: [string, string][] = [];
  for (const [name, secret] of secrets) {
    for (const [label, text] of formsOf(name, secret, true)) originals.push([`${MARK}${label}]`, text]);
  }
  const [inText, inBytes] = (["value", "bytes"] as const).map((form) => {
    const table = new Map(originals.map(([mark, text]) => [spelt(mark, { form }), text]));
    table.set(spelt(ESCAPED, { form }), spelt(MARK, { form }));
    const marks = new TextSet(table.keys());
    return (text: string): string => marks.replace(text, (found) => table.get(found)!);
  });
  return mapAllTexts(value, (text, { form }) => (form === "url" || form === "bytes" ? inBytes : inText)!(text));
}
