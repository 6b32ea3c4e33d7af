/** The one way that the command prints issues: the place, what is wrong with the fix, and the source line. */
import { statSync } from "node:fs";
import { AUTHORING, formatPath, isAuthored, type Issue } from "../base/issues.ts";
import { readTextFile } from "../io/file.ts";
import { quote } from "./shell.ts";
import { paint, type Part, printable, type Terminal } from "./terminal.ts";

export type Severity = "error" | "warning";

const MOST_PRINTED = 100;
const EXCERPT_WIDTH = 100;

/** The library's fixes name its options. Here the same fix is a flag. */
const FIXES: readonly (readonly [RegExp, string])[] = [
  [/Pass an AI SDK language model as model/, "Pass --lm-url and --lm-model"],
  [/Pass models: a provider, or a function from an id to a model/, "Pass --lm-url"],
  [/Pass secrets: \{ "(.*)": \.\.\. \}/, "Set that environment variable, and pass --secret $1"],
  [/Pass attach: (\{ .* \})/, "Pass --module FILE, where FILE has export const attach = $1"],
  [/\bRaise maxSteps\b/, "Raise --max-steps"],
  [/(The run took more than its .* s\.) Raise timeout/, "$1 Raise --timeout"],
  [/pass its public key in signingKeys/, "pass its public key with --signing-key"],
  [/Raise the workers' stepTimeout/, "Raise the workers' --step-timeout"],
  [/pass services: \[allowStores\(.*\)\]/, "pass --root with a folder that holds it"],
  [/pass overwrite: true/, "pass --overwrite"],
  [/Pass it in tools/, "Pass --module FILE, where FILE exports it in an object named tools"],
  [/Pass (your own in nodeTypes|it in components)/, "If it is your own, pass --module FILE, where FILE exports it"],
  [
    /Pass modules: \{ "(\.{0,2}\/.*)": \.\.\. \}, or allowImports if you trust the file/,
    "Pass that file with --module",
  ],
  [/Pass modules: \{ "(.*)": \.\.\. \}, or allowImports if you trust the file/, "Pass --module $1=FILE"],
  [/Pass it in `?modules`?/, "Pass it with --module"],
  [/pass serializer: bundledSource\(\)/, "pass --trust"],
  [/pass serializer: the serializer named .*/, "pass --module FILE, where FILE exports it as serializer"],
];

const MCP_FIX = /pass services: \[mcp\(\{ allow: \[(?:("(?:[^"\\\p{Cc}]|\\["\\nrt])*")|String\.raw`(.*)`)\] \}\)\]$/u;

export function withCommandFix(message: string): string {
  return FIXES.reduce((text, [option, flag]) => text.replace(option, flag), message)
    .replace(MCP_FIX, (_, json, raw) => `pass --allow-mcp ${quote(raw ?? JSON.parse(json))}`);
}

/** Prints on standard error, or on standard output when the issues are the verb's product. */
export async function printIssues(
  terminal: Terminal,
  issues: readonly Issue[],
  { severity = "error", to = "say" }: { readonly severity?: Severity; readonly to?: "say" | "out" } = {},
): Promise<void> {
  const files = new Map<string, readonly string[]>();
  for (const issue of issues.slice(0, MOST_PRINTED)) {
    const { file, line, column = 1 } = issue;
    terminal[to](...headline(issue, severity));
    if (file === undefined || line === undefined) continue;
    if (!files.has(file)) files.set(file, await linesOf(file));
    const source = files.get(file)![line - 1];
    if (source?.trim() && !mayHoldSecret(issue, source)) terminal[to](...excerpt(source, line, column));
  }
  if (issues.length > MOST_PRINTED) terminal[to](`... and ${issues.length - MOST_PRINTED} more ${severity}s`);
}

function headline(issue: Issue, severity: Severity): Part[] {
  const { file, line, column, path } = issue;
  const dialect = isAuthored(issue) ? AUTHORING : "";
  const place = [file, line, column].filter((part) => part !== undefined).join(":");
  return [
    dialect,
    paint("bold", place && `${place}: `),
    paint(severity === "error" ? "red" : "yellow", `${severity}: `),
    [formatPath(path), withCommandFix(issue.message.slice(dialect.length))].filter(Boolean).join(": "),
  ];
}

/** A file that cannot be read a second time, such as a pipe, gives no excerpt. */
async function linesOf(file: string): Promise<readonly string[]> {
  try {
    return statSync(file).isFile() ? (await readTextFile(file)).split(/\r\n?|\n/) : [];
  } catch {
    return [];
  }
}

/** A refusal of a credential must not copy it into a log. */
function mayHoldSecret({ message }: Issue, source: string): boolean {
  return /\bsecret\(|\$secret\b/.test(message) ||
    /(api[-_]?key|authorization|password|secret|token)["']?\s*:|:\/\/[^/\s]*@/i.test(source);
}

function excerpt(source: string, line: number, column: number): Part[] {
  const start = source.length > EXCERPT_WIDTH ? Math.max(0, column - 1 - EXCERPT_WIDTH / 2) : 0;
  const shown = (end: number): string => (start > 0 ? "..." : "") + printable(source.slice(start, end));
  const text = shown(start + EXCERPT_WIDTH) + (source.length > start + EXCERPT_WIDTH ? "..." : "");
  const indent = shown(column - 1).replace(/[^\t]/gu, (character) => " ".repeat(cellsOf(character)));
  const gutter = String(line).padStart(5);
  return [paint("dim", `${gutter} | `), text, "\n", paint("dim", `${" ".repeat(gutter.length)} | `), indent, "^"];
}

function cellsOf(character: string): number {
  if (/\p{M}/u.test(character)) return 0;
  return /[\u2E80-\uA4CF\uAC00-\uD7A3\uF900-\uFAFF\uFF01-\uFF60\p{Emoji_Presentation}]/u.test(character) ? 2 : 1;
}
