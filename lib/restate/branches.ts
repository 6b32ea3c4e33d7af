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
import { pageAt, submissionOf } from "./pages.ts";
import { type Assignment, type Page, unseal } from "./protocol.ts";
import { Recent } from "./recent.ts";

const KEPT_LEGS = 1000;
const IDLE_MS = 60_000;

/** The part of a leg's journal that this worker has read. */
class Copy {
  leg: Promise<Leg> | undefined;
  pages = 0;
  /** Settles when the invocation that is catching up has done so, or is lost. */
  reading: Promise<void> | undefined;
  expiry: ReturnType<typeof setTimeout> | undefined;
}

/** Tells the handler what to read before the task can be executed. */
interface Behind {
  readonly pages: number;
  readonly hasLeg: boolean;
}

export class Branches {
  readonly #executor: Executor;
  readonly #copies = new Recent<Copy>(KEPT_LEGS);

  constructor(executor: Executor) {
    this.#executor = executor;
  }

  /** Gives the task's entry. */
  async execute(context: WorkflowSharedContext, text: string): Promise<string> {
    const { task, pages, leg: key } = JSON.parse(text) as Assignment;
    const copy = this.#copy(key);
    const attempt = new Attempt(this.#executor, context);
    let caughtUp = (): void => {};
    const { attemptCompletedSignal } = context.request();
    attemptCompletedSignal.addEventListener("abort", () => caughtUp());

    // What a worker lacks differs from worker to worker, so it is journaled: a retry elsewhere reads the same.
    for (;;) {
      const reply = await attempt.journaled("task", async (signal) => {
        while (copy.reading) await copy.reading;
        if (copy.leg && copy.pages >= pages) return await (await copy.leg).execute(task, signal);
        attemptCompletedSignal.throwIfAborted();
        // The other tasks of a wide fork wait for this one, rather than all read the same pages.
        copy.reading = new Promise((resolve) => {
          caughtUp = () => {
            caughtUp = () => {};
            copy.reading = undefined;
            resolve();
          };
        });
        return JSON.stringify([{ pages: copy.pages, hasLeg: copy.leg !== undefined } satisfies Behind]);
      });
      if (!reply.startsWith("[")) return reply;
      try {
        await this.#catchUp(context, copy, { ...(JSON.parse(reply) as [Behind])[0], upTo: pages });
      } finally {
        caughtUp();
      }
    }
  }

  async #catchUp(context: WorkflowSharedContext, copy: Copy, behind: Behind & { upTo: number }): Promise<void> {
    const submission = behind.hasLeg ? undefined : submissionOf(context);
    const pages = Array.from({ length: behind.upTo - behind.pages }, (_, at) => pageAt(context, behind.pages + at));
    const text = await submission;
    if (text !== undefined) copy.leg ??= Leg.open(this.#executor, unseal(text), 0);
    for (const [at, page] of pages.entries()) {
      const { entries } = JSON.parse(await page) as Page;
      const leg = await copy.leg;
      if (!leg || copy.pages !== behind.pages + at) continue;
      for (const entry of entries) leg.record(entry);
      copy.pages++;
    }
  }

  #copy(key: string): Copy {
    const copy = this.#copies.get(key, () => new Copy());
    clearTimeout(copy.expiry);
    copy.expiry = setTimeout(() => this.#copies.delete(key), IDLE_MS).unref();
    return copy;
  }
}
