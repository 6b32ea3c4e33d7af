/**
 * The record by which the core knows a dialect. Parts that a function returns are imported on first use.
 *
 * @module
 */
import type { Cursor } from "../base/cursor.ts";
import type { Issue, Path, Reason } from "../base/issues.ts";
import type { Mapping } from "../base/mapping.ts";
import type { Catalog } from "../codec/catalog.ts";
import type { GraphDocument, Reading } from "../codec/document.ts";
import type { SchemaWriter } from "../codec/json_schema.ts";
import type { ReaderOptions } from "../codec/reader.ts";
import type { Modules } from "../codec/serializer.ts";
import type { Migration } from "../codec/version.ts";
import type { Graph } from "../graph/graph.ts";
import type { GraphNode, NodeTypeInfo } from "../graph/node.ts";
import type { Run, Step, ToolCallRecord } from "../graph/step.ts";
import type { Warn } from "../graph/traits.ts";
import type { WiredNode, Wiring } from "../graph/wiring.ts";
import type { State } from "../base/types.ts";
import type { Snapshot } from "../graph/snapshot.ts";
import type { Message } from "../graph/state.ts";
import type { FlaggedCall, FlaggedOutcome } from "../nodes/flagged.ts";
import type { Ordering } from "../nodes/ordered.ts";
import type { Declaration } from "../settings/shape.ts";

/** What a dialect adds to the public types. */
export interface DialectTypes {
  /** The names of the formats that it reads. */
  readonly reads: string;
  /** The names of those that it also writes. */
  readonly writes: string;
  /** Its graph settings. */
  readonly settings: unknown;
}

/** @ignore */
export interface Dialect<Types extends DialectTypes = DialectTypes> {
  /** What the reference page calls its node types. */
  readonly title: string;
  /** They load without being registered. */
  readonly nodeTypes: readonly NodeTypeInfo[];
  /** The type of a node in a native file that names none. */
  readonly defaultType?: NodeTypeInfo;
  /** Modules that its files may refer to without the caller registering them. */
  readonly modules?: Modules;
  /** Its file formats, by name, in the order in which they are tried. */
  readonly formats?: { readonly [Name in Types["reads"]]: FileFormat };
  /** The older versions of the native format that it wrote. */
  readonly migrations?: readonly Migration[];
  /** Reads the results that its own system saves. */
  readonly results?: ResultsFormat;

  /** Settings that a graph may have beside the common ones. A graph that has one is this dialect's. */
  readonly graphSettings?: Declaration;
  /** Checks the rules that span the nodes of one of its graphs, as that is read. The cursor may hold issues already. */
  readonly checkGraph?: (wiring: Wiring, cursor: Cursor) => void;
  /** What a graph holds that can be read and written here, and that only the dialect's own system can run. */
  readonly cannotRun?: (graph: Graph) => Iterable<readonly [Path, Reason]>;
  /** Gives `check` its warnings about a node of any type. */
  readonly review?: (node: WiredNode, warn: Warn) => void;
  /** Matches the edge labels that lowering makes up, which pictures leave out. */
  readonly generatedLabel?: RegExp;

  /** State fields that a delta adds to as `+name`, each with the most items that it keeps. */
  readonly sharedLists?: Readonly<Record<string, number>>;
  /** The user's turn that these changes bring, if the conversation would take it for one that it has already. */
  readonly repeatedTurn?: (state: Snapshot, changes: readonly State[]) => Message | undefined;
  /** The state fields of a graph that hold what tools gave. They are kept out of system prompts. */
  readonly toolFields?: (graph: Graph) => ReadonlySet<unknown>;
  /** Gives the one node that runs a graph whose nodes nothing wires. */
  readonly poolNode?: (graph: Graph) => GraphNode;
  /** Runs one step of a node that has flags. */
  readonly runFlagged?: (call: FlaggedCall) => Promise<FlaggedOutcome>;
  /** Decides when the steps of some of its graphs are due. */
  readonly ordering?: Ordering;

  readonly command?: CommandParts;
  /** For the type checker only. It has no value at run time. */
  readonly "~types"?: Types;
}

