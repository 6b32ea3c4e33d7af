/** The ways in which a given secret can stand in a text. */
import { Buffer } from "node:buffer";

/** A shorter value, or a short word such as `test`, is a stand-in. It would match all through ordinary text. */
const STAND_IN = /^(?:[^]{0,3}|[A-Za-z]{4,5})$/;

/** A shorter piece of base64 would turn up by chance. */
const MIN_BASE64 = 7;

type Encoder = (text: string) => string;

/** What the URL parser makes of a text in one part of an address. */
function inUrl(part: "password" | "pathname" | "search"): Encoder {
  return (text) => Object.assign(new URL("http://host"), { [part]: text })[part].replace(/^[/?]/, "");
}

const component: Encoder = (text) => encodeURIComponent(Buffer.from(text).toString());
const strictly: Encoder = (text) =>
  component(text).replace(/[!'()*]/g, (mark) => `%${mark.charCodeAt(0).toString(16).toUpperCase()}`);

/** These change only a text that has punctuation. Saved results hold the labels, so never rename one. */
const ESCAPES: Readonly<Record<string, Encoder>> = {
  "as JSON": (text) => JSON.stringify(text).slice(1, -1),
  "as JSON with escaped slashes": (text) => JSON.stringify(text).slice(1, -1).replaceAll("/", "\\/"),
  "as UTF-8": (text) => Buffer.from(text).toString("latin1"),
  "URL-encoded": component,
  "URL-encoded in full": strictly,
  "URL-encoded in lower case": (text) => strictly(text).replace(/%../g, (escape) => escape.toLowerCase()),
  "URL-encoded but for slashes": (text) => strictly(text).replaceAll("%2F", "/"),
  "as a form value": (text) => String(new URLSearchParams([["", text]])).slice(1),
  "as a URL": (text) => encodeURI(Buffer.from(text).toString()),
  "as a URL's password": inUrl("password"),
  "as a URL's path": inUrl("pathname"),
  "as a URL's query": inUrl("search"),
};

/** Base64 of the text by itself, and the characters that it alone decides at each of three offsets in a longer one. */
function* base64Forms(text: string): Generator<[label: string, text: string]> {
  for (const alphabet of ["base64", "base64url"] as const) {
    yield [`in ${alphabet}`, Buffer.from(text).toString(alphabet)];
    for (const offset of [0, 1, 2]) {
      const bytes = Buffer.from(" ".repeat(offset) + text);
      const core = bytes.toString(alphabet).slice(Math.ceil(offset * 4 / 3), Math.floor(bytes.length * 4 / 3));
      if (core.length >= MIN_BASE64) yield [`in ${alphabet} from byte ${offset}`, core];
    }
  }
}

export function isStandIn(name: string, value: string): boolean {
  return STAND_IN.test(value.trim()) || value === name;
}

/**
 * Each form of a secret with its label, the plainest first. Unless `all` is set, those are left out that are sure to
 * repeat an earlier one, or that are too short to look for.
 */
export function* formsOf(name: string, value: string, all = false): Generator<[label: string, text: string]> {
  const trimmed = value.trim();
  const token = trimmed.replace(/^(?:Bearer|Basic|Token) +/i, "");
  let previous: string | undefined;
  for (const [label, text] of [[name, value], [`${name}, trimmed`, trimmed], [`${name}, bare`, token]] as const) {
    if (!all && (text === previous || isStandIn(name, text))) continue;
    yield [label, previous = text];
    for (const [how, escape] of all || /[^\w.-]/.test(text) ? Object.entries(ESCAPES) : []) {
      const escaped = escape(text);
      // The URL parser drops some characters, and so may leave little.
      if (all || escaped.length >= text.length) yield [`${label}, ${how}`, escaped];
    }
    for (const [how, encoded] of base64Forms(text)) yield [`${label}, ${how}`, encoded];
    yield [`${label}, in hex`, Buffer.from(text).toString("hex")];
  }
}
