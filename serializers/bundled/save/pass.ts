/** One pass over the values, and what its parts have in common. */
import type { Modules, SaveContext } from "../../../lib/codec/serializer.ts";
import type { ScriptInfo } from "../../inspector/internals.ts";
import type { Captures } from "../format.ts";
import type { Reducer, Variable } from "../origins.ts";
import type { Package } from "../packages/resolve.ts";
import type { FunctionSyntax } from "../syntax/functions.ts";
import type { Patch } from "./globals.ts";
import { ValueGraph, type ValueNode } from "./graph.ts";
import type { ImportedPackages } from "./imported_packages.ts";
import type { Names } from "./names.ts";
import type { Program } from "./program.ts";
import type { PrototypeChain } from "./prototypes.ts";
import type { CaptureScanner } from "./secrets.ts";

/** One use of an outside variable by a function, or of an export through a module's namespace. */
export interface Binding {
  readonly holder: ValueNode;
  readonly name: string;
  readonly value: unknown;
  readonly written: boolean;
  /** The kind of scope that holds it, as the inspector describes it. An export has none. */
  readonly scope?: string | undefined;
  /** The script of the function. */
  readonly script?: ScriptInfo | undefined;
  /** Set when an earlier load made the variable. */
  readonly loaded?: Variable | undefined;
  /** For an export: how a script got the namespace, where that is known. */
  readonly through?: NamespaceSource | undefined;
}

/** A top-level variable of a script, or an `import()` in it. */
export type NamespaceSource =
  & { readonly script: ScriptInfo }
  & ({ readonly local: string } | { readonly specifier: string });

/** What lasts from one pass to the next. */
export interface SaveSession {
  readonly program: Program;
  readonly names: Names;
  readonly imported: ImportedPackages;
  readonly modules: Modules;
  /** The tools, node types and other values that the document names, by what a message calls each. */
  readonly byName: Readonly<Record<string, object>>;
  readonly codec: Pick<SaveContext, "builders" | "recipeFor">;
  readonly reducers: readonly Reducer[];
  readonly secrets: CaptureScanner;
  /** Whether each zod schema must keep the one that it was made from, as a registry of the program's reads it. */
  readonly zod: { keepsParents: boolean };
}

export interface Pass extends SaveSession {
  readonly graph: ValueGraph;
  /** The variables of each function and namespace that travels by value. */
  readonly bindings: Map<ValueNode, Binding[]>;
  /** The scripts that each package's copied functions come from. */
  readonly copied: Map<Package, Set<ScriptInfo>>;
  /** Functions that need their `this`, `super` or `new.target`, or a class's private names. */
  readonly needContext: ValueNode[];
  /** The object that each function with a `super` was written in. */
  readonly homes: Map<ValueNode, object>;
  /** The class that each arrow was written in, where that is known without a heap snapshot. */
  readonly writtenIn: Map<object, object>;
  /** The entries of weak collections that are not saved yet, because nothing has reached their keys. */
  readonly weak: Map<ValueNode, Map<unknown, unknown>>;
  readonly patches: Map<FunctionSyntax | "language", readonly Patch[]>;
  readonly chains: Map<object | null, PrototypeChain>;
  /** Digests of the texts that look like secrets, and are constants of packages. */
  readonly constants: Set<string>;
  /** Plain objects that are saved in place of CommonJS `module` objects. */
  readonly standIns: Map<object, object>;
  /** Declarations whose own name is a variable that something reassigns. */
  readonly anonymous: Set<ValueNode>;
  /** Functions whose source has been laid out afresh. */
  readonly formatted: Set<ValueNode>;
}

export function newPass(session: SaveSession): Pass {
  return {
    ...session,
    graph: new ValueGraph(session.secrets),
    bindings: new Map(),
    copied: new Map(),
    needContext: [],
    homes: new Map(),
    writtenIn: new Map(),
    weak: new Map(),
    patches: new Map(),
    chains: new Map(),
    constants: new Set(),
    standIns: new Map(),
    anonymous: new Set(),
    formatted: new Set(),
  };
}

export function capturesOf(node: ValueNode): Captures<ValueNode> {
  return node.entry as Captures<ValueNode>;
}

/** The ways out for any value that cannot be copied. */
export const MAKE_IT_LATER = "Create it inside the function or with `lazy(() => ...)`, " +
  "or export it from a module that is passed in `modules`";

export const NOT_INITIALISED = { problem: "is not initialised yet", fix: "Save after its declaration has run" };
