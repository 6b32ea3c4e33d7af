/** Collecting, reading and rewriting step records. */
import { NONE } from "../base/frozen.ts";
import { appendTo } from "../base/mapping.ts";
import type { TokenUse } from "../graph/calls.ts";
import type { Run, Step } from "../graph/step.ts";
import type { Turn } from "../nodes/flagged.ts";

/** The finished steps of one graph's run. */
export class History {
  readonly steps: Step[] = [];
  readonly #byNode = new Map<string, Step[]>();

  add(step: Step): void {
    this.steps.push(step);
    appendTo(this.#byNode, step.node, step);
  }

  readonly of = (node: string): readonly Step[] => this.#byNode.get(node) ?? NONE;
}

export function isUnfinished({ status }: Step): boolean {
  return status === "paused" || status === "stopped";
}

export const NO_TOKENS: TokenUse = Object.freeze({ input: 0, output: 0 });

export function totalUsage(parts: readonly ({ readonly usage: TokenUse } | undefined)[]): TokenUse {
  const total: { -readonly [Key in keyof TokenUse]: number } = { input: 0, output: 0 };
  for (const part of parts) {
    if (!part) continue;
    const { input, output, cached, cacheWrite, reasoning } = part.usage;
    total.input += input;
    total.output += output;
    if (cached) total.cached = (total.cached ?? 0) + cached;
    if (cacheWrite) total.cacheWrite = (total.cacheWrite ?? 0) + cacheWrite;
    if (reasoning) total.reasoning = (total.reasoning ?? 0) + reasoning;
  }
  return total;
}

type Work = Partial<Pick<Step, "modelCalls" | "nested" | "runs" | "discarded">>;

/** The tokens of a step that holds this work. */
export function usageOf({ modelCalls = NONE, nested = NONE, runs = NONE, discarded }: Work): TokenUse {
  return totalUsage([...modelCalls.map(({ reply }) => reply), ...nested, ...runs, discarded]);
}

/** What a step keeps of this work when it drops the records. */
export function discardedOf(work: Work): Step["discarded"] {
  const countIn = (work: Work): number =>
    (work.modelCalls ?? NONE).filter(({ reused }) => !reused).length + (work.discarded?.modelCalls ?? 0) +
    stepsWithin(work).reduce((sum, step) => sum + countIn(step), 0);
  const modelCalls = countIn(work);
  return modelCalls === 0 ? undefined : { modelCalls, usage: usageOf(work) };
}

/** The steps directly inside a step: its nested nodes, and the steps of its nested graphs. */
export function stepsWithin({ nested = NONE, runs = NONE }: Pick<Step, "nested" | "runs">): Step[] {
  return [...nested, ...runs.flatMap((run) => [...run.steps, ...run.unfinished])];
}

/** Whether a step called a tool or had one asked for, itself or in what it nests. */
export function calledTool(step: Step): boolean {
  if (step.toolCalls.length > 0 || step.modelCalls.some(({ reply }) => reply?.toolCalls.length)) return true;
  return (step.nested !== undefined || step.runs !== undefined) && stepsWithin(step).some(calledTool);
}

/** A node's turn after one more of its rounds. */
export function nextTurn(turn: Turn | undefined, step: Step): Turn {
  const added = step.deltas.reduce((count, { messages = NONE }) => count + [messages].flat().length, 0);
  return { toolCalled: turn?.toolCalled || calledTool(step), messages: (turn?.messages ?? 0) + added };
}

/** Visits each step and all that it nests, with the names that lead to it, its own last. */
export function visitSteps(
  steps: readonly Step[],
  visit: (step: Step, path: readonly string[]) => void,
  within: readonly string[] = NONE,
): void {
  for (const step of steps) {
    const path = [...within, step.node];
    visit(step, path);
    visitSteps(stepsWithin(step), visit, path);
  }
}

/** How to rewrite each step of a run, and each nested run, at any depth. A step is rewritten before what it nests. */
export interface Rewrite {
  readonly step: (step: Step) => Step;
  readonly run?: (run: Run) => Run;
}

export function rewriteStep(original: Step, rewrite: Rewrite): Step {
  const step = rewrite.step(original);
  if (!step.nested && !step.runs) return step;
  return {
    ...step,
    ...step.nested && { nested: step.nested.map((inner) => rewriteStep(inner, rewrite)) },
    ...step.runs && { runs: step.runs.map((run) => rewriteRun(rewrite.run?.(run) ?? run, rewrite)) },
  };
}

export function rewriteRun<R extends Run<unknown>>(run: R, rewrite: Rewrite): R {
  const each = (step: Step): Step => rewriteStep(step, rewrite);
  return { ...run, steps: run.steps.map(each), unfinished: run.unfinished.map(each) };
}
