/** The one way that the command prints issues: the place, what is wrong with the fix, and the source line. */
import { statSync } from "node:fs";
import { type Explanation, formatPath, type Issue, reword, sentenceOf } from "../base/issues.ts";
import { appendTo, ownValue } from "../base/mapping.ts";
import { hintsAtCredential, kindOfName } from "../base/secrets/names.ts";
import { hideInAddresses } from "../base/secrets/server.ts";
import { readTextFile } from "../io/file.ts";
import { quote } from "./shell.ts";
import { paint, type Part, plural, printable, type Terminal } from "./terminal.ts";

type Severity = "error" | "warning";

const MAX_PRINTED = 100;
const EXCERPT_WIDTH = 100;

const OWN_TYPE = (): string => "If it is your own, pass --module FILE, where FILE exports it";

/** The library's fixes name its options. Here the same fix is a flag. */
const FLAG_FIXES: Readonly<Record<string, (value: string) => string>> = {
  model: () => "Pass --lm-url and --lm-model",
  models: () => "Pass --lm-url",
  secrets: (name) => `Set that environment variable, and pass --secret ${name}`,
  attach: (name) => `Pass --module FILE, where FILE has export const attach = { ${JSON.stringify(name)}: ... }`,
  maxSteps: () => "Raise --max-steps",
  maxModelCalls: () => "Raise --max-model-calls",
  maxTokens: () => "Raise --max-tokens",
  timeout: () => "Raise --timeout",
  upgrade: () => "Resume a stored run without the graph's file to go on with the graph as it was, or pass --upgrade",
  graph: () => "Give resume the graph's file too",
  stepTimeout: () => "Raise the workers' --step-timeout",
  signingKeys: () => "Turn on the server's request signing, and pass its public key with --signing-key",
  allowStores: () => "To send its text to the model, pass --root with a folder that holds it",
  mcp: (address) => `If you trust it, pass --allow-mcp ${quote(address)}`,
  overwrite: () => "Name another, or pass --overwrite",
  allowTypes: (type) => `If you trust the file with it, pass --allow-type ${quote(type)}`,
  allowIncludes: (folder) => `If you trust the graph, pass --allow-include ${quote(folder)}`,
  notSecret: (key) => `If it is no secret, pass --not-secret ${quote(key)}`,
  trust: (key) => `If you know whose key that is, pass --trust-key ${key}`,
  tools: () => "Pass --module FILE, where FILE exports it in an object named tools",
  nodeTypes: OWN_TYPE,
  components: OWN_TYPE,
  modules: (name) => /^\.{0,2}\//.test(name) ? "Pass that file with --module" : `Pass --module ${name}=FILE`,
  serializer: (name) =>
    "If you trust the file, pass " +
    (name === "bundled-source"
      ? "--trust, or --trust-key with its signer's key"
      : "--module FILE, where FILE exports it as serializer"),
};

/** The message, with the fix that suits the command. */
export function withCommandFix(explanation: Explanation): string {
  const { name = "", value = "" } = explanation.option ?? {};
  const fix = ownValue(FLAG_FIXES, name)?.(value);
  return sentenceOf(fix ? { ...explanation, fix } : explanation);
}

/** Prints on standard error, or on standard output when the issues are the verb's result. */
export async function printIssues(
  terminal: Terminal,
  issues: readonly Issue[],
  severity: Severity = "error",
  to: "log" | "out" = "log",
): Promise<void> {
  const files = new Map<string, readonly string[]>();
  issues = severity === "error" ? withMissingCodeMerged(issues) : issues;
  for (const issue of issues.slice(0, MAX_PRINTED)) {
    const { file, line, column = 1 } = issue;
    terminal[to](...headline(issue, severity));
    if (file === undefined || line === undefined) continue;
    if (!files.has(file)) files.set(file, await linesOf(file));
    const source = files.get(file)![line - 1];
    if (source?.trim() && !mayHoldSecret(issue, source, terminal)) terminal[to](...excerpt(source, line, column));
  }
  if (issues.length > MAX_PRINTED) terminal[to](`... and ${issues.length - MAX_PRINTED} more ${severity}s`);
}

const MAX_MERGED_NAMES = 12;

