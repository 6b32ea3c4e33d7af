import { GraphSerializationError, type Issue, type IssueCode, issueOf, type Path, type Reason } from "./issues.ts";

/** How deep a document may nest. */
export const MAX_DEPTH = 100;
export const TOO_DEEP: Reason = [`Nested more than ${MAX_DEPTH} levels deep`, "Flatten it"];

/** Where a walk is, and what it has found wrong. */
export class Cursor {
  readonly path: (string | number)[];
  readonly issues: Issue[] = [];
  readonly warnings: Issue[] = [];

  constructor(path: Path = []) {
    this.path = [...path];
  }

  /** Records a problem here, or at `below`. */
  fail(code: IssueCode, reason: Reason, ...below: Path): undefined {
    this.issues.push(issueOf(code, [...this.path, ...below], reason));
  }

  /** Records something that is legal, but most likely not meant. */
  warnAs(code: IssueCode, reason: Reason, ...below: Path): void {
    this.warnings.push(issueOf(code, [...this.path, ...below], reason));
  }

  /** Records something that has no effect. */
  warn(reason: Reason, ...below: Path): void {
    this.warnAs("ignored", reason, ...below);
  }

  /** Does some work further down the path. */
  below<T>(keys: Path, work: () => T): T {
    const depth = this.path.length;
    this.path.push(...keys);
    const result = work();
    this.path.length = depth;
    return result;
  }

  /** Ends the walk at once, since going on past a limit could take for ever. */
  stop(reason: Reason): never {
    this.fail("limit", reason);
    throw new GraphSerializationError(this.issues);
  }

  /** Call on entering a list or a mapping. */
  checkDepth(): void {
    if (this.path.length >= MAX_DEPTH) this.stop(TOO_DEEP);
  }
}
