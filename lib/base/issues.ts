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
  | "ignored"
  | "unreachable"
  | "shadowed"
  | "unrouted"
  | "idle_guard";

/** One problem, or one warning, and where it is. */
export interface Issue {
  /** The kind of problem, for programs. */
  readonly code: IssueCode;
  /** Where it is in the document. */
  readonly path: Path;
  /** What is wrong and how to fix it. */
  readonly message: string;
  /** The line in the text, from 1. Absent when there is no text. */
  readonly line?: number;
  /** The column in the text, from 1. Absent when there is no text. */
  readonly column?: number;
  /** The file that the text came from. */
  readonly file?: string;
}

const MOST_ISSUES_IN_MESSAGE = 50;

/** Thrown when a graph cannot be built, saved or loaded exactly. It holds every problem found. */
export class GraphSerializationError extends Error {
  /** Every problem found. */
  readonly issues: readonly Issue[];

  /** Lists the first issues in the message and keeps them all. */
  constructor(issues: readonly Issue[], options?: ErrorOptions) {
    const lines = issues.slice(0, MOST_ISSUES_IN_MESSAGE).map(formatIssue);
    if (issues.length > lines.length) lines.push(`and ${issues.length - lines.length} more, in error.issues`);
    const heading = `${issues.some(isAuthored) ? AUTHORING : ""}${issues.length} problems`;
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
    const message = `The file has format version ${required}, and this release reads up to ${supported}. ` +
      "Upgrade Graphkeep to open it";
    super([{ ...where, code: "format_newer", message }]);
    this.name = "FormatNewerError";
    this.required = required;
    this.supported = supported;
  }
}

/** An error that holds a single issue. */
export function refusal(code: IssueCode, path: Path, message: string): GraphSerializationError {
  return new GraphSerializationError([{ code, path, message }]);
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

export const AUTHORING = "authoring: ";

/** The issue as one in a file of the authoring format, whose messages all start alike. */
export function authored(issue: Issue): Issue {
  return isAuthored(issue) ? issue : { ...issue, message: AUTHORING + issue.message };
}

export function isAuthored({ message }: Issue): boolean {
  return message.startsWith(AUTHORING);
}

/** Gives one line: `file:line:column: path: message`, without the parts that the issue lacks. */
export function formatIssue(issue: Issue): string {
  if (isAuthored(issue)) return AUTHORING + formatIssue({ ...issue, message: issue.message.slice(AUTHORING.length) });
  const position = [issue.file, issue.line, issue.column].filter((part) => part !== undefined).join(":");
  return [position, formatPath(issue.path), issue.message].filter(Boolean).join(": ");
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

// Bounds the search, so that many mistakes in a large graph are still reported in linear time.
const MOST_CANDIDATES = 200;
const LONGEST_NAME = 100;
const MOST_LISTED = 12;

/** The known name that `typed` most likely misspells. */
export function nearest(typed: string, known: Iterable<string>, mostSlips = 3): string | undefined {
  if (typed.length > LONGEST_NAME) return undefined;
  const wanted = typed.toLowerCase();
  let best: string | undefined;
  let bestDistance = Math.min(mostSlips, Math.max(1, Math.floor(typed.length / 2.5))) + 1;
  let tried = 0;
  for (const name of known) {
    if (++tried > MOST_CANDIDATES) break;
    if (Math.abs(name.length - typed.length) >= bestDistance) continue;
    const edits = distance(wanted, name.toLowerCase());
    // Two letters swapped are one slip, not two.
    const apart = edits === 2 && [...wanted].sort().join() === [...name.toLowerCase()].sort().join() ? 1 : edits;
    if (apart < bestDistance) [best, bestDistance] = [name, apart];
  }
  return best;
}

/** The end of a message about an unknown name: the likely spelling, or else the choices. */
export function suggest(
  typed: string,
  known: ReadonlyMap<string, unknown> | ReadonlySet<string> | readonly string[],
): string {
  const names = (): IterableIterator<string> => "size" in known ? known.keys() : known.values();
  const near = nearest(typed, names());
  if (near !== undefined) return `; did you mean ${near}?`;
  const listed: string[] = [];
  for (const name of names()) if (listed.push(name.slice(0, LONGEST_NAME)) > MOST_LISTED) break;
  if (listed.length > MOST_LISTED) listed[MOST_LISTED] = "...";
  return listed.length === 0 ? "" : `; choose from ${listed.join(", ")}`;
}
