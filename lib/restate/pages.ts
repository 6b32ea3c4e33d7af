/** A leg's progress, published as durable promises for the clients that follow it and the workers that share it. */
import type { RestatePromise, WorkflowContext, WorkflowSharedContext } from "@restatedev/restate-sdk/fetch";
import { NO_MORE_PAGES, type Page } from "./protocol.ts";

const SUBMISSION = "submission";

/** A leg that runs on one worker and has no follower publishes nothing. */
export class PageWriter {
  /** How many pages there are. */
  count = 0;
  readonly #context: WorkflowContext;
  #submission: string | undefined;
  #entries: string[] = [];

  constructor(context: WorkflowContext, submission: string) {
    this.#context = context;
    this.#submission = submission;
  }

  add(entry: string): void {
    this.#entries.push(entry);
  }

  /** Publishes what another worker needs in order to catch up. */
  share(): void {
    if (this.#submission !== undefined) this.#resolve(SUBMISSION, this.#submission);
    this.#submission = undefined;
  }

  publish(starting: readonly string[]): void {
    const page: Page = { entries: this.#entries, starting };
    this.#resolve(String(this.count++), JSON.stringify(page));
    this.#entries = [];
  }

  /** Releases the followers. The last steps reach them in the result. */
  close(): void {
    this.#resolve(String(this.count), NO_MORE_PAGES);
  }

  /** Not awaited: readers wait for the promise, so the run need not wait for a round trip. */
  #resolve(name: string, text: string): void {
    void this.#context.promise<string>(name).resolve(text);
  }
}

export function submissionOf(context: WorkflowSharedContext): RestatePromise<string> {
  return context.promise<string>(SUBMISSION).get();
}

export function pageAt(context: WorkflowSharedContext, index: number): RestatePromise<string> {
  return context.promise<string>(String(index)).get();
}
