/** Tells which kind of document a file holds, and lowers the other kinds to the native one. */
import type { Issue } from "../base/issues.ts";
import { isMapping, type Mapping } from "../base/mapping.ts";
import type { Catalog } from "../codec/catalog.ts";
import type { Reading } from "../codec/link.ts";
import type { Modules } from "../codec/serializer.ts";
import type { Scope } from "../settings/walker.ts";

/** The kinds of document that loading reads. */
export type Dialect = "native" | "chain" | "ir" | "authoring";

/** What a front end is given beside the document. */
export interface LoweringContext {
  readonly catalog: Catalog;
  /** Whether the source is YAML, whose scalars may be `Bare` and carry no type. */
  readonly untyped: boolean;
  /** The file, when there is one. */
  readonly base: URL | undefined;
  /** The caller's tools and registered modules, when the document is going to be linked. */
  readonly tools: ReadonlyMap<string, unknown> | undefined;
  readonly modules: Modules | undefined;
  /** Reads another file as part of this one. Throws if it cannot be read, or leads back here. */
  include(file: URL): Promise<Included>;
}

/** A file that another includes. Its warnings are placed already. */
export interface Included extends Reading {
  readonly dialect: Dialect;
  readonly warnings: readonly Issue[];
  place(issues: readonly Issue[]): readonly Issue[];
}

/** What a front end gives. */
export interface Lowered {
  /** A native document, which is then read like any other. Absent when the issues leave none to make. */
  readonly document?: Mapping | undefined;
  /** The nodes' names, if all of the document but its nodes is checked already, and as saving would write it. */
  readonly uncheckedNodes?: Scope | undefined;
  /** With paths in the author's document. */
  readonly issues: readonly Issue[];
  readonly warnings: readonly Issue[];
  /** Restates an issue of the native document in terms of the author's. */
  restate(issue: Issue): Issue;
  /** Whether every message about the file starts with `authoring:`. */
  readonly authored?: boolean;
  /** The rules that the edges came from, one a line. */
  readonly ruleLines?: () => string[];
}

export type FrontEnd = (source: Mapping, context: LoweringContext) => Lowered | Promise<Lowered>;

export function dialectOf(source: Mapping): Dialect {
  if ("steps" in source) return "chain";
  if ("ir_version" in source) return "ir";
  if ("version" in source || "graph" in source) return "native";
  if ("id" in source || "routes" in source || "lm" in source) return "authoring";
  const nodes = isMapping(source.nodes) ? Object.values(source.nodes) : [];
  return nodes.some((node) => isMapping(node) && "kind" in node) ? "authoring" : "native";
}
