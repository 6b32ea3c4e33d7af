import { z } from "zod";
import { ownValue } from "../../../base/mapping.ts";
import type { NodeContext, NodeOutcome } from "../../../graph/context.ts";
import { type BaseSettings, defineNodeType, type NodeType } from "../../../graph/node.ts";
import { afterRefusal } from "../../../nodes/approval/denial.ts";
import { GATES, routesOf } from "../../../nodes/approval/gate.ts";
import type { GuardSettings } from "../../../nodes/settings.gen.ts";
import { failedChecks } from "./checks.ts";
import { conversationOf, lastText } from "./conversation.ts";
import { guards, optionalTarget, targetOrEnd } from "./shared_settings.ts";

/** Checks a value, and routes on the outcome. */
export const guardNode: NodeType<GuardSettings> = defineNodeType({
  type: "guard",
  summary: "Checks a value, and routes on the outcome",
  routesByOutput: true,
  settings: {
    guards,
    targetKey: z.string().nullable().default(null).describe("The state field to check. Default: the last message"),
    onPass: targetOrEnd("Where to go when every guard passes"),
    onFail: optionalTarget("Where to go when one fails"),
  },
  checkRoutes: routesOf(GATES.guard),
  run: runGuard,
});

async function runGuard(context: NodeContext<GuardSettings & BaseSettings>): Promise<NodeOutcome> {
  const { name, settings: { targetKey, onPass, onFail }, state } = context;
  const value = targetKey === null ? lastText(conversationOf(context).messages) ?? "" : ownValue(state, targetKey);
  if (value === undefined) throw new Error(`The state has no field ${targetKey} to check. Correct target_key`);
  const failures = await failedChecks(context, value);
  const passed = failures.length === 0;
  return {
    output: { passed, failures },
    delta: { [`${name}_failed_checks`]: failures },
    guardFailed: !passed,
    ...(passed ? { next: onPass } : afterRefusal(context, onFail, onPass)),
  };
}
