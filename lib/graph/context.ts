/** The contract between the runner and a node type's `run`. */
import type { Awaitable, State } from "./types.ts";

/** What a node's `run` is given. */
export interface NodeContext<Settings> {
  /** The node's name. */
  readonly name: string;
  /** Every setting, with defaults applied and placeholders filled. */
  readonly settings: Settings;
  /** The state that this branch sees. */
  readonly state: State;
}

/** What a node's `run` gives back. */
export interface NodeOutcome {
  /** The value that edge conditions test. */
  readonly output?: unknown;
  /** Changes to the state, by field. */
  readonly delta?: State | undefined;
}

/** What an edge condition learns of the node that just ran. */
export interface NodeResult {
  /** The node's name. */
  readonly node: string;
  /** The node's output. */
  // deno-lint-ignore no-explicit-any
  readonly output: any;
}

/** A node type's behaviour. `inherited` is the behaviour of the type that it extends. */
export type NodeRun<Settings> = (
  context: NodeContext<Settings>,
  inherited: (context: NodeContext<Settings>) => Awaitable<NodeOutcome>,
) => Awaitable<NodeOutcome>;
