/** Reading stored runs, and taking hold of them. None of this needs a run's graph. */
import { randomBytes } from "node:crypto";
import { LRUCache } from "lru-cache";
import { deepClone } from "../base/frozen.ts";
import { refusal } from "../base/issues.ts";
import { together } from "../base/secrets/redact.ts";
import type { RunSnapshot } from "../runner/frame.ts";
import type { RunResult } from "../runner/options.ts";
import { openQuestions, withQuestionIds } from "../runner/questions.ts";
import type { Backend, Claim, Hold, RunRow } from "./backend.ts";
import { resolved } from "./carried.ts";
import { type Entry, type Mark, rebuild, type Rebuilt } from "./entries.ts";
import { Lease } from "./lease.ts";
import { Log } from "./log.ts";
import { NEW_THREAD, type Thread, Threads, turnLine } from "./threads.ts";
import { stateSoFar, type Version, Versions } from "./versions.ts";

/** The options that every store has. */
export interface StoreOptions {
  /** How long after its process dies a run can be taken over, in seconds. Default: 10. */
  readonly lease?: number | undefined;
  /** Keys, such as a field's or a node's, below which only the given `secrets` count as secrets. */
  readonly notSecret?: readonly string[] | undefined;
}

const DEFAULT_LEASE_SECONDS = 10;
const MAX_LEASE_SECONDS = 86_400;
/** What is kept in memory of the runs that may be resumed, in characters of their logs. */
const MAX_CACHED = 10_000_000;

/** A run as one reader has it. The `log` is that reader's own until it is put back. */
export interface Opened extends Omit<Rebuilt, "run" | "version"> {
  readonly row: RunRow;
  readonly log: Log;
  readonly version: Version;
  /** Its thread as it was when the run began. */
  readonly thread: Thread;
  /** If it has not ended, its `state` is empty. */
  readonly run: RunSnapshot & Pick<RunResult, "redacted" | "upgrades">;
}

/** A run that this process may write to. */
export interface Held {
  readonly key: string;
  readonly turn: number;
  readonly log: Log;
  readonly lease: Lease;
}

export class Runs {
  readonly backend: Backend;
  readonly threads: Threads;
  readonly versions: Versions;
  readonly notSecret: readonly string[];
  readonly #leaseMs: number;
  readonly #logs = new LRUCache<string, Log>({ maxSize: MAX_CACHED, sizeCalculation: ({ size }) => size + 1 });

  constructor(backend: Backend, { lease = DEFAULT_LEASE_SECONDS, notSecret = [] }: StoreOptions) {
    if (!(typeof lease === "number" && lease > 0 && lease <= MAX_LEASE_SECONDS)) {
      throw refusal("invalid_value", ["lease"], `Give seconds above 0, up to ${MAX_LEASE_SECONDS}`);
    }
    this.backend = backend;
    this.threads = new Threads(backend);
    this.versions = new Versions(backend, notSecret);
    this.notSecret = notSecret;
    this.#leaseMs = Math.ceil(lease * 1000);
  }

  async find(id: string): Promise<RunRow | undefined> {
    return (await this.backend.find({ id }))[0];
  }

  /** Gives what `use` makes of the run, or nothing if its process has not yet written how it begins. */
  async open<T>(row: RunRow, use: (opened: Opened) => T | Promise<T>): Promise<T | undefined> {
    const log = this.#logs.get(row.key) ?? new Log();
    this.#logs.delete(row.key);
    log.read(await this.backend.batches(row.key, log.length));
    if (log.length === 0) return undefined;
    const thread = row.thread === undefined ? NEW_THREAD : await this.threads.read(row.thread, row.turn);
    const { values: [fields, ...entries], names } = together<object>([
      thread,
      ...log.entries.map((entry) => ({ value: entry, ...entry.redacted && { names: entry.redacted } })),
    ]);
    const rebuilt = rebuild((row.thread === undefined ? entries : resolved(entries, fields!, row.key)) as Entry[]);
    const run = { ...rebuilt.run, ...names && { redacted: names } };
    const version = await this.versions.read(rebuilt.version);
    // If this throws, the log may have lines that the database lacks, so it is not kept.
    const outcome = await use({ ...rebuilt, row, log, thread, run, version });
    this.#keep(row.key, log);
    return outcome;
  }

  #keep(key: string, log: Log): void {
    if ((log.entries.at(-1) as Partial<Mark>).run?.status !== "done") this.#logs.set(key, log);
  }

  /** Gives nothing if the id is taken, or the thread has a turn that has not ended. */
  async create(run: RunSnapshot, version: Version, turn: number): Promise<Held | undefined> {
    const { id, thread, graph, startedAt } = run;
    const key = randomBytes(9).toString("base64url");
    const row = { id: id!, key, ...thread !== undefined && { thread }, turn, graph, startedAt };
    if (!await this.backend.create(row, this.#claim(version))) return undefined;
    return this.#held({ key, fence: 0 }, turn, new Log());
  }

  /** Gives nothing if another process has been quicker. */
  async claim({ row, log, version: { digest } }: Opened, version: Version): Promise<Held | undefined> {
    const earlier = digest === version.digest ? undefined : digest;
    if (!await this.backend.claim(row, { ...this.#claim(version), earlier })) return undefined;
    const held = this.#held({ key: row.key, fence: row.fence + 1 }, row.turn, log);
    let isCurrent = false;
    try {
      // The holder whose lease had run out may still have been writing.
      isCurrent = (await this.backend.batches(row.key, log.length)).length === 0;
    } finally {
      if (!isCurrent) await held.lease.abandon();
    }
    return isCurrent ? held : undefined;
  }

  #claim({ digest }: Version): Claim {
    return { version: digest, milliseconds: this.#leaseMs };
  }

  #held(hold: Hold, turn: number, log: Log): Held {
    return { key: hold.key, turn, log, lease: new Lease(this.backend, hold, this.#leaseMs) };
  }

  /** Does the work, and lets go of the run. If the work did not bring the run to a stop, the run is left interrupted. */
  async holding<T>(held: Held, work: () => Promise<T>): Promise<T> {
    const { key, turn, log, lease } = held;
    const { length } = log;
    let isReleased = false;
    try {
      const outcome = await work().catch(async (error) => {
        // A call that is refused before it writes anything leaves a paused or failed run as it was.
        const { mark, run } = (log.entries.at(-1) ?? {}) as Partial<Mark>;
        if (log.length === length && mark === "end" && run!.status !== "done") await lease.release(run!.status!);
        throw error;
      });
      const last = log.entries.at(-1);
      if (!last || !("mark" in last) || last.mark !== "end") return outcome;
      // Whoever takes the run over after a crash here does all of this again.
      if (log.start > 0) await lease.truncate(log.start);
      if (last.carries) await lease.appendTurn({ seq: turn, body: turnLine(key, last) });
      await lease.release(last.run.status!);
      isReleased = true;
      // The log of a run that was opened is kept by `open`.
      if (length === 0) this.#keep(key, log);
      return outcome;
    } finally {
      if (!isReleased) await lease.abandon();
      if (log.length === 0) await this.backend.remove({ key });
    }
  }
}

export function resultOfStored({ run: given, hasEnded, version }: Opened): RunResult {
  const isDone = given.status === "done";
  const run = isDone ? given : withQuestionIds(given);
  return {
    ...run,
    state: hasEnded ? deepClone(run.state) : stateSoFar(run, version),
    questions: isDone ? [] : openQuestions(run),
    ...!isDone && { outline: version.outline },
  };
}

export function noSuchRun(id: string): Error {
  return refusal("missing_value", ["id"], `The store has no run with the id ${id}`);
}
