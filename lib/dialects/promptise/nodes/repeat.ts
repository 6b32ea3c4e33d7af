import { z } from "zod";
import type { State } from "../../../base/types.ts";
import type { NestedOutcome, NodeContext, NodeOutcome } from "../../../graph/context.ts";
import { defineNodeType, type NodeType } from "../../../graph/node.ts";
import { setting } from "../../../graph/setting.ts";
import { failureOf, runTurn } from "../../../nodes/nested.ts";
import { backoff, withRetries } from "../../../nodes/retry.ts";
import type { LoopSettings, RetrySettings } from "./settings.gen.ts";
import type { StopCondition } from "./signatures.ts";

/** Repeats a nested node until a condition holds. */
export const loopNode: NodeType<LoopSettings> = defineNodeType({
  type: "loop",
  summary: "Repeats a nested node until a condition holds",
  routesByOutput: true,
  settings: {
    bodyNode: setting.node().nullable().default(null).describe("The node to repeat"),
    condition: setting.fn<StopCondition>("StopCondition").nullable().default(null)
      .describe("Asked before each pass. True stops the loop"),
    maxLoopIterations: z.int().min(0).default(5).describe("The most passes"),
  },
  caption: ({ settings }) => ({ repeats: settings.maxLoopIterations }),
  run: runLoop,
});

/** Runs a nested node again when it fails. */
export const retryNode: NodeType<RetrySettings, "wrappedNode"> = defineNodeType({
  type: "retry",
  summary: "Runs a nested node again when it fails",
  routesByOutput: true,
  settings: {
    wrappedNode: setting.node().describe("The node to run"),
    maxRetries: z.int().min(0).default(3).describe("How many more attempts follow the first"),
    backoffFactor: z.number().min(0).default(0.5).describe("Seconds before the first retry. It doubles, up to 8"),
  },
  retries: true,
  // It passes on the route of the node that it wraps.
  routing({ nested: [wrapped] }, { choices }) {
    const { choices: inner = [], otherwise = "end" } = wrapped?.routing ?? {};
    return { choices: [...choices, ...inner], otherwise: otherwise === "end" ? "end" : "edges" };
  },
  run: runRetry,
});

async function runLoop(context: NodeContext<LoopSettings>): Promise<NodeOutcome> {
  const { bodyNode, condition, maxLoopIterations } = context.settings;
  if (!bodyNode) throw new Error("The node has nothing to repeat. Add body_node");
  const delta: State[] = [];
  let { state } = context;
  for (let pass = 0; pass < maxLoopIterations && !await condition?.(state); pass++) {
    const turn = await runTurn(context, bodyNode, state);
    delta.push(...turn.delta);
    if (turn.error !== undefined) return { delta, ...failureOf(bodyNode, turn) };
    state = turn.state;
  }
  return { output: state.loop_result ?? null, delta };
}

async function runRetry(context: NodeContext<RetrySettings>): Promise<NodeOutcome> {
  const { wrappedNode, maxRetries, backoffFactor } = context.settings;
  const delta: State[] = [];
  const { result, attempts } = await withRetries<NestedOutcome>(async (retry, failed) => {
    const notes = failed ? [{ _retry_attempt: retry, _retry_error: failed.error, _retry_node: wrappedNode.name }] : [];
    // An attempt goes on from the last good round, so a failed model call repeats no tool call.
    const turn = await runTurn(context, wrappedNode, failed ? context.apply(failed.state, notes) : context.state);
    delta.push(...notes, ...turn.delta);
    return turn;
  }, {
    retries: maxRetries,
    delayAfter: ({ error, denial }, retry) =>
      error === undefined || denial ? undefined : backoff(retry, backoffFactor * 1000),
    sleep: context.sleep,
  });
  if (result.error === undefined) return { ...result, delta };
  return { delta, ...failureOf(wrappedNode, result, result.denial ? "" : ` on attempt ${attempts}, its last`) };
}
