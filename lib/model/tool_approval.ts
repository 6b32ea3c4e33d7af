/** A person's say over one tool call. */
import { messageOf } from "../base/issues.ts";
import { isMapping } from "../base/mapping.ts";
import type { ToolCall } from "../graph/calls.ts";
import type { NodeContext } from "../graph/context.ts";
import { askApproval, withRemark } from "../nodes/approval/answer.ts";
import type { Tool } from "../settings/tool.ts";
import { asText } from "./messages.ts";
import { invokeTool, needsApproval } from "./tools.ts";

export interface CallApproval {
  readonly approved: boolean;
  /** The call to make, with any arguments that the person corrected. */
  readonly call: ToolCall;
  /** What the model is to hear of the answer. It is empty after a plain yes. */
  readonly note: string;
}

/** Asks a person about the call, if its tool wants that. */
export async function approveCall(context: NodeContext<unknown>, tool: Tool, call: ToolCall): Promise<CallApproval> {
  if (!await needsApproval(tool, call)) return { approved: true, call, note: "" };
  const question = {
    prompt: `Allow this call of ${call.name}?\n${asText(call.args)}`,
    payload: { tool: call.name, args: call.args },
  };
  const { approved, args, remark } = await askApproval(context, question, async (args) => {
    if (!isMapping(args)) return "They must be one object";
    const checkOnly = { inputSchema: (tool as { inputSchema?: unknown }).inputSchema, execute() {} };
    return await invokeTool(checkOnly, { ...call, args }, {}).then(() => undefined, messageOf);
  });
  if (!approved) {
    return { approved, call, note: withRemark(`The user did not allow this call of ${call.name}`, remark) };
  }
  if (args === undefined) return { approved, call, note: remark && withRemark("The user allowed this call", remark) };
  const note = withRemark(`The user changed this call's arguments to ${asText(args)}`, remark);
  return { approved, call: { ...call, args }, note };
}
