/** Templates: `{field}`, `{field!r}` and `{field:>8.2f}` are filled, and any other brace stays as typed. */
import type { ReasonParts } from "../../../base/issues.ts";
import { parseNumber } from "../../../base/words.ts";
import type { NodeContext } from "../../../graph/context.ts";
import { asText } from "../../../model/messages.ts";
import { fillTemplate, matchAt, slotsOf, splitTemplate, type Template } from "../../../nodes/template.ts";
import { readField } from "./base.ts";

// A spec has no quotes and does not start with a space, which tells `{a:>8}` from the data `{a: 8}`.
const SYNTAX = { slot: /\{([\p{L}_][\p{L}\p{N}\p{M}_]*)(?:!(\w))?(?::(?! )([^{}"'\n]*))?\}/uy, pairsEscapes: true };
const PATH = /\{(?:\d+|[\p{L}_][\p{L}\p{N}\p{M}_]*[.[-][^{}\s:,]*)\}/uy;
const NAME_AT_START = /\{[\p{L}_][\p{L}\p{N}\p{M}_]*/uy;
const AS_TEXT = "To keep it as text, double its braces";

export function parseTemplate(text: string): Template {
  return splitTemplate(text, SYNTAX);
}

/** Why a template cannot be filled, if it cannot: something in it looks like a slot, and is not one. */
export function templateProblem(text: string): ReasonParts | undefined {
  const template = parseTemplate(text);
  for (const { text: slot, options: [conversion, spec] } of slotsOf(template)) {
    if (conversion && !"rsa".includes(conversion)) return [`${slot} has no conversion !${conversion}`, "Use !r"];
    if (spec && !SPEC.test(spec)) return [`${slot} has an unknown format`, `Use one like >8 or .2f. ${AS_TEXT}`];
  }
  const [path] = template.strays.flatMap((index) => matchAt(PATH, text, index) ?? []);
  if (path) return [`${path} is not a field's name`, `Name a whole field. ${AS_TEXT}`];
  const [unclosed] = template.unclosed.flatMap((index) => matchAt(NAME_AT_START, text, index) ?? []);
  return unclosed ? [`${unclosed} is never closed`, "Add }, or write {{ for a brace"] : undefined;
}

export function renderTemplate(template: string, context: NodeContext<unknown>): string {
  return fillTemplate(parseTemplate(template), ({ field, options: [conversion, spec] }) => {
    const value = readField(context, field);
    const converted = conversion === undefined ? value : convert(value, conversion);
    const text = spec ? formatValue(converted, spec) : asText(converted);
    if (text !== undefined) return text;
    throw new Error(`The format ${spec} does not suit the value of ${field}. Change the format`);
  });
}

/** `!s` gives text, `!r` JSON, and `!a` JSON in ASCII. */
function convert(value: unknown, conversion: string): string {
  const text = conversion !== "s" && typeof value === "string" ? JSON.stringify(value) : asText(value);
  if (conversion !== "a") return text;
  return text.replace(/[^ -~]/g, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`);
}

/** Python's format spec: `[[fill]align][sign][0][width][,][.precision][type]`. */
const SPEC =
  /^(?:(?<fill>.)?(?<align>[<>^=]))?(?<sign>[-+])?(?<zero>0)?(?<width>\d{1,4})?(?<group>[,_])?(?:\.(?<precision>\d{1,4}))?(?<type>[sdfeg%xXbo])?$/u;
const RADIX: Readonly<Record<string, number>> = { d: 10, x: 16, X: 16, b: 2, o: 8 };
const MAX_DIGITS = 99;

/** Gives `undefined` when the spec wants a number, or a whole one, and the value is not. */
function formatValue(value: unknown, spec: string): string | undefined {
  const { fill, align, sign, zero, width = 0, group, precision, type } = SPEC.exec(spec)!.groups!;
  const places = precision === undefined ? undefined : Number(precision);
  const pad = (prefix: string, text: string, side: string): string => {
    const padding = (count: number): string => (fill ?? zero ?? " ").repeat(count);
    const room = Math.max(0, Number(width) - prefix.length - [...text].length);
    const before = side === ">" ? room : side === "^" ? room >> 1 : 0;
    return side === "=" ? prefix + padding(room) + text : padding(before) + prefix + text + padding(room - before);
  };
  if (type === "s" || (typeof value !== "number" && !(type ?? sign ?? group))) {
    return pad("", [...asText(value)].slice(0, places).join(""), align ?? "<");
  }
  const number = typeof value === "string" ? parseNumber(value) : value;
  if (typeof number !== "number") return undefined;
  let digits = digitsOf(Math.abs(number), type, places === undefined ? undefined : Math.min(places, MAX_DIGITS));
  if (digits === undefined) return undefined;
  if (group) digits = digits.replace(/^\d+/, (whole) => whole.replace(/\B(?=(\d{3})+$)/g, group));
  const prefix = number < 0 ? "-" : sign === "+" ? "+" : "";
  return pad(prefix, digits, align ?? (zero ? "=" : ">"));
}

function digitsOf(size: number, type: string | undefined, places: number | undefined): string | undefined {
  if (type === undefined && places === undefined) return String(size);
  if (type === "f") return size.toFixed(places ?? 6);
  if (type === "%") return `${(size * 100).toFixed(places ?? 6)}%`;
  if (type === "e") return size.toExponential(places ?? 6).replace(/e([-+])(\d)$/, "e$10$2");
  if (type === undefined || type === "g") return String(Number(size.toPrecision((places ?? 6) || 1)));
  if (!Number.isInteger(size)) return undefined;
  const digits = BigInt(size).toString(RADIX[type]);
  return type === "X" ? digits.toUpperCase() : digits;
}
