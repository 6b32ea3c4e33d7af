/** Keeps a join shut when one of its branches is missing because a step said no. */
import { NONE } from "../base/frozen.ts";
import { appendTo } from "../base/mapping.ts";
import type { Step } from "../graph/step.ts";
import { type Arrival, copiesOf } from "./arrival.ts";
import { type Branch, fold, visitOf } from "./state/branch.ts";
import { type Barrier, nodeOf, type Topology, type Vertex } from "./topology.ts";

export interface Refusal {
  readonly step: Step;
  /** The nodes that a yes would have led to. Absent for all that follows. */
  readonly blocked: ReadonlySet<string> | undefined;
  /** A branch that left the same node in this wave or later has the no's route, or a yes, behind it. */
  readonly since: number;
}

/** The step's no, if it said one. */
export function refusalOf(step: Step, arrival: Arrival, { targets }: Topology): Refusal | undefined {
  if (!step.denial) return undefined;
  const { blocks } = step.denial;
  const blocked = new Set(blocks ? [blocks] : targets.get(step.node));
  if (!blocks) { for (const { to } of step.next) blocked.delete(to); }
  // The yes to one item of a fan-out opens the join, though another item was refused.
  return { step, blocked, since: copiesOf(arrival)[0]?.wave ?? step.wave };
}

const KEEP_STATE: Parameters<typeof fold>[0] = { apply: (state) => state };

/** The refusals that stand in one round. */
export class Refusals {
  readonly #topology: Topology;
  /** By the node that said no, or the barrier that its no kept shut. */
  readonly #standing = new Map<Vertex, Refusal[]>();
  readonly #withdrawn = new Set<Step>();

  constructor(topology: Topology) {
    this.#topology = topology;
  }

  add(refusal: Refusal): void {
    appendTo(this.#standing, refusal.step.node as Vertex, refusal);
  }

  /** A branch that comes back to the node which refused it is asking again, and only the new answer counts. */
  withdraw(node: string, branch: Branch): void {
    const passed = visitOf(branch, node)?.passed;
    if (passed?.denial) this.#withdrawn.add(passed);
  }

  /**
   * Whether a yes would have led to one of the sources that have not arrived. The search goes back from those to where
   * the join's branches part, and not through the barriers in `opened`, which have settled the nos before them.
   */
  keepsShut(barrier: Barrier, arrivals: readonly Arrival[], opened: ReadonlySet<Vertex> | undefined): boolean {
    const arrived = new Set<Vertex | undefined>(arrivals.map(({ from }) => from));
    if (arrived.size === barrier.sources.size) return false;
    const { sources } = this.#topology;
    const fork = this.#topology.dominatorOf(barrier);
    let joined: Branch | undefined;
    const isAnswered = ({ step, since }: Refusal): boolean => {
      joined ??= fold(KEEP_STATE, arrivals.map(({ branch }) => branch));
      return this.#withdrawn.has(step) || (visitOf(joined, step.node)?.passed?.wave ?? -1) >= since;
    };
    const reached = new Set<Vertex>([barrier]);
    for (const to of reached) {
      for (const from of sources.get(to)!) {
        if (to === barrier && arrived.has(from)) continue;
        for (const refusal of this.#standing.get(from) ?? NONE) {
          if (refusal.blocked?.has(nodeOf(to)) === false || isAnswered(refusal)) continue;
          // The joins after this one then find the no without going all the way back.
          appendTo(this.#standing, barrier as Vertex, { ...refusal, blocked: undefined });
          return true;
        }
        if (from !== fork && !opened?.has(from)) reached.add(from);
      }
    }
    return false;
  }
}
