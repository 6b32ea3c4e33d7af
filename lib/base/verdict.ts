/** Compares a value in the state with a word that a person typed. */

/** The same text for words that differ only in case, spacing or Unicode composition. */
export function foldWords(text: string): string {
  if (/^[a-z0-9_-]*$/.test(text)) return text;
  return text.normalize("NFC").trim().replace(/\s+/g, " ").toLowerCase();
}

/** The boolean that a word spells, if it spells one. */
export function booleanIn(text: string): boolean | undefined {
  if (/^\s*(true|yes|on)\s*$/i.test(text)) return true;
  return /^\s*(false|no|off)\s*$/i.test(text) ? false : undefined;
}

/** Whether `text` spells the value: `Needs Work` spells "needs work", `yes` spells true and `404` spells 404. */
export function spells(text: string, value: unknown): boolean {
  if (typeof value === "string") {
    if (text === value || foldWords(text) === foldWords(value)) return true;
    // This is how a text field holds a boolean.
    return (value === "true" || value === "false") && booleanIn(text) === (value === "true");
  }
  if (typeof value === "boolean") return booleanIn(text) === value;
  if (typeof value === "number") return text.trim() !== "" && Number(text) === value;
  return typeof value === "bigint" && text.trim() === String(value);
}

/** Whether the value compares as a number, as Python's `True` does. */
export function isNumeric(value: unknown): boolean {
  return typeof value === "number" || typeof value === "boolean" || typeof value === "bigint";
}
