/** What a node's flags do around its `run`. */
import { isDeepStrictEqual } from "node:util";
import { frozen, NONE } from "../../../base/frozen.ts";
import { messageOf } from "../../../base/issues.ts";
import type { State } from "../../../base/types.ts";
import type { NodeOutcome } from "../../../graph/context.ts";
import type { GraphNode } from "../../../graph/node.ts";
import type { Snapshot } from "../../../graph/snapshot.ts";
import { fieldChangedBy, type Message } from "../../../graph/state.ts";
import { Denied, type Execution } from "../../../runner/execution.ts";
import { hasFlag } from "../../../runner/plan.ts";
import type { Task } from "../../../runner/task.ts";

const CACHED_STEPS = 128;
const UNBUDGETED_ATTEMPTS = 3;
const FIRST_WAIT_MS = 500;
const LONGEST_WAIT_MS = 8000;
const LONGEST_UNSUMMARIZED = 1000;
const SUMMARIZE =
  "Shorten the text that follows. Keep its conclusions, names and figures. Reply with the short text only.";

/** What `isolated_context` leaves alone: the conversation and the reasoning types' notes. */
const NOT_CONTEXT = ["messages", "plan", "completed", "observations", "reflections"];

export async function callWithFlags(execution: Execution, task: Task, given: Snapshot): Promise<NodeOutcome> {
  const { node } = execution;
  if (task.afterFailure && hasFlag(node, "skip_on_error")) return { skip: "The step before it failed" };
  const cached = hasFlag(node, "cacheable") && !task.turn && cachedOutcome(execution, cacheKeyOf(node, given));
  if (cached) return cached;
  if (hasFlag(node, "requires_human") && !task.turn) await execution.requireApproval();

  const isolated = hasFlag(node, "isolated_context");
  let state = isolated ? given.pick([...NOT_CONTEXT, ...inputKeysOf(node)]) : given;
  if (hasFlag(node, "no_history")) state = withoutHistory(state, task.turn?.messages ?? 0);
  let outcome = await attempts(execution, state, state !== task.state);
  if (isolated) outcome = { ...outcome, delta: onlyOutputs(node, outcome) };
  return hasFlag(node, "summarize_output") ? await summarized(execution, outcome) : outcome;
}

function inputKeysOf({ settings }: GraphNode): readonly string[] {
  return Array.isArray(settings.inputKeys) ? settings.inputKeys : NONE;
}

/** The values that a cacheable node's turn goes by. */
export function cacheKeyOf(node: GraphNode, state: Snapshot): unknown[] {
  return inputKeysOf(node).map((key) => state.get(key) ?? null);
}

/** The last round of an earlier turn that had this key and succeeded. */
function cachedOutcome({ scope, node }: Execution, key: unknown[]): NodeOutcome | undefined {
  const steps = scope.history.of(node.name).slice(-CACHED_STEPS);
  const first = steps.findLastIndex(({ cacheKey }) => isDeepStrictEqual(cacheKey, key));
  const last = first < 0 ? undefined : steps.slice(first).find(({ again }) => !again);
  // Where turns of one node overlap, a later round cannot be told from another turn's.
  const overlaps = steps.some(({ again }, index) => again && steps[index + 1]?.cacheKey);
  if (last?.status !== "done" || (overlaps && last !== steps[first])) return undefined;
  // An answer holds for the one question. The approval of `requires_human` is for work that is not done again.
  const asked = (last.questions?.length ?? 0) > (hasFlag(node, "requires_human") && last === steps[first] ? 1 : 0);
  if (asked) return undefined;
  return { output: last.output, delta: last.deltas, guardFailed: last.guardFailed, ...last.chose };
}

function withoutHistory(state: Snapshot, ownMessages: number): Snapshot {
  const messages = state.get("messages") as readonly Message[] | undefined;
  if (!Array.isArray(messages)) return state;
  const own = messages.length - ownMessages;
  const kept = messages.filter(({ role }, index) => index >= own || (index === 0 && role === "system"));
  return state.with("messages", frozen(kept));
}

function onlyOutputs({ name, settings }: GraphNode, { delta = NONE }: NodeOutcome): State[] {
  const returned = new Set([...NOT_CONTEXT, `${name}_output`, `${name}_failed_checks`, settings.outputKey]);
  const isReturned = ([key]: [string, unknown]): boolean => returned.has(fieldChangedBy(key));
  return [delta].flat().map((part) => Object.fromEntries(Object.entries(part).filter(isReturned)));
}

async function attempts(execution: Execution, first: Snapshot, narrowed: boolean): Promise<NodeOutcome> {
  const { node } = execution;
  // A retry node has its own count, and older files flag it as well.
  const retries = hasFlag(node, "retryable") && node.type.type !== "retry";
  const most = retries ? node.settings.maxIterations ?? UNBUDGETED_ATTEMPTS : 1;
  let state = first;
  for (let attempt = 1;; attempt++) {
    let error: string | undefined;
    try {
      const outcome = await execution.call(state, narrowed) ?? {};
      if (outcome.error === undefined || outcome.denied || attempt >= most) return outcome;
      error = outcome.error;
    } catch (thrown) {
      if (attempt >= most || thrown instanceof Denied || execution.isInterrupted) throw thrown;
      error = messageOf(thrown);
    }
    await execution.sleep(Math.min(FIRST_WAIT_MS * 2 ** (attempt - 1), LONGEST_WAIT_MS));
    state = first.withAll({ _retry_attempt: attempt, _retry_error: error });
  }
}

async function summarized({ recorder }: Execution, outcome: NodeOutcome): Promise<NodeOutcome> {
  const { output } = outcome;
  if (typeof output !== "string" || output.length <= LONGEST_UNSUMMARIZED || outcome.error !== undefined) {
    return outcome;
  }
  const messages: Message[] = [{ role: "system", content: SUMMARIZE }, { role: "user", content: output }];
  const { text } = await recorder.track(() => recorder.callModel({ messages }, { lightweight: true }));
  return { ...outcome, output: text };
}
