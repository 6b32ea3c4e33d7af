/** Collects the notices that must stay with a package's code. */
import { readdirSync, readFileSync } from "node:fs";
import { origins } from "../origins.ts";
import { manifestIn, type Package } from "./resolve.ts";

const NOTICE_FILE = /^(licen[cs]e|copying|notice|third.?party.?(licen[cs]e|notice))/i;
const COMMENT = /\/\*[^]*?\*\/|\/\/!.*/g;
const FIRST_COMMENT = /^\s*(\/\*[^]*?\*\/|(\/\/.*\s*)+)/;
// The marks that bundlers keep.
const LEGAL_MARK = /^\/[*/]!|@license|@preserve/;

/** The package's licence files, and the legal comments in those of its `scripts` that are copied from. */
export function licenceOf({ id, folder }: Package, scripts: readonly string[]): string {
  if (folder === undefined) return origins.licences.get(id) ?? "";
  const files = readdirSync(new URL(folder), { withFileTypes: true })
    .filter((file) => file.isFile() && NOTICE_FILE.test(file.name)).map(({ name }) => name).sort()
    .map((name) => readFileSync(new URL(name, folder), "utf8"));
  const { license } = manifestIn(folder);
  const declared = files.length === 0 && typeof license === "string" ? [`Licence: ${license}`] : [];
  const notices = [...declared, ...files, ...scripts.flatMap(legalComments)];
  return [...new Set(notices.map((text) => text.replace(/[ \t\r]+$/gm, "").trim()))].join("\n\n");
}

/** The marked comments, and a first comment that names a copyright. */
function legalComments(script: string): string[] {
  const head = FIRST_COMMENT.exec(script)?.[0] ?? "";
  const marked = /\/[*/]!|@license|@preserve/.test(script) ? script.match(COMMENT) ?? [] : [];
  return [.../copyright|\(c\)/i.test(head) ? [head] : [], ...marked.filter((comment) => LEGAL_MARK.test(comment))];
}