/** The options that `--module` fills, and what to call a value of each. */
const FROM_MODULE: Readonly<Record<string, string>> = {
  modules: "the module",
  tools: "the tool",
  nodeTypes: "the node type",
  components: "the component",
  attach: "the attached value",
};

/** What one `--module` would supply is one error, at the first place that needs it. A misspelt name keeps its own. */
function withMissingCodeMerged(issues: readonly Issue[]): readonly Issue[] {
  const isMissing = ({ option, hint }: Issue): boolean => !hint && Object.hasOwn(FROM_MODULE, option?.name ?? "");
  const moduleOf = ({ option }: Issue): string | undefined => option!.name === "modules" ? option!.value : undefined;
  const missing = issues.filter(isMissing);
  // Tools and types do not say which module has them, so they go with the first.
  const first = missing.map(moduleOf).find(Boolean);
  const groups = new Map<string | undefined, Issue[]>();
  for (const issue of missing) appendTo(groups, moduleOf(issue) ?? first, issue);
  const merged = new Map([...groups.values()].map((group) => {
    const lead = group.find(moduleOf) ?? group[0]!;
    const others = [...new Set([lead, ...group].map(({ option }) => `${FROM_MODULE[option!.name]} ${option!.value}`))]
      .slice(1);
    const names = others.slice(0, MAX_MERGED_NAMES).join(", ") + (others.length > MAX_MERGED_NAMES ? ", ..." : "");
    const more = `${plural(group.length - 1, "more setting")} ${group.length > 2 ? "need" : "needs"} your code too`;
    return [
      lead,
      group.length === 1 ? lead : reword(lead, { problem: `${lead.problem}. ${more}${names && `: ${names}`}` }),
    ];
  }));
  return issues.flatMap((issue) => isMissing(issue) ? merged.get(issue) ?? [] : issue);
}

/** Makes a library call, and then prints the warnings that it gave to `onWarning`. */
export function printingWarnings<T>(
  terminal: Terminal,
  call: (onWarning: (warning: Issue) => void) => Promise<T>,
): Promise<T> {
  const warnings: Issue[] = [];
  return call((warning) => warnings.push(warning)).finally(() => printIssues(terminal, warnings, "warning"));
}

function headline(issue: Issue, severity: Severity): Part[] {
  const { dialect, file, line, column, path } = issue;
  const place = [file, line, column].filter((part) => part !== undefined).join(":");
  return [
    dialect ? `${dialect}: ` : "",
    paint("bold", place && `${place}: `),
    paint(severity === "error" ? "red" : "yellow", `${severity}: `),
    [formatPath(path), withCommandFix(issue)].filter(Boolean).join(": "),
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

/** Such a line is not quoted, or refusing a credential would copy it into a log. */
function mayHoldSecret({ sensitive, path }: Issue, source: string, { scanner }: Terminal): boolean {
  // A line with a mistake may not have the form that the scanner knows, so a secret's name is enough.
  const names = [...path, ...source.match(/[\w-]{1,40}(?=["']?\s{0,3}[:=])/g) ?? []];
  const isNamed = names.some((name) => (kindOfName(String(name)) ?? "weak") !== "weak");
  return sensitive || isNamed || hideInAddresses(scanner.hide(source), "", hintsAtCredential) !== source;
}

function excerpt(source: string, line: number, column: number): Part[] {
  const start = source.length > EXCERPT_WIDTH ? Math.max(0, column - 1 - EXCERPT_WIDTH / 2) : 0;
  const shown = (end: number): string => (start > 0 ? "..." : "") + printable(source.slice(start, end));
  const text = shown(start + EXCERPT_WIDTH) + (source.length > start + EXCERPT_WIDTH ? "..." : "");
  const indent = shown(column - 1).replace(/[^\t]/gu, (character) => " ".repeat(cellsOf(character)));
  const gutter = String(line).padStart(5);
  return [paint("dim", `${gutter} | `), text, "\n", paint("dim", `${" ".repeat(gutter.length)} | `), indent, "^"];
}

/** How many columns of a terminal a character takes. */
function cellsOf(character: string): number {
  if (/\p{M}/u.test(character)) return 0;
  return /[\u2E80-\uA4CF\uAC00-\uD7A3\uF900-\uFAFF\uFF01-\uFF60\p{Emoji_Presentation}]/u.test(character) ? 2 : 1;
}
