/** What the workbench's calls take and give. */
import type { Issue } from "../base/issues.ts";
import type { Difference } from "../codec/compare.ts";
import type { FormatName } from "../dialects/all.ts";
import type { Run } from "../graph/step.ts";
import type { GraphIoOptions } from "../io/options.ts";
import type { SaveOptions } from "../io/save.ts";

/** What a caller must supply to load and run a graph. Most lists are named after the option that supplies them. */
export interface GraphNeeds {
  /** The modules, each with the exports that the graph refers to. */
  readonly modules: readonly {
    readonly specifier: string;
    readonly exports: readonly string[];
  }[];
  /** The tools, by name. */
  readonly tools: readonly string[];
  /** Node types that were not registered. Their own settings were not checked. */
  readonly nodeTypes: readonly string[];
  /** Component types that were not registered. Their settings were not checked. */
  readonly components: readonly string[];
  /** The names of its `secret()` settings. */
  readonly secrets: readonly string[];
  /** The names of its `runtimeOnly()` settings. */
  readonly attach: readonly string[];
  /** The ids of the models that it names. */
  readonly models: readonly string[];
  /** Whether a node that names no model asks the run's own. */
  readonly model: boolean;
  /** Whether it runs code that a model writes, in the built-in sandbox. */
  readonly sandbox: boolean;
  /** The MCP servers that it calls, as `mcp({ allow })` takes them. */
  readonly servers: readonly string[];
  /** The files and folders that it includes or that its settings name. */
  readonly files: readonly string[];
  /** Every node type that it uses, at any depth. */
  readonly allowTypes: readonly string[];
  /** The serializer whose code the file holds, if it holds any. Loading it means trusting it. */
  readonly trust: string | null;
}

/** What `checkGraph` found. It is plain data. */
export interface CheckReport {
  /** Whether there are no errors. */
  readonly ok: boolean;
  /** The kind of document, or `null` if it could not be read at all. */
  readonly dialect: FormatName | null;
  /** What stops the graph from loading, in the order of the text. */
  readonly errors: readonly Issue[];
  /** What loads, but most likely not as it was meant. Wiring is judged once there are no errors. */
  readonly warnings: readonly Issue[];
  /** What it takes to load and run the graph. */
  readonly needs: GraphNeeds;
  /** Only for a file that holds code: the public keys that have signed it as it stands. */
  readonly signedBy?: readonly string[];
}

/** One change in meaning between two graphs. */
export interface Change extends Difference {
  /** The change for people to read: a headline, and then indented lines that start with `+`, `-` or a space. */
  readonly text: string;
}

/** The options of `convertGraph`. */
export interface ConvertOptions extends SaveOptions {
  /** A file to write. Its extension gives the default format. */
  readonly to?: string | URL | undefined;
  /** Lets `to` be replaced whatever it holds. Default: false. */
  readonly overwrite?: boolean | undefined;
}

/** The options of `graphSchema`. */
export interface SchemaOptions extends Pick<GraphIoOptions, "nodeTypes" | "components"> {
  /** The format to describe. Default: `"native"`. */
  readonly dialect?: FormatName | undefined;
}

/** The options of `drawGraph`. */
export interface DrawOptions extends GraphIoOptions {
  /** Default: `"mermaid"`. */
  readonly format?: "mermaid" | "svg" | undefined;
  /** The way that the graph flows. Default: `"down"`. */
  readonly direction?: "down" | "right" | undefined;
  /** The colours of an SVG. Default: `"auto"`, which follows the reader's setting. */
  readonly theme?: "auto" | "light" | "dark" | undefined;
  /** A run of this graph, whose path is marked. */
  readonly result?: Run<unknown> | undefined;
}
