/** The one scanner: it knows the given secrets in each of their forms, and guesses at others. */
import { isDeepStrictEqual } from "node:util";
import { cached, isRecord, type Mapping } from "../mapping.ts";
import { formsOf, isStandIn } from "./forms.ts";
import { BLOT, blotted, endsUnfinished, guessesIn, hideGuesses, isBlottedFrom } from "./guess.ts";
import { isWords } from "./names.ts";
import type { PlaceholderOptions } from "./placeholder.ts";
import { TextSet } from "./text_set.ts";
import { mapAllTexts, type Place } from "./walk.ts";

export type Secrets = PlaceholderOptions["secrets"] | ReadonlyMap<string, string>;

/** A given secret in a text. */
export interface Occurrence {
  readonly name: string;
  /** The name, followed by the form if the value is not as it was given. */
  readonly label: string;
  readonly start: number;
  readonly end: number;
}

/** @internal Tells the scanner of a false alarm. */
export interface GuessOptions {
  /** Keys, such as a setting's, a field's or a node's, below which only the given `secrets` count as secrets. */
  readonly notSecret?: readonly string[] | undefined;
}

export const MARK = "[secret ";

/** How much of a stream is looked at again, for the name or the start that makes new text a secret. */
const STREAM_CONTEXT = 100;
const MAX_HELD = 8192;

export class Scanner {
  /** The given secrets, by name. */
  readonly secrets: ReadonlyMap<string, string>;
  readonly #forms = new Map<string, Pick<Occurrence, "name" | "label">>();
  readonly #texts: TextSet | undefined;
  readonly #clean = new WeakSet<object>();

  constructor(secrets: Secrets = {}) {
    const entries = [...secrets instanceof Map ? secrets : Object.entries(secrets)];
    this.secrets = new Map(entries.filter(([, value]) => typeof value === "string" && value !== ""));
    const hidden = [...this.secrets].filter(([name, value]) => !isStandIn(name, value));
    for (const [name, value] of hidden) {
      for (const [label, text] of formsOf(name, value)) {
        // One secret's value may be a form of another's.
        const known = this.#forms.get(text);
        if (!known || (label === name && known.label !== known.name)) this.#forms.set(text, { name, label });
      }
    }
    this.#texts = hidden.length > 0 ? new TextSet(this.#forms.keys()) : undefined;
  }

  /** Whether any given secret can be recognised. */
  get hasGiven(): boolean {
    return this.#texts !== undefined;
  }

