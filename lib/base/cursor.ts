import { GraphSerializationError, type Issue, type IssueCode, type Path } from "./issues.ts";

/** How deep a document may nest. */
export const MAX_DEPTH = 100;
export const TOO_DEEP = `Nested more than ${MAX_DEPTH} levels deep. Flatten it`;

/** Where a walk is, and what it has found wrong. */
export class Cursor {
  readonly path: (string | number)[];
  readonly issues: Issue[] = [];

  constructor(path: Path = []) {
    this.path = [...path];
  }

  /** Records a problem here, or at `below`. */
  fail(code: IssueCode, message: string, ...below: Path): undefined {
    this.issues.push({ code, path: [...this.path, ...below], message });
  }

  /** Ends the walk at once, since going on past a limit could take for ever. */
  stop(message: string): never {
    this.fail("limit", message);
    throw new GraphSerializationError(this.issues);
  }

  /** Call on entering a list or a mapping. */
  checkDepth(): void {
    if (this.path.length >= MAX_DEPTH) this.stop(TOO_DEEP);
  }
}
