/** Keeps what a run's code threw, since steps hold only messages, and finds the one behind the run's failure. */
import { ExplainedError, messageOf } from "../base/issues.ts";
import { appendTo } from "../base/mapping.ts";
import type { RunResult } from "./options.ts";
import type { Stop } from "./stop.ts";

const wrappers = new WeakSet<object>();

/** An error that says which of the user's functions threw `cause`. The run's `error.cause` is then `cause` itself. */
export function wrapped(where: string, cause: unknown, Kind: ErrorConstructor = Error): Error {
  const error = new Kind(`${where}: ${messageOf(cause)}`, { cause });
  wrappers.add(error);
  return error;
}

export class Causes {
  /** By top-level node, in the order in which they were thrown. */
  readonly #thrown = new Map<string, unknown[]>();

  note(path: readonly string[], thrown: unknown): void {
    appendTo(this.#thrown, path[0]!, thrown);
  }

  /** Gives the result's error its `cause`. That is not enumerable, so nothing saves, copies or compares it. */
  attach(result: RunResult, message: string | undefined, stop: Stop): RunResult {
    const { error } = result;
    if (!error) return result;
    const found = stop.failure?.code === error.code ? [stop.signal.reason] : this.#quotedIn(message!, error.node);
    if (found.length === 0) return result;
    // Our own report of a nested failure is thrown after the error that it reports.
    const thrown = found.findLast((it) => !(it instanceof ExplainedError)) ?? found.at(-1);
    const value = wrappers.has(thrown as object) ? (thrown as Error).cause : thrown;
    return { ...result, error: Object.defineProperty({ ...error }, "cause", { value }) };
  }

  /** Flags, outer nodes and tool nodes all pass an error on as a part of their own message. */
  #quotedIn(message: string, node = ""): unknown[] {
    return this.#thrown.get(node)?.filter((thrown) => message.includes(messageOf(thrown))) ?? [];
  }
}
