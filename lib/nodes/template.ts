/** Templates with `{field}` slots. Each dialect gives its own syntax, and its own way to turn a value into text. */

import { nearest, type Path } from "../base/issues.ts";
import type { Warn } from "../graph/traits.ts";

export interface TemplateSyntax {
  /** A sticky pattern for a slot. Its first group is the field, and any others are the slot's options. */
  readonly slot: RegExp;
  /** A sticky pattern for an escape, whose first group is the text that it stands for. Default: `{{` and `}}`. */
  readonly escape?: RegExp;
  /** Whether `}}` is an escape only where it closes a `{{`, so that nested JSON stays as typed. */
  readonly pairsEscapes?: boolean;
}

export interface Slot {
  /** As typed, with its braces. */
  readonly text: string;
  readonly field: string;
  readonly options: readonly (string | undefined)[];
}

export interface Template {
  readonly parts: readonly (string | Slot)[];
  /** The position of each brace that is in no slot or escape. It stays in the text. */
  readonly strays: readonly number[];
  /** The stray opening braces that nothing closes. */
  readonly unclosed: readonly number[];
}

const DOUBLED_BRACE = /([{}])\1/y;
const ESCAPED = -1;
/** Far more than a model reads. A template that is filled with its own text doubles on each pass of a loop. */
const MAX_FILLED_CHARS = 16_000_000;

export function matchAt(pattern: RegExp, text: string, index: number): RegExpExecArray | null {
  pattern.lastIndex = index;
  return pattern.exec(text);
}

export function splitTemplate(text: string, syntax: TemplateSyntax): Template {
  const parts: (string | Slot)[] = [];
  const strays: number[] = [];
  /** The position of each stray brace that is open, or `ESCAPED` for a `{{`. */
  const open: number[] = [];
  let from = 0;
  for (const { 0: brace, index } of text.matchAll(/[{}]/g)) {
    if (index < from) continue;
    const slot = matchAt(syntax.slot, text, index);
    const mayEscape = brace === "{" || !syntax.pairsEscapes || open.at(-1) === ESCAPED;
    const token = slot ?? (mayEscape ? matchAt(syntax.escape ?? DOUBLED_BRACE, text, index) : null);
    if (token) {
      parts.push(
        text.slice(from, index),
        slot ? { text: slot[0], field: slot[1]!, options: slot.slice(2) } : token[1]!,
      );
      from = index + token[0].length;
    } else strays.push(index);
    if (slot) continue;
    if (brace === "{") open.push(token ? ESCAPED : index);
    else if (token || open.at(-1) !== ESCAPED) open.pop();
  }
  parts.push(text.slice(from));
  return { parts, strays, unclosed: open.filter((index) => index !== ESCAPED) };
}

export function slotsOf({ parts }: Template): Slot[] {
  return parts.filter((part) => typeof part !== "string");
}

/** Fills in one pass, so braces in the values are never read as slots. */
export function fillTemplate({ parts }: Template, textFor: (slot: Slot) => string): string {
  let length = 0;
  return parts.map((part) => {
    const text = typeof part === "string" ? part : textFor(part);
    if ((length += text.length) <= MAX_FILLED_CHARS) return text;
    throw new RangeError(`The template gives more than ${MAX_FILLED_CHARS} characters. Fill it with less`);
  }).join("");
}

/** Code may write fields that nothing declares, so `check` reports only a near miss. */
export function warnOfNearMiss(name: unknown, among: ReadonlySet<string>, path: Path, warn: Warn): void {
  const near = typeof name === "string" && !among.has(name) ? nearest(name, among) : undefined;
  if (near === undefined) return;
  warn("unknown_key", path, [`No state field is named ${name}`, { hint: `did you mean ${near}? If not, declare it` }]);
}
