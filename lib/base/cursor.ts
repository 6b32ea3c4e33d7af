/** The limits on a document, and the cursor that every walk over one keeps. */
import { GraphSerializationError, type Issue, type IssueCode, issueOf, type Path, type Reason } from "./issues.ts";
import { isMapping, mappingOf } from "./mapping.ts";

/** The most that one document may hold, as text. */
export const MAX_BYTES: number = 64 * 1024 * 1024;

/** The most values in one document. It bounds data that uses one object many times over. */
export const MAX_VALUES = 5_000_000;

export function tooLarge(maxBytes: number): Reason {
  return [`Larger than ${maxBytes / 1024 / 1024} MiB`, "Move bulky data out of the file"];
}

export function tooManyValues(maxValues: number): Reason {
  const count = maxValues.toLocaleString("en");
  return [`More than ${count} values, counting each use of a shared one`, "Move bulky data elsewhere"];
}

/** How deep a document may nest. */
export const MAX_DEPTH = 100;
export const TOO_DEEP: Reason = [`Nested more than ${MAX_DEPTH} levels deep`, "Flatten it"];

/** The current path of a walk, and the issues that it has found. */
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
    for (const key of keys) this.path.push(key);
    const result = work();
    for (let left = keys.length; left > 0; left--) this.path.pop();
    return result;
  }

  /** Converts each child of a list or a mapping, with the cursor on it. Any other value is returned as it is. */
  mapChildren(value: unknown, convert: (child: unknown, key: string | number) => unknown): unknown {
    if (!Array.isArray(value) && !isMapping(value)) return value;
    this.checkDepth();
    const at = (child: unknown, key: string | number): unknown => {
      this.path.push(key);
      const converted = convert(child, key);
      this.path.pop();
      return converted;
    };
    return Array.isArray(value) ? value.map(at) : mappingOf(Object.keys(value), (key) => at(value[key], key));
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
