/** The contract between the runner and a node type's `run`. */
import { madeBy } from "../base/recipes.ts";
import type { Awaitable, ModelObject, State } from "../base/types.ts";
import type { Tool } from "../settings/tool.ts";
import type { ModelReply, ModelRequest, ToolCall, ToolOutput } from "./calls.ts";
import type { Edge } from "./edge.ts";
import type { Graph } from "./graph.ts";
import type { GraphNode } from "./node.ts";
import type { Denial, ErrorParts, Question, Step } from "./step.ts";

/**
 * What a node's `run` is given. Its functions may be destructured.
 *
 * A step that paused or was stopped runs again from its first line, and every call, question, nested node and
 * nested graph that had finished gives its recorded outcome at once. A step that failed gets the results of the tool
 * calls that had succeeded. So do work that must not be repeated through these functions. A pause is thrown,
 * and catching it changes nothing: the step still pauses.
 */
export interface NodeContext<Settings> {
  /** The node's name. */
  readonly name: string;
  /** Every setting, with defaults applied, and placeholders and the fields in `instructions` filled. */
  readonly settings: Settings;
  /** The state that this branch sees. Its values are frozen: return a delta to change them. */
  readonly state: State;
  /** What this graph's run started from, less the fields that a filter or a flag hides. */
  readonly inputs: State;
  /** The graph that the node runs in, with its placeholders filled. */
  readonly graph: Graph;
  /** The file that the graph was loaded from, where the paths in its settings start. */
  readonly file: URL | undefined;
  /** The edges that leave the node, in the order in which they are tried. A nested node has none. */
  readonly edges: readonly Edge[];
  /** The step's wave: the length of the longest path of steps that led to it. */
  readonly wave: number;
  /** Aborts when the run is stopped or its time is up. */
  readonly signal: AbortSignal;
  /** The run's `context` option: the request's own value, such as its user. It is never saved. */
  // deno-lint-ignore no-explicit-any
  readonly context: any;
  /** The run's `tools` option, by name. */
  readonly tools: ReadonlyMap<string, Tool>;
  /** With the `inject_tools` flag, the run's tools and those of the graph's own nodes. Empty without it. */
  readonly injectedTools: ReadonlyMap<string, Tool>;
  /** The steps of this graph that have finished, in the order in which they did. */
  readonly steps: readonly Step[];
  /** The finished steps of one of this graph's nodes, oldest first. */
  readonly stepsOf: (node: string) => readonly Step[];
  /** Asks the run's model. The call is recorded on the step, and its text is streamed to `onEvent`. */
  readonly callModel: (request: ModelRequest, options?: ModelCallOptions) => Promise<ModelReply>;
  /** Calls a tool, or the run's tool of that name, and records the call. Throws what the tool throws. */
  readonly callTool: (tool: Tool | undefined, call: ToolCall, options?: ToolCallOptions) => Promise<unknown>;
  /** Whether a person must agree to this call. Once the step has asked, that stands whatever the tool says later. */
  readonly needsApproval: (tool: Tool, call: ToolCall, options?: Pick<ToolCallOptions, "caller">) => Promise<boolean>;
  /** Asks a person, and pauses the run if it has no `onQuestion`. Gives `undefined` only when time ran out. */
  readonly ask: (question: Question) => Promise<unknown>;
  /** Runs a nested node once, by default on this node's state. Its failure is given back, not thrown. */
  readonly runNode: (node: GraphNode, state?: State) => Promise<NestedOutcome>;
  /** Runs a graph that a setting holds, with a state of its own. Throws if it fails. */
  readonly runGraph: (graph: Graph, inputs?: State, options?: { readonly maxSteps?: number }) => Promise<NestedRun>;
  /** Gives a state with changes applied, each field by its update strategy. */
  readonly apply: (state: State, delta: State | readonly State[]) => State;
  /** Waits, unless the run is a replay. Throws when the run is stopped. */
  readonly sleep: (milliseconds: number) => Promise<void>;
  /** Streams text of the node's own to `onEvent`. */
  readonly emitToken: (text: string) => void;
  /** What the run's `services` option gives for a service, if anything. */
  readonly service: <T>(service: Service<T>) => T | undefined;
}

/** The options of one model call. */
export interface ModelCallOptions {
  /** A live model to use in place of the run's. */
  readonly live?: ModelObject | undefined;
  /** The live tools that the request describes, for their `strict`, `providerOptions` and the like. */
  readonly tools?: ReadonlyMap<string, Tool> | undefined;
  /** How often to repeat this call after a passing failure, in place of the run's `modelRetries`. */
  readonly retries?: number | undefined;
  /** Stops this call alone, as a time limit does. */
  readonly signal?: AbortSignal | undefined;
}

