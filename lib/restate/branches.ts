/**
 * Executes the tasks of parallel branches, on whichever worker the server picks. A task travels as its number alone.
 * The worker keeps its own replica of the leg, and reads only the pages that it lacks, so no state is sent twice.
 *
 * @module
 */
import type { WorkflowSharedContext } from "@restatedev/restate-sdk/fetch";
import { LRUCache } from "lru-cache";
import { cached } from "../base/mapping.ts";
import type { Executor } from "./executor.ts";
import { Attempt, pageAt } from "./journaling.ts";
import { type Leg, openLeg } from "./leg.ts";
import { decodeMessage, type Page, SUBMISSION_PAGE, type TaskRequest } from "./protocol.ts";

/** Only the worker that drives a leg learns of its end, so the others drop a replica when it has been idle. */
const REPLICA_CACHE = { max: 1000, ttl: 60_000, ttlAutopurge: true, updateAgeOnGet: true };

/** The part of a leg's journal that this worker has. */
class Replica {
  /** Settles when the invocation that is catching up has done so, or is lost. */
  reading: Promise<void> | undefined;
  readonly #texts = new Map<number, string>();
  #leg: Promise<Leg> | undefined;
  /** The first page that the leg has not taken in. */
  #next = SUBMISSION_PAGE;

  add(index: number, text: string): void {
    if (index >= this.#next) this.#texts.set(index, text);
  }

  /** Which of the first `pages` pages it does not have. */
  missing(pages: number): number[] {
    return Array.from({ length: pages - this.#next }, (_, at) => this.#next + at).filter((at) => !this.#texts.has(at));
  }

  /** The leg after at least this many pages, none of which may be missing. */
  async leg(executor: Executor, key: string, pages: number): Promise<Leg> {
    const leg = await (this.#leg ??= openLeg(executor, key, decodeMessage(this.#texts.get(SUBMISSION_PAGE)!), 0));
    for (; this.#next < pages; this.#texts.delete(this.#next++)) {
      if (this.#next === SUBMISSION_PAGE) continue;
      for (const entry of (JSON.parse(this.#texts.get(this.#next)!) as Page).entries) leg.record(entry);
    }
    return leg;
  }
}

export class Branches {
  readonly executor: Executor;
  readonly #replicas = new LRUCache<string, Replica>(REPLICA_CACHE);

  constructor(executor: Executor) {
    this.executor = executor;
  }

  /** Returns the task's entry. */
  async execute(context: WorkflowSharedContext, text: string): Promise<string> {
    const { task, pages, leg, share } = JSON.parse(text) as TaskRequest;
    const replica = this.replicaOf(leg);
    const attempt = new Attempt(this.executor, context);
    let caughtUp: (() => void) | undefined;
    const { attemptCompletedSignal } = context.request();
    attemptCompletedSignal.addEventListener("abort", () => caughtUp?.());

    // What is missing differs from worker to worker, so it is journaled: a retry elsewhere has to read the same.
    for (;;) {
      const reply = await attempt.journaled("task", async (signal) => {
        while (replica.reading && replica.missing(pages).length > 0) await replica.reading;
        const missing = replica.missing(pages);
        if (missing.length === 0) {
          return await (await replica.leg(this.executor, context.key, pages)).execute(task, signal, share);
        }
        attemptCompletedSignal.throwIfAborted();
        // The other tasks of a wide fork wait for this one, rather than all read the same pages.
        replica.reading = new Promise((resolve) => {
          caughtUp = () => resolve(caughtUp = replica.reading = undefined);
        });
        return JSON.stringify(missing);
      });
      if (!reply.startsWith("[")) return reply;
      const reads = (JSON.parse(reply) as number[]).map((index) => [index, pageAt(context, index)] as const);
      for (const [index, page] of reads) replica.add(index, await page);
      caughtUp?.();
    }
  }

  replicaOf(leg: string): Replica {
    return cached<string, Replica>(this.#replicas, leg, () => new Replica());
  }

  forget(leg: string): void {
    this.#replicas.delete(leg);
  }
}
