/** The questions that a run waits for, and their answers. */
import { deepClone } from "../base/frozen.ts";
import { hintFor, refusal } from "../base/issues.ts";
import type { QuestionRecord, Run } from "../graph/step.ts";
import { visitSteps } from "./history.ts";
import type { OpenQuestion, ResumeOptions, RunResult } from "./options.ts";

export function isOpen(question: QuestionRecord): boolean {
  return question.answer === undefined && !question.timedOut;
}

/** By id, each open question with the path of its node. */
function openRecords({ steps, unfinished }: Run<unknown>): Map<string, [QuestionRecord, readonly string[]]> {
  const open = new Map<string, [QuestionRecord, readonly string[]]>();
  // A failed step may hold one too: a nested graph can fail in one branch while another waits.
  const failed = steps.filter((step) => step.next.length === 0);
  visitSteps([...unfinished, ...failed], (step, path) => {
    for (const record of step.questions?.filter(isOpen) ?? []) {
      let id = path.join("/");
      for (let count = 2; open.has(id); count++) id = `${path.join("/")}#${count}`;
      open.set(id, [record, path]);
    }
  });
  return open;
}

export function openQuestions(run: Run<unknown>): OpenQuestion[] {
  return [...openRecords(run)].map(([id, [record, path]]) => ({ id, node: path.at(-1)!, path, ...record }));
}

/** A copy of the run with the answers written into its open questions. */
export function withAnswers(run: RunResult, { answer, timedOut, answers = {} }: ResumeOptions): RunResult {
  const copy = deepClone(run);
  const open = openRecords(copy);
  const given = Object.entries(answers).map(([id, answer]): [string, object] => [id, { answer }]);
  if (answer !== undefined || timedOut) {
    const id = [...open.keys()].find((id) => !Object.hasOwn(answers, id));
    if (id === undefined) {
      throw refusal("invalid_value", ["answer"], ["No question is open", "Resume without an answer"]);
    }
    given.push([id, timedOut ? { timedOut } : { answer }]);
  }
  for (const [id, reply] of given) {
    const [record] = open.get(id) ?? [];
    if (!record) throw refusal("unknown_key", ["answers", id], ["No open question has this id", hintFor(id, open)]);
    Object.assign(record, reply);
  }
  return copy;
}
