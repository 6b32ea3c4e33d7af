/** Python's format specs: `[[fill]align][sign][0][width][,][.precision][type]`. */
import { numberIn } from "../../../base/verdict.ts";
import { asText } from "../../../model/messages.ts";

const SPEC =
  /^(?:(?<fill>.)?(?<align>[<>^=]))?(?<sign>[-+])?(?<zero>0)?(?<width>\d{1,4})?(?<group>[,_])?(?:\.(?<precision>\d{1,4}))?(?<type>[sdfeg%xXbo])?$/u;
const RADIX: Readonly<Record<string, number>> = { d: 10, x: 16, X: 16, b: 2, o: 8 };
const MAX_DIGITS = 99;

export function isFormatSpec(spec: string): boolean {
  return SPEC.test(spec);
}

/** Gives `undefined` when the spec wants a number, or a whole one, and the value is not. */
export function formatValue(value: unknown, spec: string): string | undefined {
  const { fill, align, sign, zero, width = 0, group, precision, type } = SPEC.exec(spec)!.groups!;
  const places = precision === undefined ? undefined : Number(precision);
  const filler = fill ?? zero ?? " ";
  if (type === "s" || (typeof value !== "number" && !(type ?? sign ?? group))) {
    return pad(["", [...asText(value)].slice(0, places).join("")], Number(width), { filler, align: align ?? "<" });
  }
  const number = typeof value === "string" ? numberIn(value) : value;
  if (typeof number !== "number") return undefined;
  let digits = digitsOf(Math.abs(number), type, places === undefined ? undefined : Math.min(places, MAX_DIGITS));
  if (digits === undefined) return undefined;
  if (group) digits = digits.replace(/^\d+/, (whole) => whole.replace(/\B(?=(\d{3})+$)/g, group));
  const prefix = number < 0 ? "-" : sign === "+" ? "+" : "";
  return pad([prefix, digits], Number(width), { filler, align: align ?? (zero ? "=" : ">") });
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

function pad(
  [sign, text]: readonly [string, string],
  width: number,
  { filler, align }: { filler: string; align: string },
): string {
  const room = Math.max(0, width - sign.length - [...text].length);
  if (align === "=") return sign + filler.repeat(room) + text;
  const before = align === ">" ? room : align === "^" ? room >> 1 : 0;
  return filler.repeat(before) + sign + text + filler.repeat(room - before);
}
