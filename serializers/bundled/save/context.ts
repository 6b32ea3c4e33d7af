/** What the parts of one pass over the values have in common. */
import type { Modules } from "../../../lib/codec/serializer.ts";
import type { ScriptInfo } from "../../inspector/session.ts";
import type { Captures } from "../format.ts";
import type { Name, Reducer, Variable } from "../origins.ts";
import type { FunctionSyntax } from "../syntax/functions.ts";
import type { Import } from "../syntax/scripts.ts";
import type { Patch } from "./globals.ts";
import type { Node, ValueGraph } from "./graph.ts";
import type { Names } from "./names.ts";
import type { Lineage } from "./lineage.ts";
import type { Program } from "./program.ts";

/** One use of an outside variable by a function, or of an export through a module's namespace. */
export interface Binding {
  readonly holder: Node;
  readonly name: string;
  readonly value: unknown;
  readonly written: boolean;
  /** The kind of scope that holds it, as the inspector describes it. */
  readonly scope?: string | undefined;
  /** Set when an earlier load made the variable. */
  readonly loaded?: Variable | undefined;
  /** Set for an export that is reached through a namespace: the import that leads to it, where that is known. */
  readonly through?: { readonly source: Import; readonly from: ScriptInfo } | undefined;
}

export interface Pass {
  readonly program: Program;
  readonly names: Names;
  readonly modules: Modules;
  readonly reducers: readonly Reducer[];
  readonly graph: ValueGraph;
  /** The variables of each function and namespace that travels by value. */
  readonly bindings: Map<Node, Binding[]>;
  /** The values that travel by name. */
  readonly named: Map<Node, Name>;
  /** Functions that need their `this`, their `super` or a class's private names. */
  readonly surrounded: Node[];
  /** The entries of weak collections that are not saved yet, because nothing has reached their keys. */
  readonly weak: Map<Node, Map<unknown, unknown>>;
  readonly patches: Map<FunctionSyntax, readonly Patch[]>;
  readonly lineages: Map<object, Lineage>;
  /** Declarations whose own name is a variable that something reassigns. */
  readonly anonymous: Set<Node>;
}

export function capturesOf(node: Node): Captures<Node> {
  return node.entry as Captures<Node>;
}

/** The way out for any value that cannot be copied. */
export const REGISTER_IT = "Create it inside the function, or export it from a module that is passed in `modules`";
