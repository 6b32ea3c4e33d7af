/**
 * Holds branches at joins of mode `all`. A join opens only when nothing more can arrive, and then takes all that has, in
 * a fixed order. What waits at that moment does not depend on timing, so neither does anything that follows.
 *
 * "Nothing more" is asked of a round: the branches that come from one step of the node where the join's sources part.
 * So passes of a loop stay apart even if they overlap, and a join does not wait for the rest of its loop. A round that
 * brings only some of the sources hands them to the round around it, in which the others may yet come. The outermost
 * round is the whole run.
 *
 * @module
 */
import { cached } from "../base/mapping.ts";
import { END } from "../base/types.ts";
import type { Step, TakenRoute } from "../graph/step.ts";
import { type Arrival, byNumbers, copiesOf, type Departure, type Joining, type Opening } from "./arrival.ts";
import { byLane } from "./lanes.ts";
import { type Activity, isStalled, Progress } from "./progress.ts";
import { refusalOf, Refusals } from "./refusals.ts";
import type { Area, Barrier, Topology, Vertex } from "./topology.ts";

export interface Round {
  /** The node whose step began it. The whole run has none. */
  readonly fork: string | undefined;
  readonly progress: Progress<Waiting>;
  refusals?: Refusals;
  /** The barriers that have opened and cannot open again in this round. */
  opened?: Set<Vertex>;
}

/** The branches that wait at one barrier in one round. */
interface Waiting {
  readonly round: Round;
  readonly barrier: Barrier;
  readonly arrivals: Arrival[];
  readonly sources: Set<string | undefined>;
  /** Whether they all come from inner rounds, which have found that no refusal keeps the join shut. */
  isCleared: boolean;
}

export class Joins implements Joining {
  readonly start: readonly Round[];
  readonly #topology: Topology;
  readonly #open: (opening: Opening) => void;
  readonly #stalled: Activity<Waiting>[] = [];
  readonly #targets = new Map<string, Set<string>>();

