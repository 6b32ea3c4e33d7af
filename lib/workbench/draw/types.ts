import type { Run } from "../../graph/step.ts";
import type { GraphIoOptions } from "../../io/options.ts";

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

/** How a scene is to be drawn. */
export interface Look extends Pick<DrawOptions, "direction" | "theme"> {
  readonly title: string;
  readonly showsRun: boolean;
}
