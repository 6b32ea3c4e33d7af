/** Recorded work, given back in place of doing it again. */
import { isDeepStrictEqual } from "node:util";
import type { ModelRequest, ToolCall } from "../graph/calls.ts";
import type { ModelCallRecord, Question, QuestionRecord, Run, Step, ToolCallRecord } from "../graph/step.ts";

export function isOpen(question: QuestionRecord): boolean {
  return question.answer === undefined && !question.timedOut;
}

/** Each record is given once. They are found by content, since work done side by side has no fixed order. */
export class Journal {
  readonly modelCalls: ModelCallRecord[] = [];
  readonly toolCalls: ToolCallRecord[] = [];
  readonly questions: QuestionRecord[] = [];
  readonly nested: Step[] = [];
  readonly runs: Run[] = [];
  /** Whether the failures among the nested nodes and graphs are to be tried again. */
  readonly retries: boolean;

  /** What a step had done before it paused, was stopped or failed. */
  constructor(earlier?: Step) {
    // Its own calls may be why it failed, so they are made afresh. If only its routing failed, they were sound.
    this.retries = earlier?.status === "failed" && earlier.errorCode !== "routing";
    if (!earlier) return;
    if (!this.retries) this.addCalls(earlier);
    this.nested = [...earlier.nested ?? []];
    this.runs = [...earlier.runs ?? []];
  }

  addCalls(step: Step): void {
    for (const call of step.modelCalls) this.modelCalls.push(call);
    for (const call of step.toolCalls) this.toolCalls.push(call);
    for (const question of step.questions ?? []) if (!isOpen(question)) this.questions.push(question);
  }

  get isEmpty(): boolean {
    return [this.modelCalls, this.toolCalls, this.questions, this.nested, this.runs].every(({ length }) => !length);
  }

  modelCall(request: ModelRequest): ModelCallRecord | undefined {
    return take(this.modelCalls, (call) => isDeepStrictEqual(call.request, request));
  }

  toolCall({ name, args }: ToolCall): ToolCallRecord | undefined {
    return take(this.toolCalls, (call) => call.name === name && isDeepStrictEqual(call.args, args));
  }

  /** An answer counts only for the very question that it was given to. */
  question({ prompt, payload }: Question): QuestionRecord | undefined {
    return take(this.questions, (asked) => asked.prompt === prompt && isDeepStrictEqual(asked.payload, payload));
  }

  step(node: string): Step | undefined {
    return take(this.nested, (step) => step.node === node);
  }

  run(graph: string, inputs: unknown): Run | undefined {
    return take(this.runs, (run) => run.graph === graph && isDeepStrictEqual(run.inputs, inputs));
  }
}

function take<T>(records: T[], fits: (record: T) => boolean): T | undefined {
  const index = records.findIndex(fits);
  return index < 0 ? undefined : index === 0 ? records.shift() : records.splice(index, 1)[0];
}
