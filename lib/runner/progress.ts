/**
 * Tells when nothing more can reach a place where branches wait. To know that without a search, each region counts the
 * active regions that lead to it.
 *
 * @module
 */
import type { Area, Barrier, Region, Vertex } from "./topology.ts";

export interface Activity<Waiting> {
  readonly region: Region;
  /** How many branches in the region may still go on: their steps are due, running, paused or failed. */
  branches: number;
  /** How many active regions lead here. */
  upstream: number;
  isActive: boolean;
  /** The wave after that of every step which has finished here, or in a region that was waited for. */
  wave: number;
  /** What waits at the region's barriers. */
  waiting: Map<Barrier, Waiting> | undefined;
}

/** Whether branches wait here, and nothing more can arrive. */
export function isStalled({ branches, upstream, waiting }: Activity<unknown>): boolean {
  return branches + upstream === 0 && Boolean(waiting?.size);
}

export class Progress<Waiting> {
  readonly area: Area;
  readonly #stalled: Activity<Waiting>[];
  readonly #activities = new Map<Region, Activity<Waiting>>();

  /** Each region that stalls is pushed on `stalled`. It may have become active again by the time that it is taken. */
  constructor(area: Area, stalled: Activity<Waiting>[]) {
    this.area = area;
    this.#stalled = stalled;
  }

  at(vertex: Vertex): Activity<Waiting> {
    return this.#activityOf(this.area.regions.get(vertex)!);
  }

  /** Counts branches in or out. Count a branch in at its next place before counting it out of its last. */
  count(vertex: Vertex, change: number, wave = 0): void {
    const activity = this.at(vertex);
    activity.branches += change;
    activity.wave = Math.max(activity.wave, wave);
    this.update(activity);
  }

  /** Passes a change in a region's activity on to the regions after it. */
  update(start: Activity<Waiting>): void {
    const changed = [start];
    for (let activity = changed.pop(); activity; activity = changed.pop()) {
      if (isStalled(activity)) this.#stalled.push(activity);
      const isActive = activity.branches + activity.upstream > 0 || Boolean(activity.waiting?.size);
      if (isActive === activity.isActive) continue;
      activity.isActive = isActive;
      for (const region of activity.region.next) {
        const next = this.#activityOf(region);
        next.upstream += isActive ? 1 : -1;
        if (!isActive) next.wave = Math.max(next.wave, activity.wave);
        changed.push(next);
      }
    }
  }

  #activityOf(region: Region): Activity<Waiting> {
    let activity = this.#activities.get(region);
    if (!activity) {
      activity = { region, branches: 0, upstream: 0, isActive: false, wave: 0, waiting: undefined };
      this.#activities.set(region, activity);
    }
    return activity;
  }
}
