/** Templates: `{field}`, `{field!r}` and `{field:>8.2f}` are filled, and any other brace stays as typed. */
import type { ReasonParts } from "../../../base/issues.ts";
import type { State } from "../../../base/types.ts";
import { asText } from "../../../model/messages.ts";
import { readField } from "./base.ts";
import { formatValue, isFormatSpec } from "./format_spec.ts";

/** A place for a field's value. */
export interface Slot {
  readonly field: string;
  /** `r` and `a` give JSON, the second in ASCII. */
  readonly conversion: string | undefined;
  readonly spec: string | undefined;
}

export interface Template {
  readonly parts: readonly (string | Slot)[];
  /** The first thing that looks like a field and cannot be one. */
  readonly problem: ReasonParts | undefined;
}

const BRACES = /[{}]/g;
const PLAIN_SLOT = /\{[a-z_]\w*\}/iy;
// A spec has no quotes and does not start with a space, which tells `{a:>8}` from the data `{a: 8}`.
const SLOT = /\{([\p{L}_][\p{L}\p{N}\p{M}_]*)(?:!(\w))?(?::(?! )([^{}"'\n]*))?\}/uy;
const PATH = /\{(?:\d+|[\p{L}_][\p{L}\p{N}\p{M}_]*[.[-][^{}\s:,]*)\}/uy;
const NAME_AT_START = /\{[\p{L}_][\p{L}\p{N}\p{M}_]*/uy;
const AS_TEXT = "To keep it as text, double its braces";

function matchAt(pattern: RegExp, text: string, index: number): RegExpExecArray | null {
  pattern.lastIndex = index;
  return pattern.exec(text);
}

function nextBrace(text: string, from: number): number {
  BRACES.lastIndex = from;
  return BRACES.test(text) ? BRACES.lastIndex - 1 : -1;
}

export function parseTemplate(text: string): Template {
  const parts: (string | Slot)[] = [];
  /** Where each open brace is, or -1 for a doubled one. Only the latter is closed by `}}`. */
  const open: number[] = [];
  let problem: ReasonParts | undefined;
  let from = 0;
  for (let at = nextBrace(text, 0); at >= 0; at = nextBrace(text, Math.max(at + 1, from))) {
    const opens = text[at] === "{";
    const doubled = text[at + 1] === text[at];
    let slot: RegExpExecArray | null;
    PLAIN_SLOT.lastIndex = at;
    // Nearly every slot is plain, and a test is much cheaper than a match.
    if (PLAIN_SLOT.test(text)) {
      const field = text.slice(at + 1, PLAIN_SLOT.lastIndex - 1);
      parts.push(text.slice(from, at), { field, conversion: undefined, spec: undefined });
      from = PLAIN_SLOT.lastIndex;
    } else if (opens && (slot = matchAt(SLOT, text, at))) {
      const [whole, field, conversion, spec] = slot;
      parts.push(text.slice(from, at), { field: field!, conversion, spec });
      from = at + whole.length;
      if (conversion && !"rsa".includes(conversion)) {
        problem ??= [`${whole} has no conversion !${conversion}`, "Use !r"];
      }
      if (spec && !isFormatSpec(spec)) {
        problem ??= [`${whole} has an unknown format`, `Use one like >8 or .2f. ${AS_TEXT}`];
      }
    } else if (doubled && (opens || open.at(-1) === -1)) {
      if (opens) open.push(-1);
      else open.pop();
      parts.push(text.slice(from, at + 1));
      from = at + 2;
    } else if (opens) {
      open.push(at);
      const path = matchAt(PATH, text, at)?.[0];
      if (path) problem ??= [`${path} is not a field's name`, `Name a whole field. ${AS_TEXT}`];
    } else if (open.at(-1) !== -1) open.pop();
  }
  parts.push(text.slice(from));
  for (const at of open) {
    const unclosed = at < 0 ? undefined : matchAt(NAME_AT_START, text, at)?.[0];
    if (unclosed) problem ??= [`${unclosed} is never closed`, "Add }, or write {{ for a brace"];
  }
  return { parts, problem };
}

/** Why a template cannot be filled, if it cannot. Only a brace that opens no plain slot can be the cause. */
export function templateProblem(text: string): ReasonParts | undefined {
  return /\{(?![a-z_]\w*\})/i.test(text) ? parseTemplate(text).problem : undefined;
}

/** Fills a template in one pass, so braces in the values are never read. */
export function fillTemplate(text: string, state: State): string {
  return parseTemplate(text).parts.map((part) => typeof part === "string" ? part : fillSlot(part, state)).join("");
}

function fillSlot({ field, conversion, spec }: Slot, state: State): string {
  const value = readField(state, field);
  const converted = conversion === undefined ? value : convert(value, conversion);
  const text = spec ? formatValue(converted, spec) : asText(converted);
  if (text === undefined) throw new Error(`The format ${spec} does not suit the value of ${field}. Change the format`);
  return text;
}

function convert(value: unknown, conversion: string): string {
  const text = conversion !== "s" && typeof value === "string" ? JSON.stringify(value) : asText(value);
  if (conversion !== "a") return text;
  return text.replace(/[^ -~]/g, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`);
}