/** The options of one tool call. */
export interface ToolCallOptions {
  /** The context whose state the tool is given, if that is not the node's own. It is read only if the tool reads it. */
  readonly caller?: { readonly state: State; readonly context: unknown } | undefined;
  /** Whether to check the arguments against the tool's schema. Default: true. */
  readonly validate?: boolean | undefined;
  /** Says that the call may be made whatever the tool's `needsApproval` says, as after a person's yes. */
  readonly approved?: boolean | undefined;
  /**
   * For a call whose outcome goes to a model: receives the record's `modelOutput`, if it has one. A result that could
   * not be saved is then kept as its JSON, which is all that the model sees of it.
   */
  readonly onModelOutput?: ((output: ToolOutput) => void) | undefined;
  /** Stops this call alone, as a time limit does. */
  readonly signal?: AbortSignal | undefined;
}

/** What a node's `run` gives back. */
export interface NodeOutcome {
  /** The value that edge conditions test. */
  readonly output?: unknown;
  /** Changes to the state, by field, or several to apply in order. `messages` holds only the new ones. */
  readonly delta?: State | readonly State[] | undefined;
  /** The node's own choice of where to go: a node, `END`, or a list to run side by side. */
  readonly next?: string | readonly string[] | null | undefined;
  /** The route that a model or other data picked. Unlike `next`, it gives way to a router or a condition that holds. */
  readonly prefers?: string | null | undefined;
  /**
   * Says no. The branch then goes on only by `next`, or by a route that can tell a no from a yes. With `error`, a
   * person's no fails the step with the code `denied`. A node that gives neither this nor `next` takes over any no of
   * what it ran, so give `null` if it has dealt with that.
   */
  readonly denial?: Denial | null | undefined;
  /** Runs the node again before any routing, as after a round of tool calls. Each round is a step. */
  readonly again?: boolean | undefined;
  /** Short for `denial: { by: "guard" }`. */
  readonly guardFailed?: boolean | undefined;
  /** Fails the step as throwing does, but keeps the rest of the outcome. With `next`, the failure is handled. */
  readonly error?: string | undefined;
  /** The parts of `error`. Pass on those of a nested node's failure. */
  readonly errorParts?: ErrorParts | undefined;
  /** Why the node had nothing to do. The step is recorded as skipped, and its branch ends unless `next` is set. */
  readonly skip?: string | undefined;
}

/** What a nested node did. Return it, or parts of it, to make them the outer node's own. */
export interface NestedOutcome extends NodeOutcome {
  /** Its changes, in order. They reach the run only if the outer node returns them. */
  readonly delta: readonly State[];
  /** The state that it was given, with its changes applied. */
  readonly state: State;
  /** After a no, the state fields that tell it from a yes. */
  readonly denialFields?: readonly string[] | undefined;
}

/** A nested graph's finished run. */
export interface NestedRun {
  /** Its final state. */
  readonly state: State;
  /** Its steps. */
  readonly steps: readonly Step[];
  /** Set if a branch ended on a no that nothing routed. */
  readonly denial?: Denial | undefined;
}

/** What an edge condition learns of the node that just ran. */
export interface NodeResult {
  /** The node's name. */
  readonly node: string;
  /** The node's output. */
  // deno-lint-ignore no-explicit-any
  readonly output: any;
  /** Why the node failed, if it did. A condition or router handles the failure if its answer depends on this. */
  readonly error: string | undefined;
  /** Set if the node said no. */
  readonly denial: Denial | undefined;
  /** Whether that no is a guard's. */
  readonly guardFailed: boolean;
  /** Whether the node called a tool, in this step or in the rounds that led to it. */
  readonly toolCalled: boolean;
}

/** A node type's behaviour. `inherited` is the behaviour of the type that it extends. */
export type NodeRun<Settings> = (
  context: NodeContext<Settings>,
  inherited: (context: NodeContext<Settings>) => Awaitable<NodeOutcome>,
) => Awaitable<NodeOutcome>;

/** Something that the host of a run offers to node types, such as a connection or a permission. */
export interface Service<T> {
  /** Pairs the service with its value, for the `services` option of a run. */
  (value: T): ProvidedService;
}

/** A service with its value. */
export interface ProvidedService {
  /** The service. */
  readonly service: unknown;
  /** What `context.service` gives for it. */
  readonly value: unknown;
}

/**
 * Declares a service. Its value comes from the caller of a run, never from a file, and is not saved.
 *
 * ```ts
 * import { defineService, Graph, runGraph } from "@graphkeep/graphkeep";
 * import assert from "node:assert/strict";
 *
 * const region = defineService<string>();
 * const graph = new Graph().addNode("where", (_, { service }) => ({ region: service(region) })).setEntry("where");
 *
 * const { state } = await runGraph(graph, { services: [region("eu")] });
 * assert.equal(state.region, "eu");
 * ```
 */
export function defineService<T>(): Service<T> {
  const service: Service<T> = (value) => ({ service, value });
  return madeBy(service, defineService);
}
