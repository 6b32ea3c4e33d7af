/** Writes JSON-safe data as YAML that 1.1 and 1.2 readers all take to the same values. */
import type { Mapping } from "../../base/mapping.ts";
import { COLLECTION_STYLE, type OutputNode, present, SCALAR_STYLE, type ScalarStyle } from "./library.ts";

const MAX_ONE_LINER = 80;
// The library's patterns overflow the stack on much longer strings.
const MAX_TEXT = 1_000_000;

/** Text that some reader would take for a null, a boolean, a number, a date or a merge. */
const NOT_TEXT =
  /^(?:~|null|true|false|yes|no|on|off|y|n|<<|=|[-+]?\.(?:inf|nan)|(?:\d|[-+.]+[\d_])[\w:.+-]*|\d{4}-\d\d?-\d\d?\s.*|[-+]?\.)$/i;
/** Characters that YAML 1.1 takes for line breaks, and blank space that editors hide or trim. */
const NEEDS_ESCAPES = /[\x85\xA0\u2028\u2029\uFEFF]|^\s*$|^\n*\t|\n\n$/;

/** The value on one line, as it can stand between brackets. */
export function printInline(value: unknown): string {
  return printYaml([value], true).slice(1, -2);
}

export function printYaml(document: unknown, inline = false): string {
  /** Strings too long for the library, already quoted, by the token that stands for each in the tree. */
  const huge = new Map<string, string>();

  /** `key` is what the value stands under, and is absent at the top. */
  function nodeOf(value: unknown, inline: boolean, key?: string): OutputNode {
    if (typeof value === "string" && value.length > MAX_TEXT) {
      const token = `huge-${crypto.randomUUID()}`;
      huge.set(token, quoted(value));
      return scalar(token);
    }
    if (typeof value === "string") return scalar(value, styleOf(value, inline));
    if (typeof value === "number") return scalar(numberText(value));
    if (typeof value !== "object" || value === null) return scalar(String(value));
    if (Array.isArray(value)) {
      const flow = inline || (key !== undefined && isShort(value));
      const items = value.map((item) => nodeOf(item, flow, ""));
      return { kind: "sequence", tag: "", tagged: false, style: flow ? FLOW : BLOCK, items };
    }
    const keys = Object.keys(value);
    const isBrief = key === "condition" || (key !== undefined && keys.length === 1 && keys[0]![0] === "$");
    const flow = inline || (isBrief && isShort(Object.entries(value).flat()));
    const items = keys.map((key) => ({
      key: scalar(key, styleOf(key, flow || key.includes("\n"))),
      value: nodeOf((value as Mapping)[key], flow, key),
    }));
    return { kind: "mapping", tag: "", tagged: false, style: flow ? FLOW : BLOCK, items };
  }

  const text = present(nodeOf(document, inline));
  return huge.size === 0 ? text : text.replace(/huge-[\da-f-]{36}/g, (token) => huge.get(token) ?? token);
}

/** JSON's quoting, which is YAML's too once the characters that only YAML forbids are escaped. */
function quoted(text: string): string {
  const escape = (character: string): string => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`;
  return JSON.stringify(text).replace(/[\x7F-\xA0\u2028\u2029\uFEFF\uFFFE\uFFFF]/g, escape);
}

const { BLOCK, FLOW } = COLLECTION_STYLE;

function scalar(value: string, style: ScalarStyle = SCALAR_STYLE.PLAIN): OutputNode {
  return { kind: "scalar", tag: "tag:yaml.org,2002:str", tagged: false, style, value };
}

function styleOf(text: string, inline: boolean): ScalarStyle {
  if (NEEDS_ESCAPES.test(text)) return SCALAR_STYLE.DOUBLE_QUOTED;
  if (text.includes("\n")) return inline ? SCALAR_STYLE.DOUBLE_QUOTED : SCALAR_STYLE.LITERAL_BLOCK;
  const unclear = NOT_TEXT.test(text) || text.includes("\t") || (inline && /[?:]/.test(text));
  return unclear ? SCALAR_STYLE.DOUBLE_QUOTED : SCALAR_STYLE.PLAIN;
}

/** YAML 1.1 needs a dot in a number with an exponent. */
function numberText(value: number): string {
  const text = String(value);
  return text.includes("e") && !text.includes(".") ? text.replace("e", ".0e") : text;
}

/** Whether these are scalars that fit on one line together. */
function isShort(items: readonly unknown[]): boolean {
  let width = 0;
  for (const item of items) {
    if ((typeof item === "object" && item !== null) || (typeof item === "string" && item.includes("\n"))) return false;
    if ((width += String(item).length + 2) > MAX_ONE_LINER) return false;
  }
  return true;
}
