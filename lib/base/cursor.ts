/** The limits on a document, and the cursor that every walk over one keeps. */
import { once } from "./async.ts";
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

/**
 * The most parts of one graph, which take far more memory than other values: nodes, edges, state fields and other
 * groups of settings, and uses of tools and code.
 */
const MAX_PARTS = 400_000;

export function hasTooManyParts(parts: number): boolean {
  // Asking for the heap's size loads a module, which a small graph is spared.
  return parts > MAX_PARTS && parts > forHeap(MAX_PARTS);
}

export function tooManyParts(): Reason {
  const count = forHeap(MAX_PARTS).toLocaleString("en");
  return [
    `More than ${count} nodes, edges, fields and uses of tools`,
    "Split the graph, or raise --max-old-space-size",
  ];
}

/** A walk stops at this many issues, and keeps no more warnings. */
export const MAX_ISSUES = 100_000;

/** A limit that keeps a load within a 1 GB heap, raised in proportion where the heap is larger. */
export function forHeap(limit: number): number {
  return limit * heapGigabytes();
}

const heap = () => globalThis.process.getBuiltinModule("node:v8").getHeapStatistics();
const heapGigabytes = once(() => Math.max(1, Math.floor(heap().heap_size_limit / 2 ** 30)));

/** The engine collects well before this point, so what is used by then is not garbage. */
export function isHeapNearlyFull(): boolean {
  const { used_heap_size: used, heap_size_limit: limit } = heap();
  return used > 0.85 * limit;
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
    if (this.issues.push(issueOf(code, [...this.path, ...below], reason)) !== MAX_ISSUES) return;
    this.stop(["There are too many problems to list", "Mend these first"]);
  }

  /** Records something that is legal, but most likely not meant. */
  warnAs(code: IssueCode, reason: Reason, ...below: Path): void {
    if (this.warnings.length < MAX_ISSUES) this.warnings.push(issueOf(code, [...this.path, ...below], reason));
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
