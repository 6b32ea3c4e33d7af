/** The flags that change how a node of any type runs: caching, isolation, retries and summaries. */
import { isDeepStrictEqual } from "node:util";
import { frozen, NONE } from "../../../base/frozen.ts";
import { messageOf } from "../../../base/issues.ts";
import type { State } from "../../../base/types.ts";
import type { NodeOutcome } from "../../../graph/context.ts";
import { hasFlag } from "../../../graph/flags.ts";
import type { GraphNode } from "../../../graph/node.ts";
import type { Snapshot } from "../../../graph/snapshot.ts";
import { fieldChangedBy, type Message } from "../../../graph/state.ts";
import type { Step } from "../../../graph/step.ts";
import { DenialError, isDeniedByPerson } from "../../../nodes/approval/denial.ts";
import type { FlaggedCall, FlaggedOutcome } from "../../../nodes/flagged.ts";
import { backoff, withRetries } from "../../../nodes/retry.ts";

const ATTEMPTS = 3;
const MAX_UNSUMMARIZED = 1000;
const SUMMARIZE =
  "Shorten the text that follows. Keep its conclusions, names and figures. Reply with the short text only.";

/** What `isolated_context` leaves alone: the conversation and the reasoning types' notes. */
const ALWAYS_VISIBLE = ["messages", "plan", "completed", "observations", "reflections"];

export async function runFlagged(call: FlaggedCall): Promise<FlaggedOutcome> {
  if (!hasFlag(call.node, "cacheable") || call.turn) return await runUncached(call);
  const cacheKey = inputKeysOf(call.node).map((key) => call.state.get(key) ?? null);
  return { ...cachedOutcome(call, cacheKey) ?? await runUncached(call), cacheKey };
}

async function runUncached(call: FlaggedCall): Promise<NodeOutcome> {
  const { node, turn } = call;
  const isolated = hasFlag(node, "isolated_context");
  let state = isolated ? call.state.pick([...ALWAYS_VISIBLE, ...inputKeysOf(node)]) : call.state;
  if (hasFlag(node, "no_history")) state = withoutHistory(state, turn?.messages ?? 0);
  // Older files put the flag on a retry node too, which must not multiply its attempts.
  let outcome = await (hasFlag(node, "retryable") && !node.type.retries ? runRetrying(call, state) : call.run(state));
  if (isolated) outcome = { ...outcome, delta: onlyOutputs(node, outcome) };
  return hasFlag(node, "summarize_output") ? await summarized(call, outcome) : outcome;
}

function inputKeysOf({ settings }: GraphNode): readonly string[] {
  return Array.isArray(settings.inputKeys) ? settings.inputKeys : NONE;
}

/** The last round of an earlier turn that had this key and succeeded. */
function cachedOutcome({ steps, node }: FlaggedCall, key: unknown[]): NodeOutcome | undefined {
  const first = steps.findLastIndex(({ cacheKey }) => isDeepStrictEqual(cacheKey, key));
  const last = first < 0 ? undefined : steps.slice(first).find(({ again }) => !again);
  if (last?.status !== "done") return undefined;
  // A person's answer is never reused. The one to `requires_human` does not count, since the work is not repeated.
  const asked = (last.questions?.length ?? 0) > (hasFlag(node, "requires_human") && last === steps[first] ? 1 : 0);
  if (asked || hasNestedQuestions(last)) return undefined;
  return { output: last.output, delta: last.deltas, denial: last.denial, guardFailed: last.guardFailed, ...last.chose };
}

function hasNestedQuestions({ nested = NONE, runs = NONE }: Step): boolean {
  return [...nested, ...runs.flatMap(({ steps }) => steps)].some((step) => step.questions || hasNestedQuestions(step));
}

function withoutHistory(state: Snapshot, ownMessages: number): Snapshot {
  const messages = state.get("messages") as readonly Message[] | undefined;
  if (!Array.isArray(messages)) return state;
  const own = messages.length - ownMessages;
  const kept = messages.filter(({ role }, index) => index >= own || (index === 0 && role === "system"));
  return state.with("messages", frozen(kept));
}

function onlyOutputs({ name, settings }: GraphNode, { delta = NONE }: NodeOutcome): State[] {
  const returned = new Set([...ALWAYS_VISIBLE, `${name}_output`, `${name}_failed_checks`, settings.outputKey]);
  const isReturned = ([key]: [string, unknown]): boolean => returned.has(fieldChangedBy(key));
  return [delta].flat().map((part) => Object.fromEntries(Object.entries(part).filter(isReturned)));
}

async function runRetrying({ run, sleep }: FlaggedCall, state: Snapshot): Promise<NodeOutcome> {
  type Attempt = NodeOutcome & { readonly thrown?: unknown };
  const { result } = await withRetries<Attempt>((retry, failed) => {
    const notes = failed && { _retry_attempt: retry, _retry_error: failed.error };
    return run(state, notes).catch((thrown) => ({ error: messageOf(thrown), thrown }));
  }, {
    retries: ATTEMPTS - 1,
    delayAfter: (it, retry) =>
      it.error === undefined || isDeniedByPerson(it) || it.thrown instanceof DenialError ? undefined : backoff(retry),
    sleep,
  });
  if ("thrown" in result) throw result.thrown;
  return result;
}

async function summarized(call: FlaggedCall, outcome: NodeOutcome): Promise<NodeOutcome> {
  const { output, error } = outcome;
  if (typeof output !== "string" || output.length <= MAX_UNSUMMARIZED || error !== undefined) return outcome;
  const messages: Message[] = [{ role: "system", content: SUMMARIZE }, { role: "user", content: output }];
  const { text } = await call.askLightweightModel({ messages });
  return { ...outcome, output: text };
}
