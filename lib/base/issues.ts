/** Issues: problems and warnings as data, the errors that carry them, and spelling hints. */
import distance from "leven";

/** Keys and list positions that lead from the top of a document to one value. */
export type Path = readonly (string | number)[];

/** The kind of problem that an {@linkcode Issue} reports. */
export type IssueCode =
  | "syntax"
  | "duplicate"
  | "unknown_key"
  | "unknown_type"
  | "missing_key"
  | "invalid_value"
  | "missing_target"
  | "missing_tool"
  | "missing_reference"
  | "missing_value"
  | "unsavable"
  | "serializer"
  | "limit"
  | "format_newer"
  | "file"
  | "conflict"
  | "ignored"
  | "unsupported"
  | "unreachable"
  | "shadowed"
  | "unrouted"
  | "idle_guard";

/** What is wrong and what to do about it, as one text and in parts. */
export interface Explanation {
  /** All of it, for people. */
  readonly message: string;
  /** What is wrong. Absent when `message` has no other part. */
  readonly problem?: string;
  /** What to do. */
  readonly fix?: string;
  /** For an unknown name: the likely spelling, or else the choices. */
  readonly hint?: string;
  /** The option that the fix asks the caller to pass, with the name or address that it must hold. */
  readonly option?: { readonly name: string; readonly value?: string };
}

/** One problem, or one warning, and where it is. */
export interface Issue extends Explanation {
  /** The kind of problem, for programs. */
  readonly code: IssueCode;
  /** Where it is in the document. */
  readonly path: Path;
  /** The name or key that is unknown or missing. */
  readonly subject?: string;
  /** Set when the text at this place may hold a secret, and so must not be quoted. */
  readonly sensitive?: true;
  /** The dialect of the file, if that dialect starts its messages with its name. */
  readonly dialect?: string;
  /** The line in the text, from 1. Absent when there is no text. */
  readonly line?: number;
  /** The column in the text, from 1. Absent when there is no text. */
  readonly column?: number;
  /** The file that the text came from. */
  readonly file?: string;
}

/** What a program may want to know of an issue, beside its problem and its fix. */
export type IssueDetails = Pick<Issue, "hint" | "option" | "subject" | "sensitive">;

/** A problem, followed by its fix, further details, or both. */
export type ReasonParts = readonly [problem: string, fix?: string | IssueDetails | undefined, details?: IssueDetails];

/** What to say of a problem: one text, or its parts. */
export type Reason = string | ReasonParts;

export function explain(reason: Reason): Explanation & IssueDetails {
  if (typeof reason === "string") return { message: reason };
  const [problem, fix, details] = reason;
  const parts = { message: problem, problem, ...typeof fix === "string" ? { fix } : fix, ...details };
  return { ...parts, message: sentenceOf(parts) };
}

/** The details of a problem that the caller fixes by passing an option. */
export function byOption(name: string, value?: string): IssueDetails {
  return { option: value === undefined ? { name } : { name, value } };
}

export function issueOf(code: IssueCode, path: Path, reason: Reason): Issue {
  return { code, path, ...explain(reason) };
}

/** A copy with some parts changed, and its message rebuilt. */
export function reword<T extends Explanation>(before: T, changes: Pick<Issue, "problem" | "fix" | "dialect">): T {
  const after: T & typeof changes = { ...before, problem: before.problem ?? before.message, ...changes };
  return { ...after, message: (after.dialect ? `${after.dialect}: ` : "") + sentenceOf(after) };
}

/** A copy with some words put before the problem. */
export function prefixed<T extends Explanation>(prefix: string, before: T): T {
  return reword(before, { problem: prefix + (before.problem ?? before.message) });
}

/** The message without the dialect. */
export function sentenceOf({ message, problem, fix, hint }: Explanation): string {
  return problem === undefined ? message : problem + (fix ? `. ${fix}` : "") + (hint ? `; ${hint}` : "");
}

