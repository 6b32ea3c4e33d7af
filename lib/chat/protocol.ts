/** What a response and the next request share. */
import type { UIMessage } from "ai";
import { createHash } from "node:crypto";
import type { RunStream } from "../runner/stream.ts";

export type ChatPart = UIMessage["parts"][number];

/** The part for a question that is not a tool's approval. */
export const QUESTION_PART = "data-question";

/** For a run that `streamChat` gave, the parts of it that the client already has. */
export const partsHeld: WeakMap<RunStream<unknown>, readonly ChatPart[]> = new WeakMap();

export function digest(value: unknown): string {
  return createHash("sha256").update(JSON.stringify(value)).digest("base64url").slice(0, 24);
}

/** A question's id for the client. It differs from run to run, so that an old answer fits no new question. */
export function chatIdOf(runId: string, questionId: string): string {
  return digest([runId, questionId]);
}

/** The id of the approval or question that a part shows, if any. */
export function chatIdIn(part: ChatPart): string | undefined {
  return part.type === QUESTION_PART ? part.id : "approval" in part ? part.approval?.id : undefined;
}
