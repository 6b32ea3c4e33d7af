/** A person's say over one tool call. */
import { isRecord } from "../base/mapping.ts";
import type { ModelReply, ToolCall } from "../graph/calls.ts";
import type { NodeContext } from "../graph/context.ts";
import type { Message } from "../graph/state.ts";
import type { Question } from "../graph/step.ts";
import { askApproval, withRemark } from "../nodes/approval/answer.ts";
import type { Tool } from "../settings/tool.ts";
import { asText } from "./messages.ts";
import { checkArguments } from "./tools.ts";

export interface CallApproval {
  readonly approved: boolean;
  /** The call to make, with any arguments that the person corrected. */
  readonly call: ToolCall;
  /** What the model is to hear of the answer. It is empty after a plain yes. */
  readonly note: string;
}

/** Asks a person about the call, if its tool wants that. */
export async function approveCall(context: NodeContext<unknown>, tool: Tool, call: ToolCall): Promise<CallApproval> {
  if (!await context.needsApproval(tool, call, { caller: context })) return { approved: true, call, note: "" };
  const question = { ...questionAbout(call), toolCallId: call.id };
  const { approved, args, remark } = await askApproval(context, question, async (args) => {
    if (!isRecord(args)) return "They must be one object";
    return (await checkArguments(tool, args)).problem;
  });
  if (!approved) {
    return { approved, call, note: withRemark(`The user did not allow this call of ${call.name}`, remark) };
  }
  if (args === undefined) return { approved, call, note: remark && withRemark("The user allowed this call", remark) };
  const note = withRemark(`The user changed this call's arguments to ${asText(args)}`, remark);
  return { approved, call: { ...call, args }, note };
}

/** Asks a person about each call that the provider wants approved before it runs the tool, and gives the answers' turn. */
export async function answerProvider(context: NodeContext<unknown>, { turn = [] }: ModelReply): Promise<Message[]> {
  const content: object[] = [];
  for (const { type, approvalId, toolCallId } of turn) {
    if (type !== "tool-approval-request") continue;
    const { toolName, input } = turn.find((part) => part.type === "tool-call" && part.toolCallId === toolCallId)!;
    const { approved, remark } = await askApproval(context, questionAbout({ name: toolName!, args: input }));
    const reason = remark && { reason: remark };
    content.push({ type: "tool-approval-response", approvalId, approved, ...reason, providerExecuted: true });
  }
  return content.length === 0 ? [] : [{ role: "tool", content }];
}

function questionAbout({ name, args }: Omit<ToolCall, "id">): Question {
  return { prompt: `Allow this call of ${name}?\n${asText(args)}`, payload: { tool: name, args } };
}
