/**
 * Holds a leg to the caller's limits. Tasks on different workers cannot see what each other spend, so each gets a share
 * of what is left. One whose share runs out stops, and goes on later by itself, with all that is left by then.
 *
 * @module
 */
import type { Run, Step } from "../graph/step.ts";
import { addSpending, budgetOf, Limits, REPLY_TOKENS, type Spending, spendingOf } from "../runner/limits.ts";
import type { RunLimits } from "../runner/options.ts";
import type { Plan } from "../runner/plan.ts";
import type { Share } from "./protocol.ts";

type Kind = keyof Share;

/** No more tasks run side by side than can each have this much. */
const LEAST: Required<Share> = { steps: 1, modelCalls: 1, tokens: 2 * REPLY_TOKENS, slots: 1 };

export class Shares {
  readonly #limits: RunLimits;
  readonly #concurrency: number;
  readonly #budget: Required<Share>;
  /** The limits that somebody has set. The defaults hold for each task. */
  readonly #kinds: readonly Kind[];
  readonly #spent: Spending;
  /** By id, the shares of the tasks that are running. */
  readonly #given = new Map<number, Share>();

  constructor(limits: RunLimits, plan: Plan, earlier: Run | undefined) {
    const { maxSteps: steps, maxModelCalls: modelCalls, maxTokens: tokens } = limits;
    const set = { steps, modelCalls, tokens, slots: limits.maxConcurrency ?? plan.graph.settings.maxConcurrency };
    this.#limits = limits;
    this.#concurrency = plan.concurrency(limits.maxConcurrency);
    this.#budget = { ...budgetOf(limits), slots: this.#concurrency };
    this.#kinds = (Object.keys(set) as Kind[]).filter((kind) => Number.isFinite(set[kind]));
    this.#spent = spendingOf(earlier);
  }

  #free(kind: Kind): number {
    let free = this.#budget[kind] - (kind === "slots" ? 0 : this.#spent[kind]);
    for (const share of this.#given.values()) free -= share[kind]!;
    return free;
  }

  /** How many tasks may start beside those that are running. */
  room(running: number): number {
    const affordable = this.#kinds.map((kind) => Math.floor(this.#free(kind) / LEAST[kind]));
    return Math.max(Math.min(this.#concurrency - running, ...affordable), running === 0 ? 1 : 0);
  }

  /** Divides what is free among these tasks, and gives the share of each. */
  divide(ids: readonly number[]): Share | undefined {
    if (this.#kinds.length === 0) return undefined;
    const share = Object.fromEntries(this.#kinds.map((kind) => [kind, Math.floor(this.#free(kind) / ids.length)]));
    for (const id of ids) this.#given.set(id, share);
    return share;
  }

  /** The limits for executing one task. Without a share, it has all that is left. */
  limitsFor(share: Share | undefined): Limits {
    const spent = { ...this.#spent };
    for (const kind of this.#kinds) if (share && kind !== "slots") spent[kind] = this.#budget[kind] - share[kind]!;
    return new Limits(this.#limits, share?.slots ?? this.#concurrency, spent, share !== undefined);
  }

  /** Counts a task's step, which holds the work of its `earlier` step too. */
  record(step: Step, earlier: Step | undefined): void {
    this.#given.delete(step.id);
    addSpending(this.#spent, step);
    if (earlier) addSpending(this.#spent, earlier, -1);
  }
}
