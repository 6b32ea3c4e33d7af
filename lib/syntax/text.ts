/** YAML or JSON text to plain values. */
import { MAX_BYTES } from "../base/cursor.ts";
import { type Issue, refusal } from "../base/issues.ts";
import { looksLikeJson, parseJson } from "./json.ts";
import { checkSize } from "./size.ts";
import { locateIssues, type Parsed, parseYaml } from "./yaml/parse.ts";
import { isFromPyYaml, withoutSeparatorIndents } from "./yaml/pyyaml.ts";

/** Values to read a document from. Those from YAML may be `UnquotedScalar`. */
export interface Source extends Parsed {
  readonly format: "yaml" | "json";
  /** Gives issues their lines and columns. */
  locate(issues: readonly Issue[]): readonly Issue[];
}

export function parseText(input: string, maxBytes: number = MAX_BYTES): Source {
  if (typeof input !== "string") throw refusal("invalid_value", [], "Expected YAML or JSON as a string");
  checkSize(input, maxBytes);
  const typed = input.startsWith("\uFEFF") ? input.slice(1) : input;
  const text = isFromPyYaml(typed) ? withoutSeparatorIndents(typed) : typed;
  const format = looksLikeJson(text) ? "json" : "yaml";
  const parsed = format === "json"
    ? parseJson(text, (plain) => checkSize(plain, maxBytes))
    : { ...parseYaml(text), text };
  return { ...parsed, format, locate: (issues) => locateIssues(issues, parsed.text) };
}

/** Plain data as a source. It has no positions. */
export function sourceOf(value: unknown): Source {
  return { value, issues: [], format: "json", locate: (issues) => issues };
}
