/** PyYAML writes YAML 1.1, and leaves some text in forms that YAML 1.2 reads otherwise. */
import { UnquotedScalar } from "../../codec/bare.ts";
import { resolvePlain } from "./scalar.ts";

/** The Python writer of the native format always starts so. Ours has `written_by` as its second key. */
const HEADING = /^version: 2\r?\nname: [^]{1,1000}?\nmode: \w+\r?\nentry: [^]{1,1000}?\nnodes:/;

export function isFromPyYaml(text: string): boolean {
  return HEADING.test(text);
}

/** `1e3`, `1.5e3`, `08540`, `0o17` and `-.5` are numbers only in YAML 1.2. */
const NUMBER_LIKE = /^(?:[-+]?(?:\d+e[-+]?\d+|\d*\.\d*e\d+|0[0-7]*[89]\d*)|0o[0-7]+|[-+]\.\d+(?:e[-+]?\d+)?)$/i;

/** As `resolvePlain`, but what PyYAML takes for text stays text in free data. */
export function resolvePyYamlPlain(text: string): unknown {
  return NUMBER_LIKE.test(text) ? new UnquotedScalar(text, text) : resolvePlain(text);
}

const SEPARATOR = /[\x85\u2028\u2029]/;
/** The bound keeps the text from growing much. */
const BREAKS = /([\n\x85\u2028\u2029]{1,16})( +)/g;

/** In YAML 1.1 three more of Unicode's separators end a line, so PyYAML indents what follows them in a text. */
export function withoutSeparatorIndents(text: string): string {
  if (!SEPARATOR.test(text)) return text;
  return text.replace(BREAKS, (whole, breaks: string, indent: string) => {
    // Folding drops the first newline of a run. In YAML 1.2, each separator starts a new run.
    return SEPARATOR.test(breaks) ? breaks.replace(/^\n/, "").replace(/\n+/g, `\n$&${indent}`) : whole;
  });
}
