import { refusal } from "../base/issues.ts";
import { pathOf } from "./file.ts";

const MOST_DEPTH = 20;
const MOST_FILES = 1000;

/** Where a read stands among files that include one another. */
export interface Inclusion {
  /** The file being read, when there is one. */
  readonly base?: URL | undefined;
  /** The files that are being lowered and led here, outermost first. */
  readonly including?: readonly URL[] | undefined;
  /** How many files the whole load has included. A few that include each other twice over would take for ever. */
  readonly included: { count: number };
  /** Set for text from another machine, which must not reach this one's files. */
  readonly isRemote?: boolean | undefined;
}

/** The files that lead to an included one. Throws on a cycle, and past the limits. */
export function pathTo(file: URL, { base, including = [], included, isRemote }: Inclusion): URL[] {
  if (isRemote) throw refusal("file", [], ["A worker opens no graph file", "Submit the file by its URL, not as text"]);
  // Text may come from anyone, and the problems of an included file quote its keys.
  if (!base) throw refusal("file", [], ["Text opens no file unless it has a folder", "Use loadGraph, or pass base"]);
  const chain = [...including, base];
  const start = chain.findIndex(({ href }) => href === file.href);
  if (start >= 0) {
    const cycle = [...chain.slice(start), file].map(pathOf).join(" -> ");
    throw refusal("invalid_value", [], [`The files include each other in a cycle: ${cycle}`, "Remove one step of it"]);
  }
  if (chain.length > MOST_DEPTH) {
    throw refusal("limit", [], [`Files are nested over ${MOST_DEPTH} deep`, "Flatten them"]);
  }
  if (++included.count > MOST_FILES) throw refusal("limit", [], [`Over ${MOST_FILES} files are included`, "Use fewer"]);
  return chain;
}
