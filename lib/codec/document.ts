/**
 * A graph as plain data, in the canonical form that saving writes: snake_case keys in declared order, no defaults,
 * and names in place of code.
 *
 * @module
 */
import type { Issue, Path } from "../base/issues.ts";
import type { Mapping } from "../base/mapping.ts";
import type { Join } from "../graph/edge.ts";
import type { Graph } from "../graph/graph.ts";
import type { GraphSettings } from "../graph/graph_settings.ts";
import type { FieldType } from "../graph/state.ts";
import type { Catalog } from "./catalog.ts";
import type { Ed25519Key } from "./serializer.ts";

/** A function or a schema: a `specifier:export`, or a serializer's data. */
export type StoredCode = string | { readonly $code: unknown };

export type GraphDocument = {
  version?: number;
  written_by?: string;
  name?: string;
  mode?: GraphSettings["mode"];
  model?: string;
  /** The fields, or a reference to them. */
  state?: Record<string, { readonly type?: FieldType } & Mapping> | string;
  entry?: string | readonly string[];
  nodes?: Record<string, NodeDocument>;
  edges?: EdgeDocument[];
  loops?: Record<string, { readonly max_iterations: number; readonly exit_to?: string }>;
  joins?: Record<string, { readonly mode: Join["mode"] } & Mapping>;
  /** Only at the top of a file. */
  code?: CodeSection;
  /** The graph's other settings, a dialect's among them. */
  [setting: string]: unknown;
};

export type NodeDocument = {
  type: string;
  /** Only a nested node has one. A graph's own are named by their keys. */
  name?: string;
  [setting: string]: unknown;
};

export type EdgeDocument = {
  from: string;
  to: string | readonly string[];
  label?: string;
  priority?: number;
  condition?: ({ readonly kind: string } & Mapping) | { readonly ref: StoredCode };
  router?: StoredCode;
  parallel?: boolean;
  group?: string;
  filter?: StoredCode;
};

/** What a serializer saved for the whole document. Each signature stands under the public key that checks it. */
export type CodeSection = {
  serializer: string;
  modules?: string[];
  signatures?: Record<string, string>;
  shared?: unknown;
} & Carried;

export const PUBLIC_KEY = /^ed25519:[\da-f]{64}$/;
export const SIGNATURE = /^[\da-f]{128}$/;
/** Checking one is slow beside reading it. */
export const MAX_SIGNATURES = 100;

/** What a self-contained file carries, by name. `run_tools` names those of the tools that each run is given. */
export type Carried = Partial<Record<"tools" | "node_types" | "components", Record<string, StoredCode>>> & {
  run_tools?: string[];
};

/** The `type` of a function node that a file refers to as a whole. */
export const REF_TYPE = "ref";

/** The keys that graphs, nodes and components have beside their settings. */
export const GRAPH_KEYS: ReadonlySet<string> = new Set(["version", "written_by", "code"]);
export const NODE_KEYS: ReadonlySet<string> = new Set(["type", "name"]);
export const COMPONENT_KEYS: ReadonlySet<string> = new Set(["component"]);

/** Something outside the file that it takes to link or run a graph. */
export interface Need {
  /** `code` is a serializer's data. The other kinds are named after the option or section that supplies them. */
  readonly kind:
    | "reference"
    | "code"
    | "serializer"
    | "module"
    | "tool"
    | "node_type"
    | "component"
    | "secret"
    | "attach";
  /** The reference, or the name to supply. Empty for `code`. */
  readonly name: string;
  /** The setting that needs it. */
  readonly path: Path;
  /** What a reference or code must turn out to be. */
  readonly wanted?: "function" | "schema" | "node" | "node_type" | "state" | "any";
  /** For `code`, the `{ $code }` in the document. */
  stored?: { readonly $code: unknown };
}

/** What the first phase of loading gives. */
export interface Reading<T = Graph> {
  /** The graph, node or component, with a stand-in for any code that was not at hand. */
  readonly value: T;
  readonly code: CodeSection | undefined;
  readonly needs: readonly Need[];
  readonly issues: readonly Issue[];
  /** The trusted key that has signed the document, once that is checked. */
  readonly signedBy?: Ed25519Key | undefined;
  /** Reads all but the code section again, once more code is at hand, and perhaps more types and tools. */
  readAgain(supplied?: Partial<Catalog>): Reading<T>;
}

/** The value at a path of a document. */
export function valueAtPath(document: unknown, path: Path): unknown {
  return path.reduce((value, key) => (value as Mapping | undefined)?.[key], document);
}
