/** A run whose events can be iterated. */
import type { State } from "../base/types.ts";
import type { Graph } from "../graph/graph.ts";
import type { ExecutionOptions, RunEvent, RunResult } from "./options.ts";

/**
 * A run that is under way. Its events wait until they are read, and can be read once. Leaving the loop does not stop
 * the run: its `signal` does.
 */
export interface RunStream<S = State> extends AsyncIterable<RunEvent> {
  /** The graph that runs. */
  readonly graph: Graph;
  /** What `runGraph` would give or throw. The loop over the events throws the same. */
  readonly result: Promise<RunResult<S>>;
}

/** `start` begins the run, with the listener to give it. `onEvent` is the caller's own, which is still called. */
export function streamOf<S>(
  graph: Graph,
  start: (onEvent: ExecutionOptions["onEvent"]) => Promise<RunResult<S>>,
  onEvent: ExecutionOptions["onEvent"],
): RunStream<S> {
  // Absent once the reader has left.
  let unread: RunEvent[] | undefined = [];
  let [isOver, isTaken] = [false, false];
  let wake: (() => void) | undefined;
  const result = start((event) => {
    unread?.push(event);
    wake?.();
    return onEvent?.(event);
  });
  const end = (): void => {
    isOver = true;
    wake?.();
  };
  // This also keeps a rejection from ending the process when only the loop is there to catch it.
  result.then(end, end);
  return {
    graph,
    result,
    async *[Symbol.asyncIterator]() {
      if (isTaken) throw new TypeError("A run's events can be read only once. Pass onEvent for a second reader");
      isTaken = true;
      try {
        while (!isOver || unread!.length > 0) {
          if (unread!.length === 0) await new Promise<void>((resolve) => wake = resolve);
          yield* unread!.splice(0);
        }
        await result;
      } finally {
        unread = undefined;
      }
    },
  };
}