/** A kind of file that is lowered to a native document, and then read like any other. */
export interface FileFormat {
  readonly detect: (source: Mapping) => boolean;
  /** The key that holds its nodes, by which a file that does not parse is still known for a graph. */
  readonly nodesKey: string;
  /** Starts every message about such a file. */
  readonly label?: string;
  /** Whether a node with no route leads to the next one in the file. */
  readonly fallsThrough?: boolean;
  readonly lower: () => Promise<Lower>;
  /** Loads its writer. The written file holds no code, and may name the nodes differently. */
  readonly write?: () => Promise<Write>;
  /** Its JSON Schema, for editors. It may refer to the definitions of the native format's. */
  readonly schema?: () => Promise<DescribeFormat>;
}

export type Lower = (source: Mapping, context: LoweringContext) => Lowered | Promise<Lowered>;

/** Takes a graph and its canonical document. Throws with everything that the format cannot hold. */
export type Write = (document: GraphDocument, graph: Graph) => { text: string; warnings: readonly Issue[] };

export type DescribeFormat = (writer: SchemaWriter, catalog: Catalog) => { root: Mapping; definitions: Mapping };

/** What lowering is given beside the document. */
export interface LoweringContext extends ReaderOptions {
  /** The caller's registered modules, when the document is going to be linked. */
  readonly modules?: Modules | undefined;
  /** Reads another file as part of this one. Throws if it cannot be read, or leads back here. */
  readonly include: (file: URL) => Promise<Included>;
}

/** A file that another includes. Its warnings are placed already, and its paths start at the other's folder. */
export interface Included extends Reading {
  readonly base: URL | undefined;
  /** Absent if the file has issues. */
  readonly document: GraphDocument | undefined;
  readonly dialect: string;
  readonly warnings: readonly Issue[];
  place(issues: readonly Issue[]): readonly Issue[];
}

export interface Lowered {
  /** Absent if the issues make it impossible to build one. */
  readonly document?: GraphDocument | undefined;
  /** With paths in the author's document. */
  readonly issues: readonly Issue[];
  readonly warnings: readonly Issue[];
  /** Gives an issue of the native document the path and the terms that it has in the author's. */
  toSource(issue: Issue): Issue;
  /** The rules that the edges came from, one a line. */
  readonly ruleLines?: () => string[];
}

export interface ResultsFormat {
  readonly isRun: (data: Mapping) => boolean;
  readonly isStep: (data: Mapping) => boolean;
  readonly load: () => Promise<ResultsReader>;
}

export interface ResultsReader {
  readRun(data: Mapping): Run & Pick<Step, "startedAt" | "durationMs">;
  readStep(data: Mapping): Step;
}

/** What a dialect adds to the `graphkeep` command. */
export interface CommandParts {
  /** An input that its graphs take as text without declaring it, and the flag that reads it from a file. */
  readonly textInput?: { readonly field: string; readonly flag: string; readonly help: string };
  /** For a run of its steps: what to print in place of the state, and what `--json` adds. */
  readonly product?: (run: Run) => { readonly output: string; readonly more: Mapping } | undefined;
  /** What went wrong in one of its nodes' tool calls, short of failing. */
  readonly toolWarnings?: (call: ToolCallRecord) => readonly unknown[];
  /** The flag with which `compile` lists a file's rules, and what to say of a file that has none. */
  readonly rules?: { readonly flag: string; readonly help: string; readonly none: string };
  /** Examples for the help of each verb: what each does, and its arguments. */
  readonly examples?: Readonly<Record<string, readonly (readonly [purpose: string, args: string])[]>>;
  /** What `graphkeep new` offers, by name. */
  readonly scaffolds?: () => Promise<Readonly<Record<string, Scaffold>>>;
}

/** What `graphkeep new` writes. The texts are in modules, since a registry ships no other files. */
export interface Scaffold {
  /** The format of its graph. */
  readonly format: string;
  /** What the graph does, in one line. */
  readonly summary: string;
  /** The state field that a run is given. */
  readonly input: string;
  /** Whether the files go in a folder of the template's name. The graph is then `graph.yaml`. */
  readonly folder: boolean;
  /** Each file's text, by its relative path. */
  readonly files: Readonly<Record<string, string>>;
}
