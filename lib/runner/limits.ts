/** The caller's limits on a whole run. Nested work counts, and so does what the run did before it was resumed. */
import { setImmediate } from "node:timers/promises";
import { NONE } from "../base/frozen.ts";
import { byOption, explain, type Reason } from "../base/issues.ts";
import { isRecord } from "../base/mapping.ts";
import type { ModelRequest } from "../graph/calls.ts";
import type { Failure, FailureCode, ModelCallRecord, Run, Step } from "../graph/step.ts";
import { asText } from "../model/messages.ts";
import { DEFAULT_STEPS, stepLimitReason } from "./growth.ts";
import { stepsWithin } from "./history.ts";
import type { RunLimits } from "./options.ts";
import { SlotPool } from "./slots.ts";

export const LIMIT_NAMES = ["maxSteps", "maxModelCalls", "maxTokens", "maxConcurrency", "timeout"] as const;

/** Work that never waits would otherwise keep timers and signals from being noticed. */
const MAX_BLOCKING_MS = 50;
/** What a reply is expected to take, if its request sets no `maxTokens`. */
export const REPLY_TOKENS = 4096;
const CHARS_PER_TOKEN = 4;
/** The run's record keeps all that steps write, and a template or a list can double on each pass of a loop. */
const MAX_DERIVED_CHARS = 64_000_000;
/** What any step may derive. The limit on steps bounds the sum of that. */
const FREE_CHARS = 256;
const CHARS_PER_VALUE = 8;

export interface Spending {
  steps: number;
  modelCalls: number;
  tokens: number;
}

/** What a run has spent so far. */
export function spendingOf(run: Run | undefined): Spending {
  const total = { steps: 0, modelCalls: 0, tokens: 0 };
  for (const step of run ? [...run.steps, ...run.unfinished] : []) addSpending(total, step);
  return total;
}

/** Adds what a step and all that it nests have spent, or takes it off. */
export function addSpending(total: Spending, step: Step, sign: 1 | -1 = 1): void {
  total.steps += sign;
  for (const call of step.modelCalls) {
    if (call.reused) continue;
    total.modelCalls += sign;
    total.tokens += sign * tokensOf(call);
  }
  if (step.discarded) {
    total.modelCalls += sign * step.discarded.modelCalls;
    total.tokens += sign * (step.discarded.usage.input + step.discarded.usage.output);
  }
  if (step.nested || step.runs) { for (const inner of stepsWithin(step)) addSpending(total, inner, sign); }
}

/** The most that a run may spend. */
export function budgetOf({ maxSteps, maxModelCalls, maxTokens }: RunLimits): Spending {
  return { steps: maxSteps ?? DEFAULT_STEPS, modelCalls: maxModelCalls ?? Infinity, tokens: maxTokens ?? Infinity };
}

/** A provider that reports no tokens must not make its calls free. */
function tokensOf({ request, reply }: ModelCallRecord): number {
  return reply ? reply.usage.input + reply.usage.output || estimateTokens([request, reply.text, reply.toolCalls]) : 0;
}

function estimateTokens(value: unknown): number {
  return Math.ceil(asText(value).length / CHARS_PER_TOKEN);
}

/** About the length of a value as text. It stops counting once that is over `most`. */
function sizeOf(value: unknown, most: number): number {
  if (typeof value === "string") return CHARS_PER_VALUE + value.length;
  let size = CHARS_PER_VALUE;
  for (const item of Array.isArray(value) ? value : isRecord(value) ? Object.values(value) : NONE) {
    if ((size += sizeOf(item, most - size)) > most) break;
  }
  return size;
}

export class Limits {
  /** Set once a limit has refused some work. Work that is under way finishes, and no further task starts. */
  failure: Failure | undefined;
  readonly pool: SlotPool;
  readonly #budget: Spending;
  readonly #spent: Spending;
  readonly #isShare: boolean;
  /** The tokens that the calls under way are expected to take. */
  #expected = 0;
  #callEnded: PromiseWithResolvers<void> | undefined;
  #derived = 0;
  #yieldedAt = performance.now();
  #yielding: Promise<void> | undefined;

  /** `isShare` says that other work spends beside this, so a call must be expected to fit in the tokens that are left. */
  constructor(limits: RunLimits, concurrency: number, spent: Spending, isShare = false) {
    this.#isShare = isShare;
    this.pool = new SlotPool(concurrency);
    this.#budget = budgetOf(limits);
    this.#spent = spent;
  }

  /** Lets the event loop turn, if the run has not done so for a while. */
  yieldIfDue(): Promise<void> | undefined {
    if (performance.now() - this.#yieldedAt < MAX_BLOCKING_MS) return undefined;
    return this.#yielding ??= setImmediate().then(() => {
      this.#yieldedAt = performance.now();
      this.#yielding = undefined;
    });
  }

  /** Counts a step, and returns whether it may start. */
  startStep(): boolean {
    if (this.#spent.steps >= this.#budget.steps) return this.#refuse("step_limit", stepLimitReason(this.#budget.steps));
    this.#spent.steps++;
    return true;
  }

  /** Counts data that a step has made from the state. Throws if the run has made too much. */
  countDerived(data: unknown): void {
    const room = MAX_DERIVED_CHARS - this.#derived;
    const size = Math.max(0, sizeOf(data, room + FREE_CHARS) - FREE_CHARS);
    if (size <= room) return void (this.#derived += size);
    throw new RangeError(
      `The run's templates and transforms have made more than ${MAX_DERIVED_CHARS} characters. Check what its loops copy`,
    );
  }

  /** Counts a model call and makes it. Gives nothing if it may not start. */
  async callModel(request: ModelRequest, call: () => Promise<ModelCallRecord>): Promise<ModelCallRecord | undefined> {
    const [spent, budget] = [this.#spent, this.#budget];
    // Tokens are known only afterwards, so a call waits for those under way if they may use up the rest.
    while (this.#expected > 0 && spent.tokens + this.#expected >= budget.tokens) {
      await (this.#callEnded ??= Promise.withResolvers()).promise;
    }
    const expected = budget.tokens < Infinity ? estimateTokens(request) + (request.maxTokens ?? REPLY_TOKENS) : 0;
    if (!this.#startModelCall(this.#isShare ? expected : 0)) return undefined;
    if (expected === 0) return await call();
    this.#expected += expected;
    try {
      const record = await call();
      spent.tokens += tokensOf(record);
      return record;
    } finally {
      this.#expected -= expected;
      this.#callEnded?.resolve();
      this.#callEnded = undefined;
    }
  }

  #startModelCall(needed: number): boolean {
    const { modelCalls, tokens } = this.#budget;
    if (this.#spent.modelCalls >= modelCalls) {
      const problem = `The run made its ${modelCalls} model calls and was not done`;
      return this.#refuse("budget", [problem, "Raise maxModelCalls", byOption("maxModelCalls")]);
    }
    if (this.#spent.tokens + needed >= tokens) {
      const problem = `The run used its ${tokens} tokens and was not done`;
      return this.#refuse("budget", [problem, "Raise maxTokens", byOption("maxTokens")]);
    }
    this.#spent.modelCalls++;
    return true;
  }

  #refuse(code: FailureCode, reason: Reason): false {
    this.failure ??= { code, ...explain(reason) };
    return false;
  }
}
