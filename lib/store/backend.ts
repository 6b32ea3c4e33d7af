/** What a store needs of a database. Each operation is atomic on its own, so none needs a transaction around it. */
import type { Awaitable } from "../base/types.ts";
import type { RunResult } from "../runner/options.ts";
import type { StoredRun, StoredStatus } from "../runner/store.ts";

/** The version of the tables, and of the entries in them. */
export const SCHEMA_VERSION = 1;

/** The right to write to a run. */
export interface Hold {
  /** Names the run's rows. Unlike an id, it is never used again. */
  readonly key: string;
  /** Grows with each claim, so a write with an older one is refused. */
  readonly fence: number;
}

export interface RunRow extends StoredRun, Hold {
  /** How many turns its thread had when it began. */
  readonly turn: number;
}

export type NewRun = Pick<RunRow, "id" | "key" | "thread" | "turn" | "graph" | "startedAt">;

/** What a process takes a run for. */
export interface Claim {
  /** The digest of the graph that it goes on with. */
  readonly version: string;
  /** The one that its log names, if that is another. It is kept too, since the claim may come to nothing. */
  readonly earlier?: string | undefined;
  readonly milliseconds: number;
}

export interface RowFilter {
  readonly id?: string | undefined;
  readonly key?: string | undefined;
  readonly thread?: string | undefined;
  readonly statuses?: readonly StoredStatus[] | undefined;
  readonly before?: number | undefined;
  readonly limit?: number | undefined;
}

/** Some consecutive entries of a log, one a line. `seq` is the number of the first. */
export interface Batch {
  readonly seq: number;
  readonly body: string;
}

/** Where an operation gives a boolean, that says whether it took effect. Times are by the database's clock. */
export interface Backend {
  /** Adds a run, held with the fence 0, unless its id is taken or its thread has a turn that has not ended. */
  create(run: NewRun, claim: Claim): Awaitable<boolean>;
  /** Raises the fence by one, unless the run is held, has been claimed since, or its thread has another open turn. */
  claim(seen: Hold, claim: Claim): Awaitable<boolean>;
  /** Sets how much longer the hold lasts. */
  renew(hold: Hold, milliseconds: number): Awaitable<boolean>;
  release(hold: Hold, status: RunResult["status"]): Awaitable<boolean>;
  /** Adds to the run's log. Repeating it does no harm. */
  append(hold: Hold, batch: Batch): Awaitable<boolean>;
  /** Removes the batches before `seq`, and leaves no trace of them if it can. */
  truncate(hold: Hold, seq: number): Awaitable<void>;
  /** The batches of a run's log from `seq` on, in order. */
  batches(key: string, seq: number): Awaitable<Batch[]>;
  /** Newest first. */
  find(filter: RowFilter): Awaitable<RunRow[]>;
  /** Removes the runs that nobody holds, and the graphs that no run then needs. Gives the number of runs. */
  remove(filter: RowFilter): Awaitable<number>;
  /** Keeps a graph, once a run names it. */
  keepGraph(version: string, text: string): Awaitable<void>;
  graph(version: string): Awaitable<string | undefined>;
  /** As `append`, for the log of the run's thread. */
  appendTurn(hold: Hold, batch: Batch): Awaitable<boolean>;
  turns(thread: string, seq: number): Awaitable<Batch[]>;
  /** Removes a thread's log, unless it has runs. */
  removeTurns(thread: string): Awaitable<void>;
  close(): Awaitable<void>;
}
