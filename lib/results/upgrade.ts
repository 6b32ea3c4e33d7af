/** Upgrades the steps in version 1 of results, and of Restate's messages. */
import { refusal } from "../base/issues.ts";
import { isMapping, type Mapping } from "../base/mapping.ts";
import type { ContentPart, ModelReply, ProviderOptions, ToolCall } from "../graph/calls.ts";
import type { Denial, ModelCallRecord, Run, Step, ToolCallRecord } from "../graph/step.ts";
import { asText, plainTurn } from "../model/messages.ts";
import { rewriteRun, rewriteStep } from "../runner/history.ts";
import { unpackRun } from "./repeats.ts";

export function upgradeStep(step: Step): Step {
  return rewriteStep(step, { step: fromVersion1 });
}

export function upgradeRun<R extends Run<unknown>>(run: R): R {
  return rewriteRun(unpackRun(run), { step: fromVersion1 });
}

/** Version 1 recorded a no in several ways, and a tool call's timeout only in its message. */
function fromVersion1({ chose, toolCalls, modelCalls, ...step }: Step): Step {
  const { barred: blocks, ...route } = (chose ?? {}) as { barred?: unknown };
  if (blocks !== undefined && typeof blocks !== "string") {
    throw refusal(
      "invalid_value",
      [],
      `The step of ${step.node} has a barred that is no name. The file is damaged or was edited`,
    );
  }
  const by = whoSaidNo(step) ?? (blocks && "model");
  return {
    ...step,
    legacy: true,
    ...by && { denial: { by, ...blocks && { blocks } } },
    ...Object.keys(route).length > 0 && { chose: route },
    modelCalls: modelCalls.map((call) => ({ ...withTurn(call), version: 1 })),
    toolCalls: toolCalls.map((call) => upgradeToolCall(call, modelCalls.some(({ reply }) => reply?.toolCalls.length))),
  };
}

/** A model was sent every result as text. */
function upgradeToolCall({ providerData: _, ...call }: ToolCallRecord & Attached, isForModel: boolean): ToolCallRecord {
  if (call.error !== undefined) {
    return /^Timed out after [\d.]+ s$/.test(call.error) ? { ...call, timedOut: true } : call;
  }
  return isForModel ? { ...call, modelOutput: { type: "text", value: asText(call.result) } } : call;
}

type Attached = { readonly providerData?: ProviderOptions };
type Version1Reply = Omit<ModelReply, "toolCalls"> & {
  readonly reasoning?: readonly ({ readonly text: string } & Attached)[];
  readonly toolCalls: readonly (ToolCall & Attached)[];
};

/** A reply held its reasoning apart, and what the provider attached beside each part. */
function withTurn(call: ModelCallRecord): ModelCallRecord {
  if (!call.reply) return call;
  const { reasoning = [], ...reply } = call.reply as Version1Reply;
  if (reasoning.length === 0 && !reply.toolCalls.some(({ providerData }) => providerData)) return call;
  const attach = (part: ContentPart, from?: Attached): ContentPart =>
    from?.providerData ? { ...part, providerOptions: from.providerData } : part;
  const turn = [
    ...reasoning.map((thought) => attach({ type: "reasoning", text: thought.text }, thought)),
    ...plainTurn(reply).map((part) => attach(part, reply.toolCalls.find(({ id }) => id === part.toolCallId))),
  ];
  const toolCalls = reply.toolCalls.map(({ id, name, args }) => ({ id, name, args }));
  return { ...call, reply: { ...reply, toolCalls, turn } };
}

function whoSaidNo(
  { errorCode, guardFailed, output }: Omit<Step, "toolCalls" | "modelCalls">,
): Denial["by"] | undefined {
  // Three built-in types showed a person's no only in their output.
  const { approved, denied, timed_out: timedOut, fields } = isMapping(output) ? output : {} as Mapping;
  const isBuiltIn = timedOut !== undefined || fields !== undefined;
  if (errorCode === "denied" || (isBuiltIn && (approved === false || denied === true))) return "person";
  return guardFailed ? "guard" : undefined;
}
