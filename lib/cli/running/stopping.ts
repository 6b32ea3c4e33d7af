/** Turns whatever would end the process in mid-run into an orderly stop, so that finished steps are saved. */
import { messageOf } from "../../base/issues.ts";
import type { Host } from "../terminal.ts";
import { EXIT } from "../verb.ts";

/** A shell reports a signal as 128 plus its number. */
const SIGNALS = { SIGINT: EXIT.interrupted, SIGTERM: 143, SIGHUP: 129 } as const;

export class Stopping {
  /** Set once a signal has come. */
  exitCode: number | undefined;
  readonly #controller = new AbortController();
  readonly #host: Host;
  readonly #listeners: Readonly<Record<string, (error: unknown) => void>>;

  constructor(host: Host) {
    this.#host = host;
    const stray = (error: unknown): void => this.#stop(`Code outside any step threw: ${messageOf(error)}`);
    this.#listeners = {
      SIGINT: this.interrupt,
      SIGTERM: () => this.#signalled("SIGTERM"),
      SIGHUP: () => this.#signalled("SIGHUP"),
      uncaughtException: stray,
      unhandledRejection: stray,
      beforeExit: () => this.#stop("A step waits for a promise that nothing is left to settle"),
    };
    for (const [event, listener] of Object.entries(this.#listeners)) host.on?.(event, listener);
  }

  get signal(): AbortSignal {
    return this.#controller.signal;
  }

  /** What Ctrl-C does. Another one changes nothing: a task runner passes the same key press on a second time. */
  readonly interrupt = (): void => this.#signalled("SIGINT");

  release(): void {
    for (const [event, listener] of Object.entries(this.#listeners)) this.#host.off?.(event, listener);
  }

  #signalled(name: keyof typeof SIGNALS): void {
    this.exitCode ??= SIGNALS[name];
    this.#stop(name);
  }

  #stop(reason: string): void {
    this.#controller.abort(new Error(reason));
  }
}
