import { isThenable } from "../base/async.ts";
import { isRecord } from "../base/mapping.ts";
import type { Awaitable, State, Undeclared } from "../base/types.ts";
import type { NodeContext, NodeOutcome } from "./context.ts";
import { type BaseSettings, defineNodeType, type GraphNode, type NodeOptions, type NodeType } from "./node.ts";
import { setting } from "./setting.ts";

/** A node written as a function: it takes the state and returns the fields to change. */
export type NodeFunction<S = State> = (state: S, context: NodeContext<BaseSettings>) => Awaitable<Partial<S> | void>;

export const FUNCTION_TYPE: NodeType<{ run: NodeFunction }, "run"> = defineNodeType({
  type: "function",
  summary: "Calls a function with the state and applies the fields that it returns",
  settings: { run: setting.fn<NodeFunction>("NodeFunction").describe("Takes the state and returns a delta") },
  defaults: { maxIterations: null },
  run(context) {
    const returned = context.settings.run(context.state, context);
    // A function that does not wait has finished, so a signal that aborts meanwhile must not discard its result.
    return isThenable(returned) ? Promise.resolve(returned).then(outcomeOf) : outcomeOf(returned);
  },
});

function outcomeOf(delta: unknown): NodeOutcome {
  if (delta === undefined || delta === null) return {};
  if (isRecord(delta)) return { output: delta, delta };
  throw new TypeError("The function must return an object of the fields to change, or nothing");
}

/** Makes a node from a function. `graph.addNode(name, run)` does the same in one step. */
export function functionNode<S = Undeclared, Name extends string = string>(
  name: Name,
  run: NodeFunction<NoInfer<S>>,
  options: NodeOptions = {},
): GraphNode<S, { run: NodeFunction }, Name> {
  return FUNCTION_TYPE<Undeclared, Name>(name, { ...options, run: run as NodeFunction });
}
