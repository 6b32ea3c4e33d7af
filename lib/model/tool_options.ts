/** The second argument of a tool's `execute` and `needsApproval`. */
import type { UIMessage } from "ai";
import type { State } from "../base/types.ts";
import type { ToolCall } from "../graph/calls.ts";
import type { ToolCallOptions } from "../graph/context.ts";
import { stateField } from "../graph/snapshot.ts";
import type { Message } from "../graph/state.ts";
import type { ModelCallRecord } from "../graph/step.ts";
import { isChatMessage } from "./messages.ts";
import { loadSdk } from "./sdk.ts";

/** What a tool is given after its arguments. The first three are the AI SDK's own. */
// deno-lint-ignore no-explicit-any
export interface ToolOptions<Context = any, S = State> {
  /** Pairs the call with its result. */
  readonly toolCallId: string;
  /** What the model that asked for the call had been sent, or else the state's `messages`. No system message is here. */
  readonly messages: readonly Message[];
  /** Aborts when the run is stopped or the call's time is up. */
  readonly abortSignal: AbortSignal;
  /** The state that the calling node sees. Its values are frozen. */
  readonly state: S;
  /** The run's `context` option. */
  readonly context: Context;
  /** For `execute`: differs from call to call, and stays the same when a call is made again after a crash or a failure. */
  readonly idempotencyKey: string;
}

/** The node that calls a tool. */
export type ToolCaller = NonNullable<ToolCallOptions["caller"]>;

/** `modelCalls` are those of the caller's step. */
export async function toolOptions(
  call: ToolCall,
  caller: ToolCaller,
  modelCalls: readonly (ModelCallRecord | undefined)[],
  { abortSignal, idempotencyKey = "" }: { abortSignal: AbortSignal; idempotencyKey?: string },
): Promise<ToolOptions> {
  const asking = modelCalls.findLast((record) => record?.reply?.toolCalls.some(({ id }) => id === call.id));
  const messages = await conversationIn(asking?.request.messages ?? stateField(caller, "messages"));
  const { context } = caller;
  const options = {
    toolCallId: call.id,
    messages,
    abortSignal,
    // A wide state is built only if it is read.
    get state(): State {
      return { ...caller.state };
    },
    context,
    idempotencyKey,
    // Where tools for AI SDK 5 and 6 look for it.
    experimental_context: context,
  };
  return options;
}

/** Messages in the form that the SDK's `generateText` takes, so that a tool can pass them on. */
async function conversationIn(given: unknown): Promise<Message[]> {
  const messages = Array.isArray(given) ? given.filter((it) => it?.role && it.role !== "system") as Message[] : [];
  if (!messages.some(isChatMessage)) return messages;
  const { convertToModelMessages } = await loadSdk();
  const converted = messages.map((message) =>
    isChatMessage(message)
      ? convertToModelMessages([message as UIMessage], { ignoreIncompleteToolCalls: true }) as Promise<Message[]>
      : [message]
  );
  return (await Promise.all(converted)).flat();
}