  constructor(topology: Topology, open: (opening: Opening) => void) {
    this.#topology = topology;
    this.#open = open;
    this.start = [this.#newRound(this.#topology.whole)];
  }

  #newRound(area: Area, fork?: string): Round {
    return { fork, progress: new Progress(area, this.#stalled) };
  }

  depart(from: string, arrival: Arrival, routes: readonly TakenRoute[], options: Departure): readonly Round[] {
    enter(from, arrival);
    let { rounds } = arrival;
    if (routes.some((route) => this.#isUnwired(from, route))) rounds = this.#afterJump(from, rounds, routes, options);
    // The next join takes every item of a fan-out, so the items must stay in one round.
    const area = arrival.copy || options.hasCopies ? undefined : this.#topology.areaAfter(from);
    return area ? [...rounds, this.#newRound(area, from)] : rounds;
  }

  #isUnwired(from: string, { to, edge }: TakenRoute): boolean {
    if (edge !== undefined || to === END) return false;
    return !cached(this.#targets, from, () => new Set(this.#topology.targets.get(from))).has(to);
  }

  /** A node's own choice may leave the wiring. The branch then stays only in rounds whose joins were waiting for it. */
  #afterJump(from: string, rounds: readonly Round[], routes: readonly TakenRoute[], { isLone }: Departure): Round[] {
    const { whole } = this.#topology;
    const targets = routes.map(({ to }) => to);
    const kept = rounds.filter(({ progress: { area } }) => area.barriersOnlyAfter(targets, from).length === 0);
    if (kept[0] === rounds[0]) return kept;
    // It starts anew, as if it were a run of its own. That has no meaning at a join which other branches come to.
    const shared = isLone ? undefined : this.#topology.sharedBarrier(targets, whole.barriersOnlyAfter(targets, from));
    if (!shared) return [this.#newRound(whole)];
    const chosen = routes.filter((route) => this.#isUnwired(from, route)).map(({ to }) => to).join(", ");
    throw new Error(
      `The node chose ${chosen}, which its wiring does not name, so the join ${shared.node} cannot know to wait for it. ` +
        "Add it to the node's transitions",
    );
  }

  arrive(node: string, arrival: Arrival): boolean {
    const barrier = this.#topology.barrierOf(node, arrival.from, arrival.group);
    if (!barrier) return false;
    enter(barrier, arrival);
    for (const { progress } of arrival.rounds) progress.count(barrier, 1);
    this.#wait(barrier, arrival, false);
    return true;
  }

  hold(node: string, arrival: Arrival): void {
    enter(node, arrival);
    for (const { progress } of arrival.rounds) progress.count(node, 1);
  }

  /** The branch waits in its innermost round. To the rounds around that one it is still under way. */
  #wait(barrier: Barrier, arrival: Arrival, isCleared: boolean): void {
    const round = arrival.rounds.at(-1)!;
    const waiting = cached(
      round.progress.at(barrier).waiting ??= new Map<Barrier, Waiting>(),
      barrier,
      (): Waiting => ({ round, barrier, arrivals: [], sources: new Set(), isCleared }),
    );
    waiting.arrivals.push(arrival);
    waiting.sources.add(arrival.from);
    waiting.isCleared &&= isCleared;
    round.progress.count(barrier, -1);
  }

  finish(step: Step, arrival: Arrival, onward: readonly Round[]): void {
    for (const { refusals } of arrival.rounds) refusals?.withdraw(step.node, arrival.branch);
    const refusal = refusalOf(step, arrival, this.#topology);
    if (refusal) { for (const round of onward) (round.refusals ??= new Refusals(this.#topology)).add(refusal); }
    for (const { progress } of arrival.rounds) progress.count(step.node, -1, arrival.wave + 1);

    for (let activity = this.#stalled.pop(); activity; activity = this.#stalled.pop()) {
      if (!isStalled(activity)) continue;
      const all = [...activity.waiting!.values()];
      const { progress } = all[0]!.round;
      // Only a loop has several. Complete joins go first, or else the earliest, since it may feed the others.
      const complete = all.filter(isComplete);
      const isEarlier = (a: Waiting, b: Waiting): boolean =>
        progress.area.rankOf(a.barrier) < progress.area.rankOf(b.barrier);
      const released = complete.length > 0 ? complete : [all.reduce((a, b) => isEarlier(b, a) ? b : a)];
      // All at once, since a spent budget can send one join's branch straight on to the next.
      for (const { barrier } of released) activity.waiting!.delete(barrier);
      for (const waiting of released) this.#release(waiting, activity);
      progress.update(activity);
    }
  }

  /** Opens the join, keeps it shut, or hands its branches to the round around this one. */
  #release(waiting: Waiting, activity: Activity<Waiting>): void {
    const { round, barrier, isCleared } = waiting;
    const arrivals = inOrder(waiting);
    const outer = arrivals[0]!.rounds.slice(0, -1);
    if (isCleared || !round.refusals?.keepsShut(barrier, arrivals, round.opened)) {
      if (!isComplete(waiting) && round.fork !== undefined && round.fork === this.#topology.dominatorOf(barrier)) {
        for (const arrival of arrivals) this.#wait(barrier, { ...arrival, rounds: outer }, true);
        for (const { progress } of outer) progress.count(barrier, 0, activity.wave);
        return;
      }
      if (round.refusals && !activity.region.isLoop) (round.opened ??= new Set()).add(barrier);
      this.#open({ barrier, arrivals, wave: activity.wave });
    }
    for (const { progress } of outer) progress.count(barrier, -arrivals.length, activity.wave);
  }
}

/** Takes a branch out of the rounds that have no join after this vertex. */
function enter(vertex: Vertex, arrival: Arrival): void {
  if (arrival.rounds.length > 1) {
    arrival.rounds = arrival.rounds.filter(({ progress }) => progress.area.regions.has(vertex));
  }
}

function isComplete({ barrier, sources }: Waiting): boolean {
  return sources.size === barrier.sources.size;
}

/**
 * In edge order, and for one source the earliest first. The items of a fan-out stay together and in their own order,
 * whichever source brings each.
 */
function inOrder({ arrivals, sources: arrived, barrier: { sources } }: Waiting): Arrival[] {
  const positionOf = ({ from }: Arrival): number => sources.get(from!)!;
  if (arrivals.length === arrived.size && arrivals.every(({ copy }) => !copy)) {
    return arrivals.sort((a, b) => positionOf(a) - positionOf(b));
  }
  const items = arrivals.filter((arrival) => copiesOf(arrival).some(({ isRepeated }) => isRepeated));
  const first = items.reduce((lowest, item) => Math.min(lowest, positionOf(item)), Infinity);
  const isItem = new Set(items);
  return arrivals.map((arrival) => {
    const copies = copiesOf(arrival).flatMap(({ wave, index }) => [wave, index]);
    const position = positionOf(arrival);
    return { arrival, key: [isItem.has(arrival) ? first : position, ...copies, -1, position, arrival.wave] };
  }).sort((a, b) => byNumbers(a.key, b.key) || byLane(a.arrival.lane, b.arrival.lane)).map(({ arrival }) => arrival);
}
