/** The native format's versions. */
import type { Cursor } from "../base/cursor.ts";
import { FormatNewerError, issueOf, type Path } from "../base/issues.ts";
import type { Mapping } from "../base/mapping.ts";
import type { NodeTypeInfo } from "../graph/node.ts";
import { Bare } from "./bare.ts";
import type { GraphDocument } from "./document.ts";

/** The package's version. Files record it for information only. */
export const RELEASE = "0.1.0";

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

/** The version that a document states under `path`. A newer one throws, since nothing else can be judged. */
export function versionOf(stated: unknown, path: Path, cursor: Cursor): number {
  const version = stated instanceof Bare ? stated.value : stated;
  if (version === undefined && stated === undefined) return 1;
  if ((typeof version !== "bigint" && !Number.isInteger(version)) || Number(version) < 1) {
    cursor.issues.push(issueOf("invalid_value", path, ["Expected a whole number", `Write version: ${FORMAT_VERSION}`]));
    return FORMAT_VERSION;
  }
  if (Number(version) > FORMAT_VERSION) throw new FormatNewerError(Number(version), FORMAT_VERSION, { path });
  return Number(version);
}
