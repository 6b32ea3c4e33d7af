/** The first answer counts: which question a call answers, and whether another call has answered it already. */
import { isDeepStrictEqual } from "node:util";
import { frozen } from "../base/frozen.ts";
import { refusal } from "../base/issues.ts";
import type { OpenQuestion, ResumeOptions } from "../runner/options.ts";
import type { Rebuilt, Reply } from "./entries.ts";

export type Replies = readonly (readonly [id: string, reply: Reply])[];

/**
 * The call's answers by question. This is settled before the call waits for the run, or a repeated `answer` would go to
 * whatever the run asks next. With no question `open`, it is taken as a repeat of the last one.
 */
export function repliesOf(options: ResumeOptions, open: readonly OpenQuestion[], lastId: string | undefined): Replies {
  const { answer, timedOut, answers = {} } = options;
  const named = Object.entries(answers).filter(([, answer]) => answer !== undefined)
    .map(([id, answer]) => [id, { answer: frozen(answer) }] as const);
  if (answer === undefined && !timedOut) return named;
  if (answer !== undefined && timedOut) {
    throw refusal("invalid_value", ["timedOut"], "Give answer or timedOut, not both");
  }
  const id = [...open.map(({ id }) => id), lastId].find((id) => !named.some(([taken]) => taken === id));
  if (id === undefined) throw refusal("invalid_value", ["answer"], ["No question is open", "Resume without an answer"]);
  return [[id, timedOut ? { timedOut } : { answer: frozen(answer) }], ...named];
}

/** The replies that the run has not had yet. Throws if it has had another to one of the questions. */
export function newReplies(replies: Replies, known: Rebuilt["replies"], reveal: (reply: Reply) => Reply): Replies {
  return replies.filter(([id, reply]) => {
    if (!known.has(id)) return true;
    if (isDeepStrictEqual(reveal(known.get(id)!), reply)) return false;
    const problem = "This question has had another answer, and the first counts";
    throw refusal("conflict", ["answers", id], [problem, "Resume without an answer to get the run's result"]);
  });
}

/** The options that give these replies, in place of the caller's. */
export function answerOptions(replies: Replies): Pick<ResumeOptions, "answer" | "timedOut" | "answers"> {
  return {
    answer: undefined,
    timedOut: replies.some(([, reply]) => "timedOut" in reply),
    answers: Object.fromEntries(replies.flatMap(([id, reply]) => "answer" in reply ? [[id, reply.answer]] : [])),
  };
}
