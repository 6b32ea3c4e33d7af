import { z } from "zod";
import type { NodeContext, NodeOutcome } from "../../../graph/context.ts";
import { type BaseSettings, defineNodeType, type NodeType } from "../../../graph/node.ts";
import { askPerson } from "../../../nodes/approval/answer.ts";
import { conversationOf, fillFields, lastText } from "./conversation.ts";
import { reviewHuman } from "./review.ts";
import type { HumanSettings } from "./settings.gen.ts";
import { optionalTarget, targetOrEnd } from "./shared_settings.ts";

/** Asks a person for approval. */
export const humanNode: NodeType<HumanSettings> = defineNodeType({
  type: "human",
  summary: "Asks a person for approval",
  routesByOutput: true,
  asksPerson: true,
  settings: {
    promptTemplate: z.string().default("").describe("The question, with {field} filled from the state"),
    timeout: z.number().min(0).nullable().default(300).describe("Seconds to wait for the handler"),
    onApprove: targetOrEnd("Where to go on a yes"),
    onDeny: optionalTarget("Where to go on anything else"),
    onTimeout: targetOrEnd("Where to go when no answer comes in time"),
  },
  gate: { yes: "onApprove", no: "onDeny", timeout: "onTimeout", words: { yes: "an approval", no: "a denial" } },
  deniedWhen: { kind: "output", key: "approved", value: false },
  family: "person",
  review: reviewHuman,
  run: runHuman,
});

async function runHuman(context: NodeContext<HumanSettings & BaseSettings>): Promise<NodeOutcome> {
  const { name, settings, state } = context;
  const { promptTemplate, instructions, timeout, onApprove } = settings;
  const prompt = promptTemplate
    ? fillFields(promptTemplate, state)
    : [lastText(conversationOf(context).messages), instructions || "Do you approve?"].filter(Boolean).join("\n\n");
  const { value: answer, approved } = await askPerson(context, { prompt, timeout });
  const timedOut = answer === undefined;
  const output = { approved, answer: answer ?? null, timed_out: timedOut };
  const onNo = timedOut ? settings.onTimeout : settings.onDeny;
  const route: NodeOutcome = approved
    ? { next: onApprove }
    : { next: onNo, denial: { by: "person", blocks: onApprove } };
  return { output, delta: { [`${name}_output`]: output }, ...route };
}
