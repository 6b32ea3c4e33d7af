/**
 * The joins of a run that release 0.1.0 began. Its steps fit only the rule by which they became due: a join opened as
 * soon as each source had arrived, with the first branch from each.
 *
 * @module
 */
import { NONE } from "../base/frozen.ts";
import { appendTo, cached } from "../base/mapping.ts";
import type { Step } from "../graph/step.ts";
import { type Arrival, byNumbers, copiesOf, type Joining, type Opening } from "./arrival.ts";
import type { Round } from "./joins.ts";
import type { Plan } from "./plan.ts";
import { type Activity, isStalled, Progress } from "./progress.ts";
import { refusalOf, Refusals } from "./refusals.ts";
import { Area, type Barrier, type Topology } from "./topology.ts";

interface Waiting {
  /** By their source's position. */
  readonly queues: Map<number, Arrival[]>;
  hasCopies: boolean;
}

export interface LegacyRun {
  readonly open: (opening: Opening) => void;
  /** How many sources complete a join this time, if not all. */
  readonly joinSize: (node: string) => number | undefined;
  /** Whether the next step that 0.1.0 made due was one of this node. Unknown once its steps are used up. */
  readonly wasNext: (node: string) => boolean | undefined;
}

export class LegacyJoins implements Joining {
  readonly start: readonly Round[] = NONE;
  readonly #topology: Topology;
  readonly #run: LegacyRun;
  readonly #stalled: Activity<Waiting>[] = [];
  readonly #progress: Progress<Waiting>;
  readonly #refusals: Refusals;

  constructor({ topology, entries }: Plan, run: LegacyRun) {
    this.#topology = topology;
    this.#run = run;
    this.#progress = new Progress(new Area(entries, topology.targets), this.#stalled);
    this.#refusals = new Refusals(topology);
  }

  depart(): readonly Round[] {
    return NONE;
  }

  hold(node: string): void {
    this.#progress.count(node, 1);
  }

  arrive(node: string, arrival: Arrival): boolean {
    const barrier = this.#topology.barrierOf(node, arrival.from, arrival.group);
    if (!barrier) return false;
    const activity = this.#progress.at(node);
    const all = activity.waiting ??= new Map<Barrier, Waiting>();
    const waiting = cached(all, barrier, (): Waiting => ({ queues: new Map(), hasCopies: false }));
    const { queues } = waiting;
    appendTo(queues, barrier.sources.get(arrival.from!)!, arrival);
    waiting.hasCopies ||= arrival.copy !== undefined;
    this.#progress.update(activity);
    if (waiting.hasCopies || queues.size < (this.#run.joinSize(node) ?? barrier.sources.size)) return true;

    const arrivals = [...queues].sort(([a], [b]) => a - b).map(([position, queue]) => {
      if (queue.length === 1) queues.delete(position);
      return queue.shift()!;
    });
    if (queues.size === 0) all.delete(barrier);
    this.#run.open({ barrier, arrivals, wave: 0 });
    return true;
  }

  finish(step: Step, arrival: Arrival): void {
    const { area } = this.#progress;
    this.#refusals.withdraw(step.node, arrival.branch);
    const refusal = refusalOf(step, arrival, this.#topology);
    if (refusal) this.#refusals.add(refusal);
    this.#progress.count(step.node, -1);
    for (let activity = this.#stalled.pop(); activity; activity = this.#stalled.pop()) {
      if (!isStalled(activity)) continue;
      const [barrier, { queues }] = [...activity.waiting!]
        .reduce((a, b) => area.rankOf(b[0].node) < area.rankOf(a[0].node) ? b : a);
      const places = (arrival: Arrival): number[] => copiesOf(arrival).map(({ index }) => index);
      const arrivals = [...queues].sort(([a], [b]) => a - b)
        .flatMap(([, queue]) => queue.sort((a, b) => byNumbers(places(a), places(b))));
      activity.waiting!.delete(barrier);
      const isShut = !this.#run.wasNext(barrier.node) && this.#refusals.keepsShut(barrier, arrivals, undefined);
      if (!isShut) this.#run.open({ barrier, arrivals, wave: 0 });
      this.#progress.update(activity);
    }
  }
}
