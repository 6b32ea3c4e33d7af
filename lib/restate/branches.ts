/**
 * Executes the tasks of parallel branches, on whichever worker the server picks. A task travels as its number alone.
 * The worker keeps its own copy of the leg, and reads only the pages that it lacks, so no state is sent twice.
 *
 * @module
 */
import type { WorkflowSharedContext } from "@restatedev/restate-sdk/fetch";
import type { Executor } from "./executor.ts";
import { Attempt } from "./journaling.ts";
import { Leg } from "./leg.ts";
import { pageAt, SUBMISSION } from "./pages.ts";
import { type Assignment, type Page, unseal } from "./protocol.ts";
import { Recent } from "./recent.ts";

const KEPT_LEGS = 1000;
const IDLE_MS = 60_000;

/** The part of a leg's journal that this worker has. */
class Copy {
  /** Settles when the invocation that is catching up has done so, or is lost. */
  reading: Promise<void> | undefined;
  expiry: ReturnType<typeof setTimeout> | undefined;
  readonly #texts = new Map<number, string>();
  #leg: Promise<Leg> | undefined;
  /** The first page that the leg has not taken in. */
  #next = SUBMISSION;

  add(index: number, text: string): void {
    if (index >= this.#next) this.#texts.set(index, text);
  }

  /** Which of the first pages it lacks. */
  lacking(pages: number): number[] {
    return Array.from({ length: pages - this.#next }, (_, at) => this.#next + at).filter((at) => !this.#texts.has(at));
  }

  /** The leg after at least this many pages, none of which may be lacking. */
  async leg(executor: Executor, pages: number): Promise<Leg> {
    const leg = await (this.#leg ??= Leg.open(executor, unseal(this.#texts.get(SUBMISSION)!), 0));
    for (; this.#next < pages; this.#texts.delete(this.#next++)) {
      if (this.#next === SUBMISSION) continue;
      for (const entry of (JSON.parse(this.#texts.get(this.#next)!) as Page).entries) leg.record(entry);
    }
    return leg;
  }
}

export class Branches {
  readonly executor: Executor;
  readonly #copies = new Recent<Copy>(KEPT_LEGS);

  constructor(executor: Executor) {
    this.executor = executor;
  }

  /** Gives the task's entry. */
  async execute(context: WorkflowSharedContext, text: string): Promise<string> {
    const { task, pages, leg } = JSON.parse(text) as Assignment;
    const copy = this.copyOf(leg);
    const attempt = new Attempt(this.executor, context);
    let caughtUp: (() => void) | undefined;
    const { attemptCompletedSignal } = context.request();
    attemptCompletedSignal.addEventListener("abort", () => caughtUp?.());

    // What is lacking differs from worker to worker, so it is journaled: a retry elsewhere has to read the same.
    for (;;) {
      const reply = await attempt.journaled("task", async (signal) => {
        while (copy.reading && copy.lacking(pages).length > 0) await copy.reading;
        const lacking = copy.lacking(pages);
        if (lacking.length === 0) return await (await copy.leg(this.executor, pages)).execute(task, signal);
        attemptCompletedSignal.throwIfAborted();
        // The other tasks of a wide fork wait for this one, rather than all read the same pages.
        copy.reading = new Promise((resolve) => {
          caughtUp = () => resolve(caughtUp = copy.reading = undefined);
        });
        return JSON.stringify(lacking);
      });
      if (!reply.startsWith("[")) return reply;
      const reads = (JSON.parse(reply) as number[]).map((index) => [index, pageAt(context, index)] as const);
      for (const [index, page] of reads) copy.add(index, await page);
      caughtUp?.();
    }
  }

  copyOf(leg: string): Copy {
    const copy = this.#copies.get(leg, () => new Copy());
    clearTimeout(copy.expiry);
    copy.expiry = this.#forgetLater(leg);
    return copy;
  }

  forget(leg: string): void {
    this.#copies.delete(leg);
  }

  /** Apart from `copyOf`, so that the timer does not hold on to the copy. */
  #forgetLater(leg: string): Copy["expiry"] {
    return setTimeout(() => this.forget(leg), IDLE_MS).unref();
  }
}
