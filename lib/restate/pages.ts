/** A leg's progress, published as durable promises for the clients that follow it and the workers that share it. */
import type { RestatePromise, WorkflowContext, WorkflowSharedContext } from "@restatedev/restate-sdk/fetch";
import { NO_MORE_PAGES, type Page } from "./protocol.ts";

/** The number under which the submission is published, ahead of the pages. */
export const SUBMISSION = -1;

/** A leg that runs on one worker and has no follower publishes nothing. */
export class PageWriter {
  /** How many pages there are. */
  count = 0;
  readonly #context: WorkflowContext;
  readonly #onPublish: (index: number, text: string) => void;
  #submission: string | undefined;
  #entries: string[] = [];

  constructor(context: WorkflowContext, submission: string, onPublish: (index: number, text: string) => void) {
    this.#context = context;
    this.#submission = submission;
    this.#onPublish = onPublish;
  }

  /** How many entries are on no page yet. */
  get unpublished(): number {
    return this.#entries.length;
  }

  add(entry: string): void {
    this.#entries.push(entry);
  }

  /** Publishes what another worker needs in order to catch up. */
  share(): void {
    if (this.#submission !== undefined) this.#resolve(SUBMISSION, this.#submission);
    this.#submission = undefined;
    if (this.unpublished > 0) this.publish([]);
  }

  publish(starting: readonly string[]): void {
    const page: Page = { entries: this.#entries, starting };
    this.#resolve(this.count++, JSON.stringify(page));
    this.#entries = [];
  }

  /** Releases the followers. The last steps reach them in the result. */
  close(): void {
    this.#resolve(this.count, NO_MORE_PAGES);
  }

  /** Not awaited: readers wait for the promise, so the run need not wait for a round trip. */
  #resolve(index: number, text: string): void {
    void this.#context.promise<string>(String(index)).resolve(text);
    this.#onPublish(index, text);
  }
}

export function pageAt(context: WorkflowSharedContext, index: number): RestatePromise<string> {
  return context.promise<string>(String(index)).get();
}
