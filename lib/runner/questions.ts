/** The questions that a run waits for, and their answers. Nothing here reads a clock. */
import { frozen } from "../base/frozen.ts";
import { hintFor, refusal } from "../base/issues.ts";
import type { QuestionRecord, Run, Step } from "../graph/step.ts";
import { rewriteStep, visitSteps } from "./history.ts";
import type { OpenQuestion, ResumeOptions, RunResult } from "./options.ts";
import { storageProblem } from "./storable.ts";

export function isOpen(question: QuestionRecord): boolean {
  return question.answer === undefined && !question.timedOut;
}

/** Each step that has an open question, with the path of its node. */
function waitingSteps({ steps, unfinished }: Run<unknown>): Map<Step, readonly string[]> {
  const waiting = new Map<Step, readonly string[]>();
  // A failed step may hold one too: a nested graph can fail in one branch while another waits.
  const failed = steps.filter((step) => step.next.length === 0);
  visitSteps([...unfinished, ...failed], (step, path) => step.questions?.some(isOpen) && waiting.set(step, path));
  return waiting;
}

export function hasOpenQuestion(run: Run<unknown>): boolean {
  return waitingSteps(run).size > 0;
}

/**
 * Gives an id to each open question that has none yet: the path of its node, with `#2` and so on if the run has used
 * that. The question's record keeps it, and `questionIds` outlives the record.
 */
export function withQuestionIds<R extends Run<unknown>>(run: R): R {
  const used = new Set(run.questionIds);
  const counts = new Map<string, number>();
  function nextId(path: string): string {
    let count = counts.get(path) ?? 1;
    const id = (): string => count === 1 ? path : `${path}#${count}`;
    while (used.has(id())) count++;
    counts.set(path, count);
    used.add(id());
    return id();
  }
  const named = withQuestions(run, (it, path) => it.id ? it : { ...it, id: nextId(path.join("/")) });
  return counts.size === 0 ? run : { ...named, questionIds: [...used] };
}

/** Rewrites each open question. The steps that have led on stay the very same. */
function withQuestions<R extends Run<unknown>>(
  run: R,
  change: (question: QuestionRecord, path: readonly string[]) => QuestionRecord,
): R {
  const changed = new Map<Step, Step>();
  for (const [step, path] of waitingSteps(run)) {
    changed.set(step, { ...step, questions: step.questions!.map((it) => isOpen(it) ? change(it, path) : it) });
  }
  const rewrite = { step: (step: Step) => changed.get(step) ?? step };
  const each = (step: Step): Step => step.next.length > 0 ? step : rewriteStep(step, rewrite);
  return { ...run, steps: run.steps.map(each), unfinished: run.unfinished.map((step) => rewriteStep(step, rewrite)) };
}

/** The run must have been through `withQuestionIds`. */
export function openQuestions(run: Run<unknown>): OpenQuestion[] {
  return [...waitingSteps(run)].flatMap(([{ node, questions }, path]) =>
    questions!.filter(isOpen).map((record) => ({ id: record.id!, node, path, ...record }))
  );
}

/** A copy of the run with the answers, which came at the time `now`, written into its open questions. */
export function withAnswers(run: RunResult, { answer, timedOut, answers = {} }: ResumeOptions, now: number): RunResult {
  const named = withQuestionIds(run);
  const records = [...waitingSteps(named).keys()].flatMap(({ questions }) => questions!.filter(isOpen));
  const open = new Map(records.map((record) => [record.id!, record]));
  const given = new Map(Object.entries(answers).filter(([, answer]) => answer !== undefined));
  for (const id of given.keys()) {
    if (open.has(id)) continue;
    const isClosed = named.questionIds?.includes(id);
    const problem = isClosed ? "This question is no longer open" : "No open question has this id";
    throw refusal("unknown_key", ["answers", id], [problem, isClosed ? "Leave its answer out" : hintFor(id, open)]);
  }
  if (answer !== undefined && timedOut) {
    throw refusal("invalid_value", ["timedOut"], "Give answer or timedOut, not both");
  }
  const first = records.find(({ id }) => !given.has(id!));
  if (answer !== undefined || timedOut) {
    if (!first) throw refusal("invalid_value", ["answer"], ["No question is open", "Resume without an answer"]);
    if (!timedOut) given.set(first.id!, answer);
  }
  for (const [id, value] of given) {
    const problem = storageProblem(frozen(value), "answer");
    if (problem) throw refusal("unsavable", id in answers ? ["answers", id] : ["answer"], problem);
  }
  return withQuestions(named, (record) => {
    const id = record.id!;
    const isLate = now > (record.deadline ?? Infinity) || (timedOut && id === first?.id);
    if (isLate) return { ...record, timedOut: true, ...given.has(id) && { lateAnswer: frozen(given.get(id)) } };
    return given.has(id) ? { ...record, answer: frozen(given.get(id)) } : record;
  });
}
