/** What the runner knows of a store. The stores themselves are in the `./store` export. */
import { refusal } from "../base/issues.ts";
import type { State } from "../base/types.ts";
import type { Graph } from "../graph/graph.ts";
import type { GraphIoOptions } from "../io/options.ts";
import type { ResumeOptions, RunOptions, RunResult } from "./options.ts";
import type { Program } from "./program.ts";

/** How a stored run stands. An `interrupted` one has not ended, and no process holds it. */
export type StoredStatus = "running" | "interrupted" | "paused" | "failed" | "done";

/** A run as a store lists it. */
export interface StoredRun {
  /** The run's id. */
  readonly id: string;
  /** The conversation that it is a turn of. */
  readonly thread?: string;
  /** The graph's name. */
  readonly graph: string;
  /** How it stands. */
  readonly status: StoredStatus;
  /** When it started, in milliseconds since 1970. */
  readonly startedAt: number;
  /** When a process last held it, in milliseconds since 1970. */
  readonly updatedAt: number;
}

/** Picks the runs that meet every condition given. */
export interface RunFilter {
  /** One status, or several. */
  readonly status?: StoredStatus | readonly StoredStatus[] | undefined;
  /** The turns of this conversation. */
  readonly thread?: string | undefined;
  /** Runs whose `updatedAt` is before this time. */
  readonly before?: Date | number | undefined;
}

/** Keeps runs and conversations. Get one from `sqliteStore` or `postgresStore`. */
export interface Store {
  /** Lists runs, newest first. */
  list(filter?: RunFilter & { readonly limit?: number | undefined }): Promise<StoredRun[]>;
  /** Gives a run as a result. One that has not ended reads as `failed`, with the code `aborted`. */
  read(id: string): Promise<RunResult | undefined>;
  /** Deletes one run, or those that a filter picks, but none that is running. Gives how many it deleted. */
  delete(runs: string | RunFilter): Promise<number>;
  /**
   * Makes a new run of the steps that had finished before the one with the id `step`, and gives its id. Resume it to
   * run that step again, and all after it.
   */
  fork(id: string, options: { readonly step: number; readonly id?: string | undefined }): Promise<string>;
  /** Gives what a conversation carries to its next turn: `messages`, and the fields with `carry`. */
  readThread(thread: string): Promise<State | undefined>;
  /** Deletes a conversation and its runs. */
  deleteThread(thread: string): Promise<void>;
  /** Waits for the calls under way, and lets go of the database. A client that you passed stays open. */
  close(): Promise<void>;
}

/** The part of a store that runs graphs. */
export interface StoreDriver {
  run(program: Program, options: RunOptions): Promise<RunResult>;
  resume(program: Program, run: RunResult<unknown> | string, options: ResumeOptions): Promise<RunResult>;
  /** The text of the graph that is kept with a run, and the URL that its relative paths start at. */
  sourceOf(id: string): Promise<{ readonly text: string; readonly base?: string }>;
  /** Loads the graph that is kept with a run. */
  graphOf(id: string, options: GraphIoOptions): Promise<Graph>;
}

/** Kept apart, so that a store shows only its public methods. */
export const storeDrivers: WeakMap<Store, StoreDriver> = new WeakMap();

export function driverOf(store: Store | undefined): StoreDriver {
  const driver = store && storeDrivers.get(store);
  if (driver) return driver;
  const problem = store ? "This is not a store" : "A thread, or a run that is named by its id, needs a store";
  throw refusal("invalid_value", ["store"], [problem, "Pass store: await sqliteStore(path)"]);
}

const MAX_NAME_LENGTH = 256;

/** Throws unless an `id` or a `thread` is one that every database keeps as it is. */
export function checkName(key: "id" | "thread", name: unknown): void {
  if (typeof name === "string" && name && name.length <= MAX_NAME_LENGTH && !/[\p{Cc}\p{Cs}]/u.test(name)) return;
  throw refusal(
    "invalid_value",
    [key],
    `Give a text of 1 to ${MAX_NAME_LENGTH} characters, with no control characters`,
  );
}
