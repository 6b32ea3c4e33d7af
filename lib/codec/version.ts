/** The native format's versions, and the version check that every kind of document shares. */
import type { Cursor } from "../base/cursor.ts";
import { FormatNewerError, type Reason, refusal } from "../base/issues.ts";
import type { Mapping } from "../base/mapping.ts";
import type { NodeTypeInfo } from "../graph/node.ts";
import { unquotedNumber, UnquotedScalar } from "./bare.ts";
import type { GraphDocument } from "./document.ts";

/** The package's version. Files record it for information only. */
export const RELEASE = "0.2.0";

export const FORMAT_VERSION = 2;

/** What differs in the documents of an older version. The reader applies it wherever it meets a node or a graph. */
export interface Migration {
  /** The last version that it applies to. */
  readonly version: number;
  /** Today's name for each type that had another. */
  readonly renamedTypes: Readonly<Record<string, string>>;
  /** Reports what cannot be carried over. `holder` is the type of the node that holds the graph, if one does. */
  checkGraph(source: Mapping, holder: NodeTypeInfo | undefined, cursor: Cursor): void;
}

/** The first keys of every saved graph. */
export function header(): GraphDocument {
  return { version: FORMAT_VERSION, written_by: `graphkeep ${RELEASE}` };
}

/** Where a document states its version, and which versions this release reads. */
export interface VersionRange {
  readonly newest: number;
  /** Default: 1. */
  readonly oldest?: number;
  /** Default: `version`. */
  readonly key?: string;
}

/**
 * Checks the version that a document of any kind states, and returns it. A newer one always throws, since nothing else
 * in the document can be judged. A malformed one is reported on the cursor if there is one, and otherwise throws.
 */
export function checkVersion(stated: unknown, range: VersionRange, cursor?: Cursor): number {
  const { newest, oldest = 1, key = "version" } = range;
  const value = stated instanceof UnquotedScalar ? stated.value : unquotedNumber(stated);
  const version = typeof value === "bigint" || Number.isInteger(value) ? Number(value) : NaN;
  if (version > newest) throw new FormatNewerError(version, newest, { path: [...cursor?.path ?? [], key] });
  if (version >= oldest) return version;
  const reason: Reason = ["Expected a whole number", `Write ${key}: ${newest}`];
  if (!cursor) throw refusal("invalid_value", [key], reason);
  return cursor.fail("invalid_value", reason, key) ?? newest;
}

/** The version of a native document. One that states none is version 1. */
export function nativeVersion({ version = 1 }: Mapping, cursor: Cursor): number {
  return checkVersion(version, { newest: FORMAT_VERSION }, cursor);
}
