/** Stops a graph's run that would not end, or whose branches multiply. */
import { byOption, explain, type Reason } from "../base/issues.ts";
import type { Failure, Step } from "../graph/step.ts";
import type { Arrival, Copy } from "./arrival.ts";
import { stepsWithin } from "./history.ts";
import type { Plan } from "./plan.ts";

/** Without `maxSteps`: the most steps in a run, nested ones included. Their records fit in a heap of 1 GB. */
export const DEFAULT_STEPS = 500_000;
/** Without `maxSteps`: how many steps a branch may repeat while no person answers it. */
const DEFAULT_REPEATS = 1000;
/** Without `maxSteps`: how many more steps one wave may have than the wiring has routes, outside loops and in them. */
const DEFAULT_WIDTHS = [10_000, 100];
/** The items of a fan-out together count as one step of their wave, up to this many fan-outs deep. */
const MAX_MAP_DEPTH = 3;

export interface StepLimits {
  /** The caller's limit. Only that lifts the defaults which keep a file from using up the host's memory. */
  readonly maxSteps?: number | undefined;
  /** Set for a graph that a node runs, with the limit that the node gives it. */
  readonly nested?: { readonly maxSteps: number | undefined } | undefined;
}

export function stepLimitReason(maxSteps: number): Reason {
  return [`The run took its ${maxSteps} steps and was not done`, "Raise maxSteps", byOption("maxSteps")];
}

export class Growth {
  /** No task may start whose id is this or higher. */
  ceiling: number;
  /** Whether the author or the caller has set a number of steps. */
  readonly isBounded: boolean;
  readonly #plan: Plan;
  readonly #checksWidth: boolean;
  #reason: Reason;
  /** By wave, its steps outside loops and in them. Kept from the first fork on. */
  #widths: [number[], number[]] | undefined;
  #routes = 0;

  constructor(plan: Plan, { maxSteps, nested }: StepLimits) {
    // The caller's limit replaces that of the graph which it runs. A nested graph has both.
    const own = (nested ? nested.maxSteps : maxSteps) ?? plan.graph.settings.maxSteps ?? Infinity;
    this.#plan = plan;
    this.isBounded = own < Infinity || maxSteps !== undefined;
    this.#checksWidth = maxSteps === undefined;
    this.ceiling = Math.min(own, maxSteps ?? DEFAULT_STEPS);
    this.#reason = nested && own === this.ceiling && own !== maxSteps
      ? [`The run took its ${own} steps and was not done`, "Raise the max_steps of this graph, or of its node"]
      : stepLimitReason(this.ceiling);
  }

  failureAt(node: string): Failure {
    return { code: "step_limit", node, ...explain(this.#reason) };
  }

  /** Call it when the run forks. */
  fork(): void {
    if (this.#widths || !this.#checksWidth) return;
    this.#widths = [[], []];
    for (const targets of this.#plan.topology.targets.values()) this.#routes += targets.length;
  }

  /** Takes each task that becomes due, and lowers the ceiling to it if it is one too many. */
  add(id: number, node: string, { unattended, wave, copy }: Arrival): void {
    if (!this.isBounded && unattended >= this.#plan.nodes.size + DEFAULT_REPEATS) {
      this.#stopAt(id, `The run went round its loops for ${DEFAULT_REPEATS} steps`, "Check the way out");
    }
    if (!this.#widths) return;
    const kind = Number(this.#plan.topology.whole.regions.get(node)!.isLoop);
    const widths = this.#widths[kind]!;
    if ((widths[wave] = (widths[wave] ?? 0) + (copy?.share ?? 1)) <= DEFAULT_WIDTHS[kind]! + this.#routes) return;
    this.#stopAt(id, "The run's branches keep multiplying", "Add a join where they meet");
  }

  #stopAt(id: number, problem: string, fix: string): void {
    if (id >= this.ceiling) return;
    this.ceiling = id;
    this.#reason = [problem, `${fix}, or set maxSteps`];
  }
}

/** The `depth` and `share` of each item when code, and not the wiring alone, fans out to this many. */
export function shareOf(outer: Copy | undefined, items: number): Pick<Copy, "depth" | "share"> {
  const { depth = 0, share = 1 } = outer ?? {};
  return items > 1 && depth < MAX_MAP_DEPTH ? { depth: depth + 1, share: share / items } : { depth, share };
}

/** Whether a person answered the step, or anything nested in it. */
export function wasAnswered(step: Step): boolean {
  if (step.questions?.some(({ answer }) => answer !== undefined)) return true;
  return (step.nested !== undefined || step.runs !== undefined) && stepsWithin(step).some(wasAnswered);
}