/** A copy with every text that may quote the document passed through `change`. */
export function mapTexts(issue: Issue, change: (text: string) => string): Issue {
  const { code: _, option, path, ...rest } = issue;
  const changed = <T>(value: T): T | string => typeof value === "string" ? change(value) : value;
  return {
    ...issue,
    ...Object.fromEntries(Object.entries(rest).map(([key, value]) => [key, key === "file" ? value : changed(value)])),
    ...option?.value && { option: { ...option, value: change(option.value) } },
    path: path.map(changed),
  };
}

/** An error in a run that keeps the parts of its message, so that the failed step can record them. */
export class ExplainedError extends Error {
  readonly explanation: Explanation;

  constructor(reason: ReasonParts | Explanation) {
    const explanation = "message" in reason ? reason : explain(reason);
    super(explanation.message);
    this.explanation = explanation;
  }
}

/** The fields under which a step or an outcome holds an error. */
export function errorFields({ message, ...parts }: Explanation): { error: string; errorParts?: typeof parts } {
  return parts.option ? { error: message, errorParts: parts } : { error: message };
}

export function explanationOf(error: unknown): Explanation {
  return error instanceof ExplainedError ? error.explanation : { message: messageOf(error) };
}

const MAX_ISSUES_IN_MESSAGE = 50;

/** Thrown when a graph cannot be built, saved or loaded exactly. It holds every problem found. */
export class GraphSerializationError extends Error {
  /** Every problem found. */
  readonly issues: readonly Issue[];

  /** Lists the first issues in the message and keeps them all. */
  constructor(issues: readonly Issue[], options?: ErrorOptions) {
    const lines = issues.slice(0, MAX_ISSUES_IN_MESSAGE).map(formatIssue);
    if (issues.length > lines.length) lines.push(`and ${issues.length - lines.length} more, in error.issues`);
    const dialect = issues.find((issue) => issue.dialect)?.dialect;
    const heading = `${dialect ? `${dialect}: ` : ""}${issues.length} problems`;
    super(issues.length === 1 ? lines[0] : [heading, ...lines].join("\n  "), options);
    this.name = "GraphSerializationError";
    this.issues = issues;
  }
}

/** Thrown for a file that a later release wrote. */
export class FormatNewerError extends GraphSerializationError {
  /** The format version of the file. */
  readonly required: number;
  /** The newest version of that format that this release reads. */
  readonly supported: number;

  /** `where` leads to the version key. */
  constructor(required: number, supported: number, where: Omit<Issue, "code" | "message">) {
    const problem = `The file has format version ${required}, and this release reads up to ${supported}`;
    super([{ ...where, code: "format_newer", ...explain([problem, "Upgrade Graphkeep to open it"]) }]);
    this.name = "FormatNewerError";
    this.required = required;
    this.supported = supported;
  }
}

/** An error that holds a single issue. */
export function refusal(code: IssueCode, path: Path, reason: Reason): GraphSerializationError {
  return new GraphSerializationError([issueOf(code, path, reason)]);
}

export function throwIfAny(issues: readonly Issue[]): void {
  if (issues.length > 0) throw new GraphSerializationError(issues);
}

/** Gives `nodes.plan.tools[0]`. Odd keys are quoted, so a name with a dot stays unambiguous. */
export function formatPath(path: Path): string {
  return path.map((key, index) => {
    if (typeof key === "number" || !/^[\p{L}_$][\p{L}\p{N}_$-]*$/u.test(key)) return `[${JSON.stringify(key)}]`;
    return index === 0 ? key : `.${key}`;
  }).join("");
}

/** The same error with its issues changed, and put in the order of the text. Other errors pass through. */
export function mapIssues(error: unknown, change: (issues: readonly Issue[]) => readonly Issue[]): unknown {
  if (!(error instanceof GraphSerializationError)) return error;
  const issues = change(error.issues);
  if (error instanceof FormatNewerError) return new FormatNewerError(error.required, error.supported, issues[0]!);
  return new GraphSerializationError(inTextOrder(issues), "cause" in error ? { cause: error.cause } : undefined);
}

