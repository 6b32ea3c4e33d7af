/**
 * What the runner, `check` and pictures know of a node type. They never go by its name, so a type that extends
 * another is treated as that one is.
 *
 * @module
 */
import type { IssueCode, Path, Reason } from "../base/issues.ts";
import type { Condition, ConditionFunction, Edge } from "./edge.ts";
import type { Graph } from "./graph.ts";
import type { GraphNode } from "./node.ts";
import type { Routing, WiredNode } from "./wiring.ts";

/** For a type that says yes or no: the names of the settings that route each answer. They must be nullable targets. */
export interface Gate {
  /** Where a yes goes. */
  readonly yes: string;
  /** Where a no goes. */
  readonly no: string;
  /** Where to go when no answer comes in time. */
  readonly timeout?: string;
  /** What messages call each, such as "an approval" and "a denial". */
  readonly words?: { readonly yes: string; readonly no: string };
}

/** Nodes of one family share a colour in pictures. */
export type Family = "model" | "decision" | "person" | "tool" | "data";

/** What a picture writes in a node's box, in place of the default. */
export interface Caption {
  /** Stands in for the node's name. */
  readonly title?: string | undefined;
  /** Stands in for the type's name. */
  readonly kind?: string | undefined;
  /** The tool that it calls, where no setting of that kind holds it. */
  readonly tool?: string | undefined;
  /** The most times that it repeats its work within one step. */
  readonly repeats?: number | undefined;
  /** Set if every node of the type waits for all its sources, so that the picture need not label its join. */
  readonly alwaysJoins?: boolean | undefined;
}

/** What a node asks of the run, beside the tools and code that its settings name. */
export interface NodeNeeds {
  /** Whether it calls a model. Default: whether a setting can hold one. */
  readonly model?: boolean;
  /** Whether it runs code in the built-in sandbox. */
  readonly sandbox?: boolean;
  /** The command lines or URLs of the MCP servers that it calls. */
  readonly servers?: readonly string[];
}

/** Reports a warning. `path` starts at the top of the document, as a node's own `path` does. */
export type Warn = (code: IssueCode, path: Path, reason: Reason) => void;

/** Says why a run must not start with these edges leaving the node. `leadsBack` says if a target can return to it. */
export type RouteCheck = (
  node: GraphNode,
  edges: readonly Edge[],
  leadsBack: (target: string) => boolean,
) => string | undefined;

/** A type has its parent's traits, apart from those that it declares itself. */
export interface NodeTraits<Settings = never> {
  /** Whether keys of the output, such as `route`, may pick among the node's transitions and plain edges. */
  readonly routesByOutput?: boolean;
  /** Set it for a type that asks a person. With `gate`, no route back to it counts as a retry that is meant for its no. */
  readonly asksPerson?: boolean;
  /** Set it for a type that tries again by itself. The `retryable` flag then adds no attempts. */
  readonly retries?: boolean;
  /** Set it for a type that makes data from the state by its settings alone. A run bounds how much such steps write. */
  readonly derivesData?: boolean;
  /** For a type that says yes or no. A run is refused if only its no could take a route that is meant for its yes. */
  readonly gate?: Gate;
  /** The condition that holds after a person's no. Where nodes fall through to the next, it is an edge to the end. */
  readonly deniedWhen?: Exclude<Condition, ConditionFunction>;
  /** For a type that writes the state field `verdict`: every word that it may write, if its settings fix them. */
  readonly verdicts?: (settings: Settings) => readonly string[] | undefined;
  /** Set it to have `check` warn when no edge tests the verdict. */
  readonly mustRouteVerdict?: boolean;
  /** Says why a run must not start with these edges leaving the node, if it must not. */
  readonly checkRoutes?: RouteCheck;
  /** For a node that reads `context.steps`: whether it starts only when every step of an earlier wave is over. */
  readonly waitsForEarlier?: (node: GraphNode, graph: Graph) => boolean;
  /** Corrects what `check` and pictures take its routing to be. */
  readonly routing?: (node: WiredNode<Settings>, usual: Routing) => Partial<Routing>;
  /** Gives `check` its warnings about a node. The parent's are given too. */
  readonly review?: (node: WiredNode<Settings>, warn: Warn) => void;
  /** What `check` lists, and what the command looks for before a run. A setting may be an unfilled placeholder. */
  readonly needs?: (settings: Settings) => NodeNeeds;
  /** @internal A setting whose default saving writes too, because other readers of the format have another. */
  readonly writesDefaultOf?: string;
  /** Its colour in pictures. Default: `model` if a setting holds a model, and otherwise `data`. */
  readonly family?: Family;
  /** What pictures write in its box. */
  readonly caption?: (node: WiredNode<Settings>) => Caption;
}