  /** The first given secret at or after `from`. */
  find(text: string, from = 0, place?: Place): Occurrence | undefined {
    for (let match; (match = this.#texts?.find(text, from)); from = match.index + 1) {
      const { found, index: start } = match;
      const end = start + found.length;
      // A short one turns up by chance inside hashes, and a word such as `password` is also an ordinary key.
      const isChance = found.length < 8 && start > 0 && end < text.length &&
        /^[A-Za-z\d]+$/.test(text.slice(start - 1, end + 1));
      if (isChance || (place?.form === "key" && /^[A-Z]?[a-z]{1,15}$/.test(found))) continue;
      return { ...this.#forms.get(found)!, start, end };
    }
    return undefined;
  }

  /** Replaces each given secret, and passes the text between them through `between`. */
  replace(text: string, mark: (found: Occurrence) => string, between = (part: string) => part, place?: Place): string {
    let [result, done] = ["", 0];
    for (let found; (found = this.find(text, done, place)); done = found.end) {
      result += between(text.slice(done, found.start)) + mark(found);
    }
    return result + between(done === 0 ? text : text.slice(done));
  }

  /** For text that must be read exactly, such as a question: only the given secrets are hidden. */
  readonly hideGiven = (text: string, place?: Place): string =>
    this.#texts ? this.replace(text, ({ label }) => spelt(`${MARK}${label}]`, place), undefined, place) : text;

  /** For text that is shown and never restored. */
  readonly hide = (text: string): string => hideGuesses(this.hideGiven(text));

  /** As `hide`, for all of a value. What is frozen and holds no secret is scanned only once. */
  hideIn<T>(value: T): T {
    return mapAllTexts(value, (original, place) => {
      const text = this.hideGiven(original, place);
      return blotted(text, guessesIn(text, place.under));
    }, this.#clean);
  }

  /** Passes text on piece by piece, holding back any end that may be the start of a secret. */
  stream(emit: (text: string) => void): { write(text: string): void; end(): void } {
    const forms = [...this.#forms.keys()];
    let [sent, held] = ["", ""];
    const flush = (length: number): void => {
      if (length === 0) return;
      const text = this.hideGiven(held.slice(0, length));
      const guesses = guessesIn(sent + text).filter(({ end }) => end > sent.length)
        .map(({ start, end }) => ({ start: Math.max(0, start - sent.length), end: end - sent.length }));
      emit(blotted(text, guesses));
      [sent, held] = [(sent + text).slice(-STREAM_CONTEXT), held.slice(length)];
    };
    return {
      write: (text) => {
        held += text;
        let safe = 0;
        for (let found; (found = this.find(held, safe)) && found.end < held.length;) safe = found.end;
        while (safe < held.length && !forms.some((form) => form.startsWith(held.slice(safe)))) safe++;
        if (safe > MAX_HELD || !endsUnfinished(sent + held.slice(0, safe))) flush(safe);
      },
      end: () => flush(held.length),
    };
  }
}

const scanners = new WeakMap<ReadonlyMap<string, string>, Scanner>();

/** One scanner for all who hold the same secrets. */
export function scannerOf(secrets: ReadonlyMap<string, string>): Scanner {
  return cached(scanners, secrets, () => new Scanner(secrets));
}

/** A mark as it can stand in this place. */
export function spelt(mark: string, place: Pick<Place, "form"> | undefined): string {
  return place?.form === "url" || place?.form === "bytes" ? encodeURIComponent(mark).replaceAll("'", "%27") : mark;
}

/**
 * Blots out whatever looks like a secret, and then each other use of what it found. Nothing is guessed below a key in
 * `notSecret`.
 */
export function blotGuesses<T>(value: T, options: GuessOptions & { keepsKeys?: boolean } = {}): T {
  const { notSecret = [], keepsKeys = false } = options;
  const found = new Set<string>();
  const isAllowed = ({ path, form }: Place): boolean =>
    (keepsKeys && form === "key") || notSecret.some((name) => path.includes(name));
  const blot = (text: string, place: Place): string => {
    const guesses = guessesIn(text, place.under);
    if (guesses.length === 0 || isAllowed(place)) return text;
    for (const { start, end } of guesses) found.add(text.slice(start, end));
    return blotted(text, guesses);
  };
  const result = mapAllTexts(value, blot);
  // Words and numbers have too many other uses.
  const distinct = [...found].filter((text) => text.length >= 6 && !isWords(text) && !/^\d+$/.test(text));
  if (distinct.length === 0) return result;
  const scanner = new Scanner(new Map(distinct.map((text, index) => [`${index}`, text])));
  return mapAllTexts(result, (text, place) => isAllowed(place) ? text : scanner.replace(text, () => BLOT));
}

/** Whether saved data is `original`, apart from what was blotted out of it. */
export function isBlottedCopy(saved: unknown, original: unknown): boolean {
  if (typeof saved === "string") {
    return saved === BLOT || (typeof original === "string" && isBlottedFrom(saved, original));
  }
  const areAlike = Array.isArray(saved) ? Array.isArray(original) : isRecord(saved) && isRecord(original);
  if (!areAlike) return isDeepStrictEqual(saved, original);
  const [a, b] = [saved, original] as [Mapping, Mapping];
  const keys = Object.keys(a);
  return keys.length === Object.keys(b).length && keys.every((key) => key in b && isBlottedCopy(a[key], b[key]));
}