export function inTextOrder(issues: readonly Issue[]): Issue[] {
  return issues.toSorted((a, b) => (a.line ?? 0) - (b.line ?? 0) || (a.column ?? 0) - (b.column ?? 0));
}

/** Gives one line: `dialect: file:line:column: path: message`, without the parts that the issue lacks. */
function formatIssue(issue: Issue): string {
  const position = [issue.file, issue.line, issue.column].filter((part) => part !== undefined).join(":");
  return [issue.dialect, position, formatPath(issue.path), sentenceOf(issue)].filter(Boolean).join(": ");
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

// Bounds the search, so that many mistakes in a large graph are still reported in linear time.
const MAX_CANDIDATES = 200;
const MAX_NAME_LENGTH = 100;
const MAX_LISTED = 12;

/** The known name that `typed` most likely misspells. */
export function nearest(typed: string, known: Iterable<string>, maxEdits = 3): string | undefined {
  if (typed.length > MAX_NAME_LENGTH) return undefined;
  const wanted = typed.toLowerCase();
  let best: string | undefined;
  let bestDistance = Math.min(maxEdits, Math.max(1, Math.floor(typed.length / 2.5))) + 1;
  let tried = 0;
  for (const name of known) {
    if (++tried > MAX_CANDIDATES) break;
    if (Math.abs(name.length - typed.length) >= bestDistance) continue;
    const edits = distance(wanted, name.toLowerCase());
    // Two swapped letters count as one edit.
    const score = edits === 2 && [...wanted].sort().join() === [...name.toLowerCase()].sort().join() ? 1 : edits;
    if (score < bestDistance) [best, bestDistance] = [name, score];
  }
  return best;
}

type Names = ReadonlyMap<string, unknown> | ReadonlySet<string> | readonly string[];

/** The details of an issue about an unknown name: its likely spelling, or else the choices. */
export function hintFor(subject: string, known: Names): IssueDetails {
  const names = (): IterableIterator<string> => "size" in known ? known.keys() : known.values();
  const likely = spellingHint(subject, names());
  if (likely.hint) return likely;
  const listed: string[] = [];
  for (const name of names()) if (listed.push(name.slice(0, MAX_NAME_LENGTH)) > MAX_LISTED) break;
  if (listed.length > MAX_LISTED) listed[MAX_LISTED] = "...";
  return listed.length === 0 ? likely : { subject, hint: `choose from ${listed.join(", ")}` };
}

/** As `hintFor`, where a list of the choices would not help. */
export function spellingHint(subject: string, known: Iterable<string>): IssueDetails {
  const near = nearest(subject, known);
  return near === undefined ? { subject } : { subject, hint: `did you mean ${near}?` };
}

/**
 * Refuses an option that is nearly one of `known`, since a misspelt limit would be no limit. Other keys pass, because
 * one object may serve several calls.
 */
export function refuseMisspelt(options: object, known: readonly string[]): void {
  for (const key of Object.keys(options)) {
    const meant = known.includes(key) ? undefined : nearest(key, known, 2);
    if (meant) throw refusal("unknown_key", [key], [`Unknown option ${key}`, spellingHint(key, [meant])]);
  }
}

/** The hint as the end of a plain error's message. */
export function suggest(typed: string, known: Names): string {
  const { hint } = hintFor(typed, known);
  return hint ? `; ${hint}` : "";
}

/** Gives `a, b or c`. */
export function describeChoices(words: readonly string[]): string {
  return words.length < 2 ? words.join() : `${words.slice(0, -1).join(", ")} or ${words.at(-1)}`;
}

/** Hands warnings to the caller, or prints them if nothing takes them. */
export function warn(
  warnings: readonly Issue[],
  { onWarning }: { readonly onWarning?: ((warning: Issue) => void) | undefined },
): void {
  for (const warning of warnings) {
    if (onWarning) onWarning(warning);
    else console.warn(formatIssue(warning));
  }
}
