/** Keeps secrets out of results and events, in a way that resuming can undo. */
import { deepClone } from "../frozen.ts";
import { TextSet } from "./text_set.ts";

// A dummy value such as "test" or "x" would match all through ordinary text.
const ORDINARY = /^(?:[A-Za-z]{0,7}|.{0,3})$/;
const MARK = "[secret ";
const AS_JSON = ", as JSON";

/** Each way in which a secret can appear, with its label: as it is, and escaped as in JSON. */
function formsOf(name: string, value: string): Map<string, string> {
  return new Map([[JSON.stringify(value).slice(1, -1), name + AS_JSON], [value, name]]);
}

export class Redactor {
  /** The secrets that it has replaced so far. */
  readonly used: Set<string> = new Set();
  readonly #names = new Map<string, string>();
  readonly #texts: TextSet;

  /** Returns `undefined` when there is no secret to hide. */
  static of(secrets: ReadonlyMap<string, string>): Redactor | undefined {
    const hidden = [...secrets].filter(([name, value]) => !ORDINARY.test(value) && value !== name);
    return hidden.length > 0 ? new Redactor(hidden) : undefined;
  }

  private constructor(secrets: readonly (readonly [string, string])[]) {
    for (const [name, value] of secrets) for (const [text, label] of formsOf(name, value)) this.#names.set(text, label);
    this.#texts = new TextSet([...this.#names.keys(), MARK]);
  }

  /** Text that already looks like a mark is escaped. Otherwise a model could forge one and get the secret on resume. */
  readonly text = (text: string): string =>
    this.#texts.replace(text, (found) => {
      const name = this.#names.get(found);
      if (name === undefined) return `${MARK}\\`;
      this.used.add(name.replace(AS_JSON, ""));
      return `${MARK}${name}]`;
    });

  /** For text that is shown and never restored. */
  readonly hide = (text: string): string =>
    this.#texts.replace(text, (found) => this.#names.has(found) ? `${MARK}${this.#names.get(found)}]` : found);

  /** Passes text on piece by piece, holding back any end that may be the start of a secret. */
  stream(emit: (text: string) => void): { write(text: string): void; end(): void } {
    const secrets = [...this.#names.keys()];
    let held = "";
    const flush = (length: number): void => {
      if (length > 0) emit(this.hide(held.slice(0, length)));
      held = held.slice(length);
    };
    return {
      write: (text) => {
        held += text;
        let safe = 0;
        for (let match; (match = this.#texts.find(held, safe));) safe = match.index + match.found.length;
        while (safe < held.length && !secrets.some((secret) => secret.startsWith(held.slice(safe)))) safe++;
        flush(safe);
      },
      end: () => flush(held.length),
    };
  }
}

/** Undoes a redaction, given the values of the secrets that it replaced. */
export function restoreSecrets<T>(value: T, secrets: ReadonlyMap<string, string>): T {
  const originals = new Map([[`${MARK}\\`, MARK]]);
  for (const [name, secret] of secrets) {
    for (const [text, label] of formsOf(name, secret)) originals.set(`${MARK}${label}]`, text);
  }
  const marks = new TextSet(originals.keys());
  return deepClone(value, (text) => marks.replace(text, (found) => originals.get(found)!));
}
